"""The kernels that reset and step a batch of episodes with actions from Python.

Each array argument costs Numba about as much as a step does. So a block and its bookkeeping are
one record, and records travel as bytes, which Numba recognises faster than a structured type.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.core.block import Block, copy_episode
from neurula.core.compiled_task import CompiledTask, Rules
from neurula.core.interface import CHOICE, SWITCH
from neurula.core.jit import inline, kernel
from neurula.core.randomness import random_bits
from neurula.core.simd import LANES, bits, float64s, int32s, load, lowest_bit, store, where
from neurula.core.vector_math import clip

# In place of a key: derive one from the last, do not reset, or fill a lane that will never play.
FOLLOW_ON, LEAVE, SPARE = -1, -2, -3
REFUSED = -1  # From `advance`, in place of a count.

Bounds = tuple[tuple[float, float, bool], ...]  # Per action: lowest, highest, whether it is whole.


class BatchKernels(NamedTuple):
    layout: np.dtype[Any]
    restart: Callable[..., None]
    advance: Callable[..., int]


def kernels_for(task: CompiledTask) -> BatchKernels:
    """Return a task's kernels. Tasks that differ only in their constants share them."""
    bounds = tuple(
        (float(control["low"]), float(control["high"]), control["kind"] in (SWITCH, CHOICE))
        for control in task.interface.controls
    )
    return _compile(task.rules, task.record.dtype, task.interface.inputs, bounds)


def _layout(rules: Rules, inputs: int, controls: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("reals", "f8", (rules.reals, LANES)),
            ("integers", "i4", (rules.integers, LANES)),
            ("observations", "f4", (inputs, LANES)),
            ("actions", "f8", (controls, LANES)),
            ("rewards", "f8", (LANES,)),
            ("running", "i4", (LANES,)),  # Also cleared by the step limit.
            ("terminated", "i4", (LANES,)),
            ("key", "i8", (LANES,)),
            ("steps", "i8", (LANES,)),
            ("total", "f8", (LANES,)),
        ],
        align=True,
    )


@inline
def _block(group: Any, cells: Array) -> Block:
    """Slicing turns a record's fields into the ordinary arrays that the rules are compiled for."""
    return Block(
        group["reals"][:],
        group["integers"][:],
        cells,
        group["observations"][:],
        group["actions"][:],
        group["rewards"][:],
        group["running"][:],
    )


@functools.cache
def _compile(rules: Rules, record: np.dtype[Any], inputs: int, bounds: Bounds) -> BatchKernels:
    reset, observe, step = rules[:3]
    controls = len(bounds)
    layout = _layout(rules, inputs, controls)

    @inline
    def begin(constants: Any, group: Any, block: Block, lane: int, key: int) -> None:
        if key == FOLLOW_ON:
            _, key = random_bits(group["key"][lane])
        reset(constants, block, lane, key)
        group["key"][lane], group["running"][lane] = key, 1
        group["steps"][lane] = group["total"][lane] = group["terminated"][lane] = 0

    @inline
    def report(constants: Any, block: Block, first: int, observations: Array) -> None:
        observe(constants, block)
        for lane in range(min(LANES, len(observations) // inputs - first)):
            for row in range(inputs):
                position = np.uint64((first + lane) * inputs + row)  # Unsigned: never wraps around.
                observations[position] = block.observations[row, lane]

    @inline
    def restart_all(
        constants: Any, groups: Array, cells: Array, keys: Array, observations: Array
    ) -> None:
        for index in range(len(groups)):
            group, first = groups[index], index * LANES
            block = _block(group, cells[index])
            for lane in range(min(LANES, len(keys) - first)):
                if keys[first + lane] == SPARE:
                    copy_episode(block, 0, block, lane)
                elif keys[first + lane] != LEAVE:
                    begin(constants, group, block, lane, keys[first + lane])
            report(constants, block, first, observations)

    @inline
    def take_actions(groups: Array, actions: Array, count: int) -> bool:
        """Clip the actions into the blocks. Return whether all that will be used are valid."""
        invalid = 0
        for index in range(len(groups)):
            taken, first = groups[index]["actions"][:], index * LANES
            running = load(groups[index]["running"][:], 0) != 0
            for lane in range(min(LANES, count - first)):
                for row in range(controls):
                    taken[row, lane] = actions[np.uint64((first + lane) * controls + row)]
            for row in range(controls):
                low, high, whole = bounds[row]
                given = load(taken, row)
                action = clip(given, low, high)
                if whole:
                    action = float64s(int32s(action))
                invalid |= bits(running & (given != (action if whole else given)))
                store(taken, row, action)
        return invalid == 0

    @inline
    def advance_all(
        constants: Any, groups: Array, cells: Array, limit: int, results: tuple[Array, Array, Array]
    ) -> int:
        observations, rewards, flags = results
        count, ended = len(rewards), 0
        for index in range(len(groups)):
            group, first = groups[index], index * LANES
            block, lanes = _block(group, cells[index]), min(LANES, count - first)
            playing = load(block.running, 0) != 0
            step(constants, block)

            terminated = playing & (load(block.running, 0) == 0)
            steps = load(group["steps"][:], 0) + 1
            truncated = playing & (steps >= limit)
            reward = where(playing, load(block.rewards, 0), 0)
            store(block.rewards, 0, reward)
            store(block.running, 0, playing & ~(terminated | truncated))
            store(group["terminated"][:], 0, terminated)
            store(group["steps"][:], 0, steps)
            store(group["total"][:], 0, load(group["total"][:], 0) + reward)
            if lanes == LANES:
                store(rewards, index, reward)
                store(flags[0], index, terminated)
                store(flags[1], index, truncated)
            else:
                for lane in range(lanes):
                    rewards[first + lane] = block.rewards[lane]
                    flags[0, first + lane] = bits(terminated) >> lane & 1
                    flags[1, first + lane] = bits(truncated) >> lane & 1
            ended += bits(terminated | truncated) != 0

            waiting = ~bits(playing) & ((1 << lanes) - 1)
            while waiting:
                begin(constants, group, block, lowest_bit(waiting), FOLLOW_ON)
                waiting &= waiting - 1
            report(constants, block, first, observations)
        return ended

    @kernel
    def restart(
        constants: Array, memory: Array, cells: Array, keys: Array, observations: Array
    ) -> None:
        """Start an episode for each key, and write everyone's observations, flat."""
        restart_all(constants.view(record)[0], memory.view(layout), cells, keys, observations)

    @kernel
    def advance(
        constants: Array,
        memory: Array,
        cells: Array,
        limit: int,
        actions: Array,
        observations: Array,
        rewards: Array,
        flags: Array,
    ) -> int:
        """Step each running episode, and restart the others. `flags` is (2, episodes).

        Return a positive number if any ended, or `REFUSED`, with no episode changed.
        """
        groups = memory.view(layout)
        if not take_actions(groups, actions, len(rewards)):
            return REFUSED
        results = observations, rewards, flags
        return advance_all(constants.view(record)[0], groups, cells, limit, results)

    return BatchKernels(layout, restart, advance)
