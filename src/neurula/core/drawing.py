"""A canvas and a palette for tasks that draw themselves. Pillow loads with the first canvas."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from neurula.core.arrays import Array

Colour = tuple[int, int, int]
Point = tuple[float, float]

# Green and purple, and blue and orange, stay apart under the common kinds of colour blindness.
PAPER, MIST, GREY, INK = (251, 250, 246), (232, 230, 222), (140, 144, 152), (44, 52, 66)
BLUE, ORANGE, GREEN = (32, 112, 214), (240, 138, 36), (38, 166, 91)
PURPLE, RED = (142, 84, 178), (214, 62, 62)

_CAPTION_HEIGHT = 32
_OVERSAMPLING = 2  # Pillow does not smooth edges, so draw large and shrink.


def blend(first: Colour, second: Colour, share: float) -> Colour:
    """Return the colour that is `share` of the way from `first` to `second`."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


@functools.cache
def _font(size: int) -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(size * _OVERSAMPLING)


class Canvas:
    """A picture of `width` by `height` pixels, under a caption.

    It shows `span` of the task's own units from left to right, around `centre`, with y upwards.
    Positions, radii and thicknesses are all in those units.
    """

    def __init__(self, width: int, height: int, centre: Point, span: float) -> None:
        from PIL import Image, ImageDraw

        self.pixel = span / width
        self._scale = _OVERSAMPLING / self.pixel
        self._left = centre[0] - span / 2
        self._top = centre[1] + (height / 2 + _CAPTION_HEIGHT) * self.pixel
        size = width * _OVERSAMPLING, (height + _CAPTION_HEIGHT) * _OVERSAMPLING
        self._image = Image.new("RGB", size, PAPER)
        self._pen = ImageDraw.Draw(self._image)

    def _place(self, points: Iterable[Point]) -> list[Point]:
        return [((x - self._left) * self._scale, (self._top - y) * self._scale) for x, y in points]

    def disc(self, centre: Point, radius: float, colour: Colour) -> None:
        self._pen.circle(self._place([centre])[0], radius * self._scale, colour)

    def polygon(self, corners: Sequence[Point], colour: Colour) -> None:
        self._pen.polygon(self._place(corners), colour)

    def box(self, low: Point, high: Point, colour: Colour, rounding: float = 0) -> None:
        """Fill the rectangle from its lower left to its upper right corner."""
        corners = self._place([(low[0], high[1]), (high[0], low[1])])
        self._pen.rounded_rectangle(corners, rounding * self._scale, colour)

    def line(self, points: Sequence[Point], thickness: float, colour: Colour) -> None:
        """Join the points, with round ends."""
        self._pen.line(self._place(points), colour, max(1, round(thickness * self._scale)))
        for end in (points[0], points[-1]):
            self.disc(end, thickness / 2, colour)

    def trail(self, points: Sequence[Point], thickness: float, colour: Colour) -> None:
        """Join the points with a line that is faintest at the first."""
        for index in range(1, len(points)):
            shade = blend(PAPER, colour, 0.2 + 0.5 * index / len(points))
            self.line(points[index - 1 : index + 1], thickness, shade)

    def cells(self, colours: Array, low: Point, high: Point) -> None:
        """Stretch a (rows, columns, 3) uint8 array over a rectangle, with row 0 at the bottom."""
        from PIL import Image

        (left, bottom), (right, top) = np.rint(self._place([low, high])).astype(int).tolist()
        size = right - left, bottom - top
        picture = Image.fromarray(colours[::-1]).resize(size, Image.Resampling.NEAREST)
        self._image.paste(picture, (left, top))

    def label(self, centre: Point, text: str, colour: Colour = GREY) -> None:
        self._pen.text(self._place([centre])[0], text, colour, _font(12), anchor="mm")

    def frame(self, left: str, right: str) -> Array:
        """Write the two ends of the caption, and return the picture as (rows, columns, 3) uint8."""
        width, height = self._image.width, _CAPTION_HEIGHT * _OVERSAMPLING
        self._pen.rectangle((0, 0, width, height - 1), INK)
        self._pen.text((height / 2, height / 2), left, PAPER, _font(15), anchor="lm")
        self._pen.text((width - height / 2, height / 2), right, PAPER, _font(15), anchor="rm")
        return np.array(self._image.reduce(_OVERSAMPLING))


class TextCanvas:
    """A picture of `columns` by `rows` characters, from its lower left to its upper right."""

    def __init__(self, columns: int, rows: int, low: Point, high: Point) -> None:
        self._characters = np.full((rows, columns), " ")
        self._low, self._steps = low, (columns - 1, rows - 1) / np.subtract(high, low)

    def line(self, start: Point, end: Point, character: str) -> None:
        rows, columns = self._characters.shape
        for point in np.linspace(start, end, rows + columns):
            column, row = np.rint((point - self._low) * self._steps)
            if 0 <= row < rows and 0 <= column < columns:
                self._characters[int(row), int(column)] = character

    def mark(self, point: Point, character: str) -> None:
        self.line(point, point, character)

    def frame(self, caption: str) -> str:
        rows = ("".join(row).rstrip() for row in self._characters[::-1])
        return "\n".join([caption, *rows]) + "\n"
