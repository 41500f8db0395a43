"""One episode of a compiled task as Python sees it, for reading, setting and drawing its state."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.core.errors import InputError


class Episode(NamedTuple):
    """One lane of a `Block`'s state, as flat views: writing to them changes the episode."""

    reals: Array
    integers: Array
    cells: Array


class Scene(NamedTuple):
    """What a task draws."""

    episode: Episode
    trail: Sequence[Episode]  # The last few states, oldest first, up to this one. No cells.
    action: Array  # The last one, flat. Zeros before the first step.
    steps: int
    total: float  # The return so far.
    terminated: bool


def checked_state(state: Any, limits: Mapping[str, float]) -> Array:
    """Return a user's state as float64, given each variable's name and largest magnitude."""
    try:
        values = np.array(state, np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.empty(0)
    if values.shape != (len(limits),):
        raise InputError(
            f"The state is {state!r}, but it should be {len(limits)} numbers: {', '.join(limits)}."
        )
    for value, (name, limit) in zip(values, limits.items(), strict=True):
        if not abs(value) <= limit:
            raise InputError(
                f"The state's {name} is {value}, but it should be between {-limit:g} and {limit:g}."
            )
    return values
