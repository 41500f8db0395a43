"""Genomes as DEAP individuals, and back."""

import array
import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from deap.base import Fitness

from neurula.core.arrays import Array
from neurula.core.encoding import MAX_GENE
from neurula.core.errors import InputError


class Higher(Fitness):
    """One objective: higher fitness."""

    weights: tuple[float, ...] = (1.0,)


class HigherAndSmaller(Fitness):
    """Two objectives: higher fitness, and fewer neurons."""

    weights: tuple[float, ...] = (1.0, -1.0)


class Individual(array.array):
    """A genome with a `fitness`.

    It is no NumPy array, because DEAP's crossovers swap slices, and swapping views loses genes.
    Its class is not from `deap.creator`, whose classes are built anew by every unpickling.
    """

    fitness: Any

    def __new__(cls, genes: Any = ()) -> "Individual":
        return super().__new__(cls, "d", genes)

    def __copy__(self) -> "Individual":
        twin = Individual(self)
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: Any = None) -> "Individual":
        twin = Individual(self)
        for name, value in vars(self).items():
            # Going straight to a fitness's own method halves the cost of DEAP's many clones.
            own = value.__deepcopy__(memo) if name == "fitness" else copy.deepcopy(value, memo)
            setattr(twin, name, own)
        return twin

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Individual, (self[:],), vars(self)


def to_individuals(genomes: Array, fitness: type[Fitness] = Higher) -> list[Individual]:
    """Return an individual per row, each with a fitness that is not yet valid."""
    individuals = [Individual(row.tobytes()) for row in genomes.astype(np.float64)]
    for individual in individuals:
        individual.fitness = fitness()
    return individuals


def to_genomes(individuals: Sequence[Any], genes: int, source: str = "An individual") -> Array:
    """Return any sequences of numbers as rows that kernels can trust."""
    genomes = np.empty((len(individuals), genes))
    for row, individual in enumerate(individuals):
        try:
            length = len(individual)
            if length == genes:
                genomes[row] = individual
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"{source} is {individual!r:.60}, but it should be a sequence of {genes} numbers."
            ) from None
        if length != genes:
            raise InputError(
                f"{source} has {length} genes, but this encoding needs {genes}. Operators must "
                "keep the length, and an individual fits only the settings that it was made for."
            )
    if np.isnan(genomes).any():
        gene = np.isnan(genomes).any(axis=0).argmax()
        raise InputError(f"{source} has NaN as gene {gene}. Check the operator that made it.")
    return genomes.clip(-MAX_GENE, MAX_GENE).astype(np.float32)


def overwrite(individual: Any, genome: Array) -> Any:
    """Put a genome into an individual of any of DEAP's kinds: a list, an array or a NumPy array."""
    if isinstance(individual, array.array | np.ndarray):
        np.asarray(individual)[:] = genome
    else:
        individual[:] = genome.tolist()
    return individual
