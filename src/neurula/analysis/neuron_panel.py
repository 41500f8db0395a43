"""The part of a replay that shows inputs and neurons: a label, a lamp and a trace for each."""

import collections
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from neurula.core.arrays import Array
from neurula.core.drawing import BLUE, GREY, INK, MIST, ORANGE, PAPER, Colour, blend

WIDTH, BAR = 312, 32  # Pixels. The bar is as high as the caption of a built-in task's scene.
HISTORY = 50  # Steps in a trace.
_MOST_INPUTS, _MOST_NEURONS = 10, 16
_MARGIN, _LAMP, _TRACE, _PER_STEP = 14, 122, 148, 3  # Columns, and pixels per step.
_LOWEST_ROW, _HIGHEST_ROW, _SMOOTHING = 15, 38, 3


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size * _SMOOTHING)


def width_of(words: str, size: int) -> int:
    return math.ceil(_font(size).getlength(words) / _SMOOTHING)


def letter(
    picture: Image.Image, place: tuple[int, int], words: str, colour: Colour, size: int, anchor: str
) -> None:
    """Write words that start ("lm") or end ("rm") at a place. Drawn large, they space evenly."""
    width, (x, y) = width_of(words, size) + 1, place
    mask = Image.new("L", (width * _SMOOTHING, 2 * size * _SMOOTHING))
    ImageDraw.Draw(mask).text((0, size * _SMOOTHING), words, 255, _font(size), "lm")
    picture.paste(colour, (x - width * (anchor == "rm"), y - size), mask.reduce(_SMOOTHING))


def fitted(words: str, size: int, width: float) -> str:
    """Return words on one line, cut short if they are wider than `width` pixels."""
    words = " ".join(words[:200].split())
    while width_of(words, size) > width and len(words) > 4:
        words = words.removesuffix("...")[:-1] + "..."
    return words


class NeuronPanel:
    """Blue is positive, and orange negative. Each trace is scaled to its largest value so far."""

    def __init__(self, inputs: Sequence[str], neurons: Sequence[str], height: int) -> None:
        self._inputs = min(len(inputs), _MOST_INPUTS)
        self._neurons = min(len(neurons), _MOST_NEURONS)
        count = self._inputs + self._neurons
        row = int(np.clip((height - BAR - 8) // (count + 2), _LOWEST_ROW, _HIGHEST_ROW))
        self.height = max(height, BAR + 8 + row * (count + 2))
        self._reach, size = min(row // 2 - 1, 12), 14 if row > 20 else 12
        self._past = collections.deque([np.zeros(count)] * HISTORY, HISTORY)
        self._largest = np.full(count, 1e-9)

        self._background = Image.new("RGB", (WIDTH, self.height), PAPER)
        pen, middle = ImageDraw.Draw(self._background), BAR + 4 + row // 2
        write = functools.partial(letter, self._background)
        pen.rectangle((0, 0, WIDTH, BAR - 1), INK)
        pen.line((0, BAR, 0, self.height), MIST)
        self._middles = []
        for title, names, shown in (
            ("INPUTS", inputs, self._inputs),
            ("NEURONS", neurons, self._neurons),
        ):
            title += f" ({shown} of {len(names):,})" * (shown < len(names))
            write((_MARGIN, middle), title, GREY, 11, "lm")
            write((WIDTH - _MARGIN, middle), f"last {HISTORY} steps", GREY, 11, "rm")
            for name in names[:shown]:
                middle += row
                label = fitted(name, size, _LAMP - _MARGIN - 12)
                write((_MARGIN, middle), label, INK, size, "lm")
                pen.line((_TRACE, middle, _TRACE + HISTORY * _PER_STEP - 1, middle), MIST)
                self._middles.append(middle)
            middle += row

        side = 2 * min(self._reach, 9) * _SMOOTHING
        lamp = Image.new("L", (side, side))
        ImageDraw.Draw(lamp).ellipse((0, 0, side - 1, side - 1), 255)
        self._lamp = lamp.reduce(_SMOOTHING)

    def note(self, inputs: Array, neurons: Array) -> None:
        """Add a step to the traces."""
        self._past.append(np.concatenate((inputs[: self._inputs], neurons[: self._neurons])))

    def draw(self, caption: str) -> Image.Image:
        past = np.array(self._past)
        self._largest = np.maximum(self._largest, np.abs(past).max(axis=0))
        traces = (past / self._largest).T

        pixels, levels = np.array(self._background), np.arange(self._reach, -self._reach - 1, -1)
        for middle, trace in zip(self._middles, traces, strict=True):
            heights = np.rint(trace * self._reach).repeat(_PER_STEP)
            area = pixels[middle - self._reach :, _TRACE:][: len(levels), : len(heights)]
            area[(levels[:, None] > 0) & (levels[:, None] <= heights)] = BLUE
            area[(levels[:, None] < 0) & (levels[:, None] >= heights)] = ORANGE

        picture, radius = Image.fromarray(pixels), self._lamp.width // 2
        for middle, value in zip(self._middles, traces[:, -1], strict=True):
            colour = blend(MIST, BLUE if value > 0 else ORANGE, abs(value))
            picture.paste(colour, (_LAMP - radius, middle - radius), self._lamp)
        letter(picture, (WIDTH - _MARGIN, BAR // 2), caption, PAPER, 15, "rm")
        return picture
