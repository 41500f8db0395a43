"""Picking a champion on validation episodes, and reporting it on episodes that nothing has seen.

On a noisy task the best training score is mostly luck, so it never decides anything here.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurula.core.algorithm import Population
from neurula.core.arrays import Array
from neurula.core.networks import Networks
from neurula.core.objective import Objective
from neurula.core.randomness import Purpose, episode_seeds
from neurula.core.task import Task
from neurula.core.workers import Workers
from neurula.experiments.champion import Champion, Controller, Score
from neurula.experiments.settings import RunSettings, Settings

CANDIDATES = 4  # How many of a generation's fittest are validated.
_SCREENING_SHARE = 8  # They first play one in this many of the episodes, and only the best goes on.
_SOLVED_MARGIN = 3  # Standard errors. With none, a run often stops on a lucky validation.


class Candidates(NamedTuple):
    """A generation's fittest genomes, best first, with the networks that were scored."""

    genomes: Array
    networks: Sequence[Networks]

    @staticmethod
    def of(population: Population, above: float = -math.inf) -> "Candidates":
        order = (-population.fitness).argsort(kind="stable")[:CANDIDATES]
        best = order[population.fitness[order] > above]
        return Candidates(population.genomes[best], [batch[best] for batch in population.networks])

    def only(self, index: int) -> "Candidates":
        return Candidates(self.genomes[[index]], [batch[[index]] for batch in self.networks])


class Leader(NamedTuple):
    """The best genome on validation so far."""

    candidate: Candidates
    generation: int
    merits: Array  # Per validation episode: the mean score over tasks, with the size terms.
    score: float  # The mean without the size term.
    solved: bool


class Standing(NamedTuple):
    """All that validation remembers."""

    leader: Leader | None = None
    credit: float = 0.0  # Steps that it may spend, on noisy tasks.
    record: float = -math.inf  # The best fitness validated in this stage, on deterministic ones.


class Judge:
    """Validates at each task's full step limit, on the same episodes throughout a run."""

    def __init__(self, objective: Objective, run: RunSettings) -> None:
        self._objective, self._run = objective, run
        count = run.validation_episodes if objective.noisy else 1
        self._seeds = episode_seeds(run.seed, Purpose.VALIDATION, count)
        self._scales = np.array([task.scale for task in objective.tasks])
        targets = [math.inf if target is None else target for target in objective.targets]
        self._targets = np.array(targets)
        self._hurries = run.stop_when_solved and math.inf not in targets

    def review(self, standing: Standing, population: Population, best: int, steps: int) -> Standing:
        """Validate a generation's fittest, if that is due. It took `steps`; row `best` leads it."""
        leader, credit, record = standing
        if not self._objective.noisy:
            if population.fitness[best] <= record:
                return standing
            leader, _ = self.challenge(leader, Candidates.of(population, above=record))
            return Standing(leader, credit, float(population.fitness[best]))

        credit += steps * self._run.validation_share
        if self._hurries and population.marks.passed[best].all():
            credit += steps / 2  # The run may be over, so it is worth looking sooner.
        if credit >= 0:
            leader, spent = self.challenge(leader, Candidates.of(population))
            credit = min(credit - spent, 0.0)
        return Standing(leader, credit, record)

    def challenge(self, leader: Leader | None, candidates: Candidates) -> tuple[Leader, int]:
        """Return the better of the leader and the best candidate, and the steps that it took."""
        screening = max(len(self._seeds) // _SCREENING_SHARE, min(len(self._seeds), 4))
        returns, spent = self._play(candidates.networks, self._seeds[:screening])
        merits = self._merits(returns, candidates.networks)
        passed = (returns.mean(axis=2) >= self._targets).all(axis=1)
        index = int(np.lexsort((-merits.mean(axis=1), ~passed))[0])
        best, returns = candidates.only(index), returns[[index]]

        if screening < len(self._seeds):
            if leader and math.isfinite(leader.score):
                lead = merits[index] - leader.merits[:screening]
                if not lead.mean() + standard_error(lead) >= 0:
                    return leader, spent
            rest, more = self._play(best.networks, self._seeds[screening:])
            returns, spent = np.concatenate((returns, rest), axis=2), spent + more

        merits = self._merits(returns, best.networks)[0]
        assured = [row.mean() - _SOLVED_MARGIN * standard_error(row) for row in returns[0]]
        solved = bool((np.array(assured) >= self._targets).all())
        if leader and (leader.solved, leader.merits.mean()) >= (solved, merits.mean()):
            return leader, spent
        score = float((returns[0].mean(axis=1) / self._scales).mean())
        return Leader(best, self._objective.generation, merits, score, solved), spent

    def _play(self, networks: Sequence[Networks], seeds: Array) -> tuple[Array, int]:
        """Return the returns, (genomes, tasks, episodes), and the steps taken."""
        returns, spent = np.empty((len(networks[0]), len(networks), len(seeds))), 0
        for index, task in enumerate(self._objective.tasks):
            own = seeds[:1] if task.deterministic else seeds
            limit, workers = task.max_episode_steps, self._objective.workers
            returns[:, index], steps = task.run(networks[index], own, limit, workers)
            spent += int(steps.sum())
        return np.where(np.isfinite(returns), returns, -np.inf), spent

    def _merits(self, returns: Array, networks: Sequence[Networks]) -> Array:
        scores = (returns / self._scales[:, None]).mean(axis=1)
        return self._objective.with_size_terms(scores, networks)


def standard_error(values: Array) -> float:
    """Return the standard error of the mean; 0 for one value, and NaN if any is not finite."""
    if not np.isfinite(values).all():
        return math.nan
    return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else 0.0


def measure(
    task: Task, network: Networks, seeds: Array, target: float | None, workers: Workers
) -> Score:
    """Score one network at the task's full limit. A deterministic task needs only one episode."""
    seeds = seeds[:1] if task.deterministic else seeds
    returns = task.run(network, seeds, task.max_episode_steps, workers)[0][0]
    mean = float(returns.mean()) if np.isfinite(returns).all() else math.nan
    return Score(mean, standard_error(returns), len(seeds), task.scale, target)


def crown(
    settings: Settings, objective: Objective, candidate: Candidates, generation: int
) -> Champion:
    """Return one candidate as a champion, scored on held-out episodes."""
    (genomes, networks), run = candidate, settings.run
    seeds = episode_seeds(run.seed, Purpose.HELD_OUT, run.test_episodes)
    controllers = [
        Controller.of(task, network, measure(task, network, seeds, target, objective.workers))
        for task, network, target in zip(objective.tasks, networks, objective.targets, strict=True)
    ]
    return Champion(
        controllers=tuple(controllers),
        encoding=settings.tables()["encoding"],
        genome=genomes[0],
        neurons=int(settings.encoding.viable(networks)[0]),
        seed=run.seed,
        generation=generation,
    )
