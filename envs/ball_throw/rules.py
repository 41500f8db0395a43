"""The dynamics of a throwing arm (Koutník, Gomez and Schmidhuber 2010), in SI units.

The angle is from hanging straight down, and grows in the direction of the throw. The ground is
level with the lowest point of the swing.
"""

import math
from typing import Any

from neurula.core.block import Block
from neurula.core.compiled_task import Rules
from neurula.core.jit import inline
from neurula.core.simd import Vector, bits, load, sqrt, store, where
from neurula.core.vector_math import clip, sin_cos

ANGLE, SPIN = range(2)  # Rows of `block.reals`, and of the observation.
TORQUE, RELEASE = range(2)  # Actions.
ANGLE_LIMIT = math.pi / 2
SPIN_UNIT = 5.0
OBSERVATION_LIMIT = 2.0


@inline
def reset(arm: Any, block: Block, lane: int, key: int) -> None:
    block.reals[ANGLE, lane] = block.reals[SPIN, lane] = 0


@inline
def observe(arm: Any, block: Block) -> None:
    spin = load(block.reals, SPIN) * (1 / SPIN_UNIT)
    store(block.observations, ANGLE, load(block.reals, ANGLE) * (1 / ANGLE_LIMIT))
    store(block.observations, SPIN, clip(spin, -OBSERVATION_LIMIT, OBSERVATION_LIMIT))


@inline
def _distance(arm: Any, sine: Vector, cosine: Vector, spin: Vector) -> Vector:
    """Return how far from the shoulder a ball that is let go now would land."""
    length, gravity = arm["arm_length"], arm["gravity"]
    forwards, upwards = length * spin * cosine, length * spin * sine
    height = length * (1 - cosine)
    seconds = (upwards + sqrt(upwards * upwards + 2 * gravity * height)) / gravity
    return length * sine + forwards * seconds


@inline
def step(arm: Any, block: Block) -> None:
    angle, spin = load(block.reals, ANGLE), load(block.reals, SPIN)
    sine, cosine = sin_cos(angle)

    running = load(block.running, 0) != 0
    released = running & (load(block.actions, RELEASE) > arm["release_threshold"])
    store(block.rewards, 0, 0)
    if bits(released):
        store(block.rewards, 0, where(released, _distance(arm, sine, cosine, spin), 0))
        store(block.running, 0, running & ~released)

    # One explicit Euler step.
    drive = arm["drive"] * load(block.actions, TORQUE)
    acceleration = drive - arm["damping"] * spin - arm["swing"] * sine
    next_angle = angle + arm["time_step"] * spin
    next_spin = where(abs(next_angle) > ANGLE_LIMIT, 0, spin + arm["time_step"] * acceleration)
    store(block.reals, ANGLE, where(released, angle, clip(next_angle, -ANGLE_LIMIT, ANGLE_LIMIT)))
    store(block.reals, SPIN, where(released, spin, next_spin))


RULES = Rules(reset, observe, step, reals=2)
