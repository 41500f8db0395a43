"""A block: `LANES` episodes of a compiled task side by side, which its kernels step together."""

from typing import NamedTuple

import numpy as np

from neurula.core.arrays import Array, aligned_zeros
from neurula.core.jit import inline, kernel
from neurula.core.simd import LANES

Sizes = tuple[int, int, int, int, int]  # Reals, integers, cells, observations, actions.


class Block(NamedTuple):
    """The first three arrays are the task's state. All but `cells` have a column per lane."""

    reals: Array  # (rows, LANES) float64
    integers: Array  # (rows, LANES) int32
    cells: Array  # (LANES, bytes) uint8, for a grid or the like
    observations: Array  # (observation size, LANES) float32, flattened
    actions: Array  # (action size, LANES) float64, within the action space
    rewards: Array  # (LANES,) float64
    running: Array  # (LANES,) int32: 1, until `step` sets 0 to terminate the episode


@kernel
def new_blocks(count: int, sizes: Sizes) -> Block:
    """Return `count` zeroed blocks: each array has one more axis in front."""
    reals, integers, cells, observations, actions = sizes
    lanes = count * LANES
    return Block(
        aligned_zeros(lanes * reals, np.float64).reshape(count, reals, LANES),
        aligned_zeros(lanes * integers, np.int32).reshape(count, integers, LANES),
        aligned_zeros(lanes * cells, np.uint8).reshape(count, LANES, cells),
        aligned_zeros(lanes * observations, np.float32).reshape(count, observations, LANES),
        aligned_zeros(lanes * actions, np.float64).reshape(count, actions, LANES),
        aligned_zeros(lanes, np.float64).reshape(count, LANES),
        aligned_zeros(lanes, np.int32).reshape(count, LANES),
    )


@inline
def block_at(blocks: Block, index: int) -> Block:
    """Return one of the blocks from `new_blocks`. Call it only from `inline` functions."""
    return Block(
        blocks.reals[index],
        blocks.integers[index],
        blocks.cells[index],
        blocks.observations[index],
        blocks.actions[index],
        blocks.rewards[index],
        blocks.running[index],
    )


@inline
def copy_episode(source: Block, source_lane: int, target: Block, lane: int) -> None:
    """Copy one episode's state, which is much cheaper than laying out an arena again."""
    for row in range(len(target.reals)):
        target.reals[row, lane] = source.reals[row, source_lane]
    for row in range(len(target.integers)):
        target.integers[row, lane] = source.integers[row, source_lane]
    original, copy = source.cells[source_lane], target.cells[lane]
    for cell in range(len(copy)):
        copy[cell] = original[cell]
