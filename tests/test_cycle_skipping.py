"""The rollout jumps over an episode that repeats, and that changes no result."""

import numpy as np
import pytest

from neurula import Networks
from neurula.core.policy import Policy
from neurula.envs.ball_throw import BallThrow


@pytest.mark.parametrize("limit", [47, 240, 301])
def test_skipping_cycles_gives_the_episode_that_stepping_does(limit):
    task = BallThrow(max_episode_steps=limit)
    weights = np.random.default_rng(limit).normal(size=(40, 4, 7))
    weights[:, 1, 2] -= 1  # Many never let go.
    networks = Networks(weights, task.port)
    returns, steps = task.run(networks, np.zeros(1), limit)
    assert 0 < (steps == limit).sum() < len(networks)
    env = task.make_env()
    for index in range(len(networks)):
        policy = Policy(networks[[index]], task.interface)
        (observation, _), rewards, over = env.reset(seed=0), [], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            rewards.append(reward)
            over = terminated or truncated
        assert (sum(rewards), len(rewards)) == (returns[index, 0], steps[index, 0])
