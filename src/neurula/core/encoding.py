"""The contract of an encoding: from genomes to networks.

Genomes are one float32 array with a row per genome, and every method takes a whole population.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from neurula.core import variation
from neurula.core.arrays import Array
from neurula.core.networks import Networks, Ports
from neurula.core.plugin import Plugin, setting
from neurula.core.randomness import draw_key

MAX_GENE = 1e30  # Genes from outside are clipped to this, which leaves float32 room for sums.


class Marks(NamedTuple):
    """How some genomes did in training. Each array is (genomes, tasks)."""

    scores: Array  # The return over the task's scale; -inf if it was not a finite number.
    shaped: Array  # What selection sees, before the size terms.
    passed: Array  # Whether the target was met, at the step limit that was used.


class Trial(Protocol):
    def __call__(self, networks: Sequence[Networks], fraction: float = 1.0) -> Marks:
        """Score networks (a batch per task) on `fraction` of the training step limit."""


class BaseEncoding(Plugin):
    """An encoding with its own operators. For real genes, subclass `Encoding` instead."""

    section: ClassVar[str] = "encoding"
    continuous: ClassVar[bool] = False  # Whether every gene is a real number, as CMA-ES needs.

    @abstractmethod
    def sample(self, count: int, ports: Ports, rng: Generator) -> Array:
        """Return `count` random genomes."""

    @abstractmethod
    def express(self, genomes: Array, ports: Ports) -> Sequence[Networks]:
        """Return a batch of networks per task. Any genes up to `MAX_GENE` must be accepted."""

    @abstractmethod
    def mutate(self, genomes: Array, ports: Ports, rng: Generator) -> None:
        """Mutate each genome in place."""

    @abstractmethod
    def cross(
        self, genomes: Array, mothers: Array, fathers: Array, ports: Ports, rng: Generator
    ) -> Array:
        """Return a new child per pair of row numbers. Equal numbers give a copy."""

    def check(self, ports: Ports) -> None:
        """Raise `InputError` if these settings cannot serve the tasks. Must compile nothing."""

    def genes(self, ports: Ports) -> int:
        """Return the genome's length. Override it if `sample` is slow or compiled."""
        return self.sample(1, ports, np.random.default_rng(0)).shape[1]

    def develop(
        self, genomes: Array, ports: Ports, trial: Trial
    ) -> tuple[Sequence[Networks], Marks]:
        """Return the networks that were scored, and their marks.

        Override it if the network changes while it is being scored.
        """
        networks = self.express(genomes, ports)
        return networks, trial(networks)

    def redraw(self, genomes: Array, keep: Array, ports: Ports, rng: Generator) -> Array:
        """Return genomes to restart from, keeping if possible the tasks where `keep` is true."""
        return self.sample(len(genomes), ports, rng)

    def viable(self, networks: Sequence[Networks]) -> Array:
        """Return each genome's number of viable neurons. Override it if tasks share neurons."""
        return sum((batch.sizes for batch in networks[1:]), networks[0].sizes)

    def synapses(self, ports: Ports) -> int:
        """Return how many synapses a genome could have. With 0, the size term is a plain cost."""
        return 0

    def describe(self, genomes: Array, ports: Ports) -> Mapping[str, Array]:
        """Return figures per genome, each (genomes,). Their means go into every row of the log."""
        return {}

    def levels(self, genomes: Array, ports: Ports) -> Array | None:
        """Return (genomes, neurons): how many parameters encode each neuron, by `Networks.ids`."""
        return None

    def coding(self, genomes: Array, ports: Ports) -> Array:
        """Return (genomes, genes): true where a gene counts, false where it is padding."""
        return np.ones(genomes.shape, bool)


class Encoding(BaseEncoding):
    """An encoding with real genes in [-1, 1]. Only `sample` and `express` are left to write."""

    continuous: ClassVar[bool] = True

    mutation: Literal["uniform", "gaussian"] = setting("uniform", "Shape of a gene's change.")
    mutation_rate: float = setting(0.02, "Chance that a gene mutates.", ge=0, le=1)
    mutation_size: float = setting(0.6, "Half-width, or sigma, of a gene's change.", ge=0, le=100)
    mutation_spread: float = setting(
        0.0, "Each child's size is divided by 10^U(0, this), to mix step sizes.", ge=0, le=12
    )
    sparsity: float = setting(0.0, "Chance that a mutation sets its gene to zero.", ge=0, lt=1)
    crossover_rate: float = setting(0.04, "Chance that a gene is the father's.", ge=0, le=1)

    def mutate(self, genomes: Array, ports: Ports, rng: Generator) -> None:
        variation.mutate(genomes, self.mutation_rule(), draw_key(rng))

    def cross(
        self, genomes: Array, mothers: Array, fathers: Array, ports: Ports, rng: Generator
    ) -> Array:
        children = genomes.take(mothers, axis=0)
        variation.cross(children, genomes, mothers, fathers, self.crossover_rate, draw_key(rng))
        return children

    def mutation_rule(self) -> variation.Rule:
        gaussian = float(self.mutation == "gaussian")
        return self.mutation_rate, self.mutation_size, self.mutation_spread, gaussian, self.sparsity


def as_genomes(values: Array, genes: int) -> Array:
    """Return rows from a plugin in the one form that kernels take, copying only if need be."""
    genomes = np.ascontiguousarray(values, np.float32)
    if genomes.shape[1:] != (genes,):
        raise ValueError(
            f"A plugin gave genomes of shape {genomes.shape}, expected (genomes, {genes}). "
            "For a single genome, pass genome[np.newaxis]."
        )
    return genomes


def mutate_in_place(
    encoding: BaseEncoding, rows: Array, genes: int, ports: Ports, rng: Generator
) -> None:
    """Mutate rows of any float type or layout, also if `encoding.mutate` returns its mutants."""
    genomes = as_genomes(rows, genes)
    returned = encoding.mutate(genomes, ports, rng)
    mutants = genomes if returned is None else returned
    if mutants is not rows:
        rows[:] = mutants
