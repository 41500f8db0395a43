"""The best settings known for the double pole."""

from neurula.core.plugin import Hints

HINTS: Hints = {
    "*": {
        # Early gains are a few steps in 100,000, and most poles that last 1,000 steps never fall.
        "task": {"shaping": "log", "training_steps": 1000},
        "run": {"max_evaluations": 100_000},
    },
    "one-plus-lambda": {"algorithm": {"patience": 50}},
    # One neuron is enough. Its weights start with a spread of 0.75, and have room to grow. A run
    # that goes well takes some 20 generations, so a stalled one is best given up early.
    "direct+cma+alone": {
        "encoding": {"neurons": 1, "weight_limit": 50.0},
        "algorithm": {"sigma": 0.015, "patience": 14, "min_gain": 0.04, "growth": 1.0},
    },
}
