"""Pictures of the arm and, once the ball is let go, of its flight."""

import math
from typing import TYPE_CHECKING

import numpy as np

from neurula.core.arrays import Array
from neurula.core.drawing import (
    BLUE,
    GREY,
    INK,
    MIST,
    ORANGE,
    PAPER,
    Canvas,
    Point,
    TextCanvas,
    blend,
)
from neurula.core.scene import Scene
from neurula.envs.ball_throw.rules import ANGLE, ANGLE_LIMIT, SPIN

if TYPE_CHECKING:
    from neurula.envs.ball_throw.task import BallThrow

_WIDTH, _HEIGHT = 640, 224


def _hand(task: "BallThrow", angle: float) -> Point:
    return task.arm_length * math.sin(angle), task.arm_length * (1 - math.cos(angle))


def _flight(task: "BallThrow", scene: Scene) -> list[Point]:
    """Return the ball's places at even times, from the hand to where the rules landed it."""
    angle, spin = scene.episode.reals[ANGLE], scene.episode.reals[SPIN]
    x, y = _hand(task, angle)
    if not scene.terminated:
        return [(x, y)]
    forwards = task.arm_length * spin * math.cos(angle)
    upwards = task.arm_length * spin * math.sin(angle)
    # The one parabola that leaves in the hand's direction and ends at the landing place.
    rise = (scene.total - x) * upwards / forwards if forwards else 0.0
    shares = np.linspace(0, 1, 31)
    heights = y + rise * shares - (y + rise) * shares**2
    return list(zip(x + (scene.total - x) * shares, heights, strict=True))


def _view(task: "BallThrow", scene: Scene) -> tuple[float, float]:
    """Return the left and right edges, which widen only for a throw that would land outside."""
    length, landing = task.arm_length, 1.08 * scene.total
    return min(-1.4 * length, landing), max(5.6 * length, landing)


def draw(task: "BallThrow", scene: Scene) -> Array:
    left, right = _view(task, scene)
    span, shoulder = right - left, (0.0, task.arm_length)
    canvas = Canvas(_WIDTH, _HEIGHT, (left + span / 2, 0.11 * span), span)
    pixel, angle = canvas.pixel, scene.episode.reals[ANGLE]
    radius = 7 * pixel  # The rules treat the ball as a point, so the ground is drawn this far down.

    canvas.box((left, -span), (right, -radius), MIST)
    spacing = 10 ** math.ceil(math.log10(span / 20))
    for mark in spacing * np.arange(math.ceil(left / spacing + 0.3), right / spacing - 0.3):
        canvas.line([(mark, -radius), (mark, -radius - 5 * pixel)], pixel, GREY)
        canvas.label((mark, -radius - 17 * pixel), f"{mark:g}" if mark else "0 m")
    swing = [_hand(task, past) for past in np.linspace(-ANGLE_LIMIT, ANGLE_LIMIT, 41)]
    canvas.line(swing, 2 * pixel, MIST)
    canvas.trail([_hand(task, past.reals[ANGLE]) for past in scene.trail], 4 * pixel, BLUE)

    *path, ball = _flight(task, scene)
    for place in path:
        canvas.disc(place, 2.2 * pixel, blend(PAPER, ORANGE, 0.7))
    canvas.line([shoulder, _hand(task, angle)], 6 * pixel, BLUE)
    canvas.disc(shoulder, 7 * pixel, INK)
    canvas.disc(shoulder, 2.5 * pixel, PAPER)
    canvas.disc(ball, radius, ORANGE)
    return canvas.frame(f"step {scene.steps:,}", _outcome(task, scene))


def _outcome(task: "BallThrow", scene: Scene) -> str:
    if scene.terminated:
        return f"thrown {scene.total:.2f} m"
    return f"torque {task.max_torque * scene.action[0]:+.1f} N m"


def draw_text(task: "BallThrow", scene: Scene) -> str:
    left, right = _view(task, scene)
    row, shoulder = (right - left) / 36, (0.0, task.arm_length)
    canvas = TextCanvas(73, 11, (left, -row), (right, 9 * row))
    canvas.line((left, -row), (right, -row), "-")
    *path, ball = _flight(task, scene)
    for place in path:
        canvas.mark(place, ".")
    canvas.line(shoulder, _hand(task, scene.episode.reals[ANGLE]), "*")
    canvas.mark(shoulder, "#")
    canvas.mark(ball, "O")
    return canvas.frame(f"step {scene.steps}  {_outcome(task, scene)}")
