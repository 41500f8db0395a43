"""Parent selection for whole populations. Each function returns `count` row numbers."""

import numpy as np

from neurula.core.algorithm import WORST_FITNESS
from neurula.core.arrays import Array
from neurula.core.jit import kernel
from neurula.core.randomness import below, uniform


@kernel
def tournament(fitness: Array, count: int, size: int, key: int) -> Array:
    """Pick the fittest of `size` genomes drawn at random, `count` times."""
    chosen = np.empty(count, np.int64)
    for index in range(count):
        key, winner = below(key, len(fitness))
        for _ in range(size - 1):
            key, rival = below(key, len(fitness))
            winner = rival if fitness[rival] > fitness[winner] else winner
        chosen[index] = winner
    return chosen


@kernel
def proportional(fitness: Array, count: int, key: int) -> Array:
    """Pick in proportion to fitness, counting a negative one as 0.

    If none is positive, it is the distance above the worst that counts, so that the better are
    still preferred. Equal fitness gives equal chances, and a failed genome has none.
    """
    best, worst = -np.inf, np.inf
    for value in fitness:
        if value > WORST_FITNESS:
            best, worst = max(best, value), min(worst, value)
    floor = 0.0 if best > 0 else worst
    cumulative, total = np.empty(len(fitness)), 0.0
    for index, value in enumerate(fitness):
        total += max(value - floor, 0.0) if best > floor else 1.0 * (value >= best)
        cumulative[index] = total

    chosen, draws = np.zeros(count, np.int64), np.empty(count)
    for index in range(count):
        key, draws[index] = uniform(key)
    length = len(fitness)
    while length > 1:  # Bisect for all draws at once, which leaves no branch to guess.
        half = length // 2
        for index in range(count):
            chosen[index] += half * (cumulative[chosen[index] + half - 1] <= draws[index] * total)
        length -= half
    return chosen
