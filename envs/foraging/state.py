"""The arena's state as users read and set it: without the wall, and counted from 0."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurula.core.arrays import Array
from neurula.core.errors import InputError, unknown
from neurula.core.scene import Episode
from neurula.core.task import MAX_EPISODE_STEPS
from neurula.envs.foraging.rules import (
    AROUND,
    CONTENT,
    HEADING,
    NOISE,
    POISON,
    STILL_STEPS,
    WEST,
    X,
    Y,
    settle,
)


def _grid(episode: Episode, size: int) -> Array:
    return episode.cells.reshape(size + 2, size + 2)[1:-1, 1:-1]


def read_state(episode: Episode, size: int) -> dict[str, Any]:
    agent = episode.integers.tolist()
    return {
        "grid": _grid(episode, size) & CONTENT,
        "position": (agent[X] - 1, agent[Y] - 1),
        "heading": agent[HEADING],
        "still_steps": agent[STILL_STEPS],
        "noise": agent[NOISE],
    }


def _checked(name: str, given: Any, shape: tuple[int, ...], low: int, high: int) -> Array:
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.empty(0)
    if values.shape != shape or (values != np.clip(np.rint(values), low, high)).any():
        expected = f"whole numbers in shape {shape}," if shape else "a whole number"
        shown = f"of shape {values.shape}" if values.size > 16 else repr(given)
        raise InputError(
            f"The state's {name} is {shown}, but it should be {expected} from {low} to {high}."
        )
    return values.astype(np.int64)


def write_state(episode: Episode, size: int, state: Any) -> None:
    """Set the parts that `state` names, and keep the others."""
    forms = {
        "grid": ((size, size), 0, POISON),
        "position": ((2,), 0, size - 1),
        "heading": ((), 0, WEST),
        "still_steps": ((), 0, MAX_EPISODE_STEPS),
        "noise": ((), -(2**31), 2**31 - 1),
    }
    if not isinstance(state, Mapping):
        raise InputError(f"The state should be a dictionary with any of: {', '.join(forms)}.")
    parts = read_state(episode, size)
    for name, given in state.items():
        if name not in forms:
            raise unknown("part of the state", str(name), forms)
        parts[name] = _checked(name, given, *forms[name])

    agent, (x, y) = episode.integers, parts["position"]
    _grid(episode, size)[:] = parts["grid"]
    episode.cells[:] &= CONTENT
    agent[[X, Y, AROUND]] = x + 1, y + 1, settle(episode.cells, size + 2, x + 1, y + 1)
    agent[[HEADING, STILL_STEPS, NOISE]] = parts["heading"], parts["still_steps"], parts["noise"]
