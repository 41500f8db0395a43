"""The figures of a comparison."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import PercentFormatter

from neurula.analysis.comparison import Comparison, Contest, compare
from neurula.analysis.groups import Group
from neurula.analysis.statistics import Interval, median_curve
from neurula.analysis.style import SERIES, Plot, add_legend, count_along_x, dress, plain
from neurula.core.errors import InputError

_POINTS = 300
_LOG_SPAN = 20  # Runs whose lengths differ by more than this factor need a log scale.


def plot_curves(runs: Any) -> Plot:
    """Each group's median validation score against steps, with the middle half of its runs.

    `runs` is a `Comparison` on one set of tasks, one of its `contests`, or what `compare` takes.
    """
    contest = _contest(runs)
    figure = Plot(3.4 + 0.11 * len(contest.groups))
    axes = figure.subplots()
    everyone = [run for group in contest.groups for run in group.runs]
    first = max(min(run.curve[0][0] for run in everyone), 1)
    last = max(first + 1, *(run.steps for run in everyone))
    logarithmic = last > _LOG_SPAN * min(group.median("steps") for group in contest.groups)
    grid = (np.geomspace if logarithmic else np.linspace)(first, last, _POINTS)
    for group, colour in _coloured(contest):
        end, curves = max(run.steps for run in group.runs), [run.curve for run in group.runs]
        band = median_curve(
            curves, np.union1d(grid[grid < end], [max(c[0][0] for c in curves), end])
        )
        label = f"{group.key}: {plain(group.label, 56)}"
        axes.fill_between(band.x, band.low, band.high, color=colour, alpha=0.14, linewidth=0)
        axes.plot(band.x, band.median, color=colour, label=label, linewidth=1.8)
        axes.plot([end, last], [band.median[-1]] * 2, ":", color=colour, marker="o", markevery=[0])
    if logarithmic:
        axes.set_xscale("log")
    dress(axes, x="Environment steps in training", y="Validation score of the champion so far")
    count_along_x(axes)
    add_legend(figure, columns=2)
    return figure


def plot_scores(runs: Any) -> Plot:
    """Each run's held-out score, each group's mean, and its success rate. See `plot_curves`."""
    contest = _contest(runs)
    figure = Plot(1.0 + 0.42 * len(contest.groups), layout=ConstrainedLayoutEngine(wspace=0.06))
    widths = [2, 1] if contest.has_targets else [1]
    panels = figure.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)[0]
    for row, (group, colour) in enumerate(_coloured(contest)):
        scores = [run.score for run in group.runs]
        spread = row + np.linspace(0.16, 0.36, len(scores))
        panels[0].scatter(scores, spread, 14, colour, alpha=0.45, linewidths=0)
        _draw_interval(panels[0], group.score, row, colour)
        if contest.has_targets and group.success:
            _draw_interval(panels[1], group.success, row, colour)
    labels = [f"{group.key}: {plain(group.label, 40)}" for group in contest.groups]
    panels[0].set_yticks(range(len(labels)), labels)
    panels[0].set_ylim(len(labels) - 0.4, -0.4)
    dress(panels[0], x="Held-out score", grid="x")
    if contest.has_targets:
        dress(panels[1], x="Runs that solved it", grid="x")
        panels[1].set(xlim=(-0.05, 1.05), xticks=[0, 0.5, 1])
        panels[1].xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _draw_interval(axes: Axes, interval: Interval, row: int, colour: str) -> None:
    axes.plot([interval.low, interval.high], [row, row], color=colour, linewidth=2)
    axes.plot(interval.value, row, "o", color=colour, markersize=7)


def _coloured(contest: Contest) -> Iterator[tuple[Group, str]]:
    return zip(contest.groups, itertools.cycle(SERIES))


def _contest(runs: Any) -> Contest:
    if isinstance(runs, Contest):
        return runs
    contests = (runs if isinstance(runs, Comparison) else compare(runs)).contests
    if len(contests) > 1:
        raise InputError("These runs have different tasks. Plot one of compare(runs).contests.")
    return contests[0]
