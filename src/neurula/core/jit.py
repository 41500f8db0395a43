"""The two decorators that compile our kernels, and a disk cache that is never stale.

Numba's own cache watches only the file that a function is in, so it misses edits to anything that
the function calls from elsewhere, and it cannot store closures. Ours is keyed by a fingerprint of
all the code and constants that a kernel reaches. That lets the rollout be compiled once per task,
with the task's rules inlined, and still be found by the next process.
"""

import contextlib
import hashlib
import inspect
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Vector operators are reached by no name, so every fingerprint covers their file, and this one.
_TOOLCHAIN = numba.__version__ + "".join(
    hashlib.sha256(Path(__file__).with_name(name).read_bytes()).hexdigest()
    for name in ("jit.py", "simd.py")
)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = _compile(function, nogil=True)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled._cache = _Cache(function)
    return compiled


def inline(function: Function) -> Function:
    """Compile a function for other kernels to inline. It cannot allocate arrays.

    In return it counts no references to them, which would cost more than a whole task step.
    So only another `inline` function may call one that returns arrays.
    """
    return _compile(function, forceinline=True, _nrt=False)


class _Compilation(event.Listener):
    """Adds up the time spent compiling kernels and loading them, so that runs can leave it out."""

    seconds = _depth = _began = 0.0

    def on_start(self, _: Any) -> None:
        if not self._depth:
            self._began = time.perf_counter()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self.seconds += time.perf_counter() - self._began


_COMPILATION = _Compilation()
event.register("numba:compiler_lock", _COMPILATION)


def working_clock() -> float:
    """Return seconds on a clock that stands still while kernels compile."""
    return time.perf_counter() - _COMPILATION.seconds


def _compile(function: Any, **options: bool) -> Any:
    if function.__closure__:  # Closures of one factory need different symbols and cache files.
        function.__qualname__ = f"{function.__name__}_{_fingerprint(function)[:12]}"
    return numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def _fingerprint(function: Callable[..., Any]) -> str:
    return hashlib.sha256("\n".join(_describe(function, (), set())).encode()).hexdigest()


def _describe(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str]:
    """Yield text that changes whenever `value` would compile differently."""
    if is_jitted(value):
        yield repr(sorted(map(str, value.targetoptions.items())))
        value = value.py_func
    if isinstance(value, ModuleType):
        if (value, names) not in seen and value.__name__.split(".")[0] not in ("numpy", "numba"):
            seen.add((value, names))
            for name in names:
                yield from _describe(vars(value).get(name), names, seen)
    elif inspect.isfunction(value):
        if value not in seen and not value.__module__.startswith(("numpy.", "numba.")):
            seen.add(value)
            names = tuple(_names(value.__code__))
            reached = [value.__code__, value.__defaults__]
            reached += [value.__globals__.get(name) for name in names]
            reached += [cell.cell_contents for cell in value.__closure__ or ()]
            yield from _describe(tuple(reached), names, seen)
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names}"
        yield from _describe(value.co_consts, names, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, int | float | complex | str | np.generic | np.dtype):
        yield repr(value)
    elif isinstance(value, type):
        yield f"{value.__name__} {getattr(value, '_fields', '')}"


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _FilePerKey(self._cache_path, self._impl.filename_base, None)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        code = _fingerprint(self._py_func)
        key = signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK, _TOOLCHAIN, code
        return hashlib.sha256(repr(key).encode()).hexdigest()


class _FilePerKey(IndexDataCacheFile):
    """Cache files named by their key. With no shared index, parallel workers cannot mix them up."""

    def save(self, key: str, data: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs a recompilation, not the run.
            self._save_data(self._data_name(int(key[:16], 16)), data)

    def load(self, key: str) -> Any:
        with contextlib.suppress(OSError):
            return self._load_data(self._data_name(int(key[:16], 16)))
        return None
