"""The look that all figures share. It changes none of matplotlib's global settings."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from neurula.analysis.wording import large
from neurula.core import drawing

MIST, GREY, INK, BLUE, ORANGE, GREEN, PURPLE, RED = (
    "#{:02x}{:02x}{:02x}".format(*getattr(drawing, name))
    for name in ("MIST", "GREY", "INK", "BLUE", "ORANGE", "GREEN", "PURPLE", "RED")
)
SERIES = (BLUE, ORANGE, GREEN, PURPLE, RED, "#17a2b0", "#8c6239", INK)
SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, "white", BLUE])
WIDTH, TEXT = 8.8, 9  # Inches and points.


class Plot(Figure):
    """A figure that shows itself in a notebook, without pyplot."""

    def __init__(self, height: float = 3.0, **options: Any) -> None:
        super().__init__(**{"figsize": (WIDTH, height), "layout": "constrained", **options})

    def _repr_svg_(self) -> str:
        svg = io.StringIO()
        # Text stays text, so the browser draws any glyph that matplotlib's own font lacks.
        settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "neurula"}
        with matplotlib.rc_context(settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            self.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
        return svg.getvalue()


def plain(name: str, longest: int = 28) -> str:
    """Return a user's name so that matplotlib shows it as it is, or cut short."""
    shown = "".join(letter if letter.isprintable() else " " for letter in name)
    shown = shown if len(shown) <= longest else f"{shown[: longest - 1]}…"
    return shown.replace("$", r"\$")


def dress(axes: Axes, *, x: str = "", y: str = "", title: str = "", grid: Any = "y") -> None:
    """Label some axes, and take away all ink that says nothing."""
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(GREY)
    axes.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=TEXT, left=False)
    axes.set_xlabel(x, color=INK, size=TEXT)
    axes.set_ylabel(y, color=INK, size=TEXT)
    axes.set_title(title, loc="left", color=INK, size=TEXT + 1)
    if grid:
        axes.grid(axis=grid, color=MIST, linewidth=0.8)
    axes.set_axisbelow(True)


def count_along_x(axes: Axes) -> None:
    if axes.get_xscale() == "linear":
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: large(value)))
    axes.tick_params(axis="x", which="minor", labelbottom=False)


def add_legend(figure: Figure, columns: int = 4, **entries: Any) -> None:
    figure.legend(
        loc="outside upper left",
        ncols=columns,
        frameon=False,
        fontsize=TEXT,
        labelcolor=INK,
        **entries,
    )
