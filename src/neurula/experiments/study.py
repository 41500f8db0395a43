"""`study`: conditions x seeds, each an ordinary run, in parallel."""

import contextlib
import functools
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurula.core.errors import InputError, unknown
from neurula.core.plugin import Hints
from neurula.experiments.checkpoint import read_checkpoint
from neurula.experiments.conditions import all_tasks, expand, in_condition, resolve_condition
from neurula.experiments.display import progress_bar
from neurula.experiments.files import settings_from
from neurula.experiments.folder import CHECKPOINT, STUDY, check_unused, locked
from neurula.experiments.interrupts import sigterm_interrupts
from neurula.experiments.plugins import find_task
from neurula.experiments.pools import open_workers
from neurula.experiments.resolve import listed
from neurula.experiments.result import Result
from neurula.experiments.resuming import (
    check_not_past,
    check_unchanged,
    named_again,
    resumed,
    task_id,
)
from neurula.experiments.run import Run, advising_resume, open_run, warn_of_failures
from neurula.experiments.schedule import Schedule, most_open
from neurula.experiments.search import Callback
from neurula.experiments.settings import DRAWN_SEEDS, MAX_SEED, Settings
from neurula.experiments.stock_operators import Operators, with_operators
from neurula.experiments.study_folder import (
    Entry,
    Plan,
    folder_for,
    read_plan,
    write_ancestor,
    write_plan,
    write_table,
)
from neurula.experiments.study_result import Study
from neurula.experiments.tables import merge, nest

MAX_RUNS = 100_000
Report = Callable[[str, Result], None]


class Condition(NamedTuple):
    settings: Settings
    seeds: Sequence[int]


def study(
    task: Any = None,
    *,
    runs: int = 1,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    conditions: Mapping[str, Mapping[str, Any]] | None = None,
    reuse: bool = False,
    encoding: Any = None,
    algorithm: Any = None,
    generations: int | None = None,
    seed: int | None = None,
    target: float | None = None,
    out: str | os.PathLike[str] | None = None,
    preset: str | Hints | None = None,
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    start: str | os.PathLike[str] | None = None,
    operators: Operators | None = None,
    callback: Callback | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
    report: Report | None = None,
) -> Study:
    """Run each condition with each of the seeds `seed`, `seed + 1`, ...

    Args:
        runs: How many seeds.
        sweep: Values by setting, such as `{"encoding.name": ["direct", "soce"]}`. Every
            combination is a condition.
        conditions: Settings by label, such as `{"large": {"encoding.neurons": 30}}`. They may
            include "tasks" and "preset". A sweep multiplies them.
        reuse: Let `out` hold a study already. Its runs are kept, finished or extended, and new
            conditions and seeds are added. Only a condition's budgets may have changed.
        callback: As for `evolve`. With one, the runs take turns in this process.
        report: Called with the label and `Result` of each finished run, in the table's order.

    The other arguments are those of `evolve`, and hold for every condition.
    """
    path = None if out is None else Path(out)
    if seed is None and reuse and path and (path / STUDY).exists():
        drawn = next(iter(read_plan(path).values())).seeds[0]
    else:
        drawn = secrets.randbelow(DRAWN_SEEDS)
    run: dict[str, Any] = {"generations": generations, "seed": seed, "target": target}
    run["start"] = None if start is None else os.fspath(start)
    expanded = expand(sweep, conditions)
    planned = plan_conditions(
        runs,
        expanded,
        task=task,
        encoding=encoding,
        algorithm=algorithm,
        preset=preset,
        config=config,
        settings=merge(nest(settings), {"run": {k: v for k, v in run.items() if v is not None}}),
        operators=operators,
        drawn_seed=drawn,
    )
    with advising_resume(path, all_tasks(task, expanded), encoding, algorithm, operators):
        return run_study(planned, path, reuse, callback, workers, cluster, progress, report)


def plan_conditions(
    runs: Any,
    conditions: Mapping[str, Mapping[str, Any]],
    operators: Operators | None = None,
    **shared: Any,
) -> dict[str, Condition]:
    """Resolve and check every condition. `shared` holds arguments of `resolve`."""
    shared.setdefault("drawn_seed", secrets.randbelow(DRAWN_SEEDS))
    planned = {}
    for label, own in conditions.items():
        with in_condition(label), settings_from(shared.get("config")):
            settings = with_operators(resolve_condition(shared, own), operators)
        planned[label] = Condition(settings, _seeds(settings.run.seed, runs, len(conditions)))
    return planned


def saved_conditions(
    path: Path,
    changes: Mapping[str, Any],
    runs: int | None = None,
    task: Any = None,
    encoding: Any = None,
    algorithm: Any = None,
    operators: Operators | None = None,
) -> dict[str, Condition]:
    """Return a study folder's conditions, with the user's changes."""
    planned, plan = {}, read_plan(path)
    known = {name for entry in plan.values() for name in entry.settings["tasks"]}
    tasks = {task_id(one): one for one in map(find_task, listed(task))}
    for name in tasks.keys() - known:
        raise unknown("task of this study", name, known)
    for label, entry in plan.items():
        with in_condition(label):
            tables = merge(entry.settings, {"run": {"seed": entry.seeds[0]}})
            plugins = named_again(tables, tasks, encoding, algorithm)
            settings = resumed(path / entry.folder, tables, changes, *plugins)
            settings = with_operators(settings, operators)
            if settings.run.seed != entry.seeds[0]:
                raise InputError("run.seed cannot change when a study is resumed.")
        more = () if runs is None else _seeds(entry.seeds[0], runs, len(plan))
        planned[label] = Condition(settings, sorted({*entry.seeds, *more}))
    return planned


def run_study(
    conditions: Mapping[str, Condition],
    out: Path | None,
    reuse: bool = False,
    callback: Callback | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
    report: Report | None = None,
) -> Study:
    """Do whatever is left to do of the conditions' runs."""
    order = [(label, seed) for label, condition in conditions.items() for seed in condition.seeds]
    results: dict[tuple[str, int], Result] = {}
    reported = 0

    def note(run: tuple[str, int], result: Result) -> None:
        nonlocal reported
        results[run] = result
        while report and reported < len(order) and order[reported] in results:
            report(order[reported][0], results[order[reported]])
            reported += 1

    def gathered(labels: Mapping[str, Any]) -> Study:
        by_label = {
            label: [results[label, seed] for seed in own.seeds if (label, seed) in results]
            for label, own in labels.items()
        }
        return Study(by_label, {label: plan[label].settings for label in labels}, out)

    with contextlib.ExitStack() as stack:
        stack.enter_context(sigterm_interrupts())
        pool = stack.enter_context(open_workers(workers, cluster))
        for label, condition in conditions.items():
            with in_condition(label):
                condition.settings.check(min(len(order), most_open(pool)))
        plan: Plan = {}
        if out is not None:
            stack.enter_context(locked(out))
            if reuse and (out / STUDY).exists():
                plan = read_plan(out)
            else:
                check_unused(out, empty=True)
        plan = _extended(plan, conditions)
        if out is not None:
            for run, result in _finished_runs(out, plan, conditions):
                note(run, result)
            write_plan(out, plan)
            for label, condition in conditions.items():
                write_ancestor(out / plan[label].folder, condition.settings.ancestor)
            stack.callback(lambda: write_table(out, gathered(plan).table))

        def opener(label: str, seed: int) -> contextlib.AbstractContextManager[Run]:
            settings = conditions[label].settings.with_run(seed=seed)
            path = None if out is None else plan[label].run_path(out, seed)
            return open_run(settings, path, reuse=True)

        left = [run for run in order if run not in results]
        show = stack.enter_context(progress_bar("Study", progress and bool(left)))
        Schedule(
            [functools.partial(opener, *run) for run in left],
            pool,
            finished=lambda index, result: note(left[index], result),
            show=lambda share, to_do, state: show(
                share, f"{len(order) - to_do} of {len(order)} runs done{state}"
            ),
            callback=callback,
        ).complete()
    finished = gathered(conditions)
    warn_of_failures(list(finished))
    return finished


def _seeds(first: int, runs: Any, conditions: int) -> range:
    most = min(MAX_RUNS // conditions, MAX_SEED - first + 1)
    if isinstance(runs, bool) or not isinstance(runs, int | np.integer) or not 1 <= runs <= most:
        raise InputError(f"runs is {runs!r}, but it should be a whole number from 1 to {most:,}.")
    return range(first, first + int(runs))


def _extended(saved: Plan, conditions: Mapping[str, Condition]) -> Plan:
    """Return the plan with the conditions added, or with their new seeds and budgets."""
    plan = dict(saved)
    for label, (settings, seeds) in conditions.items():
        tables = settings.tables()
        del tables["run"]["seed"]
        if label in saved:
            with in_condition(label):
                before = merge(saved[label].settings, {"run": {"seed": settings.run.seed}})
                check_unchanged(before, settings)
            plan[label] = Entry(saved[label].folder, sorted({*saved[label].seeds, *seeds}), tables)
        else:
            folder = folder_for(label, (entry.folder for entry in plan.values()))
            plan[label] = Entry(folder, list(seeds), tables)
    return plan


def _finished_runs(
    out: Path, plan: Plan, conditions: Mapping[str, Condition]
) -> list[tuple[tuple[str, int], Result]]:
    """Return the runs that need no work, and refuse any that cannot go on."""
    finished = []
    for label, entry in plan.items():
        wanted = set(conditions[label].seeds if label in conditions else ())
        for seed in entry.seeds:
            path = entry.run_path(out, seed)
            if seed in wanted and (path / CHECKPOINT).exists():
                settings = conditions[label].settings.with_run(seed=seed)
                progress, tables = read_checkpoint(path / CHECKPOINT)
                with in_condition(label):
                    check_unchanged(tables, settings, calibrated=False)
                check_not_past(path, progress, settings.run)
                if tables["run"] != settings.tables()["run"]:
                    continue
            if result := entry.finished(out, seed):
                finished.append(((label, seed), result))
    return finished
