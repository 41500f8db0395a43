"""What a study gives: its results by condition, and a table with a row per run."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from neurula.core.errors import unknown
from neurula.experiments.champion import finite_or_none
from neurula.experiments.plugins import as_html
from neurula.experiments.result import Result
from neurula.experiments.study_folder import read_plan
from neurula.experiments.tables import flatten


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Finished runs. `study[label]` is a condition's results, in the order of their seeds."""

    results: dict[str, list[Result]]
    conditions: dict[str, dict[str, Any]]  # By label: the tables that all its runs share.
    out: Path | None = None
    unfinished: tuple[Path, ...] = ()  # The run folders that `resume` has work to do on.

    @staticmethod
    def read(folder: str | os.PathLike[str]) -> "Study":
        """Read a study's folder, finished or not. This loads no plugin."""
        path, results, unfinished = Path(folder), {}, []
        plan = read_plan(path)
        for label, entry in plan.items():
            runs = {seed: entry.finished(path, seed) for seed in entry.seeds}
            results[label] = [result for result in runs.values() if result]
            unfinished += [entry.run_path(path, seed) for seed in runs if not runs[seed]]
        conditions = {label: entry.settings for label, entry in plan.items()}
        return Study(results, conditions, path, tuple(unfinished))

    def __getitem__(self, label: str) -> list[Result]:
        if label not in self.results:
            raise unknown("condition", str(label), self.results)
        return self.results[label]

    def __iter__(self) -> Iterator[Result]:
        """Yield every run, condition by condition."""
        return (result for results in self.results.values() for result in results)

    def __len__(self) -> int:
        return sum(map(len, self.results.values()))

    @cached_property
    def table(self) -> list[dict[str, Any]]:
        """A row per run, each with the same keys, ready for `pandas.DataFrame`."""
        tasks = {own.task_name: None for result in self for own in result.champion.controllers}
        differing = _differing(self.conditions)
        return [
            {
                "condition": label,
                **differing[label],
                **_figures(result, tasks),
                "out": None if result.out is None else str(result.out),
            }
            for label, results in self.results.items()
            for result in results
        ]

    def _repr_html_(self) -> str | None:
        return as_html(self)

    def __repr__(self) -> str:
        counts = "; ".join(f"{label}: {len(runs)} runs" for label, runs in self.results.items())
        return f"<Study: {counts}>"


def _differing(conditions: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Return by label the settings that differ among the conditions that have them."""
    flat = {label: flatten(tables) for label, tables in conditions.items()}
    first: dict[str, Any] = {}
    keys = {
        key: None
        for own in flat.values()
        for key, value in own.items()
        if first.setdefault(key, value) != value
    }
    return {label: {key: own.get(key) for key in keys} for label, own in flat.items()}


def _figures(result: Result, tasks: Mapping[str, None]) -> dict[str, Any]:
    held_out = {own.task_name: own.held_out for own in result.champion.controllers}
    mean_score = sum(score.score for score in held_out.values()) / len(held_out)
    row = {"seed": result.seed, "score": finite_or_none(mean_score)}
    for name, field in (("return", "mean_return"), ("standard_error", "standard_error")):
        for task in tasks:
            value = getattr(held_out[task], field) if task in held_out else None
            row[f"{name}.{task}" if len(tasks) > 1 else name] = finite_or_none(value)
    names = ("solved", "neurons", "generations", "evaluations", "steps", "seconds", "stopped")
    return {**row, **{name: getattr(result, name) for name in names}}
