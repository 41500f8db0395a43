"""What every algorithm promises. The checks run it on a quadratic bowl of eight real genes."""

import copy
import tempfile
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from neurula.core.algorithm import Algorithm, check_state
from neurula.core.arrays import Array
from neurula.core.interface import Interface
from neurula.core.layout import NeuronEncoding
from neurula.core.networks import Networks, Ports
from neurula.core.task import Task
from neurula.core.workers import ONE_CORE, Workers
from neurula.experiments.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from neurula.experiments.search import Progress, Search
from neurula.experiments.settings import RunSettings, Settings
from neurula.experiments.stock_operators import with_operators
from neurula.testing.common import COMMON_CHECKS, require, without_global_randomness

Landscape = Literal["bowl", "noisy", "flat", "holes", "void"]
_GENES, _GENERATIONS = 8, 40


class _Bowl(Task):
    """Scores a network by its weights' distance from 0.5, with no episode played."""

    landscape: Landscape = "bowl"

    @property
    def deterministic(self) -> bool:
        return self.landscape != "noisy"

    @cached_property
    def interface(self) -> Interface:
        return Interface(spaces.Box(-1, 1, (_GENES - 1,)), spaces.Box(-1, 1, (1,)))

    def run(
        self, networks: Networks, seeds: Array, limit: int, workers: Workers = ONE_CORE
    ) -> tuple[Array, Array]:
        weights = networks.weights[:, 0, :_GENES, None]
        optimum = 0.5 + (self.landscape == "noisy") * 0.1 * np.sin(seeds)
        returns = -((weights - optimum) ** 2).sum(axis=1) * (self.landscape != "flat")
        failed = (weights[:, 0, 0] < 0) & (self.landscape == "holes")
        returns[failed | (self.landscape == "void")] = np.nan
        return returns, np.ones(returns.shape, np.int64)

    def make_env(self, render_mode: str | None = None) -> Any:
        raise NotImplementedError


class _Weights(NeuronEncoding):
    def express(self, genomes: Array, ports: Ports) -> Sequence[Networks]:
        return self.wire(genomes, ports)


def _settings(algorithm: Algorithm, landscape: Landscape = "bowl") -> Settings:
    encoding = _Weights(neurons=1, mutation_rate=0.3, mutation_size=0.3)
    run = RunSettings(seed=0, generations=_GENERATIONS, validation_episodes=8)
    # A new object each time, as in another process, so that nothing cached on it carries over.
    return Settings((_Bowl(landscape=landscape),), encoding, algorithm.replace(), run)


def _history(settings: Settings, progress: Progress | None = None) -> list[bytes]:
    """Return the genomes of each generation that is left."""
    history: list[bytes] = []
    search = Search(settings, progress, callback=lambda made: history.append(_bytes(made)))
    search.run()
    return history


def _bytes(generation: Any) -> bytes:
    return generation.population.genomes.tobytes()


def check_state_is_plain_and_left_alone(algorithm: Algorithm) -> None:
    """The state is a dict of arrays, and `step` does not change the one that it is given."""
    search = Search(_settings(algorithm))
    search.run(0)
    while not search.stopped:
        state = search.progress.state
        assert state is not None
        check_state(state, algorithm.name)
        before = copy.deepcopy(state)
        search.run(0)
        same = all(state[name].tobytes() == values.tobytes() for name, values in before.items())
        require(same, algorithm, "step must not change its state, which Ctrl-C may have to save.")


def check_one_seed_gives_one_run(algorithm: Algorithm) -> None:
    """All randomness comes from the toolbox."""
    first = without_global_randomness(algorithm, lambda: _history(_settings(algorithm, "noisy")))
    second = _history(_settings(algorithm, "noisy"))
    require(first == second, algorithm, "draw only from `toolbox.rng`: one seed gave two runs.")


def check_resumes_exactly(algorithm: Algorithm) -> None:
    """A run goes on from a checkpoint as if it had never stopped."""
    search = Search(_settings(algorithm))
    for _ in range(5):
        search.run(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checkpoint.npz")
        write_checkpoint(path, Checkpoint(search.progress, {}))
        resumed = _history(_settings(algorithm), read_checkpoint(path).progress)
    whole = _history(_settings(algorithm))
    require(resumed == whole[5:], algorithm, "keep all that the next step needs in the state.")


def check_survives_flat_and_failed_scores(algorithm: Algorithm) -> None:
    """Equal scores, and scores that were NaN, do not lead to NaN genes."""
    landscapes: tuple[Landscape, ...] = ("flat", "holes", "void")
    for landscape in landscapes:
        try:
            with np.errstate(invalid="raise"):
                _history(_settings(algorithm, landscape))
        except (ArithmeticError, ValueError) as error:
            error.add_note(f"The algorithm {algorithm.name}: equal or failed scores must work.")
            raise


def check_climbs(algorithm: Algorithm) -> None:
    """Higher fitness is better, so late generations are fitter than the first."""
    search = Search(_settings(algorithm))
    search.run()
    means, best = search.log["mean_score"], search.log["best_score"]
    climbed = best[1:].max() > best[0] and means[_GENERATIONS // 2 :].max() > means[0] / 2
    require(climbed, algorithm, "it does not climb a simple hill. Higher fitness is better.")


def check_batch_is_stated(algorithm: Algorithm) -> None:
    """`batch` bounds a generation's evaluations, which the memory check relies on."""
    search = Search(_settings(algorithm, "noisy"))
    search.run()
    most = int(np.diff(search.log["evaluations"], prepend=0).max())
    require(most <= algorithm.batch(_GENES), algorithm, f"batch() must return at least {most}.")


def check_stock_operators_are_used_or_refused(algorithm: Algorithm) -> None:
    """Each operator in `replaceable` is called, so that a user's is never ignored."""
    called = set()

    def note(name: str, *given: Any) -> Any:
        called.add(name)
        return given[0][: given[1]] if name == "select" else given

    listed = {name: partial(note, name) for name in algorithm.replaceable}
    _history(with_operators(_settings(algorithm), listed))
    ignored = sorted(listed.keys() - called)
    require(not ignored, algorithm, f"it never uses {ignored}, so leave that out of `replaceable`.")


ALGORITHM_CHECKS = (
    *COMMON_CHECKS,
    check_state_is_plain_and_left_alone,
    check_one_seed_gives_one_run,
    check_resumes_exactly,
    check_survives_flat_and_failed_scores,
    check_climbs,
    check_batch_is_stated,
    check_stock_operators_are_used_or_refused,
)
