"""The Fourier form of SOCE that Boshy and Ruppin propose (2003, section 5).

The genome is a level gene per neuron, then a coefficient per synapse. A neuron with P synapses and
level K takes its weights from its first K coefficients, by an inverse cosine transform.
"""

import numpy as np

from neurula.core.layout import NeuronEncoding
from neurula.core.plugin import setting


class Fourier(NeuronEncoding):
    """Each neuron evolves how many cosine waves make up its weights; with none, it is dead."""

    name = "fourier"

    decay: float = setting(0.0, "Wave k is divided by (1 + k) to this power.", ge=0, le=10)

    @property
    def header_genes(self):
        return 1

    def levels(self, genomes, ports):
        layout = self.layout(ports)
        shares = (genomes[:, : layout.neurons].clip(-1, 1) + 1) / 2
        return np.rint(shares * layout.fan_in).astype(int)

    def express(self, genomes, ports):
        layout, levels = self.layout(ports), self.levels(genomes, ports)
        coefficients = genomes[:, layout.neurons :].clip(-1, 1)
        weights = np.empty(coefficients.shape)
        for neuron, size in enumerate(layout.fan_in):
            own = slice(layout.first_synapse[neuron], layout.first_synapse[neuron] + size)
            index, level = np.arange(size), levels[:, [neuron]]
            waves = np.cos(np.pi * np.outer(index, index + 0.5) / size)
            # Dividing by the root of the level keeps weights of one size at every level.
            used = (index < level) / (1.0 + index) ** self.decay / np.sqrt(level.clip(min=1))
            # Not `@`, whose last digits depend on how many genomes there are.
            weights[:, own] = np.einsum("gk,kj->gj", coefficients[:, own] * used, waves)
        return self.wire(weights, ports)

    def describe(self, genomes, ports):
        return {"length": self.levels(genomes, ports).sum(axis=1) / self.synapses(ports)}
