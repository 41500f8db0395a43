"""How to build an environment, and how much of that a settings file can hold."""

import copy
import dataclasses
import difflib
import functools
import inspect
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import TimeLimit

from neurula.core.errors import InputError, unknown
from neurula.experiments.outside.global_random import borrowed_generators
from neurula.experiments.outside.naming import NAME_AGAIN

Env = gymnasium.Env[Any, Any]
RECORDS = ("wrappers", "objects")  # Settings that only describe code, which no file can hold.
# Elsewhere, text might name a module or a file to load.
_TEXT_IS_DATA = tuple(f"gymnasium.envs.{kind}" for kind in ("toy_text", "classic_control", "box2d"))


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A spec, class, factory or environment to copy, with its keyword arguments and wrappers."""

    source: Any
    kwargs: Mapping[str, Any]
    wrappers: tuple[Callable[[Env], Env], ...]
    name: str
    from_file: bool = False

    def make(self, limit: int | None = None, render_mode: str | None = None) -> Env:
        """Return a new environment. As in `gym.make`, the step limit is inside the wrappers."""
        with borrowed_generators(0):  # So that a constructor's draws are the same in each copy.
            try:
                env = self._make_bare(limit, render_mode)
            except gymnasium.error.DependencyNotInstalled as error:
                raise InputError(f"{self.name} cannot be built: {error}") from None
            except TypeError as error:
                for key in self.kwargs:
                    if f"unexpected keyword argument {key!r}" in str(error):
                        raise unknown("task setting", key, ()) from None
                raise
            for wrapper in self.wrappers:
                env = _checked(wrapper(env), f"The wrapper {describe(wrapper)}")
            return env

    @property
    def has_vector_form(self) -> bool:
        spec = self.source
        is_bare = isinstance(spec, EnvSpec) and not (self.wrappers or spec.additional_wrappers)
        return is_bare and spec.vector_entry_point is not None

    def make_vector(self, members: int, limit: int) -> Any:
        """Return the vector form that is registered with the environment."""
        return gymnasium.make_vec(
            self.source, members, "vector_entry_point", max_episode_steps=limit, **self.kwargs
        )

    def __getstate__(self) -> dict[str, Any]:
        """Send a spec's class rather than its name, which another machine may fail to import."""
        if not isinstance(self.source, EnvSpec):
            return vars(self)
        spec = dataclasses.replace(self.source, entry_point=self._creator())
        return vars(self) | {"source": spec}

    def check(self, settings: Collection[str]) -> None:
        """Refuse keyword arguments that do not fit. A typo may also have meant other `settings`."""
        for key, value in self.kwargs.items():
            if self.from_file and _has_text(value) and not self._takes_as_data(key):
                raise InputError(
                    f"task.{key} is text, which {self.name} might take as code or a file to load, "
                    f"and a saved file never chooses code to run. {NAME_AGAIN}."
                )
        parameters = inspect.signature(self._creator()).parameters.values()
        named = {one.name: one.default for one in parameters if "VAR" not in one.kind.name}
        takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters)
        known = [*named, *settings]
        for key, value in self.kwargs.items():
            if key not in named:
                if not takes_any or difflib.get_close_matches(key, settings, cutoff=0.9):
                    raise unknown("task setting", key, known)
            elif isinstance(value, str) and isinstance(named[key], float | bool):
                raise InputError(f"task.{key} is {value!r}. Give a value such as {named[key]}.")
        given = {*self.kwargs, *(self.source.kwargs if isinstance(self.source, EnvSpec) else ())}
        for key, default in named.items():
            if default is inspect.Parameter.empty and key not in given:
                raise InputError(
                    f"{self.name} needs the argument {key!r}: set task.{key}. If it is a fitness "
                    "function rather than an environment's factory, use neurula.FunctionTask."
                )

    def options(self) -> dict[str, Any]:
        """Return the arguments that files hold exactly, and a record of all the rest."""
        plain = {key: value for key, value in self.kwargs.items() if _is_plain(value)}
        objects = sorted(key for key in self.kwargs if key not in plain)
        if not isinstance(self.source, EnvSpec) and self.name in gymnasium.registry:
            objects.append("env")  # Or the registered one would be rebuilt in its place.
        records = {"wrappers": [describe(one) for one in self.wrappers], "objects": objects}
        return {**plain, **{key: record for key, record in records.items() if record}}

    def check_records(self, records: Mapping[str, Any]) -> None:
        """Refuse to stand in for a task that had other wrappers, or objects that this lacks."""
        own = self.options()
        for key, record in records.items():
            if record != own.get(key, []):
                raise InputError(
                    f"task.{key} is {record!r}, but {self.name} now has {own.get(key, 'none')}. "
                    f"Settings only record code, and never choose it. {NAME_AGAIN}, as a "
                    f"neurula.GymTask with those {key}."
                )

    def _make_bare(self, limit: int | None, render_mode: str | None) -> Env:
        kwargs = {**self.kwargs, **({"render_mode": render_mode} if render_mode else {})}
        if isinstance(self.source, EnvSpec):
            spec = dataclasses.replace(self.source, kwargs={**self.source.kwargs, **kwargs})
            return gymnasium.make(spec, limit, disable_env_checker=True)
        creator = self._creator()
        if render_mode and "render_mode" not in inspect.signature(creator).parameters:
            del kwargs["render_mode"]
        env = _checked(creator(**kwargs), self.name)
        if render_mode and env.render_mode is None:
            env.unwrapped.render_mode = render_mode
        return TimeLimit(env, limit) if limit else env

    def _creator(self) -> Any:
        source = self.source
        if isinstance(source, gymnasium.Env):
            return lambda: copy.deepcopy(source)
        creator = source.entry_point if isinstance(source, EnvSpec) else source
        if not isinstance(creator, str):
            return creator
        try:
            return load_env_creator(creator)
        except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
            raise InputError(f"{self.name} cannot be built: {error}") from error

    def _takes_as_data(self, key: str) -> bool:
        home = getattr(self._creator(), "__module__", "")
        return key != "render_mode" and home.startswith(_TEXT_IS_DATA)


def name_of(code: Any) -> str:
    """Return the name of a function, a class or an object's class."""
    if isinstance(code, functools.partial):
        return name_of(code.func)
    return str(getattr(code, "__name__", type(code).__name__)).strip("<>")


def describe(code: Any) -> str:
    """Return `name_of`, with the plain keyword arguments of a `functools.partial`."""
    keywords = code.keywords if isinstance(code, functools.partial) else {}
    shown = [f"{key}={value!r}" for key, value in sorted(keywords.items()) if _is_plain(value)]
    return name_of(code) + (f"({', '.join(shown)})" if shown else "")


def with_nulls(value: Any) -> Any:
    """Return a setting with None for each "none", which is how TOML has to write it."""
    if type(value) is dict:
        return {key: with_nulls(item) for key, item in value.items()}
    if type(value) is list:
        return [with_nulls(item) for item in value]
    return None if isinstance(value, str) and value == "none" else value


def _is_plain(value: Any) -> bool:
    """Whether a value comes back from TOML and JSON as it was."""
    if type(value) is dict:
        return all(type(key) is str and _is_plain(item) for key, item in value.items())
    if type(value) is list:
        return all(map(_is_plain, value))
    if type(value) is str:
        return value != "none"
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (bool, int)


def _has_text(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_has_text, value))
    return isinstance(value, str | dict)


def _checked(env: Any, maker: str) -> Env:
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"{maker} gave {env!r}, but it should give one gymnasium.Env.")
    for space in ("observation_space", "action_space"):
        if not isinstance(getattr(env, space, None), gymnasium.Space):
            raise InputError(f"{maker} has no {space}. Set it to one of gymnasium.spaces.")
    return env
