"""The dynamics of two poles on a cart (Wieland 1991), in SI units. Angles are from upright."""

from typing import Any

from neurula.core.block import Block
from neurula.core.compiled_task import Rules
from neurula.core.jit import inline
from neurula.core.randomness import random_bits, symmetric
from neurula.core.simd import LANES, Vector, bits, load, loader, store, where
from neurula.core.vector_math import clip, sin_cos

# Rows of `block.reals`.
X, VELOCITY, LONG_ANGLE, LONG_SPIN, SHORT_ANGLE, SHORT_SPIN = range(6)
UNITS = (4.8, 2.0, 0.52, 2.0, 0.52, 2.0)  # An observation is the state in these units.
OBSERVATION_LIMIT = 16.0
_PER_UNIT = tuple(1 / unit for unit in UNITS)
_load_half = loader(LANES // 2)

State = tuple[Vector, Vector, Vector, Vector, Vector, Vector]


@inline
def reset(cart: Any, block: Block, lane: int, key: int) -> None:
    key, key = random_bits(key)  # Neighbouring seeds must not share a stream.
    for row in range(6):
        key, noise = symmetric(key)
        start = cart["start_angle"] if row == LONG_ANGLE else 0.0
        block.reals[row, lane] = start + cart["start_noise"] * noise


@inline
def _reading(block: Block, row: int) -> Vector:
    return clip(load(block.reals, row) * _PER_UNIT[row], -OBSERVATION_LIMIT, OBSERVATION_LIMIT)


@inline
def observe(cart: Any, block: Block) -> None:
    if cart["velocities"]:
        for row in range(6):
            store(block.observations, row, _reading(block, row))
    else:
        for row in range(3):
            store(block.observations, row, _reading(block, 2 * row))


@inline
def _pole(
    angle: Vector, spin: Vector, mass: float, moment: float, drag: float, gravity: float
) -> tuple[Vector, Vector, Vector, Vector]:
    """Return a pole's cosine, its pull, its force on the cart, and the mass the cart is spared."""
    sine, cosine = sin_cos(angle)
    pull = drag * spin - gravity * sine
    leverage = 0.75 * mass * cosine
    return cosine, pull, moment * spin * spin * sine + leverage * pull, leverage * cosine


@inline
def _rates(cart: Any, state: State, force: Vector) -> State:
    """Return the time derivative of the state. `DoublePole.constants` defines the coefficients."""
    _, velocity, long_angle, long_spin, short_angle, short_spin = state
    gravity, friction = cart["gravity"], cart["cart_friction"]
    long_cosine, long_pull, long_force, long_relief = _pole(
        long_angle, long_spin, cart["long_mass"], cart["long_moment"], cart["long_drag"], gravity
    )
    short_cosine, short_pull, short_force, short_relief = _pole(
        short_angle,
        short_spin,
        cart["short_mass"],
        cart["short_moment"],
        cart["short_drag"],
        gravity,
    )
    push = force - where(velocity > 0, friction, where(velocity < 0, -friction, 0.0))
    mass = cart["total_mass"] - (long_relief + short_relief)
    acceleration = (push + (long_force + short_force)) / mass
    return (
        velocity,
        acceleration,
        long_spin,
        cart["long_response"] * (acceleration * long_cosine + long_pull),
        short_spin,
        cart["short_response"] * (acceleration * short_cosine + short_pull),
    )


@inline
def _moved(state: State, rates: State, seconds: float) -> State:
    return (
        state[0] + seconds * rates[0],
        state[1] + seconds * rates[1],
        state[2] + seconds * rates[2],
        state[3] + seconds * rates[3],
        state[4] + seconds * rates[4],
        state[5] + seconds * rates[5],
    )


@inline
def _runge_kutta(cart: Any, state: State, force: Vector) -> State:
    """Take one classical fourth-order step. As a loop, it compiles the dynamics only once."""
    seconds = cart["time_step"]
    probe = result = state
    for stage in range(4):
        rates = _rates(cart, probe, force)
        result = _moved(result, rates, seconds * (1 / 6, 1 / 3, 1 / 3, 1 / 6)[stage])
        probe = _moved(state, rates, seconds * (0.5, 0.5, 1.0, 0.0)[stage])
    return result


@inline
def _step_half(cart: Any, block: Block, half: int, running: Vector) -> None:
    """Step one half of the lanes. Counted in half rows, row r of an array is at `2 * r + half`."""
    reals = block.reals
    state = (
        _load_half(reals, 2 * X + half),
        _load_half(reals, 2 * VELOCITY + half),
        # Idle lanes stay upright, since one fallen pole would slow every lane's sine and cosine.
        where(running, _load_half(reals, 2 * LONG_ANGLE + half), 0),
        where(running, _load_half(reals, 2 * LONG_SPIN + half), 0),
        where(running, _load_half(reals, 2 * SHORT_ANGLE + half), 0),
        where(running, _load_half(reals, 2 * SHORT_SPIN + half), 0),
    )
    force = cart["max_force"] * _load_half(block.actions, half)
    for _ in range(2):
        state = _runge_kutta(cart, state, force)
    for row in range(6):
        store(reals, 2 * row + half, state[row])

    balanced = abs(state[X]) <= cart["track_limit"]
    balanced &= abs(state[LONG_ANGLE]) <= cart["angle_limit"]
    balanced &= abs(state[SHORT_ANGLE]) <= cart["angle_limit"]
    store(block.rewards, half, balanced)
    store(block.running, half, running & balanced)


@inline
def step(cart: Any, block: Block) -> None:
    for half in range(2):  # Often one pole balances on alone, and the other half can be skipped.
        running = _load_half(block.running, half) != 0
        if bits(running):
            _step_half(cart, block, half, running)


RULES = Rules(reset, observe, step, reals=6)
