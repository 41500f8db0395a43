"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from neurula.core.errors import InputError

Folder = Annotated[Path, Argument(metavar="DIR", help="A run folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON line per run, and nothing else.")]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="SECTION.KEY=VALUE", help="Any setting; `neurula list` shows them."),
]
TasksAgain = Annotated[
    list[str] | None,
    Option("--task", metavar="TASK", help="The task, if it is not an installed, registered one."),
]
TasksPicked = Annotated[
    list[str] | None,
    Option("--task", metavar="TASK", help="One of several tasks, or one that is not installed."),
]
Force = Annotated[bool, Option("--force", help="Replace a file that this command did not write.")]
Workers = Annotated[int | None, Option(help="Cores to use. [default: all available]")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to work on.")]


def split_pair(option: str, pair: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not equals or not key.strip() or not value.strip():
        raise InputError(f"{option} {pair!r} should be SECTION.KEY=VALUE, as in run.episodes=8.")
    return key.strip(), value


def parse_sweeps(pairs: Sequence[str] | None) -> dict[str, list[Any]]:
    """Return the values of each `KEY=A,B,C`. A comma in brackets or quotes does not part them."""
    from neurula.experiments.tables import parse_value

    sweep: dict[str, list[Any]] = {}
    for key, text in (split_pair("--sweep", pair) for pair in pairs or ()):
        if key in sweep:
            raise InputError(f"--sweep names {key} twice. Give its values once, as in {key}=A,B,C.")
        as_array = parse_value(f"[{text}]")
        if not isinstance(as_array, list) and not all(map(str.strip, text.split(","))):
            raise InputError(f"--sweep {key}={text} has an empty value. Write {key}=A,B,C.")
        sweep[key] = (
            as_array if isinstance(as_array, list) else [*map(parse_value, text.split(","))]
        )
    return sweep


def parse_sets(pairs: Sequence[str] | None) -> dict[str, Any]:
    from neurula.experiments.tables import parse_value

    split = (split_pair("--set", pair) for pair in pairs or ())
    return {key: parse_value(value) for key, value in split}
