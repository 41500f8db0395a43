"""The best settings known for the double pole."""

from neurula.core.plugin import Hints

HINTS: Hints = {
    "*": {
        # Early gains are a few steps in 100,000, and most poles that last 1,000 steps never fall.
        "task": {"shaping": "log", "training_steps": 1000},
        "run": {"max_evaluations": 100_000},
    },
    "one-plus-lambda": {"algorithm": {"patience": 250}},
}
