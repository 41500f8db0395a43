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
    return int(min(max(level, 0.0), fan_in))


@kernel
def read_levels(genomes: Array, fan_in: Array, leveling: Leveling) -> Array:
    """Return K for each genome and neuron."""
    levels = np.empty((len(genomes), len(fan_in)), np.int64)
    for genome in range(len(genomes)):
        for neuron in range(len(fan_in)):
            levels[genome, neuron] = level_of(genomes[genome, neuron], fan_in[neuron], leveling)
    return levels


@inline
def interpolate(parameters: Array, level: int, synapse: int, fan_in: int) -> float:
    """Return weight S[j] from `level` parameters G, spread evenly over the synapses (figure 2)."""
    position = synapse * (level - 1) / max(fan_in - 1, 1)
    left = np.uint64(position)
    right, share = min(left + np.uint64(1), np.uint64(level - 1)), position - left
    return float((1 - share) * parameters[left] + share * parameters[right])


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
            parameters = genomes[genome, len(fan_in) + first_synapse[neuron] :]
            target = weights[genome, row]
            for column in range(first):
                target[column] = interpolate(parameters, level, column, size)
            for source in range(unread, counts[genome] if size > first else 0):
                synapse = first + kept[genome, source] - start - unread
                target[first + source] = interpolate(parameters, level, synapse, size)
    return weights, ids
