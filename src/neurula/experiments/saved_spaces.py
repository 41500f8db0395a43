"""Gymnasium spaces as plain data, so that a champion runs without its environment."""

from typing import Any

import numpy as np
from gymnasium import spaces

from neurula.core.errors import InputError

_MAX_SIZE = 10_000_000


def space_to_json(space: Any) -> dict[str, Any]:
    """Return a description that `space_from_json` rebuilds. A missing bound is null."""
    if isinstance(space, spaces.Box):
        low, high = (np.where(np.isinf(end), None, end).tolist() for end in (space.low, space.high))  # type: ignore[call-overload]
        return {"type": "Box", "low": low, "high": high, "dtype": str(space.dtype)}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        nvec, start, dtype = space.nvec.tolist(), space.start.tolist(), str(space.dtype)
        return {"type": "MultiDiscrete", "nvec": nvec, "start": start, "dtype": dtype}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "n": np.array(space.n).tolist()}
    if isinstance(space, spaces.Text):
        lengths = {"min_length": space.min_length, "max_length": space.max_length}
        return {"type": "Text", **lengths, "charset": "".join(space.character_list)}
    if isinstance(space, spaces.Dict):
        return {
            "type": "Dict",
            "spaces": [[key, space_to_json(part)] for key, part in space.items()],
        }
    if isinstance(space, spaces.Tuple | spaces.OneOf):
        kind = "Tuple" if isinstance(space, spaces.Tuple) else "OneOf"
        return {"type": kind, "spaces": [space_to_json(part) for part in space.spaces]}
    raise InputError(f"The space {space} is not supported. Use one of Gymnasium's own.")


def space_from_json(saved: dict[str, Any]) -> spaces.Space[Any]:
    match saved["type"]:
        case "Box":
            dtype = np.dtype(saved["dtype"])
            low, high = _bound(saved["low"], -np.inf, dtype), _bound(saved["high"], np.inf, dtype)
            return spaces.Box(low, high, low.shape, dtype.type)
        case "Discrete":
            return spaces.Discrete(saved["n"], start=saved["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(saved["nvec"], saved["dtype"], start=saved["start"])
        case "MultiBinary":
            if np.prod(saved["n"], dtype=float) > _MAX_SIZE:
                raise InputError(f"its MultiBinary space has over {_MAX_SIZE:,} values.")
            return spaces.MultiBinary(saved["n"])
        case "Text":
            return spaces.Text(
                saved["max_length"], min_length=saved["min_length"], charset=saved["charset"]
            )
        case "Dict":
            return spaces.Dict([(key, space_from_json(part)) for key, part in saved["spaces"]])
        case "Tuple":
            return spaces.Tuple(map(space_from_json, saved["spaces"]))
        case "OneOf":
            return spaces.OneOf(map(space_from_json, saved["spaces"]))
    raise InputError(f"it has a space of the unknown type {saved['type']!r}.")


def _bound(values: Any, missing: float, dtype: np.dtype[Any]) -> Any:
    if not np.issubdtype(dtype, np.floating):
        return np.array(values, dtype)
    with np.errstate(over="ignore"):  # A bound past the type's range is no bound.
        bound = np.array(values, dtype)  # A null becomes NaN.
    return np.where(np.isnan(bound), dtype.type(missing), bound)
