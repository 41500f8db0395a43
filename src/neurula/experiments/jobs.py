"""A function and its arguments as bytes, and running those in another process."""

import contextlib
import functools
import io
import marshal
import pickle
import site
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from importlib.metadata import packages_distributions
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from neurula.core.errors import InputError

# Jobs seed the global random generators, so the threads of one Dask worker take turns.
_ONE_JOB_AT_A_TIME = threading.RLock()


def pack(work: Callable[..., Any], args: tuple[Any, ...], with_code: bool = False) -> bytes:
    """Return a job. `with_code` includes what it uses of modules that are not installed."""
    try:
        with _own_modules_by_value() if with_code else contextlib.nullcontext():
            return dumps((work, args))
    except Exception as error:
        raise InputError(
            f"The task cannot be sent to other processes: {error}. Open files, locks and "
            "connections inside your function or environment, or use one worker."
        ) from error


def dumps(thing: Any) -> bytes:
    """Pickle as cloudpickle does, but keep the file names that tracebacks need."""
    with io.BytesIO() as file:
        _Pickler(file).dump(thing)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):
            return marshal.loads, (marshal.dumps(thing),)
        return super().reducer_override(thing)


def run_packed(job: bytes) -> Any:
    with _ONE_JOB_AT_A_TIME:
        try:
            work, args = pickle.loads(job)
            return work(*args)
        except Exception as error:
            if _survives_pickling(error):
                raise
            stand_in = RuntimeError(f"{type(error).__name__}: {error}")
            raise stand_in.with_traceback(error.__traceback__) from None


def _survives_pickling(error: Exception) -> bool:
    """An exception with its own constructor often does not, and would then break the pool."""
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return False
    return True


@contextlib.contextmanager
def _own_modules_by_value() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if "." not in name and name not in already and _is_users_own(name, module)
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_users_own(name: str, module: Any) -> bool:
    names = getattr(module, "__dict__", {})
    if names.get("__name__") != name or name in ("__main__", "neurula"):
        return False
    place = names.get("__file__") or next(iter(names.get("__path__", ())), None)
    return bool(place) and not _is_installed(name, place)


@functools.cache
def _is_installed(name: str, place: str) -> bool:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    in_a_folder = any(Path(place).is_relative_to(folder) for folder in folders)
    return in_a_folder or name in _installed_names()  # An editable install is elsewhere.


_installed_names = functools.cache(packages_distributions)
