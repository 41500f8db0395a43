"""The settings of Boshy and Ruppin (2003, section 4)."""

from neurula.core.plugin import Hints

_NETWORK_AND_OPERATORS = {
    "neurons": 10,
    "activation": "threshold",
    "bias": False,
    "topology": "recurrent",
    "weight_limit": 1.0,
    "mutation": "uniform",
    "mutation_rate": 0.02,
    "mutation_size": 0.6,
    "mutation_spread": 0.0,
    "sparsity": 0.0,
    "crossover_rate": 0.04,
}

BOSHY_RUPPIN: Hints = {
    "*": {
        "encoding": {"name": "soce"},
        "algorithm": {"name": "ga"},
        "task": {"training_steps": None, "shaping": "linear", "capped": False},
        "run": {
            "generations": 10_000,
            "episodes": 1,
            "stop_when_solved": False,
            "validation_episodes": 200,
            "validation_share": 0.05,
            "neuron_cost": 0.0,
            "synapse_reward": 0.0,
        },
    },
    "ga": {
        "algorithm": {
            "population": 100,
            "elites": 0.1,
            "selection": "proportional",
            "island_size": None,
            "patience": None,
        }
    },
    "direct": {"encoding": _NETWORK_AND_OPERATORS},
    "switch": {"encoding": _NETWORK_AND_OPERATORS},
    "soce": {
        "encoding": {
            **_NETWORK_AND_OPERATORS,
            "dead_range": 0.0,
            "fixed_level": None,
            "initial_level": "random",
        }
    },
}
