"""Gathering runs from folders, results and studies, and grouping them by their settings."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurula.analysis.statistics import Interval, mean_interval, rate_interval
from neurula.core.arrays import Array
from neurula.core.errors import InputError
from neurula.experiments.conditions import ONLY_CONDITION
from neurula.experiments.folder import CHAMPION, CONFIG, STUDY
from neurula.experiments.result import Result
from neurula.experiments.study_result import Study
from neurula.experiments.tables import flatten

# These vary among runs of one condition, or cannot change a result.
_IGNORED = ("run.seed", "run.checkpoint_seconds", ".input_shift", ".input_scale")
_MAIN_SETTINGS = ("tasks", "encoding.name", "algorithm.name")


class Run(NamedTuple):
    """What a comparison keeps of a run, which is far less than its log."""

    folder: Path | None
    condition: str | None  # Its name, if the user gave it one.
    settings: dict[str, Any]  # Flat.
    seed: int
    scores: dict[str, float]  # Held out, by the task's short name.
    solved: bool | None
    neurons: int
    generations: int
    steps: int
    steps_to_solve: float  # Until the champion was found; infinite unless it is a solution.
    curve: tuple[Array, Array]  # Steps and validation score, wherever that changed.

    @staticmethod
    def of(result: Result, condition: str | None = None) -> "Run":
        champion, steps, score = (
            result.champion,
            result.log["steps"],
            result.log["validation_score"],
        )
        changes = np.r_[True, score[1:] != score[:-1]]
        found = steps[min(max(champion.generation, 1), len(steps)) - 1]
        flat = flatten(result.config)
        return Run(
            result.out,
            condition,
            {key: value for key, value in flat.items() if not key.endswith(_IGNORED)},
            result.seed,
            {own.task_name: own.held_out.score for own in champion.controllers},
            result.solved,
            result.neurons,
            result.generations,
            result.steps,
            float(found) if result.solved else math.inf,
            (steps[changes], score[changes]),
        )

    @property
    def score(self) -> float:
        """The mean over its tasks."""
        return sum(self.scores.values()) / len(self.scores)


@dataclass(frozen=True, eq=False)
class Group:
    """Runs on the same tasks that differ only in their seeds."""

    key: str  # A letter or two, by which tables and plots refer to it.
    label: str
    runs: tuple[Run, ...]

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(sorted(self.runs[0].scores))

    @property
    def score(self) -> Interval:
        return mean_interval([run.score for run in self.runs])

    @property
    def solved(self) -> int | None:
        """How many runs reached their targets, or None if there are none to reach."""
        solved = [run.solved for run in self.runs]
        return None if None in solved else solved.count(True)

    @property
    def success(self) -> Interval | None:
        return None if self.solved is None else rate_interval(self.solved, len(self.runs))

    def median(self, field: str) -> float:
        """Return the median of a field of `Run`, such as "steps_to_solve"."""
        return float(np.median([getattr(run, field) for run in self.runs]))


def gather(source: Any, notes: list[str], condition: str | None = None) -> Iterator[Run]:
    """Yield the runs of a result, study, folder or list of them. `notes` says what is left out."""
    if isinstance(source, Result):
        yield Run.of(source, condition)
    elif isinstance(source, Study):
        notes += (f"{folder} is unfinished, and is left out." for folder in source.unfinished)
        for label, results in source.results.items():
            is_name = label != ONLY_CONDITION and "=" not in label  # A sweep's label is settings.
            yield from gather(results, notes, condition or (label if is_name else None))
    elif isinstance(source, str | os.PathLike):
        yield from gather(_read(Path(source), notes), notes, condition)
    elif isinstance(source, Iterable) and not isinstance(source, bytes | Mapping):
        for item in source:
            yield from gather(item, notes, condition)
    else:
        raise InputError(f"Cannot compare {source!r:.80}. Give results, studies or their folders.")


def _read(path: Path, notes: list[str]) -> Result | Study | list[Path]:
    if not path.is_dir():
        problem = "is a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Name the folders of runs or studies.")
    if (path / STUDY).exists():
        return Study.read(path)
    if (path / CHAMPION).exists():
        return Result.read(path)
    if (path / CONFIG).exists():
        notes.append(f"{path} is unfinished, and is left out.")
        return []
    inside = {file.parent for name in (STUDY, CONFIG) for file in path.glob(f"*/{name}")}
    if not inside:
        raise InputError(f"{path} is neither a run nor a study, and holds none.")
    return sorted(inside)


def by_settings(runs: Iterable[Run], notes: list[str]) -> list[tuple[str, list[Run]]]:
    """Return the runs of each distinct set of settings, with a label that tells it apart."""
    alike: dict[str, list[Run]] = {}
    for run in runs:
        alike.setdefault(json.dumps(run.settings, sort_keys=True, default=str), []).append(run)
    groups = [distinct(members, notes) for members in alike.values()]
    names = [members[0].condition for members in groups]
    labelled = []
    for members, name in zip(groups, names, strict=True):
        rivals = [
            other[0] for other in groups if other[0].scores.keys() == members[0].scores.keys()
        ]
        is_unique = name and [rival.condition for rival in rivals].count(name) == 1
        labelled.append((str(name) if is_unique else _label(members[0], rivals), members))
    return labelled


def distinct(runs: Sequence[Run], notes: list[str]) -> list[Run]:
    """Leave out repeats of a run, which would pass for more evidence."""
    seen: dict[str, Run] = {}
    for run in runs:
        identity = repr((run.seed, run.steps, run.scores, run.settings))
        if seen.setdefault(identity, run) is not run:
            notes.append(f"{run.folder or 'A run'} repeats seed {run.seed}, and counts only once.")
    return list(seen.values())


def differing(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the keys with more than one value, the most telling first."""
    keys = dict.fromkeys(key for own in settings for key in own)
    counts = {key: len({spell(own[key]) for own in settings if key in own}) for key in keys}
    varied = [key for key in keys if counts[key] > 1]
    return sorted(varied, key=lambda key: (key not in _MAIN_SETTINGS, -counts[key]))


def spell(value: Any) -> str:
    """Return a setting as it would be typed after `--set`."""
    if isinstance(value, str):
        return value
    return "none" if value is None else json.dumps(value, default=str)


def _label(run: Run, rivals: Sequence[Run]) -> str:
    """Name the plugins, then as few settings as it takes to tell the run from its rivals."""
    own = run.settings
    words = [f"{own.get('encoding.name')} + {own.get('algorithm.name')}"]
    left = [rival.settings for rival in rivals]
    for key in ("encoding.name", "algorithm.name"):
        left = [other for other in left if other.get(key) == own.get(key)]
    while len(left) > 1:
        every_key = {key: None for other in left for key in other}
        keys = differing([{**every_key, **other} for other in left])
        if not keys:
            break
        value = spell(own.get(keys[0]))
        words.append(f"{keys[0]}={value}")
        left = [other for other in left if spell(other.get(keys[0])) == value]
    return ", ".join(words)
