"""Figures of a champion's network: a labelled drawing, and its weights as a matrix."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch

from neurula.analysis.destination import Source
from neurula.analysis.findings import Analysis
from neurula.analysis.style import BLUE, GREY, INK, MIST, ORANGE, SIGNED, TEXT, WIDTH, Plot, plain
from neurula.analysis.task_findings import TaskFindings
from neurula.core.arrays import Array

MAX_INPUTS, MAX_OUTPUTS, MAX_HIDDEN, MAX_IN_RING, MAX_SYNAPSES = 16, 12, 12, 8, 60
_RADIUS, _ROW = 0.16, 0.52  # Inches, which are also the drawing's units.
_LEFT, _RIGHT = 1.7, WIDTH - 1.7
_MAX_LABELS, _MAX_NUMBERS = 48, 20

Places = dict[int, tuple[float, float]]  # By column of the weight matrix.


def plot_network(
    source: Source | Analysis, task: str | None = None, *, lesions: bool = True
) -> Plot:
    """Inputs, neurons and synapses.

    Of a large network it draws the neurons that contribute most, or with `lesions=False`, which
    plays no episode, those that are read most strongly.
    """
    part = Analysis.of(source).part(task)
    weights, port = part.network.weights[0], part.network.port
    first, strength = port.first_neuron, np.abs(weights).sum(axis=0)
    inputs = _strongest(np.arange(first), strength, MAX_INPUTS)
    outputs = first + np.arange(min(port.outputs, MAX_OUTPUTS))
    most = MAX_IN_RING if port.recurrent else MAX_HIDDEN
    hidden = _strongest(np.arange(first + port.outputs, len(strength)), strength, most)
    hidden = first + part.foremost(most) if lesions else hidden
    layers = [hidden] if port.recurrent else _layers(weights[:, first:] != 0, hidden - first, first)
    height = _ROW * max(
        5, 0.7 * len(inputs), len(outputs) + 2, *(len(layer) + 1 for layer in layers)
    )

    places = _column(inputs, _LEFT, height)
    if port.recurrent:
        places |= _ring(outputs, hidden, height)
    else:
        places |= _column(outputs, _RIGHT, height * 0.8)
        for depth, layer in enumerate(layers, 1):
            x = _RIGHT - (_RIGHT - _LEFT) * depth / (len(layers) + 1)
            places |= _column(layer, x, height, shift=0.25 * (-1) ** depth * (len(layers) > 1))

    figure = Plot(height + 0.75, layout=None)
    axes = figure.add_axes(
        (0, 0, 1, 1), xlim=(0, WIDTH), ylim=(-height / 2 - 0.55, height / 2 + 0.2)
    )
    axes.set_axis_off()
    drawn = _draw_synapses(axes, weights, first, places)
    _draw_nodes(axes, part, places, strength)
    note = f"Shown: {drawn} of {part.synapses:,} synapses" if drawn < part.synapses else ""
    if len(places) < len(strength):
        note += f"{',' if note else 'Shown:'} {len(places)} of {len(strength):,} inputs and neurons"
    figure.text(0.99, 0.16 / (height + 0.75), note, ha="right", size=TEXT, color=GREY)
    keys = [Line2D([], [], color=colour, linewidth=2.5) for colour in (BLUE, ORANGE)]
    style: Any = {"frameon": False, "fontsize": TEXT, "labelcolor": INK}
    figure.legend(keys, ["Positive weight", "Negative weight"], loc="lower left", ncols=2, **style)
    return figure


def plot_weights(source: Source | Analysis, task: str | None = None) -> Plot:
    """Every weight in use: a row per neuron, and a column per input or neuron that it reads."""
    part = Analysis.of(source).part(task)
    weights, names = part.network.weights[0], _column_names(part)
    read = np.flatnonzero(weights.any(axis=0) | (np.arange(len(names)) < part.network.port.inputs))
    weights, limit = weights[:, read], float(np.abs(weights).max()) or 1.0
    figure = Plot(min(1.2 + 0.3 * len(weights), 6.5))
    axes = figure.subplots()
    image = axes.imshow(weights, SIGNED, vmin=-limit, vmax=limit, aspect="auto")
    image.set_interpolation("nearest")
    size = TEXT if max(weights.shape) <= _MAX_NUMBERS else TEXT - 2
    axes.tick_params(length=0, labelsize=size, labelcolor=INK, labeltop=True, labelbottom=False)
    axes.spines[:].set_color(MIST)
    if len(read) <= _MAX_LABELS:
        labels = [plain(names[column]) for column in read]
        axes.set_xticks(range(len(read)), labels, rotation=45, ha="left", rotation_mode="anchor")
    if len(weights) <= _MAX_LABELS:
        axes.set_yticks(range(len(weights)), list(map(plain, part.neuron_names)))
    if max(weights.shape) <= _MAX_NUMBERS:
        for row, column in np.argwhere(weights).tolist():
            weight = weights[row, column]
            colour = "white" if weight > 0.7 * limit else INK
            axes.text(column, row, f"{weight:z.2f}", ha="center", va="center", size=8, c=colour)
    else:
        figure.colorbar(image, aspect=40, pad=0.02).ax.tick_params(labelsize=TEXT, labelcolor=INK)
    return figure


def _column_names(part: TaskFindings) -> list[str]:
    return [*part.controller.input_names, *["bias"] * part.network.port.bias, *part.neuron_names]


def _strongest(columns: Array, strength: Array, most: int) -> Array:
    return np.sort(columns[np.argsort(-strength[columns], stable=True)[:most]])


def _layers(reads: Array, hidden: Array, first: int) -> list[Array]:
    """Return hidden neurons' columns by their longest path to an output, the nearest first."""
    depths = np.zeros(len(reads), int)
    for neuron in hidden:  # A feed-forward neuron is read only by those before it.
        depths[neuron] = 1 + depths[reads[:, neuron]].max(initial=0)
    return [first + hidden[depths[hidden] == depth] for depth in np.unique(depths[hidden])]


def _column(members: Array, x: float, height: float, shift: float = 0) -> Places:
    shares = (np.arange(len(members)) + 0.5 + shift) / max(len(members), 1)
    return {int(one): (x, height * (0.5 - at)) for one, at in zip(members, shares, strict=True)}


def _ring(outputs: Array, hidden: Array, height: float) -> Places:
    """On a ring, no synapse between two neurons passes through a third. Outputs face right."""
    members = np.r_[outputs, hidden[::-1]]
    gap = min(2 * np.pi / len(members), 0.85 * np.pi / len(outputs))
    angles = gap * ((len(outputs) - 1) / 2 - np.arange(len(outputs)))
    rest = np.linspace(angles[-1], angles[0] - 2 * np.pi, len(hidden) + 2)[1:-1]
    return {
        int(member): (_RIGHT - 1.7 * (1 - np.cos(angle)), (height / 2 - _RADIUS) * np.sin(angle))
        for member, angle in zip(members, np.r_[angles, rest], strict=True)
    }


def _draw_synapses(axes: Axes, weights: Array, first: int, places: Places) -> int:
    """Draw each neuron's strongest synapses from the placed nodes, and return how many."""
    sources, targets = np.array(list(places)), [column for column in places if column >= first]
    among = np.abs(weights[np.array(targets) - first][:, sources])
    each = MAX_SYNAPSES // len(targets) if np.count_nonzero(among) > MAX_SYNAPSES else len(sources)
    synapses = [
        (float(weights[target - first, sources[index]]), int(sources[index]), target)
        for target, sizes in zip(targets, among, strict=True)
        for index in np.argsort(-sizes, stable=True)[:each]
        if sizes[index]
    ]
    for weight, source, target in sorted(synapses, key=lambda synapse: abs(synapse[0])):
        share = abs(weight) / float(among.max())
        pen: Any = {"color": BLUE if weight > 0 else ORANGE, "alpha": 0.35 + 0.45 * share}
        pen["linewidth"] = 0.4 + (2.4 if len(synapses) < 30 else 1.1) * share
        start, end = places[source], places[target]
        if source == target:
            loop = (end[0] + 0.6 * _RADIUS, end[1] + _RADIUS)
            axes.add_patch(Circle(loop, 0.65 * _RADIUS, fill=False, **pen))
            continue
        arrow = FancyArrowPatch(
            start,
            end,
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={0.12 if source >= first else 0}",
            mutation_scale=9,
            shrinkA=8,
            shrinkB=72 * _RADIUS + 1,
            **pen,
        )
        axes.add_patch(arrow)
    return len(synapses)


def _draw_nodes(axes: Axes, part: TaskFindings, places: Places, strength: Array) -> None:
    names, network, port = _column_names(part), part.network, part.network.port
    for column, (x, y) in places.items():
        row, text = column - port.first_neuron, plain(names[column], 20)
        label: Any = {"va": "center", "size": TEXT, "zorder": 4}
        if row < 0:
            axes.plot(x, y, "s", color=INK if strength[column] else MIST, markersize=9, zorder=3)
            axes.text(
                x - _RADIUS, y, text, ha="right", c=INK if strength[column] else GREY, **label
            )
        elif row < port.outputs:
            live = network.weights[0, row].any()
            axes.add_patch(Circle((x, y), _RADIUS, color=INK if live else MIST, zorder=3))
            text = text if live else f"{text} (silent)"
            axes.text(x + 1.7 * _RADIUS, y, text, c=INK if live else GREY, **label)
        else:
            axes.add_patch(Circle((x, y), _RADIUS, fc="white", ec=INK, linewidth=1.3, zorder=3))
            axes.text(x, y - 0.01, str(network.ids[0, row]), ha="center", c=INK, **label)
