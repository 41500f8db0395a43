import itertools
import random
import traceback

import numpy as np
import pytest
from gymnasium import spaces
from outside_envs import SMALL

import neurula
from neurula import FunctionTask, InputError

CASES = [((0, 0), 0), ((0, 1), 1), ((1, 0), 1), ((1, 1), 0)]


def xor(policy):
    return sum(policy(bits) == answer for bits, answer in CASES)


def follow(policy, seed):
    value = np.random.default_rng(seed).uniform(-1, 1)
    return -abs(policy([value])[0] - value)


def evolve(function, **keywords):
    keywords = {"generations": 3, "seed": 0, "workers": 1, "settings": SMALL, **keywords}
    return neurula.evolve(FunctionTask(function, 1, 1), **keywords)


def test_xor_is_solved_and_the_saved_champion_computes_it(tmp_path):
    task = FunctionTask(xor, 2, spaces.Discrete(2))
    result = neurula.evolve(task, target=4, seed=1000, out=tmp_path, workers=1)
    assert result.stopped == "solved"
    assert result.steps == 4 * result.evaluations
    assert xor(neurula.load(tmp_path)) == 4
    with pytest.raises(InputError, match="with --task or task="):
        neurula.evaluate(tmp_path)
    assert neurula.evaluate(tmp_path, task=task)["xor"].mean_return == 4


def test_all_genomes_of_a_generation_get_the_same_fresh_seeds():
    seeds, by_generation = [], []

    def noting(policy, seed):
        seeds.append(seed)
        return follow(policy, seed)

    def collect(_):
        by_generation.append([seed for seed in seeds if seed < 2**29])  # Those for training.
        seeds.clear()

    evolve(noting, callback=collect)
    assert [sorted(map(own.count, set(own))) for own in by_generation] == [[8, 8]] * 3
    assert len(set(itertools.chain(*by_generation))) == 6


def test_global_random_numbers_are_seeded_and_count_as_noise(tmp_path):
    def drawing(policy):
        return -abs(policy([random.random()])[0] - np.random.random())  # noqa: NPY002

    whole = evolve(drawing, generations=4)
    assert whole.config["task"]["noisy"]
    evolve(drawing, generations=2, out=tmp_path)
    resumed = neurula.resume(tmp_path, generations=4, task=FunctionTask(drawing, 1, 1), workers=1)
    assert resumed.returns == whole.returns


def test_unseeded_noise_costs_a_warning_and_is_never_remembered():
    with pytest.warns(UserWarning, match="different scores for one policy"):
        result = evolve(lambda policy: np.random.default_rng().random())
    assert result.config["task"]["noisy"]


def test_each_call_gets_a_silent_policy():
    def checking(policy, seed):
        assert not policy.state.any()
        return follow(policy, seed)

    result = evolve(checking, encoding=neurula.Direct(topology="recurrent"))
    assert result.generations == 3


@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf, "input"])
def test_a_failed_score_never_wins(failure):
    def risky(policy):
        output = policy([1.0])[0]
        if output > 0:
            return policy([np.nan])[0] if failure == "input" else failure
        return output

    with pytest.warns(RuntimeWarning, match=r"of 24 scores were NaN") as caught:
        result = evolve(risky)
    assert len(caught) == 1
    assert -1 <= result.returns["risky"] <= 0


@pytest.mark.parametrize(
    ("fault", "error", "text"),
    [(lambda: 1 / 0, ZeroDivisionError, "in faulty"), (lambda: None, TypeError, "returned None")],
)
def test_a_fault_ends_the_run_with_a_traceback_and_a_checkpoint(fault, error, text, tmp_path):
    generations = []

    def faulty(policy, seed):
        return fault() if len(generations) == 2 else follow(policy, seed)

    with pytest.raises(error) as caught:
        evolve(faulty, generations=4, out=tmp_path, callback=generations.append)
    assert text in "".join(traceback.format_exception(caught.value))
    mended = FunctionTask(follow, 1, 1, name="faulty")
    later = []
    resumed = neurula.resume(tmp_path, task=mended, workers=1, callback=later.append)
    assert [generation.number for generation in later] == [3, 4]
    assert resumed.returns["faulty"] == evolve(follow, generations=4).returns["follow"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((3, 1, 1), "fitness function is 3"),
        ((lambda policy, rng: 0, 1, 1), "with that name for the seed"),
        ((xor, 0, 1), "inputs is 0"),
        ((xor, 2, "one"), "outputs is 'one'"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        FunctionTask(*arguments)


@pytest.mark.parametrize(("trend", "restarts"), [(0, True), (1, False)])
def test_the_ga_restarts_only_when_it_has_stalled(trend, restarts, tmp_path):
    seen = []

    def drifting(policy, seed):
        return trend * len(seen)

    def note(generation):
        seen.append(set(generation.population.genomes.ravel().tolist()))

    task = FunctionTask(drifting, 1, 1)
    extra = SMALL | {"algorithm.patience": 3}
    neurula.evolve(task, settings=extra, generations=5, seed=0, out=tmp_path, callback=note)
    neurula.resume(tmp_path, task=task, generations=12, callback=note)
    fresh = [n for n in range(1, 12) if len(seen[n] & seen[n - 1]) < 3]
    assert fresh == [7] * restarts
