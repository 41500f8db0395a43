"""Between a task and a network: observations to inputs, and outputs to actions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from neurula.core.arrays import Array
from neurula.core.errors import InputError
from neurula.core.jit import inline
from neurula.core.networks import Port
from neurula.core.simd import float32s, float64s, int32s, keep_rolled, load, store, where
from neurula.core.vector_math import clip

# One control per number of the action. It reads `signal`: a tanh output, or +1 or -1 for a
# threshold neuron that fires or is silent.
BOUNDED, UNBOUNDED, SWITCH, CHOICE, WHOLE = range(5)
CONTROL = np.dtype(
    [
        ("kind", "i4"),  # BOUNDED: centre + reach * signal, in float32, clipped to [low, high].
        ("output", "i4"),  # UNBOUNDED: the same, of signal / (STRETCH - |signal|).
        ("centre", "f4"),  # SWITCH: high if the signal is above 0, else low.
        ("reach", "f4"),  # CHOICE: low + the first largest of high - low + 1 outputs.
        ("low", "f8"),  # WHOLE: as BOUNDED, then low + trunc(action - low + 0.5).
        ("high", "f8"),
    ],
    align=True,
)
STRETCH = 1.01  # An unbounded action reaches 100 either way, and stays fine-grained near 0.
_HUGE = 1e30  # Environments write "no bound" as the largest float as often as infinity.
_LARGEST_WHOLE = 2**29


class Interface:
    """A task's spaces, its input scaling and its action mapping.

    A network's inputs are `(flatten(observation) - shift) * scale`, in float32.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        shift: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
    ) -> None:
        if not _has_fixed_size(observation_space):
            raise InputError(
                f"The observation space {observation_space} has no fixed size. Wrap the "
                "environment so that it gives one that gymnasium.spaces.flatten makes an array of."
            )
        self.observation_space, self.action_space = observation_space, action_space
        self.inputs = int(spaces.flatdim(observation_space))
        self.scaling = np.zeros((2, self.inputs), np.float32)
        self.scaling[1] = 1
        for row, name, given in ((0, "shift", shift), (1, "scale", scale)):
            if given is not None:
                if len(given) != self.inputs:
                    raise InputError(
                        f"task.input_{name} has {len(given)} numbers, but the task has "
                        f"{self.inputs} inputs."
                    )
                self.scaling[row] = given

        controls, self.outputs = [], 0
        for kind, centre, reach, low, high in _controls(action_space):
            controls.append((kind, self.outputs, centre, reach, low, high))
            self.outputs += int(high - low) + 1 if kind == CHOICE else 1
        self.controls = np.array(controls, CONTROL)

    def check_fits(self, port: Port) -> None:
        """Raise unless networks of this port fit the task. Kernels would not notice."""
        if (port.inputs, port.outputs) != (self.inputs, self.outputs):
            raise InputError(
                f"The network has {port.inputs} inputs and {port.outputs} outputs, but the task "
                f"has {self.inputs} and {self.outputs}."
            )

    def flatten(self, observation: Any) -> Array:
        """Return an observation as a flat float32 array, before scaling."""
        space = self.observation_space
        try:
            flat = (
                observation if isinstance(space, spaces.Box) else spaces.flatten(space, observation)
            )
            return np.asarray(flat, np.float32).reshape(self.inputs)
        except (ValueError, TypeError, KeyError, IndexError):
            raise InputError(
                f"The observation {observation!r} does not fit the space {space}. Note that "
                "env.reset() returns a pair: observation, info."
            ) from None

    @property
    def shift(self) -> Array:
        return self.scaling[0]

    @property
    def scale(self) -> Array:
        return self.scaling[1]


def _has_fixed_size(space: spaces.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:
        return False


def _controls(space: spaces.Space[Any]) -> Iterator[tuple[int, float, float, float, float]]:
    if isinstance(space, spaces.Box):
        for low, high in zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True):
            if not np.issubdtype(space.dtype, np.floating):
                low, high = max(low, -_LARGEST_WHOLE), min(high, _LARGEST_WHOLE)
                yield WHOLE, (low + high) / 2, (high - low) / 2, low, high
            elif low > -_HUGE and high < _HUGE:
                yield BOUNDED, (low + high) / 2, (high - low) / 2, low, high
            else:
                yield UNBOUNDED, min(max(0, low), high), 1, max(low, -_HUGE), min(high, _HUGE)
    elif isinstance(space, spaces.MultiBinary):
        yield from [(SWITCH, 0, 0, 0, 1)] * int(np.prod(space.shape))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        for start, count in zip(np.ravel(space.start), np.ravel(counts), strict=True):
            yield SWITCH if count <= 2 else CHOICE, 0, 0, int(start), int(start) + int(count) - 1
    else:
        raise InputError(
            f"The action space {space} is not supported. Wrap the environment so that it takes "
            "Discrete, MultiDiscrete, MultiBinary or Box actions."
        )


@inline
def sense(scaling: Array, observations: Array, signals: Array) -> None:
    """Scale `observations` into the first rows of `signals`. Both have a column per lane."""
    for row in range(scaling.shape[1]):
        keep_rolled()
        store(signals, row, (load(observations, row) - scaling[0, row]) * scaling[1, row])


@inline
def act(controls: Array, signals: Array, first_neuron: int, binary: bool, actions: Array) -> None:
    """Turn the output neurons' rows of `signals` into rows of `actions`."""
    for index in range(len(controls)):
        control = controls[index]
        row = first_neuron + control["output"]
        signal = load(signals, row)
        if control["kind"] == SWITCH:
            action = where(signal > 0, control["high"], control["low"])
        elif control["kind"] == CHOICE:
            action = float64s(control["low"])
            for option in range(1, int(control["high"] - control["low"]) + 1):
                keep_rolled()
                rival = load(signals, row + option)
                action = where(rival > signal, control["low"] + option, action)
                signal = where(rival > signal, rival, signal)
        else:
            if binary:
                signal = where(signal > 0, signal, float32s(-1))
            if control["kind"] == UNBOUNDED:
                signal = signal / (STRETCH - abs(signal))
            action = float64s(control["centre"] + control["reach"] * signal)
            action = clip(action, control["low"], control["high"])
            if control["kind"] == WHOLE:
                action = control["low"] + float64s(int32s(action - control["low"] + 0.5))
        store(actions, index, action)
