"""The two tables of Miller's "Evolving an artificial brain to solve multiple problems"."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.experiments.result import Result
from neurula.papers.data import Data, Measures, spread
from neurula.papers.experiment import Check, Experiment, Runs, Table
from neurula.papers.panels import Dots

BALL, POLE = "BallThrow", "DoublePole"
GENERATIONS, RUNS = 20_000, 20


class Column(NamedTuple):
    """A column of one of the paper's tables."""

    mean: float
    median: float
    maximum: float
    minimum: float
    solved: int  # Of 20. In table 1, the runs that solved the pole.


TABLE_1 = {
    "A": Column(0.4072, 0.2741, 0.7728, 0.2701, 4),
    "B": Column(0.3357, 0.2735, 0.7372, 0.2702, 0),
    "C": Column(0.3282, 0.2732, 0.7703, 0.2709, 1),
    "D": Column(0.3432, 0.2725, 0.7702, 0.2703, 2),
}
_BEST_OF_EACH = {  # The rest of table 1.
    BALL: {"A": 0.5458, "B": 0.6699, "C": 0.5459, "D": 0.5453},
    POLE: {"A": 1.0, "B": 0.9347, "C": 1.0, "D": 1.0},
}
TABLE_2 = {
    BALL: Column(0.8515, 0.9827, 0.9948, 0.5394, 14),
    POLE: Column(0.8455, 1.0, 1.0, 0.00278, 12),
}


def outcome(run: Result) -> Measures:
    """The champion's score and success, on each task and on all of them."""
    held_out = {own.task_name: own.held_out for own in run.champion.controllers}
    return {
        "score": float(np.mean([own.score for own in held_out.values()])),
        "solved": bool(run.solved),
        **{task: own.score for task, own in held_out.items()},
        **{f"{task} solved": bool(own.solved) for task, own in held_out.items()},
        "evaluations": run.evaluations,
    }


def how_many(flags: Array) -> str:
    return f"{flags.sum():.0f} of {len(flags)}"


def _check_table_1(data: Data) -> list[Check]:
    medians = {name: np.median(data.final(name, "score")) for name in TABLE_1}
    means = {name: data.final(name, "score").mean() for name in TABLE_1}
    scores, balanced = (data.pooled(list(TABLE_1), key) for key in ("score", f"{POLE} solved"))
    papers_mean = np.mean([column.mean for column in TABLE_1.values()])
    lead = means["A"] - max(means[name] for name in "BCD")
    return [
        Check(
            "each median is within 0.02 of the paper's",
            ", ".join(f"{median:.4f}" for median in medians.values()),
            all(abs(medians[name] - column.median) <= 0.02 for name, column in TABLE_1.items()),
        ),
        Check(
            f"the mean of all runs is within 0.05 of the paper's {papers_mean:.3f}",
            spread(scores),
            abs(scores.mean() - papers_mean) <= 0.05,
        ),
        Check(
            "the share that solves the pole is half to twice the paper's 7 of 80",
            how_many(balanced),
            3.5 / 80 <= balanced.mean() <= 14 / 80,
        ),
        Check("A has the highest mean, by at least 0.01", f"by {lead:+.3f}", lead >= 0.01),
    ]


def _check_table_2(data: Data) -> list[Check]:
    checks = []
    for task, paper in TABLE_2.items():
        scores, solved = data.final(task, "score"), data.final(task, "solved")
        checks += [
            Check(
                f"{task}'s mean is within 0.1 of the paper's {paper.mean}",
                spread(scores),
                abs(scores.mean() - paper.mean) <= 0.1,
            ),
            Check(
                f"its share solved is within 4 in 20 of the paper's {paper.solved} in 20",
                how_many(solved),
                abs(solved.sum() * RUNS - paper.solved * len(solved)) <= 4 * len(solved),
            ),
        ]
    return checks


def _beside_the_paper(data: Data, columns: dict[str, Column], solved: str) -> Table:
    rows = [["Ours (the paper's)", *columns]]
    statistics: list[Callable[[Array], Any]] = [np.mean, np.median, np.max, np.min]
    for index, statistic in enumerate(statistics):
        cells = [
            f"{statistic(data.final(name, 'score')):.4f} ({column[index]:.4f})"
            for name, column in columns.items()
        ]
        rows.append([Column._fields[index], *cells])
    counts = [
        f"{how_many(data.final(name, solved))} ({column.solved} of {RUNS})"
        for name, column in columns.items()
    ]
    return [*rows, [solved, *counts]]


def _table_1(data: Data) -> Table:
    rows = _beside_the_paper(data, TABLE_1, f"{POLE} solved")
    for task, best in _BEST_OF_EACH.items():
        cells = [f"{data.final(name, task).max():.4f} ({best[name]:.4f})" for name in TABLE_1]
        rows.append([f"best {task}", *cells])
    both = [f"{how_many(data.final(name, 'solved'))} (0 of {RUNS})" for name in TABLE_1]
    return [*rows, ["both solved", *both]]


def _scores(columns: dict[str, Column]) -> Dots:
    return Dots("score", "Fitness", marks={name: column.mean for name, column in columns.items()})


_BOTH = {name: {"tasks": [BALL, POLE], "preset": f"miller-{name.lower()}"} for name in TABLE_1}
_ALONE: dict[str, dict[str, object]] = {
    BALL: {"tasks": BALL, "preset": "miller-a"},
    # No fitness is higher than a solved pole's, so to stop there changes no result.
    POLE: {"tasks": POLE, "preset": "miller-a", "run.stop_when_solved": True},
}

EXPERIMENTS = (
    Experiment(
        name="miller-1",
        title="One brain for the ball and the poles",
        claim="Most runs stop near 0.27, a few balance the poles, and experiment A does best.",
        studies=[Runs("miller-1", _BOTH, RUNS)],
        generations=GENERATIONS,
        measure=outcome,
        panels=[_scores(TABLE_1), Dots(BALL, "The ball"), Dots(POLE, "The poles")],
        checks=_check_table_1,
        table=_table_1,
    ),
    Experiment(
        name="miller-2",
        title="Each task alone",
        claim="Alone, each task has a mean near 0.85; 14 of 20 runs solve the ball, 12 the poles.",
        studies=[Runs("miller-2", _ALONE, RUNS)],
        generations=GENERATIONS,
        measure=outcome,
        panels=[_scores(TABLE_2)],
        checks=_check_table_2,
        table=lambda data: _beside_the_paper(data, TABLE_2, "solved"),
    ),
)
