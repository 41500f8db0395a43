"""Short trials that show how an environment may be played, and what its inputs are like."""

import contextlib
import copy
import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from neurula.core.arrays import Array
from neurula.core.errors import InputError
from neurula.core.interface import Interface
from neurula.core.networks import Networks
from neurula.core.policy import Policy
from neurula.experiments.outside.global_random import (
    borrowed_generators,
    generators_were_used,
    seed_generators,
)
from neurula.experiments.outside.python_task import InputStatistics
from neurula.experiments.outside.recipe import Env, Recipe
from neurula.experiments.outside.stepping import checked_answer, first_observation, peeled

SEATS = 16
_ENDLESS_STEPS = 5000  # An episode that lasts this long under random actions may never end.
_TRACE_STEPS = 100
_CALIBRATION_STEPS = 1000  # Of each episode.


def guess_step_limit(recipe: Recipe) -> int:
    """Return a generous limit for an environment that has none, if its episodes do end."""
    advice = "Set one, as in --set task.max_episode_steps=500 or max_episode_steps=500."
    with borrowed_generators(), recipe.make() as env:
        lengths = []
        for seed in range(3):
            seed_generators(seed)
            lengths.append(sum(1 for _ in itertools.islice(_at_random(env, seed), _ENDLESS_STEPS)))
            if lengths[-1] == _ENDLESS_STEPS:
                raise InputError(
                    f"{recipe.name} has no step limit, and an episode was still going after "
                    f"{_ENDLESS_STEPS:,} steps. {advice}"
                )
    limit = max(1000, 10 * (max(lengths) - 1))
    if len(set(lengths)) > 1:  # Equal lengths show that it counts its own steps.
        message = f"{recipe.name} has no step limit, so episodes are cut at {limit:,} steps."
        warnings.warn(f"{message} {advice}", stacklevel=2)
    return limit


def draws_globally(recipe: Recipe, limit: int) -> bool:
    """Return whether a short trial draws from `random` or `numpy.random`."""
    with borrowed_generators(), contextlib.closing(recipe.make(limit)) as env:
        for _ in itertools.islice(_at_random(env, 0), _TRACE_STEPS):
            pass
        return generators_were_used()


def measure(
    recipe: Recipe, interface: Interface, limit: int, networks: Networks, seeds: Array, alone: bool
) -> dict[str, Any]:
    """Return the settings `input_shift`, `input_scale`, `reuse_envs` and `parallel_envs`.

    One episode is traced on a new environment. If it goes differently after other episodes, the
    environment keeps state across resets. If it does beside another copy, copies share state.
    With `alone`, no two copies ever exist at once.
    """
    seed = int(seeds[0])

    def trace(env: Env, neighbour: Env | None = None) -> list[bytes]:
        seed_generators(seed)
        moments: list[bytes] = []
        beside = iter(()) if neighbour is None else _at_random(neighbour, seed + 1)
        for observation, reward in itertools.islice(_at_random(env, seed), _TRACE_STEPS):
            moments.append(np.append(interface.flatten(observation), reward).tobytes())
            next(beside, None)
        return moments

    statistics = InputStatistics(interface)
    with borrowed_generators():
        with recipe.make(limit) as env:
            first = trace(env)
            for index, other in enumerate(seeds.tolist()):
                _watch(env, Policy(networks, interface, index), other, statistics)
            reusable = trace(env) == first
        with contextlib.ExitStack() as stack:
            env = stack.enter_context(recipe.make(limit))
            neighbour = None if alone else stack.enter_context(recipe.make(limit))
            is_shared = neighbour is not None and neighbour.unwrapped is env.unwrapped
            separate = not is_shared and trace(env, neighbour) == first
        if not separate:
            with recipe.make(limit) as env:
                if trace(env) != first:
                    warnings.warn(
                        f"{recipe.name} gives different episodes for one seed, so runs will not "
                        "repeat. Call super().reset(seed=seed), and draw from self.np_random.",
                        stacklevel=2,
                    )
                    reusable = True  # New copies would not help.
    seats = SEATS if separate else 1
    return {**statistics.scaling(), "reuse_envs": reusable, "parallel_envs": seats}


def _at_random(env: Env, seed: int) -> Iterator[tuple[Any, float]]:
    """Yield the observations and rewards of an episode of random actions, from its start."""
    actions = copy.deepcopy(env.action_space)
    actions.seed(seed)
    env, limit = peeled(env, _ENDLESS_STEPS)  # A wrapper would trip on a bad answer, unexplained.
    yield first_observation(env, seed), 0.0
    for _ in range(limit):
        observation, reward, ended = checked_answer(env, env.step(actions.sample()))
        yield observation, reward
        if ended:
            return


def _watch(env: Env, policy: Policy, seed: int, statistics: InputStatistics) -> None:
    seed_generators(seed)
    observation = first_observation(env, seed)
    for _ in range(_CALIBRATION_STEPS):
        flat = policy.interface.flatten(observation)
        if not np.isfinite(flat).all():
            return
        statistics.add(observation)
        observation, _, ended = checked_answer(env, env.step(policy(observation)))
        if ended:
            return
