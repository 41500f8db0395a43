"""A run folder: who may write it, and in what order, so that a kill at any moment loses little."""

import contextlib
import csv
import io
import itertools
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from neurula.core.errors import InputError
from neurula.experiments.champion import ANCESTOR, FILE_NAME, PREVIOUS, Champion
from neurula.experiments.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from neurula.experiments.files import reading, write_text, writing
from neurula.experiments.log import COLUMNS, Log
from neurula.experiments.resuming import check_not_past, check_unchanged
from neurula.experiments.search import Progress, stop_reason
from neurula.experiments.settings import Settings
from neurula.experiments.snapshots import FOLDER, Snapshot, remove_snapshots_after, write_snapshot
from neurula.experiments.tables import to_toml

CONFIG, LOG, CHECKPOINT, CHAMPION = "config.toml", "log.csv", "checkpoint.npz", FILE_NAME
STUDY = "study.json"
_LOCK = ".lock"


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other writers out of a folder. One that this makes, and that stays empty, goes again."""
    lock = filelock.FileLock(path / _LOCK, blocking=False)
    try:
        made = [folder for folder in (path, *path.parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another process is writing to {path}. Wait for it, or stop it."
        ) from None
    except FileExistsError:
        raise InputError(f"{path} is a file. Name a folder.") from None
    except OSError as error:
        raise InputError(f"Cannot write to the folder {path}: {error.strerror}.") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            if not {STUDY, CHECKPOINT} & set(_contents(path)):  # Nothing of ours to guard.
                (path / _LOCK).unlink()
        lock.release()
        with contextlib.suppress(OSError):
            for folder in made:
                folder.rmdir()


def check_unused(path: Path, *, empty: bool = False) -> None:
    """Raise if a run here would overwrite something or, with `empty`, if anything is here."""
    names = _contents(path)
    if STUDY in names or CHECKPOINT in names:
        raise InputError(
            f"{path} already holds a {'study' if STUDY in names else 'run'}, and is never "
            f"overwritten. Choose another --out, or continue it with: neurula resume "
            f"{shlex.quote(str(path))}"
        )
    for name in names:
        if empty or name in (CONFIG, LOG, CHAMPION, ANCESTOR, PREVIOUS, FOLDER):
            raise InputError(
                f"{path} already holds {name}, and is never overwritten. Choose another --out."
            )


class RunFolder:
    """Call `create` or `restore`, then `save` as the run goes. Hold `locked(path)` meanwhile.

    Whenever the folder has a champion, that is the champion of its log and its checkpoint.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows_saved = self._log_bytes = 0
        self._tables: dict[str, Any] = {}
        self._saved_tables: dict[str, Any] = {}

    def create(self, settings: Settings) -> tuple[Progress, Log]:
        self._write_config(settings)
        if settings.ancestor:
            settings.ancestor.save(self.path / ANCESTOR)
        return Progress(), Log()

    def restore(self, settings: Settings) -> tuple[Progress, Log]:
        """Return the last checkpoint and the log up to it, and record the new budgets."""
        progress, log = Progress(), Log()
        if (self.path / CHECKPOINT).exists():
            progress, self._saved_tables = read_checkpoint(self.path / CHECKPOINT)
            check_unchanged(self._saved_tables, settings)
            check_not_past(self.path, progress, settings.run)
            log, self._log_bytes = _read_log(self.path / LOG, progress)
        elif (self.path / CHAMPION).exists() or (self.path / PREVIOUS).exists():
            raise InputError(
                f"{self.path} has no {CHECKPOINT}, so it cannot be resumed. To go on from its "
                f"champion, use: neurula evolve --start {shlex.quote(str(self.path))}"
            )
        self._rows_saved = progress.generation
        with writing(self.path):
            remove_snapshots_after(self.path, progress.generation)
            if (self.path / CHAMPION).exists() and not stop_reason(settings.run, progress):
                (self.path / CHAMPION).replace(self.path / PREVIOUS)
        self._write_config(settings)
        return progress, log

    def discard(self) -> None:
        """Undo `create`."""
        for name in (CONFIG, ANCESTOR):
            (self.path / name).unlink(missing_ok=True)

    def move_snapshots(self, snapshots: dict[int, Snapshot]) -> None:
        for generation in list(snapshots):
            write_snapshot(self.path, generation, snapshots[generation])
            del snapshots[generation]

    def save(self, progress: Progress, log: Log, snapshots: dict[int, Snapshot]) -> None:
        """Add the new snapshots and rows, then replace the checkpoint, which says what counts."""
        if progress.generation == self._rows_saved:
            return
        self.move_snapshots(snapshots)
        header = "" if self._rows_saved else _header(log)
        with writing(self.path / LOG), (self.path / LOG).open("ab") as file:
            file.truncate(self._log_bytes)  # Rows past the last checkpoint are being written again.
            pieces = itertools.chain([header], log.lines(self._rows_saved))
            added = sum(file.write(piece.encode()) for piece in pieces)
            file.flush()
            os.fsync(file.fileno())
        self._write_checkpoint(progress)
        self._rows_saved, self._log_bytes = progress.generation, self._log_bytes + added

    def finish(self, progress: Progress, champion: Champion) -> None:
        with writing(self.path / LOG):
            os.truncate(self.path / LOG, self._log_bytes)
        champion.save(self.path / CHAMPION)
        if self._saved_tables != self._tables:  # New budgets, that brought no new generation.
            self._write_checkpoint(progress)
        (self.path / PREVIOUS).unlink(missing_ok=True)

    def _write_config(self, settings: Settings) -> None:
        self._tables = settings.tables()
        write_text(self.path / CONFIG, to_toml(self._tables))

    def _write_checkpoint(self, progress: Progress) -> None:
        write_checkpoint(self.path / CHECKPOINT, Checkpoint(progress, self._tables))
        self._saved_tables = self._tables


def read_log(folder: Path, progress: Progress) -> Log:
    """Return a folder's log, as far as its checkpoint."""
    return _read_log(folder / LOG, progress)[0]


def _read_log(path: Path, progress: Progress) -> tuple[Log, int]:
    rows = progress.generation
    with reading(path), path.open("rb") as file:
        header = file.readline()
        lines = list(itertools.islice(file, rows))
        columns = next(csv.reader([header.decode("utf-8-sig")]))
        if tuple(columns[: len(COLUMNS)]) != COLUMNS:
            raise InputError("its first line is not that of a neurula log.")
        if len(lines) < rows or not lines[-1].endswith(b"\n"):
            raise InputError(f"it is cut off: the checkpoint is at generation {rows}.")
        values = np.loadtxt(lines, delimiter=",", quotechar='"', ndmin=2)
        if values.shape != (rows, len(columns)) or (values[:, 0] != np.arange(1, rows + 1)).any():
            raise InputError("it has been edited: its rows are not one per generation, in order.")
        if tuple(values[-1, 1:3]) != (progress.evaluations, progress.steps):
            raise InputError(f"it has been edited, or is not the log of this {CHECKPOINT}.")
        return Log(columns, values), len(header) + sum(map(len, lines))


def _header(log: Log) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(log.columns)
    return text.getvalue()


def _contents(folder: Path) -> list[str]:
    """Hidden files, such as the lock, do not count."""
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
