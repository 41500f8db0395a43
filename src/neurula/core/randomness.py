"""All randomness comes from (run seed, purpose, generation, episode).

Nothing depends on a worker, a place in a batch or the clock. So one seed gives one result at any
worker count, and a checkpoint holds no generator state.

Kernels draw with an int64 key that each draw replaces: `key, value = uniform(key)`. The generator
is SplitMix64 (Steele, Lea and Flood 2014).
"""

import enum
import functools
import hashlib
import math

import numpy as np

from neurula.core.arrays import Array
from neurula.core.jit import inline

SEEDS_PER_PURPOSE = 2**29  # Four purposes fit the 31 bits that any environment accepts.


class Purpose(enum.IntEnum):
    """What episodes are for. No two purposes ever share a seed."""

    TRAINING = 0
    VALIDATION = 1
    HELD_OUT = 2
    OTHER = 3


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest())


@functools.lru_cache(maxsize=64)
def _first_episode(seed: int, purpose: Purpose) -> int:
    return _hash(f"{seed} {purpose.name}") % (SEEDS_PER_PURPOSE // 2)


def episode_seeds(seed: int, purpose: Purpose, count: int, generation: int = 0) -> Array:
    """Return `count` distinct seeds for `env.reset`, fresh in each generation."""
    offset = (_first_episode(seed, purpose) + generation * count) % (SEEDS_PER_PURPOSE // 2)
    first = purpose * SEEDS_PER_PURPOSE + offset
    return np.arange(first, first + count, dtype=np.int64)


def reseed(rng: np.random.Generator, seed: int, generation: int) -> np.random.Generator:
    """Move a PCG64 generator to one generation's stream. A new one costs ten times more."""
    rng.bit_generator.state = {
        "bit_generator": "PCG64",
        "state": {"state": _hash(f"{seed} variation {generation}"), "inc": 1},
        "has_uint32": 0,
        "uinteger": 0,
    }
    return rng


def draw_key(rng: np.random.Generator) -> int:
    """Return a key for a kernel. Passing the generator itself would cost 5 microseconds."""
    return int(rng.bit_generator.random_raw()) >> 1


@inline
def random_bits(key: int) -> tuple[int, int]:
    """Return the next key and 63 random bits."""
    state = np.uint64(key) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return np.int64(state), np.int64(mixed >> np.uint64(1))  # type: ignore[return-value]


@inline
def uniform(key: int) -> tuple[int, float]:
    """Return the next key and a number in [0, 1)."""
    key, value = random_bits(key)
    return key, (value >> 10) * 2.0**-53


@inline
def symmetric(key: int) -> tuple[int, float]:
    """Return the next key and a number in [-1, 1)."""
    key, value = uniform(key)
    return key, 2 * value - 1


@inline
def below(key: int, count: int) -> tuple[int, int]:
    """Return the next key and an integer in [0, count), for a count under 2^31."""
    key, value = random_bits(key)
    return key, (value >> 31) * count >> 32


@inline
def normal(key: int) -> tuple[int, float]:
    """Return the next key and a standard normal number, by Marsaglia's polar method."""
    while True:
        key, x = symmetric(key)
        key, y = symmetric(key)
        square = x * x + y * y
        if 0 < square < 1:
            return key, x * math.sqrt(-2 * math.log(square) / square)
