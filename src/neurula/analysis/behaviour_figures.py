"""Figures of a champion at work in one typical, unseen episode."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from neurula.analysis.destination import Source
from neurula.analysis.episode import Recording
from neurula.analysis.findings import Analysis
from neurula.analysis.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MIST,
    ORANGE,
    TEXT,
    WIDTH,
    Plot,
    dress,
    plain,
)
from neurula.analysis.task_findings import TaskFindings
from neurula.core.arrays import Array
from neurula.core.errors import InputError

MAX_TRACES = 12


def plot_behaviour(source: Source | Analysis, task: str | None = None) -> Plot:
    """The inputs, the neurons and the return, step by step. Each row has its own scale."""
    part = Analysis.of(source).part(task)
    recording, names = _recording(part), part.neuron_names
    outputs = min(part.network.port.outputs, MAX_TRACES)
    neurons = [*range(outputs), *part.foremost(MAX_TRACES - outputs).tolist()]
    changes = np.count_nonzero(np.diff(recording.observations, axis=0), axis=0)
    room = MAX_TRACES if len(changes) <= MAX_TRACES else np.count_nonzero(changes) or 1
    inputs = sorted(np.argsort(-changes, stable=True)[: min(room, MAX_TRACES)].tolist())

    heights = [0.27 * len(inputs), 0.27 * len(neurons), 0.7]
    figure = Plot(sum(heights) + 1.4)
    top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=heights)
    _draw_traces(top, "Inputs", recording.observations, recording.input_names, inputs)
    _draw_traces(middle, "Neurons", recording.neurons, names, neurons)
    total = np.r_[0, recording.rewards.cumsum()]
    bottom.plot(total, color=GREEN, linewidth=1.6)
    dress(bottom, x="Step", title="Return so far")
    bottom.set_xlim(0, len(recording.rewards))
    return figure


def plot_scenes(source: Source | Analysis, task: str | None = None) -> Plot:
    """A few moments of the same episode, as the task draws them."""
    frames = _recording(Analysis.of(source).part(task)).frames
    if not frames:
        raise InputError("This task cannot draw itself: it has no rgb_array render mode.")
    height, width = next(iter(frames.values())).shape[:2]
    columns = 2 if width > 1.7 * height else 4
    rows = -(-len(frames) // columns)
    figure = Plot(rows * (0.3 + min(WIDTH / columns * height / width, 3)))
    for place, (step, frame) in enumerate(frames.items(), 1):
        axes = figure.add_subplot(rows, columns, place, xticks=[], yticks=[])
        axes.imshow(frame)
        axes.spines[:].set_color(MIST)
        axes.set_title(f"Step {step:,}" if step else "Start", loc="left", size=TEXT, color=INK)
    return figure


def _recording(part: TaskFindings) -> Recording:
    if part.recording is None:
        raise InputError(f"{part.name} has no environment to play an episode in.")
    return part.recording


def _draw_traces(
    axes: Axes, title: str, values: Array, names: Sequence[str], shown: list[int]
) -> None:
    """Draw a row per signal, filled from its zero, with its range on the right."""
    edges = np.arange(len(values) + 1)
    for row, column in enumerate(shown):
        signal = np.nan_to_num(values[:, column].astype(float), posinf=0, neginf=0)
        low, high = min(signal.min(), 0), max(signal.max(), 0)
        scale = 0.78 / (high - low or 1)
        zero = -row - 0.39 - low * scale
        for side, colour in ((signal.clip(min=0), BLUE), (signal.clip(max=0), ORANGE)):
            axes.stairs(zero + side * scale, edges, baseline=zero, fill=True, color=colour, lw=0)
        axes.axhline(zero, color=GREY, linewidth=0.4)
        least, most = f"{signal.min():z.2g}", f"{signal.max():z.2g}"
        span = f"always {least}" if least == most else f"{least} to {most}"
        place = axes.get_yaxis_transform()
        axes.text(1.01, -row, span, transform=place, va="center", size=TEXT - 1, color=GREY)
    axes.set_yticks(-np.arange(len(shown)), [plain(names[column]) for column in shown])
    axes.set_ylim(0.5 - len(shown), 0.5)
    some = f" ({len(shown)} of {len(names):,})" if len(shown) < len(names) else ""
    dress(axes, title=title + some, grid=None)
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(bottom=False)
