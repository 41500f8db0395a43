"""What the saved formats share: atomic writes, a version, and errors that name the file."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from neurula.core.arrays import Array
from neurula.core.errors import InputError


class WriteError(InputError):
    """A file could not be written, and is as it was before."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is whole and on the disk."""
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk, or the like, into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}.") from None


def slug(text: str) -> str:
    """Return text as a folder name that suits every file system, and needs no quoting."""
    return re.sub(r"[^a-z0-9_.]+", "-", text.lower())[:100].strip("-.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while reading a saved file into an error that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except KeyError as error:
        raise InputError(f"{path} is damaged or edited: it has no {error}.") from None
    except Exception as error:  # Parsers raise many kinds, and all mean the same here.
        raise InputError(f"{path} is cut off, damaged or not ours: {error}") from None


@contextlib.contextmanager
def settings_from(path: str | os.PathLike[str] | None) -> Iterator[None]:
    """Say which file gave settings, in any complaint that does not name it."""
    try:
        yield
    except InputError as error:
        if path is None or str(path) in str(error):
            raise
        raise InputError(f"{error} (Settings were read from {path}.)") from error.__cause__


def read_arrays(path: Path) -> dict[str, Array]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
        return dict(arrays)


def check_format(header: Any, name: str, version: int) -> None:
    """Raise unless a file's header gives this format, in a version that we can read."""
    if not isinstance(header, dict) or header.get("format") != f"neurula-{name}":
        raise InputError(f"this is not a neurula {name}.")
    found = header.get("version")
    if type(found) is not int or found < 1:
        raise InputError(f"its format version is {found!r}, which is not a version number.")
    if found > version:
        raise InputError(
            f"it has format version {found}, from a newer neurula; this one reads up to version "
            f"{version}. Upgrade neurula."
        )
