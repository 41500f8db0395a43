"""Any compiled task as a Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from neurula.core.arrays import Array
from neurula.core.batch import KEYS, ResetNeeded, whole_number
from neurula.core.batch_kernels import FOLLOW_ON, LEAVE
from neurula.core.compiled_task import CompiledTask
from neurula.core.env import TaskEnvironment
from neurula.core.errors import InputError, unknown

Seeds = int | Sequence[int | None] | Array | None


class CompiledVectorEnv(TaskEnvironment, VectorEnv[Array, Array, Array]):
    """Many episodes in one kernel call, with the results of `SyncVectorEnv` over `CompiledEnv`.

    It takes the arguments of `CompiledEnv`, and applies the task's step limit by itself.
    """

    def __init__(
        self,
        task: CompiledTask | None = None,
        *,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        trail: int = 0,
        **settings: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            names = [mode.value for mode in AutoresetMode]
            raise unknown("autoreset_mode", str(autoreset_mode), names) from None
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self._set_up(task, settings, self.num_envs, render_mode, trail, limited=True)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.single_observation_space = self.task.observation_space
        self.single_action_space = self.task.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._action_shape = self.action_space.shape or ()
        self._blocked = True  # Whether some episode waits for a reset that `step` will not give.

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start all episodes, or those in `options["reset_mask"]`, with seeds s, s + 1, ..."""
        options = dict(options or {})
        chosen = self._chosen(options.pop("reset_mask", None))
        observations = self._batch.restart(np.where(chosen, self._keys(seed), LEAVE))
        self._blocked = self.autoreset_mode is AutoresetMode.DISABLED and not (
            self._batch.running().all()
        )
        if options:
            observations = self._batch.apply(options, np.flatnonzero(chosen))
        if self.render_mode == "human":
            self.render()
        return observations.reshape(self.num_envs, -1), {}

    def _chosen(self, mask: Any) -> Array:
        if mask is None:
            return np.ones(self.num_envs, bool)
        mask = np.asarray(mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InputError(
                f"reset_mask is {mask.dtype} with shape {mask.shape}, expected bool with shape "
                f"({self.num_envs},)."
            )
        if not (self._batch.started or mask.all()):
            raise ResetNeeded("The first reset() must reset every environment: pass no reset_mask.")
        return mask

    def _keys(self, seed: Any) -> Array:
        if seed is not None and np.ndim(seed) == 0:
            first = whole_number("seed", seed, 0)
            super().reset(seed=first)
            offsets = np.arange(self.num_envs, dtype=np.uint64)
            return ((offsets + first % KEYS) % KEYS).astype(np.int64)
        if self._batch.started:
            keys = np.full(self.num_envs, FOLLOW_ON)
        else:
            keys = self.np_random.integers(KEYS, size=self.num_envs)
        if seed is not None:
            if len(seed) != self.num_envs:
                raise InputError(f"There are {len(seed)} seeds, but num_envs is {self.num_envs}.")
            for index, single in enumerate(seed):
                if single is not None:
                    keys[index] = whole_number("seed", single, 0) % KEYS
        return keys

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._blocked:
            raise self._explain_block()
        rewards, flags = np.empty(self.num_envs), np.empty((2, self.num_envs), np.uint8)
        observations, ended = self._batch.advance(actions, self._action_shape, rewards, flags)
        observations, flags = observations.reshape(self.num_envs, -1), flags.view(bool)
        terminated, truncated, infos = flags[0], flags[1], {}
        if ended and self.autoreset_mode is AutoresetMode.SAME_STEP:
            over = terminated | truncated
            infos = _final_infos(observations, over)
            observations = self._batch.restart(np.where(over, FOLLOW_ON, LEAVE))
            observations = observations.reshape(self.num_envs, -1)
        elif ended and self.autoreset_mode is AutoresetMode.DISABLED:
            self._blocked = True
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, infos

    def _explain_block(self) -> ResetNeeded:
        if not self._batch.started:
            return ResetNeeded("The episodes have not begun. Call reset() before step().")
        return ResetNeeded(
            f"The episode of environment {np.argmin(self._batch.running())} has ended, and "
            "autoreset is disabled. Call reset(options={'reset_mask': terminated | truncated})."
        )

    @property
    def state(self) -> Any:
        """A copy of every state: an array with a row each if they are arrays, else a list."""
        states = [self.task.read_state(self._batch.episode(i)) for i in range(self.num_envs)]
        return np.array(states) if isinstance(states[0], np.ndarray) else states

    def render(self) -> Any:
        """Return a frame per environment. The window of `human` shows the first."""
        if self.render_mode in ("human", None):
            return self._render(0)
        return tuple(map(self._render, range(self.num_envs)))

    def close_extras(self, **_: Any) -> None:
        self._window.close()


def _final_infos(observations: Array, over: Array) -> dict[str, Any]:
    final = np.full(len(over), None, object)
    final[over] = np.fromiter(observations[over], object, np.count_nonzero(over))
    return {"final_obs": final, "_final_obs": over, "final_info": {}, "_final_info": over.copy()}
