"""The figure of a brain growing in its plane, for any encoding that has a `growth` method."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from neurula.analysis.destination import Source
from neurula.analysis.findings import Analysis
from neurula.analysis.style import GREY, INK, MIST, SERIES, TEXT, Plot, add_legend, plain
from neurula.analysis.wording import counted
from neurula.core.arrays import Array
from neurula.core.errors import InputError

MAX_STAGES = 6
_COLUMNS = 3
_MARKERS = {"input": "s", "hidden": "o", "output": "D"}


def plot_growth(source: Source | Analysis) -> Plot:
    """The champion's brain at a few steps of its development, from the first to the one scored."""
    analysis = Analysis.of(source)
    snapshots = analysis.growth
    if snapshots is None:
        raise InputError("This champion has no growth to show. It takes a developmental encoding.")
    steps = np.unique(np.linspace(0, len(snapshots) - 1, MAX_STAGES).round().astype(int))
    rows = -(-len(steps) // _COLUMNS)
    figure = Plot(0.4 + 3.0 * rows)
    for place, step in enumerate(steps, 1):
        snapshot = snapshots[step]
        axes = figure.add_subplot(rows, _COLUMNS, place, xticks=[], yticks=[], aspect=1)
        _draw_brain(axes, snapshot)
        when = f"Step {step}" if step else "First brain"
        when += f", epoch {snapshot.epoch}" if snapshot.epoch else ""
        size = counted(len(snapshot.neurons["x"]), "neuron")
        axes.set_title(f"{when}: {size}", loc="left", size=TEXT, color=INK)

    keys = [Line2D([], [], ls="", marker=shape, c=INK, mfc="white") for shape in _MARKERS.values()]
    owners = dict(enumerate(plain(part.name) for part in analysis.parts))
    if any((table["task"] < 0).any() for table in (snapshots[-1].neurons, snapshots[-1].inputs)):
        owners[-1] = "Any task"
    keys += [Line2D([], [], color=colour, linewidth=3) for colour in _colours(np.array([*owners]))]
    labels = [*map(str.title, _MARKERS), *owners.values()]
    add_legend(figure, columns=6, handles=keys, labels=labels)
    return figure


def _colours(tasks: Array) -> list[str]:
    return [GREY if task < 0 else SERIES[task % len(SERIES)] for task in tasks]


def _draw_brain(axes: Axes, snapshot: Any) -> None:
    neurons, dendrites, inputs = snapshot.neurons, snapshot.dendrites, snapshot.inputs
    somas, sensors = (np.column_stack([table["x"], table["y"]]) for table in (neurons, inputs))
    for kind, points in (("neuron", somas), ("input", sensors)):
        dendrite, task = np.nonzero(dendrites[kind] >= 0)
        pairs = dendrites["parent"][dendrite], dendrites[kind][dendrite, task]
        parent, source = np.unique(pairs, axis=1)
        lines: Any = np.stack([somas[parent], points[source]], axis=1)
        colours = _colours(neurons["task"][parent])
        axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.7, alpha=0.45))
    edges = _colours(inputs["task"])
    axes.scatter(inputs["x"], inputs["y"], 26, "white", marker="s", ec=edges, zorder=3)
    for kind, area in (("hidden", 36), ("output", 52)):
        chosen = neurons["kind"] == kind
        look: Any = {"c": _colours(neurons["task"][chosen]), "ec": "white", "zorder": 4}
        axes.scatter(
            somas[chosen, 0], somas[chosen, 1], area, marker=_MARKERS[kind], linewidths=0.6, **look
        )
    axes.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1))
    axes.spines[:].set_color(MIST)
