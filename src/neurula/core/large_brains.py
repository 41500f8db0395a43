"""A second network kernel, for large recurrent threshold networks on inputs of -1, 0 and 1.

Few neurons change in one step. So each network keeps its neurons' sums, and only adds the outgoing
weights of the sources that turned on and subtracts those that turned off. An input counts as two
such sources, "is +1" and "is -1". The sums are exact (see `WEIGHT_QUANTUM`), so they never drift,
and equal those of `neurula.core.brains` bit for bit.
"""

from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array, aligned_zeros
from neurula.core.brains import Form, Kind, list_needed
from neurula.core.jit import inline, kernel
from neurula.core.networks import WEIGHT_QUANTUM, Networks
from neurula.core.simd import LANES, bits, int32s, load, loader, lowest_bit, store

_SMALL = 22  # Up to this many neurons, a block's weights are read faster than changes are found.
_NARROW, _WIDE = 32, 64  # Neurons whose sums are held in registers at once.
_MAX_INPUTS = 15  # With the bias, at two bits each, they fit an int32.
_EXACT_UP_TO = 2**24 * WEIGHT_QUANTUM


def suits(networks: Networks) -> bool:
    """Return whether this form is exact for these networks, and worth using."""
    port, (_, neurons, sources) = networks.port, networks.weights.shape
    return (
        neurons > _SMALL
        and port.recurrent
        and port.activation == "threshold"
        and port.first_neuron <= _MAX_INPUTS
        and port.outputs <= _NARROW
        and networks.largest * (sources + port.first_neuron) <= _EXACT_UP_TO
        and networks.sizes.max() > _SMALL
    )


class LargeBrains(NamedTuple):
    """Neurons are taken in groups of `_NARROW` or `_WIDE`, and sources in words of 64 bits."""

    outgoing: Array  # (LANES, groups, sources, neurons of a group)
    sums: Array  # (LANES, groups, neurons of a group)
    firing: Array  # (LANES, words): a bit per neuron
    counted: Array  # (LANES, words): the sources that `sums` includes; inputs first
    changed: Array  # (words,): scratch
    sensed: Array  # (LANES,): the inputs' bits
    signals: Array  # (1, rows, LANES): inputs, bias and outputs, as in `Brains`
    kept: Array


@kernel
def allocate(blocks: int, neurons: int, kind: Kind) -> LargeBrains:
    inputs, outputs, bias, _, _ = kind
    width = _NARROW if neurons <= _NARROW else _WIDE
    groups, sources = (neurons + width - 1) // width, 2 * (inputs + bias) + neurons
    words = (sources + 63) // 64
    outgoing = aligned_zeros(LANES * groups * sources * width, np.float32)
    signals = aligned_zeros((inputs + bias + outputs) * LANES, np.float32).reshape(1, -1, LANES)
    store(signals, (0, inputs), bias)
    return LargeBrains(
        outgoing.reshape(LANES, groups, sources, width),
        aligned_zeros(LANES * groups * width, np.float32).reshape(LANES, groups, width),
        np.zeros((LANES, words), np.int64),
        np.zeros((LANES, words), np.int64),
        np.zeros(words, np.int64),
        np.zeros(LANES, np.int32),
        signals,
        np.zeros(neurons, np.int64),
    )


@inline
def install(
    brains: LargeBrains, block: int, lane: int, matrix: Array, kind: Kind, neurons: int
) -> None:
    inputs, outputs, bias, _, _ = kind
    first, kept = inputs + bias, brains.kept
    count = list_needed(matrix, outputs, kept)
    _, groups, sources, width = brains.outgoing.shape
    for word in range(len(brains.changed)):
        brains.firing[lane, word] = brains.counted[lane, word] = 0
    for group in range(groups):
        outgoing, filled = brains.outgoing[lane, group], min(max(count - group * width, 0), width)
        for target in range(width):
            brains.sums[lane, group, target] = 0
        for target in range(filled):
            given = matrix[np.uint64(kept[group * width + target])]
            for source in range(first):
                outgoing[2 * source, target] = given[source]
                outgoing[2 * source + 1, target] = -given[source]
            from_neurons, to_neuron = given[first:], outgoing[2 * first :]
            for source in range(count):
                to_neuron[source, target] = from_neurons[np.uint64(kept[source])]
        for target in range(filled, min(len(kept) - group * width, width)):
            for source in range(sources):  # A larger network may have been here.
                outgoing[source, target] = 0


def _updater(width: int) -> Any:
    load_group = loader(width)

    @inline
    def update(brains: LargeBrains, input_bits: int) -> None:
        outgoing, sums, firing, counted, changed, sensed, _, _ = brains
        for lane in range(LANES):
            carried = np.int64(sensed[lane])
            for word in range(len(changed)):
                fired = firing[lane, word]
                active = fired << input_bits | carried
                carried = fired >> (64 - input_bits) & ((1 << input_bits) - 1)
                changed[word], counted[lane, word] = active ^ counted[lane, word], active
            for group in range(sums.shape[1]):
                total = load_group(sums, (lane, group))
                for word in range(len(changed)):
                    pending, active = changed[word], counted[lane, word]
                    while pending:
                        bit, pending = lowest_bit(pending), pending & (pending - 1)
                        row = load_group(outgoing, (lane, group, 64 * word + bit))
                        total += row * (2 * (active >> bit & 1) - 1)
                store(sums, (lane, group), total)
                firing[lane, group] = bits(total > 0)

    return update


_update_narrow, _update_wide = _updater(_NARROW), _updater(_WIDE)


@inline
def think(brains: LargeBrains, block: int, kind: Kind, neurons: int) -> None:
    inputs, outputs, bias, _, _ = kind
    signals, first = brains.signals[0], inputs + bias
    sensed = int32s(0)
    for source in range(first):
        value = load(signals, source)
        sensed |= (int32s(value > 0) | int32s(value < 0) << 1) << 2 * source
    store(brains.sensed, 0, sensed)
    if brains.sums.shape[2] == _NARROW:
        _update_narrow(brains, 2 * first)
    else:
        _update_wide(brains, 2 * first)
    for lane in range(LANES):
        brains.sensed[lane] = brains.firing[lane, 0]
    for output in range(outputs):
        store(signals, first + output, load(brains.sensed, 0) >> output & 1)


BY_CHANGES = Form(allocate, install, think)
