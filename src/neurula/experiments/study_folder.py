"""A study's own files: `study.json`, which lists its runs, and the table `runs.csv`."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from neurula.core.errors import InputError
from neurula.experiments.champion import ANCESTOR, Champion
from neurula.experiments.conditions import ONLY_CONDITION
from neurula.experiments.files import check_format, reading, slug, write_text, writing
from neurula.experiments.folder import CHAMPION, STUDY
from neurula.experiments.result import Result
from neurula.experiments.settings import BUDGETS, MAX_SEED
from neurula.experiments.tables import check_sections

TABLE, VERSION = "runs.csv", 1


class Entry(NamedTuple):
    """One condition of a study."""

    folder: str  # Within the study's. It is "" for a study of one unnamed condition.
    seeds: list[int]
    settings: dict[str, Any]  # As in a run's `config.toml`, but for the seed.

    def run_path(self, study: Path, seed: int) -> Path:
        return study / self.folder / f"seed-{seed}"

    def finished(self, study: Path, seed: int) -> Result | None:
        """Return a run's result, unless it has none yet or is still to be extended."""
        path = self.run_path(study, seed)
        if not (path / CHAMPION).exists():
            return None
        result, planned = Result.read(path), self.settings["run"]
        is_as_planned = all(result.config["run"].get(key) == planned.get(key) for key in BUDGETS)
        return result if is_as_planned or result.stopped == "solved" else None


Plan = dict[str, Entry]


def folder_for(label: str, taken: Iterable[str]) -> str:
    if label == ONLY_CONDITION:
        return ""
    stem, used = slug(re.sub(r"\b(task|encoding|algorithm|run)\.(name=)?", "", label)), set(taken)
    if not stem or stem.startswith("seed-") or stem in (STUDY, TABLE, ANCESTOR):
        stem = f"condition-{stem}".rstrip("-")
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in used)


def write_plan(study: Path, plan: Plan) -> None:
    conditions = [{"label": label, **entry._asdict()} for label, entry in plan.items()]
    content = {"format": "neurula-study", "version": VERSION, "conditions": conditions}
    write_text(study / STUDY, json.dumps(content, indent=1) + "\n")


def write_ancestor(condition: Path, ancestor: Champion | None) -> None:
    """Keep the champion that a condition starts from, for the runs that have not begun."""
    if ancestor and not (condition / ANCESTOR).exists():
        with writing(condition):
            condition.mkdir(exist_ok=True)
        ancestor.save(condition / ANCESTOR)


def read_plan(study: Path) -> Plan:
    if not (study / STUDY).exists():
        raise InputError(f"{study} is not a study folder: it has no {STUDY}.")
    with reading(study / STUDY):
        saved, plan = json.loads((study / STUDY).read_bytes()), {}
        check_format(saved, "study", VERSION)
        for condition in saved["conditions"]:
            entry = Entry(*(condition[key] for key in Entry._fields))
            if entry.folder != slug(entry.folder):  # It must not lead out of the study.
                raise InputError(f"{entry.folder!r} is not the name of a condition's folder.")
            seeds = [seed for seed in entry.seeds if type(seed) is int and 0 <= seed <= MAX_SEED]
            if not seeds or len(set(seeds)) != len(entry.seeds):
                raise InputError("its seeds are not different whole numbers from 0 up.")
            if not (check_sections(entry.settings)["tasks"] and entry.settings["run"]):
                raise InputError("a condition has no task or no run settings.")
            plan[str(condition["label"])] = entry
        if not plan or len({entry.folder for entry in plan.values()}) < len(saved["conditions"]):
            raise InputError("it must list conditions, each with its own label and folder.")
        return plan


def write_table(study: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows([map(_cell, line) for line in (*rows[:1], *(row.values() for row in rows))])
    write_text(study / TABLE, text.getvalue())


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula. After a quote, it shows it."""
    if isinstance(value, list | tuple):
        value = json.dumps(value)
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
