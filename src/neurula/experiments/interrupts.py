"""Ctrl-C and SIGTERM, both as `KeyboardInterrupt`, and never in the middle of a save."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def _handling(handler: Callable[..., Any], *numbers: int) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        numbers = ()  # Only the main thread gets signals.
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, signal.SIG_DFL if old is None else old)


def sigterm_interrupts() -> contextlib.AbstractContextManager[None]:
    """Within it, SIGTERM acts as Ctrl-C does, unless the program has its own handler."""
    is_free = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    return _handling(signal.default_int_handler, *[signal.SIGTERM] * is_free)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and SIGTERM back until the block ends."""
    held: list[int] = []
    with _handling(lambda number, _: held.append(number), signal.SIGINT, signal.SIGTERM):
        yield
    if held:
        signal.raise_signal(held[0])
