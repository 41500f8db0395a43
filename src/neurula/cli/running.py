"""The commands that evolve and score: `evolve`, `resume` and `evaluate`."""

import contextlib
import gc
import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from neurula.cli.options import (
    Cluster,
    Folder,
    Json,
    Sets,
    TasksAgain,
    Workers,
    parse_sets,
    parse_sweeps,
)
from neurula.cli.output import json_lines, print_json, print_study, print_summary, score_line

if TYPE_CHECKING:
    from neurula.experiments.result import Result
    from neurula.experiments.study_result import Study


def evolve(
    tasks: Annotated[
        list[str] | None,
        Argument(metavar="TASK", help="One of ours, a Gymnasium id, module:id or file.py:Env."),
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
    runs: Annotated[int | None, Option(help="A study of so many seeds, from --seed up.")] = None,
    sweeps: Annotated[
        list[str] | None,
        Option("--sweep", metavar="SECTION.KEY=A,B,C", help="A study of every combination."),
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Evolve a controller for a task, or one genome for several."""
    from neurula.experiments.conditions import all_tasks, expand
    from neurula.experiments.evolve import run_alone
    from neurula.experiments.run import advising_resume
    from neurula.experiments.study import plan_conditions, run_study

    _spare_libraries_at_exit()
    expanded = expand(parse_sweeps(sweeps), None)
    with json_lines(as_json):  # A user's module may print as it is imported.
        conditions = plan_conditions(
            1 if runs is None else runs,
            expanded,
            task=tasks or None,
            encoding=encoding,
            algorithm=algorithm,
            preset=preset,
            config=config,
            settings=parse_sets(sets),
            generations=generations,
            seed=seed,
            start=None if start is None else str(start),
        )
    settings = next(iter(conditions.values())).settings
    is_study = bool(sweeps) or runs is not None
    words = [task.short_name for task in settings.tasks]
    words.append("study" if is_study else settings.encoding.name)
    with (
        _folder(out, words) as path,
        advising_resume(path, all_tasks(tasks, expanded)),
        json_lines(as_json) as print_line,
    ):
        where: dict[str, Any] = {"workers": workers, "cluster": cluster}
        if is_study:
            outcome: Any = run_study(conditions, path, **where, **_reporting(as_json, print_line))
        else:
            outcome = run_alone(settings, path, **where, progress=True)
    _report(outcome, as_json, tasks)


def resume(
    folder: Folder,
    generations: Annotated[int | None, Option(help="The new total.")] = None,
    runs: Annotated[int | None, Option(help="A study's new number of seeds.")] = None,
    sets: Sets = None,
    tasks: TasksAgain = None,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Continue an interrupted run or study, or extend a finished one."""
    from neurula.experiments import evolve

    _spare_libraries_at_exit()
    with json_lines(as_json) as print_line:
        outcome = evolve.resume(
            folder,
            generations=generations,
            runs=runs,
            settings=parse_sets(sets),
            task=tasks or None,
            workers=workers,
            cluster=cluster,
            **_reporting(as_json, print_line),
        )
    _report(outcome, as_json, tasks)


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

    with json_lines(as_json):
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


def _reporting(as_json: bool, print_line: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """Return the arguments with which a study prints each run's JSON line when it is due."""
    from neurula.experiments.conditions import ONLY_CONDITION

    def report(label: str, result: "Result") -> None:
        print_line(
            {**result.summary(), **({} if label == ONLY_CONDITION else {"condition": label})}
        )

    return {"progress": True, "report": report if as_json else None}


def _report(outcome: "Result | Study", as_json: bool, tasks: list[str] | None) -> None:
    from neurula.experiments.run import task_options
    from neurula.experiments.study_result import Study

    if isinstance(outcome, Study):
        if not as_json:  # Each line was printed as its run ended.
            print_study(outcome)
    elif as_json:
        print_json(outcome.summary())
    else:
        print_summary(outcome, task_options(tasks or []))


@contextlib.contextmanager
def _folder(out: Path | None, words: list[str]) -> Iterator[Path]:
    """Give `out`, or a new folder under runs/. Making it is what claims its name."""
    from neurula.experiments.files import slug, writing

    if out is not None:
        yield out
        return
    for number in itertools.count(1):
        path = Path("runs", f"{slug('-'.join(words)) or 'run'}-{number}")
        with writing(path), contextlib.suppress(FileExistsError):
            path.mkdir(parents=True)
            break
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):
            os.removedirs(path)  # Only if nothing was written.


def _spare_libraries_at_exit() -> None:
    """Halve the wait after Ctrl-C, most of which is Python's last garbage collections.

    Call it before the user's code is imported, whose open files need those collections to flush.
    """
    gc.freeze()
