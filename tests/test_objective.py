"""From returns to fitness, and from fitness to a champion, on tasks whose returns are dictated."""

import itertools
import math

import numpy as np
import pytest
from made_up import Scripted
from numpy.testing import assert_allclose, assert_array_equal

import neurula
from neurula import Direct
from neurula.core import objective as objective_module
from neurula.core.objective import Objective
from neurula.core.randomness import Purpose, episode_seeds
from neurula.envs.double_pole import DoublePole

ONE_WEIGHT = Direct(neurons=1, bias=False)


def score(objective, *weights):
    return objective.score(np.array(weights, np.float32).reshape(-1, len(objective.tasks)))


def paying(factor, **settings):
    return Scripted(pay=lambda weight, seed, limit: factor * weight, **settings)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [-0.5, 0, 0.125, 1.5]),
        ({"shaping": "hundredths"}, [-0.5, 0, 0.12, 1.5]),
        ({"shaping": "log"}, [-math.log(5, 9), 0, math.log(2, 9), math.log(13, 9)]),
        ({"capped": True}, [-0.5, 0, 1, 1]),
    ],
)
def test_shaping_changes_fitness_but_not_scores(settings, expected):
    objective = Objective([paying(16, unit=8, solved_at=1, **settings)], ONE_WEIGHT, seed=0)
    population = score(objective, -0.25, 0, 0.0625, 0.75)
    assert_allclose(population.fitness, expected)
    assert_array_equal(population.marks.scores[:, 0], [-0.5, 0, 0.125, 1.5])
    assert population.marks.passed[:, 0].tolist() == [False, False, True, True]


def test_hundredths_are_not_lost_to_rounding():
    for hundredths in range(101):
        task = paying(hundredths, unit=100, shaping="hundredths")
        assert score(Objective([task], ONE_WEIGHT, seed=0), 1).fitness[0] == hundredths / 100


def test_fitness_is_the_mean_over_episodes_and_tasks():
    noisy = Scripted(pay=lambda weight, seed, limit: weight * (seed % 4), max_episode_steps=7)
    fixed = paying(10, unit=5, noisy=False, max_episode_steps=100)
    objective = Objective([noisy, fixed], ONE_WEIGHT, seed=0, episodes=4)
    assert_allclose(score(objective, [1, 0.5], [0.5, -1]).fitness, [2.5 / 2, -1.25 / 2])
    assert (objective.evaluations, objective.steps) == (2, 2 * (4 * 7 + 100))


def test_training_lengthens_once_one_genome_passes_every_task():
    lasting = Scripted(
        pay=lambda weight, seed, limit: np.minimum(limit, 200 * weight),
        **{"growing": True, "unit": 100, "solved_at": 100},
        **{"training_steps": 10, "max_episode_steps": 100},
    )
    objective = Objective([lasting, paying(1, solved_at=1)], ONE_WEIGHT, seed=0)
    scores = []
    for genomes in [[1, 0], [0, 1]], [[0.125, 1]], [[0.125, 1]], [[1, 1]], [[1, 1]], [[1, 1]]:
        population = score(objective, *genomes)
        scores.append(population.marks.scores[0, 0])
        objective.lengthen_if_passed(population)
    assert [limit for _, _, limit in lasting.calls] == [10, 10, 40, 40, 100, 100]
    assert scores == [1, 1, 25 / 40, 1, 1, 1]


@pytest.mark.parametrize("memory", [2000, 10**7])
def test_remembered_scores_equal_fresh_ones(memory, monkeypatch):
    monkeypatch.setattr(objective_module, "_MEMORY_BYTES", memory)
    task, encoding, rng = DoublePole(training_steps=5), Direct(), np.random.default_rng(0)
    genomes = encoding.sample(30, [task.port], rng)
    objective = Objective([task], encoding, seed=0)
    for stage in 0, 0, 0, 2, 2, 2, 2:
        objective.stage, objective.steps, rows = stage, 0, rng.integers(30, size=12)
        population = objective.score(genomes[rows])
        returns, steps = task.run(population.networks[0], np.arange(1), 5 * 4**stage)
        assert_allclose(population.fitness, returns[:, 0] / (5 * 4**stage), rtol=1e-12)
        assert objective.steps == steps.sum()


@pytest.mark.parametrize(("noisy", "played"), [(False, [2, 1]), (True, [3, 2, 1])])
def test_only_a_deterministic_task_is_remembered(noisy, played):
    task = paying(1, noisy=noisy)
    objective = Objective([task], ONE_WEIGHT, seed=0)
    for weights in [0.5, 1, 0.5], [1, 0.25], [0.25]:
        assert_array_equal(score(objective, *weights).fitness, weights)
    assert [count for count, _, _ in task.calls] == played
    assert objective.evaluations == 6


def test_size_terms():
    encoding = Direct(neurons=2, bias=False, topology="recurrent")
    objective = Objective([paying(1)], encoding, seed=0, neuron_cost=0.1, synapse_reward=0.01)
    population = objective.score(np.array([[1, -0.06, 0.04, 0, 0, 0], [1, 1, 1, -1, 1, -0.01]]))
    assert_allclose(population.fitness, [0.9 + 0.04, 0.81 + 0.01])
    assert population.marks.scores.tolist() == [[1], [1]]


def test_a_neuron_cost_prefers_the_smaller_of_equals_but_never_the_empty_network():
    encoding = Direct(neurons=2, bias=False, topology="recurrent")
    objective = Objective([paying(1)], encoding, seed=0, neuron_cost=0.5)
    genomes = [[gene, 0, 0, second, 0, 0] for gene in (0.01, -1) for second in (0, 1)]
    fitness = objective.score(np.array([*genomes, [0] * 6])).fitness
    assert (-fitness).argsort().tolist() == [0, 1, 4, 2, 3]


@pytest.mark.parametrize("shaping", ["linear", "log", "hundredths"])
@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf])
def test_a_return_that_is_no_number_ranks_last(failure, noisy, shaping):
    def pay(weight, seed, limit):
        return np.where((weight > 0) & (seed % 2 == 0), failure, -1e30)

    task = Scripted(pay=pay, noisy=noisy, shaping=shaping, solved_at=0)
    objective = Objective([task], ONE_WEIGHT, seed=0, episodes=2, neuron_cost=0.5)
    population = score(objective, 1, -1)
    assert -np.inf < population.fitness[0] < population.fitness[1]
    assert not population.marks.passed.any()
    assert objective.failures == 1


def evolve(task, generations=30, **settings):
    """Return the result, and the calls that the run made of the task."""
    settings = {f"run.{key}": value for key, value in settings.items()}
    result = neurula.evolve(
        task,
        encoding=Direct(neurons=1, bias=False, mutation_rate=0.5),
        algorithm=neurula.GA(population=20),
        generations=generations,
        seed=0,
        settings=settings,
        workers=1,
    )
    return result, result.settings.tasks[0].calls


def test_purposes_never_share_a_seed():
    seeds = {
        purpose: np.concatenate(
            [episode_seeds(seed, purpose, 9, later) for seed in range(50) for later in (0, 10**9)]
        )
        for purpose in Purpose
    }
    for one, other in itertools.combinations(seeds.values(), 2):
        assert one.max() < other.min()
    assert 0 <= seeds[Purpose.TRAINING].min() < seeds[Purpose.OTHER].max() < 2**31


def test_training_validation_and_held_out_episodes_are_disjoint():
    task = Scripted(pay=lambda weight, seed, limit: weight + np.sin(seed), training_steps=10)
    result, calls = evolve(task, episodes=3, validation_episodes=40, test_episodes=77)
    *earlier, (_, held_out, limit) = calls
    training = [seed for _, seeds, limit in earlier if limit == 10 for seed in seeds]
    validation = {seed for _, seeds, limit in earlier if limit == 1000 for seed in seeds}
    assert (len(training), len(validation), len(held_out), limit) == (90, 40, 77, 1000)
    assert len({*training, *validation, *held_out}) == 90 + 40 + 77

    returns = result.champion.genome[0] + np.sin(held_out)
    reported = result.champion.controller().held_out
    assert reported[:2] == pytest.approx((returns.mean(), returns.std(ddof=1) / 77**0.5))


def test_the_champion_is_picked_on_validation_and_not_on_luck():
    lucky = episode_seeds(0, Purpose.TRAINING, 1, generation=30)
    task = Scripted(pay=lambda weight, seed, limit: np.where(seed == lucky, -99, 1) * weight)
    result, _ = evolve(task, validation_share=1.0)
    assert result.returns == {"Scripted": 1}


@pytest.mark.parametrize(("errors", "stopped"), [(2.9, "generations"), (3.1, "solved")])
def test_a_run_stops_only_three_standard_errors_above_the_target(errors, stopped):
    mean = errors / math.sqrt(199)  # The standard error of 200 returns of 1 and -1.
    task = Scripted(pay=lambda weight, seed, limit: mean + 2 * (seed % 2) - 1, solved_at=0)
    result, _ = evolve(task, validation_episodes=200)
    assert (result.stopped, result.solved) == (stopped, True)


@pytest.mark.parametrize("noisy", [False, True])
def test_passing_a_short_limit_is_not_solving(noisy):
    task = Scripted(
        pay=lambda weight, seed, limit: min(limit, 999),
        **{"noisy": noisy, "growing": True, "solved_at": 1000, "training_steps": 10},
    )
    result, _ = evolve(task, generations=2)
    assert (result.stopped, result.solved) == ("generations", False)
    assert result.returns == {"Scripted": 999}


@pytest.mark.parametrize("noisy", [False, True])
def test_a_genome_that_fails_never_becomes_champion(noisy):
    task = Scripted(pay=lambda weight, *_: np.where(weight > 0.5, np.nan, weight), noisy=noisy)
    with pytest.warns(RuntimeWarning, match="NaN"):
        result, _ = evolve(task)
    assert 0.4 < result.returns["Scripted"] <= 0.5
