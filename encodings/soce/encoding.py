"""SOCE as a plugin: its settings, and the calls to its kernels."""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from neurula.core.arrays import Array
from neurula.core.layout import NeuronEncoding
from neurula.core.networks import Networks, Ports
from neurula.core.plugin import setting
from neurula.core.randomness import draw_key
from neurula.encodings.soce import operators
from neurula.encodings.soce.transcription import Leveling, read_levels, transcribe


class SOCE(NeuronEncoding):
    """Each neuron evolves how many parameters encode its weights; with none, it is dead."""

    name: ClassVar[str] = "soce"

    dead_range: float = setting(
        0.0, "The paper's L as a multiple of P; more of it kills more neurons.", ge=0, le=1000
    )
    fixed_level: int | None = setting(None, "One constant level K for all neurons.", ge=0, le=10**9)
    initial_level: Annotated[int, Field(ge=0, le=10**9)] | Literal["random", "full"] = setting(
        "random", "Where levels start: a number, 'random' or 'full'."
    )

    @property
    def header_genes(self) -> int:
        return 1

    @property
    def leveling(self) -> Leveling:
        return self.dead_range, -1 if self.fixed_level is None else self.fixed_level

    def sample(self, count: int, ports: Ports, rng: Generator) -> Array:
        genomes, fan_in = super().sample(count, ports, rng), self.layout(ports).fan_in
        if self.initial_level != "random":
            level = fan_in if self.initial_level == "full" else fan_in.clip(max=self.initial_level)
            dead = self.dead_range * fan_in
            genomes[:, : len(fan_in)] = 2 * (level + dead) / (fan_in + dead) - 1
        return genomes

    def levels(self, genomes: Array, ports: Ports) -> Array:
        return read_levels(genomes, self.layout(ports).fan_in, self.leveling)

    def express(self, genomes: Array, ports: Ports) -> Sequence[Networks]:
        parts, fan_in, first_synapse = self.layout(ports)
        levels = read_levels(genomes, fan_in, self.leveling)
        networks = []
        for port, neurons, _ in parts:
            span = neurons.start, neurons.stop
            wiring = port.first_neuron, port.outputs, port.recurrent
            weights, ids = transcribe(genomes, levels, fan_in, first_synapse, span, wiring)
            networks.append(Networks(weights, port, ids, limit=1.0, scale=self.weight_limit))
        return networks

    def with_every_neuron(self, genomes: Array, ports: Ports) -> Array:
        """Return genomes that act the same, but whose networks keep synapses from dead neurons."""
        layout, revived = self.layout(ports), genomes.copy()
        genome, neuron = np.nonzero(self.levels(genomes, ports) == 0)
        fan_in = layout.fan_in[neuron]
        dead = self.dead_range * fan_in
        revived[genome, neuron] = 2 * (1 + dead) / (fan_in + dead) - 1  # One parameter,
        revived[genome, layout.neurons + layout.first_synapse[neuron]] = 0  # which is zero.
        return revived

    def mutate(self, genomes: Array, ports: Ports, rng: Generator) -> None:
        _, fan_in, first_synapse = self.layout(ports)
        rule = self.mutation_rule()
        operators.mutate(genomes, fan_in, first_synapse, self.leveling, rule, draw_key(rng))

    def cross(
        self, genomes: Array, mothers: Array, fathers: Array, ports: Ports, rng: Generator
    ) -> Array:
        _, fan_in, first_synapse = self.layout(ports)
        children = genomes.take(mothers, axis=0)
        shape, key = (fan_in, first_synapse, self.leveling), draw_key(rng)
        operators.cross(children, genomes, mothers, fathers, *shape, self.crossover_rate, key)
        return children

    def describe(self, genomes: Array, ports: Ports) -> Mapping[str, Array]:
        return {"length": self.levels(genomes, ports).sum(axis=1) / self.synapses(ports)}

    def coding(self, genomes: Array, ports: Ports) -> Array:
        layout, levels = self.layout(ports), self.levels(genomes, ports)
        slot = np.arange(layout.synapses) - layout.first_synapse.repeat(layout.fan_in)
        has_level_gene = np.full(levels.shape, self.fixed_level is None)
        return np.hstack([has_level_gene, slot < levels.repeat(layout.fan_in, axis=1)])
