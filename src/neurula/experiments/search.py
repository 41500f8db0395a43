"""The generation loop, in memory. It knows nothing of folders, signals or screens."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from deap.base import Toolbox

from neurula.core.algorithm import Population, State, check_state
from neurula.core.arrays import Array
from neurula.core.encoding import as_genomes, mutate_in_place
from neurula.core.jit import working_clock
from neurula.core.randomness import reseed
from neurula.core.workers import ONE_CORE, Workers
from neurula.experiments import stock_operators
from neurula.experiments.champion import Champion
from neurula.experiments.log import COLUMNS, Log, summarise
from neurula.experiments.settings import RunSettings, Settings
from neurula.experiments.snapshots import Snapshot, is_kept
from neurula.experiments.validation import Candidates, Judge, Standing, crown

_MAX_SNAPSHOTS_AT_ONCE = 16  # More would fill the memory, and keep Ctrl-C waiting for the disk.


class Progress(NamedTuple):
    """Everything that a run needs to go on after a generation: the content of a checkpoint."""

    generation: int = 0
    evaluations: int = 0
    steps: int = 0
    failures: int = 0
    stage: int = 0
    batch: int = 0  # The evaluations that the next generation is expected to take.
    seconds: float = 0.0
    state: State | None = None
    standing: Standing = Standing()
    latest: Population | Candidates | None = None

    @property
    def finalists(self) -> Candidates:
        """The last generation's fittest, which get one more validation when the run ends."""
        assert self.latest is not None
        return Candidates.of(self.latest) if isinstance(self.latest, Population) else self.latest


class Generation(NamedTuple):
    """What a callback is given after each generation. If it returns true, the run stops."""

    number: int
    record: dict[str, Any]  # The row of the log.
    population: Population


Callback = Callable[[Generation], Any]


def stop_reason(run: RunSettings, progress: Progress) -> str | None:
    """Return "solved" or the name of the budget that is spent, or None if the run goes on."""
    leader = progress.standing.leader
    if leader is None:
        return None
    if run.stop_when_solved and leader.solved:
        return "solved"
    if run.generations and progress.generation >= run.generations:
        return "generations"
    if run.max_evaluations and progress.evaluations + progress.batch > run.max_evaluations:
        return "max_evaluations"
    if run.max_steps and progress.steps >= run.max_steps:
        return "max_steps"
    if run.max_seconds and progress.seconds >= run.max_seconds:
        return "max_seconds"
    return None


class Search:
    """One run. `progress` is replaced whole after each generation, so it is always safe to save.

    `log` and `snapshots` gather the generations that this object runs.
    """

    def __init__(
        self,
        settings: Settings,
        progress: Progress | None = None,
        workers: Workers = ONE_CORE,
        callback: Callback | None = None,
    ) -> None:
        self.settings, self.progress, self.log = settings, progress or Progress(), Log()
        self.snapshots: dict[int, Snapshot] = {}
        self.stopped = stop_reason(settings.run, self.progress)
        self._callback = callback
        self._objective = settings.objective(workers)
        self._judge = Judge(self._objective, settings.run)
        self.toolbox = self._make_toolbox()

    def run(self, seconds: float = math.inf) -> None:
        """Run generations, at least one, until the run stops or about `seconds` have passed."""
        began = working_clock()
        origin = began - self.progress.seconds
        while not self.stopped:
            population = self._advance(origin)
            self.stopped = stop_reason(self.settings.run, self.progress)
            if self._callback is not None:
                generation = Generation(self.progress.generation, self.log.row(-1), population)
                if self._callback(generation):
                    self.stopped = self.stopped or "callback"
            if origin + self.progress.seconds - began >= seconds:
                break
            if len(self.snapshots) >= _MAX_SNAPSHOTS_AT_ONCE and seconds < math.inf:
                break

    def conclude(self) -> Champion:
        """Return the champion, scored on held-out episodes. This leaves `progress` as it is."""
        objective, progress = self._objective, self.progress
        objective.generation, leader = progress.generation, progress.standing.leader
        if leader is None or self.stopped != "solved":
            leader, _ = self._judge.challenge(leader, progress.finalists)
        return crown(self.settings, objective, leader.candidate, leader.generation)

    def _advance(self, origin: float) -> Population:
        settings, before = self.settings, self.progress
        objective, toolbox = self._objective, self.toolbox
        generation = toolbox.generation = objective.generation = before.generation + 1
        toolbox.stage = objective.stage = before.stage
        objective.evaluations = objective.steps = objective.failures = 0
        reseed(toolbox.rng, settings.run.seed, generation)
        if before.state is None:
            state, population = settings.algorithm.start(toolbox)
        else:
            state, population = settings.algorithm.step(before.state, toolbox)
        if generation <= 2:  # One of each kind, and long before a checkpoint would fail.
            check_state(state, settings.algorithm.name)

        best, summary = summarise(population.fitness, population.marks.scores, population.neurons)
        standing = self._judge.review(before.standing, population, best, objective.steps)
        objective.lengthen_if_passed(population)
        if objective.stage != before.stage:
            standing = standing._replace(record=-math.inf)
        progress = Progress(
            generation,
            before.evaluations + objective.evaluations,
            before.steps + objective.steps,
            before.failures + objective.failures,
            objective.stage,
            settings.algorithm.next_batch(state) or objective.evaluations,
            working_clock() - origin,
            state,
            standing,
            population,
        )

        figures = settings.encoding.describe(population.genomes, objective.ports)
        if not self.log.values:
            self.log.columns = (*COLUMNS, *(f"mean_{name}" for name in figures))
        means = [values.sum() / len(values) for values in figures.values()]
        assert standing.leader is not None
        self.log.values.extend(
            (*progress[:3], progress.seconds, standing.leader.score, *summary, *means)
        )
        if is_kept(generation, settings.run.snapshot_every):
            self.snapshots[generation] = Snapshot(population.genomes, population.fitness)
        self.progress = progress
        return population

    def _make_toolbox(self) -> Toolbox:
        encoding, ports = self.settings.encoding, self._objective.ports
        toolbox, rng = Toolbox(), np.random.default_rng(0)
        toolbox.rng, toolbox.noisy = rng, self._objective.noisy
        genes = toolbox.genes = encoding.genes(ports)
        toolbox.seeded = self.settings.run.start is not None

        def sample(count: int) -> Array:
            if toolbox.generation > 1 or not toolbox.seeded:
                return as_genomes(encoding.sample(count, ports, rng), genes)
            genomes = np.tile(self.settings.starting_genome(), (count, 1))
            toolbox.vary(genomes[1:])
            return genomes

        def breed(genomes: Array, mothers: Array, fathers: Array) -> Array:
            pairs = np.arange(len(genomes)).take((mothers, fathers))  # It raises on a wrong row.
            return encoding.cross(as_genomes(genomes, genes), pairs[0], pairs[1], ports, rng)

        toolbox.register("sample", sample)
        toolbox.register("breed", breed)
        toolbox.register("vary", lambda rows: mutate_in_place(encoding, rows, genes, ports, rng))
        toolbox.register("redraw", lambda genomes, keep: encoding.redraw(genomes, keep, ports, rng))
        toolbox.register("score", lambda rows: self._objective.score(as_genomes(rows, genes)))
        self.settings.algorithm.equip(toolbox)
        stock_operators.install(toolbox, self.settings)
        return toolbox
