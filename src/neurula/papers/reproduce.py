"""`reproduce`: make an experiment's runs, and write its figure, data and verdict."""

import json
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neurula.analysis.comparison import compare
from neurula.analysis.destination import PathLike, write
from neurula.analysis.wording import aligned, counted, listed
from neurula.core.batch import whole_number
from neurula.core.errors import InputError, unknown
from neurula.experiments.result import Result
from neurula.experiments.study import study
from neurula.papers import miller_experiments, one_brain, soce_experiments
from neurula.papers.data import Data
from neurula.papers.experiment import Check, Experiment, Table, Verdict, verdict
from neurula.papers.panels import picture

EXPERIMENTS = {
    experiment.name: experiment
    for module in (soce_experiments, miller_experiments, one_brain)
    for experiment in module.EXPERIMENTS
}
GROUPS = {"all": "", "soce": "soce-", "miller": "miller-"}  # Each stands for names with a prefix.
FIRST_SEED = 1000  # What the papers leave open was chosen on lower ones.
_SNAPSHOTS = 10  # A shorter run keeps as many populations as one of the paper's length.
_WORDS = {"reproduced": "reproduced", "partly": "partly reproduced", "not": "not reproduced"}


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    """What came of one experiment. Print it for the verdict and the evidence."""

    experiment: Experiment
    data: Data
    checks: list[Check]
    runs: int  # In the condition with the fewest.
    generations: int
    out: Path

    @property
    def verdict(self) -> Verdict | None:
        """It is None for an experiment that is not a paper's."""
        return verdict(self.checks) if self.checks else None

    @property
    def reduced(self) -> bool:
        """Whether there were fewer runs or generations than in the full experiment."""
        return self.runs < _full_runs(self.experiment) or (
            self.generations < self.experiment.generations
        )

    @property
    def table(self) -> Table:
        return self.experiment.table(self.data) if self.experiment.table else []

    @property
    def size(self) -> str:
        size = f"{counted(self.runs, 'run')} of {counted(self.generations, 'generation')}"
        full = f"{_full_runs(self.experiment)} of {self.experiment.generations:,}"
        return f"REDUCED to {size}, from {full}" if self.reduced else size

    def summary(self) -> dict[str, Any]:
        """Return the line that `--json` prints, which is also `verdict.json`."""
        return {
            "name": self.experiment.name,
            "claim": self.experiment.claim,
            "verdict": self.verdict,
            "reduced": self.reduced,
            "runs": self.runs,
            "generations": self.generations,
            "checks": [{**check._asdict(), "holds": bool(check.holds)} for check in self.checks],
            "table": self.table,
            "out": str(self.out),
        }

    def __repr__(self) -> str:
        experiment = self.experiment
        outcome = f": {_WORDS[self.verdict]}" if self.verdict else ""
        lines = [f"{experiment.name}{outcome} ({self.size})", _wrapped("  ", experiment.claim)]
        for check in self.checks:
            lines.append(_wrapped("  yes  " if check.holds else "  NO   ", check.rule))
            lines.append(_wrapped("         ", check.ours))
        return "\n".join([*lines, aligned(self.table)] if self.table else lines)


def reproduce(
    names: str | Experiment | Sequence[str | Experiment],
    *,
    runs: int | None = None,
    generations: int | None = None,
    seed: int = FIRST_SEED,
    out: PathLike = "reproduction",
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
    report: Callable[[Reproduction], None] | None = None,
) -> list[Reproduction]:
    """Run experiments of the two papers, and judge each against the paper's claim.

    Runs that `out` holds are used again, so the same call goes on after an interruption.

    Args:
        names: Such as "soce-3" or "miller-1"; or "soce", "miller" or "all"; or an `Experiment`.
        runs: Seeds per condition, if not as many as in the paper.
        generations: Per run, if not as many as in the paper.
        seed: The first seed.
        out: It gets `runs/`, and a folder per experiment with `figure.png`, `data.csv`,
            `verdict.txt`, `verdict.json` and `comparison.html`.
        report: Called with each experiment's outcome as soon as it is known.
    """
    experiments = _find(names)
    for name, value in (("runs", runs), ("generations", generations)):
        if value is not None:
            whole_number(name, value, 1)
    options: dict[str, Any] = {"workers": workers, "cluster": cluster, "progress": progress}
    done = []
    for experiment in experiments:
        length = int(generations or experiment.generations)
        results: dict[str, list[Result]] = {}
        for folder, conditions, count in experiment.studies:
            results |= study(
                conditions={label: _shortened(own, length) for label, own in conditions.items()},
                runs=runs or count,
                generations=length,
                seed=seed,
                out=Path(out, "runs", f"{folder}-{length}"),  # A run cannot be made shorter.
                reuse=True,
                **options,
            ).results
        done.append(_concluded(experiment, results, length, Path(out, experiment.name)))
        if report:
            report(done[-1])
    return done


def _find(names: Any) -> list[Experiment]:
    found: dict[str, Experiment] = {}
    for name in names if isinstance(names, list | tuple) else [names]:
        if isinstance(name, Experiment):
            found[name.name] = name
        elif (key := str(name).lower()) in GROUPS:
            found |= {own: EXPERIMENTS[own] for own in EXPERIMENTS if own.startswith(GROUPS[key])}
        elif key in EXPERIMENTS:
            found[key] = EXPERIMENTS[key]
        else:
            raise unknown("experiment", str(name), [*EXPERIMENTS, *GROUPS])
    if not found:
        raise InputError(f"No experiment was named. There are {listed([*EXPERIMENTS, *GROUPS])}.")
    return list(found.values())


def _shortened(settings: Mapping[str, Any], generations: int) -> Mapping[str, Any]:
    every = settings.get("run.snapshot_every")
    if every is None:
        return settings
    return {**settings, "run.snapshot_every": min(every, max(generations // _SNAPSHOTS, 1))}


def _concluded(
    experiment: Experiment, results: Mapping[str, list[Result]], generations: int, out: Path
) -> Reproduction:
    data = Data(
        {
            label: {run.seed: experiment.measure(run) for run in own}
            for label, own in results.items()
        }
    )
    checks = experiment.checks(data) if experiment.checks else []
    outcome = Reproduction(
        experiment, data, checks, min(map(len, results.values())), generations, out
    )
    title = f"{experiment.title} ({outcome.size})"
    write(out / "figure.png", picture(experiment.panels, data, title))
    write(out / "data.csv", data.as_csv().encode())
    write(out / "verdict.txt", f"{outcome}\n".encode())
    write(out / "verdict.json", f"{json.dumps(outcome.summary(), indent=1)}\n".encode())
    if len(results) > 1:
        compare(results, out=out / "comparison.html")
    return outcome


def _full_runs(experiment: Experiment) -> int:
    return min(runs.seeds for runs in experiment.studies)


def _wrapped(start: str, text: str) -> str:
    return textwrap.fill(text, 100, initial_indent=start, subsequent_indent=" " * len(start))
