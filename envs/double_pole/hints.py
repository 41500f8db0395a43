"""The best settings known for the double pole."""

from neurula.core.plugin import Hints

_SEARCHES = [
    f"{encoding}+{algorithm}"
    for encoding in ("direct", "soce", "switch")
    for algorithm in ("ga", "one-plus-lambda")
]
_BOLD = {"mutation_rate": 0.25, "mutation_size": 0.5, "crossover_rate": 0.3}

HINTS: Hints = {
    "*": {
        # Early gains are a few steps in 100,000, and most poles that last 1,000 steps never fall.
        "task": {"shaping": "log", "training_steps": 1000},
        "run": {"max_evaluations": 100_000},
    },
    "one-plus-lambda": {"algorithm": {"patience": 50}},
    **{search: {"encoding": _BOLD} for search in _SEARCHES},
    **{f"{search}+alone": {"encoding": {"weight_limit": 3.0}} for search in _SEARCHES},
    # One neuron is enough. Its weights start with a spread of 0.75, and have room to grow. A run
    # that goes well takes some 20 generations, so a stalled one is best given up early.
    "direct+cma+alone": {
        "encoding": {"neurons": 1, "weight_limit": 50.0},
        "algorithm": {"sigma": 0.015, "patience": 14, "min_gain": 0.04, "growth": 1.0},
    },
}

# Velocities must be worked out from the last step, which the smallest networks learn soonest.
HINTS_WITHOUT_VELOCITIES: Hints = {
    **HINTS,
    "*": {**HINTS["*"], "run": {"max_evaluations": 500_000}},
    **{
        f"{search}+alone": {"encoding": {"weight_limit": 3.0, "neurons": 2}} for search in _SEARCHES
    },
    "developmental+alone": {"encoding": {"recurrent": True}},
}
