"""From what the user gave to `Settings`.

Later layers win: a class's defaults; the hints of the algorithm, the encoding and the tasks; the
champion to start from; the preset; the file; a plugin object's own settings; explicit settings.
"""

import os
import secrets
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from neurula.core.errors import InputError
from neurula.core.plugin import Hints
from neurula.core.task import Task
from neurula.experiments.champion import ANCESTOR, Champion
from neurula.experiments.plugins import find, find_task
from neurula.experiments.settings import BUDGETS, DRAWN_SEEDS, RunSettings, Settings
from neurula.experiments.tables import Tables, merge, nest, read_toml

DEFAULT_ENCODING, DEFAULT_ALGORITHM, DEFAULT_GENERATIONS = "soce", "ga", 1000


def resolve(
    task: Any = None,
    *,
    encoding: Any = None,
    algorithm: Any = None,
    preset: str | Hints | None = None,
    config: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    hinted: bool = True,
    drawn_seed: int | None = None,
    **run: Any,
) -> Settings:
    """Return checked settings. Keywords other than the named ones are `run` settings, or None.

    `config` is a TOML file or its tables. Tasks that only it names must be registered ones.
    Without `hinted`, no hints apply. `drawn_seed` is the seed if nothing else gives one.
    """
    file = nest(config) if isinstance(config, Mapping | None) else read_toml(config)
    given = {key: value for key, value in run.items() if value is not None}
    explicit = merge(nest(settings), {"run": given})
    presets = {} if preset is None else find("preset", preset)
    start = merge(file, explicit)["run"].get("start")
    ancestor = _ancestor(start, None if "start" in explicit["run"] else config)
    seedling = ancestor.tables() if ancestor else {}

    tasks = _find_tasks(task, explicit.get("tasks") or file.get("tasks") or seedling.get("tasks"))
    names = [short_name(task) for task in tasks]
    if seedling and not set(names) & set(seedling["task"]):
        del seedling["task"]
    chosen = merge(seedling, _in_scope(presets, names), file, explicit)
    encoding = _first_named("encoding", encoding, _name(chosen, "encoding"), DEFAULT_ENCODING)
    active = [*names, encoding.name, *(["alone"] if len(names) == 1 else [])]
    chosen = merge(
        _in_scope(unbuilt(encoding).hints(), active), _in_scope(presets, active), file, explicit
    )
    algorithm = _first_named("algorithm", algorithm, _name(chosen, "algorithm"), DEFAULT_ALGORITHM)
    active.append(algorithm.name)

    file = _for_other_plugin(_for_other_plugin(file, "encoding", encoding), "algorithm", algorithm)
    seedling = _for_other_plugin(seedling, "encoding", encoding)
    saved = [seedling, _in_scope(presets, active), file]
    shared_hints = [_in_scope(unbuilt(plugin).hints(), active) for plugin in (algorithm, encoding)]

    def build_task(task: Any, hints: Sequence[Tables]) -> Task:
        name = short_name(task)
        below = [task_table(layer, name, names) for layer in (*hints, *saved)]
        return build_plugin(task, below, task_table(explicit, name, names))

    # A task's hints may depend on its settings, so it is built once without them.
    own_hints = [_in_scope(build_task(task, []).hints(), active) for task in tasks]
    if not hinted:
        shared_hints, own_hints = [], [{} for _ in tasks]
    pairs = zip(tasks, own_hints, strict=True)
    built = tuple(build_task(task, [*shared_hints, own]) for task, own in pairs)
    hints = merge(*shared_hints, *own_hints)

    def build(plugin: Any) -> Any:
        below = [layer.get(plugin.section, {}) for layer in (hints, *saved)]
        return build_plugin(plugin, below, explicit.get(plugin.section, {}), without="name")

    seed = secrets.randbelow(DRAWN_SEEDS) if drawn_seed is None else drawn_seed
    run_hints = {"seed": seed, **hints.get("run", {})}
    run_settings = _run_settings(run_hints, merge(*saved, explicit)["run"])
    resolved = Settings(built, build(encoding), build(algorithm), run_settings, ancestor=ancestor)
    resolved.check()
    return resolved


def _ancestor(start: Any, config: Any) -> Champion | None:
    """A run folder's settings use the copy beside them: the original may have changed or gone."""
    if start in (None, "none"):
        return None
    copy = None if isinstance(config, Mapping | None) else Path(config).with_name(ANCESTOR)
    try:
        return Champion.read(copy if copy and copy.exists() else str(start))
    except InputError as error:
        raise InputError(f"run.start must name a run folder or a champion. {error}") from None


def listed(tasks: Any) -> list[Any]:
    """Return no task, one or several as a list."""
    return list(tasks) if isinstance(tasks, list | tuple) else [] if tasks is None else [tasks]


def _find_tasks(wanted: Any, saved: Sequence[str] | None) -> list[Any]:
    given = listed(wanted)
    tasks = [find_task(task, saved=not given) for task in given or saved or []]
    if not tasks:
        raise InputError("No task was named. Try Foraging, or see `neurula list`.")
    names = [short_name(task) for task in tasks]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"The task {name} is named twice. Name each task once.")
    return tasks


def short_name(task: Any) -> str:
    return str(task.short_name if isinstance(task, Task) else task.name)


def unbuilt(plugin: Any) -> Any:
    """Return a plugin object as it is, and a class as an object with unchecked defaults."""
    is_class = isinstance(plugin, type)
    return plugin.model_construct() if is_class else plugin


def fields_of(plugin: Any) -> Any:
    """Return the settings of a plugin, be it a class or an object."""
    kind: Any = plugin if isinstance(plugin, type) else type(plugin)
    return kind.model_fields


def _name(tables: Tables, section: str) -> Any:
    return tables.get(section, {}).get("name")


def _first_named(kind: str, *choices: Any) -> Any:
    """An empty name, as an unset shell variable gives, is an error rather than the default."""
    return find(kind, next(choice for choice in choices if choice is not None))


def _in_scope(hints: Hints, active: Iterable[str]) -> Tables:
    """Merge the scopes that apply to a run with these plugins."""
    names = {"*", *active}
    return merge(*(tables for scope, tables in hints.items() if set(scope.split("+")) <= names))


def _for_other_plugin(tables: Tables, section: str, plugin: Any) -> Tables:
    """If saved tables were for another plugin, keep only the settings that this one shares."""
    if str(_name(tables, section) or plugin.name).lower() == plugin.name.lower():
        return tables
    fields = fields_of(plugin)
    other = find(section, _name(tables, section)).model_fields
    kept = {
        key: value for key, value in tables[section].items() if key in fields or key not in other
    }
    return {**tables, section: kept}


def task_table(tables: Tables, name: str, names: Sequence[str]) -> Tables:
    """Return one task's settings: those for all tasks, then those in the table of its name."""
    shared: Tables = {}
    own: Tables = {}
    lower_case = [other.lower() for other in names]
    for key, value in tables.get("task", {}).items():
        short = key.rpartition("/")[2].lower()
        short = short if short in lower_case else short.rpartition("-v")[0]
        if not isinstance(value, Mapping) or short not in lower_case:
            shared[key] = value
        elif short == name.lower():
            own = merge(own, value)
    return merge(shared, own)


def build_plugin(plugin: Any, below: Sequence[Tables], explicit: Tables, without: str = "") -> Any:
    is_class = isinstance(plugin, type)
    values = merge(*below, {} if is_class else plugin.given(), explicit)
    values.pop(without, None)
    return plugin(**values) if is_class else plugin.replace(**values)


def _run_settings(hints: Tables, chosen: Tables) -> RunSettings:
    """A budget that the user chose replaces the default ones, which could only cut it short."""
    if any(chosen.get(budget) not in (None, "none") for budget in BUDGETS):
        hints = {key: value for key, value in hints.items() if key not in BUDGETS}
    run = RunSettings(**{**hints, **chosen})
    if all(getattr(run, budget) is None for budget in BUDGETS):
        return run.replace(generations=DEFAULT_GENERATIONS)
    return run
