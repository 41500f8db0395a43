"""The developmental encoding on Miller's two tasks: the presets, and the defaults."""

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import neurula
from neurula.experiments.resolve import resolve

BOTH = ["BallThrow", "DoublePole"]


def test_one_brain_solves_both_tasks_in_gymnasium():
    result = neurula.evolve(BOTH, encoding="developmental", seed=0, workers=1)
    assert result.stopped == "solved"
    for name, limit in (("BallThrow", 10_000), ("DoublePole", 5000)):
        env, policy = gym.make(f"neurula/{name}-v0", max_episode_steps=limit), result.policies[name]
        (observation, _), total, over = env.reset(seed=0), 0, False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total, over = total + reward, terminated or truncated
        assert total == min(result.returns[f"neurula/{name}-v0"], limit)
        assert total >= 9.5


@pytest.mark.parametrize(
    ("preset", "switches"),
    [
        ("miller-a", (True, True, True, False)),
        ("miller-b", (False, True, True, False)),
        ("miller-c", (True, False, True, True)),
        ("miller-d", (True, False, False, True)),
    ],
)
def test_a_preset_is_its_column_of_the_papers_table(preset, switches):
    settings = resolve(BOTH, preset=preset)
    brain, search, run = settings.encoding, settings.algorithm, settings.run
    assert (brain.nearest_neuron, brain.incremental, brain.performance) == switches[:3]
    assert brain.epoch_training == switches[3]
    assert (brain.nodes, brain.epochs, brain.shared_inputs, brain.typed) == (600, 10, True, False)
    assert (search.name, search.children, search.patience) == ("one-plus-lambda", 5, None)
    assert (run.generations, run.max_evaluations, run.stop_when_solved) == (20_000, None, False)
    shaping = [(task.shaping, task.capped, task.training_steps) for task in settings.tasks]
    assert shaping == [("hundredths", False, None), ("linear", False, None)]
    assert resolve("BallThrow", preset=preset).tasks[0].shaping == "linear"
    assert settings.tasks[1].start_angle == pytest.approx(0.0174533)
    assert [port.bias for port in brain.layout(settings.ports).ports] == [True, False]


@pytest.mark.parametrize("preset", ["miller-a", "miller-c"])
def test_remembered_and_skipped_scores_equal_fresh_ones(preset):
    settings = resolve(BOTH, preset=preset, seed=0)
    objective, encoding = settings.objective(), settings.encoding
    genomes = encoding.sample(30, objective.ports, np.random.default_rng(0))
    objective.score(genomes[::2])
    remembered = objective.score(genomes)
    for genome, scores in zip(genomes, remembered.marks.scores, strict=True):
        assert_array_equal(settings.objective().score(genome[None]).marks.scores[0], scores)
    assert_array_equal(
        settings.objective().trial(remembered.networks).scores, remembered.marks.scores
    )


def test_the_first_brain_stays_frozen_under_the_ga():
    seen = set()

    def note(generation):
        seen.update(genome[3608:].tobytes() for genome in generation.population.genomes)

    options = {"algorithm": "ga", "generations": 4, "settings": {"algorithm.population": 10}}
    neurula.evolve("DoublePole", preset="miller-a", seed=0, callback=note, workers=1, **options)
    assert len(seen) == 1
