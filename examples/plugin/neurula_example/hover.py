"""A compiled task: three kernels with plain loops, which also serve as Gymnasium environments."""

import numpy as np
from gymnasium import spaces

from neurula.core.compiled_task import CompiledTask, Rules
from neurula.core.drawing import BLUE, GREEN, Canvas
from neurula.core.env import CompiledEnv
from neurula.core.jit import inline
from neurula.core.plugin import setting
from neurula.core.randomness import symmetric
from neurula.core.simd import LANES
from neurula.core.vector_env import CompiledVectorEnv
from neurula_example.physics import acceleration

HEIGHT, SPEED, MASS = range(3)  # Rows of `block.reals`: m above the mark, m/s and kg.
ROOM, SECONDS = 3.0, 0.05  # From the mark to the floor or the ceiling, and the length of a step.


@inline
def reset(drone, block, lane, key):
    key, height = symmetric(key)
    key, load = symmetric(key)
    block.reals[HEIGHT, lane] = 2 * height
    block.reals[SPEED, lane] = 0
    block.reals[MASS, lane] = 1 + drone["mass_spread"] * load


@inline
def observe(drone, block):
    for lane in range(LANES):
        block.observations[0, lane] = min(max(block.reals[HEIGHT, lane], -ROOM), ROOM)
        block.observations[1, lane] = min(max(block.reals[SPEED, lane] / 4, -ROOM), ROOM)


@inline
def step(drone, block):
    for lane in range(LANES):
        push = acceleration(block.actions[0, lane], drone["max_thrust"], block.reals[MASS, lane])
        block.reals[SPEED, lane] += SECONDS * push
        block.reals[HEIGHT, lane] += SECONDS * block.reals[SPEED, lane]
        distance = abs(block.reals[HEIGHT, lane])
        block.rewards[lane] = max(1 - distance, 0.0)
        if distance > ROOM:
            block.running[lane] = 0


class Hover(CompiledTask):
    """Hold a drone of unknown mass at a mark, between a floor and a ceiling."""

    name = "Hover"
    rules = Rules(reset, observe, step, reals=3)
    render_fps = 20

    max_episode_steps: int = setting(200, "The step limit.", ge=1, le=1_000_000)
    max_thrust: float = setting(20.0, "The thrust at full throttle, in N.", gt=0, le=1000)
    mass_spread: float = setting(0.1, "The mass is within this of 1 kg.", ge=0, lt=1)

    @property
    def observation_space(self):
        return spaces.Box(-ROOM, ROOM, (2,), np.float32)

    @property
    def action_space(self):
        return spaces.Box(-1, 1, (1,), np.float32)

    @property
    def scale(self):
        return self.max_episode_steps

    @property
    def threshold(self):
        return 0.9 * self.max_episode_steps

    @property
    def input_names(self):
        return "height", "speed"

    @property
    def output_names(self):
        return ("throttle",)

    def hints(self):
        return {"*": {"run": {"episodes": 8}}, "fourier": {"encoding": {"weight_limit": 4.0}}}

    def draw(self, scene):
        canvas = Canvas(240, 240, centre=(0, 0), span=2 * ROOM)
        canvas.line([(-1, 0), (1, 0)], 0.05, GREEN)
        canvas.disc((0, scene.episode.reals[HEIGHT]), 0.2, BLUE)
        return canvas.frame(f"step {scene.steps}", f"return {scene.total:.0f}")


class HoverEnv(CompiledEnv):
    """Observes (height above the mark, speed / 4). A step earns 1 - |height|, and at least 0."""

    task_class = Hover


class HoverVectorEnv(CompiledVectorEnv):
    task_class = Hover
