"""A network as a callable controller."""

from typing import Any

import numba
import numpy as np
from gymnasium import spaces

from neurula.core.arrays import Array
from neurula.core.crew import Crew, respond_alone
from neurula.core.errors import InputError
from neurula.core.interface import Interface
from neurula.core.networks import Networks

_FLOAT32 = np.dtype(np.float32)


class Policy:
    """Call `reset()` when an episode starts, then `policy(observation)` for each action.

    `network` is the one network that it runs, with only the neurons that matter.
    """

    def __init__(self, networks: Networks, interface: Interface, index: int = 0) -> None:
        self.network, self.interface = networks.pruned(index), interface
        self._crew = Crew(self.network, interface, seats=1)
        self._handle = self._crew.handle
        observed, acted = interface.observation_space, interface.action_space
        is_flat = isinstance(observed, spaces.Box) and len(observed.shape) == 1
        self._flat_shape = observed.shape if is_flat else None
        self._size = len(interface.controls)
        self._dtype = np.dtype(np.float32 if acted.dtype == np.float16 else acted.dtype)
        self._is_discrete = isinstance(acted, spaces.Discrete)
        self._is_plain = acted.shape == (self._size,) and acted.dtype == self._dtype
        # Going straight to the compiled function saves finding it by type, which is most of a call.
        action = numba.from_dtype(self._dtype)[::1]
        signature = numba.typeof(self._handle), numba.float32[:], action
        self._respond = respond_alone.compile(signature)  # type: ignore[attr-defined]
        self.reset()

    def reset(self) -> None:
        """Silence the neurons."""
        self._crew.seat(0, 0)

    def __call__(self, observation: Any) -> Any:
        """Take one step, and return an action of the task's action space."""
        if (
            type(observation) is not np.ndarray
            or observation.dtype is not _FLOAT32
            or observation.shape != self._flat_shape
        ):
            observation = self.interface.flatten(observation)
        action = np.empty(self._size, self._dtype)
        if not self._respond(self._handle, observation, action):
            raise InputError(f"The observation {observation} holds NaN or infinity.")
        if self._is_plain:
            return action
        if self._is_discrete:
            return action.item()
        space: Any = self.interface.action_space
        return action.reshape(space.shape).astype(space.dtype)

    @property
    def state(self) -> Array:
        """The value of each neuron of `network` after the last step, outputs first."""
        return self._crew.neurons(0).copy()

    @state.setter
    def state(self, values: Array) -> None:
        self._crew.neurons(0)[:] = values

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self.network, self.interface), (None, {"state": self.state})

    def __repr__(self) -> str:
        port = self.network.port
        return (
            f"<Policy: {port.inputs} inputs, {self.network.sizes[0]} {port.activation} neurons, "
            f"{np.count_nonzero(self.network.weights)} synapses>"
        )
