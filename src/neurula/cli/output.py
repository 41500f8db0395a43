"""What the commands print. Results go to standard output, and all else to standard error."""

import contextlib
import json
import math
import os
import shlex
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurula.experiments.champion import Score
    from neurula.experiments.result import Result
    from neurula.experiments.study_result import Study

_MAX_RUN_LINES = 30
_REASONS = {
    "solved": "solved on validation",
    "generations": "all generations done",
    "max_evaluations": "run.max_evaluations reached",
    "max_steps": "run.max_steps reached",
    "max_seconds": "run.max_seconds reached",
}


def say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)


def print_json(line: dict[str, Any]) -> None:
    print(json.dumps(line, allow_nan=False), flush=True)


@contextlib.contextmanager
def json_lines(wanted: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Give a `print_json` that has standard output to itself.

    What an environment prints meanwhile, also from C or from a worker, goes to standard error.
    """
    if not wanted:
        yield print_json
        return
    standard_output = os.dup(1)

    def point_at(descriptor: int) -> None:
        sys.stdout.flush()
        os.dup2(descriptor, 1)

    def print_line(line: dict[str, Any]) -> None:
        point_at(standard_output)
        if sys.stdout.isatty():
            print("\r\x1b[K", end="")  # Wipe the progress bar, which is drawn again below.
        print_json(line)
        point_at(2)

    point_at(2)
    try:
        yield print_line
    finally:
        point_at(standard_output)
        os.close(standard_output)


def quote(path: Path) -> str:
    """Return a path as it must be typed in a command."""
    return shlex.quote(str(path))


def score_line(task: str, score: "Score") -> str:
    """Return a held-out score with its standard error, and whether it meets the target."""
    if score.episodes == 1:
        text = f"score {score.score:.3f} (return {score.mean_return:,.6g}, one episode)"
    elif score.scale == 1:
        text = f"return {score.score:,.2f} +/- {score.standard_error:.2f}"
    else:
        error = score.standard_error / score.scale
        text = f"score {score.score:.3f} +/- {error:.3f} (return {score.mean_return:,.2f})"
    if score.episodes > 1:
        text += f" on {score.episodes:,} unseen episodes"
    if score.target is not None:
        text += f"; {'solved' if score.solved else 'not solved'} (target {score.target:,g})"
    return f"{task}: {text}"


def print_summary(result: "Result", task_options: Sequence[str]) -> None:
    controllers = result.champion.controllers
    synapses = sum(int((own.network.pruned().weights != 0).sum()) for own in controllers)
    for own in controllers:
        print(score_line(own.task_id, own.held_out))
    neurons = _count(result.neurons, "viable neuron")
    print(f"Network: {neurons}, {_count(synapses, 'synapse')} in use")
    print(
        f"Run: seed {result.seed}, {_count(result.generations, 'generation')}, "
        f"{_count(result.evaluations, 'evaluation')}, {result.seconds:.1f} s; "
        f"{_REASONS.get(result.stopped or '', 'stopped')}"
    )
    if result.out is not None:
        folder, with_tasks = quote(result.out), shlex.join([str(result.out), *task_options])
        print(f"Files: {result.out}")
        _print_next(
            (f"replay {with_tasks}", "watch it"),
            (f"analyze {with_tasks}", "see what each neuron does"),
            (f"export {folder} --format c", "take it with you"),
        )


def print_study(study: "Study") -> None:
    """Print a line per condition, or a line per run if there is only one condition."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in study.table:
        groups.setdefault(row["condition"], []).append(row)
    if len(groups) == 1:
        each = {f"seed {row['seed']}": [row] for row in study.table}
        groups = {**(each if len(each) <= _MAX_RUN_LINES else {}), "all": study.table}
    lines = [("", "runs", "score", "range", "solved", "neurons", "evaluations", "seconds")]
    for label, rows in groups.items():
        scores = [-math.inf if row["score"] is None else row["score"] for row in rows]
        solved = [row["solved"] for row in rows]
        neurons, evaluations, seconds = (
            statistics.median(row[key] for row in rows)
            for key in ("neurons", "evaluations", "seconds")
        )
        lines.append(
            (
                label,
                str(len(rows)),
                f"{statistics.median(scores):,.3f}",
                f"{min(scores):,.3f} to {max(scores):,.3f}" if len(rows) > 1 else "",
                "" if None in solved else f"{sum(solved)}/{len(rows)}",
                f"{neurons:g}",
                f"{evaluations:,.0f}",
                f"{seconds:.1f}",
            )
        )
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for label, *cells in zip(*columns, strict=True):
        print(label.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    print("Figures are medians over runs. Scores are on unseen episodes.")
    if study.out is not None:
        best = max(study.table, key=lambda row: -math.inf if row["score"] is None else row["score"])
        print(f"Files: {study.out}, with a row per run in runs.csv")
        _print_next(
            (f"compare {quote(study.out)}", "curves, intervals and tests"),
            (f"analyze {quote(best['out'])}", "the run that scored highest"),
        )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _print_next(*commands: tuple[str, str]) -> None:
    width = max(len(command) for command, _ in commands)
    lines = [f"  neurula {command:{width}}  # {why}" for command, why in commands]
    if max(map(len, lines)) > shutil.get_terminal_size().columns:
        lines = [f"  neurula {command}" for command, _ in commands]
    print("Next:", *lines, sep="\n")
