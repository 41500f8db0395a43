"""The direct encoding: a gene per weight."""

from collections.abc import Sequence
from typing import ClassVar

from neurula.core.arrays import Array
from neurula.core.layout import NeuronEncoding
from neurula.core.networks import Networks, Ports


class Direct(NeuronEncoding):
    """A gene per weight."""

    name: ClassVar[str] = "direct"

    def express(self, genomes: Array, ports: Ports) -> Sequence[Networks]:
        return self.wire(genomes, ports)
