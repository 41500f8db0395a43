"""Default settings for tasks that we know nothing about, and whose steps are costly."""

from typing import Any

from neurula.core.plugin import Hints

_FEW_INPUTS = 6


def hints_for(task: dict[str, Any], inputs: int) -> Hints:
    """Return the hints of an outside task, given those for its own settings."""
    # More inputs saturate a neuron sooner and make a longer genome, whose slow progress a short
    # patience would take for a stall.
    is_small = inputs <= _FEW_INPUTS
    weight_limit, mutation_rate, patience = (4.0, 0.1, 20) if is_small else (2.0, 0.04, 60)
    encoding = {
        "weight_limit": weight_limit,
        "mutation": "gaussian",
        "mutation_rate": mutation_rate,
        "mutation_size": 0.8,
        "mutation_spread": 0.8,
        "crossover_rate": 0.2,
    }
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
        "ga": {"algorithm": {"population": 80, "tournament_size": 4, "patience": patience}},
        # These two compare few genomes at a time, so each score has to be surer.
        "cma": {"run": {"episodes": 4}, "algorithm": {"population": 32}},
        "one-plus-lambda": {"run": {"episodes": 8, "generations": 10_000}},
        "direct": {"encoding": encoding},
        "switch": {"encoding": encoding},
        "soce": {"encoding": encoding | {"initial_level": "full"}},
    }
