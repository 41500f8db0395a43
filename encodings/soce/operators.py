"""Mutation and crossover that skip the padding, and keep it from ever coming back."""

from neurula.core.arrays import Array
from neurula.core.jit import inline, kernel
from neurula.core.randomness import symmetric
from neurula.core.variation import Rule, child_size, gap, gap_scale, mutated, nudge
from neurula.encodings.soce.transcription import Leveling, level_of


@inline
def _change_level(parameters: Array, old: int, new: int, key: int) -> int:
    """Draw the parameters that a rise in level adds (section 3.3)."""
    for slot in range(old, new):
        key, parameters[slot] = symmetric(key)
    return key


@kernel
def mutate(
    genomes: Array, fan_in: Array, first_synapse: Array, leveling: Leveling, rule: Rule, key: int
) -> None:
    """Mutate in place. A level gene has no lower bound: the paper's one-way bounded walk."""
    scale = gap_scale(rule[0])
    key, wait = gap(key, scale)  # Genes to pass over before the next mutation.
    for child in range(len(genomes)):
        key, size = child_size(key, rule)
        for neuron in range(len(fan_in)):
            level = level_of(genomes[child, neuron], fan_in[neuron], leveling)
            start = len(fan_in) + first_synapse[neuron]
            while wait < level:
                gene = start + wait
                key, genomes[child, gene] = mutated(key, rule, size, genomes[child, gene])
                key, skipped = gap(key, scale)
                wait += 1 + skipped
            wait -= level + 1
            if wait < 0:
                key, change = nudge(key, rule, size)
                genomes[child, neuron] = min(genomes[child, neuron] + change, 1.0)
                new = level_of(genomes[child, neuron], fan_in[neuron], leveling)
                key = _change_level(genomes[child, start:], level, new, key)
                key, wait = gap(key, scale)


@kernel
def cross(
    children: Array,
    genomes: Array,
    mothers: Array,
    fathers: Array,
    fan_in: Array,
    first_synapse: Array,
    leveling: Leveling,
    rate: float,
    key: int,
) -> None:
    """Give `children`, copies of their mothers, some of the genes that both parents have."""
    scale = gap_scale(rate)
    key, wait = gap(key, scale)
    for child in range(len(children)):
        father = fathers[child]
        if father == mothers[child]:
            continue
        for neuron in range(len(fan_in)):
            level = level_of(children[child, neuron], fan_in[neuron], leveling)
            if wait <= level:
                his_level = level_of(genomes[father, neuron], fan_in[neuron], leveling)
                start = len(fan_in) + first_synapse[neuron]
                while wait < level:
                    if wait < his_level:
                        children[child, start + wait] = genomes[father, start + wait]
                    key, skipped = gap(key, scale)
                    wait += 1 + skipped
                if wait == level:
                    children[child, neuron] = genomes[father, neuron]
                    key = _change_level(children[child, start:], level, his_level, key)
                    key, skipped = gap(key, scale)
                    wait += 1 + skipped
            wait -= level + 1
