"""The experiments of Boshy and Ruppin (2003): figures 3 to 13, and two claims from the text."""

import functools
from collections.abc import Mapping
from typing import Any

from neurula.papers import soce_checks as checks
from neurula.papers import soce_measures as measures
from neurula.papers.experiment import Experiment, Runs
from neurula.papers.panels import Bars, BestRun, Dots, Panel

_experiment = functools.partial(Experiment, generations=measures.GENERATIONS)


def _runs(folder: str, conditions: Mapping[str, Mapping[str, Any]], count: int = 10) -> Runs:
    shared = {"tasks": "Foraging", "preset": "boshy-ruppin"}
    return Runs(folder, {label: {**shared, **own} for label, own in conditions.items()}, count)


# The paper never gives L, the range of levels that mean "dead". It is 0 for the basic method of
# section 4.1, P for small networks from 10 neurons, and 2P from larger ones.
_DIRECT = {"encoding.name": "direct"}
_BASIC = {"run.snapshot_every": 1000}
_SMALL = {"encoding.dead_range": 1.0}
_FROM_LARGE = {"encoding.dead_range": 2.0}
_TASKS = {
    "one zone": "Foraging",
    "two zones": "ForagingTwoZone",
    "wait to eat": "ForagingWaitToEat",
}
_SOCE_BY_TASK = {f"SOCE, {name}": {**_SMALL, "tasks": task} for name, task in _TASKS.items()}
_DIRECT_BY_TASK = {
    f"direct, {name}": {**_DIRECT, "tasks": _TASKS[name]} for name in checks.VARIANTS
}
_REWARDS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)
_SOCE = _runs("basic", {"SOCE": _BASIC})

_FITNESS = Panel("fitness", "Fitness of the champion so far", marks={"good": checks.GOOD})
_SCORES = Dots("score", "Score on unseen arenas")
_NEURONS = Panel("neurons", "Viable neurons")
_LENGTH = "Share of the full length"
_NEURON = "Neuron; 1 to 4 are the motors"

EXPERIMENTS = (
    _experiment(
        name="soce-3",
        title="SOCE and direct encoding",
        claim="SOCE reaches a fitness similar to direct encoding's. Above 0.3 is good.",
        studies=[_runs("basic", {"SOCE": _BASIC, "direct": _DIRECT}, 20)],
        measure=measures.progress,
        panels=[_FITNESS, _SCORES],
        checks=checks.figure_3,
    ),
    _experiment(
        name="soce-4",
        title="Genomes shrink",
        claim="The best agents' genomes end at about 22% of the direct encoding's length.",
        studies=[_SOCE],
        measure=measures.progress,
        panels=[
            BestRun("length", f"{_LENGTH}, best run", marks={"paper": 0.22}),
            Panel("length", f"{_LENGTH}, all runs", marks={"paper": 0.22}),
        ],
        checks=checks.figure_4,
    ),
    _experiment(
        name="soce-5",
        title="Encoding levels by neuron",
        claim="Most neurons' levels vanish, most of the rest are high, and motors' are high.",
        studies=[_SOCE],
        measure=measures.levels,
        panels=[
            Bars("level", "Mean level, best run", _NEURON, best_by="score"),
            Bars("level", "Mean level, all runs", _NEURON),
        ],
        checks=checks.figure_5,
    ),
    _experiment(
        name="soce-6",
        title="One fixed level for all neurons",
        claim="Under 60% of full length the mean fitness drops, and the best run's drops less.",
        studies=[
            _runs("fixed", {f"level {k}": {"encoding.fixed_level": k} for k in (3, 6, 9, 12, 15)}),
            _SOCE,
        ],
        measure=measures.progress,
        panels=[_SCORES],
        checks=checks.figure_6,
    ),
    _experiment(
        name="soce-7",
        title="Starting from large networks",
        claim="From 30 or 50 neurons, 4 to 5 stay viable, with good fitness.",
        studies=[
            _runs(
                "large",
                {f"SOCE, {n} neurons": {**_FROM_LARGE, "encoding.neurons": n} for n in (30, 50)},
            )
        ],
        measure=measures.progress,
        panels=[_FITNESS, _NEURONS],
        checks=checks.figure_7,
    ),
    _experiment(
        name="soce-8",
        title="SOCE and a neuronal switch",
        claim="From 20 neurons, a switch levels off above half of them, far above SOCE.",
        studies=[
            _runs(
                "switch",
                {
                    "SOCE, 20 neurons": {**_FROM_LARGE, "encoding.neurons": 20},
                    "switch, 20 neurons": {"encoding.name": "switch", "encoding.neurons": 20},
                },
                20,
            )
        ],
        measure=measures.progress,
        panels=[Panel("neurons", "Viable neurons", marks={"half": 10}), _FITNESS],
        checks=checks.figure_8,
    ),
    _experiment(
        name="soce-9",
        title="Similarity distortion",
        claim="The distortion factor is above direct encoding's 1, rises, and stays under 3.",
        studies=[_SOCE],
        measure=measures.distortion,
        panels=[Panel("distortion", "Similarity distortion factor", marks={"direct": 1}), _FITNESS],
        checks=checks.figure_9,
    ),
    _experiment(
        name="soce-10",
        title="Genomes on the extended tasks",
        claim="On both extended tasks genomes get short, at the fitness of direct encoding.",
        studies=[_runs("tasks", _SOCE_BY_TASK | _DIRECT_BY_TASK)],
        measure=measures.progress,
        panels=[Panel("length", _LENGTH, conditions=list(_SOCE_BY_TASK)), _SCORES],
        checks=checks.figure_10,
    ),
    _experiment(
        name="soce-11",
        title="Networks on the extended tasks",
        claim="On both extended tasks networks get small, with about one neuron more.",
        studies=[_runs("tasks", _SOCE_BY_TASK)],
        measure=measures.progress,
        panels=[_NEURONS, Dots("neurons", "Viable neurons at the end")],
        checks=checks.figure_11,
    ),
    _experiment(
        name="soce-12",
        title="Direct encoding with a reward for each inactive synapse",
        claim="No run gets both small and fit. Small rewards do nothing; large ones ruin the "
        "fitness, and still leave the network large.",
        studies=[
            _runs("basic", {"direct": _DIRECT}, 5),
            _runs(
                "rewards",
                {f"reward {size:g}": {**_DIRECT, "run.synapse_reward": size} for size in _REWARDS},
                5,
            ),
        ],
        measure=measures.synapses,
        panels=[Dots("active", "Share of synapses that are active"), _SCORES],
        checks=checks.figure_12,
    ),
    _experiment(
        name="soce-13",
        title="Encoding levels and contributions",
        claim="Neurons' levels correlate fairly highly with their Shapley values, more so later.",
        studies=[_SOCE],
        measure=measures.correlation,
        panels=[Panel("correlation", "Correlation in the fittest agent")],
        checks=checks.figure_13,
    ),
    _experiment(
        name="soce-full-start",
        title="Starting at full levels (section 3.2)",
        claim="Populations that start as a full direct encoding still end compact.",
        studies=[
            _runs("full", {"SOCE from full levels": {"encoding.initial_level": "full"}}),
            _SOCE,
        ],
        measure=measures.progress,
        panels=[Panel("length", _LENGTH), _FITNESS],
        checks=checks.full_start,
    ),
    _experiment(
        name="soce-typical-agent",
        title="A typical agent (section 4.2)",
        claim="A typical agent has three viable motors, and at most one internal neuron.",
        studies=[_runs("tasks", {"SOCE, one zone": _SOCE_BY_TASK["SOCE, one zone"]})],
        measure=measures.anatomy,
        panels=[Dots("motors", "Viable motors"), Dots("internal", "Viable internal neurons")],
        checks=checks.typical_agent,
    ),
)
