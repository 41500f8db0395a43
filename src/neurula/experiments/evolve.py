"""`evolve` and `resume`: one run, with its folder, its progress bar and its interruptions."""

import contextlib
import os
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neurula.core.errors import InputError
from neurula.core.plugin import Hints
from neurula.experiments.display import describe, progress_bar, share_done
from neurula.experiments.folder import CONFIG, RunFolder, check_unused, locked
from neurula.experiments.interrupts import sigterm_interrupts, uninterrupted
from neurula.experiments.pools import open_workers
from neurula.experiments.resolve import resolve
from neurula.experiments.result import Result
from neurula.experiments.search import Callback, Search, starting_genome
from neurula.experiments.settings import BUDGETS, Settings
from neurula.experiments.stock_operators import Operators, with_operators
from neurula.experiments.tables import merge, nest, read_toml

PathLike = str | os.PathLike[str]
_REFRESH_SECONDS = 0.2
_MAX_SAVING_SHARE = 0.02  # Of a run's time. A huge population is saved less often.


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
    return run_new(with_operators(resolved, operators), out, callback, workers, cluster, progress)


def run_new(
    settings: Settings,
    out: PathLike | None,
    callback: Callback | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Result:
    """Run resolved settings from the first generation."""
    if settings.run.start is not None:
        starting_genome(settings)  # Refuse a champion that does not fit before writing anything.
    folder = None if out is None else RunFolder(out)
    if folder:
        check_unused(folder.path)
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(open_workers(workers, cluster))
        settings = settings.calibrated()
        if folder:
            stack.enter_context(locked(folder.path))
            folder.create(settings)
        return _drive(Search(settings, None, pool, callback), folder, progress)


def resume(
    folder: PathLike,
    *,
    generations: int | None = None,
    settings: Mapping[str, Any] | None = None,
    task: Any = None,
    encoding: Any = None,
    algorithm: Any = None,
    operators: Operators | None = None,
    callback: Callback | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Result:
    """Continue a run from its checkpoint, exactly as if it had never stopped.

    `generations` is the new total. It, or any budget in `settings`, replaces all the old budgets.
    Give `task`, `encoding` or `algorithm` again if it is not an installed, registered one,
    and `operators` again if the run had any.
    """
    run = RunFolder(folder)
    if not (run.path / CONFIG).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {CONFIG}.")
    with locked(run.path), open_workers(workers, cluster) as pool:
        resolved = resumed_settings(run.path, generations, settings, task, encoding, algorithm)
        resolved = with_operators(resolved, operators)
        saved, log = run.restore(resolved)
        search = Search(resolved, saved, pool, callback)
        search.log = log
        return _drive(search, run, progress)


def resumed_settings(
    folder: Path,
    generations: int | None = None,
    settings: Mapping[str, Any] | None = None,
    task: Any = None,
    encoding: Any = None,
    algorithm: Any = None,
) -> Settings:
    """Return a folder's settings, with the user's changes."""
    changes = merge({"run": {}}, nest(settings))
    if generations is not None:
        changes["run"]["generations"] = generations
    if changes["run"].keys() & BUDGETS:
        changes["run"] = {**dict.fromkeys(BUDGETS), **changes["run"]}
    tables = read_toml(folder / CONFIG)
    start = tables.get("run", {}).pop("start", None)  # Its champion may be gone by now.
    resolved = resolve(
        task, encoding=encoding, algorithm=algorithm, config=tables, settings=changes
    )
    return resolved.with_run(start=start)


def _drive(search: Search, folder: RunFolder | None, visible: bool) -> Result:
    settings = search.settings
    title = " + ".join(task.short_name for task in settings.tasks)

    def save() -> float:
        """Save, and return when to do so next."""
        began = time.monotonic()
        if folder:
            with uninterrupted():
                folder.save(search.progress, search.log)
        now = time.monotonic()
        interval = settings.run.checkpoint_seconds
        return now + (interval and max(interval, (now - began) / _MAX_SAVING_SHARE))

    with sigterm_interrupts(), progress_bar(title, visible) as show:
        due = time.monotonic() + settings.run.checkpoint_seconds
        try:
            while not search.stopped:
                search.run(min(_REFRESH_SECONDS, settings.run.checkpoint_seconds))
                show(share_done(settings, search.progress), describe(settings, search.progress))
                if time.monotonic() >= due:
                    due = save()
        finally:  # Also after Ctrl-C, or an error in the user's own code.
            save()
        champion = search.conclude()
    if folder:
        folder.finish(champion)
    warn_of_failures(search.progress.failures, search.progress.evaluations)
    path = folder.path if folder else None
    return Result(champion, search.log, settings.tables(), path, search.stopped, settings)


def warn_of_failures(failures: int, evaluations: int) -> None:
    if failures:
        warnings.warn(
            f"{failures:,} of {evaluations:,} scores were NaN or infinite, and were ranked last.",
            RuntimeWarning,
            stacklevel=4,
        )
