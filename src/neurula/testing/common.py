"""The checks that apply to every kind of plugin, and what all checks use."""

import pickle
import random
import tomllib
from collections.abc import Callable
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from neurula.core.errors import InputError
from neurula.core.plugin import Plugin
from neurula.experiments.tables import check_sections, to_toml

Answer = TypeVar("Answer")


def require(holds: Any, plugin: Plugin, promise: str) -> None:
    """Raise as `assert` would, but also under `python -O`."""
    if not holds:
        raise AssertionError(f"The {plugin.section} {plugin.name}: {promise}")


def without_global_randomness(plugin: Plugin, work: Callable[[], Answer]) -> Answer:
    """Return `work()`, which must not draw from `random` or `numpy.random`."""

    def states() -> bytes:
        return pickle.dumps((random.getstate(), np.random.get_state(legacy=False)))  # noqa: NPY002

    before, answer = states(), work()
    require(states() == before, plugin, "draw only from the given generator, not a global one.")
    return answer


def check_settings_can_be_saved(plugin: Plugin) -> None:
    """Settings come back the same from `config.toml`, and from the trip to a worker."""
    saved = plugin.model_dump(mode="json")
    again = plugin.replace(**tomllib.loads(to_toml(saved)))
    require(dict(again) == dict(plugin), plugin, "settings must come back the same from TOML.")
    sent = pickle.loads(cloudpickle.dumps(plugin))
    require(sent.model_dump(mode="json") == saved, plugin, "settings must survive pickling.")


def check_hints_are_well_formed(plugin: Plugin) -> None:
    """Hints are {scope: {section: {key: value}}}."""
    for scope, tables in plugin.hints().items():
        try:
            check_sections(dict(tables))
        except InputError as error:
            require(False, plugin, f"its hints for the scope {scope!r} are wrong. {error}")


COMMON_CHECKS = check_settings_can_be_saved, check_hints_are_well_formed
