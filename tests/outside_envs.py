"""Small environments with the habits that other people's have, and a plain way to play them."""

import random

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from neurula import Policy

SMALL = {
    "algorithm.population": 8,
    "run.episodes": 2,
    "run.validation_episodes": 4,
    "run.test_episodes": 6,
}


def plain_episode(env, policy, seed):
    observation, _ = env.reset(seed=int(seed))
    policy.reset()
    total, steps, ended = 0.0, 0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, steps, ended = total + float(reward), steps + 1, terminated or truncated
    return total, steps


def plain_run(task, networks, seeds):
    """The twin of `task.run`: a new environment and one policy for each episode."""
    policies = [Policy(networks, task.interface, index) for index in range(len(networks))]
    played = [[plain_episode(task.make_env(), one, seed) for seed in seeds] for one in policies]
    return np.moveaxis(np.array(played), 2, 0)


class Drift(gym.Env):
    """Keep a drifting point near zero. Episodes end when it strays, or after `length` steps."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, gain=0.5, length=12):
        self.gain, self.length = gain, length

    def noise(self):
        return self.np_random.normal()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = self.noise(), 0
        return np.array([self.x], np.float32), {}

    def step(self, action):
        self.x += self.gain * float(action[0]) + 0.2 * self.noise()
        self.steps += 1
        observation = np.array([self.x], np.float32)
        return observation, 3 - abs(self.x), abs(self.x) > 3, self.steps == self.length, {}


class DrawsFromNumpy(Drift):
    def noise(self):
        return np.random.normal()  # noqa: NPY002


class DrawsFromRandom(Drift):
    def noise(self):
        return random.gauss(0, 1)


class DrawsRarely(Drift):
    """It uses a global generator so seldom that no short trial would see it."""

    def step(self, action):
        return super().step(-random.random() * np.ones(1) if self.x > 2.5 else action)


class WearsOut(Drift):
    def reset(self, *, seed=None, options=None):
        self.gain *= 0.9
        return super().reset(seed=seed)


class SharesState(Drift):
    world = {}  # noqa: RUF012
    x = property(lambda self: self.world["x"], lambda self, x: self.world.update(x=x))


class Echo(gym.Env):
    """Takes any spaces. It insists on legal actions, and its reward depends on all of each."""

    def __init__(self, observed, acted):
        self.observation_space, self.action_space = observed, acted

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        numbers = np.ravel(action).astype(float)
        reward = np.sin(numbers + np.arange(len(numbers))).sum()
        return self.observation_space.sample(), reward, False, False, {}
