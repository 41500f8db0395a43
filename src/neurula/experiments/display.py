"""The progress bar, on standard error."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import event

from neurula.experiments.interrupts import on_forced_exit
from neurula.experiments.search import Progress
from neurula.experiments.settings import Settings

_QUIET_SECONDS = 0.5  # Between lines, so that a short run prints none.
Show = Callable[[float, str], None]  # The share that is done, and a few words on the state.


@contextlib.contextmanager
def progress_bar(title: str, visible: bool) -> Iterator[Show]:
    """Give a function that updates a bar. Without a terminal, it prints a line every tenth."""
    if not visible:
        yield lambda done, state: None
        return

    from rich import progress
    from rich.console import Console
    from rich.table import Column

    console = Console(stderr=True, highlight=False, markup=False)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=16),  # In a narrow window, only the bar shrinks.
        progress.TimeRemainingColumn(compact=True, table_column=Column(no_wrap=True)),
        progress.TextColumn("left, {task.fields[state]}", markup=False),
    )
    bar = progress.Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    job, tenths, spoke = bar.add_task(title, total=1.0, state="starting"), 0, time.monotonic()

    def show(done: float, state: str) -> None:
        nonlocal tenths, spoke
        bar.update(job, completed=done, state=state)
        is_due = tenths < int(done * 10) < 10 and time.monotonic() - spoke > _QUIET_SECONDS
        if is_due and not console.is_terminal:
            tenths, spoke, left = int(done * 10), time.monotonic(), bar.tasks[0].time_remaining
            estimate = "" if left is None else f", {left:.0f} s left"
            console.print(f"{title}: {done:.0%}, {state}{estimate}", soft_wrap=True)

    notice = _CompileNotice(lambda: console.print("Compiling kernels. This happens only once."))
    with event.install_listener("numba:compile", notice), contextlib.ExitStack() as stack:
        if console.is_terminal:
            stack.enter_context(bar)
            stack.enter_context(on_forced_exit(bar.stop))  # It has hidden the cursor.
        yield show


def share_done(settings: Settings, progress: Progress) -> float:
    """Return how much of the nearest budget is spent."""
    run = settings.run
    pairs = (
        (progress.generation, run.generations),
        (progress.evaluations, run.max_evaluations),
        (progress.steps, run.max_steps),
        (progress.seconds, run.max_seconds),
    )
    return min(1.0, max(spent / budget for spent, budget in pairs if budget))


def describe(settings: Settings, progress: Progress) -> str:
    """Return ", " and the validation score and size of the champion so far, if there is one."""
    leader = progress.standing.leader
    if leader is None:
        return ""
    neurons = settings.encoding.viable(leader.candidate.networks)[0]
    return f", score {leader.score:.3f}, {neurons} neurons"


class _CompileNotice(event.Listener):
    def __init__(self, say: Callable[[], None]) -> None:
        self._say, self._once = say, threading.Lock()

    def on_start(self, _: Any) -> None:
        if self._once.acquire(blocking=False):
            self._say()

    def on_end(self, _: Any) -> None:
        pass
