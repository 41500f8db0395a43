"""Experiments A to D of Miller's "Evolving an artificial brain to solve multiple problems".

A preset overrides the defaults, which are tuned, so these state every setting that matters.
"""

import math
from typing import Any

from neurula.core.plugin import Hints

_FROM_THE_PAPER = {
    "nodes": 600,
    "epochs": 10,
    "typed": False,
    "proportional": False,
    "shared_inputs": True,
    "input_layout": "random",
    "stray_tips": "first",
    "recurrent": False,
    "first_brain_rate": 0.0,
}

# The paper gives none of these. They are from Shalmezad/cgp on GitHub, a port of his later code.
_FROM_THE_PORT = {
    "sprout_position": 0.8,
    "sprout_weight": 1.0,
    "newborn_weight": 0.0,
    "pre_steps": 8,
    "pre_neuron_death": -0.6,
    "pre_neuron_birth": 0.308,
    "pre_dendrite_death": -0.404772,
    "pre_dendrite_birth": -0.2012,
    "pre_soma_bias": 0.07,
    "pre_dendrite_weight": 0.1,
    "while_steps": 3,
    "while_neuron_death": -0.58,
    "while_neuron_birth": 0.8,
    "while_dendrite_death": -0.38,
    "while_dendrite_birth": 0.85,
    "while_soma_health": 0.01,
    "while_soma_position": 0.01,
    "while_soma_bias": 0.0402,
    "while_dendrite_health": 0.01,
    "while_dendrite_position": 0.01,
}

# The paper gives none of these either. They were chosen so that runs balance the poles about as
# often as in its table 2; docs/papers.md has the search.
_FROM_OUR_SEARCH = {
    "neurons": 12,
    "max_neurons": 13,
    "dendrites": 16,
    "max_dendrites": 16,
    "pre_soma_health": 0.02,
    "pre_soma_position": 0.02,
    "pre_dendrite_health": 0.02,
    "pre_dendrite_position": 0.04,
    "while_dendrite_weight": 0.006,
    "input_edge": -0.3,
    "gain": 1.0,
    "bias": None,  # The ball's network has biases and the poles' has none.
}

_OUR_READING = {
    "functions": ("step", "istep", "add", "sub", "mult", "xor"),
    "nearest_to": "tip",
    "min_neurons": 1,
    "output_edge": 0.8,
    "move_hidden": True,
    "move_outputs": True,
    "collision_shift": 0.03,
}


def _experiment(**switches: bool) -> Hints:
    encoding: dict[str, Any] = _FROM_THE_PAPER | _FROM_THE_PORT | _FROM_OUR_SEARCH | _OUR_READING
    return {
        "*": {
            "encoding": {"name": "developmental"},
            "algorithm": {"name": "one-plus-lambda"},
            "task": {"training_steps": None, "shaping": "linear", "capped": False},
            "run": {
                "generations": 20_000,
                "episodes": 1,
                "stop_when_solved": False,
                "neuron_cost": 0.0,
            },
        },
        "developmental": {"encoding": encoding | switches},
        "one-plus-lambda": {"algorithm": {"children": 5, "patience": None}},
        "DoublePole": {"task": {"DoublePole": {"start_angle": math.radians(1)}}},
        "BallThrow+DoublePole": {"task": {"BallThrow": {"shaping": "hundredths"}}},
    }


MILLER_A = _experiment(
    nearest_neuron=True, incremental=True, performance=True, epoch_training=False
)
MILLER_B = _experiment(
    nearest_neuron=False, incremental=True, performance=True, epoch_training=False
)
MILLER_C = _experiment(
    nearest_neuron=True, incremental=False, performance=True, epoch_training=True
)
MILLER_D = _experiment(
    nearest_neuron=True, incremental=False, performance=False, epoch_training=True
)
