"""`evolve` and `resume`: one run, with its folder, its progress bar and its interruptions."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neurula.core.errors import InputError
from neurula.core.plugin import Hints
from neurula.experiments.display import describe, progress_bar, share_done
from neurula.experiments.files import settings_from
from neurula.experiments.folder import CONFIG, STUDY
from neurula.experiments.interrupts import sigterm_interrupts
from neurula.experiments.pools import open_workers
from neurula.experiments.resolve import resolve
from neurula.experiments.result import Result
from neurula.experiments.resuming import resumed
from neurula.experiments.run import advising_resume, open_run, warn_of_failures
from neurula.experiments.search import Callback
from neurula.experiments.settings import Settings
from neurula.experiments.stock_operators import Operators, with_operators
from neurula.experiments.study import Report, run_study, saved_conditions
from neurula.experiments.tables import merge, nest, read_toml

PathLike = str | os.PathLike[str]
_REFRESH_SECONDS = 0.2


def evolve(
    task: Any = None,
    *,
    encoding: Any = None,
    algorithm: Any = None,
    generations: int | None = None,
    seed: int | None = None,
    target: float | None = None,
    out: PathLike | None = None,
    preset: str | Hints | None = None,
    config: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    start: PathLike | None = None,
    operators: Operators | None = None,
    callback: Callback | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Result:
    """Evolve a controller for a task, or one genome for a list of tasks.

    Args:
        task: A name such as "Foraging", any Gymnasium id, or a task object.
        encoding, algorithm: Names, or objects such as `neurula.SOCE(neurons=30)`.
        generations: The budget. Others are `run.max_evaluations`, `max_steps` and `max_seconds`.
        seed: One seed gives one result. If it is None, one is drawn and recorded.
        target: The return that counts as solved, in place of the task's threshold.
        out: A new run folder. With None, nothing is written.
        preset: A paper's settings, by name.
        config: A TOML file of settings.
        settings: Further settings, such as `{"algorithm.population": 200}`.
        start: A run folder or champion file whose genome seeds the first generation.
        operators: Any of DEAP's `select`, `mate` and `mutate`, in a dict or a DEAP toolbox.
        callback: Called with each `Generation`. If it returns true, the run stops.
        workers: How many cores to use; by default, all that this process may.
        cluster: The address of a Dask scheduler.
        progress: Whether to show a progress bar on standard error.
    """
    with settings_from(config):
        resolved = resolve(
            task,
            encoding=encoding,
            algorithm=algorithm,
            preset=preset,
            config=config,
            settings=settings,
            generations=generations,
            seed=seed,
            target=target,
            start=None if start is None else os.fspath(start),
        )
    resolved, path = with_operators(resolved, operators), None if out is None else Path(out)
    with advising_resume(path, task, encoding, algorithm, operators):
        return run_alone(resolved, path, False, callback, workers, cluster, progress)


def resume(
    folder: PathLike,
    *,
    generations: int | None = None,
    runs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    task: Any = None,
    encoding: Any = None,
    algorithm: Any = None,
    operators: Operators | None = None,
    callback: Callback | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
    report: Report | None = None,
) -> Any:
    """Continue a run or a study, exactly as if it had never stopped. Return a `Result` or `Study`.

    `generations` is the new total. It, or any budget in `settings`, replaces all the old budgets.
    `runs` is a study's new number of seeds.
    Give `task`, `encoding` or `algorithm` again if it is not an installed, registered one,
    and `operators` again if the run had any. `report` is as for `study`.
    """
    path, again = Path(folder), (task, encoding, algorithm)
    changes = nest(settings)
    if generations is not None:
        changes = merge(changes, {"run": {"generations": generations}})
    if (path / STUDY).is_file():
        with settings_from(path / STUDY):
            conditions = saved_conditions(path, changes, runs, *again, operators)
        with advising_resume(path, *again, operators):
            return run_study(conditions, path, True, callback, workers, cluster, progress, report)
    if not (path / CONFIG).is_file():
        raise InputError(f"{folder} is not a run or a study: it has no {CONFIG} or {STUDY}.")
    if runs is not None:
        raise InputError(f"{folder} is a single run. Only a study can be given more runs.")
    with settings_from(path / CONFIG):
        resolved = with_operators(
            resumed(path, read_toml(path / CONFIG), changes, *again), operators
        )
    with advising_resume(path, *again, operators):
        return run_alone(resolved, path, True, callback, workers, cluster, progress)


def run_alone(
    settings: Settings,
    out: Path | None,
    reuse: bool = False,
    callback: Callback | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Result:
    """Do one run on all the workers: a new one or, with `reuse`, the rest of the one in `out`."""
    tasks = settings.tasks
    title = f"{len(tasks)} tasks" if len(tasks) > 1 else tasks[0].short_name
    with (
        sigterm_interrupts(),
        open_workers(workers, cluster) as pool,
        progress_bar(title, progress) as show,
        open_run(settings, out, reuse=reuse) as run,
    ):
        while run.result is None:
            run.work(_REFRESH_SECONDS, pool, callback)
            state = f"generation {run.progress.generation:,}{describe(settings, run.progress)}"
            show(share_done(settings, run.progress), state)
    warn_of_failures([run.result])
    return run.result
