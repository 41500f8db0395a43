"""Scoring a DEAP script's individuals, and turning them into policies and champions."""

import functools
import os
import pickle
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from neurula.core.algorithm import Population
from neurula.core.errors import InputError, unknown
from neurula.core.policy import Policy
from neurula.core.workers import ONE_CORE, Workers
from neurula.experiments.champion import Champion
from neurula.experiments.folder import CHAMPION, CHECKPOINT
from neurula.experiments.individuals import to_genomes
from neurula.experiments.settings import Settings
from neurula.experiments.validation import Candidates, crown


class Scorer:
    """Scores on one set of episodes until `resample`: DEAP's loops never score survivors again."""

    def __init__(
        self, settings: Settings, with_size: bool, workers: Workers = ONE_CORE, draw: int = 1
    ) -> None:
        self._settings, self._with_size = settings, with_size
        self._objective = settings.objective(workers)
        self._objective.generation = draw
        self._genes = settings.encoding.genes(settings.ports)
        self._warned = False

    def evaluate(self, individual: Sequence[float]) -> tuple[float, ...]:
        """Return an individual's fitness values."""
        return self._evaluate_all([individual])[0]

    def map(self, function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
        """Map as Python does, but score all individuals in one call if `function` is `evaluate`."""
        bare = function
        while isinstance(bare, functools.partial) and not (bare.args or bare.keywords):
            bare = bare.func  # `Toolbox.register` wraps everything so.
        if bare == self.evaluate and len(iterables) == 1:
            return self._evaluate_all(list(iterables[0]))
        return list(map(function, *iterables))

    def redraw_episodes(self) -> None:
        self._objective.generation += 1

    def policy(self, individual: Sequence[float], task: str | None = None) -> Policy:
        """Return an individual's policy. `task` picks one of several."""
        tasks = self._settings.tasks
        names = [own.short_name for own in tasks]
        if task is None and len(tasks) > 1:
            raise InputError(f"This toolbox has several tasks. Name one: {', '.join(names)}.")
        for index, own in enumerate(tasks):
            if task is None or str(task).lower() in (own.id.lower(), own.short_name.lower()):
                return Policy(self._score([individual]).networks[index], own.interface)
        raise unknown("task of this toolbox", str(task), names)

    def champion(self, individual: Sequence[float]) -> Champion:
        """Return an individual as a champion, scored on episodes that `evaluate` never uses."""
        scored = self._score([individual])
        return crown(self._settings, self._objective, Candidates.of(scored), generation=0)

    def save(self, individual: Sequence[float], out: str | os.PathLike[str]) -> Champion:
        """Write an individual's champion to a .json file or into a folder, and return it."""
        path = Path(out) if Path(out).suffix.lower() == ".json" else Path(out) / CHAMPION
        if path.name == CHAMPION and path.with_name(CHECKPOINT).exists():
            raise InputError(
                f"{path.parent} holds a run, and is never overwritten. Save elsewhere."
            )
        champion = self.champion(individual)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            champion.save(path)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
        return champion

    def _score(self, individuals: Sequence[Any]) -> Population:
        """Networks come from here too, since some develop while they are scored."""
        return self._objective.score(to_genomes(individuals, self._genes))

    def _evaluate_all(self, individuals: Sequence[Any]) -> list[tuple[float, ...]]:
        if not individuals:
            return []
        scored, objective = self._score(individuals), self._objective
        if objective.failures and not self._warned:
            self._warned = True
            warnings.warn(
                f"{objective.failures:,} of the first {objective.evaluations:,} scores were NaN or "
                "infinite. They, and any later ones, get the worst fitness.",
                RuntimeWarning,
                stacklevel=3,
            )
        columns = [scored.fitness, scored.neurons][: 1 + self._with_size]
        return list(zip(*(column.tolist() for column in columns), strict=True))

    @functools.cached_property
    def _packed_settings(self) -> bytes:
        """By cloudpickle, which can also send a task that the script itself defines."""
        return cloudpickle.dumps(self._settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self._packed_settings, self._with_size, self._objective.generation)


def _unpack(settings: bytes, with_size: bool, draw: int) -> Scorer:
    return Scorer(_unpacked_settings(settings), with_size, draw=draw)


@functools.lru_cache(maxsize=4)
def _unpacked_settings(packed: bytes) -> Settings:
    """A pool sends `evaluate` with every chunk, and a worker should set its tasks up only once."""
    return pickle.loads(packed)
