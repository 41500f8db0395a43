"""The cores, processes or cluster that a job runs on."""

import contextlib
import os
from collections.abc import Iterator

from neurula.core.errors import InputError
from neurula.core.workers import Workers


@contextlib.contextmanager
def open_workers(count: int | None = None, cluster: str | None = None) -> Iterator[Workers]:
    """Give `count` workers, by default one per core that this process may use."""
    if count is not None and (isinstance(count, bool) or not isinstance(count, int) or count < 1):
        raise InputError(f"workers is {count!r}, but it should be a whole number from 1 up.")
    yield Workers(count or len(os.sched_getaffinity(0)))
