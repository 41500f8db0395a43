"""The commands that evolve and score: `evolve`, `resume` and `evaluate`."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from neurula.cli.options import Cluster, Folder, Json, Sets, TasksAgain, Workers, parse_sets
from neurula.cli.output import print_json, print_summary, quote, say, score_line

if TYPE_CHECKING:
    from neurula.experiments.result import Result
    from neurula.experiments.settings import Settings


def evolve(
    tasks: Annotated[
        list[str] | None,
        Argument(metavar="TASK...", help="One of ours, a Gymnasium id, module:id or file.py:Env."),
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="direct, soce (the default), switch, developmental")
    ] = None,
    algorithm: Annotated[
        str | None, Option(metavar="NAME", help="ga, one-plus-lambda, cma")
    ] = None,
    generations: Annotated[int | None, Option(help="How long to run.")] = None,
    seed: Annotated[int | None, Option(help="[default: drawn, and recorded]")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder. [default: one under runs/]")
    ] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="A paper's settings.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="A file of settings.")] = None,
    sets: Sets = None,
    start: Annotated[Path | None, Option(metavar="DIR", help="A champion to start from.")] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Evolve a controller for a task, or one genome for several."""
    from neurula.experiments.evolve import run_new
    from neurula.experiments.resolve import resolve

    settings = resolve(
        tasks or None,
        encoding=encoding,
        algorithm=algorithm,
        preset=preset,
        config=config,
        settings=parse_sets(sets),
        generations=generations,
        seed=seed,
        start=None if start is None else str(start),
    )
    out = out or _new_folder(settings)
    with _resumable(out):
        _report(run_new(settings, out, workers=workers, cluster=cluster, progress=True), as_json)


def resume(
    folder: Folder,
    generations: Annotated[int | None, Option(help="The new total.")] = None,
    sets: Sets = None,
    tasks: TasksAgain = None,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Continue an interrupted run, or extend a finished one."""
    from neurula.experiments import evolve

    with _resumable(folder):
        result = evolve.resume(
            folder,
            generations=generations,
            settings=parse_sets(sets),
            task=tasks or None,
            workers=workers,
            cluster=cluster,
            progress=True,
        )
    _report(result, as_json)


def evaluate(
    folder: Folder,
    episodes: Annotated[int | None, Option(help="[default: as many as the run used]")] = None,
    seed: Annotated[int | None, Option(help="Picks the episodes. [default: the run's]")] = None,
    sets: Sets = None,
    tasks: TasksAgain = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Score a champion on unseen episodes."""
    from neurula.experiments import evaluate
    from neurula.experiments.champion import Champion, finite_or_none

    scores = evaluate.evaluate(
        folder,
        episodes=episodes,
        seed=seed,
        task=tasks or None,
        settings=parse_sets(sets),
        workers=workers,
    )
    if not as_json:
        print(*itertools.starmap(score_line, scores.items()), sep="\n")
        return
    champion, solved = Champion.read(folder), [score.solved for score in scores.values()]
    by_task = {
        key: {task: finite_or_none(getattr(score, field)) for task, score in scores.items()}
        for key, field in [
            ("returns", "mean_return"),
            ("standard_errors", "standard_error"),
            ("scores", "score"),
            ("episodes", "episodes"),
        ]
    }
    print_json(
        {
            "seed": champion.seed if seed is None else seed,
            **by_task,
            "solved": None if None in solved else all(solved),
            "neurons": champion.neurons,
            "out": str(folder),
        }
    )


def _report(result: "Result", as_json: bool) -> None:
    if as_json:
        print_json(result.summary())
    else:
        print_summary(result)


def _new_folder(settings: "Settings") -> Path:
    words = [*(task.short_name for task in settings.tasks), settings.encoding.name]
    stem = re.sub(r"[^\w.-]+", "-", "-".join(words).lower())
    paths = (Path("runs", f"{stem}-{number}") for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


@contextlib.contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    """Say how to go on if the run is cut short."""
    advice = f"Continue with: neurula resume {quote(folder)}"
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted.", *[advice] * folder.exists())
        raise SystemExit(130) from None
