"""The network kernel: `LANES` networks side by side, each taking one step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array, aligned_zeros
from neurula.core.jit import inline, kernel
from neurula.core.networks import Port
from neurula.core.simd import LANES, Vector, bits, float32s, keep_rolled, load, store
from neurula.core.vector_math import tanh

Kind = tuple[int, int, int, int, int]  # Inputs, outputs, and flags: bias, threshold, recurrent.


def kind_of(port: Port) -> Kind:
    """Return a port as plain integers, which Numba takes much faster than a named tuple."""
    threshold = port.activation == "threshold"
    return port.inputs, port.outputs, int(port.bias), int(threshold), int(port.recurrent)


class Brains(NamedTuple):
    """Blocks of networks without their dead hidden neurons, laid out with a column per lane."""

    weights: Array  # (blocks, neurons, sources, LANES)
    signals: Array  # (blocks, rows, LANES): inputs, bias, neurons, then the neurons' next sums
    wired: Array  # (blocks, neurons, 1 + sources): a count, then the sources that any lane reads
    kept: Array  # (neurons,): scratch for `install`


@inline
def _serve_all(brains: Any, block: int, lanes: int, neurons: int) -> None:
    pass


class Form(NamedTuple):
    """The kernels of one way to lay networks out. Every form gives the same results."""

    allocate: Callable[..., Any]
    install: Callable[..., None]
    think: Callable[..., None]
    focus: Callable[..., None] = _serve_all


@kernel
def allocate(blocks: int, neurons: int, kind: Kind) -> Brains:
    """Return empty brains with room for `neurons` in each lane."""
    inputs, _, bias, _, _ = kind
    sources = inputs + bias + neurons
    weights = aligned_zeros(blocks * neurons * sources * LANES, np.float32)
    rows = sources + neurons
    signals = aligned_zeros(blocks * rows * LANES, np.float32).reshape(blocks, rows, LANES)
    for block in range(blocks):
        store(signals, (block, inputs), bias)
    wired = np.zeros((blocks, neurons, 1 + sources), np.uint32)
    kept = np.zeros(neurons, np.int64)
    return Brains(weights.reshape(blocks, neurons, sources, LANES), signals, wired, kept)


@inline
def list_needed(matrix: Array, outputs: int, kept: Array) -> int:
    """Put the outputs and the viable hidden neurons in `kept`, and return how many they are."""
    count = 0
    for neuron in range(len(matrix)):
        column = 0
        while neuron >= outputs and column < matrix.shape[1] and matrix[neuron, column] == 0:
            column += 1
        if column < matrix.shape[1]:
            kept[count] = neuron
            count += 1
    return count


@inline
def install(brains: Brains, block: int, lane: int, matrix: Array, kind: Kind, neurons: int) -> None:
    """Put one network in a lane, silent, and padded with dead neurons up to `neurons`."""
    inputs, outputs, bias, _, recurrent = kind
    weights, signals, wired = brains.weights[block], brains.signals[block], brains.wired[block]
    first, kept = inputs + bias, brains.kept
    count = list_needed(matrix, outputs, kept)
    for target in range(neurons):
        signals[first + target, lane] = 0
        row = weights[target]
        filled = first + count if target < count else 0
        if filled:
            given = matrix[kept[target]]
            for source in range(first):
                row[source, lane] = given[source]
            for source in range(count):
                row[first + source, lane] = given[first + kept[source]]
        for source in range(filled, first + neurons):
            row[source, lane] = 0
    for target in range(0 if recurrent else neurons):
        listed = 0
        for source in range(first + neurons - 1, -1, -1):
            wired[target, 1 + listed] = source
            listed += bits(load(weights, (target, source)) != 0) != 0
        wired[target, 0] = listed


@inline
def focus(brains: Brains, block: int, lanes: int, neurons: int) -> None:
    """Until the next `install`, skip the synapses that none of `lanes` (a bit for each) has.

    A feed-forward step takes as long as its longest chain, which may run through several lanes.
    """
    weights, wired = brains.weights[block], brains.wired[block]
    for target in range(neurons):
        listed = 0
        for place in range(1, 1 + wired[target, 0]):
            source = wired[target, 1 + listed] = wired[target, place]
            listed += bits(load(weights, (target, source)) != 0) & lanes != 0
        wired[target, 0] = listed


@inline
def _fire(total: Vector, threshold: int) -> Vector:
    return float32s(total > 0) if threshold else tanh(total)


@inline
def think(brains: Brains, block: int, kind: Kind, neurons: int) -> None:
    """Update the first `neurons` neurons of every lane from the inputs in `brains.signals`."""
    inputs, _, bias, threshold, recurrent = kind
    weights, signals, wired = brains.weights[block], brains.signals[block], brains.wired[block]
    first = inputs + bias
    last = first + neurons - 1
    if not recurrent:
        for target in range(neurons - 1, -1, -1):
            if not wired[target, 0]:
                store(signals, first + target, 0)
                continue
            total = float32s(0)
            for place in range(1, 1 + wired[target, 0]):
                keep_rolled()
                source = wired[target, place]
                total += load(weights, (target, source)) * load(signals, source)
            store(signals, first + target, _fire(total, threshold))
        return

    upcoming = weights.shape[1]
    in_fours = neurons - neurons % 4
    for target in range(0, in_fours, 4):  # Four sums at once share each signal, and overlap.
        one = two = three = four = float32s(0)
        for source in range(last, -1, -1):
            keep_rolled()
            signal = load(signals, source)
            one += load(weights, (target, source)) * signal
            two += load(weights, (target + 1, source)) * signal
            three += load(weights, (target + 2, source)) * signal
            four += load(weights, (target + 3, source)) * signal
        store(signals, upcoming + target, one)
        store(signals, upcoming + target + 1, two)
        store(signals, upcoming + target + 2, three)
        store(signals, upcoming + target + 3, four)
    for target in range(in_fours, neurons):
        keep_rolled()
        total = float32s(0)
        for source in range(last, -1, -1):
            keep_rolled()
            total += load(weights, (target, source)) * load(signals, source)
        store(signals, upcoming + target, total)
    for target in range(neurons):
        keep_rolled()
        store(signals, first + target, _fire(load(signals, upcoming + target), threshold))


SIDE_BY_SIDE = Form(allocate, install, think, focus)
