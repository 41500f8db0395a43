"""How an experiment is declared, and how its checks become a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from neurula.experiments.result import Result
from neurula.papers.data import Data, Measures
from neurula.papers.panels import Panel

Verdict = Literal["reproduced", "partly", "not"]
Table = list[list[str]]  # The first row is the heading.


class Runs(NamedTuple):
    """One call of `study`. Experiments that name the same folder and label share those runs."""

    folder: str
    conditions: Mapping[str, Mapping[str, Any]]
    seeds: int = 10


class Check(NamedTuple):
    """One part of a claim."""

    rule: str
    ours: str
    holds: Any  # A bool, Python's or NumPy's.
    essential: bool = False  # Without it, the other parts mean little.


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """The runs to make, what to measure in each, and how to show and judge the measurements."""

    name: str
    title: str
    claim: str
    studies: Sequence[Runs]
    generations: int
    measure: Callable[[Result], Measures]
    panels: Sequence[Panel]
    checks: Callable[[Data], list[Check]] | None  # None if there is no paper to agree with.
    table: Callable[[Data], Table] | None = None


def verdict(checks: Sequence[Check]) -> Verdict:
    """Reproduced if every check holds; not, if none does or an essential one fails; else partly."""
    failed = [check for check in checks if not check.holds]
    if not failed:
        return "reproduced"
    is_refuted = len(failed) == len(checks) or any(check.essential for check in failed)
    return "not" if is_refuted else "partly"
