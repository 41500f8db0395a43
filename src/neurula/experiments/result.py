"""What a finished run gives."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from neurula.core.policy import Policy
from neurula.experiments.champion import Champion, finite_or_none
from neurula.experiments.checkpoint import read_checkpoint
from neurula.experiments.folder import CHECKPOINT, read_log
from neurula.experiments.log import Log
from neurula.experiments.plugins import as_html
from neurula.experiments.search import stop_reason
from neurula.experiments.settings import RunSettings, Settings
from neurula.experiments.snapshots import SavedSnapshots, Snapshot


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A run's champion, log and settings. Scores are means over held-out episodes."""

    champion: Champion
    log: Log
    config: dict[str, Any]  # The tables of `config.toml`.
    out: Path | None = None
    stopped: str | None = None  # "solved", "callback", or the budget that was spent.
    settings: Settings | None = None  # The live plugins, unless it was read from a folder.
    snapshots: Mapping[int, Snapshot] = field(default_factory=dict)  # By generation.
    failures: int = 0  # How many scores were NaN or infinite.

    @staticmethod
    def read(folder: str | os.PathLike[str]) -> "Result":
        """Read a finished run's folder. This builds no environment and loads no plugin."""
        path = Path(folder)
        path = path.parent if path.is_file() else path
        champion = Champion.read(path)
        progress, tables = read_checkpoint(path / CHECKPOINT)
        run = RunSettings.model_construct(**tables["run"])
        log, stopped = read_log(path, progress), stop_reason(run, progress) or "callback"
        snapshots = SavedSnapshots(path, run.snapshot_every, progress.generation)
        return Result(champion, log, tables, path, stopped, None, snapshots, progress.failures)

    @property
    def seed(self) -> int:
        return self.champion.seed

    @property
    def generations(self) -> int:
        return len(self.log)

    @property
    def evaluations(self) -> int:
        return int(self.log.row(-1)["evaluations"])

    @property
    def steps(self) -> int:
        return int(self.log.row(-1)["steps"])

    @property
    def seconds(self) -> float:
        return float(self.log.row(-1)["seconds"])

    @property
    def returns(self) -> dict[str, float]:
        """The mean return, by task id."""
        return {own.task_id: own.held_out.mean_return for own in self.champion.controllers}

    @property
    def scores(self) -> dict[str, float]:
        """The mean return over the task's scale, by task id."""
        return {own.task_id: own.held_out.score for own in self.champion.controllers}

    @property
    def solved(self) -> bool | None:
        return self.champion.solved

    @property
    def neurons(self) -> int:
        return self.champion.neurons

    @cached_property
    def policy(self) -> Policy:
        """The champion's policy. With several tasks, use `policies`."""
        return self.champion.controller().policy()

    @cached_property
    def policies(self) -> dict[str, Policy]:
        """The policy for each task, by its short name."""
        return {own.task_name: own.policy() for own in self.champion.controllers}

    @cached_property
    def logbook(self) -> Any:
        """The log as a `deap.tools.Logbook`."""
        return self.log.logbook()

    def summary(self) -> dict[str, Any]:
        """Return the line that `--json` prints."""
        return {
            "seed": self.seed,
            "generations": self.generations,
            "evaluations": self.evaluations,
            "steps": self.steps,
            "seconds": self.seconds,
            "returns": {task: finite_or_none(value) for task, value in self.returns.items()},
            "scores": {task: finite_or_none(value) for task, value in self.scores.items()},
            "solved": self.solved,
            "neurons": self.neurons,
            "out": None if self.out is None else str(self.out),
        }

    def _repr_html_(self) -> str | None:
        return as_html(self)

    def __repr__(self) -> str:
        scores = ", ".join(f"{task} {score:.4g}" for task, score in self.scores.items())
        return f"<Result: {scores}; {self.neurons} neurons; {self.generations} generations>"
