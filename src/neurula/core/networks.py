"""Networks as plain data, so that running, lesioning, saving and exporting are written once."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.core.jit import kernel

# Threshold weights are multiples of this. Sums of them are then exact in float32, so that ties,
# which are common, do not depend on the order of addition.
WEIGHT_QUANTUM = 2.0**-16
MAX_WEIGHT = 1e6


class Port(NamedTuple):
    """All that an encoding knows of a task: its sizes, and the kind of network that suits it."""

    inputs: int
    outputs: int
    bias: bool = True
    activation: Literal["threshold", "tanh"] = "tanh"
    recurrent: bool = False

    @property
    def first_neuron(self) -> int:
        """The column of neuron 0 in a weight matrix: after the inputs and the bias."""
        return self.inputs + self.bias


Ports = Sequence[Port]


class Networks:
    """A batch of networks for one task.

    `weights` is (networks, neurons, columns), float32. A row holds one neuron's incoming weights:
    from the inputs, from the bias if the port has one, then from the neurons. Outputs come first.
    A neuron whose row is zero is dead and always silent, which also serves for padding and lesions.

    Recurrent networks update all at once, from this step's inputs and the last step's neurons.
    Feed-forward networks update from the last neuron to the first, so a neuron reads only those
    after it, and its other neuron weights are set to zero. Sums run over a row from right to left.

    `ids` is (networks, neurons): which of the genome's neurons each row is, or -1 for padding.
    `sizes` is (networks,): how many neurons are viable. `scale` multiplies the given weights after
    they are clipped to [-limit, limit].
    """

    __slots__ = ("_ids", "largest", "port", "sizes", "weights")

    def __init__(
        self,
        weights: Array,
        port: Port,
        ids: Array | None = None,
        *,
        limit: float = MAX_WEIGHT,
        scale: float = 1.0,
    ) -> None:
        given = np.ascontiguousarray(weights, np.float32)
        shape = given.shape
        if len(shape) != 3 or shape[1] < port.outputs or shape[2] != port.first_neuron + shape[1]:
            raise ValueError(
                f"weights has shape {shape}, expected (networks, neurons, {port.first_neuron} + "
                f"neurons) with at least {port.outputs} neurons, for {port}."
            )
        if ids is not None and ids.shape != shape[:2]:
            raise ValueError(f"ids has shape {ids.shape}, expected {shape[:2]}.")
        self.port, self._ids = port, ids
        self.weights = np.empty(shape, np.float32)
        self.sizes = np.empty(shape[0], np.int64)
        quantum = WEIGHT_QUANTUM if port.activation == "threshold" else 0.0
        self.largest = _normalise(
            given, self.weights, self.sizes, float(limit), float(scale), quantum, port.recurrent
        )
        if not self.largest <= MAX_WEIGHT:
            raise ValueError("weights holds NaN, or was scaled past a million.")

    @property
    def ids(self) -> Array:
        if self._ids is None:
            return np.broadcast_to(np.arange(self.weights.shape[1]), self.weights.shape[:2])
        return self._ids

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, chosen: slice | Sequence[int] | Array) -> "Networks":
        """Return some of the networks. Use a list, `networks[[3]]`, for one."""
        part = Networks.__new__(Networks)
        part.port, part.largest = self.port, self.largest
        part.weights = np.ascontiguousarray(self.weights[chosen])
        part.sizes = np.ascontiguousarray(self.sizes[chosen])
        part._ids = None if self._ids is None else self._ids[chosen]
        return part

    def pruned(self, index: int = 0) -> "Networks":
        """Return one network with just its outputs and the live neurons that they depend on."""
        weights, first = self.weights[index], self.port.first_neuron
        reads = weights[:, first:] != 0
        active = _closure(weights[:, :first].any(axis=1), reads)
        is_output = np.arange(len(weights)) < self.port.outputs
        kept = np.flatnonzero(_closure(is_output, (reads & active & active[:, None]).T))
        trimmed = np.hstack([weights[kept, :first], weights[kept][:, first + kept] * active[kept]])
        return Networks(trimmed[None], self.port, self.ids[index][kept][None])

    @staticmethod
    def join(parts: Sequence["Networks"]) -> "Networks":
        """Return batches as one, padded with dead neurons to the size of the largest."""
        port = parts[0].port
        neurons = max(part.weights.shape[1] for part in parts)
        weights = np.zeros((sum(map(len, parts)), neurons, port.first_neuron + neurons), np.float32)
        ids = np.full(weights.shape[:2], -1)
        start = 0
        for part in parts:
            count, rows, columns = part.weights.shape
            weights[start : start + count, :rows, :columns] = part.weights
            ids[start : start + count, :rows] = part.ids
            start += count
        return Networks(weights, port, ids)


def _closure(members: Array, joins: Array) -> Array:
    """Grow a set of neurons by each `i` for which `joins[i, member]`, until it stops growing."""
    while ((grown := members | joins[:, members].any(axis=1)) != members).any():
        members = grown
    return members


@kernel
def _normalise(
    given: Array,
    weights: Array,
    sizes: Array,
    limit: float,
    scale: float,
    quantum: float,
    recurrent: bool,
) -> float:
    """Clip, scale and round `given` into `weights`, count viable neurons, return the largest."""
    source, target = given.ravel(), weights.ravel()
    top, factor, step = np.float32(limit), np.float32(scale), np.float32(quantum)
    per_step = np.float32(1 / quantum if quantum else 0)
    for index in range(len(source)):
        weight = source[index]
        weight = (top if weight > top else -top if weight < -top else weight) * factor
        target[index] = np.rint(weight * per_step) * step if quantum else weight

    networks, neurons, columns = weights.shape
    for network in range(networks):
        viable = 0
        for neuron in range(neurons):
            if not recurrent:
                for column in range(columns - neurons, columns - neurons + neuron + 1):
                    weights[network, neuron, column] = 0
            for column in range(columns):
                if weights[network, neuron, column] != 0:
                    viable += 1
                    break
        sizes[network] = viable

    # Magnitudes order as their bits do, with NaN on top, and a loop over integers vectorises.
    patterns = target.view(np.int32)
    largest = np.int32(0)
    for index in range(len(patterns)):
        largest = max(largest, np.int32(patterns[index] & 0x7FFFFFFF))
    return float(np.int32(largest).view(np.float32))
