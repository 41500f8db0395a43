"""The best settings known for the foraging tasks."""

from neurula.core.plugin import Hints

_SPARSE = {
    # Every sensor can read 0, and a bias lets a neuron fire even then.
    "bias": True,
    # A good forager needs few synapses, and any other can tip a threshold the wrong way.
    "sparsity": 0.6,
    "mutation": "gaussian",
    "mutation_rate": 0.03,
    "mutation_size": 0.7,
    "mutation_spread": 0.3,
    "crossover_rate": 0.01,
}

HINTS: Hints = {
    "*": {"run": {"episodes": 8, "generations": 10_000}},
    "soce": {"encoding": {"dead_range": 1.0}},
    # A population settles on a strategy within a few hundred generations, so eight try at once.
    "ga": {
        "algorithm": {
            "population": 2048,
            "island_size": 256,
            "era": 300,
            "elites": 0.3,
            "tournament_size": 4,
        },
        "run": {
            "episodes": 4,
            "generations": 1500,
            "validation_episodes": 1000,
            "validation_share": 0.02,
        },
    },
    "direct+ga": {"encoding": _SPARSE, "algorithm": {"era": 150}},
    "switch+ga": {"encoding": _SPARSE},
    # Dead neurons rarely return, so all start alive and must then earn their place.
    "soce+ga": {
        "encoding": {**_SPARSE, "initial_level": "full", "dead_range": 1.5},
        "run": {"neuron_cost": 0.025},
    },
    "developmental+ga": {"algorithm": {"population": 100}},  # Growing a brain is slow.
}

# Two zones pay less, and take more neurons, so the same price would kill too many.
TWO_ZONE_HINTS: Hints = {
    **HINTS,
    "soce+ga": {
        "encoding": {**HINTS["soce+ga"]["encoding"], "dead_range": 0.2},
        "algorithm": {"era": 150},
        "run": {"neuron_cost": 0.005},
    },
}
