"""From level genes to levels, and from a neuron's K parameters to its P weights.

A genome is every neuron's level gene, then P slots per neuron. The first K slots hold its
parameters, and the others are padding.
"""

import numpy as np

from neurula.core.arrays import Array
from neurula.core.jit import inline, kernel

Leveling = tuple[float, int]  # L as a multiple of P, and the fixed level or -1.


@inline
def level_of(gene: float, fan_in: int, leveling: Leveling) -> int:
    """Return K. Genes in [-1, 1] span the levels [-L, P] (section 3.3)."""
    dead_range, fixed = leveling
    dead = dead_range * fan_in
    level = np.rint((gene + 1.0) / 2 * (fan_in + dead) - dead) if fixed < 0 else fixed
    level = level if level > 0 else 0.0
    return int(level if level < fan_in else fan_in)


@kernel
def read_levels(genomes: Array, fan_in: Array, leveling: Leveling) -> Array:
    """Return K for each genome and neuron."""
    levels = np.empty((len(genomes), len(fan_in)), np.int64)
    for genome in range(len(genomes)):
        for neuron in range(len(fan_in)):
            levels[genome, neuron] = level_of(genomes[genome, neuron], fan_in[neuron], leveling)
    return levels


@inline
def interpolate(parameters: Array, position: float) -> float:
    """Return the value at a position along a neuron's K parameters G (figure 2)."""
    left = int(position)
    right, share = left + (left + 1 < len(parameters)), position - left
    return float((1 - share) * parameters[np.uint64(left)] + share * parameters[np.uint64(right)])


@kernel
def transcribe(
    genomes: Array,
    levels: Array,
    fan_in: Array,
    first_synapse: Array,
    neurons: tuple[int, int],
    port: tuple[int, int, bool],
) -> tuple[Array, Array]:
    """Return weights and ids of one task's networks, leaving dead hidden neurons out.

    `neurons` is the task's range of them, and `port` its (first neuron column, outputs, recurrent).
    """
    (start, stop), (first, outputs, recurrent) = neurons, port
    kept = np.empty((len(genomes), stop - start), np.int64)
    counts, rows = np.empty(len(genomes), np.int64), outputs
    for genome in range(len(genomes)):
        count = 0
        for neuron in range(start, stop):
            kept[genome, count] = neuron
            count += (neuron < start + outputs) | (levels[genome, neuron] > 0)
        counts[genome], rows = count, max(rows, count)

    weights = np.zeros((len(genomes), rows, first + rows), np.float32)
    ids = np.empty((len(genomes), rows), np.int64)
    unread = 0 if recurrent else outputs  # Feed-forward neurons have no synapses from outputs.
    for genome in range(len(genomes)):
        for row in range(rows):
            ids[genome, row] = kept[genome, row] if row < counts[genome] else -1
        for row in range(counts[genome]):
            neuron = kept[genome, row]
            level, size = levels[genome, neuron], fan_in[neuron]
            if level == 0:
                continue
            slot = len(fan_in) + first_synapse[neuron]
            parameters = genomes[genome, slot : slot + level]
            spacing = (level - 1) / max(size - 1, 1)  # Synapse j lies at j (K - 1) / (P - 1).
            target = weights[genome, row]
            for column in range(first):
                target[column] = interpolate(parameters, column * spacing)
            for source in range(unread, counts[genome] if size > first else 0):
                synapse = first + kept[genome, source] - start - unread
                target[first + source] = interpolate(parameters, synapse * spacing)
    return weights, ids
