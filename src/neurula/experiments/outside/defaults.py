"""Default settings for tasks that we know nothing about, and whose steps are costly."""

from typing import Any

from neurula.core.plugin import Hints

_NETWORK = {"weight_limit": 4.0}
_VARIATION = {
    "mutation": "gaussian",
    "mutation_rate": 0.3,
    "mutation_size": 0.63,
    "mutation_spread": 1.5,
}


def hints_for(task: dict[str, Any]) -> Hints:
    """Return the hints of an outside task, given those for its own settings."""
    return {
        "*": {
            "task": task,
            "run": {
                "episodes": 4,
                "validation_episodes": 64,
                "validation_share": 0.15,
                "test_episodes": 100,
                "generations": 1000,
                "max_steps": 10_000_000,
            },
        },
        "ga": {"algorithm": {"population": 50}},
        "one-plus-lambda": {"run": {"generations": 10_000}},
        "direct": {"encoding": _NETWORK | _VARIATION},
        "switch": {"encoding": _NETWORK | _VARIATION},
        "soce": {"encoding": _NETWORK | _VARIATION | {"initial_level": "full"}},
    }
