"""The GA: its operators against their distributions, its elites, and the paper's preset."""

import itertools

import numpy as np
import pytest
from made_up import Scripted
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import neurula
from neurula import GA, Direct, Port
from neurula.algorithms.selection import proportional, tournament
from neurula.core.algorithm import WORST_FITNESS
from neurula.experiments.resolve import resolve

PORTS, GENES, DRAWS = (Port(1, 1, False, recurrent=True),), 20, 40_000


def assert_drawn_from(chosen, weights):
    counts, weights = np.bincount(chosen, minlength=len(weights)), np.array(weights, float)
    possible = weights > 0
    assert not counts[~possible].any()
    if possible.sum() > 1:
        expected = len(chosen) * weights[possible] / weights.sum()
        assert stats.chisquare(counts[possible], expected).pvalue > 1e-4


def assert_independent_chances(changed, rate):
    """Each gene changes at the rate, and a child's count of changes is binomial."""
    error = np.sqrt(rate * (1 - rate) / len(changed))
    assert_allclose(changed.mean(axis=0), rate, rtol=0, atol=4.5 * error)
    assert changed.sum(axis=1).var() == pytest.approx(GENES * rate * (1 - rate), rel=0.08)


def mutants(start=0.0, **settings):
    genomes = np.full((DRAWS, GENES), start, np.float32)
    Direct(neurons=4, **settings).mutate(genomes, PORTS, np.random.default_rng(0))
    return genomes


@pytest.mark.parametrize("rate", [0.0, 0.005, 0.02, 0.5, 1.0])
def test_mutation_rate(rate):
    assert_independent_chances(mutants(mutation_rate=rate) != 0, rate)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, stats.uniform(-0.6, 1.2)),
        ({"mutation": "gaussian", "mutation_size": 0.1}, stats.norm(0, 0.1)),
    ],
)
def test_mutation_shape(settings, expected):
    genomes = mutants(**settings)
    assert stats.kstest(genomes[genomes != 0], expected.cdf).pvalue > 1e-4


def test_mutation_clips():
    genomes = mutants(0.7, mutation_rate=1.0)
    assert genomes.max() == 1
    assert (genomes == 1).mean() == pytest.approx(0.25, abs=0.005)


def test_sparsity_zeroes_its_share_of_mutations_and_of_first_weights():
    genomes = mutants(0.3, mutation_rate=0.5, sparsity=0.6)
    assert_independent_chances(genomes == 0, 0.3)
    assert_independent_chances(genomes != np.float32(0.3), 0.5)
    first = Direct(neurons=4, sparsity=0.6).sample(DRAWS, PORTS, np.random.default_rng(0))
    assert_independent_chances(first == 0, 0.6)


def test_mutation_spread_gives_each_child_its_own_size():
    genomes = mutants(mutation_rate=1.0, mutation_size=1.0, mutation_spread=4.0)
    decades = np.log10(np.abs(genomes).max(axis=1))
    assert_allclose(np.quantile(decades, [0.1, 0.5, 0.9]), [-3.6, -2, -0.4], atol=0.08)


@pytest.mark.parametrize("rate", [0.0, 0.04, 0.5, 1.0])
def test_crossover_rate(rate):
    rng = np.random.default_rng(0)
    parents = np.float32(rng.uniform(-1, 1, (6, GENES)))
    mothers, fathers, before = (
        rng.integers(3, size=DRAWS),
        rng.integers(3, 6, DRAWS),
        parents.copy(),
    )
    children = Direct(neurons=4, crossover_rate=rate).cross(parents, mothers, fathers, PORTS, rng)
    is_fathers = children == parents[fathers]
    assert (is_fathers ^ (children == parents[mothers])).all()
    assert_independent_chances(is_fathers, rate)
    assert_array_equal(parents, before)


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("fitness", [[3, -1, 0.5, 7, -20], [0] * 4, [1, WORST_FITNESS, 1, 2]])
def test_tournaments_match_an_enumeration(fitness, size):
    wins = np.zeros(len(fitness))
    for entrants in itertools.product(range(len(fitness)), repeat=size):
        wins[max(entrants, key=fitness.__getitem__)] += 1
    assert_drawn_from(tournament(np.array(fitness, float), DRAWS, size, 1), wins)


@pytest.mark.parametrize(
    ("fitness", "weights"),
    [
        ([0.1, 0.4, 0.2, 0.3, 1], [1, 4, 2, 3, 10]),
        ([-5, 1, 0, 3, -1, WORST_FITNESS], [0, 1, 0, 3, 0, 0]),
        ([0, 0, 0], [1, 1, 1]),
        ([-2, -2, WORST_FITNESS], [1, 1, 0]),
        ([-10, -30, WORST_FITNESS, -20], [2, 0, 0, 1]),
        ([WORST_FITNESS] * 2, [1, 1]),
        (range(101), range(101)),
    ],
)
def test_proportional_selection(fitness, weights):
    assert_drawn_from(proportional(np.array(fitness, float), DRAWS, 1), weights)


def populations(ga, encoding, generations):
    seen, task = [], Scripted(pay=lambda weight, seed, limit: weight + 1 + seed % 2)
    neurula.evolve(
        task,
        encoding=encoding,
        algorithm=ga,
        generations=generations,
        seed=0,
        workers=1,
        callback=lambda generation: seen.append(generation.population),
    )
    return seen


@pytest.mark.parametrize("selection", ["tournament", "proportional"])
@pytest.mark.parametrize(("share", "elites"), [(0.0, 0), (0.001, 1), (0.1, 4), (0.999, 39)])
def test_only_elites_pass_unchanged_and_they_are_scored_again(selection, share, elites):
    ga = GA(population=40, elites=share, selection=selection)
    for old, new in itertools.pairwise(populations(ga, Direct(mutation_rate=1.0), 4)):
        survived = (old.genomes[:, None] == new.genomes).all(axis=2).any(axis=1)
        assert len(new.genomes) == 40
        assert sorted(old.fitness[survived]) == sorted(old.fitness)[40 - elites :]
        assert np.ptp(new.fitness - new.genomes[:, 0]) < 1e-6  # All met the same episode.


@pytest.mark.parametrize("selection", ["tournament", "proportional"])
def test_the_ga_selects_as_it_is_told(selection):
    ga = GA(population=5000, elites=0.0, selection=selection, tournament_size=4)
    old, new = populations(ga, Direct(mutation_rate=0.0, crossover_rate=0.0), 2)
    genes = old.genomes[:, 0]
    expected = 0.6 if selection == "tournament" else np.average(genes, weights=old.fitness)
    assert new.genomes[:, 0].mean() == pytest.approx(expected, abs=0.03)


def kinship(old, new):
    """Return (new, old): true where a genome is a copy of one in the last generation."""
    return (new.genomes[:, None] == old.genomes).all(axis=2)


def test_islands_keep_apart_until_the_better_half_replaces_the_worse():
    ga = GA(population=42, island_size=10, era=3, elites=0.0, tournament_size=1)
    seen = populations(ga, Direct(mutation_rate=0.0, crossover_rate=0.0), 4)
    island = np.repeat(range(4), [10, 11, 10, 11])
    for old, new in itertools.pairwise(seen[:3]):
        children, parents = kinship(old, new).nonzero()
        assert set(children) == set(range(42))
        assert_array_equal(island[children], island[parents])

    old, new = seen[2:]
    best, second, third, worst = np.argsort([-old.fitness[island == i].mean() for i in range(4)])
    children, parents = kinship(old, new).nonzero()
    moves = set(zip(island[parents], island[children], strict=True))
    assert moves == {(best, best), (best, worst), (second, second), (second, third)}


def test_each_island_has_its_own_elites():
    ga = GA(population=40, island_size=20, elites=0.1)
    old, new = populations(ga, Direct(mutation_rate=1.0), 2)
    survived = kinship(old, new).any(axis=0)
    for rows in slice(20), slice(20, 40):
        assert sorted(old.fitness[rows][survived[rows]]) == sorted(old.fitness[rows])[-2:]


def test_a_population_too_small_to_split_is_one_island():
    plain, split = (
        populations(GA(population=30, island_size=size, era=2), Direct(), 5) for size in (None, 16)
    )
    assert_array_equal(plain[-1].genomes, split[-1].genomes)


PAPER = {
    "encoding": {
        "neurons": 10,
        "activation": "threshold",
        "bias": False,
        "topology": "recurrent",
        "weight_limit": 1,
        "mutation": "uniform",
        "mutation_rate": 0.02,
        "mutation_size": 0.6,
        "mutation_spread": 0,
        "sparsity": 0,
        "crossover_rate": 0.04,
    },
    "algorithm": {
        "name": "ga",
        "population": 100,
        "elites": 0.1,
        "selection": "proportional",
        "island_size": None,
        "patience": None,
    },
    "task": {"shaping": "linear", "capped": False, "training_steps": None},
    "run": {
        "episodes": 1,
        "generations": 10_000,
        "max_evaluations": None,
        "stop_when_solved": False,
        "neuron_cost": 0,
        "synapse_reward": 0,
    },
}


class Opinionated(Scripted):
    def hints(self):
        operators = {"neurons": 3, "mutation": "gaussian", "mutation_rate": 0.5, "bias": True}
        return {
            "*": {
                "task": {"shaping": "log", "capped": True, "training_steps": 5},
                "encoding": {**operators, "mutation_spread": 2, "weight_limit": 4, "sparsity": 0.5},
                "run": {
                    "episodes": 9,
                    "max_evaluations": 50,
                    "neuron_cost": 0.5,
                    "synapse_reward": 1,
                },
            },
            "soce": {"encoding": {"dead_range": 3, "initial_level": "full", "fixed_level": 2}},
            "ga": {"algorithm": {"population": 7, "elites": 0.5, "selection": "tournament"}},
        }


@pytest.mark.parametrize("encoding", [None, "direct", "switch"])
@pytest.mark.parametrize(
    "task",
    ["Foraging", "ForagingTwoZone", "ForagingWaitToEat", "BallThrow", "DoublePole", Opinionated],
)
def test_the_preset_is_the_paper_whatever_the_hints(task, encoding):
    settings = resolve(task, encoding=encoding, preset="boshy-ruppin")
    tables = {**settings.tables(), "task": settings.tasks[0].model_dump()}
    for section, values in PAPER.items():
        assert {key: tables[section][key] for key in values} == values
    if encoding is None:
        basic = {"name": "soce", "dead_range": 0, "fixed_level": None, "initial_level": "random"}
        assert {key: tables["encoding"][key] for key in basic} == basic
