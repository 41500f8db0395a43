"""The best settings known for ball throwing."""

from neurula.core.plugin import Hints

# A long throw needs full torque that reverses sharply, and so large weights and bold changes.
_BOLD = {"weight_limit": 8.0, "mutation_rate": 0.25, "mutation_size": 0.6, "crossover_rate": 0.3}

HINTS: Hints = {
    # The best throw takes 144 steps, and an arm that never lets go would play all 10,000.
    "*": {"task": {"training_steps": 300}, "run": {"max_evaluations": 100_000}},
    # A throw without a back swing is a wide local optimum, and starting again is the way out.
    "one-plus-lambda": {"algorithm": {"patience": 50}},
    **{
        f"{encoding}+{algorithm}": {"encoding": _BOLD}
        for encoding in ("direct", "soce", "switch")
        for algorithm in ("ga", "one-plus-lambda")
    },
    "cma": {"algorithm": {"population": 50, "patience": 5, "min_gain": 0.005}},
    "direct+cma": {"encoding": {"weight_limit": 16.0}},
    "soce+cma": {"encoding": {"weight_limit": 16.0}},
    "switch+cma": {"encoding": {"weight_limit": 16.0}},
    "DoublePole+direct+cma": {
        "encoding": {"neurons": 2},
        "algorithm": {"population": 30, "sigma": 0.2, "patience": 15, "min_gain": 1e-4},
    },
    # Once the throw is long enough, further centimetres would only hold up the other task.
    "DoublePole": {"task": {"capped": True}},
}
