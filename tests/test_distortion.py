"""The similarity distortion factor against the paper's equations, written out plainly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from neurula import SOCE, Developmental, Direct, Encoding, InputError, Networks, Port, Switch
from neurula.analysis import similarity_distortion

PORTS = (Port(5, 4, False, "threshold", True),)


def plain_neurons(genome, dead_range):
    """Return the level gene, the parameters and the weights of each of 10 neurons."""
    for neuron in range(10):
        dead = 15 * dead_range
        level = int(np.clip(round((float(genome[neuron]) + 1) / 2 * (15 + dead) - dead), 0, 15))
        parameters = genome[10 + 15 * neuron :][:level]
        places = np.linspace(0, level - 1, 15)
        weights = np.interp(places, np.arange(level), parameters) if level else np.zeros(15)
        yield genome[neuron], parameters, weights


@pytest.mark.parametrize("dead_range", [0.0, 1.0])
def test_soce_follows_equations_2_to_4(dead_range):
    encoding = SOCE(neurons=10, dead_range=dead_range)
    genome = encoding.sample(1, PORTS, np.random.default_rng(3))[0]
    genome[[1, 6]] = -1.1
    mutants = np.tile(genome, (300, 1))
    encoding.mutate(mutants, PORTS, np.random.default_rng(5))
    before = list(plain_neurons(genome, dead_range))
    weights_moved = genes_moved = 0
    for mutant in mutants:
        for old, new in zip(before, plain_neurons(mutant, dead_range), strict=True):
            genes_moved += abs(new[0] - old[0]) + sum(map(abs, map(np.subtract, old[1], new[1])))
            weights_moved += np.abs(new[2] - old[2]).sum()
    genes = sum(1 + len(parameters) for _, parameters, _ in before)
    found = similarity_distortion(encoding, genome, PORTS, mutations=300, seed=5)
    assert_allclose(found.phenotype_change, weights_moved / 150 / 300, rtol=1e-3)
    assert_allclose(found.genome_change, genes_moved / genes / 300, rtol=1e-3)
    assert found.factor == pytest.approx(weights_moved / 150 / (genes_moved / genes), rel=1e-3)


@pytest.mark.parametrize("ports", [PORTS, (Port(3, 1), Port(6, 2, recurrent=True))])
def test_the_direct_encoding_has_factor_1(ports):
    encoding = Direct(weight_limit=4.0)
    genomes = encoding.sample(3, ports, np.random.default_rng(0))
    assert_allclose(similarity_distortion(encoding, genomes, ports).factors, 1, rtol=1e-3)


def test_no_change_gives_no_factor():
    encoding = Switch(mutation_rate=0.0)
    genomes = encoding.sample(2, PORTS, np.random.default_rng(0))
    assert np.isnan(similarity_distortion(encoding, genomes, PORTS).factor)


class Shuffled(Encoding):
    """Three times a gene per weight, with the hidden neurons in another order each time."""

    name = "shuffled"

    def sample(self, count, ports, rng):
        return rng.uniform(-1, 1, (count, 5 * 7)).astype(np.float32)

    def express(self, genomes, ports):
        rng = np.random.default_rng(0)
        ids = np.array([[0, *1 + rng.permutation(4)] for _ in genomes])
        pairs = zip(3 * genomes.reshape(-1, 5, 7), ids, strict=True)
        weights = [matrix[order][:, [0, 1, *2 + order]] for matrix, order in pairs]
        return [Networks(np.array(weights), ports[0], ids)]


def test_an_outside_encoding_is_compared_neuron_by_neuron():
    ports = (Port(1, 1, recurrent=True),)
    genome = Shuffled().sample(1, ports, np.random.default_rng(0))
    assert similarity_distortion(Shuffled(), genome, ports).factor == pytest.approx(3, rel=1e-4)


def test_bad_input():
    with pytest.raises(InputError, match="real genes"):
        similarity_distortion(Developmental(), np.zeros(5), PORTS)
    with pytest.raises(InputError, match=r"expected \(genomes, 160\)"):
        similarity_distortion(SOCE(), np.zeros(5), PORTS)
    with pytest.raises(InputError, match="mutations is 0"):
        similarity_distortion(SOCE(), np.zeros(160), PORTS, mutations=0)
