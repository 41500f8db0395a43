"""Default settings for tasks that we know nothing about, and whose steps are costly."""

from typing import Any

from neurula.core.plugin import Hints

_NETWORK = {"weight_limit": 4.0}
_VARIATION = {
    "mutation": "gaussian",
    "mutation_rate": 0.1,
    "mutation_size": 0.8,
    "mutation_spread": 0.8,
    "crossover_rate": 0.2,
}


def hints_for(task: dict[str, Any]) -> Hints:
    """Return the hints of an outside task, given those for its own settings."""
    return {
        "*": {
            "task": task,
            "run": {
                "episodes": 2,
                "validation_episodes": 64,
                "validation_share": 0.1,
                "test_episodes": 100,
                "generations": 1000,
                "max_steps": 15_000_000,
            },
        },
        "ga": {"algorithm": {"population": 80, "tournament_size": 4, "patience": 20}},
        # These two compare few genomes at a time, so each score has to be surer.
        "cma": {"run": {"episodes": 4}, "algorithm": {"population": 32}},
        "one-plus-lambda": {"run": {"episodes": 8, "generations": 10_000}},
        "direct": {"encoding": _NETWORK | _VARIATION},
        "switch": {"encoding": _NETWORK | _VARIATION},
        "soce": {"encoding": _NETWORK | _VARIATION | {"initial_level": "full"}},
    }
