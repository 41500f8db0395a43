"""The settings of a run that goes on: what may change, and what may not."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from neurula.core.errors import InputError
from neurula.experiments.champion import ANCESTOR, Champion
from neurula.experiments.plugins import find, find_task
from neurula.experiments.resolve import listed, resolve, unbuilt
from neurula.experiments.search import Progress
from neurula.experiments.settings import BUDGETS, RunSettings, Settings
from neurula.experiments.tables import Tables, flatten, merge

# These say when to stop or save. Changing them cannot alter a generation.
FREE_ON_RESUME = {f"run.{key}" for key in (*BUDGETS, "checkpoint_seconds", "test_episodes")}


def resumed(
    folder: Path,
    saved: Tables,
    changes: Mapping[str, Any],
    task: Any = None,
    encoding: Any = None,
    algorithm: Any = None,
) -> Settings:
    """Return saved settings with the user's changes. A new budget replaces all the old ones."""
    changes, saved = merge({"run": {}}, changes), merge({"run": {}}, saved)
    if changes["run"].keys() & BUDGETS:
        changes["run"] = {**dict.fromkeys(BUDGETS), **changes["run"]}
    start = saved["run"].pop("start", None)  # Its champion may be gone by now.
    start = changes["run"].pop("start", start)
    found = [find_task(one) for one in listed(task)]
    if found and list(map(task_id, found)) != saved.get("tasks"):
        raise InputError(
            f"The run's tasks are {saved.get('tasks')}, not {list(map(task_id, found))}, and a "
            "resumed run must keep them."
        )
    resolved = resolve(
        found, encoding=encoding, algorithm=algorithm, config=saved, settings=changes, hinted=False
    )
    copy = folder / ANCESTOR
    ancestor = Champion.read(copy) if start not in (None, "none") and copy.exists() else None
    return replace(resolved.with_run(start=start), ancestor=ancestor)


def named_again(
    saved: Tables, by_id: Mapping[str, Any], encoding: Any, algorithm: Any
) -> list[Any]:
    """Of the plugins that the user gave again for a whole study, return one condition's."""
    own: list[Any] = [[by_id.get(name) or find_task(name, saved=True) for name in saved["tasks"]]]
    for kind, plugin in (("encoding", encoding), ("algorithm", algorithm)):
        is_own = plugin is not None and find(kind, plugin).name == saved.get(kind, {}).get("name")
        own.append(plugin if is_own else None)
    return own


def check_unchanged(saved: Tables, settings: Settings, *, calibrated: bool = True) -> None:
    """Raise if a setting that could alter a generation is not as it was saved.

    One that did not exist then counts as saved with its class's default. Unless `settings` is
    `calibrated`, a task's settings that have no value yet are passed over.
    """
    before, now = flatten(merge(settings.defaults(), saved)), flatten(settings.tables())
    for key in {**before, **now}:
        is_pending = not calibrated and key.startswith("task.") and now.get(key) is None
        if key not in FREE_ON_RESUME and not is_pending and before.get(key) != now.get(key):
            raise InputError(
                f"{key} is now {now.get(key)!r}, but the run was made with {before.get(key)!r}. A "
                "resumed run must keep it. Put it back, or begin a new run with --start."
            )


def check_not_past(folder: Path, progress: Progress, run: RunSettings) -> None:
    """Raise if the run is already longer than its settings say, and so would not match them."""
    for key, spent in (
        ("generations", progress.generation),
        ("max_evaluations", progress.evaluations),
    ):
        budget = getattr(run, key)
        if budget and budget < spent and progress.generation > 1:
            raise InputError(
                f"run.{key} is {budget:,}, but {folder} is already at {spent:,}, and a run cannot "
                f"go back. The budget is the new total: give {spent} to end it there, or more."
            )


def task_id(task: Any) -> str:
    return str(unbuilt(task).id)
