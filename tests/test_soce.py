"""The direct, SOCE and switch encodings, against Boshy and Ruppin (2003, section 3)."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from neurula import SOCE, Direct, InputError, Port, Switch

PORTS = (Port(5, 4, bias=False, recurrent=True),)  # With tanh, weights are not rounded.
N, P = 6, 11  # As in figure 2.


def gene_for(level, dead_range=0):
    return 2 * (level + dead_range * P) / (P + dead_range * P) - 1


def genomes_at(level, count, parameter):
    genomes = np.full((count, N + N * P), parameter, np.float32)
    genomes[:, :N] = gene_for(level)
    return genomes


def full_matrix(networks, index, neurons, offset=0):
    """A network's weights, with zeros where a dead neuron was left out."""
    first, ids = networks.port.first_neuron, networks.ids[index]
    rows, matrix = np.flatnonzero(ids >= 0), np.zeros((neurons, first + neurons))
    own = ids[rows] - offset
    given = networks.weights[index][np.ix_(rows, np.r_[:first, first + rows])]
    matrix[np.ix_(own, np.r_[:first, first + own])] = given
    return matrix


def sources_of(neuron, neurons, port):
    """The columns that a neuron reads: all, or those of a network with one hidden layer."""
    first = port.first_neuron
    if port.recurrent:
        return np.arange(first + neurons)
    return np.r_[:first, first + port.outputs : first + neurons * (neuron < port.outputs)]


def plain_soce(genome, ports, neurons, dead_range):
    """Return each task's weight matrix and levels."""
    level_genes, slots = list(genome[: neurons * len(ports)]), genome[neurons * len(ports) :]
    for port in ports:
        matrix, levels = np.zeros((neurons, port.first_neuron + neurons)), []
        for neuron in range(neurons):
            sources = sources_of(neuron, neurons, port)
            size, dead = len(sources), dead_range * len(sources)
            level = round((float(level_genes.pop(0)) + 1) / 2 * (size + dead) - dead)
            levels.append(level := min(max(level, 0), size))
            if level:
                places = np.linspace(0, level - 1, size)
                matrix[neuron, sources] = np.interp(places, range(level), slots[:level])
            slots = slots[size:]
        yield matrix, levels


def test_figure_2():
    genomes, parameters = genomes_at(6, 1, 0.99), [0.1, -0.5, 0.9, 0.3, -1.0, 0.6]
    genomes[0, N : N + 6] = parameters
    weights = SOCE(neurons=N).express(genomes, PORTS)[0].weights[0, 0]
    assert_allclose(weights[::2], parameters)  # So S4 is G2, and S6 is G3.
    assert_allclose(weights[1::2], [-0.2, 0.2, 0.6, -0.35, -0.2], atol=1e-7)


ports = st.builds(
    Port, st.integers(1, 6), st.integers(1, 3), st.booleans(), st.just("tanh"), st.booleans()
)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.lists(ports, min_size=1, max_size=2), st.integers(3, 30), st.sampled_from([0, 0.5, 2]))
def test_transcription_equals_the_twin(ports, neurons, dead_range):
    soce = SOCE(neurons=neurons, dead_range=dead_range, weight_limit=3)
    genomes = soce.sample(3, ports, np.random.default_rng(neurons))
    batches, viable = soce.express(genomes, ports), []
    for index, genome in enumerate(genomes):
        all_levels = []
        for task, (matrix, levels) in enumerate(plain_soce(genome, ports, neurons, dead_range)):
            found = full_matrix(batches[task], index, neurons, task * neurons)
            heard = np.r_[[True] * ports[task].first_neuron, np.array(levels) > 0]
            assert_allclose(found[:, heard], 3 * matrix[:, heard], atol=1e-6)
            all_levels += levels
        assert list(soce.levels(genomes, ports)[index]) == all_levels
        viable.append(np.count_nonzero(all_levels))
    assert list(soce.viable(batches)) == viable


@pytest.mark.parametrize("dead_range", [0, 1, 2])
def test_random_levels_are_uniform_from_minus_l_to_p(dead_range):
    soce = SOCE(neurons=N, dead_range=dead_range)
    levels = soce.levels(soce.sample(5000, PORTS, np.random.default_rng(0)), PORTS)
    widths = np.array([dead_range * P + 0.5, *[1] * (P - 1), 0.5])
    expected = levels.size * widths / widths.sum()
    assert stats.chisquare(np.bincount(levels.ravel()), expected).pvalue > 1e-4


def test_levels_of_genes_out_of_range_and_the_length():
    soce, genomes = SOCE(neurons=N), genomes_at(0, 1, 0.5)
    genomes[0, :N] = -1e30, -3, -1, gene_for(1), 1, 1e30
    assert soce.levels(genomes, PORTS).tolist() == [[0, 0, 0, 1, P, P]]
    assert soce.describe(genomes, PORTS)["length"] == pytest.approx((1 + 2 * P) / (N * P))
    assert soce.coding(genomes, PORTS).sum() == N + 1 + 2 * P
    assert not soce.express(genomes, PORTS)[0].weights[0, :3].any()


@pytest.mark.parametrize(("fixed", "expected"), [(0, 0), (1, 1), (7, 7), (99, P)])
def test_a_fixed_level_never_moves(fixed, expected):
    soce, rng = SOCE(neurons=N, fixed_level=fixed, mutation_rate=0.5), np.random.default_rng(0)
    genomes = soce.sample(20, PORTS, rng)
    soce.mutate(genomes, PORTS, rng)
    assert (soce.levels(genomes, PORTS) == expected).all()


@pytest.mark.parametrize("dead_range", [0, 2])
@pytest.mark.parametrize(("initial", "expected"), [(0, 0), (4, 4), (99, P), ("full", P)])
def test_an_initial_level_is_only_a_start(initial, expected, dead_range):
    soce = SOCE(neurons=N, initial_level=initial, dead_range=dead_range, mutation_rate=0.5)
    genomes = soce.sample(20, PORTS, rng := np.random.default_rng(0))
    assert (soce.levels(genomes, PORTS) == expected).all()
    soce.mutate(genomes, PORTS, rng)
    assert (soce.levels(genomes, PORTS) != expected).any()


def test_a_level_gene_is_bounded_above_only():
    soce, rng = SOCE(neurons=N, mutation_rate=1.0), np.random.default_rng(0)
    genomes = soce.sample(50, PORTS, rng)
    for _ in range(20):
        soce.mutate(genomes, PORTS, rng)
    assert genomes[:, :N].max() == 1
    assert genomes[:, :N].min() < -2
    assert np.abs(genomes[:, N:]).max() == 1


@pytest.mark.parametrize("dead_range", [0, 1])
def test_padding_never_comes_back(dead_range):
    """Two populations that differ only in their padding go through the same generations."""
    soce = SOCE(neurons=N, dead_range=dead_range, mutation_rate=0.2, crossover_rate=0.3)
    histories = []
    for padding in -1, 1:
        rng, history = np.random.default_rng(0), []
        genomes = soce.sample(40, PORTS, rng)
        for _ in range(15):
            genomes[~soce.coding(genomes, PORTS)] = padding
            genomes = soce.cross(genomes, *rng.integers(40, size=(2, 40)), PORTS, rng)
            soce.mutate(genomes, PORTS, rng)
            history.append(genomes * soce.coding(genomes, PORTS))
        histories.append(history)
    assert_array_equal(*histories)


@pytest.mark.parametrize("operator", ["mutate", "cross"])
def test_a_rise_in_level_draws_uniform_parameters(operator):
    soce = SOCE(neurons=N, mutation_rate=1.0, crossover_rate=1.0)
    genomes, rng = genomes_at(3, 500, 0.9), np.random.default_rng(0)
    if operator == "mutate":
        soce.mutate(genomes, PORTS, rng)
    else:
        genomes[0, :N] = gene_for(8)
        genomes = soce.cross(genomes, np.arange(1, 500), np.zeros(499, np.int64), PORTS, rng)
    is_new = soce.coding(genomes, PORTS)[:, N:] & (np.arange(N * P) % P >= 3)
    assert is_new.sum() > 1000
    assert stats.kstest(genomes[:, N:][is_new], "uniform", (-1, 2)).pvalue > 1e-4


def test_each_coding_gene_varies_at_the_set_rate():
    soce, rng = SOCE(neurons=N), np.random.default_rng(0)
    mothers, fathers = genomes_at(4, 20_000, 0), genomes_at(4.1, 1, 0.5)
    mutants = mothers.copy()
    soce.mutate(mutants, PORTS, rng)
    rows = np.zeros(20_000, np.int64)
    children = soce.cross(np.r_[mothers[:1], fathers], rows, rows + 1, PORTS, rng)
    coding = soce.coding(mothers, PORTS)[0]
    for changed, rate in (mutants != mothers, 0.02), (children != mothers, 0.04):
        assert_allclose(changed[:, coding].mean(axis=0), rate, atol=4.5 * (rate / 20_000) ** 0.5)
    assert_array_equal(children[:, ~coding], mothers[:, ~coding])


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("kind", [Direct, Switch])
def test_direct_and_switch_genes_are_the_weights(kind, recurrent):
    port, encoding = Port(3, 2, True, "tanh", recurrent), kind(neurons=N, weight_limit=2)
    genomes = encoding.sample(30, [port], np.random.default_rng(0))
    genomes[0] = np.abs(genomes[0])
    genomes[1, :N] = 0  # A switch at exactly 0 is off.
    (networks,) = encoding.express(genomes, [port])
    for index, genome in enumerate(genomes):
        is_on = genome[:N] > 0 if kind is Switch else np.ones(N, bool)
        genes, expected = list(genome[N * (kind is Switch) :]), np.zeros((N, 4 + N))
        for neuron in range(N):
            for source in sources_of(neuron, N, port):
                expected[neuron, source] = 2 * genes.pop(0) * is_on[neuron]
        assert not genes
        assert_array_equal(full_matrix(networks, index, N), expected)
        assert networks.sizes[index] == is_on.sum()


def test_a_switch_mutates_like_a_weight():
    switch, rng = Switch(neurons=N, mutation_rate=1.0), np.random.default_rng(0)
    genomes = switch.sample(50, PORTS, rng)
    for _ in range(20):
        switch.mutate(genomes, PORTS, rng)
    assert (genomes[:, :N].min(), genomes[:, :N].max()) == (-1, 1)


@pytest.mark.parametrize("kind", [Direct, SOCE, Switch])
def test_fewer_neurons_than_motors_are_refused(kind):
    with pytest.raises(InputError, match=r"encoding.neurons is 3.*4 outputs"):
        kind(neurons=3).check(PORTS)
