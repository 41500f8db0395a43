"""One episode of a champion's controller, played through the task's environment and recorded."""

import contextlib
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from neurula.core.arrays import Array
from neurula.core.env import CompiledEnv
from neurula.core.errors import InputError
from neurula.core.randomness import Purpose, episode_seeds
from neurula.core.task import Task
from neurula.experiments.champion import Controller

_CANDIDATES = 31  # Held-out episodes among which a typical one is sought.
_CANDIDATE_STEPS = 1_000_000  # Fewer are tried if episodes can be long.


class NoEnvironment(InputError):
    """The task scores networks, but has no environment to play an episode in."""


class NoPictures(InputError):
    """The task's environment cannot draw itself."""


class Outcome(NamedTuple):
    """How a whole episode goes."""

    seed: int
    total: float  # The return.
    steps: int


class Moment(NamedTuple):
    """An episode after `steps` steps. At the start there is no action, and all is silent."""

    steps: int
    observation: Array  # Flat and unscaled: the one that the last action answered.
    neurons: Array  # The rows of `Policy.network`.
    action: Any
    reward: float
    render: Callable[[], Any]  # Draws the scene, until the next moment is asked for.


@dataclass(frozen=True, eq=False)
class Recording:
    """The first steps of an episode, a row per step, and the outcome of all of it."""

    outcome: Outcome
    observations: Array  # Flat and unscaled. Row i is what action i answered.
    neurons: Array
    actions: Array  # Flat.
    rewards: Array
    input_names: tuple[str, ...]
    neuron_names: tuple[str, ...]  # Outputs first, and only the neurons that they depend on.
    frames: dict[int, Array]  # RGB, by the number of steps taken.


def outcome_of(controller: Controller, task: Task, seed: int) -> Outcome:
    """Return how the episode of `env.reset(seed=seed)` goes, by the task's fastest way."""
    return _outcomes(controller, task, np.array([seed], np.int64))[0]


def typical_outcome(controller: Controller, task: Task, run_seed: int) -> Outcome:
    """Return the one with the median return among the first few held-out episodes of a run."""
    count = min(_CANDIDATES, max(3, _CANDIDATE_STEPS // task.max_episode_steps))
    seeds = episode_seeds(run_seed, Purpose.HELD_OUT, 1 if task.deterministic else count)
    outcomes = _outcomes(controller, task, seeds)
    return outcomes[np.argsort([one.total for one in outcomes], stable=True)[(len(seeds) - 1) // 2]]


def _outcomes(controller: Controller, task: Task, seeds: Array) -> list[Outcome]:
    totals, steps = task.run(controller.network, seeds, task.max_episode_steps)
    return list(map(Outcome, seeds.tolist(), totals[0].tolist(), steps[0].tolist()))


@contextlib.contextmanager
def environment(task: Task, *, pictures: bool, trail: int = 0) -> Iterator[gymnasium.Env[Any, Any]]:
    """Open a task's environment, or raise `NoEnvironment` or `NoPictures`.

    The built-in tasks draw the last `trail` steps as a trail.
    """
    try:
        env = task.make_env()
    except NotImplementedError:
        raise NoEnvironment(f"{task.id} has no environment to play an episode in.") from None
    if pictures:
        env.close()
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise NoPictures(f"{task.id} cannot draw itself: it has no rgb_array render mode.")
        env = task.make_env("rgb_array")
        if isinstance(env.unwrapped, CompiledEnv):
            env.unwrapped.trail = trail
    with env:
        try:
            yield env
        except gymnasium.error.DependencyNotInstalled as error:
            raise NoPictures(f"{task.id} cannot draw itself: {error}") from None


def play(controller: Controller, env: gymnasium.Env[Any, Any], seed: int) -> Iterator[Moment]:
    """Yield the start of an episode, and then each step. Nothing is kept."""
    policy, flatten = controller.policy(), controller.interface.flatten
    observation, _ = env.reset(seed=seed)
    yield Moment(0, flatten(observation).copy(), policy.state, None, 0.0, env.render)
    steps, ended = 0, False
    while not ended:
        seen, action = flatten(observation).copy(), policy(observation)
        observation, reward, terminated, truncated, _ = env.step(action)
        steps, ended = steps + 1, terminated or truncated
        yield Moment(steps, seen, policy.state, action, float(reward), env.render)


def record(
    controller: Controller,
    task: Task,
    outcome: Outcome,
    *,
    steps: int = 2000,
    frames: Container[int] = (),
    trail: int = 0,
) -> Recording:
    """Record up to `steps` steps of the episode that `outcome_of` or `typical_outcome` gave.

    `frames` says after how many steps to draw the scene, as in `(0, outcome.steps)`. Raises
    `NoEnvironment`, or `NoPictures` if frames are asked of a task that has none.
    """
    moments, pictures = [], {}
    with environment(task, pictures=bool(frames), trail=trail) as env:
        for moment in play(controller, env, outcome.seed):
            moments.append(moment)
            if moment.steps in frames:
                pictures[moment.steps] = np.array(moment.render())
            if moment.steps >= steps:
                break
    taken = moments[1:]
    return Recording(
        outcome,
        np.array([moment.observation for moment in taken]),
        np.array([moment.neurons for moment in taken]),
        np.array([np.ravel(moment.action) for moment in taken]),
        np.array([moment.reward for moment in taken]),
        controller.input_names,
        controller.neuron_names(controller.network.pruned()),
        pictures,
    )
