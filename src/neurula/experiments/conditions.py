"""A study's conditions: from `sweep` and `conditions` to the checked settings of each."""

import contextlib
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from neurula.core.errors import InputError
from neurula.experiments.resolve import listed, resolve
from neurula.experiments.settings import Settings
from neurula.experiments.tables import merge, nest

ONLY_CONDITION = "default"  # The label, if a study has neither a sweep nor conditions.
MAX_CONDITIONS = 1000


def expand(sweep: Any, conditions: Any) -> dict[str, dict[str, Any]]:
    """Return each condition's own settings, by label. A sweep multiplies the conditions."""
    if conditions is not None and not (
        isinstance(conditions, Mapping)
        and conditions
        and all(isinstance(label, str) and label for label in conditions)
        and all(isinstance(own, Mapping) for own in conditions.values())
    ):
        raise InputError(
            f"conditions is {conditions!r:.200}. Give settings by label, such as "
            "{'small': {'encoding.neurons': 10}, 'large': {'encoding.neurons': 30}}."
        )
    if not isinstance(sweep, Mapping | None):
        raise InputError(f"sweep is {sweep!r}. Give a dict such as {{'run.episodes': [1, 8]}}.")
    named = conditions or {"": {}}
    axes = {str(key): _axis(key, values) for key, values in (sweep or {}).items()}
    count = len(named) * math.prod(map(len, axes.values()))
    if count > MAX_CONDITIONS:
        raise InputError(f"The sweep makes {count:,} conditions; the limit is {MAX_CONDITIONS:,}.")

    expanded = {}
    for (name, own), *points in itertools.product(named.items(), *axes.values()):
        swept = dict(zip(axes, points, strict=True))
        words = [name, *(f"{key}={_spell(value)}" for key, value in swept.items())]
        label = ", ".join(filter(None, words)) or ONLY_CONDITION
        if label in expanded:
            raise InputError(f"The condition {label} comes twice. Give each value once.")
        expanded[label] = {**own, **swept}
    return expanded


def all_tasks(shared: Any, conditions: Mapping[str, Mapping[str, Any]]) -> list[Any]:
    """Return each task that the user gave, to all the conditions or to one."""
    tasks: list[Any] = []
    for own in conditions.values():
        tasks += [task for task in listed(own.get("tasks", shared)) if task not in tasks]
    return tasks


def resolve_condition(shared: Mapping[str, Any], own: Mapping[str, Any]) -> Settings:
    """Return settings from the arguments of `resolve`, with a condition's own on top.

    Besides settings, a condition may give "tasks", "preset", and a whole "encoding" or "algorithm".
    """
    arguments, own = dict(shared), dict(own)
    if "tasks" in own:
        arguments["task"] = own.pop("tasks")
    if "preset" in own:
        arguments["preset"] = own.pop("preset")
    whole = {kind: own.pop(kind) for kind in ("encoding", "algorithm") if _is_whole(own.get(kind))}
    tables = nest(own)
    if "seed" in tables.get("run", {}):
        raise InputError("run.seed cannot differ between conditions. Use runs for several seeds.")
    for kind in ("encoding", "algorithm"):
        name = tables.get(kind, {}).get("name")
        if name is not None and name != getattr(arguments.get(kind), "name", None):
            arguments[kind] = name
    arguments["settings"] = merge(nest(arguments.get("settings")), tables)
    return resolve(**{**arguments, **whole})


@contextlib.contextmanager
def in_condition(label: str) -> Iterator[None]:
    """Name the condition in any complaint about it."""
    try:
        yield
    except InputError as error:
        if label == ONLY_CONDITION:
            raise
        raise InputError(f"In the condition {label}: {error}") from None


def _is_whole(value: Any) -> bool:
    return not isinstance(value, Mapping | None)


def _axis(key: Any, values: Any) -> Any:
    if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
        raise InputError(f"The sweep of {key} is {values!r}. Give a list of one or more values.")
    return values.tolist() if isinstance(values, np.ndarray) else values


def _spell(value: Any) -> str:
    """Return a value as it stands in a label."""
    if hasattr(value, "given"):  # A plugin object.
        given = ", ".join(f"{key}={_spell(item)}" for key, item in value.given().items())
        return f"{value.name}({given})" if given else str(value.name)
    if isinstance(value, str | np.generic):
        return str(value)
    return "none" if value is None else json.dumps(value, default=_spell)
