"""The similarity distortion factor (Boshy and Ruppin 2003, section 4.5, equations 2 to 4)."""

from typing import NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.core.batch import whole_number
from neurula.core.encoding import BaseEncoding
from neurula.core.errors import InputError
from neurula.core.networks import Networks, Ports
from neurula.experiments.settings import MAX_SEED

_GENES_PER_BATCH = 500_000


class Distortion(NamedTuple):
    """How far mutation moves each genome. Both arrays are (genomes,), means over the mutations."""

    phenotype_change: Array  # C_p: per synapse.
    genome_change: Array  # C_g: per coding gene.

    @property
    def factors(self) -> Array:
        """C_p / C_g for each genome, or NaN where no mutation changed a gene."""
        return self.phenotype_change / np.where(self.genome_change, self.genome_change, np.nan)

    @property
    def factor(self) -> float:
        """The mean over genomes, as in the paper's figure 9."""
        known = self.factors[self.genome_change > 0]
        return float(known.mean()) if len(known) else np.nan


def similarity_distortion(
    encoding: BaseEncoding, genomes: Array, ports: Ports, *, mutations: int = 1000, seed: int = 0
) -> Distortion:
    """Mutate one genome, or each of a population, `mutations` times with the encoding's operator.

    A gene counts if it is coding both before and after. Weights are measured in units of the
    encoding's `weight_limit`, if it has one, so the direct encoding's factor is always 1.
    """
    if not encoding.continuous:
        raise InputError(
            f"The {encoding.name} encoding does not have real genes, so it has no similarity "
            "distortion factor."
        )
    whole_number("mutations", mutations, 1, 10**7)
    rng = np.random.default_rng(whole_number("seed", seed, 0, MAX_SEED))
    genomes, genes = np.atleast_2d(np.asarray(genomes, np.float32)), encoding.genes(ports)
    if genomes.shape[1:] != (genes,) or not np.isfinite(genomes).all():
        raise InputError(
            f"genomes has shape {genomes.shape}, expected (genomes, {genes}) finite numbers."
        )
    changes, batch = np.zeros((2, len(genomes))), max(1, _GENES_PER_BATCH // genes)
    for index, genome in enumerate(genomes):
        for done in range(0, mutations, batch):
            family = np.tile(genome, (1 + min(batch, mutations - done), 1))
            encoding.mutate(family[1:], ports, rng)
            changes[0, index] += _phenotype_change(encoding, family, ports)
            coding = encoding.coding(family, ports)
            moved = np.abs(family - genome).sum(where=coding & coding[0], dtype=float)
            changes[1, index] += moved / max(coding[0].sum(), 1)
    return Distortion(*changes / mutations)


def _phenotype_change(encoding: BaseEncoding, family: Array, ports: Ports) -> float:
    """Return the sum of C_p over the mutants that follow their parent, `family[0]`."""
    if hasattr(encoding, "with_every_neuron"):  # Equation 2 counts synapses from dead ones too.
        family = encoding.with_every_neuron(family, ports)
    matrices = [_aligned(batch) for batch in encoding.express(family, ports)]
    moved = sum(np.abs(weights - weights[0]).sum(dtype=float) for weights in matrices)
    synapses = encoding.synapses(ports) or sum(map(_possible_synapses, matrices))
    return float(moved / synapses / getattr(encoding, "weight_limit", 1.0))


def _possible_synapses(weights: Array) -> int:
    """For an encoding that does not say, count those that the parent or any mutant has."""
    return max(int(weights.any(axis=0).sum()), 1)


def _aligned(networks: Networks) -> Array:
    """Return the weights with each neuron in the same row and column in every network."""
    ids, first = networks.ids, networks.port.first_neuron
    if (ids == ids[0]).all():
        return networks.weights
    known, rows = np.unique(ids, return_inverse=True)  # All padding shares one row, of zeros.
    rows = rows.reshape(ids.shape)
    columns = np.hstack([np.broadcast_to(np.arange(first), (len(ids), first)), first + rows])
    weights = np.zeros((len(ids), len(known), first + len(known)), np.float32)
    weights[np.arange(len(ids))[:, None, None], rows[:, :, None], columns[:, None]] = (
        networks.weights
    )
    return weights
