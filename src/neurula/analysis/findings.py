"""`analyze`: all that can be said about one run, for a report, a notebook or a script."""

import functools
import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from neurula.analysis import pages
from neurula.analysis.contribution import PYTHON_STEPS, Contributions, check_effort, contributions
from neurula.analysis.destination import PathLike, Source
from neurula.analysis.distortion import similarity_distortion
from neurula.analysis.groups import spell
from neurula.analysis.task_findings import TaskFindings
from neurula.core.arrays import Array
from neurula.core.compiled_task import CompiledTask
from neurula.core.encoding import BaseEncoding
from neurula.core.errors import InputError
from neurula.core.objective import Objective
from neurula.core.task import Task
from neurula.experiments.champion import Champion, Controller, finite_or_none
from neurula.experiments.evaluate import rebuild_tasks
from neurula.experiments.files import reading
from neurula.experiments.folder import CHAMPION, CHECKPOINT
from neurula.experiments.plugins import find
from neurula.experiments.pools import open_workers
from neurula.experiments.resolve import build_plugin
from neurula.experiments.result import Result
from neurula.experiments.tables import flatten

_PATIENCE = 20  # Seconds of lesions on a slow environment, at the pace that its run logged.
_MUTATIONS, _MUTATED_GENES = 2000, 20_000_000


class Analysis:
    """One run's findings, each worked out when it is first read. See `analyze`."""

    def __init__(
        self,
        source: Source,
        *,
        task: Any = None,
        encoding: Any = None,
        episodes: int | None = None,
        orderings: int | None = None,
        steps: int | None = None,
        workers: int | None = None,
    ) -> None:
        check_effort(episodes, orderings, steps)
        self.champion, self.result, self.path = _open(source)
        self.ports = tuple(own.network.port for own in self.champion.controllers)
        self.notes: list[str] = []  # What had to be left out, and why.
        self._effort = episodes, orderings, steps, workers
        live = self.result.settings if self.result else None
        self._encoding = encoding or (live.encoding if live else None)
        self._rebuild = functools.cache(lambda: rebuild_tasks(self.champion, task))
        if task is None and live is not None:  # The user's own objects, which no file could name.
            pairs = list(zip(self.champion.controllers, live.tasks, strict=True))
            self._rebuild = functools.cache(lambda: pairs)
        chosen = self.champion.controllers if task is None else [c for c, _ in self._rebuild()]
        builders = [functools.partial(self._task, index) for index in range(len(chosen))]
        self.parts = [
            TaskFindings(controller, self.champion.seed, build, self._lesion, self.notes)
            for controller, build in zip(chosen, builders, strict=True)
        ]

    @staticmethod
    def of(source: "Source | Analysis") -> "Analysis":
        return source if isinstance(source, Analysis) else Analysis(source)

    def part(self, task: str | None = None) -> TaskFindings:
        """Return the findings for a task, by id or short name. With one task, none is needed."""
        if task is None and len(self.parts) == 1:
            return self.parts[0]
        controller = self.champion.controller(task)
        for part in self.parts:
            if part.controller is controller:
                return part
        raise InputError(f"The task {task} was left out of this analysis.")

    @property
    def contributions(self) -> dict[str, Contributions | None]:
        """By task id."""
        return {part.task.id: part.contributions for part in self.parts}

    @cached_property
    def encoding(self) -> BaseEncoding | None:
        """The champion's encoding, or None if it is not installed."""
        try:
            plugin = find("encoding", self._encoding or self.champion.encoding["name"])
        except InputError:
            if self._encoding is not None:
                raise
            name = self.champion.encoding["name"]
            self.notes.append(
                f"The encoding {name!r} is not installed, so its genome is not shown."
            )
            return None
        with reading(self.path or Path(CHAMPION)):
            encoding: BaseEncoding = build_plugin(plugin, [self.champion.encoding], {}, "name")
            encoding.check(self.ports)
            if (genes := encoding.genes(self.ports)) != len(self.champion.genome):
                raise InputError(
                    f"its genome has {len(self.champion.genome)} genes, but its encoding settings "
                    f"need {genes}."
                )
        return encoding

    @cached_property
    def levels(self) -> Array | None:
        """How many parameters encode each of the genome's neurons, if the encoding says."""
        genomes = self.champion.genome[None]
        levels = None if self.encoding is None else self.encoding.levels(genomes, self.ports)
        return None if levels is None else levels[0]

    @cached_property
    def level_correlation(self) -> float | None:
        """Pearson's r of levels and contributions over the genome's neurons, on a single task."""
        levels = self.levels
        if levels is None or len(self.ports) > 1 or (found := self.part().contributions) is None:
            return None
        values = found.by_id(len(levels))[: len(levels)]
        return float(np.corrcoef(levels, values)[0, 1]) if levels.std() and values.std() else None

    @cached_property
    def distortion(self) -> float | None:
        """The similarity distortion factor of the champion's genome, if its genes are real."""
        encoding, genome = self.encoding, self.champion.genome
        if encoding is None or not encoding.continuous:
            return None
        mutations = min(_MUTATIONS, _MUTATED_GENES // len(genome) + 1)
        found = similarity_distortion(encoding, genome, self.ports, mutations=mutations)
        return finite_or_none(found.factor)

    @cached_property
    def formulas(self) -> dict[str, str] | None:
        """The genome's programs as text, by name, if the encoding has any."""
        write = getattr(self.encoding, "formulas", None)
        return None if write is None else write(self.champion.genome, self.ports)

    @cached_property
    def growth(self) -> list[Any] | None:
        """Snapshots of the champion's brain as it grew, if the encoding grows one."""
        encoding, champion = self.encoding, self.champion
        if encoding is None or not hasattr(encoding, "growth"):
            return None
        if tuple(part.controller for part in self.parts) != champion.controllers:
            self.notes.append("The brain's growth is shown only with all of its tasks, in order.")
            return None
        run = self.result.config["run"] if self.result else {}
        rules = {key: run[key] for key in ("episodes", "target") if key in run}
        tasks = [part.task for part in self.parts]
        objective = Objective(tasks, encoding, seed=champion.seed, **rules)
        objective.generation = champion.generation
        # Growth may read scores, which depend on the stage of training. No file records that.
        for objective.stage in range(objective.last_stage + 1):  # noqa: B020
            networks, _ = encoding.develop(champion.genome[None], self.ports, objective.trial)
            saved = (part.network.weights for part in self.parts)
            if all(map(np.array_equal, (batch.pruned().weights for batch in networks), saved)):
                break
        else:
            self.notes.append(
                "Grown again, this genome gave another network, since its growth reads scores "
                "from episodes that could not be repeated. The pictures of growth show that one."
            )
        return encoding.growth(champion.genome, self.ports, objective.trial)

    def settings_table(self) -> list[list[str]]:
        tables: Mapping[str, Any] = self.result.config if self.result else self.champion.tables()
        rows = ([key, spell(value)[:400]] for key, value in flatten(tables).items())
        return [["Setting", "Value"], *rows]

    def summary(self) -> dict[str, Any]:
        """Return the line that `--json` prints, working out whatever is still missing."""
        held_out = {own.task_id: own.held_out for own in self.champion.controllers}
        return {
            "seed": self.champion.seed,
            "returns": {task: finite_or_none(own.mean_return) for task, own in held_out.items()},
            "scores": {task: finite_or_none(own.score) for task, own in held_out.items()},
            "solved": self.champion.solved,
            "neurons": self.champion.neurons,
            "synapses": {part.controller.task_id: part.synapses for part in self.parts},
            "contributions": {part.task.id: part.summary() for part in self.parts},
            "levels": None if self.levels is None else self.levels.tolist(),
            "level_correlation": self.level_correlation,
            "distortion": self.distortion,
            "formulas": self.formulas,
            "notes": self.notes,
        }

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the report as one self-contained HTML page."""
        pages.save(pages.checked_path(path, force), "report", analysis=self)

    def _repr_html_(self) -> str:
        return pages.render("report", analysis=self)

    def __repr__(self) -> str:
        return f"<Analysis: {', '.join(part.name for part in self.parts)}>"

    def _task(self, index: int) -> Task:
        controller, task = self._rebuild()[index]
        if task.short_name != controller.task_name:
            self.notes.append(
                f"The held-out score is from {controller.task_name}, but contributions and "
                f"behaviour are from {task.short_name}."
            )
        return task

    def _lesion(self, task: Task, controller: Controller) -> Contributions:
        (episodes, orderings, steps, workers), result = self._effort, self.result
        if steps is None and not isinstance(task, CompiledTask) and result and result.seconds > 0:
            steps = min(PYTHON_STEPS, math.ceil(_PATIENCE * result.steps / result.seconds))
        with open_workers(workers) as pool:
            return contributions(
                task,
                controller.network,
                episodes=episodes,
                orderings=orderings,
                steps=steps,
                seed=self.champion.seed,
                workers=pool,
            )


def analyze(
    source: Source,
    out: PathLike | None = None,
    *,
    task: Any = None,
    encoding: Any = None,
    episodes: int | None = None,
    orderings: int | None = None,
    steps: int | None = None,
    workers: int | None = None,
    force: bool = False,
) -> Analysis:
    """Find out how a champion came about, and what each of its neurons does.

    Args:
        source: A run folder, a champion file, or a `Result`.
        out: An HTML file for the report. Without one nothing is written; a notebook shows it.
        task: Picks one of several tasks, or names again one that is not installed and registered.
        encoding: The encoding again, if it is not an installed one.
        episodes: How many each lesioned network plays.
        orderings: Sample this many orders of lesioning, even if exact values are affordable.
        steps: The budget of environment steps, per task, from which those two are chosen.
        force: Whether to replace a file that is not a report.
    """
    effort = {"episodes": episodes, "orderings": orderings, "steps": steps, "workers": workers}
    analysis = Analysis(source, task=task, encoding=encoding, **effort)
    if out is not None:
        analysis.save(out, force=force)
    return analysis


def _open(source: Source) -> tuple[Champion, Result | None, Path | None]:
    """Return the champion, its run unless it is a bare file, and the champion's file if any."""
    if isinstance(source, Result):
        return source.champion, source, source.out and source.out / CHAMPION
    if not isinstance(source, str | Path) and not hasattr(source, "__fspath__"):
        raise InputError(
            f"Cannot analyze {source!r:.80}. Give one result, run folder or champion file. For "
            "several runs, use compare."
        )
    path = Path(source)
    file = path / CHAMPION if path.is_dir() else path
    champion = Champion.read(path)
    has_run = file.name == CHAMPION and file.with_name(CHECKPOINT).exists()
    return champion, Result.read(file.parent) if has_run else None, file
