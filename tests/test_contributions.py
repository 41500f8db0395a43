"""Shapley values against brute force over orderings, and against games with known answers."""

import itertools
import math
import tracemalloc
from functools import cached_property
from typing import Any

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from neurula import InputError, Networks, Port
from neurula.analysis import contributions
from neurula.core.interface import Interface
from neurula.core.randomness import Purpose, episode_seeds
from neurula.core.task import Task
from neurula.envs.foraging import Foraging


class Game(Task):
    """Pays `payoff(live, seeds)` for the set of live neurons, all of which are outputs."""

    name = "Game"
    players: int
    payoff: Any
    length: int = 1

    @cached_property
    def interface(self):
        return Interface(spaces.Box(-1, 1, (1,)), spaces.MultiBinary(self.players))

    def run(self, networks, seeds, limit, workers=None):
        returns = self.payoff(networks.weights.any(axis=2), seeds) + np.zeros((1, len(seeds)))
        return returns, np.full(returns.shape, self.length)

    def make_env(self, render_mode=None):
        raise NotImplementedError

    def analyse(self, **effort):
        weights = np.zeros((1, self.players, 2 + self.players))
        weights[:, :, 0] = 1
        return contributions(self, Networks(weights, self.port), **effort)


def brute_force(task, network, seeds):
    """Restore every row, dead or not, in every order. Return a value per row and episode."""
    rows = network.weights.shape[1]
    scores = {}
    for kept in itertools.product((0, 1), repeat=rows):
        lesioned = Networks(network.weights * np.array(kept)[:, None], network.port)
        scores[kept] = task.run(lesioned, seeds, task.max_episode_steps)[0][0] / task.scale
    gains = np.zeros((rows, len(seeds)))
    for order in itertools.permutations(range(rows)):
        kept = [0] * rows
        for row in order:
            before, kept[row] = scores[tuple(kept)], 1
            gains[row] += scores[tuple(kept)] - before
    return gains / math.factorial(rows), scores[(1,) * rows].mean(), scores[(0,) * rows].mean()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([0.15, 0.4, 1.0]), st.booleans())
def test_exact_values_match_brute_force_over_orderings(seed, density, recurrent):
    task, rng = Foraging(), np.random.default_rng(seed)
    weights = rng.uniform(-0.5, 1, (1, 6, 12)) * (rng.random((1, 6, 12)) < density)
    network = Networks(weights, Port(5, 4, True, "threshold", recurrent))
    found = contributions(task, network, episodes=6, seed=seed)
    values, intact, lesioned = brute_force(task, network, episode_seeds(seed, Purpose.HELD_OUT, 6))
    assert found.exact
    assert_allclose(found.values, values.mean(axis=1), atol=1e-12)
    assert_allclose(found.errors, values.std(axis=1, ddof=1) / math.sqrt(6), atol=1e-12)
    assert_allclose([found.intact, found.lesioned], [intact, lesioned], atol=1e-12)
    assert found.values.sum() == pytest.approx(intact - lesioned, abs=1e-12)


def test_dead_and_unread_neurons_get_zero_under_their_own_ids():
    task = Foraging()
    weights = np.random.default_rng(1).uniform(-0.3, 1, (1, 8, 13))
    weights[0, [4, 7]] = 0
    weights[0, :, 5 + 5] = 0
    ids = np.array([[0, 1, 2, 3, 6, 9, 11, -1]])
    found = contributions(task, Networks(weights, task.port, ids), episodes=8)
    assert found.ids.tolist() == [0, 1, 2, 3, 6, 9, 11]
    assert found.players == 5
    assert found.by_id(12)[[4, 5, 6, 9]].tolist() == [0, 0, 0, 0]
    assert found.by_id(12)[3] == found.values[3] != 0


def test_a_network_with_no_live_neuron():
    task = Foraging()
    for effort in ({}, {"orderings": 4}):
        found = contributions(task, Networks(np.zeros((1, 4, 9)), task.port), **effort)
        assert (found.players, found.coalitions, found.values.tolist()) == (0, 1, [0] * 4)


def test_the_security_council():
    """Shapley and Shubik (1954): 5 members with a veto, 6 without, 7 votes to pass."""

    def passes(live, _):
        return (live[:, :5].all(axis=1) & (live.sum(axis=1) >= 7))[:, None] * 1.0

    found = Game(players=11, payoff=passes).analyse(episodes=2)
    assert_allclose(found.values, [76 / 385] * 5 + [1 / 462] * 6)


def test_sampled_error_bars_cover_the_truth_as_often_as_they_should():
    """In an airport game the values have a closed form. Each episode rescales the payoff."""
    costs = np.arange(1.0, 21)
    truth = np.cumsum(1 / np.arange(20, 0, -1))

    def dearest(live, seeds):
        luck = [np.random.default_rng(seed).normal(1, 0.5) for seed in seeds]
        return (live * costs).max(axis=1, keepdims=True) * luck

    game = Game(players=20, payoff=dearest)
    runs = [game.analyse(episodes=20, orderings=200, seed=seed) for seed in range(150)]
    for found in runs:
        assert found.values.sum() == pytest.approx(found.intact - found.lesioned)
    misses = np.array([found.values - truth for found in runs])
    assert 0.8 < np.std(misses / [found.errors for found in runs]) < 1.25
    assert (abs(misses.mean(axis=0)) < 3.5 * misses.std(axis=0) / math.sqrt(150)).all()


@pytest.mark.parametrize(
    ("players", "steps", "exact"), [(14, 10**7, True), (14, 10**5, False), (15, 10**6, False)]
)
def test_the_budget_picks_the_method_and_is_kept(players, steps, exact):
    game = Game(players=players, payoff=lambda live, _: live.sum(1, keepdims=True), length=100)
    found = game.analyse(steps=steps)
    assert found.exact == exact
    assert steps / 4 < found.steps <= steps
    assert_allclose(found.values, 1)


def test_memory_does_not_grow_with_the_number_of_lesioned_networks():
    game = Game(players=200, payoff=lambda live, _: live.sum(1, keepdims=True))
    tracemalloc.start()
    found = game.analyse(episodes=2, orderings=10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.coalitions * 200 * 202 * 4 > 300e6
    assert peak < 80e6


def test_returns_that_are_not_finite_count_as_the_worst():
    payoffs = np.array([-1.0, np.nan, 2.0, 5.0])
    game = Game(players=2, payoff=lambda live, _: payoffs[live @ [1, 2]][:, None])
    found = game.analyse(episodes=2)
    assert found.failures == 2
    assert_allclose(found.values, [1.5, 4.5])


@pytest.mark.parametrize(
    ("effort", "message"),
    [
        ({"episodes": 0}, "episodes is 0"),
        ({"orderings": 5}, "even number"),
        ({"steps": 1.5}, "steps is 1.5"),
        ({"seed": -1}, "seed is -1"),
        ({"episodes": 10**7}, "Lower episodes"),
    ],
)
def test_bad_effort_is_refused(effort, message):
    with pytest.raises(InputError, match=message):
        Game(players=4, payoff=lambda live, _: live.sum(1, keepdims=True)).analyse(**effort)


def test_networks_that_do_not_fit_are_refused():
    task = Foraging()
    with pytest.raises(InputError, match="batch of 2"):
        contributions(task, Networks(np.ones((2, 4, 9)), task.port))
    with pytest.raises(InputError, match="3 inputs"):
        contributions(task, Networks(np.ones((1, 4, 8)), Port(3, 4)))
    with pytest.raises(InputError, match="at most 400"):
        contributions(task, Networks(np.ones((1, 401, 406)), task.port))
