"""`compare`: runs and studies side by side."""

import itertools
import math
import string
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from neurula.analysis import pages
from neurula.analysis.destination import PathLike
from neurula.analysis.groups import Group, by_settings, differing, distinct, gather, spell
from neurula.analysis.statistics import holm, rank_test
from neurula.analysis.wording import aligned, counted, large, listed, number, p_value
from neurula.core.errors import InputError
from neurula.experiments.champion import finite_or_none

SIGNIFICANT, MAX_GROUPS = 0.05, 100
_ALL_PAIRS_UP_TO = 4  # Groups. With more, only the leader's tests are shown.
_MEASURES = {"score": "higher score", "steps_to_solve": "fewer steps to solve"}

Table = list[list[str]]  # The first row is the heading.


class Difference(NamedTuple):
    """A rank test of two groups, with the one that did better first."""

    measure: str  # "score" or "steps_to_solve".
    better: Group
    worse: Group
    chance: float  # That a run of the better group beats one of the other.
    p: float  # Corrected for all the tests of the contest.


@dataclass(frozen=True, eq=False)
class Contest:
    """The groups that had the same tasks. Scores on different tasks are never compared."""

    groups: tuple[Group, ...]

    @property
    def title(self) -> str:
        return " + ".join(self.groups[0].tasks)

    @cached_property
    def has_targets(self) -> bool:
        return all(group.solved is not None for group in self.groups)

    @cached_property
    def leader(self) -> Group:
        """The group that solved most often and then soonest, or else that scored highest."""

        def merit(group: Group) -> tuple[float, ...]:
            score = group.score.value
            score = -math.inf if math.isnan(score) else score
            if not self.has_targets:
                return (score,)
            return (group.solved or 0) / len(group.runs), -group.median("steps_to_solve"), score

        return max(self.groups, key=merit)

    @cached_property
    def differences(self) -> list[Difference]:
        """Tests of each pair of groups with two runs or more, unless all their runs tie."""
        found = []
        signs = {"steps_to_solve": -1, "score": 1} if self.has_targets else {"score": 1}
        testable = [group for group in self.groups if len(group.runs) > 1]
        for measure, sign in signs.items():
            for one, other in itertools.combinations(testable, 2):
                ours, theirs = ([sign * getattr(r, measure) for r in g.runs] for g in (one, other))
                if len({*ours, *theirs}) > 1:
                    chance, p = rank_test(ours, theirs)
                    pair = (one, other) if chance >= 0.5 else (other, one)
                    found.append(Difference(measure, *pair, max(chance, 1 - chance), p))
        corrected = holm([test.p for test in found]).tolist()
        return [test._replace(p=p) for test, p in zip(found, corrected, strict=True)]

    def verdict(self) -> str:
        """Return who leads, and whether the runs are enough to show it."""
        leader, runs = self.leader, counted(len(self.leader.runs), "run")
        if leader.solved:
            record = f"solved {leader.solved} of {runs}"
            if math.isfinite(steps := leader.median("steps_to_solve")):
                record += f", in a median of {large(steps)} steps"
        elif len(leader.runs) == 1:
            record = f"scored {number(leader.score.value)} in its one run"
        else:
            record = f"has a mean score of {number(leader.score.value)} over {runs}"
        if len(self.groups) == 1:
            return f"{leader.label} {record}."
        clear = [test for test in self.differences if test.p < SIGNIFICANT]
        beaten = {test.worse.key: None for test in clear if test.better is leader}
        others = [g.key for g in self.groups if g is not leader and g.key not in beaten]
        if len(leader.runs) == 1 or sum(len(group.runs) > 1 for group in self.groups) == 1:
            proof = "Single runs cannot show that this is more than luck."
        elif not beaten:
            proof = "These runs do not show that its lead is more than luck."
        else:
            proof = f"It is significantly ahead of {listed(list(beaten))}"
            proof += f", but not of {listed(others)}." if others else "."
        return f"{leader.key} ({leader.label}) leads: it {record}. {proof}"

    def table(self) -> Table:
        heading = ["", "Group", "Runs", "Mean score [95% CI]"]
        heading += ["Solved [95% CI]", "Steps to solve"] if self.has_targets else ["Steps"]
        sizes = [abs(group.score.value) for group in self.groups]
        rows, largest = [], max(filter(math.isfinite, sizes), default=0)
        for group in self.groups:
            mean, low, high = (number(value, largest) for value in group.score)
            row = [group.key, group.label, str(len(group.runs))]
            row.append(f"{mean} [{low}, {high}]" if math.isfinite(group.score.low) else mean)
            if self.has_targets and (success := group.success):
                steps = group.median("steps_to_solve")
                row.append(
                    f"{group.solved}/{len(group.runs)} [{success.low:.0%}, {success.high:.0%}]"
                )
                row.append(large(steps) if math.isfinite(steps) else "not reached")
            else:
                row.append(large(group.median("steps")))
            rows.append([*row, f"{group.median('neurons'):g}"])
        return [[*heading, "Neurons"], *rows]

    def tests_table(self) -> Table:
        rows = [
            [
                f"{test.better.key} vs {test.worse.key}",
                _MEASURES[test.measure],
                f"{test.chance:.0%}",
                p_value(test.p),
                "significant" if test.p < SIGNIFICANT else "not significant",
            ]
            for test in sorted(self.differences, key=lambda test: test.p)
            if len(self.groups) <= _ALL_PAIRS_UP_TO or self.leader in (test.better, test.worse)
        ]
        return [["Pair", "Measure", "First wins", "Rank test", ""], *rows] if rows else []

    def settings_table(self) -> Table:
        """Return every setting that differs, including those that the labels leave out."""
        settings = [group.runs[0].settings for group in self.groups]
        rows = [
            [key, *(spell(own[key]) if key in own else "-" for own in settings)]
            for key in differing(settings)
        ]
        return [["Setting", *(group.key for group in self.groups)], *rows] if rows else []

    def runs_table(self) -> Table:
        tasks = self.groups[0].tasks
        rows = [
            [
                group.key,
                str(run.seed),
                *(number(run.scores[task]) for task in tasks),
                {True: "yes", False: "no", None: "-"}[run.solved],
                *(f"{count:,}" for count in (run.neurons, run.generations, run.steps)),
                str(run.folder or "-"),
            ]
            for group in self.groups
            for run in group.runs
        ]
        return [["", "Seed", *tasks, "Solved", "Neurons", "Generations", "Steps", "Folder"], *rows]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Print it for tables, or show it in a notebook for the whole page."""

    contests: tuple[Contest, ...]
    notes: tuple[str, ...]

    @property
    def groups(self) -> list[Group]:
        return [group for contest in self.contests for group in contest.groups]

    def summary(self) -> dict[str, Any]:
        """Return the line that `--json` prints."""
        tests = [
            {**test._asdict(), "better": test.better.key, "worse": test.worse.key}
            for contest in self.contests
            for test in contest.differences
        ]
        return {"groups": list(map(_summary, self.groups)), "tests": tests, "notes": self.notes}

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the comparison as one self-contained HTML page."""
        pages.save(pages.checked_path(path, force), "comparison", comparison=self)

    def _repr_html_(self) -> str:
        return pages.render("comparison", comparison=self)

    def __repr__(self) -> str:
        blocks = []
        for contest in self.contests:
            blocks.append(textwrap.fill(f"{contest.title}: {contest.verdict()}", 100))
            tables = contest.table(), contest.tests_table(), contest.settings_table()
            blocks += map(aligned, filter(None, tables))
        return "\n\n".join(filter(None, [*blocks, "\n".join(self.notes)]))


def compare(*sources: Any, out: PathLike | None = None, force: bool = False) -> Comparison:
    """Compare results, studies, their folders, or lists of them. `out` names an HTML file.

    Runs are grouped by their settings. To choose the groups instead, give one dict by label.
    """
    path = None if out is None else pages.checked_path(out, force)
    notes: list[str] = []
    if len(sources) == 1 and isinstance(sources[0], Mapping):
        named = sources[0].items()
        labelled = [(str(name), distinct(list(gather(own, notes)), notes)) for name, own in named]
    else:
        labelled = by_settings(gather(sources, notes), notes)
    if len(labelled) > MAX_GROUPS:
        raise InputError(
            f"These runs make {len(labelled)} groups, and at most {MAX_GROUPS} can be compared."
        )

    by_tasks: dict[tuple[str, ...], list[tuple[str, Any]]] = {}
    for label, runs in labelled:
        if len({frozenset(run.scores) for run in runs}) > 1:
            raise InputError(f"The group {label!r} mixes tasks, whose scores cannot be averaged.")
        if runs:
            by_tasks.setdefault(tuple(sorted(runs[0].scores)), []).append((label, tuple(runs)))
        if unscored := sum(math.isnan(run.score) for run in runs):
            notes.append(
                f"In {label}, {counted(unscored, 'run')} had no finite score. Means leave such "
                "runs out, and the tests rank them last."
            )
    if not by_tasks:
        raise InputError(" ".join(["There is no finished run to compare.", *notes[:3]]))
    keys = _keys()
    contests = (
        Contest(tuple(Group(next(keys), *group) for group in own)) for own in by_tasks.values()
    )
    comparison = Comparison(tuple(contests), tuple(notes))
    if path:
        pages.save(path, "comparison", comparison=comparison)
    return comparison


def _keys() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_uppercase, repeat=length))


def _summary(group: Group) -> dict[str, Any]:
    medians = ("score", "steps", "steps_to_solve", "neurons")
    return {
        "key": group.key,
        "label": group.label,
        "tasks": group.tasks,
        "seeds": [run.seed for run in group.runs],
        "scores": [finite_or_none(run.score) for run in group.runs],
        "score": {name: finite_or_none(value) for name, value in group.score._asdict().items()},
        "success": group.success and group.success._asdict(),
        "medians": {name: finite_or_none(group.median(name)) for name in medians},
    }
