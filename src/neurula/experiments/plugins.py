"""Finding tasks, encodings, algorithms and presets by name, through entry points."""

import functools
import re
import warnings
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import gymnasium

from neurula.core.algorithm import Algorithm
from neurula.core.encoding import BaseEncoding
from neurula.core.errors import InputError, unknown
from neurula.core.task import Task

KINDS: dict[str, type] = {"task": Task, "encoding": BaseEncoding, "algorithm": Algorithm}


@functools.cache
def installed(kind: str) -> dict[str, EntryPoint]:
    """Return the entry points of "task", "encoding", "algorithm" or "preset", loading none."""
    points = entry_points(group=f"neurula.{kind}s")
    ours_last = sorted(points, key=lambda point: point.module.startswith("neurula."))
    return dict(sorted({point.name: point for point in ours_last}.items()))


def find(kind: str, wanted: Any) -> Any:
    """Return the class or preset of that name. A plugin object or class is returned as it is."""
    if not isinstance(wanted, str):
        if not _is_of_kind(kind, wanted):
            raise InputError(f"The {kind} is {wanted!r}. Give a name, or a neurula {kind} object.")
        return wanted
    by_lower_case = {name.lower(): point for name, point in installed(kind).items()}
    if wanted.lower() not in by_lower_case:
        raise unknown(kind, wanted, installed(kind))
    point = by_lower_case[wanted.lower()]
    try:
        plugin = point.load()
    except (Exception, SystemExit) as error:
        raise InputError(f"The {kind} {wanted!r} ({point.value}) is broken: {error!r}") from error
    if not _is_of_kind(kind, plugin):
        raise InputError(f"The {kind} {wanted!r} ({point.value}) is not a neurula {kind}.")
    if kind != "preset" and plugin.name.lower() != wanted.lower():  # Its runs could not be resumed.
        raise InputError(
            f"The {kind} {wanted!r} ({point.value}) is broken: its `name` is {plugin.name!r}, but "
            "it must be that of its entry point."
        )
    return plugin


def find_task(wanted: Any, *, saved: bool = False) -> Task | type[Task]:
    """Return the task that the user named. A `saved` name came from a file, and may run no code."""
    if _is_of_kind("task", wanted):
        return wanted
    name = wanted if isinstance(wanted, str) else ""
    if name.startswith("neurula/") or name not in gymnasium.registry:
        short = re.fullmatch(r"(?:neurula:)?(?:neurula/)?(\w+?)(?:-v0)?", name, re.IGNORECASE)
        if short and short[1].lower() in map(str.lower, installed("task")):
            return find("task", short[1])

    from neurula.experiments.outside.gym_task import GymTask
    from neurula.experiments.outside.naming import look_up, look_up_saved

    if saved:
        return GymTask.from_file(look_up_saved(name, installed("task")))
    found = look_up(name, installed("task")) if isinstance(wanted, str) else wanted
    return found if _is_of_kind("task", found) else GymTask(found)


def load_all(kind: str) -> dict[str, Any]:
    """Return every plugin of a kind by name. A broken one costs a warning."""
    plugins = {}
    for name in installed(kind):
        try:
            plugins[name] = find(kind, name)
        except InputError as error:
            warnings.warn(str(error), stacklevel=2)
    return plugins


def as_html(shown: Any) -> str | None:
    """Return a result or study for a notebook. `neurula.analysis` draws it, from a layer above."""
    return installed("display")["html"].load()(shown)


def _is_of_kind(kind: str, plugin: Any) -> bool:
    if kind == "preset":
        return isinstance(plugin, dict)
    return issubclass(plugin if isinstance(plugin, type) else type(plugin), KINDS[kind])
