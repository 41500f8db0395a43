"""Experiments A to D of Miller's "Evolving an artificial brain to solve multiple problems".

A preset overrides the defaults, which are tuned, so these state every setting that matters.
"""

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
    "neurons": 6,
    "max_neurons": 30,
    "dendrites": 5,
    "max_dendrites": 60,
    "sprout_position": 0.8,
    "sprout_weight": 1.0,
    "newborn_weight": 0.0,
    "pre_steps": 8,
    "pre_neuron_death": -0.6,
    "pre_neuron_birth": 0.308,
    "pre_dendrite_death": -0.404772,
    "pre_dendrite_birth": -0.2012,
    "pre_soma_health": 0.1,
    "pre_soma_position": 0.1,
    "pre_soma_bias": 0.07,
    "pre_dendrite_health": 0.1,
    "pre_dendrite_position": 0.2032,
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
    "while_dendrite_weight": 0.02029,
}

_OUR_READING = {
    "functions": ("step", "istep", "add", "sub", "mult", "xor"),
    "gain": 1.5,
    "bias": True,
    "nearest_to": "tip",
    "min_neurons": 1,
    "input_edge": -0.6,
    "output_edge": 0.8,
    "move_hidden": True,
    "move_outputs": True,
    "collision_shift": 0.03,
}


def _experiment(**switches: bool) -> Hints:
    encoding: dict[str, Any] = _FROM_THE_PAPER | _FROM_THE_PORT | _OUR_READING | switches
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
        "developmental": {"encoding": encoding},
        "one-plus-lambda": {"algorithm": {"children": 5, "patience": None}},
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
