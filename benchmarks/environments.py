"""Time our environments beside CartPole-v1, under random actions and with resets included.

Run as `python benchmarks/environments.py`. A ratio above 1 means that ours is faster.
"""

import statistics
import time

import gymnasium as gym
import numpy as np

from neurula import Networks
from neurula.envs.double_pole import DoublePole

PEER = "CartPole-v1"
VECTOR_BARS = {
    "neurula/Foraging-v0": 3,
    "neurula/ForagingTwoZone-v0": 3,
    "neurula/ForagingWaitToEat-v0": 3,
    "neurula/BallThrow-v0": 3,
    "neurula/DoublePole-v0": 1,
}
SINGLE_BARS = dict.fromkeys(VECTOR_BARS, 1.5)
REPEATS = 15


def random_actions(env, steps):
    env.reset(seed=0)
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(steps)]


def single(name):
    """Return a job of steps through `gym.make`, and how many they are."""
    env = gym.make(name)
    actions = random_actions(env, 3000)

    def job():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return job, len(actions)


def vector(name):
    """Return a job of steps of 1,024 environments: two whole foraging episodes with resets."""
    envs = gym.make_vec(name, num_envs=1024)
    actions = random_actions(envs, 302)

    def job():
        for action in actions:
            envs.step(action)

    return job, len(actions)


def median_seconds(jobs):
    """Return each job's CPU time per step. They take turns, so that a busy spell hits them all."""
    times = {name: [] for name in jobs}
    for _ in range(1 + REPEATS):
        for name, (job, steps) in jobs.items():
            began = time.process_time()
            job()
            times[name].append((time.process_time() - began) / steps)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def compare(title, make_job, bars):
    seconds = median_seconds({name: make_job(name) for name in (PEER, *bars)})
    print(f"{title}\n  {PEER:30}{seconds[PEER] * 1e6:7.2f} us")
    for name, bar in bars.items():
        ratio = seconds[PEER] / seconds[name]
        print(f"  {name:30}{seconds[name] * 1e6:7.2f} us {ratio:5.1f}x  (bar {bar}x)")


def balancing(count, steps):
    """Return a job in which fully wired 10-neuron networks all keep the poles up."""
    task = DoublePole()
    weights = np.random.default_rng(0).normal(0, 1e-3, (count, 10, 16))
    weights[:, 0, :6] = -0.33, -0.34, -2.34, -2.39, 1.98, 0.64
    networks, seeds = Networks(weights, task.port), np.zeros(1, np.int64)
    return lambda: task.run(networks, seeds, steps), task.run(networks, seeds, steps)[1].sum()


if __name__ == "__main__":
    compare("gym.make(...).step", single, SINGLE_BARS)
    compare("gym.make_vec(..., num_envs=1024).step", vector, VECTOR_BARS)
    pole = median_seconds({100: balancing(100, 5000), 1: balancing(1, 20_000)})
    print("Double pole rollout, 10 neurons, per step")
    print(f"  100 networks {pole[100] * 1e9:6.0f} ns  (bar 60 ns)")
    print(f"  1 network    {pole[1] * 1e9:6.0f} ns")
