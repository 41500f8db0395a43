"""Statistics over runs: confidence intervals, a rank test, and median curves."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurula.core.arrays import Array

CONFIDENCE = 0.95
_MOST_PERMUTATIONS = 1000  # Enough for six runs against six.


class Interval(NamedTuple):
    """An estimate and its 95% confidence interval. What cannot be known is NaN."""

    value: float
    low: float
    high: float


class RankTest(NamedTuple):
    chance: float  # That a random value of the first sample is the larger, counting ties as half.
    p: float  # Two-sided.


class Band(NamedTuple):
    """The quartiles of some curves."""

    x: Array
    low: Array
    median: Array
    high: Array


def mean_interval(values: ArrayLike) -> Interval:
    """Return the mean of the finite values, with Student's t interval."""
    from scipy import stats  # It takes a second to import.

    known = np.asarray(values, float)
    known = known[np.isfinite(known)]
    if len(known) < 2:
        return Interval(float(known[0]) if len(known) else math.nan, math.nan, math.nan)
    mean = float(known.mean())
    reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, len(known) - 1) * stats.sem(known))
    return Interval(mean, mean - reach, mean + reach)


def rate_interval(successes: int, runs: int) -> Interval:
    """Return a success rate with Wilson's interval, which is sound even at 0% and 100%."""
    from scipy import stats

    low, high = stats.binomtest(successes, runs).proportion_ci(CONFIDENCE, "wilson")
    return Interval(successes / runs, float(low), float(high))


def rank_test(first: ArrayLike, second: ArrayLike) -> RankTest:
    """Return the Mann-Whitney U test of two samples. NaN ranks lowest."""
    from scipy import stats

    size, both = np.size(first), np.concatenate([np.ravel(first), np.ravel(second)], dtype=float)
    ranks = stats.rankdata(np.where(np.isnan(both), -np.inf, both))
    distinct = len(np.unique(ranks))
    if distinct == 1:
        return RankTest(0.5, 1.0)
    method = "auto"
    if distinct < len(ranks) and math.comb(len(ranks), size) <= _MOST_PERMUTATIONS:
        method = stats.PermutationMethod(_MOST_PERMUTATIONS)  # The exact tables assume no ties.
    wins, p = stats.mannwhitneyu(ranks[:size], ranks[size:], method=method)
    return RankTest(float(wins) / (size * (len(ranks) - size)), float(p))


def holm(p_values: Sequence[float]) -> Array:
    """Return p-values corrected for there being several tests (Holm 1979)."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.sort(p_values) * np.arange(len(p_values), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected


def median_curve(curves: Sequence[tuple[Array, Array]], x: Array) -> Band:
    """Return the quartiles at `x` of curves, each (rising x, y), that keep a value until the next.

    A run that stopped early keeps its last value: dropping it would leave only the slow runs.
    The quartiles are NaN until every curve has begun.
    """
    held = np.array([np.r_[np.nan, y][np.searchsorted(own, x, "right")] for own, y in curves])
    with np.errstate(invalid="ignore"):
        return Band(x, *np.quantile(held, [0.25, 0.5, 0.75], axis=0))
