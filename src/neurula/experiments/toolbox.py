"""`make_toolbox`: our tasks and encodings, for DEAP's own loops and for scripts."""

import contextlib
import dataclasses
import os
import random
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from deap import tools
from deap.base import Fitness, Toolbox

from neurula.core.arrays import Array
from neurula.core.encoding import as_genomes, mutate_in_place
from neurula.core.errors import InputError
from neurula.core.plugin import Hints
from neurula.core.randomness import reseed
from neurula.experiments.individuals import (
    Higher,
    HigherAndSmaller,
    Individual,
    overwrite,
    to_genomes,
    to_individuals,
)
from neurula.experiments.pools import open_workers
from neurula.experiments.resolve import resolve
from neurula.experiments.scorer import Scorer
from neurula.experiments.settings import Settings

_FITNESSES = {("fitness",): Higher, ("fitness", "neurons"): HigherAndSmaller}
_EACH, _THE_OTHER = np.array([0, 1]), np.array([1, 0])


def make_toolbox(
    task: Any = None,
    *,
    encoding: Any = None,
    seed: int | None = None,
    objectives: Sequence[str] = ("fitness",),
    target: float | None = None,
    preset: str | Hints | None = None,
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    start: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> Toolbox:
    """Return a `deap.base.Toolbox` for a task, or for one genome on a list of tasks.

    It has DEAP's usual `individual`, `population`, `evaluate`, `mate`, `mutate`, `select`, `clone`
    and `map`. It adds `resample`, `policy`, `champion` and `save`, and the number of `genes`.

    Args:
        seed: Picks the episodes; 0 if it is not given. The operators draw from `random`.
        objectives: `("fitness", "neurons")` also minimises the number of viable neurons.

    The other arguments are those of `evolve`.
    """
    names = tuple(objectives) if isinstance(objectives, list | tuple) else (objectives,)
    if names not in list(_FITNESSES):
        raise InputError(
            f"objectives is {objectives!r}. Give {' or '.join(map(str, _FITNESSES))}. For others, "
            "register your own evaluate."
        )
    resolved = resolve(
        task,
        encoding=encoding,
        preset=preset,
        config=config,
        settings=settings,
        seed=seed,
        drawn_seed=0,  # So that `random.seed` is all that a script needs, to repeat.
        target=target,
        start=None if start is None else os.fspath(start),
    )
    resolved = _without_stages(resolved).calibrated()
    breeder, with_size = Breeder(resolved, _FITNESSES[names]), len(names) > 1
    stack = contextlib.ExitStack()
    scorer = Scorer(resolved, with_size, stack.enter_context(open_workers(workers, cluster)))
    weakref.finalize(scorer, stack.close)

    toolbox = Toolbox()
    toolbox.genes = breeder.genes
    for name in ("individual", "population", "mate", "mutate"):
        toolbox.register(name, getattr(breeder, name))
    for name in ("evaluate", "map", "policy", "champion", "save"):
        toolbox.register(name, getattr(scorer, name))
    toolbox.register("resample", _resample, toolbox, scorer)
    if with_size:
        toolbox.register("select", tools.selNSGA2)
    else:
        toolbox.register("select", tools.selTournament, tournsize=3)
    return toolbox


class Breeder:
    """An encoding's own operators, on one individual at a time and with DEAP's signatures."""

    def __init__(self, settings: Settings, fitness: type[Fitness]) -> None:
        self._encoding, self._ports, self._fitness = settings.encoding, settings.ports, fitness
        self._start = None if settings.run.start is None else settings.starting_genome()
        self._generator = np.random.default_rng(0)
        self.genes = self._encoding.genes(self._ports)

    def individual(self) -> Individual:
        return self.population(1)[0]

    def population(self, n: int) -> list[Individual]:
        """Return random individuals or, with `start`, that champion and mutants of it."""
        if not isinstance(n, int | np.integer) or n < 0:
            raise InputError(f"n is {n!r}, but it should be a whole number from 0 up.")
        if self._start is None:
            genomes = as_genomes(self._encoding.sample(n, self._ports, self._rng()), self.genes)
        else:
            genomes = np.tile(self._start, (n, 1))
            self._vary(genomes[1:])
        return to_individuals(genomes, self._fitness)

    def mate(self, first: Any, second: Any) -> tuple[Any, Any]:
        """Give each of two individuals some genes of the other, in place."""
        parents = to_genomes((first, second), self.genes)
        children = self._encoding.cross(parents, _EACH, _THE_OTHER, self._ports, self._rng())
        return overwrite(first, children[0]), overwrite(second, children[1])

    def mutate(self, individual: Any) -> tuple[Any]:
        """Mutate an individual in place."""
        genomes = to_genomes((individual,), self.genes)
        self._vary(genomes)
        return (overwrite(individual, genomes[0]),)

    def _vary(self, genomes: Array) -> None:
        mutate_in_place(self._encoding, genomes, self.genes, self._ports, self._rng())

    def _rng(self) -> np.random.Generator:
        """Draw from the global `random`, as DEAP does, so that `random.seed` repeats a script."""
        return reseed(self._generator, random.getrandbits(64), 0)


def _resample(toolbox: Toolbox, scorer: Scorer, individuals: Sequence[Any] = ()) -> None:
    """Move on to fresh episodes, and score `individuals` on them, so that they compare fairly."""
    scorer.redraw_episodes()
    individuals = list(individuals)
    scores = toolbox.map(toolbox.evaluate, individuals)
    for individual, values in zip(individuals, scores, strict=True):
        individual.fitness.values = values


def _without_stages(settings: Settings) -> Settings:
    """Score at the full step limit: a longer stage would spoil the fitness that survivors keep."""
    tasks = [t.replace(training_steps=None) if t.training_steps else t for t in settings.tasks]
    return dataclasses.replace(settings, tasks=tuple(tasks))
