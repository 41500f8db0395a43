"""Pictures of the cart and its poles, to scale."""

import math
from typing import TYPE_CHECKING

from neurula.core.arrays import Array
from neurula.core.drawing import (
    BLUE,
    GREY,
    INK,
    MIST,
    ORANGE,
    PAPER,
    RED,
    Canvas,
    Point,
    TextCanvas,
)
from neurula.core.scene import Episode, Scene
from neurula.envs.double_pole.rules import LONG_ANGLE, SHORT_ANGLE, X

if TYPE_CHECKING:
    from neurula.envs.double_pole.task import DoublePole

_WIDTH, _HEIGHT = 640, 224


def _extent(task: "DoublePole") -> tuple[float, float]:
    """Return how far the picture has to reach to each side, and upwards."""
    height = 2 * max(task.long_half_length, task.short_half_length)
    return max(1.15 * task.track_limit, 2.5 * height), height


def _poles(task: "DoublePole", episode: Episode, gap: float) -> list[tuple[Point, Point]]:
    """Return the hinge and tip of each pole. The hinges are drawn apart, so that both show."""
    poles = []
    for row, half_length, offset in (
        (LONG_ANGLE, task.long_half_length, -gap / 2),
        (SHORT_ANGLE, task.short_half_length, gap / 2),
    ):
        x, angle, length = episode.reals[X] + offset, episode.reals[row], 2 * half_length
        poles.append(((x, 0.0), (x + length * math.sin(angle), length * math.cos(angle))))
    return poles


def draw(task: "DoublePole", scene: Scene) -> Array:
    reach, _ = _extent(task)
    canvas = Canvas(_WIDTH, _HEIGHT, (0, 0.14 * reach), 2 * reach)
    pixel, limit, x = canvas.pixel, task.track_limit, scene.episode.reals[X]
    rail, gap = -30 * pixel, 30 * pixel

    canvas.box((-reach, -reach), (reach, rail), MIST)
    canvas.line([(-limit, rail), (limit, rail)], 2 * pixel, GREY)
    for mark in (-limit, 0, limit):
        canvas.line([(mark, rail), (mark, rail - 6 * pixel)], 2 * pixel, GREY)
        canvas.label((mark, rail - 18 * pixel), f"{mark:g} m")
    canvas.trail([_poles(task, past, gap)[0][1] for past in scene.trail], 2 * pixel, BLUE)

    force, middle = scene.action[0], -12 * pixel
    if abs(force) > 0.01:  # An arrow from the side that is pushed towards.
        side = math.copysign(pixel, force)
        neck = x + side * (34 + 60 * abs(force))
        canvas.line([(x, middle), (neck, middle)], 3 * pixel, GREY)
        head = (neck, middle + 5 * pixel), (neck + 9 * side, middle), (neck, middle - 5 * pixel)
        canvas.polygon(head, GREY)
    body = RED if scene.terminated else INK
    canvas.box((x - 32 * pixel, -22 * pixel), (x + 32 * pixel, -2 * pixel), body, 5 * pixel)
    for wheel in (x - 19 * pixel, x + 19 * pixel):
        canvas.disc((wheel, rail + 7 * pixel), 6.5 * pixel, GREY)
        canvas.disc((wheel, rail + 7 * pixel), 2 * pixel, PAPER)
    for pole, colour in zip(_poles(task, scene.episode, gap), (BLUE, ORANGE), strict=True):
        canvas.line(pole, 5 * pixel, colour)
        canvas.disc(pole[0], 3.5 * pixel, body)
    seconds = 2 * task.time_step * scene.steps
    return canvas.frame(
        f"step {scene.steps:,}", "failed" if scene.terminated else f"{seconds:.1f} s"
    )


def draw_text(task: "DoublePole", scene: Scene) -> str:
    reach, height = _extent(task)
    row, column = height / 10, reach / 36
    canvas = TextCanvas(73, 12, (-reach, -row), (reach, height))
    x, _, long_angle, _, short_angle, _ = scene.episode.reals
    canvas.line((-task.track_limit, -row), (task.track_limit, -row), "-")
    for pole, character in zip(_poles(task, scene.episode, 4 * column), "*+", strict=True):
        canvas.line(*pole, character)
    canvas.line((x - 3 * column, 0), (x + 3 * column, 0), "#")
    angles = f"{math.degrees(long_angle):+.1f} and {math.degrees(short_angle):+.1f} degrees"
    return canvas.frame(f"step {scene.steps}  cart {x:+.2f} m  poles {angles}")
