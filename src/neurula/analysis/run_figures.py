"""Figures of a run's progress and of its champion's neurons.

Each takes a run folder, a champion file, a `Result` or an `Analysis`.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from neurula.analysis.destination import Source
from neurula.analysis.findings import Analysis
from neurula.analysis.style import (
    BLUE,
    GREY,
    INK,
    MIST,
    ORANGE,
    TEXT,
    Plot,
    add_legend,
    count_along_x,
    dress,
    plain,
)
from neurula.analysis.wording import number
from neurula.core.arrays import Array
from neurula.core.errors import InputError
from neurula.core.layout import NeuronEncoding
from neurula.experiments.log import COLUMNS, Log

MAX_POINTS, MAX_BARS = 200, 30
_TITLES = {"mean_length": "Genome length (100% is a gene per synapse)"}


def plot_learning(source: Source | Analysis) -> Plot:
    """Training and validation scores by generation, and the champion's held-out score."""
    analysis, figure = Analysis.of(source), Plot(3.3)
    log, axes, champion = _log(analysis), figure.subplots(), analysis.champion
    _draw(axes, log["mean_score"], color=GREY, label="Training: population mean")
    _draw(axes, log["best_score"], color=ORANGE, label="Training: fittest")
    shown = np.unique(np.linspace(0, len(log) - 1, 5 * MAX_POINTS).round().astype(int))
    validation = log["validation_score"][shown]
    label = "Validation: champion so far"
    axes.step(shown + 1, validation, where="post", color=BLUE, linewidth=2, label=label)
    held_out = np.mean([own.held_out.score for own in champion.controllers])
    axes.plot(champion.generation, held_out, "D", color=INK, markersize=6, label="Held out")
    dress(axes, x="Generation", y="Score" if len(analysis.ports) == 1 else "Mean score over tasks")
    count_along_x(axes)
    add_legend(figure)
    return figure


def plot_size(source: Source | Analysis) -> Plot:
    """Viable neurons by generation, and whatever else the encoding logs about its genomes."""
    log, figure = _log(Analysis.of(source)), Plot(2.4)
    extras = log.columns[len(COLUMNS) :][:2]
    neurons, *others = figure.subplots(1, 1 + len(extras), squeeze=False)[0]
    _draw(neurons, log["mean_neurons"], color=GREY, label="Population mean")
    _draw(neurons, log["best_neurons"], color=ORANGE, label="Fittest")
    dress(neurons, x="Generation", title="Viable neurons")
    neurons.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    for axes, column in zip(others, extras, strict=True):
        _draw(axes, log[column], color=GREY)
        name = column.removeprefix("mean_").replace("_", " ").capitalize()
        dress(axes, x="Generation", title=_TITLES.get(column) or plain(name))
        if column == "mean_length":
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes in figure.axes:
        count_along_x(axes)
        axes.set_ylim(min(0, axes.dataLim.y0), max(axes.dataLim.y1 * 1.08, 1e-9))
    add_legend(figure)
    return figure


def plot_levels(source: Source | Analysis) -> Plot:
    """How many parameters encode each neuron of the champion's genome."""
    analysis = Analysis.of(source)
    levels, encoding, controllers = (
        analysis.levels,
        analysis.encoding,
        analysis.champion.controllers,
    )
    if levels is None:
        raise InputError(f"The {analysis.champion.encoding['name']} encoding has no levels.")
    figure, places = Plot(2.4), np.arange(len(levels))
    axes = figure.subplots()
    if isinstance(encoding, NeuronEncoding):
        fan_in = encoding.layout(analysis.ports).fan_in
        axes.bar(places, fan_in, 0.7, color=MIST, label="Synapses")
    bars = axes.bar(places, levels, 0.7, color=BLUE, label="Parameters that encode them")
    dress(axes, x="" if len(levels) <= MAX_BARS else "Neuron", grid=None)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    if len(levels) <= MAX_BARS:
        names = {
            int(neuron): f"{own.task_name}: {name}" if len(controllers) > 1 else name
            for own in controllers
            for neuron, name in zip(own.network.ids[0], own.neuron_names(), strict=True)
        }
        labels = [plain(names.get(place, f"hidden {place}")) for place in range(len(levels))]
        crowded = len(labels) * max(map(len, labels)) > 110
        axes.set_xticks(places, labels, rotation=35 * crowded, ha="right" if crowded else "center")
        axes.bar_label(bars, color=INK, size=TEXT, padding=2)
    add_legend(figure)
    return figure


def plot_contributions(source: Source | Analysis, task: str | None = None) -> Plot:
    """The Shapley values of the neurons in use, with bars of two standard errors."""
    part = Analysis.of(source).part(task)
    ranking = part.ranking()
    if not ranking:
        raise InputError("This network has no neuron in use, or too many to analyse.")
    largest = sorted(ranking, key=lambda neuron: -abs(neuron[1]))[:MAX_BARS]
    names, values, errors = zip(*sorted(largest, key=lambda neuron: -neuron[1]), strict=True)
    figure = Plot(0.75 + len(names) * (0.3 if len(names) < 12 else 0.2))
    axes, reaches = figure.subplots(), 2 * np.array(errors)
    axes.barh(
        range(len(names)),
        values,
        0.65,
        color=[BLUE if value >= 0 else ORANGE for value in values],
        xerr=reaches if reaches.any() else None,
        error_kw={"ecolor": INK, "linewidth": 1.2},
    )
    for row, (value, reach) in enumerate(zip(values, reaches, strict=True)):
        text, place = number(value, largest[0][1]), (max(value + reach, 0), row)
        axes.annotate(
            text, place, (5, 0), textcoords="offset points", va="center", size=TEXT, c=INK
        )
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(names)), list(map(plain, names)))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.margins(x=0.08)
    dress(axes, x="Contribution to the score", grid="x")
    return figure


def thinned(values: Array) -> tuple[Array, Array]:
    """Return generations and means of the finite values, over at most `MAX_POINTS` spans."""
    starts = np.arange(0, len(values), -(-len(values) // MAX_POINTS))
    finite = np.isfinite(values)
    counts = np.add.reduceat(finite, starts, dtype=float)
    means = np.add.reduceat(np.where(finite, values, 0), starts) / np.where(counts, counts, np.nan)
    return (starts + 1 + np.r_[starts[1:], len(values)]) / 2, means


def _draw(axes: Axes, values: Array, *, color: str, label: str | None = None) -> None:
    marker = "o" if len(values) == 1 else ""
    axes.plot(*thinned(values), color=color, label=label, linewidth=1.2, marker=marker)


def _log(analysis: Analysis) -> Log:
    if analysis.result is None:
        raise InputError("A champion alone has no log to plot. Name its whole run folder.")
    return analysis.result.log
