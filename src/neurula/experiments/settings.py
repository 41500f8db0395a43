"""Every setting of one run, resolved."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import psutil
from pydantic_core import to_jsonable_python

from neurula.core.algorithm import Algorithm
from neurula.core.arrays import Array
from neurula.core.encoding import BaseEncoding
from neurula.core.errors import InputError
from neurula.core.networks import Port
from neurula.core.objective import Objective
from neurula.core.plugin import Section, setting
from neurula.core.task import Task
from neurula.core.workers import ONE_CORE, Workers
from neurula.experiments.champion import Champion

BUDGETS = ("generations", "max_evaluations", "max_steps", "max_seconds")
MAX_EPISODES = 10_000_000
MAX_SEED = 2**63 - 1  # The largest integer of TOML.
DRAWN_SEEDS = 10**9  # A seed that we draw is short enough to type.


class RunSettings(Section):
    """How long a run goes on, and how it scores and picks its champion."""

    section: ClassVar[str] = "run"

    seed: int = setting(0, "The source of all randomness; drawn if not given.", ge=0, le=MAX_SEED)
    generations: int | None = setting(None, "Budget in generations.", ge=1)
    max_evaluations: int | None = setting(None, "Budget in genomes scored.", ge=1)
    max_steps: int | None = setting(None, "Budget in steps of training episodes.", ge=1)
    max_seconds: float | None = setting(None, "Budget in seconds of the generation loop.", gt=0)
    target: float | None = setting(None, "The return that is solved; none is the task's own.")
    stop_when_solved: bool = setting(True, "Stop once validation shows every task solved.")
    episodes: int = setting(1, "Episodes per evaluation.", ge=1, le=MAX_EPISODES)
    validation_episodes: int = setting(
        200, "Episodes on which the champion is picked.", ge=2, le=MAX_EPISODES
    )
    validation_share: float = setting(
        0.05, "Steps to spend on validation, per training step.", ge=0, le=100
    )
    test_episodes: int = setting(
        1000, "Unseen episodes on which it is reported.", ge=2, le=MAX_EPISODES
    )
    neuron_cost: float = setting(0.0, "Share of fitness lost per viable neuron.", ge=0, lt=1)
    synapse_reward: float = setting(0.0, "Fitness gained per synapse under 0.05.", ge=0)
    start: str | None = setting(None, "A run folder or champion file to start from.")
    operators: str | None = setting(None, "A record of the operators= given in Python.")
    checkpoint_seconds: float = setting(5.0, "Time between checkpoints.", ge=0)
    snapshot_every: int | None = setting(
        None, "Keep the first generation's genomes and fitness, and every Nth's.", ge=1
    )


@dataclass(frozen=True)
class Settings:
    """The plugins of a run, each with its own settings, and the run's."""

    tasks: tuple[Task, ...]
    encoding: BaseEncoding
    algorithm: Algorithm
    run: RunSettings
    operators: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # DEAP's, by name.
    ancestor: Champion | None = None  # What `run.start` names.

    @property
    def ports(self) -> tuple[Port, ...]:
        return tuple(task.port for task in self.tasks)

    def tables(self) -> dict[str, Any]:
        """Return the content of `config.toml`, with None where a setting has no value."""
        options = {task.short_name: task.options() for task in self.tasks}
        return {
            "tasks": [task.id for task in self.tasks],
            "task": options if len(options) > 1 else self.tasks[0].options(),
            "encoding": {"name": self.encoding.name, **self.encoding.model_dump(mode="json")},
            "algorithm": {"name": self.algorithm.name, **self.algorithm.model_dump(mode="json")},
            "run": self.run.model_dump(mode="json"),
        }

    def defaults(self) -> dict[str, Any]:
        """Return the classes' own defaults, in the form of `tables`."""
        options = {task.short_name: _defaults(task) for task in self.tasks}
        return {
            "task": options if len(options) > 1 else _defaults(self.tasks[0]),
            **{part.section: _defaults(part) for part in (self.encoding, self.algorithm, self.run)},
        }

    def starting_genome(self) -> Array:
        """Return the genome of the champion that `run.start` names, if it suits these settings."""
        champion = self.ancestor or Champion.read(str(self.run.start))
        name, genes = self.encoding.name, self.encoding.genes(self.ports)
        if (champion.encoding["name"], len(champion.genome)) != (name, genes):
            raise InputError(
                f"run.start names a {champion.encoding['name']} champion of {len(champion.genome)} "
                f"genes, but this run needs a {name} one of {genes}. Use its settings."
            )
        return champion.genome

    def with_run(self, **changes: Any) -> "Settings":
        return replace(self, run=self.run.replace(**changes))

    def calibrated(self) -> "Settings":
        """Return the settings with those filled in that tasks have to measure."""
        return replace(self, tasks=tuple(task.calibrated(self.run.seed) for task in self.tasks))

    def objective(self, workers: Workers = ONE_CORE) -> Objective:
        run = self.run
        return Objective(
            self.tasks,
            self.encoding,
            seed=run.seed,
            episodes=run.episodes,
            target=run.target,
            neuron_cost=run.neuron_cost,
            synapse_reward=run.synapse_reward,
            workers=workers,
        )

    def check(self, copies: int = 1) -> None:
        """Refuse plugins that do not fit together, or `copies` runs at once that memory cannot."""
        self.encoding.check(self.ports)
        genes = self.encoding.genes(self.ports)
        self.algorithm.check(self.encoding, genes)
        if self.ancestor:
            self.starting_genome()
        batch = self.algorithm.batch(genes)
        size = getattr(self.encoding, "neurons", None)
        genome = f"encoding.neurons = {size}" if size else f"the encoding's {genes:,} genes"
        needs = {
            # Two generations of genomes and weights, and a block of networks laid out in lanes.
            f"algorithm.population = {batch} or {genome}": 4 * genes * (5 * batch + 40),
            f"algorithm.population = {batch} or run.episodes = {self.run.episodes}": (
                batch * (16 * self.run.episodes + 200)
            ),
            "the task's size": 200 * max(task.episode_bytes() for task in self.tasks),
        }
        needed, available = copies * sum(needs.values()), _free_memory()
        if needed > available:
            largest = max(needs, key=needs.__getitem__)
            fewer = ", or use fewer workers" * (needed // copies <= available)
            raise InputError(
                f"This job needs about {min(needed, 10**24) / 1e9:,.1f} GB of memory, and "
                f"{available / 1e9:.1f} GB are free. Lower {largest}{fewer}."
            )


def _free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    with contextlib.suppress(OSError, ValueError):  # psutil does not see a container's limit.
        return min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def _defaults(section: Section) -> dict[str, Any]:
    fields, saved = type(section).model_fields, section.model_dump(mode="json")
    return {
        key: to_jsonable_python(fields[key].get_default(call_default_factory=True), fallback=repr)
        for key in fields.keys() & saved.keys()
        if not fields[key].is_required()
    }
