"""The cores that a task may spread its episodes over. Results never depend on them."""

import atexit
import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MOST_KEPT = 8
_kept: dict[str, Any] = {}  # The least recently used come first.


class Workers:
    """Threads for compiled kernels. `neurula.experiments.pools` adds processes and clusters."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads

    @property
    def processes(self) -> int:
        """How many items `in_processes` works on at once."""
        return 1

    def in_threads(self, work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """Map work that releases the GIL. This thread takes the first item itself."""
        pool = _thread_pool(os.getpid())
        others = [pool.submit(work, item) for item in items[1:]]
        return [work(items[0]), *(future.result() for future in others)]

    def in_processes(self, work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """Map Python work. `work` and `items` may be sent to other machines, by cloudpickle."""
        return [work(item) for item in items]

    def processes_for(self, seconds: float, warm_up: Callable[[], object]) -> int:
        """Return how many processes should share Python work that would take one `seconds`.

        This never waits. Processes that are worth starting count once they have run `warm_up`.
        """
        return 1


ONE_CORE = Workers()


@contextlib.contextmanager
def kept(key: str, make: Callable[[], Item]) -> Iterator[Item]:
    """Lend something costly, such as environments, that this process keeps between jobs.

    Its `close` is called by `release_kept`, or at once if the job fails.
    """
    thing: Any = _kept.pop(key, None) or make()
    try:
        yield thing
    except BaseException:
        thing.close()
        raise
    _kept[key] = thing
    release_kept(spare=_MOST_KEPT)


@atexit.register
def release_kept(spare: int = 0) -> None:
    """Close what is kept and not lent out, except for the `spare` things last used."""
    for key in list(_kept)[: -spare or None]:
        if thing := _kept.pop(key, None):
            thing.close()


@functools.cache
def _thread_pool(process_id: int) -> ThreadPoolExecutor:
    """One pool per process, because a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="neurula")
