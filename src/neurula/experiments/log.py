"""The log: a row of numbers per generation."""

import array
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from neurula.core.arrays import Array
from neurula.core.jit import kernel

COUNTS = ("generation", "evaluations", "steps")
COLUMNS = (
    *COUNTS,
    "seconds",
    "validation_score",  # Of the champion so far.
    "best_fitness",
    "best_score",  # Of the fittest genome, on the training episodes.
    "best_neurons",
    "mean_score",
    "mean_neurons",
)  # Then "mean_" and the name of each figure of the encoding's `describe`.
_ROWS_AT_ONCE = 500


class Log:
    """Rows in one flat buffer: a dict per row would take ten times the memory."""

    def __init__(self, columns: Sequence[str] = COLUMNS, rows: Array | None = None) -> None:
        self.columns = tuple(columns)
        self.values = array.array("d", b"" if rows is None else rows.astype(float).tobytes())

    def __len__(self) -> int:
        return len(self.values) // len(self.columns)

    def __getitem__(self, column: str) -> Array:
        """Return one column."""
        return np.array(self.values[self.columns.index(column) :: len(self.columns)])

    def row(self, index: int) -> dict[str, Any]:
        start = index % len(self) * len(self.columns)
        values = zip(self.columns, self.values[start : start + len(self.columns)], strict=True)
        return {name: int(value) if name in COUNTS else value for name, value in values}

    def extend(self, other: "Log") -> None:
        """Add rows. If they are from another release, they keep to the columns that are here."""
        if not self.values:
            self.columns = other.columns
        if other.columns == self.columns:
            self.values.extend(other.values)
            return
        for row in map(other.row, range(len(other))):
            self.values.extend(row.get(name, math.nan) for name in self.columns)

    def truncate(self, rows: int) -> None:
        del self.values[rows * len(self.columns) :]

    def lines(self, start: int = 0) -> Iterator[str]:
        """Yield the rows from `start` on as CSV, in pieces small enough to cost no memory."""
        line = ",".join("%d" if name in COUNTS else "%.9g" for name in self.columns) + "\n"
        width = len(self.columns)
        for row in range(start, len(self), _ROWS_AT_ONCE):
            values = tuple(self.values[row * width : (row + _ROWS_AT_ONCE) * width])
            yield line * (len(values) // width) % values

    def logbook(self) -> Any:
        """Return the rows as a `deap.tools.Logbook`."""
        from deap.tools import Logbook  # deap.tools takes a while to import.

        logbook = Logbook()
        logbook.header = list(self.columns)
        for index in range(len(self)):
            logbook.record(**self.row(index))
        return logbook


@kernel
def summarise(
    fitness: Array, scores: Array, neurons: Array
) -> tuple[int, tuple[float, float, float, float, float]]:
    """Return the fittest row, and the columns from `best_fitness` to `mean_neurons`."""
    genomes, tasks = scores.shape
    best, best_score, total_score, finite, total_neurons = 0, 0.0, 0.0, 0, 0.0
    for genome in range(genomes):
        score = 0.0
        for task in range(tasks):
            score += scores[genome, task] / tasks
        if genome == 0 or fitness[genome] > fitness[best]:
            best, best_score = genome, score
        if math.isfinite(score):
            total_score, finite = total_score + score, finite + 1
        total_neurons += neurons[genome]
    means = total_score / finite, total_neurons / genomes
    return best, (fitness[best], best_score, float(neurons[best]), means[0], means[1])
