"""The neuronal-switch encoding (Boshy and Ruppin 2003, section 4.3.1)."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from neurula.core.arrays import Array
from neurula.core.layout import NeuronEncoding
from neurula.core.networks import Networks, Ports


class Switch(NeuronEncoding):
    """A gene per weight, and a gene per neuron that switches it on if above 0."""

    name: ClassVar[str] = "switch"

    @property
    def header_genes(self) -> int:
        return 1

    def express(self, genomes: Array, ports: Ports) -> Sequence[Networks]:
        layout = self.layout(ports)
        is_on = (genomes[:, : layout.neurons] > 0).repeat(layout.fan_in, axis=1)
        return self.wire(genomes[:, layout.neurons :] * is_on, ports)

    def levels(self, genomes: Array, ports: Ports) -> Array:
        layout = self.layout(ports)
        return (genomes[:, : layout.neurons] > 0) * layout.fan_in

    def describe(self, genomes: Array, ports: Ports) -> Mapping[str, Array]:
        return {"length": self.levels(genomes, ports).sum(axis=1) / self.synapses(ports)}
