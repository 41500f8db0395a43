"""The panels that the experiments' figures are made of."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg

from neurula.analysis.style import GREY, INK, SERIES, TEXT, Plot, count_along_x, dress
from neurula.papers.data import Data

_DOTS_PER_INCH = 100


@dataclass(frozen=True)
class Panel:
    """Curves of a measure: the mean over runs, in a band of one standard deviation."""

    measure: str
    title: str
    x: str = "Generation"
    conditions: Sequence[str] = ()  # If empty, all.
    marks: Mapping[str, float] = field(default_factory=dict)  # Levels to draw across, by label.

    def draw(self, axes: Axes, data: Data) -> None:
        shown = self.conditions or data.conditions
        for condition in shown:
            x = data.x(condition, self.measure)
            values = np.ma.masked_invalid(data.values(condition, self.measure))
            mean, deviation = values.mean(axis=0), values.std(axis=0, ddof=len(values) > 1)
            colour = SERIES[data.conditions.index(condition) % len(SERIES)]
            axes.fill_between(x, mean - deviation, mean + deviation, color=colour, alpha=0.14, lw=0)
            axes.plot(x, mean, color=colour, label=condition, marker="." if len(x) < 20 else "")
        if len(shown) > 1:
            axes.legend(frameon=False, fontsize=TEXT - 1, labelcolor=INK)
        dress(axes, x=self.x, title=self.title)
        count_along_x(axes)
        for label, level in self.marks.items():
            axes.axhline(level, color=GREY, linestyle="--", linewidth=1)
            place = axes.get_yaxis_transform()
            axes.text(0.99, level, label, transform=place, ha="right", va="bottom", size=TEXT - 1)


@dataclass(frozen=True)
class Dots(Panel):
    """A row per condition: a dot for each run's final value, and the mean and its deviation.

    `marks` holds the paper's value for a condition.
    """

    x: str = ""

    def draw(self, axes: Axes, data: Data) -> None:
        shown = self.conditions or data.conditions
        for row, condition in enumerate(shown):
            values = data.final(condition, self.measure)
            heights = row + np.linspace(0.16, 0.36, len(values))
            axes.scatter(values, heights, 12, SERIES[0], alpha=0.45, linewidths=0)
            deviation = values.std(ddof=len(values) > 1)
            axes.errorbar(values.mean(), row, xerr=deviation, fmt="o", color=SERIES[0])
        if self.marks:
            rows = [shown.index(condition) - 0.2 for condition in self.marks]
            axes.plot([*self.marks.values()], rows, "v", color=SERIES[1], label="the paper's mean")
            axes.legend(frameon=False, fontsize=TEXT - 1, loc="lower right", bbox_to_anchor=(1, 1))
        axes.set_yticks(range(len(shown)), shown)
        axes.set_ylim(len(shown) - 0.4, -0.5)
        dress(axes, x=self.x, title=self.title, grid="x")


@dataclass(frozen=True)
class Bars(Panel):
    """A bar per point of the first condition: the mean over runs, or the best run's value."""

    best_by: str | None = None  # The measure that picks the best run.

    def draw(self, axes: Axes, data: Data) -> None:
        condition = data.conditions[0]
        x, values = data.x(condition, self.measure), data.values(condition, self.measure)
        if self.best_by:
            values = values[[data.final(condition, self.best_by).argmax()]]
        deviation = values.std(axis=0, ddof=1) if len(values) > 1 else None
        axes.bar(x, values.mean(axis=0), yerr=deviation, color=SERIES[0], ecolor=GREY)
        axes.set_xticks(x)
        axes.set_ylim(bottom=0)
        dress(axes, x=self.x, title=self.title)


@dataclass(frozen=True)
class BestRun(Panel):
    """The curve of the first condition's run with the highest score."""

    def draw(self, axes: Axes, data: Data) -> None:
        condition = data.conditions[0]
        seed, measures = list(data.runs[condition].items())[data.final(condition, "score").argmax()]
        super().draw(axes, Data({condition: {seed: measures}}))


def picture(panels: Sequence[Panel], data: Data, title: str) -> bytes:
    """Return panels side by side, as a PNG."""
    rows = len(data.conditions) if isinstance(panels[0], Dots) else 0
    figure = Plot(max(3.2, 1.2 + 0.3 * rows), dpi=_DOTS_PER_INCH)
    figure.suptitle(title, x=0.01, ha="left", color=INK, size=TEXT + 2)
    for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        panel.draw(axes, data)
    png = io.BytesIO()
    FigureCanvasAgg(figure).print_png(png)
    return png.getvalue()
