"""Every encoding on every task: a saved champion earns through Gymnasium what it is said to."""

import gymnasium
import numpy as np
import pytest
from plain_networks import play

import neurula
from neurula.core.randomness import Purpose, episode_seeds

FORAGERS = "Foraging", "ForagingTwoZone", "ForagingWaitToEat"
BRIEF = {"run.test_episodes": 4, "run.validation_episodes": 4, "task.max_episode_steps": 100}
ARENA = {"size": 8, "zone_size": 4, "food": 16, "poison": 10}  # Where even a novice eats.


@pytest.mark.parametrize("algorithm", ["ga", "one-plus-lambda"])
@pytest.mark.parametrize("encoding", ["direct", "soce", "switch", "developmental"])
@pytest.mark.parametrize(
    "tasks", [*FORAGERS, "BallThrow", "DoublePole", "DoublePole+BallThrow+Foraging"]
)
def test_a_champion_replays_exactly(tasks, encoding, algorithm, tmp_path):
    names = tasks.split("+")
    settings = BRIEF | {f"task.{name}": ARENA for name in names if name in FORAGERS}
    if algorithm == "ga":
        settings["algorithm.population"] = 20
    result = neurula.evolve(
        names,
        encoding=encoding,
        algorithm=algorithm,
        generations=4 if algorithm == "ga" else 12,
        seed=0,
        settings=settings,
        out=tmp_path,
        workers=1,
    )
    for name in names:
        arguments = ARENA if name in FORAGERS else {}
        env = gymnasium.make(f"neurula/{name}-v0", max_episode_steps=100, **arguments)
        policy, returns = neurula.load(tmp_path, task=name), []
        for seed in episode_seeds(0, Purpose.HELD_OUT, 4 if name in FORAGERS else 1):
            policy.reset()
            returns.append(play(env, policy, seed)[0])
        assert np.mean(returns) == result.returns[f"neurula/{name}-v0"]
