"""The commands that take a champion out of its folder: `replay` and `export`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from neurula.cli.options import Folder, Force, Sets, TasksPicked, parse_sets


def replay(
    folder: Folder,
    out: Annotated[
        Path | None, Option(metavar="FILE.gif", help="[default: DIR/replay.gif]")
    ] = None,
    seed: Annotated[
        int | None, Option(help="The episode's seed. [default: a typical unseen episode]")
    ] = None,
    tasks: TasksPicked = None,
    sets: Sets = None,
    force: Force = False,
) -> None:
    """Draw a champion at work as a GIF, with its neurons firing beside it."""
    from neurula.analysis.replay import replay

    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # Or pygame looks for a screen, noisily.
    path, outcomes = replay(
        folder, out, seed=seed, task=tasks or None, settings=parse_sets(sets), force=force
    )
    for task, (episode, total, steps) in outcomes.items():
        print(f"{task}: return {total:,.6g} in {steps:,} steps (episode seed {episode})")
    print(f"Wrote {path}")


def export(
    folder: Folder,
    format: Annotated[
        str | None, Option(metavar="c|python", help="[default: as --out ends, or c]")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .h, .c or .py file. [default: DIR/controller.h or .py]"),
    ] = None,
    prefix: Annotated[
        str | None, Option(metavar="NAME", help="Starts every C name. [default: the task's name]")
    ] = None,
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="One of several tasks. [default: all]")
    ] = None,
    force: Force = False,
) -> None:
    """Write a champion as one C99 or Python file that needs nothing else."""
    from neurula.analysis.export import export

    print(f"Wrote {export(folder, format, out, prefix=prefix, task=task, force=force)}")
