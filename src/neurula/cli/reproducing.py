"""The `reproduce` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from neurula.cli.options import Cluster, Workers
from neurula.cli.output import json_lines, say

_NAMES = (
    "soce-3 to soce-13, soce-full-start, soce-typical-agent, miller-1, miller-2 or one-brain; "
    "or soce, miller or all for several."
)


def reproduce(
    names: Annotated[list[str], Argument(metavar="NAME...", help=_NAMES)],
    runs: Annotated[int | None, Option(help="Seeds per condition. [default: the paper's]")] = None,
    generations: Annotated[int | None, Option(help="Per run. [default: the paper's]")] = None,
    seed: Annotated[int, Option(help="The first seed.")] = 1000,
    out: Annotated[Path, Option(metavar="DIR", help="Runs that it holds are used again.")] = Path(
        "reproduction"
    ),
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON line per experiment.")] = False,
) -> None:
    """Repeat experiments of the two papers, and judge each claim by the data."""
    from neurula.papers.reproduce import Reproduction, reproduce

    with json_lines(as_json) as print_line:

        def report(outcome: Reproduction) -> None:
            if as_json:
                print_line(outcome.summary())
            else:
                print(f"{outcome}\n  Files: {outcome.out}\n", flush=True)

        done = reproduce(
            names,
            runs=runs,
            generations=generations,
            seed=seed,
            out=out,
            workers=workers,
            cluster=cluster,
            progress=True,
            report=report,
        )
    if any(outcome.reduced for outcome in done):
        say("The verdict of a reduced run says little about a paper.")
