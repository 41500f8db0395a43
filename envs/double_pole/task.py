"""The double pole task: its settings and spaces."""

import math
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from neurula.core.compiled_task import CompiledTask, Rules
from neurula.core.errors import InputError
from neurula.core.networks import Port
from neurula.core.plugin import Hints, setting
from neurula.core.scene import Episode, checked_state
from neurula.core.task import MAX_EPISODE_STEPS
from neurula.envs.double_pole import drawing
from neurula.envs.double_pole.hints import HINTS, HINTS_WITHOUT_VELOCITIES
from neurula.envs.double_pole.rules import OBSERVATION_LIMIT, RULES, UNITS

FULL_LIMIT = 100_000


class DoublePole(CompiledTask):
    """Balance a long and a short pole on one cart, by pushing it along a track."""

    name: ClassVar[str] = "DoublePole"
    rules: ClassVar[Rules] = RULES
    render_fps: ClassVar[int] = 50
    draw, draw_text = drawing.draw, drawing.draw_text

    max_episode_steps: int = setting(FULL_LIMIT, "The step limit.", ge=1, le=MAX_EPISODE_STEPS)
    velocities: bool = setting(True, "Whether velocities are observed, or only positions.")
    start_angle: float = setting(0.07, "The long pole's first angle, in radians.")
    start_noise: float = setting(
        0.0, "Each first state variable moves at random by up to this, in SI units.", ge=0
    )
    cart_friction: float = setting(5e-4, "Friction of the cart on the track, in N.", ge=0)
    pole_friction: float = setting(2e-6, "Friction of each hinge, in N m s.", ge=0)
    cart_mass: float = setting(1.0, "In kg.", gt=0)
    long_mass: float = setting(0.1, "The long pole's mass, in kg.", gt=0)
    short_mass: float = setting(0.01, "The short pole's mass, in kg.", gt=0)
    long_half_length: float = setting(0.5, "Half of the long pole's length, in m.", gt=0)
    short_half_length: float = setting(0.05, "Half of the short pole's length, in m.", gt=0)
    gravity: float = setting(9.8, "Downwards, in m/s^2.", ge=0)
    max_force: float = setting(10.0, "The push of action 1, in N.", gt=0)
    time_step: float = setting(0.01, "Seconds per Runge-Kutta step; an action lasts two.", gt=0)
    track_limit: float = setting(2.4, "The cart fails past this distance, in m.", gt=0)
    angle_limit: float = setting(
        math.radians(36), "A pole fails past this angle, in radians.", gt=0, le=math.pi
    )

    def validate_together(self) -> None:
        if abs(self.start_angle) + self.start_noise > self.angle_limit:
            raise InputError(
                f"task.start_angle is {self.start_angle} and task.start_noise is "
                f"{self.start_noise}, so a pole could start past task.angle_limit = "
                f"{self.angle_limit:.4g}. Angles are in radians."
            )

    def constants(self) -> dict[str, bool | int | float]:
        values = super().constants()
        values["total_mass"] = self.cart_mass + self.long_mass + self.short_mass
        for pole in ("long", "short"):  # Worked out here, to leave the kernel a single division.
            mass, half_length = values[f"{pole}_mass"], values[f"{pole}_half_length"]
            values[f"{pole}_moment"] = mass * half_length
            values[f"{pole}_drag"] = self.pole_friction / mass / half_length
            values[f"{pole}_response"] = -0.75 / half_length
        return values

    @property
    def id(self) -> str:
        return f"neurula/{self.name}-v0"

    @property
    def observation_space(self) -> spaces.Box:
        size = 6 if self.velocities else 3
        return spaces.Box(-OBSERVATION_LIMIT, OBSERVATION_LIMIT, (size,), np.float32)

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (1,), np.float32)

    @property
    def threshold(self) -> float:
        return FULL_LIMIT  # Under a shorter limit too: balancing for less is not solving the task.

    @property
    def scale(self) -> float:
        return FULL_LIMIT

    @property
    def deterministic(self) -> bool:
        return self.start_noise == 0

    @property
    def cumulative(self) -> bool:
        return True

    @property
    def port(self) -> Port:
        # The task is symmetric, so a bias could only hurt. Without velocities it needs memory.
        return Port(self.interface.inputs, 1, bias=False, recurrent=not self.velocities)

    @property
    def input_names(self) -> tuple[str, ...]:
        names = "position", "velocity", "long angle", "long spin", "short angle", "short spin"
        return names if self.velocities else names[::2]

    @property
    def output_names(self) -> tuple[str, ...]:
        return ("force",)

    def write_state(self, episode: Episode, state: Any) -> None:
        names = "x", "x_dot", "theta1", "theta1_dot", "theta2", "theta2_dot"
        limits = {name: OBSERVATION_LIMIT * unit for name, unit in zip(names, UNITS, strict=True)}
        episode.reals[:] = checked_state(state, limits)

    def hints(self) -> Hints:
        return HINTS if self.velocities else HINTS_WITHOUT_VELOCITIES
