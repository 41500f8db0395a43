"""Tasks whose rules are kernels. One set serves the `Env`, the `VectorEnv` and the rollout."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from neurula.core.arrays import Array
from neurula.core.block import Block, Sizes
from neurula.core.errors import InputError
from neurula.core.interface import Interface
from neurula.core.networks import Networks
from neurula.core.rollout import Rollout
from neurula.core.scene import Episode, Scene
from neurula.core.task import Task
from neurula.core.workers import ONE_CORE, Workers


class Rules(NamedTuple):
    """A task's three `@inline` kernels, and how much state they keep in a `Block`.

    Each gets `constants` first: a record of the task's `constants()`.

    - `reset(constants, block, lane, key)` sets all the state of one lane, from an int64 key alone.
    - `observe(constants, block)` writes `block.observations` from the state, and changes no state.
    - `step(constants, block)` applies `block.actions`, writes `block.rewards`, and clears
      `block.running` where an episode terminates. The caller applies the step limit.

    `observe` and `step` work on all lanes, with the vectors of `neurula.core.simd` or with a plain
    loop. What they do in a lane that is not running is ignored, but must stay within the arrays.
    Such a lane has always been reset at some time.
    """

    reset: Callable[[Any, Block, int, int], None]
    observe: Callable[[Any, Block], None]
    step: Callable[[Any, Block], None]
    reals: int = 0
    integers: int = 0
    ternary: bool = False  # A promise that observations are -1, 0 or 1: large networks run faster.


class CompiledTask(Task):
    """Subclass it with settings, `rules` and the two spaces."""

    rules: ClassVar[Rules]
    render_fps: ClassVar[int] = 30

    @property
    @abstractmethod
    def observation_space(self) -> spaces.Box:
        """A flat float32 box."""

    @property
    @abstractmethod
    def action_space(self) -> spaces.Space[Any]:
        """Discrete, MultiDiscrete, MultiBinary or Box."""

    @property
    def cells(self) -> int:
        """How many bytes of `block.cells` an episode needs."""
        return 0

    def constants(self) -> dict[str, bool | int | float]:
        """Return what the kernels read: by default, the subclass's numeric settings."""
        own = [key for key in type(self).model_fields if key not in Task.model_fields]
        values = {key: getattr(self, key) for key in own}
        return {key: value for key, value in values.items() if isinstance(value, int | float)}

    def read_state(self, episode: Episode) -> Any:
        """Return a copy of the state, for `env.unwrapped.state`: the reals, if that is all."""
        parts = {name: part.copy() for name, part in episode._asdict().items() if len(part)}
        return parts["reals"] if list(parts) == ["reals"] else parts

    def write_state(self, episode: Episode, state: Any) -> None:
        """Optional: check a user's state, which kernels will trust, and then put it in place."""
        raise InputError(f"The state of {self.name} cannot be set: it has no write_state method.")

    def draw(self, scene: Scene) -> Array:
        """Optional: return an RGB frame, for `rgb_array` and `human`. See `core.drawing`."""
        raise NotImplementedError

    def draw_text(self, scene: Scene) -> str:
        """Optional: return a frame for `ansi`."""
        raise NotImplementedError

    @cached_property
    def record(self) -> Array:
        """`constants()` as an array of one record, which is the form that kernels take."""
        values = self.constants() or {"unused": 0}
        dtype = np.dtype([(key, type(value)) for key, value in values.items()], align=True)
        return np.array([tuple(values.values())], dtype)

    @cached_property
    def sizes(self) -> Sizes:
        rules, interface = self.rules, self.interface
        return rules.reals, rules.integers, self.cells, interface.inputs, len(interface.controls)

    @cached_property
    def interface(self) -> Interface:
        return Interface(self.observation_space, self.action_space)

    @cached_property
    def rollout(self) -> Rollout:
        return Rollout(self.rules, self.record, self.sizes, self.interface)

    def run(
        self, networks: Networks, seeds: Array, limit: int, workers: Workers = ONE_CORE
    ) -> tuple[Array, Array]:
        return self.rollout(networks, seeds, limit, workers)

    def make_env(self, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
        from neurula.core.env import make_env  # That module builds on this one.

        return make_env(self, render_mode)

    def episode_bytes(self) -> int:
        return self.cells
