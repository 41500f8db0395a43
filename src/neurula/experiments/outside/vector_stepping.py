"""Playing episodes in an environment's own vector form, where that gives the very same episodes.

A vector form has one seed for all its members, so it cannot start the episodes that we want. If
it keeps a `state` with a column per member, as CartPole's does, they are copied in from the plain
environment.
"""

import copy
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from neurula.core.arrays import Array
from neurula.core.crew import Crew
from neurula.experiments.outside.recipe import Recipe
from neurula.experiments.outside.sharing import Episodes
from neurula.experiments.outside.stepping import Stepper

_FEWEST, _MOST = 12, 1024  # Members. With fewer, NumPy's cost per call outweighs the gain.
_TRIAL_SEEDS, _TRIAL_STEPS = 8, 100


class VectorStepper(Stepper):
    """A `Player` for an environment that has passed `has_exact_vector_form`."""

    def play(self, episodes: Episodes) -> tuple[Array, Array]:
        count = len(episodes.seeds)
        if count < _FEWEST:
            return super().play(episodes)
        groups = np.array_split(np.arange(count), -(-count // _MOST))
        returns, steps = zip(*(self._play_group(episodes, group) for group in groups), strict=True)
        return np.concatenate(returns), np.concatenate(steps)

    def _play_group(self, episodes: Episodes, group: Array) -> tuple[Array, Array]:
        interface, count = self._interface, len(group)
        space: Any = interface.action_space
        crew = Crew(episodes.networks, interface, count)
        for seat, player in enumerate(episodes.players[group].tolist()):
            crew.seat(seat, player)
        actions = np.zeros((count, len(interface.controls)))
        shaped = actions.reshape(count, *space.shape)
        returns, steps, running = np.zeros(count), np.zeros(count, np.int64), np.ones(count, bool)

        with _started(self._recipe, self._env(0), episodes.seeds[group], self._limit) as start:
            members, observations = start
            for _ in range(min(episodes.limit, self._limit)):
                flat = np.ascontiguousarray(observations, np.float32).reshape(count, -1)
                steps += running
                if not crew.respond(flat, actions):
                    failed = running & ~np.isfinite(flat).all(axis=1)
                    returns[failed], running[failed] = math.nan, False
                observations, rewards, terminated, truncated, _ = members.step(
                    shaped.astype(space.dtype)
                )
                np.add(returns, rewards, out=returns, where=running)
                running &= ~(terminated | truncated)
                if not np.count_nonzero(running):
                    break
        return returns, steps


def has_exact_vector_form(recipe: Recipe, limit: int) -> bool:
    """Return whether both forms agree bit for bit, states included, on some random episodes."""
    if not recipe.has_vector_form:
        return False
    try:
        with closing(recipe.make(limit)) as env:
            return all(_agree(recipe, env, seed, limit) for seed in range(_TRIAL_SEEDS))
    except Exception:  # Most vector forms have no such `state`, and may fail in any way.
        return False


def _agree(recipe: Recipe, env: Any, seed: int, limit: int) -> bool:
    space = copy.deepcopy(env.action_space)
    space.seed(seed)
    with _started(recipe, env, np.array([seed, seed]), limit) as (members, _):
        for _ in range(_TRIAL_STEPS):
            action = space.sample()
            alone = *env.step(action)[:4], env.unwrapped.state
            together = *members.step(np.array([action, action]))[:4], members.unwrapped.state.T
            if not all(np.array_equal(a, b[1]) for a, b in zip(alone, together, strict=True)):
                return False
            if alone[2] or alone[3]:
                break
    return True


@contextmanager
def _started(recipe: Recipe, env: Any, seeds: Array, limit: int) -> Iterator[tuple[Any, Array]]:
    """Give a vector form whose members are where `env.reset` puts each seed, and what they see."""
    distinct, which = np.unique(seeds, return_inverse=True)
    starts = [
        (np.array(env.reset(seed=seed)[0]), np.array(env.unwrapped.state))
        for seed in distinct.tolist()
    ]
    observations, states = (np.array(column)[which] for column in zip(*starts, strict=True))
    with closing(recipe.make_vector(len(seeds), limit)) as members:
        members.reset(seed=0)
        members.unwrapped.state[:] = states.T
        yield members, observations
