"""The contract of an algorithm: one generation at a time, through a DEAP toolbox."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from deap.base import Toolbox

from neurula.core.arrays import Array
from neurula.core.encoding import BaseEncoding, Marks
from neurula.core.networks import Networks
from neurula.core.plugin import Plugin

State = dict[str, Array]  # Plain arrays, which go into the checkpoint as they stand.
WORST_FITNESS = -1e300  # Stands for a NaN or infinite score, which DEAP would let win.
STOCK_OPERATORS = {"select": "pick", "mate": "breed", "mutate": "vary"}  # And what each replaces.


class Population(NamedTuple):
    """Genomes that have been scored together, on the same episodes."""

    genomes: Array
    networks: Sequence[Networks]  # A batch per task, as scored.
    marks: Marks
    neurons: Array  # (genomes,): viable neurons.
    fitness: Array  # (genomes,): finite, and higher is better.


class Algorithm(Plugin):
    """A search method. `evolve` owns the loop, and hands each generation this toolbox:

    | Name | Does |
    |---|---|
    | `sample(count)` | returns random genomes |
    | `breed(genomes, mothers, fathers)` | returns a child per pair of row numbers |
    | `vary(genomes)` | mutates rows in place |
    | `redraw(genomes, keep)` | returns genomes to restart from, keeping the tasks in `keep` |
    | `score(genomes)` | returns a `Population` |
    | `pick(genomes, fitness, count)` | returns row numbers of parents, if `equip` registered it |
    | `rng` | the generation's NumPy generator, and the only randomness to use |
    | `genes` | the length of a genome |
    | `seeded` | whether the first generation's samples are `run.start`'s genome, then mutants |
    | `generation` | its number, from 1 |
    | `noisy` | whether a genome's fitness differs between generations |
    | `stage` | grows when training lengthens; fitness compares only within a stage |

    A user's stock DEAP `select`, `mate` and `mutate` take the places of `pick`, `breed` and `vary`.
    List in `replaceable` those whose places this algorithm uses, so that the others are refused.
    """

    section: ClassVar[str] = "algorithm"
    replaceable: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def start(self, toolbox: Toolbox) -> tuple[State, Population]:
        """Run the first generation."""

    @abstractmethod
    def step(self, state: State, toolbox: Toolbox) -> tuple[State, Population]:
        """Run one more. Leave the arrays of `state` unchanged: an interrupted run saves them."""

    def equip(self, toolbox: Toolbox) -> None:
        """Register this algorithm's own operators."""

    def check(self, encoding: BaseEncoding, genes: int) -> None:
        """Raise `InputError`, with the reason, if this algorithm cannot search these genomes."""

    def batch(self, genes: int) -> int:
        """Return the most genomes that one generation scores, for the memory check."""
        return getattr(self, "population", None) or 1

    def next_batch(self, state: State) -> int | None:
        """Return how many genomes the next generation scores, if it may be more than the last."""
        return None


def check_state(state: State, algorithm: str) -> None:
    """Raise unless a checkpoint would give an algorithm's state back as it is."""
    if not isinstance(state, dict):
        raise TypeError(f"The state of {algorithm} is {state!r:.60}, expected a dict of arrays.")
    for key, value in state.items():
        is_plain = isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject
        if not (isinstance(key, str) and is_plain):
            raise TypeError(
                f"The state of {algorithm} holds {key!r}: {value!r:.60}, but a checkpoint keeps "
                "only NumPy arrays of numbers, by name. Wrap a number or list in numpy.array."
            )
