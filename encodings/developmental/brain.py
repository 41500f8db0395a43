"""Brains as arrays: neurons in the square [-1, 1]^2, each with its dendrites."""

from typing import NamedTuple

from neurula.core.arrays import Array
from neurula.core.jit import inline

# A soma's four variables, and a dendrite's. Programs read and decide them in this order.
VARIABLES = 4
HEALTH, X, Y, BIAS = range(VARIABLES)
WEIGHT = BIAS
NO_TASK = -1  # The type of a hidden neuron that serves every task.


class Brain(NamedTuple):
    """One brain, or with one more axis in front, a population's.

    The output neurons of all tasks come first and never change places. Room for neurons and for
    dendrites is a whole number of vectors.
    """

    somas: Array  # (VARIABLES, room) float32
    dendrites: Array  # (room, VARIABLES, room for dendrites) float32
    branches: Array  # (room,): how many dendrites each neuron has
    tasks: Array  # (room,): the task that each neuron serves
    size: Array  # (1,): how many neurons there are
    inputs: Array  # (input points, 2) float32: x and y


@inline
def brain_at(brains: tuple, index: int) -> Brain:
    """Return one of a population's brains. Call it only from `inline` functions."""
    somas, dendrites, branches, tasks, size, inputs = brains
    return Brain(
        somas[index], dendrites[index], branches[index], tasks[index], size[index], inputs[index]
    )
