"""Networks that answer plain arrays of observations, for environments stepped from Python."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.experimental import structref

from neurula.core.arrays import Array, aligned_zeros
from neurula.core.brains import Brains, Kind, allocate, install, kind_of, think
from neurula.core.interface import Interface, act, sense
from neurula.core.jit import inline, kernel
from neurula.core.networks import Networks
from neurula.core.simd import LANES


class Crew:
    """Seats for networks of one batch. It runs the same kernel as the compiled rollout."""

    def __init__(self, networks: Networks, interface: Interface, seats: int) -> None:
        interface.check_fits(networks.port)
        self.networks, self.seats = networks, seats
        self._shapes = (seats, interface.inputs), (seats, len(interface.controls))
        neurons, kind = networks.weights.shape[1], kind_of(networks.port)
        self.handle, self._signals = _assemble(
            -(-seats // LANES), neurons, kind, interface.scaling, interface.controls
        )

    def seat(self, seat: int, network: int) -> None:
        """Put a network of the batch in a seat, silent, as at the start of an episode."""
        if not 0 <= seat < self.seats:
            raise IndexError(f"There is no seat {seat} among {self.seats}.")
        _seat(self.handle, seat, self.networks.weights[network])

    def respond(self, observations: Array, actions: Array) -> bool:
        """Step every seat: from flat float32 `observations` to flat `actions`, a row per seat.

        Return whether all the observations were finite.
        """
        if (observations.shape, actions.shape) != self._shapes:
            raise ValueError(
                f"Observations and actions have shapes {observations.shape} and {actions.shape}, "
                f"expected {self._shapes[0]} and {self._shapes[1]}."
            )
        return _respond(self.handle, observations, actions)

    def neurons(self, seat: int) -> Array:
        """Return a view of one seat's neuron values, without its dead hidden neurons."""
        first, count = self.networks.port.first_neuron, self.networks.weights.shape[1]
        return self._signals[seat // LANES, first : first + count, seat % LANES]


class _Parts(NamedTuple):
    brains: Brains
    kind: Kind
    scaling: Array
    controls: Array
    observations: Array  # (inputs, LANES), of the block that is being stepped
    actions: Array  # (controls, LANES), likewise


# One handle to all the arrays: Numba takes a tenth of a microsecond to unwrap each argument.
@structref.register
class _HandleType(types.StructRef):
    pass


class _Handle(structref.StructRefProxy):
    pass


structref.define_proxy(_Handle, _HandleType, ["parts"])


@kernel
def _assemble(
    blocks: int, neurons: int, kind: Kind, scaling: Array, controls: Array
) -> tuple[Any, Array]:
    brains = allocate(blocks, neurons, kind)
    observations = aligned_zeros(kind[0] * LANES, np.float32).reshape(-1, LANES)
    actions = aligned_zeros(len(controls) * LANES, np.float64).reshape(-1, LANES)
    return _Handle(_Parts(brains, kind, scaling, controls, observations, actions)), brains.signals


@kernel
def _seat(handle: Any, seat: int, matrix: Array) -> None:
    parts = handle.parts
    install(parts.brains, seat // LANES, seat % LANES, matrix, parts.kind, len(matrix))


@inline
def _step_block(parts: _Parts, block: int) -> None:
    inputs, _, bias, threshold, _ = parts.kind
    signals = parts.brains.signals[block]
    sense(parts.scaling, parts.observations, signals)
    think(parts.brains, block, parts.kind, parts.brains.weights.shape[1])
    act(parts.controls, signals, inputs + bias, threshold != 0, parts.actions)


@inline
def _show(parts: _Parts, lane: int, observation: Array) -> bool:
    finite = True
    for index in range(len(observation)):
        parts.observations[index, lane] = observation[index]
        finite &= np.isfinite(observation[index])
    return finite


@inline
def _collect(parts: _Parts, lane: int, action: Array) -> None:
    for index in range(len(action)):
        action[index] = parts.actions[index, lane]


@inline
def _respond_in_blocks(parts: _Parts, observations: Array, actions: Array) -> bool:
    finite = True
    for first in range(0, len(observations), LANES):
        lanes = min(LANES, len(observations) - first)
        for lane in range(lanes):
            finite &= _show(parts, lane, observations[first + lane])
        _step_block(parts, first // LANES)
        for lane in range(lanes):
            _collect(parts, lane, actions[first + lane])
    return finite


@inline
def _respond_in_seat_zero(parts: _Parts, observation: Array, action: Array) -> bool:
    if not _show(parts, 0, observation):
        return False
    _step_block(parts, 0)
    _collect(parts, 0, action)
    return True


@kernel
def _respond(handle: Any, observations: Array, actions: Array) -> bool:
    return _respond_in_blocks(handle.parts, observations, actions)


@kernel
def respond_alone(handle: Any, observation: Array, action: Array) -> bool:
    """Step seat 0, if the observation is finite, and return whether it was."""
    return _respond_in_seat_zero(handle.parts, observation, action)
