"""From a name such as `CartPole-v1`, `module:id` or `robot.py:RobotEnv` to what it names."""

import hashlib
import importlib
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import gymnasium
from gymnasium.envs.registration import EnvSpec

from neurula.core.errors import InputError, unknown

NAME_AGAIN = "Name the task again, with --task or task="


def look_up(name: str, others: Iterable[str] = ()) -> Any:
    """Return an `EnvSpec`, or an object of the user's. A typo may also have meant `others`."""
    place, _, member = name.rpartition(":")
    if not place and member.endswith(".py"):
        raise InputError(f"Say what to take from that file, as in {member}:RobotEnv.")
    own: dict[str, Any] = {}
    if place:
        own = vars(_run_file(Path(place)) if place.endswith(".py") else _import(place))
    if member in own:
        return own[member]
    if member in gymnasium.registry:
        return gymnasium.registry[member]
    versions = [spec for spec in gymnasium.registry.values() if _unversioned(spec) == member]
    if versions:
        return max(versions, key=lambda spec: spec.version or 0)
    public = [key for key, value in own.items() if callable(value) and not key.startswith("_")]
    error = unknown("task", member, [*others, *public, *gymnasium.registry])
    advice = f"It is not in {place}." if place else "For your own, write module:id or file.py:Env."
    raise InputError(f"{error} {advice}")


def look_up_saved(name: str, others: Iterable[str] = ()) -> EnvSpec:
    """Return the spec of a name that came from a file. Nothing is imported."""
    spec = gymnasium.registry.get(name.rpartition(":")[2])
    if spec is None:
        raise InputError(
            f"{unknown('task', name, [*others, *gymnasium.registry])} A saved file never chooses "
            f"code to run, so only registered tasks are rebuilt. {NAME_AGAIN}, such as "
            "module:id or file.py:Env."
        )
    return spec


def _unversioned(spec: EnvSpec) -> str:
    return spec.id if spec.version is None else spec.id.rpartition("-v")[0]


def _import(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{name!r} is neither a module's name nor a file that ends in .py.")
    top = name.partition(".")[0]
    if Path(top).is_dir() or Path(f"{top}.py").is_file():
        _search_also(Path.cwd())  # As `python -m neurula` would.
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # The module is there, and one of its own imports failed.
        raise InputError(f"There is no module {name!r}. Install it, or name a .py file.") from None


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    path = path.resolve()
    # Under its plain name, a file such as random.py would replace another module.
    name = f"file_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    _search_also(path.parent)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    cloudpickle.register_pickle_by_value(module)  # No worker could import it by that name.
    return module


def _search_also(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
