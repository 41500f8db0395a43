"""Any Gymnasium environment as a task."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import gymnasium
import numpy as np
import pydantic
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from neurula.core.errors import InputError
from neurula.core.plugin import Hints, setting
from neurula.core.randomness import Purpose, episode_seeds
from neurula.experiments.outside import probing
from neurula.experiments.outside.defaults import hints_for
from neurula.experiments.outside.global_random import seed_generators
from neurula.experiments.outside.naming import look_up
from neurula.experiments.outside.python_task import CALIBRATION_EPISODES, PythonTask
from neurula.experiments.outside.recipe import RECORDS, Env, Recipe, name_of, with_nulls
from neurula.experiments.outside.sharing import Player
from neurula.experiments.outside.stepping import Stepper
from neurula.experiments.outside.vector_stepping import VectorStepper, has_exact_vector_form


class _Facts(NamedTuple):
    spaces: tuple[gymnasium.Space[Any], gymnasium.Space[Any]]
    limit: int | None
    threshold: float | None


class GymTask(PythonTask):
    """Any Gymnasium environment.

    Args:
        env: An id, "module:id", "robot.py:RobotEnv", a class, a factory, or an environment to copy.
        wrappers: Functions from an environment to a wrapped one, innermost first.
        name: What results are reported under, in place of the id or the class's name.
        settings: The settings below. Any others are the environment's keyword arguments.
    """

    name: ClassVar[str] = "gymnasium"

    noisy: bool = setting(True, "Whether seeds differ. If not, one episode is enough.")
    reuse_envs: bool | None = setting(
        None, "Whether one environment may play many episodes; none finds out."
    )
    parallel_envs: int | None = setting(
        None, "Environments that a process steps side by side; none finds out.", ge=1, le=1024
    )
    vector_form: bool = setting(True, "Whether to step its own vector form, if that is exact.")
    _recipe: Recipe = pydantic.PrivateAttr()

    def __init__(
        self,
        env: Any,
        /,
        *,
        wrappers: Iterable[Callable[[Env], Env]] = (),
        name: str | None = None,
        **settings: Any,
    ) -> None:
        own = {key: settings.pop(key) for key in type(self).model_fields if key in settings}
        super().__init__(**own)
        recipe = env if isinstance(env, Recipe) else _recipe_for(env, wrappers, name)
        self._recipe = dataclasses.replace(recipe, kwargs={**recipe.kwargs, **_native(settings)})
        registered = getattr(recipe.source, "max_episode_steps", None)
        if isinstance(recipe.source, EnvSpec) and registered and "max_episode_steps" not in own:
            self.__dict__["max_episode_steps"] = registered  # A default, so not among `given()`.

    @classmethod
    def from_file(cls, spec: EnvSpec) -> Self:
        """Return the task that a saved file names. Its keyword arguments are not trusted."""
        return cls(dataclasses.replace(_recipe_for(spec, (), None), from_file=True))

    @property
    def id(self) -> str:
        return self._recipe.name

    @property
    def short_name(self) -> str:
        name = self.id.rpartition("/")[2]
        stem, _, version = name.rpartition("-v")
        return stem if stem and version.isdigit() else name

    @property
    def threshold(self) -> float | None:
        return self.facts.threshold

    @property
    def deterministic(self) -> bool:
        return not self.noisy

    @property
    def spaces(self) -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
        return self.facts.spaces

    @cached_property
    def facts(self) -> _Facts:
        """What only a built environment can tell."""
        self._recipe.check(type(self).model_fields)
        with contextlib.closing(self._recipe.make()) as env:
            limit, layer = None, env
            while isinstance(layer, gymnasium.Wrapper):
                limit = layer._max_episode_steps if isinstance(layer, TimeLimit) else limit
                layer = layer.env
            threshold = layer.spec.reward_threshold if layer.spec else None
            return _Facts((env.observation_space, env.action_space), limit, threshold)

    @cached_property
    def step_limit(self) -> int:
        """`max_episode_steps` if it was given, or else the environment's own."""
        own = self.facts.limit
        if "max_episode_steps" in self.model_fields_set:
            return self.max_episode_steps
        return own or probing.guess_step_limit(self._recipe)

    def given(self) -> dict[str, Any]:
        return {**super().given(), **self._recipe.kwargs}

    def replace(self, **changes: Any) -> Self:
        records = {key: changes.pop(key) for key in RECORDS if key in changes}
        own = {key: changes.pop(key) for key in type(self).model_fields if key in changes}
        kwargs = dict(self._recipe.kwargs)
        for key, value in _native(changes).items():
            if key not in kwargs or repr(value) != repr(kwargs[key]):  # Keep a literal "none".
                kwargs[key] = with_nulls(value)
        recipe = dataclasses.replace(self._recipe, kwargs=kwargs)
        recipe.check_records(records)
        return type(self)(recipe, **{**super().given(), **own})

    def options(self) -> dict[str, Any]:
        return {**super().options(), "max_episode_steps": self.step_limit, **self._recipe.options()}

    def hints(self) -> Hints:
        inputs = self.interface.inputs  # First, to explain an unsupported space before any play.
        return hints_for({"max_episode_steps": self.step_limit}, inputs)

    def calibrated(self, seed: int) -> Self:
        limit = self.step_limit
        task = self.replace(max_episode_steps=limit)
        if None not in (self.input_shift, self.input_scale, self.reuse_envs, self.parallel_envs):
            return task
        seeds = episode_seeds(seed, Purpose.OTHER, CALIBRATION_EPISODES)
        trials = limit, self.random_networks(seed), seeds, self.parallel_envs == 1
        return task.with_measured(**probing.measure(self._recipe, self.interface, *trials))

    def player_maker(self) -> Callable[[], Player]:
        seats, reuse = self.parallel_envs or probing.SEATS, self.reuse_envs is not False
        interface, limit = self.interface, self.step_limit
        is_vector = self.vector_form and has_exact_vector_form(self._recipe, limit)
        kind = VectorStepper if is_vector else Stepper
        return functools.partial(kind, self._recipe, interface, limit, seats, reuse)

    def make_env(self, render_mode: str | None = None) -> Env:
        limit = self.step_limit
        seeds_globals = self.parallel_envs == 1 and probing.draws_globally(self._recipe, limit)
        env = self._recipe.make(limit, render_mode)
        return _SeedsGlobalGenerators(env) if seeds_globals else env

    def __repr__(self) -> str:
        return f"<GymTask {self.id}>"


class _SeedsGlobalGenerators(gymnasium.Wrapper[Any, Any, Any, Any]):
    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            seed_generators(seed)
        return self.env.reset(seed=seed, options=options)


def _recipe_for(env: Any, wrappers: Any, name: str | None) -> Recipe:
    source = look_up(env) if isinstance(env, str) else env
    if not (callable(source) or isinstance(source, EnvSpec | gymnasium.Env)):
        raise InputError(
            f"The task is {env!r}. Give a name, a gymnasium.Env class or factory, or a Task."
        )
    if not isinstance(wrappers, list | tuple) or not all(map(callable, wrappers)):
        raise InputError(
            f"wrappers is {wrappers!r}. Give a list of wrapper classes, or of functions from an "
            "environment to a wrapped one."
        )
    if isinstance(source, gymnasium.Env):
        spec, fallback = source.unwrapped.spec, name_of(source.unwrapped)
    else:
        spec, fallback = source if isinstance(source, EnvSpec) else None, name_of(source)
    if spec is not None:  # Our own ids stand for the compiled tasks.
        fallback = f"{spec.name}Env" if spec.namespace == "neurula" else spec.id
    return Recipe(source, {}, tuple(wrappers), name or fallback)


def _native(kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments with NumPy's numbers as Python's, which is how a file gives them."""
    return {key: one.item() if isinstance(one, np.generic) else one for key, one in kwargs.items()}
