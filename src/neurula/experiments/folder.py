"""A run folder: who may write it, and in what order, so that a kill at any moment loses little."""

import contextlib
import csv
import io
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from neurula.core.errors import InputError
from neurula.experiments import champion
from neurula.experiments.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from neurula.experiments.files import reading, write_text
from neurula.experiments.log import COLUMNS, Log
from neurula.experiments.search import Progress
from neurula.experiments.settings import BUDGETS, Settings
from neurula.experiments.tables import flatten, to_toml

CONFIG, LOG, CHECKPOINT, CHAMPION = "config.toml", "log.csv", "checkpoint.npz", champion.FILE_NAME
STUDY = "study.toml"
_LOCK = ".lock"
# These say when to stop or save. Changing them cannot alter a generation.
FREE_ON_RESUME = {f"run.{key}" for key in (*BUDGETS, "checkpoint_seconds", "test_episodes")}


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make a folder if need be, and keep other writers out of it."""
    lock = filelock.FileLock(path / _LOCK, blocking=False)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another process is writing to {path}. Wait for it, or stop it."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to the folder {path}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def check_unused(path: Path) -> None:
    """Raise if writing a run or a study here would overwrite something."""
    for name in (CONFIG, LOG, CHECKPOINT, CHAMPION, STUDY):
        if (path / name).exists():
            raise InputError(
                f"{path} already holds a run ({name}), and is never overwritten. Choose another "
                f"--out, or continue it with: neurula resume {path}"
            )


class RunFolder:
    """Call `create` or `restore`, then `save` as the run goes. Hold `locked(path)` meanwhile."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._rows_saved = self._log_bytes = 0
        self._tables: dict[str, Any] = {}

    def create(self, settings: Settings) -> None:
        check_unused(self.path)
        self._write_config(settings)

    def restore(self, settings: Settings) -> tuple[Progress, Log]:
        """Return the last checkpoint and the log up to it, and record the new budgets."""
        progress, log = Progress(), Log()
        if (self.path / CHECKPOINT).exists():
            progress, tables = read_checkpoint(self.path / CHECKPOINT)
            _check_unchanged(tables, settings.tables())
            log, self._log_bytes = _read_log(self.path / LOG, progress.generation)
        elif (self.path / CHAMPION).exists():
            raise InputError(
                f"{self.path} has no {CHECKPOINT}, so it cannot be resumed. To go on from its "
                f"champion, use: neurula evolve --start {self.path}"
            )
        self._rows_saved = progress.generation
        self._write_config(settings)
        return progress, log

    def save(self, progress: Progress, log: Log) -> None:
        """Append the new rows, then replace the checkpoint, which says how many rows count."""
        if progress.generation == self._rows_saved:
            return
        log.truncate(progress.generation)
        header = "" if self._rows_saved else _header(log)
        with (self.path / LOG).open("ab") as file:
            file.truncate(self._log_bytes)  # Rows past the last checkpoint are being written again.
            added = file.write((header + log.lines(self._rows_saved)).encode())
            file.flush()
            os.fsync(file.fileno())
        write_checkpoint(self.path / CHECKPOINT, Checkpoint(progress, self._tables))
        self._rows_saved, self._log_bytes = progress.generation, self._log_bytes + added

    def finish(self, winner: champion.Champion) -> None:
        os.truncate(self.path / LOG, self._log_bytes)
        winner.save(self.path / CHAMPION)

    def _write_config(self, settings: Settings) -> None:
        self._tables = settings.tables()
        write_text(self.path / CONFIG, to_toml(self._tables))


def read_log(folder: Path, rows: int) -> Log:
    """Return the first `rows` generations of a folder's log."""
    return _read_log(folder / LOG, rows)[0]


def _read_log(path: Path, rows: int) -> tuple[Log, int]:
    with reading(path), path.open("rb") as file:
        header = file.readline()
        lines = list(itertools.islice(file, rows))
        columns = next(csv.reader([header.decode("utf-8-sig")]))
        if tuple(columns[: len(COLUMNS)]) != COLUMNS:
            raise InputError("its first line is not that of a neurula log.")
        if len(lines) < rows or not lines[-1].endswith(b"\n"):
            raise InputError(f"it is cut off: the checkpoint is at generation {rows}.")
        values = np.loadtxt(lines, delimiter=",", ndmin=2)
        if values.shape[1] != len(columns) or (values[:, 0] != np.arange(1, rows + 1)).any():
            raise InputError("it has been edited: its rows are not one per generation, in order.")
        return Log(columns, values), len(header) + sum(map(len, lines))


def _header(log: Log) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(log.columns)
    return text.getvalue()


def _check_unchanged(before: dict[str, Any], now: dict[str, Any]) -> None:
    old, new = flatten(before), flatten(now)
    for key in {**old, **new}:
        if key not in FREE_ON_RESUME and old.get(key) != new.get(key):
            raise InputError(
                f"{key} is now {new.get(key)!r}, but the run was made with {old.get(key)!r}. A "
                "resumed run must keep it. Put it back, or begin a new run with --start."
            )
