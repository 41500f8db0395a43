"""A run as the process that owns it sees it. Its generations may be worked out anywhere."""

import contextlib
import shlex
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from neurula.core.errors import InputError
from neurula.core.workers import Workers
from neurula.experiments.champion import Champion
from neurula.experiments.files import WriteError
from neurula.experiments.folder import CONFIG, STUDY, RunFolder, check_unused, locked
from neurula.experiments.interrupts import on_forced_exit, uninterrupted
from neurula.experiments.log import Log
from neurula.experiments.resolve import listed
from neurula.experiments.result import Result
from neurula.experiments.search import Callback, Progress, Search
from neurula.experiments.settings import Settings
from neurula.experiments.snapshots import SavedSnapshots, Snapshot

_MAX_SAVING_SHARE = 0.02  # Of a run's time. A huge population is saved less often.


class Stretch(NamedTuple):
    """What some generations add to a run."""

    progress: Progress
    log: Log
    snapshots: dict[int, Snapshot]
    stopped: str | None
    champion: Champion | None  # If it has stopped.


def advance(settings: Settings, progress: Progress, seconds: float, threads: int) -> Stretch:
    """Take a run on for about `seconds`. This is the job of a worker, and touches no folder."""
    search = Search(settings, progress, Workers(threads))
    search.run(seconds)
    champion = search.conclude() if search.stopped else None
    progress = search.progress._replace(latest=search.progress.finalists)  # Less to send back.
    return Stretch(progress, search.log, search.snapshots, search.stopped, champion)


class Run:
    """Gathers a run's generations and saves them. Get one from `open_run`."""

    def __init__(self, settings: Settings, folder: RunFolder | None, progress: Progress, log: Log):
        self.settings, self.progress, self.log = settings, progress, log
        self.result: Result | None = None
        self._folder, self._snapshots = folder, dict[int, Snapshot]()
        self._due = time.monotonic() + settings.run.checkpoint_seconds
        self._search: Search | None = None
        self._workers: Workers | None = None

    def work(self, seconds: float, workers: Workers, callback: Callback | None = None) -> None:
        """Take the run on in this process."""
        if self._search is None or workers is not self._workers:
            self._search = Search(self.settings, self.progress, workers, callback)
            self._workers = workers
        search = self._search
        try:
            search.run(min(seconds, self.settings.run.checkpoint_seconds))
        finally:  # Ctrl-C, or an error in the user's code, keeps the generations before it.
            self._gather(search.progress, search.log, search.snapshots)
        if search.stopped:
            self.save()  # Held-out episodes may take long, or fail.
            self._finish(search.conclude(), search.stopped)
        elif time.monotonic() >= self._due:
            self.save()

    def receive(self, stretch: Stretch) -> None:
        """Take in what `advance` made of this run's progress."""
        self._search = None
        self._gather(stretch.progress, stretch.log, stretch.snapshots)
        if stretch.champion or time.monotonic() >= self._due:
            self.save()
        if stretch.champion:
            self._finish(stretch.champion, stretch.stopped)

    def save(self) -> None:
        began = time.monotonic()
        if self._folder:
            with uninterrupted():
                self._folder.save(self.progress, self.log, self._snapshots)
        now, interval = time.monotonic(), self.settings.run.checkpoint_seconds
        self._due = now + (interval and max(interval, (now - began) / _MAX_SAVING_SHARE))

    def _gather(self, progress: Progress, log: Log, snapshots: dict[int, Snapshot]) -> None:
        """Move new rows and snapshots here, as far as `progress` counts them."""
        with uninterrupted():
            self.log.extend(log)
            self.log.truncate(progress.generation)
            self._snapshots |= {
                n: kept for n, kept in snapshots.items() if n <= progress.generation
            }
            self.progress = progress
            log.truncate(0)
            snapshots.clear()
            if self._folder:
                self._folder.move_snapshots(self._snapshots)

    def _finish(self, champion: Champion, stopped: str | None) -> None:
        settings, progress, folder = self.settings, self.progress, self._folder
        saved = None
        if folder:
            with uninterrupted():
                folder.finish(progress, champion)
            saved = SavedSnapshots(folder.path, settings.run.snapshot_every, progress.generation)
        self.result = Result(
            champion,
            self.log,
            settings.tables(),
            folder.path if folder else None,
            stopped,
            settings,
            self._snapshots if saved is None else saved,
            progress.failures,
        )
        self._search = None


@contextlib.contextmanager
def open_run(settings: Settings, path: Path | None, *, reuse: bool = False) -> Iterator[Run]:
    """Begin a run, or with `reuse` go on with the one in its folder. Leaving saves it."""
    if path is None:
        yield Run(settings.calibrated(), None, Progress(), Log())
        return
    with locked(path):
        folder, is_new = RunFolder(path), not (reuse and (path / CONFIG).exists())
        if is_new:
            check_unused(path)
        settings = settings.calibrated()
        run = Run(settings, folder, *(folder.create if is_new else folder.restore)(settings))
        with on_forced_exit(run.save):
            try:
                yield run
            except InputError:
                if is_new and not run.progress.generation:  # Only the first generation showed it.
                    folder.discard()
                raise
            finally:
                run.save()


@contextlib.contextmanager
def advising_resume(folder: Path | None, tasks: Any, *others: Any) -> Iterator[None]:
    """Add a note on how to go on to whatever cuts a run or a study short.

    `tasks` and `others` are the plugins as the user gave them, since their own must be given again.
    """
    if folder is None:
        yield
        return
    names = listed(tasks)
    if all(isinstance(plugin, str | None) for plugin in (*names, *others)):
        command = ["neurula", "resume", str(folder), *task_options(names)]
        advice = f"Continue with: {shlex.join(command)}"
    else:
        advice = (
            f"Continue with neurula.resume({str(folder)!r}), giving it again any task, encoding, "
            "algorithm or operators of your own."
        )

    def notes() -> list[str]:
        return [advice] * any((folder / name).exists() for name in (CONFIG, STUDY))

    try:
        with on_forced_exit(lambda: print("Interrupted.", *notes(), sep="\n", file=sys.stderr)):
            yield
    except BaseException as error:
        is_refusal = isinstance(error, InputError) and not isinstance(error, WriteError)
        for note in () if is_refusal else notes():
            error.add_note(note)
        raise


def task_options(names: Sequence[str]) -> list[str]:
    """Return the options that name the tasks again, if a saved file may not choose one of them."""
    return [f"--task={name}" for name in names if any(":" in name for name in names)]


def warn_of_failures(results: Sequence[Result]) -> None:
    failures = sum(result.failures for result in results)
    if failures:
        evaluations = sum(result.evaluations for result in results)
        warnings.warn(
            f"{failures:,} of {evaluations:,} scores were NaN or infinite, and were ranked last.",
            RuntimeWarning,
            stacklevel=4,
        )
