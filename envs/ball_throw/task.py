"""The ball throwing task: its settings and spaces."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from neurula.core.compiled_task import CompiledTask, Rules
from neurula.core.networks import Port
from neurula.core.plugin import Hints, setting
from neurula.core.scene import Episode, checked_state
from neurula.core.task import MAX_EPISODE_STEPS
from neurula.envs.ball_throw import drawing
from neurula.envs.ball_throw.hints import HINTS
from neurula.envs.ball_throw.rules import ANGLE_LIMIT, OBSERVATION_LIMIT, RULES


class BallThrow(CompiledTask):
    """Swing an arm and let go of the ball, to throw it as far as possible."""

    name: ClassVar[str] = "BallThrow"
    rules: ClassVar[Rules] = RULES
    render_fps: ClassVar[int] = 50
    draw, draw_text = drawing.draw, drawing.draw_text

    max_episode_steps: int = setting(10_000, "The step limit.", ge=1, le=MAX_EPISODE_STEPS)
    release_threshold: float = setting(
        0.0, "The ball leaves when the second action is above this.", ge=-1, lt=1
    )
    arm_length: float = setting(2.0, "In m.", gt=0)
    ball_mass: float = setting(0.1, "In kg. The arm has no mass.", gt=0)
    damping: float = setting(2.5, "Slowing of the arm per unit of its speed, in 1/s.", ge=0)
    gravity: float = setting(9.81, "Downwards, in m/s^2.", gt=0)
    max_torque: float = setting(5.0, "The torque of action 1, in N m.", gt=0)
    time_step: float = setting(0.01, "Seconds per step.", gt=0)

    def constants(self) -> dict[str, bool | int | float]:
        return {  # The angular accelerations of full torque, and of gravity on a level arm.
            **super().constants(),
            "drive": self.max_torque / self.ball_mass / self.arm_length / self.arm_length,
            "swing": self.gravity / self.arm_length,
        }

    @property
    def id(self) -> str:
        return f"neurula/{self.name}-v0"

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(-OBSERVATION_LIMIT, OBSERVATION_LIMIT, (2,), np.float32)

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (2,), np.float32)

    @property
    def threshold(self) -> float:
        return 9.5  # Out of reach without a back swing.

    @property
    def scale(self) -> float:
        return 10.202  # The longest throw, with the default physics.

    @property
    def deterministic(self) -> bool:
        return True

    @property
    def port(self) -> Port:
        return Port(2, 2, bias=True)

    @property
    def input_names(self) -> tuple[str, ...]:
        return "angle", "spin"

    @property
    def output_names(self) -> tuple[str, ...]:
        return "torque", "release"

    def write_state(self, episode: Episode, state: Any) -> None:
        episode.reals[:] = checked_state(state, {"theta": ANGLE_LIMIT, "omega": 1000})

    def hints(self) -> Hints:
        return HINTS
