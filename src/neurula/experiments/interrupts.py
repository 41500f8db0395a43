"""Ctrl-C and SIGTERM, both as `KeyboardInterrupt`, and never in the middle of a save."""

import _thread
import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

STATUS = 130
_PATIENCE_SECONDS = 0.7
_CHANGING = threading.RLock()  # Held while a run's state or files are not fit to be left.
_last_acts: list[Callable[[], object]] = []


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


@contextlib.contextmanager
def sigterm_interrupts() -> Iterator[None]:
    """Within it, SIGTERM acts as Ctrl-C does, unless the program has its own handler."""
    is_free, report = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL, sys.unraisablehook

    def repeat_if_swallowed(ignored: Any) -> None:
        """Python drops what a finaliser or a callback raises, and compiling runs many of them."""
        if ignored.exc_type is KeyboardInterrupt:
            threading.Timer(0.01, _thread.interrupt_main).start()
        else:
            report(ignored)

    with _handling(signal.default_int_handler, *[signal.SIGTERM] * is_free):
        if threading.current_thread() is threading.main_thread():
            sys.unraisablehook = repeat_if_swallowed
        try:
            yield
        except SystemError as error:  # What Numba makes of an interrupt inside its own C code.
            if isinstance(error.__cause__, KeyboardInterrupt):
                raise error.__cause__ from None
            raise
        finally:
            if sys.unraisablehook is repeat_if_swallowed:
                sys.unraisablehook = report


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and SIGTERM back until the block ends."""
    held: list[int] = []
    with _handling(lambda number, _: held.append(number), signal.SIGINT, signal.SIGTERM), _CHANGING:
        yield
    if held:
        signal.raise_signal(held[0])


@contextlib.contextmanager
def on_forced_exit(act: Callable[[], object]) -> Iterator[None]:
    """Have `exit_promptly` call this, from its own thread, if it ends the process in this block."""
    _last_acts.append(act)
    try:
        yield
    finally:
        _last_acts.remove(act)


def exit_promptly() -> threading.Event:
    """End the process soon after Ctrl-C or SIGTERM, and return an event that either one sets.

    Python raises `KeyboardInterrupt` only between its own instructions, and one call of LLVM or of
    a user's simulator can take many seconds. So a thread listens too. For programs, not libraries.
    """
    signalled, (listener, bell) = threading.Event(), socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach())
    if hasattr(os, "register_at_fork"):  # A signal to a simulator's child is not one to us.
        os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))

    def watch() -> None:
        while listener.recv(1)[0] not in (signal.SIGINT, signal.SIGTERM):
            pass
        signalled.set()
        time.sleep(_PATIENCE_SECONDS)
        with _CHANGING:
            for act in _last_acts[::-1]:
                with contextlib.suppress(Exception):  # The last checkpoint is whole in any case.
                    act()
            os._exit(STATUS)

    threading.Thread(target=watch, daemon=True).start()
    return signalled
