"""What each default adds when one brain is to solve both of Miller's tasks."""

from typing import Any

import numpy as np

from neurula.papers.data import Data
from neurula.papers.experiment import Experiment, Runs, Table
from neurula.papers.miller_experiments import BALL, POLE, how_many, outcome
from neurula.papers.panels import Dots

_CHANGES: dict[str, dict[str, Any]] = {
    "defaults": {},
    "no development": {"encoding.pre_steps": 0, "encoding.first_brain_rate": 1.0},
    "long development": {"encoding.pre_steps": 8, "encoding.epochs": 10, "encoding.while_steps": 3},
    "frozen first brain": {"encoding.first_brain_rate": 0.0},
    # These counts are per type, so they double to keep the brain's size.
    "no types": {"encoding.typed": False, "encoding.neurons": 12, "encoding.max_neurons": 16},
    "moves by sign": {"encoding.proportional": False},
    "bias for the poles": {"encoding.bias": True},
    "shared random inputs": {
        "encoding.shared_inputs": True,
        "encoding.input_layout": "random",
        "encoding.stray_tips": "first",
    },
    "full restarts only": {"algorithm.partial_restarts": 0},
    "no restarts": {"algorithm.patience": "none"},
    "raw scores": {"task.shaping": "linear", "task.capped": False},
    "full-length training": {"task.training_steps": "none"},
}
_SHARED = {"tasks": [BALL, POLE], "encoding.name": "developmental"}


def _table(data: Data) -> Table:
    rows = [["Change", "Both solved", "Ball", "Poles", "Median evaluations"]]
    for name in data.conditions:
        flags = [data.final(name, key) for key in ("solved", f"{BALL} solved", f"{POLE} solved")]
        # A run that was cut off needed more than it took, by an unknown amount.
        needed = np.median(np.where(flags[0], data.final(name, "evaluations"), np.inf))
        median = f"{needed:,.0f}" if np.isfinite(needed) else "over the budget"
        rows.append([name, *map(how_many, flags), median])
    return rows


EXPERIMENTS = (
    Experiment(
        name="one-brain",
        title="The defaults for both tasks, with one change at a time",
        claim="How often one brain solves the ball and the poles, with one default changed.",
        studies=[Runs("one-brain", {name: _SHARED | own for name, own in _CHANGES.items()})],
        generations=4000,
        measure=outcome,
        panels=[Dots("evaluations", "Evaluations until solved or cut off")],
        checks=None,
        table=_table,
    ),
)
