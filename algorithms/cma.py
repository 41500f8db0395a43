"""CMA-ES (Hansen and Ostermeier 2001), with restarts that grow it (Auger and Hansen 2005).

DEAP's `Strategy` adapts the distribution. It searches an unbounded space, and a gene is the sine of
a coordinate: near 0 the two are equal, and there is no plateau beyond [-1, 1] to get lost on.
"""

import copy
import functools
import math
from typing import Any, ClassVar

import numpy as np
from deap.base import Toolbox

from neurula.core.algorithm import Algorithm, Population, State
from neurula.core.arrays import Array
from neurula.core.encoding import BaseEncoding
from neurula.core.errors import InputError
from neurula.core.plugin import setting

MAX_GENES = 2000  # Each generation decomposes a genes x genes matrix, in cubic time.
_ADAPTED = ("centroid", "sigma", "C", "B", "diagD", "pc", "ps", "update_count")  # DEAP's names.
_MIN_SPREAD = 1e-7  # Below it, float32 genomes are all alike.
_MAX_SPREAD = math.pi  # Above it, the sine makes every sample a random one.
_MAX_AXIS_RATIO = 1e7  # Above it, the covariance matrix is singular in float64.


class CMA(Algorithm):
    """The covariance matrix adaptation evolution strategy, for up to 2,000 real genes."""

    name: ClassVar[str] = "cma"
    replaceable: ClassVar[tuple[str, ...]] = ()

    population: int | None = setting(
        None, "Genomes in a generation, at first; none is 4 + 3 ln(genes).", ge=2, le=1_000_000
    )
    sigma: float = setting(0.5, "The first spread of each gene.", ge=1e-6, le=2)
    patience: int | None = setting(
        None,
        "Restart after this many generations without a gain. None: 10 + 30 genes / population, "
        "or never on a noisy task.",
        ge=1,
    )
    min_gain: float = setting(1e-4, "The rise in fitness that counts as a gain.", ge=0)
    growth: float = setting(2.0, "What each restart multiplies the population by.", ge=1, le=100)
    max_population: int = setting(512, "Where that growth ends.", ge=2, le=1_000_000)

    def check(self, encoding: BaseEncoding, genes: int) -> None:
        if not encoding.continuous:
            raise InputError(
                f"cma needs genes that are all real numbers, but some of the {encoding.name} "
                "encoding's are discrete choices. Use the algorithm ga or one-plus-lambda."
            )
        if genes > MAX_GENES:
            raise InputError(
                f"cma takes up to {MAX_GENES:,} genes, as its time grows with their cube, but this "
                f"genome has {genes:,}. Lower encoding.neurons, or use the algorithm ga."
            )

    def batch(self, genes: int) -> int:
        return max(self._first_population(genes), self.max_population if self.growth > 1 else 0)

    def next_batch(self, state: State) -> int:
        return int(state["population"])

    def equip(self, toolbox: Toolbox) -> None:
        from threadpoolctl import ThreadpoolController

        # Sums in BLAS, and so whole runs, would otherwise depend on the number of cores.
        toolbox.register("one_thread", ThreadpoolController().limit, limits=1, user_api="blas")
        with toolbox.one_thread():
            _blank_strategy(toolbox.genes, self._first_population(toolbox.genes))

    def start(self, toolbox: Toolbox) -> tuple[State, Population]:
        centre = np.zeros(toolbox.genes)
        if toolbox.seeded:
            centre[:] = np.arcsin(toolbox.sample(1)[0].clip(-1, 1), dtype=np.float64)
        return self.step(self._fresh(centre, self._first_population(len(centre))), toolbox)

    def step(self, state: State, toolbox: Toolbox) -> tuple[State, Population]:
        size = int(state["population"])
        # `Strategy.generate` would draw from NumPy's global generator.
        draws = toolbox.rng.standard_normal((size, toolbox.genes))
        if toolbox.seeded and toolbox.generation == 1:
            draws[0] = 0  # The genome to start from is scored too, so that it cannot be lost.
        with toolbox.one_thread():
            points = state["centroid"] + state["sigma"] * (draws * state["diagD"]) @ state["B"].T
        scored = toolbox.score(np.sin(points))
        with toolbox.one_thread():
            state = state | _adapted(state, points, scored.fitness)
        state |= self._stagnation(state, scored.fitness.max(), toolbox.stage)
        if _is_degenerate(state) or state["waited"] >= self._patience(size, toolbox):
            grown = max(size, min(math.ceil(size * self.growth), self.max_population))
            state = self._fresh(np.zeros(toolbox.genes), grown)
        return state, scored

    def _first_population(self, genes: int) -> int:
        return self.population or int(4 + 3 * math.log(genes))

    def _patience(self, size: int, toolbox: Toolbox) -> float:
        # On a noisy task the record is luck, and a long wait for the next one means nothing.
        return self.patience or (math.inf if toolbox.noisy else 10 + 30 * toolbox.genes / size)

    def _stagnation(self, state: State, best: float, stage: int) -> State:
        if stage != state["stage"] or best > state["record"] + self.min_gain:
            return {"record": np.array(best), "stage": np.array(stage), "waited": np.array(0)}
        return {"waited": np.array(state["waited"] + 1)}

    def _fresh(self, centre: Array, size: int) -> State:
        identity, zeros = np.identity(len(centre)), np.zeros(len(centre))
        adapted = centre, self.sigma, identity, identity, zeros + 1, zeros, zeros, 0
        values = dict(zip(_ADAPTED, adapted, strict=True))
        values |= {"population": size, "record": -math.inf, "stage": 0, "waited": 0}
        return {name: np.asarray(value) for name, value in values.items()}


class _Point(np.ndarray):
    """What `Strategy.update` takes: coordinates with a fitness to sort by."""

    fitness: float


@functools.lru_cache(maxsize=1)
def _blank_strategy(genes: int, size: int) -> Any:
    """Return a strategy for its learning rates, which depend on these two numbers alone."""
    from deap.cma import Strategy  # It imports deap.tools, which takes a while.

    return Strategy(np.zeros(genes), 1.0, lambda_=size)


def _adapted(state: State, points: Array, fitness: Array) -> State:
    strategy = copy.copy(_blank_strategy(*points.shape[::-1]))
    for name in _ADAPTED:  # Scalars go in as scalars, since `update` changes them in place.
        setattr(strategy, name, state[name][()])
    individuals = [point.view(_Point) for point in points]
    for individual, value in zip(individuals, fitness.tolist(), strict=True):
        individual.fitness = value
    with np.errstate(all="ignore"):  # Flat fitness ends in NaN, which leads to a restart.
        strategy.update(individuals)
    return {name: np.asarray(getattr(strategy, name), order="C") for name in _ADAPTED}


def _is_degenerate(state: State) -> bool:
    shortest, longest = state["sigma"] * state["diagD"][[0, -1]]
    typical = state["sigma"] * math.sqrt(state["C"].diagonal().mean())
    in_range = longest > _MIN_SPREAD and typical < _MAX_SPREAD
    return not (in_range and longest < shortest * _MAX_AXIS_RATIO)  # NaN fails each comparison.
