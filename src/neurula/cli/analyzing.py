"""The commands that explain runs: `analyze` and `compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from neurula.cli.options import Force, TasksPicked, Workers
from neurula.cli.output import print_json, say, score_line

JsonLine = Annotated[bool, Option("--json", help="Print the figures as one JSON line.")]
_MOST_LISTED = 15


def analyze(
    source: Annotated[Path, Argument(metavar="DIR", help="A run folder, or a champion file.")],
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="[default: DIR/report.html]")
    ] = None,
    tasks: TasksPicked = None,
    episodes: Annotated[int | None, Option(help="For each lesion. [default: up to 200]")] = None,
    orderings: Annotated[
        int | None, Option(help="Sample this many orders of lesions. [default: all, if affordable]")
    ] = None,
    steps: Annotated[
        int | None, Option(help="The budget of environment steps for lesions, per task.")
    ] = None,
    workers: Workers = None,
    force: Force = False,
    as_json: JsonLine = False,
) -> None:
    """Write a report on a run: what each neuron does, how it behaves, and how it evolved."""
    from neurula.analysis.findings import analyze
    from neurula.analysis.wording import aligned
    from neurula.experiments.folder import CHAMPION

    if out is None:
        name = "report.html" if source.name == CHAMPION else f"{source.stem}-report.html"
        out = source / "report.html" if source.is_dir() else source.parent / name
    effort = {"episodes": episodes, "orderings": orderings, "steps": steps, "workers": workers}
    analysis = analyze(source, out, task=tasks or None, force=force, **effort)
    if as_json:
        print_json({**analysis.summary(), "out": str(out)})
        return
    for part in analysis.parts:
        print(
            score_line(part.controller.task_id, part.controller.held_out), part.verdict(), sep="\n"
        )
        if part.ranking():
            print(f"\n{aligned(part.contribution_table()[: 1 + _MOST_LISTED])}\n")
    for note in analysis.notes:
        say(note)
    print(f"Wrote {out}")


def compare(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Runs, studies, or folders that hold them.")
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="[default: comparison.html]")
    ] = None,
    force: Force = False,
    as_json: JsonLine = False,
) -> None:
    """Set runs and studies side by side, grouped by the settings that differ."""
    from neurula.analysis.comparison import compare

    out = out or Path("comparison.html")
    comparison = compare(folders, out=out, force=force)
    if as_json:
        print_json({**comparison.summary(), "out": str(out)})
    else:
        print(f"{comparison}\n\nWrote {out}")
