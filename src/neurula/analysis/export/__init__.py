"""A champion as source code that needs nothing else: C99, or plain Python."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import jinja2

from neurula.analysis.destination import PathLike, Source, check_free, open_source, write
from neurula.analysis.export import text
from neurula.analysis.export.blueprint import Blueprint
from neurula.core import interface, vector_math
from neurula.core.errors import InputError, unknown
from neurula.experiments.champion import Controller

_DEFAULT_FILES = {"c": "controller.h", "python": "controller.py"}
_FORMATS = {".c": "c", ".h": "c", ".cpp": "c", ".hpp": "c", ".py": "python"}
_COMPILED_APART = (".c", ".cpp")


def export(
    source: Source,
    format: str | None = None,
    out: PathLike | None = None,
    *,
    prefix: str | None = None,
    task: str | None = None,
    force: bool = False,
) -> Path:
    """Write a champion as one source file, and return its path. This builds no environment.

    Args:
        source: A run folder, a champion file, or a `Result`.
        format: "c" or "python". By default it follows the ending of `out`, or else is "c".
        out: The file; by default `controller.h` or `controller.py` in the run folder.
        prefix: What every C name starts with; by default the task's name.
        task: Picks one of several tasks. By default the file holds a controller for each.
        force: Whether to replace a file that is not an unedited export.
    """
    implied = None if out is None else _FORMATS.get(Path(out).suffix.lower())
    format = (format or implied or "c").lower()
    if format not in _DEFAULT_FILES:
        raise unknown("format", format, _DEFAULT_FILES)
    if implied not in (None, format):
        raise InputError(f"The format is {format}, but {out} is the name of a {implied} file.")
    if prefix is not None and format != "c":
        raise InputError("A prefix is for C. In Python, the file's name keeps names apart.")
    if prefix is not None and not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", prefix):
        raise InputError(
            f"The prefix is {prefix!r}, but it should be a letter and then up to 39 letters, "
            "digits or underscores, such as my_robot."
        )
    champion, folder = open_source(source)
    path = folder / _DEFAULT_FILES[format] if out is None else Path(out)
    check_free(path, _is_unedited, force)

    controllers = champion.controllers if task is None else [champion.controller(task)]
    template = _templates().get_template(f"{format}.jinja")
    body = template.render(
        blueprints=list(map(Blueprint, controllers, _prefixes(controllers, prefix))),
        seed=champion.seed,
        linked=path.suffix.lower() in _COMPILED_APART,
    ).encode()
    write(path, (b"// " if format == "c" else b"# ") + _stamp(body) + b"\n" + body)
    return path


def _prefixes(controllers: Sequence[Controller], prefix: str | None) -> list[str]:
    if prefix is not None and len(controllers) == 1:
        return [prefix.rstrip("_")]
    names = text.identifiers([own.task_name for own in controllers], "task")
    return names if prefix is None else [f"{prefix.rstrip('_')}_{name}" for name in names]


def _stamp(body: bytes) -> bytes:
    return b"Exported by neurula. Checksum of the lines below: %08x" % zlib.crc32(body)


def _is_unedited(content: bytes) -> bool:
    first_line, _, body = content.replace(b"\r\n", b"\n").partition(b"\n")
    return first_line.endswith(_stamp(body))


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(single=text.single, each=text.each, packed=text.packed)
    templates.globals.update(interface=interface, vector_math=vector_math)
    return templates
