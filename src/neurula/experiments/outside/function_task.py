"""A plain Python function of a policy as a task."""

import functools
import inspect
import math
import numbers
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

import numpy as np
import pydantic
from gymnasium import Space
from gymnasium.spaces import Box

from neurula.core.arrays import Array
from neurula.core.errors import InputError
from neurula.core.interface import Interface
from neurula.core.plugin import Hints, setting
from neurula.core.policy import Policy
from neurula.core.randomness import Purpose, episode_seeds
from neurula.experiments.outside.defaults import hints_for
from neurula.experiments.outside.global_random import (
    UNUSED_SEED,
    borrowed_generators,
    generators_were_used,
    seed_generators,
)
from neurula.experiments.outside.python_task import (
    CALIBRATION_EPISODES,
    InputStatistics,
    PythonTask,
)
from neurula.experiments.outside.recipe import name_of
from neurula.experiments.outside.sharing import Episodes, Player

_MAX_SIZE = 1_000_000


class _Fitness(NamedTuple):
    function: Callable[..., Any]
    takes_seed: bool

    def __call__(self, policy: "_CountedPolicy", seed: int) -> float:
        try:
            score = self.function(policy, seed=seed) if self.takes_seed else self.function(policy)
        except _Diverged:
            return math.nan
        if isinstance(score, numbers.Real) or (np.shape(score) == () and hasattr(score, "item")):
            return float(score)
        code = getattr(self.function, "__code__", None)
        place = f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""
        raise TypeError(
            f"The fitness function {name_of(self.function)}{place} returned {score!r}, but it "
            "should return one number."
        )


class FunctionTask(PythonTask):
    """A function that takes a policy and returns a number, where more is better.

    Args:
        function: `function(policy)`, or `function(policy, seed)` if it has a parameter `seed`.
        inputs: How many numbers the policy is given, or their Gymnasium space.
        outputs: How many it returns, each in [-1, 1], or their Gymnasium space.
        name: What results are reported under, in place of the function's name.
    """

    name: ClassVar[str] = "function"

    noisy: bool | None = setting(None, "Whether a policy's score varies; none finds out.")
    _fitness: _Fitness = pydantic.PrivateAttr()
    _spaces: tuple[Space[Any], Space[Any]] = pydantic.PrivateAttr()
    _name: str = pydantic.PrivateAttr()

    def __init__(
        self,
        function: Callable[..., Any],
        /,
        inputs: int | Space[Any],
        outputs: int | Space[Any],
        *,
        name: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self._fitness = _Fitness(function, _takes_seed(function))
        self._spaces = _space("inputs", inputs, np.inf), _space("outputs", outputs, 1)
        self._name = name or name_of(function)

    @property
    def id(self) -> str:
        return self._name

    @property
    def short_name(self) -> str:
        return self._name

    @property
    def deterministic(self) -> bool:
        return self.noisy is False

    @property
    def spaces(self) -> tuple[Space[Any], Space[Any]]:
        return self._spaces

    def replace(self, **changes: Any) -> Self:
        for key in changes.keys() & {"inputs", "outputs", "name"}:
            raise InputError(f"task.{key} is not a setting. Give it to neurula.FunctionTask.")
        settings = {**self.given(), **changes}
        return type(self)(self._fitness.function, *self._spaces, name=self._name, **settings)

    def hints(self) -> Hints:
        return hints_for({}, self.interface.inputs)

    def calibrated(self, seed: int) -> Self:
        if None not in (self.input_shift, self.input_scale, self.noisy):
            return self
        networks, statistics = self.random_networks(seed), InputStatistics(self.interface)
        seeds = episode_seeds(seed, Purpose.OTHER, CALIBRATION_EPISODES).tolist()
        noisy = self._fitness.takes_seed

        def score(index: int, watch: Callable[[Any], None]) -> bytes:
            """Return the score and the last neuron values, which differ if any input did."""
            policy = _WatchedPolicy(networks, self.interface, index)
            policy.watch = watch
            seed_generators(seeds[index] if noisy else UNUSED_SEED)
            return np.append(self._fitness(policy, seeds[index]), policy.state).tobytes()

        with borrowed_generators():
            outcomes = []
            for index in range(len(seeds)):
                outcomes.append(score(index, statistics.add))
                noisy = noisy or generators_were_used()
            last = range(len(seeds) - 3, len(seeds))
            repeats = all(score(index, lambda _: None) == outcomes[index] for index in last)
        if not repeats:
            warnings.warn(
                f"{self._name} gives different scores for one policy and seed, so runs will not "
                "repeat. Give it a parameter `seed`, and draw all random numbers from that.",
                stacklevel=2,
            )
        return self.with_measured(**statistics.scaling(), noisy=noisy or not repeats)

    def player_maker(self) -> Callable[[], Player]:
        return functools.partial(_Caller, self._fitness, self.interface)

    def make_env(self, render_mode: str | None = None) -> NoReturn:
        raise NotImplementedError(f"{self._name} is a fitness function, and has no environment.")

    def __repr__(self) -> str:
        return f"<FunctionTask {self._name}>"


class _Diverged(Exception):
    """The function gave its policy NaN or infinity, which counts as a failed score."""


class _CountedPolicy(Policy):
    calls = 0

    def __call__(self, observation: Any) -> Any:
        self.calls += 1
        try:
            return Policy.__call__(self, observation)
        except InputError:
            if np.isfinite(self.interface.flatten(observation)).all():
                raise
            raise _Diverged from None


class _WatchedPolicy(_CountedPolicy):
    watch: Callable[[Any], None]

    def __call__(self, observation: Any) -> Any:
        self.watch(observation)
        return super().__call__(observation)


class _Caller:
    """A `Player` for which an episode is one call, and a step is one call of the policy."""

    def __init__(self, fitness: _Fitness, interface: Interface) -> None:
        self._fitness, self._interface = fitness, interface

    def play(self, episodes: Episodes) -> tuple[Array, Array]:
        scores, steps = np.empty(len(episodes.seeds)), np.empty(len(episodes.seeds), np.int64)
        seated = -1
        with borrowed_generators():
            for index, (player, seed) in enumerate(zip(*episodes[1:3], strict=True)):
                if player != seated:
                    policy, seated = (
                        _CountedPolicy(episodes.networks, self._interface, player),
                        player,
                    )
                policy.reset()
                policy.calls = 0
                seed_generators(int(seed))
                scores[index] = self._fitness(policy, int(seed))
                steps[index] = max(policy.calls, 1)
        return scores, steps

    def close(self) -> None:
        pass


def _takes_seed(function: Any) -> bool:
    try:
        signature = inspect.signature(function)
        seed = {"seed": 0} if "seed" in signature.parameters else {}
        signature.bind("policy", **seed)
    except TypeError:
        raise InputError(
            f"The fitness function is {function!r}. Give one that is called as function(policy), "
            "or as function(policy, seed) with that name for the seed."
        ) from None
    return bool(seed)


def _space(name: str, given: Any, bound: float) -> Space[Any]:
    if isinstance(given, Space):
        return given
    if not isinstance(given, numbers.Integral) or not 1 <= int(given) <= _MAX_SIZE:
        raise InputError(f"{name} is {given!r}. Give a size from 1 to {_MAX_SIZE:,}, or a space.")
    return Box(-bound, bound, (int(given),), np.float32)
