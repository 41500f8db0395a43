"""What the commands print. Results go to standard output, and all else to standard error."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurula.experiments.champion import Score
    from neurula.experiments.result import Result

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


def print_summary(result: "Result") -> None:
    controllers = result.champion.controllers
    synapses = sum(int((own.network.pruned().weights != 0).sum()) for own in controllers)
    for own in controllers:
        print(score_line(own.task_id, own.held_out))
    print(f"Network: {result.neurons} viable neurons, {synapses} synapses in use")
    print(
        f"Run: seed {result.seed}, {result.generations:,} generations, {result.evaluations:,} "
        f"evaluations, {result.seconds:.1f} s; {_REASONS.get(result.stopped or '', 'stopped')}"
    )
    if result.out is not None:
        folder = quote(result.out)
        print(f"Files: {result.out}\nNext:")
        print(f"  neurula replay {folder}              watch it")
        print(f"  neurula analyze {folder}             see what each neuron does")
        print(f"  neurula export {folder} --format c   take it with you")
