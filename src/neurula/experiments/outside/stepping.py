"""Stepping many Gymnasium environments side by side, under one network kernel."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from neurula.core.arrays import Array
from neurula.core.crew import Crew
from neurula.core.interface import Interface
from neurula.experiments.outside.global_random import (
    borrowed_generators,
    generators_were_used,
    seed_generators,
)
from neurula.experiments.outside.recipe import Env, Recipe
from neurula.experiments.outside.sharing import Episodes

_STEP_PARTS = "observation, reward, terminated, truncated, info"


class Stepper:
    """A `Player` with up to `seats` environments. A seat whose episode ends gets the next one."""

    def __init__(
        self, recipe: Recipe, interface: Interface, limit: int, seats: int, reuse: bool
    ) -> None:
        self._recipe, self._interface, self._limit = recipe, interface, limit
        self._seats, self._reuse = seats, reuse
        self._envs: dict[int, Env] = {}
        self._draws_globally = False

    def play(self, episodes: Episodes) -> tuple[Array, Array]:
        with borrowed_generators():
            if not self._draws_globally:
                results = self._play(episodes, self._seats)
                if not generators_were_used():
                    return results
                self._draws_globally = True  # Episodes took each other's draws, so start again.
            return self._play(episodes, seats=1)

    def close(self) -> None:
        while self._envs:
            self._envs.popitem()[1].close()

    def _play(self, episodes: Episodes, seats: int) -> tuple[Array, Array]:
        interface, count = self._interface, len(episodes.seeds)
        seats = max(1, min(seats, count))
        crew = Crew(episodes.networks, interface, seats)
        observations = np.zeros((seats, interface.inputs), np.float32)
        actions, split = _action_buffer(interface, seats)
        slots = _slots(interface, observations)
        returns, steps = np.empty(count), np.empty(count, np.int64)

        waiting = enumerate(zip(episodes.players.tolist(), episodes.seeds.tolist(), strict=True))
        stepping: dict[int, Callable[[Any], Any]] = {}  # By seat, each running episode's `step`.
        playing, began, deadline, totals = [0] * seats, [0] * seats, [0] * seats, [0.0] * seats
        tick = 0

        def refill(seat: int) -> None:
            following = next(waiting, None)
            if following is None:
                stepping.pop(seat, None)
                observations[seat] = 0
                return
            playing[seat], (player, seed) = following
            env, limit = peeled(self._env(seat), episodes.limit)
            if self._draws_globally:
                seed_generators(seed)
            observations[seat] = interface.flatten(first_observation(env, seed))
            crew.seat(seat, player)
            stepping[seat] = env.step
            began[seat], deadline[seat], totals[seat] = tick, tick + limit, 0.0

        def finish(seat: int, total: float) -> None:
            returns[playing[seat]], steps[playing[seat]] = total, tick - began[seat]
            refill(seat)

        for seat in range(seats):
            refill(seat)
        while stepping:
            all_finite = crew.respond(observations, actions)
            chosen, ended = split(), []
            running = stepping
            if not all_finite:  # Such an episode has failed, and its action means nothing.
                finite: Any = np.isfinite(observations).all(axis=1)
                running = {seat: step for seat, step in stepping.items() if finite[seat]}
                for seat in stepping.keys() - running.keys():
                    totals[seat] = math.nan
                    ended.append(seat)
            tick += 1
            for seat, step in running.items():
                answer = step(chosen[seat])
                try:
                    slots[seat], reward, terminated, truncated, _ = answer
                    totals[seat] += float(reward)
                except (TypeError, ValueError):
                    interface.flatten(checked_answer(self._envs[seat], answer)[0])  # Says why.
                    raise
                if terminated or truncated or tick == deadline[seat]:
                    ended.append(seat)
            for seat in ended:
                finish(seat, totals[seat])
        return returns, steps

    def _env(self, seat: int) -> Env:
        if not self._reuse and seat in self._envs:
            self._envs.pop(seat).close()
        if seat not in self._envs:
            self._envs[seat] = self._recipe.make(self._limit)
        return self._envs[seat]


def first_observation(env: Env, seed: int) -> Any:
    """Reset an environment, and explain if it does not answer as Gymnasium's do."""
    answer = env.reset(seed=seed)
    if not isinstance(answer, tuple) or len(answer) != 2:
        name = type(env.unwrapped).__name__
        raise TypeError(f"{name}.reset returned {answer!r}, not the pair: observation, info.")
    return answer[0]


def checked_answer(env: Env, answer: Any) -> tuple[Any, float, bool]:
    """Return the observation, the reward and whether it ended, from what `env.step` returned."""
    name = type(env.unwrapped).__name__
    if not isinstance(answer, tuple | list) or len(answer) != 5:
        raise TypeError(f"{name}.step returned {answer!r}, not: {_STEP_PARTS}.")
    observation, reward, terminated, truncated, _ = answer
    if reward is None or np.ndim(reward):
        raise TypeError(f"{name}.step gave the reward {reward!r}, but it should be one number.")
    return observation, float(reward), bool(terminated or truncated)


def peeled(env: Any, limit: int) -> tuple[Env, int]:
    """Take off outer wrappers that only check or count, and return the limit that then applies."""
    while type(env) in (TimeLimit, OrderEnforcing, PassiveEnvChecker):
        if type(env) is TimeLimit:
            limit = min(limit, env._max_episode_steps)
        env = env.env
    return env, limit


def _action_buffer(interface: Interface, seats: int) -> tuple[Array, Callable[[], Any]]:
    """Return an array for the crew to fill, and a way to read it as a `Policy`'s actions."""
    space: Any = interface.action_space
    actions = np.zeros((seats, len(interface.controls)))  # One type, so one kernel to compile.
    shaped = actions.reshape(seats, *space.shape)
    if isinstance(space, spaces.Discrete):
        return actions, lambda: shaped.astype(np.int64).tolist()
    if not space.shape:  # Indexing would give scalars.
        return actions, lambda: [np.array(action, space.dtype) for action in shaped]
    return actions, lambda: shaped.astype(space.dtype)  # A copy: environments may keep actions.


def _slots(interface: Interface, observations: Array) -> Any:
    """Return an object for which `slots[seat] = observation` fills that row of `observations`."""
    space = interface.observation_space
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return observations.reshape(len(observations), *space.shape)
    return _Flattener(interface, observations)


class _Flattener:
    def __init__(self, interface: Interface, observations: Array) -> None:
        self._flatten, self._observations = interface.flatten, observations

    def __setitem__(self, seat: int, observation: Any) -> None:
        self._observations[seat] = self._flatten(observation)
