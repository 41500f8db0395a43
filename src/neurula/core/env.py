"""Any compiled task as a Gymnasium environment."""

from typing import Any, ClassVar

import gymnasium
import numpy as np

from neurula.core.arrays import Array
from neurula.core.batch import KEYS, Batch, ResetNeeded, whole_number
from neurula.core.batch_kernels import FOLLOW_ON
from neurula.core.compiled_task import CompiledTask
from neurula.core.errors import InputError, unknown
from neurula.core.task import Task
from neurula.core.window import Window

_FOLLOW_ON = np.array([FOLLOW_ON])


def _metadata(task_class: type[CompiledTask]) -> dict[str, Any]:
    modes = []
    if task_class.draw is not CompiledTask.draw:
        modes += ["human", "rgb_array"]
    if task_class.draw_text is not CompiledTask.draw_text:
        modes += ["ansi"]
    return {"render_modes": modes, "render_fps": task_class.render_fps}


class TaskEnvironment:
    """What the single and the vector form share: their arguments, and rendering."""

    task_class: ClassVar[type[CompiledTask]]
    metadata: dict[str, Any]
    render_mode: str | None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "task_class" in vars(cls):  # `gymnasium.make` reads the modes before it builds anything.
            cls.metadata = {**cls.metadata, **_metadata(cls.task_class)}

    def _set_up(
        self,
        task: CompiledTask | None,
        settings: dict[str, Any],
        count: int,
        render_mode: str | None,
        trail: int,
        *,
        limited: bool,
    ) -> None:
        """Check the arguments. Unless they give a step limit, the task's applies if `limited`."""
        limit = settings.get("max_episode_steps")
        if limit is None or limit == -1:  # Gymnasium writes "no limit" as -1.
            limited &= limit is None
            settings.pop("max_episode_steps", None)
        task_class = self.task_class if task is None else type(task)
        known = task_class.model_fields.keys() - Task.model_fields.keys()
        known |= {"max_episode_steps", "render_mode", "trail"}
        for name in settings.keys() - known:
            if name in Task.model_fields:
                raise InputError(f"task.{name} is a setting of training, not of the environment.")
            raise unknown(f"{task_class.name} argument", name, known)
        if task is None:
            task = task_class(**settings)
        self.task = task.replace(**settings) if settings else task

        self.metadata = {**self.metadata, **_metadata(task_class)}
        modes = self.metadata["render_modes"]
        if render_mode is not None and render_mode not in modes:
            if not modes:
                raise InputError(f"{task.name} cannot be rendered: it has no draw method.")
            raise unknown("render mode", str(render_mode), modes)
        self.render_mode = render_mode
        self._window = Window(task.render_fps)
        limited |= "max_episode_steps" in settings
        self._batch = Batch(self.task, count, self.task.max_episode_steps if limited else None)
        self.trail = trail

    @property
    def trail(self) -> int:
        """How many past steps the frames show. It can be changed at any time."""
        return self._batch.trail

    @trail.setter
    def trail(self, steps: int) -> None:
        self._batch.trail = steps

    def _render(self, index: int) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("Nothing to render: pass a render_mode, such as 'rgb_array'.")
            return None
        scene = self._batch.scene(index)
        if self.render_mode == "ansi":
            return self.task.draw_text(scene)
        frame = self.task.draw(scene)
        return self._window.show(frame) if self.render_mode == "human" else frame


class CompiledEnv(TaskEnvironment, gymnasium.Env[Array, Any]):
    """One episode at a time. `reset(seed=s)` starts the episode that the rollout plays for s.

    Pass a task, or subclass this with a `task_class` to have something to register. Keyword
    arguments are the task's settings. The environment truncates only if it is given
    `max_episode_steps`, which `gymnasium.make` keeps for its own `TimeLimit`.
    """

    def __init__(
        self,
        task: CompiledTask | None = None,
        *,
        render_mode: str | None = None,
        trail: int = 0,
        **settings: Any,
    ) -> None:
        self._set_up(task, settings, 1, render_mode, trail, limited=False)
        self.observation_space = self.task.observation_space
        self.action_space = self.task.action_space
        self._action_shape = self.action_space.shape or ()
        self._reward, self._flags = np.zeros(1), np.zeros((2, 1), np.uint8)
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start an episode, from `options["state"]` if there is one."""
        keys = _FOLLOW_ON
        if seed is not None:
            seed = whole_number("seed", seed, 0)
            super().reset(seed=seed)
            keys = np.array([seed % KEYS])
        elif not self._batch.started:
            keys = self.np_random.integers(KEYS, size=1)
        self._running = False  # Until the options have been accepted.
        observation = self._batch.restart(keys)
        if options:
            observation = self._batch.apply(options, [0])
        self._running = True
        if self.render_mode == "human":
            self.render()
        return observation, {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._running:
            when = "has ended" if self._batch.started else "has not begun"
            raise ResetNeeded(f"The episode {when}. Call reset() before step().")
        observation, ended = self._batch.advance(
            action, self._action_shape, self._reward, self._flags
        )
        terminated = truncated = False
        if ended:
            self._running = False
            terminated, truncated = self._flags.item(0) != 0, self._flags.item(1) != 0
        if self.render_mode == "human":
            self.render()
        return observation, self._reward.item(), terminated, truncated, {}

    @property
    def state(self) -> Any:
        """A copy of the episode's state. Assign to it, or pass it to `reset`, to set one."""
        return self.task.read_state(self._batch.episode(0))

    @state.setter
    def state(self, state: Any) -> None:
        self.task.write_state(self._batch.episode(0), state)

    def render(self) -> Any:
        return self._render(0)

    def close(self) -> None:
        self._window.close()


def make_env(task: CompiledTask, render_mode: str | None = None, trail: int = 0) -> CompiledEnv:
    """Return a task's environment, with its step limit. The task need not be registered."""
    limit = task.max_episode_steps
    return CompiledEnv(task, render_mode=render_mode, trail=trail, max_episode_steps=limit)
