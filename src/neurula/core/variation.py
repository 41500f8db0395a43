"""Mutation and uniform crossover of real genes, for whole populations.

Few genes change, so the operators draw the gaps between changes rather than a number per gene.
"""

import math

import numpy as np

from neurula.core.arrays import Array
from neurula.core.jit import inline, kernel
from neurula.core.randomness import normal, symmetric, uniform

# Rate, size, spread, 1 for Gaussian or 0 for uniform, and sparsity.
Rule = tuple[float, float, float, float, float]
_NEVER = 2.0**60
_ROOT_HALF = int(np.sqrt(0.5).view(np.int64))


@inline
def _log(x: float) -> float:
    """Return log(x) to seven digits, for a positive x, in a third of the C library's time."""
    pattern = np.float64(x).view(np.int64)
    exponent = (pattern - _ROOT_HALF) >> 52
    mantissa = np.int64(pattern - (exponent << 52)).view(np.float64)  # From 0.71 to 1.41.
    z = (mantissa - 1) / (mantissa + 1)
    series = z * (2 + z * z * (2 / 3 + z * z * (2 / 5 + z * z * (2 / 7))))
    return float(exponent * math.log(2) + series)


@inline
def gap_scale(rate: float) -> float:
    """Return what `gap` needs to know of the chance per gene."""
    return -1 / math.log1p(-rate) if rate > 0 else _NEVER


@inline
def gap(key: int, scale: float) -> tuple[int, int]:
    """Return the next key, and how many genes to skip: a geometric number."""
    key, value = uniform(key)
    skipped = -_log(1 - value) * scale
    return key, int(skipped if skipped < _NEVER else _NEVER)


@inline
def child_size(key: int, rule: Rule) -> tuple[int, float]:
    """Return the next key, and the size of one child's mutations."""
    _, size, spread, _, _ = rule
    if spread == 0:
        return key, size
    key, value = uniform(key)
    return key, size * 10 ** (-spread * value)


@inline
def nudge(key: int, rule: Rule, size: float) -> tuple[int, float]:
    """Return the next key, and what to add to a mutating gene."""
    key, change = normal(key) if rule[3] else symmetric(key)
    return key, size * change


@inline
def mutated(key: int, rule: Rule, size: float, gene: float) -> tuple[int, float]:
    """Return the next key, and a mutating gene's new value in [-1, 1]."""
    if rule[4]:
        key, chance = uniform(key)
        if chance < rule[4]:
            return key, 0.0
    key, change = nudge(key, rule, size)
    return key, min(max(gene + change, -1.0), 1.0)


@kernel
def mutate(genomes: Array, rule: Rule, key: int) -> None:
    """Mutate genes in place."""
    count, genes = genomes.shape
    scale = gap_scale(rule[0])
    key, gene = gap(key, scale)
    for child in range(count):
        key, size = child_size(key, rule)
        while gene < genes:
            key, genomes[child, gene] = mutated(key, rule, size, genomes[child, gene])
            key, skipped = gap(key, scale)
            gene += 1 + skipped
        gene -= genes


@kernel
def cross(
    children: Array, genomes: Array, mothers: Array, fathers: Array, rate: float, key: int
) -> None:
    """Give `children`, which start as copies of their mothers, some genes of their fathers."""
    count, genes = children.shape
    scale = gap_scale(rate)
    key, gene = gap(key, scale)
    for child in range(count):
        father = fathers[child]
        if father == mothers[child]:
            continue
        while gene < genes:
            children[child, gene] = genomes[father, gene]
            key, skipped = gap(key, scale)
            gene += 1 + skipped
        gene -= genes
