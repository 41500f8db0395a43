"""Extraction: each dendrite snaps to what is nearest on its left, which gives a network per task.

A source is a neuron's number, or for the task's input i, `-1 - i`.
"""

from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.core.jit import inline, kernel
from neurula.core.simd import LANES, Vector, float32s, int32s, load, store, where
from neurula.encodings.developmental.brain import BIAS, NO_TASK, WEIGHT, Brain, X, Y, brain_at

FIRST_INPUT = -1
_UNUSED, _WANTED = -1, -2  # In place of a row number.


class View(NamedTuple):
    """How one task sees the brain."""

    task: int
    inputs: int  # How many it has. With shared inputs there may be more points, which give 0.
    first_point: int
    last_point: int  # Exclusive.
    outputs: int
    first_hidden: int  # The number of output neurons of all tasks.
    bias: int


@inline
def _closer(tips: tuple, x: float, y: float, source: int, least: Vector, sources: Vector) -> tuple:
    """Give `source` the tips that it is left of, and nearer to than any candidate so far."""
    tip_x, tip_y = tips
    distance = (tip_x - x) * (tip_x - x) + (tip_y - y) * (tip_y - y)
    better = (tip_x > x) & (distance < least)
    return where(better, distance, least), where(better, source, sources)


@inline
def _snap(brain: Brain, neuron: int, view: View, rule: Any, found: Array) -> None:
    """Write the source of each of a neuron's dendrites into `found`."""
    own, soma_x = brain.dendrites[neuron], brain.somas[X, neuron]
    points = view.last_point - view.first_point if neuron >= view.first_hidden else 0
    for vector in range((brain.branches[neuron] + LANES - 1) // LANES):
        x, y = load(own[X], vector), load(own[Y], vector)
        tips = where(x > soma_x, soma_x - (x - soma_x), x), y  # Mirrored to the soma's left.

        least, sources = float32s(np.inf), int32s(FIRST_INPUT)
        for point in range(points if rule["stray_to_nearest"] else 0):
            gap = abs(y - brain.inputs[view.first_point + point, 1])
            sources = where(gap < least, FIRST_INPUT - point, sources)
            least = where(gap < least, gap, least)

        least = float32s(np.inf)
        for point in range(points):
            place = brain.inputs[view.first_point + point]
            least, sources = _closer(tips, place[0], place[1], FIRST_INPUT - point, least, sources)
        for other in range(view.first_hidden, brain.size[0]):
            if brain.tasks[other] == view.task or brain.tasks[other] == NO_TASK:
                other_x, other_y = brain.somas[X, other], brain.somas[Y, other]
                least, sources = _closer(tips, other_x, other_y, other, least, sources)
        store(found, vector, sources)


@inline
def _rightmost_wanted(brain: Brain, view: View, rows: Array) -> int:
    best = -1
    for neuron in range(view.first_hidden, brain.size[0]):
        if rows[neuron] == _WANTED and (best < 0 or brain.somas[X, neuron] > brain.somas[X, best]):
            best = neuron
    return best


@inline
def _extract_one(
    brains: tuple, index: int, view: View, rule: Any, matrix: Array, ids: Array, scratch: tuple
) -> None:
    """List the outputs, then from right to left what they depend on; then fill in the weights."""
    brain, (sources, rows) = brain_at(brains, index), scratch
    count = 0
    for neuron in range(brain.size[0]):
        rows[neuron] = _UNUSED
        if neuron < view.first_hidden and brain.tasks[neuron] == view.task:
            ids[count] = neuron
            count += 1

    row = 0
    while row < count:
        neuron = ids[row]
        _snap(brain, neuron, view, rule, sources[row])
        for dendrite in range(brain.branches[neuron]):
            source = sources[row, dendrite]
            if source >= 0 and brain.dendrites[neuron, WEIGHT, dendrite] != 0:
                rows[source] = _WANTED  # It is left of every hidden neuron that has a row.
        row += 1
        following = _rightmost_wanted(brain, view, rows) if row == count else -1
        if following >= 0:
            rows[following], ids[count] = count, following
            count += 1

    for row in range(count):
        neuron = ids[row]
        if view.bias:
            matrix[row, view.inputs] = brain.somas[BIAS, neuron]
        for dendrite in range(brain.branches[neuron]):
            source, weight = sources[row, dendrite], brain.dendrites[neuron, WEIGHT, dendrite]
            if source < 0 and FIRST_INPUT - source < view.inputs:
                matrix[row, FIRST_INPUT - source] += weight
            elif source >= 0 and weight != 0:
                matrix[row, view.inputs + view.bias + rows[source]] += weight


@kernel
def extract(brains: tuple, chosen: Array, task: tuple, rules: Array) -> tuple[Array, Array]:
    """Return the weights, before the gain, and the neuron in each row. `task` is a `View`."""
    view, rule = View(*task), rules[0]
    neurons = view.outputs + rule["max_neurons"]
    weights = np.zeros((len(chosen), neurons, view.inputs + view.bias + neurons), np.float32)
    ids = np.full((len(chosen), neurons), -1)
    _, room, _, reach = brains[1].shape
    scratch = np.empty((neurons, reach), np.int32), np.empty(room, np.int64)
    for network, index in enumerate(chosen):
        _extract_one(brains, index, view, rule, weights[network], ids[network], scratch)
    return weights, ids


@inline
def _snap_each(brains: tuple, view: View, rule: Any, sources: Array) -> None:
    brain = brain_at(brains, 0)
    for neuron in range(brain.size[0]):
        _snap(brain, neuron, view, rule, sources[neuron])


@kernel
def snap_all(brains: tuple, task: tuple, rules: Array) -> Array:
    """Return (neurons, dendrites): the sources in the first of `brains`, needed or not."""
    _, room, _, reach = brains[1].shape
    sources = np.zeros((room, reach), np.int32)
    _snap_each(brains, View(*task), rules[0], sources)
    return sources
