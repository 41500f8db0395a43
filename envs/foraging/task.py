"""The three foraging tasks: their settings and spaces."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from neurula.core.compiled_task import CompiledTask, Rules
from neurula.core.errors import InputError
from neurula.core.networks import Port
from neurula.core.plugin import Hints, setting
from neurula.core.scene import Episode
from neurula.core.task import MAX_EPISODE_STEPS
from neurula.envs.foraging import drawing
from neurula.envs.foraging.hints import HINTS, TWO_ZONE_HINTS
from neurula.envs.foraging.rules import RULES
from neurula.envs.foraging.state import read_state, write_state


class Foraging(CompiledTask):
    """Find the food zone in a walled arena, and eat food but not poison."""

    name: ClassVar[str] = "Foraging"
    rules: ClassVar[Rules] = RULES
    render_fps: ClassVar[int] = 10
    draw, draw_text = drawing.draw, drawing.draw_text

    max_episode_steps: int = setting(150, "The step limit.", ge=1, le=MAX_EPISODE_STEPS)
    size: int = setting(30, "Free cells along a side of the arena.", ge=1, le=2000)
    zone_size: int = setting(10, "Cells along a side of a food zone.", ge=1)
    food: int = setting(30, "Food items, and the scale of the score.", ge=0)
    poison: int = setting(250, "Poison items.", ge=0)

    def food_per_zone(self) -> tuple[int, ...]:
        """Return how much food lies in the south-west and, if there is one, the north-east."""
        return (self.food,)

    def validate_together(self) -> None:
        zones = self.food_per_zone()
        if len(zones) * self.zone_size > self.size:
            raise InputError(
                f"task.zone_size is {self.zone_size}, but task.size = {self.size} has room for "
                f"at most {self.size // len(zones)}."
            )
        if max(zones) > self.zone_size**2:
            raise InputError(
                f"task.food is {self.food}, but there are only {len(zones) * self.zone_size**2} "
                "cells for food. Lower it, or raise task.zone_size."
            )
        if self.food + self.poison > self.size**2:
            raise InputError(
                f"task.poison is {self.poison}, but the food leaves only "
                f"{self.size**2 - self.food} cells. Lower it, or raise task.size."
            )

    def constants(self) -> dict[str, bool | int | float]:
        south_west, north_east = (*self.food_per_zone(), 0)[:2]
        return {
            "size": self.size,
            "zone_size": self.zone_size,
            "south_west_food": south_west,
            "north_east_food": north_east,
            "poison": self.poison,
            "wait": 0,
        }

    @property
    def id(self) -> str:
        return f"neurula/{self.name}-v0"

    @property
    def cells(self) -> int:
        return (self.size + 2) ** 2

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (5,), np.float32)

    @property
    def action_space(self) -> spaces.MultiBinary:
        return spaces.MultiBinary(4)

    @property
    def scale(self) -> float:
        return max(self.food, 1)

    @property
    def port(self) -> Port:
        return Port(5, 4, bias=False, activation="threshold", recurrent=True)

    @property
    def input_names(self) -> tuple[str, ...]:
        return "here", "ahead left", "ahead", "ahead right", "smell"

    @property
    def output_names(self) -> tuple[str, ...]:
        return "forward", "left", "right", "mouth"

    def read_state(self, episode: Episode) -> dict[str, Any]:
        return read_state(episode, self.size)

    def write_state(self, episode: Episode, state: Any) -> None:
        write_state(episode, self.size, state)

    def hints(self) -> Hints:
        return HINTS


class ForagingTwoZone(Foraging):
    """Foraging with half of the food in the opposite corner."""

    name: ClassVar[str] = "ForagingTwoZone"

    def food_per_zone(self) -> tuple[int, ...]:
        return self.food - self.food // 2, self.food // 2

    def hints(self) -> Hints:
        return TWO_ZONE_HINTS


class ForagingWaitToEat(Foraging):
    """Foraging in which the mouth must open on exactly the second still step."""

    name: ClassVar[str] = "ForagingWaitToEat"

    wait: int = setting(2, "The still step on which the mouth must open.", ge=1, le=1000)

    def constants(self) -> dict[str, bool | int | float]:
        return {**super().constants(), "wait": self.wait}
