"""Islands: parts of a population that evolve apart, until the better ones replace the worse.

One population soon commits to one strategy, and more time rarely gets it out. Islands try several.
"""

import functools
import itertools

import numpy as np

from neurula.core.arrays import Array

_JUDGED_SHARE = 4  # Islands are ranked on the last quarter of an era, to see past the noise.


@functools.lru_cache(maxsize=16)
def split(population: int, island_size: int | None) -> tuple[tuple[int, int], ...]:
    """Return the first and past-the-last row of each island: as many as fit, evenly sized."""
    count = max(1, population // (island_size or population))
    return tuple(itertools.pairwise(population * edge // count for edge in range(count + 1)))


def migrate(
    islands: tuple[tuple[int, int], ...], fitness: Array, totals: Array, age: int, era: int
) -> tuple[list[tuple[int, int]], Array]:
    """Return the island from which each takes its parents, and the new `totals`.

    `totals` adds up each island's mean fitness towards the end of an era. When the era is over,
    the worse half takes its parents from the better half.
    """
    sources, left = list(islands), -age % era
    if left <= era // _JUDGED_SHARE:
        totals = totals + [fitness[start:stop].sum() / (stop - start) for start, stop in islands]
    if left:
        return sources, totals
    ranking = (-totals).argsort(kind="stable")
    for place in range(len(islands) // 2):
        sources[ranking[-1 - place]] = islands[ranking[place]]
    return sources, np.zeros(len(islands))
