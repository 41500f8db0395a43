"""Train PPO to throw the ball. Needs `pip install stable-baselines3`.

It learns a forward throw of about 5.5 m. The back swing, worth 10.2 m, is left for evolution.
"""

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy


def make_env():
    # An untrained Gaussian policy lets go on every second step at the default threshold of 0.
    return gym.make("neurula:neurula/BallThrow-v0", release_threshold=0.9)


torch.set_num_threads(1)  # More only slow down a network this small.
model = PPO(
    "MlpPolicy",
    make_vec_env(make_env, n_envs=32),
    n_steps=128,
    batch_size=512,
    n_epochs=5,
    learning_rate=1e-3,
    gamma=0.999,
    seed=0,
    device="cpu",
)

for _ in range(5):
    model.learn(40_960, reset_num_timesteps=False)
    distance, _ = evaluate_policy(model, make_vec_env(make_env), n_eval_episodes=1)
    print(f"{model.num_timesteps:7,} steps: {distance:.2f} m")
