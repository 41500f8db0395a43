"""Where an export or a replay goes, and care for any file that is already there."""

import os
from collections.abc import Callable
from pathlib import Path

from neurula.core.errors import InputError
from neurula.experiments.champion import Champion
from neurula.experiments.files import replacing
from neurula.experiments.result import Result

PathLike = str | os.PathLike[str]
Source = PathLike | Result  # A run folder, a champion file, or what `evolve` returned.


def open_source(source: Source) -> tuple[Champion, Path]:
    """Return a source's champion, and the folder that files made from it go to by default."""
    if isinstance(source, Result):
        return source.champion, source.out or Path()
    path = Path(source)
    return Champion.read(path), path if path.is_dir() else path.parent


def check_free(path: Path, is_ours: Callable[[bytes], bool], force: bool) -> None:
    """Raise if writing to `path` would destroy something that we cannot make again."""
    try:
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"{path} is a folder or a device. Name a file to write.")
        if force or not path.stat().st_size or is_ours(path.read_bytes()):
            return
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    raise InputError(
        f"{path} exists, and this command did not write it, or it has been edited since. "
        "Name another file, or replace it with --force (force=True in Python)."
    )


def write(path: Path, content: bytes) -> None:
    """Write a whole file or none of it, making its folder if need be."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path.resolve()) as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
