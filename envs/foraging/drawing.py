"""Pictures of the foraging arena, with north at the top."""

import math
from typing import TYPE_CHECKING

import numpy as np

from neurula.core.arrays import Array
from neurula.core.drawing import BLUE, GREEN, INK, ORANGE, PAPER, PURPLE, Canvas, blend
from neurula.core.scene import Episode, Scene
from neurula.envs.foraging.rules import CONTENT, FOOD, HEADING, MOUTH, POISON, X, Y

if TYPE_CHECKING:
    from neurula.envs.foraging.task import Foraging

_PIXELS = 448
_LARGEST_WITH_SHAPES = 100  # Past this size, an item is too small to be more than a square.
_ZONE, _POISON = blend(PAPER, GREEN, 0.12), blend(PAPER, PURPLE, 0.55)


def _position(episode: Episode) -> tuple[int, int]:
    return int(episode.integers[X]), int(episode.integers[Y])


def _draw_arena(canvas: Canvas, task: "Foraging", grid: Array) -> None:
    near, far = 0.5, task.size + 0.5
    colours = np.array([PAPER, GREEN, _POISON, INK], np.uint8)
    canvas.box((-task.size, -task.size), (2 * far, 2 * far), INK)
    if task.size > _LARGEST_WITH_SHAPES:
        canvas.cells(colours[grid[1:-1, 1:-1]], (near, near), (far, far))
        return
    canvas.box((near, near), (far, far), PAPER)
    for corner in (near, far - task.zone_size)[: len(task.food_per_zone())]:
        canvas.box((corner, corner), (corner + task.zone_size, corner + task.zone_size), _ZONE)
    for y, x in np.argwhere(grid == POISON).tolist():
        canvas.polygon([(x - 0.3, y), (x, y + 0.3), (x + 0.3, y), (x, y - 0.3)], _POISON)
    for y, x in np.argwhere(grid == FOOD).tolist():
        canvas.disc((x, y), 0.36, GREEN)


def _draw_agent(canvas: Canvas, scene: Scene) -> None:
    """Draw an arrowhead on a disc, which is orange while the mouth is open."""
    x, y = _position(scene.episode)
    radius = max(0.6, 6 * canvas.pixel)
    canvas.disc((x, y), 1.15 * radius, PAPER)
    canvas.disc((x, y), radius, ORANGE if scene.action[MOUTH] else BLUE)
    bearing = scene.episode.integers[HEADING] * math.pi / 2
    outline = [(0, 0.75), (2.4, 0.7), (math.pi, 0.2), (-2.4, 0.7)]
    corners = [
        (
            x + reach * radius * math.sin(bearing + turn),
            y + reach * radius * math.cos(bearing + turn),
        )
        for turn, reach in outline
    ]
    canvas.polygon(corners, PAPER)


def draw(task: "Foraging", scene: Scene) -> Array:
    side = task.size + 2
    canvas = Canvas(_PIXELS, _PIXELS, ((side - 1) / 2, (side - 1) / 2), task.size * 32 / 30)
    _draw_arena(canvas, task, scene.episode.cells.reshape(side, side) & CONTENT)
    canvas.trail([_position(past) for past in scene.trail], 3 * canvas.pixel, BLUE)
    _draw_agent(canvas, scene)
    return canvas.frame(f"step {scene.steps}", f"return {scene.total:g}")


def draw_text(task: "Foraging", scene: Scene) -> str:
    side = task.size + 2
    characters = np.array(list(" ox#"))[scene.episode.cells.reshape(side, side) & CONTENT]
    for x, y in map(_position, scene.trail):
        if characters[y, x] == " ":
            characters[y, x] = "."
    x, y = _position(scene.episode)
    characters[y, x] = "^>v<"[scene.episode.integers[HEADING]]
    rows = (" ".join(row) for row in characters[::-1])
    return "\n".join([f"step {scene.steps}  return {scene.total:g}", *rows]) + "\n"
