"""What an experiment measured. Its figure, its CSV and its verdict are all made from this."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from neurula.core.arrays import Array

_POINTS = 100  # Along a run.


class Series(NamedTuple):
    """One measure of one run, along generations or neurons."""

    x: Array
    values: Array


Measures = Mapping[str, Series | float]


def thinned(values: Array) -> Series:
    """Return a column of the log at evenly spaced generations, with the first and the last."""
    generations = np.unique(np.linspace(0, len(values), _POINTS + 1).astype(int).clip(1))
    return Series(generations, values[generations - 1])


class Data:
    """The measures of each run, by condition and then by seed."""

    def __init__(self, runs: Mapping[str, Mapping[int, Measures]]) -> None:
        self.runs = runs

    @property
    def conditions(self) -> list[str]:
        return list(self.runs)

    def x(self, condition: str, measure: str) -> Array:
        return self._series(condition, measure)[0].x

    def values(self, condition: str, measure: str) -> Array:
        """Return (runs, points)."""
        return np.array([series.values for series in self._series(condition, measure)], float)

    def final(self, condition: str, measure: str) -> Array:
        """Return each run's last value, or its only one."""
        return self.values(condition, measure)[:, -1]

    def pooled(self, conditions: Sequence[str], measure: str) -> Array:
        return np.concatenate([self.final(condition, measure) for condition in conditions])

    def as_csv(self) -> str:
        """Return a row per value. `x` is empty for a measure that a run has only one of."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(("condition", "seed", "measure", "x", "value"))
        for condition, runs in self.runs.items():
            for seed, measures in runs.items():
                for name, measure in measures.items():
                    writer.writerows(
                        (condition, seed, name, x, float(value))
                        for x, value in zip(*_as_series(measure), strict=True)
                    )
        return text.getvalue()

    def _series(self, condition: str, measure: str) -> list[Series]:
        return [_as_series(measures[measure]) for measures in self.runs[condition].values()]


def _as_series(measure: Series | float) -> Series:
    return measure if isinstance(measure, Series) else Series(np.array([""]), np.array([measure]))


def spread(values: Array, style: str = ".3f") -> str:
    """Return the mean over runs, with the standard deviation if there are several."""
    mean = f"{values.mean():{style}}"
    return f"{mean} +/- {values.std(ddof=1):{style}}" if len(values) > 1 else mean
