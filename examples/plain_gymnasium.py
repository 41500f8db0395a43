"""Use the environments as any others: a simple scripted forager, alone and then 1,000 at once."""

import gymnasium as gym
import numpy as np

FORAGING = "neurula:neurula/Foraging-v0"  # The prefix makes Gymnasium import the package.


def forage(observations, rng):
    """Eat what smells good. Otherwise walk on, and turn at walls and now and then."""
    here, _, ahead, _, smell = observations.T
    eat = (here == 1) & (smell == 1)
    turn = ~eat & ((ahead == -1) | (rng.random(eat.shape) < 0.1))
    forward, left, right, mouth = ~eat, turn, np.zeros_like(eat), eat
    return np.stack([forward, left, right, mouth], axis=-1)


rng = np.random.default_rng(0)

env = gym.make(FORAGING, render_mode="ansi", trail=150)
observation, _ = env.reset(seed=0)
terminated = truncated = False
while not (terminated or truncated):
    observation, _, terminated, truncated, _ = env.step(forage(observation, rng))
print(env.render())

envs = gym.make_vec(FORAGING, num_envs=1000)
observations, _ = envs.reset(seed=0)
returns = np.zeros(envs.num_envs)
for _ in range(150):
    observations, rewards, _, _, _ = envs.step(forage(observations, rng))
    returns += rewards
print(f"Over {envs.num_envs:,} arenas it eats {returns.mean():.1f} of the 30 food items.")
