"""A batch of episodes of a compiled task: what the `Env` and the `VectorEnv` have in common."""

import collections
import itertools
from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np
import psutil

from neurula.core.arrays import Array, aligned_zeros
from neurula.core.batch_kernels import LEAVE, REFUSED, SPARE, kernels_for
from neurula.core.compiled_task import CompiledTask
from neurula.core.errors import InputError, unknown
from neurula.core.scene import Episode, Scene
from neurula.core.simd import LANES
from neurula.core.task import MAX_EPISODE_STEPS

KEYS = 2**63  # A seed below this is its own key.
_NO_CELLS = np.empty(0, np.uint8)


class ResetNeeded(InputError, gymnasium.error.ResetNeeded):
    """There is no episode to step, read or draw."""


def whole_number(name: str, value: Any, lowest: int, highest: float = np.inf) -> int:
    """Return an argument as an int, or explain what is wrong with it."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < lowest:
        raise InputError(f"{name} is {value!r}, but it should be a whole number from {lowest} up.")
    if value > highest:
        raise InputError(f"{name} is {value}, but it should be at most {highest}.")
    return int(value)


class Batch:
    """`count` episodes, which are truncated after `limit` steps if there is one."""

    def __init__(self, task: CompiledTask, count: int, limit: int | None) -> None:
        self.task, self.count, self._limit = task, count, limit or KEYS - 1
        self._kernels, self._inputs = kernels_for(task), task.interface.inputs
        self._constants = task.record.view(np.uint8)
        blocks = -(-count // LANES)
        needed = blocks * (self._kernels.layout.itemsize + LANES * task.cells)
        if needed > psutil.virtual_memory().available:
            raise InputError(
                f"num_envs is {count}, which needs {needed / 1e9:.1f} GB: more memory than is free."
            )
        self._memory = aligned_zeros(blocks * self._kernels.layout.itemsize, np.uint8)
        self._cells = np.zeros((blocks, LANES, task.cells), np.uint8)
        self._past: collections.deque[tuple[Array, Array]] = collections.deque(maxlen=0)
        self.started = False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_kernels": None}  # Pickled kernels would be compiled afresh.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _kernels=kernels_for(state["task"]))

    @property
    def _groups(self) -> Array:
        return self._memory.view(self._kernels.layout)

    @property
    def trail(self) -> int:
        """How many past states are kept for drawing."""
        return self._past.maxlen or 0

    @trail.setter
    def trail(self, steps: int) -> None:
        steps = whole_number("trail", steps, 0, MAX_EPISODE_STEPS)
        self._past = collections.deque(self._past, maxlen=steps)

    def restart(self, keys: Array) -> Array:
        """Start an episode for each key, and return everyone's observations, flat."""
        arrays = self._constants, self._memory, self._cells
        if not self.started:  # The rules step whole blocks, so spare lanes need a valid state too.
            lanes = len(self._cells) * LANES
            padded = np.pad(keys, (0, lanes - self.count), constant_values=SPARE)
            self._kernels.restart(*arrays, padded, np.empty(lanes * self._inputs, np.float32))
            self.started, keys = True, np.full(self.count, LEAVE)
        observations = np.empty(self.count * self._inputs, np.float32)
        self._kernels.restart(*arrays, keys, observations)
        return observations

    def advance(
        self, given: Any, shape: tuple[int, ...], rewards: Array, flags: Array
    ) -> tuple[Array, int]:
        """Step running episodes and restart ended ones, filling in `rewards` and `flags`.

        Return the flat observations, and a number that is positive if any episode ended.
        """
        try:
            actions = np.array(given, np.float64)
        except (TypeError, ValueError, OverflowError):
            raise self._bad_action(f"is {given!r}, which is not an array of numbers") from None
        if actions.shape != shape:
            raise self._bad_action(f"has shape {actions.shape}, expected {shape}")
        before = self._snapshot() if self._past.maxlen else None
        observations = np.empty(self.count * self._inputs, np.float32)
        ended = self._kernels.advance(
            self._constants,
            self._memory,
            self._cells,
            self._limit,
            actions.ravel(),
            observations,
            rewards,
            flags,
        )
        if ended == REFUSED:
            raise self._explain_refusal(actions.reshape(self.count, -1))
        if before:
            self._past.append(before)
        return observations, ended

    def _snapshot(self) -> tuple[Array, Array]:
        return self._groups["reals"].copy(), self._groups["integers"].copy()

    def _bad_action(self, problem: str) -> InputError:
        whose = "The action space" if self.count == 1 else "Each environment's action space"
        return InputError(f"The action {problem}. {whose} is {self.task.action_space}.")

    def _explain_refusal(self, actions: Array) -> InputError:
        clipped = self._groups["actions"].transpose(0, 2, 1).reshape(-1, actions.shape[1])
        continuous = isinstance(self.task.action_space, gymnasium.spaces.Box)
        wrong = np.isnan(actions) if continuous else actions != clipped[: self.count]
        index = np.argmax(wrong.any(axis=1) & self.running())
        whose = "" if self.count == 1 else f"of environment {index} "
        fault = "holds NaN" if np.isnan(actions[index]).any() else "is outside its space"
        return self._bad_action(f"{whose}is {actions[index].tolist()}, which {fault}")

    def running(self) -> Array:
        """Return which episodes have begun and not ended."""
        return self._groups["running"].ravel()[: self.count] != 0

    def apply(self, options: dict[str, Any], indices: Iterable[int]) -> Array:
        """Apply the options of `reset` to some episodes, and return the new flat observations."""
        for name, state in options.items():
            if name != "state":
                raise unknown("reset option", str(name), ["state"])
            for index in indices:
                self.task.write_state(self.episode(index), state)
        return self.restart(np.full(self.count, LEAVE))

    def episode(self, index: int) -> Episode:
        if not self.started:
            raise ResetNeeded("There is no episode yet. Call reset() first.")
        block, lane = divmod(index, LANES)
        group = self._groups[block]
        return Episode(
            group["reals"][:, lane], group["integers"][:, lane], self._cells[block, lane]
        )

    def scene(self, index: int) -> Scene:
        episode, (block, lane) = self.episode(index), divmod(index, LANES)
        group = self._groups[block]
        steps = int(group["steps"][lane])
        past = itertools.islice(self._past, max(len(self._past) - steps, 0), None)
        trail = [Episode(r[block, :, lane], i[block, :, lane], _NO_CELLS) for r, i in past]
        trail.append(episode._replace(cells=_NO_CELLS))
        action = group["actions"][:, lane] * (steps > 0)
        total, terminated = float(group["total"][lane]), bool(group["terminated"][lane])
        return Scene(episode, trail, action, steps, total, terminated)
