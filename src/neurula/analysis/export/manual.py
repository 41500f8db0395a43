"""The lines at the top of an exported file that say what goes in and what comes out."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from neurula.analysis.export.text import remark
from neurula.core.interface import CHOICE, SWITCH, UNBOUNDED, WHOLE
from neurula.experiments.champion import Controller

_MOST_LISTED = 40


def describe_inputs(controller: Controller) -> list[str]:
    """Say what each number of the flat observation is."""
    space, names = controller.interface.observation_space, controller.input_names
    if isinstance(space, spaces.Box) and len(space.shape) == 1:
        return _table([(f"[{index}]", remark(name)) for index, name in enumerate(names)])
    lines, start = ["Flatten the task's observation as gymnasium.spaces.flatten does:"], 0
    for size, meaning in _parts(space, "observation"):
        place = f"[{start}]" if size == 1 else f"[{start}..{start + size - 1}]"
        lines.append(f"{place:<9} {meaning}")
        start += size
    return lines


def _parts(space: Any, path: str) -> Iterator[tuple[int, str]]:
    """Yield the length and meaning of each stretch of a flattened observation."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(part, f"{path}[{remark(repr(key))}]")
        return
    size = spaces.flatdim(space)
    if isinstance(space, spaces.Discrete):
        yield size, f"{path}, one-hot: 1 for its value, counted from {space.start}, and 0 elsewhere"
    elif isinstance(space, spaces.MultiDiscrete):
        for index in np.ndindex(space.shape):
            digit = spaces.Discrete(int(space.nvec[index]), start=int(space.start[index]))
            yield from _parts(digit, f"{path}{list(index)}")
    elif isinstance(space, spaces.Text):
        letters = len(space.character_set)
        yield size, f"{path}: each character's place in the space's set, padded with {letters}"
    elif isinstance(space, spaces.OneOf):
        yield size, f"{path}: which option it is, then that one flat, padded with its first number"
    else:
        yield size, f"{path}{_order(space.shape)}"


def describe_actions(controller: Controller) -> list[str]:
    """Say what each number of the flat action is, and which values it takes."""
    rows, names = [], controller.output_names
    for index, (kind, output, _, _, low, high) in enumerate(controller.interface.controls.tolist()):
        name, values = remark(names[output]), f"from {low:g} to {high:g}"
        if kind == CHOICE:
            last = remark(names[output + int(high - low)])
            name = f"the strongest output from '{name}' to '{last}'"
        if kind == SWITCH:
            values = f"{low:.0f} or {high:.0f}"
        elif kind in (CHOICE, WHOLE):
            values = f"a whole number from {low:.0f} to {high:.0f}"
        elif kind == UNBOUNDED:
            values = "a real number"
        rows.append((f"[{index}]", f"{name}: {values}"))
    order = _order(controller.interface.action_space.shape or ())
    return [f"Reshape these to the task's action{order}."] * bool(order) + _table(rows)


def _order(shape: Sequence[int]) -> str:
    return f", of shape {tuple(shape)}, with the last index running fastest" * (len(shape) > 1)


def _table(rows: Sequence[tuple[str, str]]) -> list[str]:
    lines = [f"{place:<4} {meaning}" for place, meaning in rows[:_MOST_LISTED]]
    return lines + [f"and {len(rows) - _MOST_LISTED:,} more"] * (len(rows) > _MOST_LISTED)
