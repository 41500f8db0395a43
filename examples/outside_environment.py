"""Evolve a controller for an environment of your own, then run it under plain Gymnasium."""

import gymnasium as gym
import numpy as np

import neurula


class Docking(gym.Env):
    """Bring a sliding puck to rest at zero."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))  # Position and speed.
    action_space = gym.spaces.Box(-1, 1, (1,))  # Thrust.

    def __init__(self, mass=1.0):
        self.mass = mass

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.speed = self.np_random.uniform(-2, 2), 0.0
        return np.array([self.position, self.speed], np.float32), {}

    def step(self, action):
        self.speed += 0.1 * float(action[0]) / self.mass
        self.position += 0.1 * self.speed
        docked = abs(self.position) < 0.05 and abs(self.speed) < 0.1
        observation = np.array([self.position, self.speed], np.float32)
        return observation, 0.0 if docked else -abs(self.position), docked, False, {}


gym.register("Docking-v0", Docking, max_episode_steps=100)

result = neurula.evolve(neurula.GymTask("Docking-v0", mass=2.0), generations=30, seed=0)
print(result)

env, policy = gym.make("Docking-v0", mass=2.0), result.policy
observation, _ = env.reset(seed=3)
policy.reset()
steps, docked, truncated = 0, False, False
while not (docked or truncated):
    observation, _, docked, truncated, _ = env.step(policy(observation))
    steps += 1
print(f"docked: {docked}, after {steps} steps")
