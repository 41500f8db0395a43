"""The shape of the networks of encodings that give each neuron its own genes."""

import functools
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from neurula.core.arrays import Array
from neurula.core.encoding import Encoding
from neurula.core.errors import InputError
from neurula.core.networks import Networks, Port, Ports
from neurula.core.plugin import setting

MAX_NEURONS = 10_000


class Part(NamedTuple):
    """One task's share of the genome."""

    port: Port  # With the encoding's own choices applied.
    neurons: slice  # Its neurons, among those of all tasks.
    synapses: slice  # Its synapses, likewise.


class Layout(NamedTuple):
    """Each task has its own network. Synapses are listed by task, then neuron, then source.

    In a recurrent network a neuron reads the inputs, the bias and all neurons. In a feed-forward
    one a hidden neuron reads the inputs and the bias, and an output also reads the hidden neurons.
    """

    parts: tuple[Part, ...]
    fan_in: Array  # Per neuron, its number of synapses: the paper's P.
    first_synapse: Array  # Per neuron, where they start in the list.

    @property
    def neurons(self) -> int:
        return self.parts[-1].neurons.stop

    @property
    def synapses(self) -> int:
        return self.parts[-1].synapses.stop


class NeuronEncoding(Encoding):
    """An encoding whose genome is `header_genes` per neuron, and then one gene per synapse."""

    neurons: int | None = setting(
        None, "Neurons per task, outputs included; none is outputs + 6.", ge=1, le=MAX_NEURONS
    )
    activation: Literal["threshold", "tanh"] | None = setting(None, "none leaves it to the task.")
    bias: bool | None = setting(None, "Whether neurons have a bias; none leaves it to the task.")
    topology: Literal["recurrent", "feed-forward"] | None = setting(
        None, "Fully recurrent, or one hidden layer; none leaves it to the task."
    )
    weight_limit: float = setting(1.0, "The weight that a gene of 1 stands for.", gt=0, le=1e4)

    @property
    def header_genes(self) -> int:
        return 0

    def layout(self, ports: Ports) -> Layout:
        return _lay_out(tuple(ports), self.neurons, self.activation, self.bias, self.topology)

    def check(self, ports: Ports) -> None:
        outputs = max(port.outputs for port in ports)
        if self.neurons is not None and self.neurons < outputs:
            raise InputError(
                f"encoding.neurons is {self.neurons}, but the task has {outputs} outputs (motors), "
                f"and each needs a neuron. Set it to {outputs} or more."
            )

    def genes(self, ports: Ports) -> int:
        layout = self.layout(ports)
        return self.header_genes * layout.neurons + layout.synapses

    def synapses(self, ports: Ports) -> int:
        return self.layout(ports).synapses

    def sample(self, count: int, ports: Ports, rng: Generator) -> Array:
        genomes = rng.random((count, self.genes(ports)), np.float32)
        genomes *= 2
        genomes -= 1
        if self.sparsity:  # As many as mutation would leave at zero.
            synapses = genomes[:, -self.synapses(ports) :]
            synapses[rng.random(synapses.shape, np.float32) < self.sparsity] = 0
        return genomes

    def redraw(self, genomes: Array, keep: Array, ports: Ports, rng: Generator) -> Array:
        layout, per_neuron = self.layout(ports), self.header_genes
        fresh, header = self.sample(len(genomes), ports, rng), per_neuron * layout.neurons
        for part, kept in zip(layout.parts, keep, strict=True):
            if kept:
                own = slice(per_neuron * part.neurons.start, per_neuron * part.neurons.stop)
                fresh[:, own] = genomes[:, own]
                fresh[:, header:][:, part.synapses] = genomes[:, header:][:, part.synapses]
        return fresh

    def wire(self, synapses: Array, ports: Ports) -> list[Networks]:
        """Return the networks with these (genomes, synapses) weights, given as genes in [-1, 1]."""
        networks = []
        for port, neurons, own in self.layout(ports).parts:
            count, first, outputs = neurons.stop - neurons.start, port.first_neuron, port.outputs
            genes, shape = synapses[:, own], (len(synapses), count, first + count)
            if port.recurrent:
                weights = genes.reshape(shape)
            else:
                weights = np.zeros(shape, np.float32)
                split = outputs * (first + count - outputs)
                to_outputs = genes[:, :split].reshape(len(genes), outputs, -1)
                weights[:, :outputs, :first] = to_outputs[:, :, :first]
                weights[:, :outputs, first + outputs :] = to_outputs[:, :, first:]
                weights[:, outputs:, :first] = genes[:, split:].reshape(len(genes), -1, first)
            ids = np.tile(np.r_[neurons], (len(genes), 1)) if neurons.start else None
            networks.append(Networks(weights, port, ids, limit=1.0, scale=self.weight_limit))
        return networks


@functools.lru_cache(maxsize=64)
def _lay_out(
    ports: tuple[Port, ...],
    neurons: int | None,
    activation: Literal["threshold", "tanh"] | None,
    bias: bool | None,
    topology: str | None,
) -> Layout:
    parts: list[Part] = []
    fan_in: list[int] = []
    for port in ports:
        port = port._replace(
            activation=activation or port.activation,
            bias=port.bias if bias is None else bias,
            recurrent=port.recurrent if topology is None else topology == "recurrent",
        )
        count, first = neurons or port.outputs + 6, port.first_neuron
        hidden, before, synapses_before = count - port.outputs, len(fan_in), sum(fan_in)
        if port.recurrent:
            fan_in += [first + count] * count
        else:
            fan_in += [first + hidden] * port.outputs + [first] * hidden
        parts.append(Part(port, slice(before, len(fan_in)), slice(synapses_before, sum(fan_in))))
    counts = np.array(fan_in, np.int64)
    return Layout(tuple(parts), counts, np.cumsum(counts) - counts)
