"""Scoring a saved champion again."""

import os
from collections.abc import Mapping
from typing import Any

from neurula.core.errors import InputError
from neurula.core.randomness import Purpose, episode_seeds
from neurula.core.task import Task
from neurula.experiments.champion import Champion, Controller, Score
from neurula.experiments.plugins import find_task
from neurula.experiments.pools import open_workers
from neurula.experiments.resolve import build_plugin, fields_of, listed, short_name, task_table
from neurula.experiments.settings import MAX_EPISODES, MAX_SEED
from neurula.experiments.tables import nest
from neurula.experiments.validation import measure


def evaluate(
    source: str | os.PathLike[str],
    *,
    episodes: int | None = None,
    seed: int | None = None,
    task: Any = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
) -> dict[str, Score]:
    """Score a run folder's or file's champion on episodes that no training or validation uses.

    By default they are the run's own held-out episodes; another `seed` gives others. `settings`
    changes the task, as in `{"task.poison": 400}`. `task` picks one of several tasks, names again
    one that is not installed and registered, or tries another.
    """
    for name, value, low, high in (
        ("episodes", episodes, 1, MAX_EPISODES),
        ("seed", seed, 0, MAX_SEED),
    ):
        if value is not None and not (isinstance(value, int) and low <= value <= high):
            raise InputError(f"{name} is {value!r}, but it should be from {low} to {high:,}.")
    champion, scores = Champion.read(source), {}
    with open_workers(workers) as pool:
        for controller, rebuilt in rebuild_tasks(champion, task, settings):
            held_out = controller.held_out
            count = episodes or (held_out.episodes if held_out.episodes > 1 else 1000)
            seeds = episode_seeds(champion.seed if seed is None else seed, Purpose.HELD_OUT, count)
            scores[rebuilt.id] = measure(rebuilt, controller.network, seeds, held_out.target, pool)
    return scores


def rebuild_tasks(
    champion: Champion, task: Any = None, settings: Mapping[str, Any] | None = None
) -> list[tuple[Controller, Task]]:
    """Return a champion's controllers, each with its task as it was in the run.

    A saved file never chooses code to run, so only installed, registered tasks are rebuilt by
    themselves. `task` names any other again; it also picks one of several, or tries another task.
    """
    changes = nest(settings)
    if changes.keys() - {"task"}:
        raise InputError("Only task settings can change once a champion is made, as in task.size.")
    if task is None:
        pairs = [(own, find_task(own.task_id, saved=True)) for own in champion.controllers]
    else:
        found = [find_task(one) for one in listed(task)]
        several = len(champion.controllers) > 1
        pairs = [(champion.controller(short_name(one) if several else None), one) for one in found]
    names, rebuilt = [short_name(one) for _, one in pairs], []
    for (controller, one), name in zip(pairs, names, strict=True):
        fields = fields_of(one)
        same = name == controller.task_name
        saved = {key: value for key, value in controller.options.items() if same or key in fields}
        built = build_plugin(one, [saved], task_table(changes, name, names))
        built.interface.check_fits(controller.network.port)
        rebuilt.append((controller, built))
    return rebuilt
