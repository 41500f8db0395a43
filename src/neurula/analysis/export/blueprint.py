"""A controller as the templates see it. All of its text is safe to put in source code."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from neurula.analysis.export import manual, text
from neurula.experiments.champion import Controller

_MOST_SPELT_OUT = 1000  # Synapses. Past this nobody reads them, so they take the shortest form.


class Neuron(NamedTuple):
    signal: int  # Its place among the signals: the inputs, the bias, then the neurons.
    synapses: list[tuple[int, str]]  # Source signal and weight, in the order of the sum.


class Control(NamedTuple):
    """A row of `Interface.controls`, with its output neuron given as a signal."""

    kind: int
    signal: int
    centre: float
    reach: float
    low: float
    high: float


class Blueprint:
    """Only the neurons that the outputs depend on, and only their synapses that are not zero."""

    def __init__(self, controller: Controller, prefix: str) -> None:
        network, interface = controller.network.pruned(), controller.interface
        self.prefix, self.port = prefix, network.port
        self.class_prefix = re.sub(r"(?:^|_)([a-z])", lambda found: found[1].upper(), prefix)
        self.task, self.held_out = text.remark(controller.task_id), controller.held_out
        self.input_lines = manual.describe_inputs(controller)
        self.action_lines = manual.describe_actions(controller)

        self.bias = ["bias"] * self.port.bias
        self.hidden = text.identifiers(controller.neuron_names(network)[self.port.outputs :], "")
        self.outputs = text.identifiers(controller.output_names, "output", self.bias + self.hidden)
        taken = self.bias + self.outputs + self.hidden
        self.inputs = text.identifiers(controller.input_names, "input", taken)
        self.signals = self.inputs + taken
        marks = ["in_"] * len(self.inputs) + [""] * len(self.bias) + ["out_"] * len(self.outputs)
        pairs = itertools.zip_longest(marks, self.signals, fillvalue="")
        self.constants = [f"{prefix}_{mark}{name}".upper() for mark, name in pairs]  # For C.

        self.is_scaled = bool(interface.shift.any() or (interface.scale != 1).any())
        self.shift, self.scale = interface.scaling.tolist()

        first = self.port.first_neuron
        self.neurons = []
        for signal, row in enumerate(network.weights[0], first):
            sources = np.flatnonzero(row)[::-1]
            weights = map(text.single, row[sources])
            self.neurons.append(Neuron(signal, list(zip(sources.tolist(), weights, strict=True))))
        self.starts = [0, *itertools.accumulate(len(own.synapses) for own in self.neurons)]
        self.synapses = self.starts[-1]
        self.is_large = self.synapses > _MOST_SPELT_OUT

        rows = interface.controls.tolist()
        self.controls = [Control(kind, first + output, *rest) for kind, output, *rest in rows]
        self.kinds = {control.kind for control in self.controls}
        self.action_is_scalar = interface.action_space.shape == ()
        self.action_type = _c_type(np.dtype(interface.action_space.dtype), self.controls)

    def named(self, neuron: Neuron) -> list[tuple[str, str]]:
        """Return a neuron's synapses, each with the name of its source."""
        return [(self.signals[source], weight) for source, weight in neuron.synapses]


def _c_type(dtype: np.dtype[np.generic], controls: list[Control]) -> str:
    if dtype.kind == "f":
        return "double" if dtype.itemsize > 4 else "float"
    largest = max(max(-control.low, control.high) for control in controls)
    return "int32_t" if largest < 2**31 else "int64_t"
