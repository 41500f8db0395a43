"""The settings of the developmental encoding, and the records in which kernels read them."""

from typing import Any, Literal

import numpy as np

from neurula.core.arrays import Array
from neurula.core.encoding import BaseEncoding
from neurula.core.errors import InputError, unknown
from neurula.core.plugin import setting
from neurula.encodings.developmental.cgp import FUNCTIONS

PHASES = ("pre", "while")


def _threshold(default: float, description: str) -> Any:
    return setting(default, description, ge=-1, le=1)


def _delta(default: float, description: str) -> Any:
    return setting(default, f"Change per step of {description}.", ge=0, le=2)


class Settings(BaseEncoding):
    """Everything that can be chosen. Those named `pre_` and `while_` hold in that phase."""

    # The programs.
    nodes: int = setting(600, "Nodes in each program.", ge=1, le=10_000)
    functions: tuple[str, ...] = setting(
        ("step", "istep", "add", "sub", "mult", "xor"),
        f"The nodes' functions, from: {', '.join(FUNCTIONS)}.",
    )
    nearest_neuron: bool = setting(
        False, "Whether dendrites read the nearest other neuron's place."
    )
    nearest_to: Literal["tip", "soma"] = setting("tip", "Where that neuron is nearest to.")
    performance: bool = setting(True, "Whether output neurons read the last epoch's score.")
    typed: bool = setting(
        True, "Whether each hidden neuron serves one task, which the programs read as its type."
    )

    # The first brain, and the limits of growth.
    neurons: int = setting(6, "Hidden neurons at first; per task if typed.", ge=0, le=500)
    min_neurons: int = setting(1, "Hidden neurons stop dying at this number.", ge=0, le=500)
    max_neurons: int = setting(8, "Hidden neurons stop replicating at this number.", ge=0, le=500)
    dendrites: int = setting(12, "Dendrites of a first or newborn neuron.", ge=1, le=256)
    max_dendrites: int = setting(16, "Most dendrites of a neuron.", ge=1, le=256)
    shared_inputs: bool = setting(False, "Whether all tasks feed the same input points.")
    input_layout: Literal["even", "random"] = setting(
        "even", "Inputs lie evenly spaced at x = -1, or at random left of input_edge."
    )
    input_edge: float = setting(-0.6, "Hidden neurons start right of this x.", ge=-1, le=1)
    output_edge: float = setting(0.8, "Output neurons start right of this x.", ge=-1, le=1)

    # Development.
    proportional: bool = setting(
        True, "Whether a variable moves by delta times the program's output, not times its sign."
    )
    move_hidden: bool = setting(True, "Whether the soma program moves hidden neurons.")
    move_outputs: bool = setting(True, "Whether the soma program moves output neurons.")
    collision_shift: float = setting(
        0.03, "How far a neuron moves aside from another, per try.", ge=0.001, le=1
    )
    sprout_position: float = setting(
        0.8, "A new dendrite's tip, as a multiple of its neuron's position.", ge=-1, le=1
    )
    sprout_weight: float = setting(1.0, "Weight of a dendrite that a neuron grows.", ge=-1, le=1)
    newborn_weight: float = setting(0.0, "Weight of a newborn neuron's dendrites.", ge=-1, le=1)

    pre_steps: int = setting(2, "Steps of development before the first epoch.", ge=0, le=1000)
    pre_neuron_death: float = _threshold(-0.6, "A hidden neuron below this health dies.")
    pre_neuron_birth: float = _threshold(0.308, "A hidden neuron above this health replicates.")
    pre_dendrite_death: float = _threshold(-0.404772, "A dendrite below this health dies.")
    pre_dendrite_birth: float = _threshold(-0.2012, "A neuron above this health grows a dendrite.")
    pre_soma_health: float = _delta(0.1, "a neuron's health")
    pre_soma_position: float = _delta(0.1, "a neuron's x and y")
    pre_soma_bias: float = _delta(0.07, "a neuron's bias")
    pre_dendrite_health: float = _delta(0.1, "a dendrite's health")
    pre_dendrite_position: float = _delta(0.2032, "a dendrite's x and y")
    pre_dendrite_weight: float = _delta(0.1, "a dendrite's weight")

    while_steps: int = setting(0, "Steps of development in each epoch.", ge=0, le=1000)
    while_neuron_death: float = _threshold(-0.58, "A hidden neuron below this health dies.")
    while_neuron_birth: float = _threshold(0.8, "A hidden neuron above this health replicates.")
    while_dendrite_death: float = _threshold(-0.38, "A dendrite below this health dies.")
    while_dendrite_birth: float = _threshold(0.85, "A neuron above this health grows a dendrite.")
    while_soma_health: float = _delta(0.01, "a neuron's health")
    while_soma_position: float = _delta(0.01, "a neuron's x and y")
    while_soma_bias: float = _delta(0.0402, "a neuron's bias")
    while_dendrite_health: float = _delta(0.01, "a dendrite's health")
    while_dendrite_position: float = _delta(0.01, "a dendrite's x and y")
    while_dendrite_weight: float = _delta(0.02029, "a dendrite's weight")

    # Extraction.
    stray_tips: Literal["nearest", "first"] = setting(
        "nearest",
        "The input for a hidden neuron's tip with nothing to its left: nearest in y, or the first.",
    )
    gain: float = setting(1.5, "A neuron gives tanh(gain * (bias + sum)).", gt=0, le=1000)
    bias: bool | None = setting(None, "Whether networks use the biases. None: as the task prefers.")
    recurrent: bool = setting(
        False, "Whether all neurons update at once, so that each connection delays by a step."
    )

    # Fitness.
    epochs: int = setting(1, "Rounds of developing, extracting and scoring.", ge=1, le=1000)
    incremental: bool = setting(False, "Whether epoch e plays e / epochs of the step limit.")
    epoch_training: bool = setting(False, "Whether development stops when fitness falls.")

    # Variation.
    first_brain_rate: float = setting(
        0.8, "Share of mutations that change the first brain. At 0 it is frozen.", ge=0, le=1
    )
    first_brain_changes: int = setting(
        100, "Most values that such a mutation moves.", ge=1, le=1000
    )
    mutation_size: float = setting(2.0, "Largest move of such a value.", ge=0, le=100)
    mutation_spread: float = setting(
        1.0, "Each move is divided by 10^U(0, this), to mix step sizes.", ge=0, le=12
    )
    crossover_rate: float = setting(
        0.1, "Chance that a program or first neuron is the father's.", ge=0, le=1
    )

    def validate_together(self) -> None:
        if not self.functions:
            raise InputError("encoding.functions is empty. Name at least one function.")
        for function in self.functions:
            if function not in FUNCTIONS:
                raise unknown("encoding.functions entry", function, FUNCTIONS)
        ordered = [
            ("neurons", "max_neurons"),
            ("min_neurons", "max_neurons"),
            ("dendrites", "max_dendrites"),
            ("input_edge", "output_edge"),
        ]
        for phase in PHASES:
            ordered += [
                (f"{phase}_{part}_death", f"{phase}_{part}_birth")
                for part in ("neuron", "dendrite")
            ]
        for lower, upper in ordered:
            low, high = getattr(self, lower), getattr(self, upper)
            if low > high:
                raise InputError(
                    f"encoding.{lower} is {low}, which is above encoding.{upper}, {high}. "
                    "Lower the first or raise the second."
                )

    def function_codes(self) -> Array:
        return np.array([list(FUNCTIONS).index(name) for name in self.functions], np.int32)

    def rules(self) -> dict[str, Array]:
        """Return per phase one record of the numeric settings, with that phase's prefix dropped."""
        values = {key: value for key, value in self if isinstance(value, int | float)}
        values.pop("bias", None)  # It may be None, and every record must have the same fields.
        values["from_tip"] = self.nearest_to == "tip"
        values["stray_to_nearest"] = self.stray_tips == "nearest"
        records = {}
        for phase, other in (PHASES, PHASES[::-1]):
            own = {
                key.removeprefix(f"{phase}_"): value
                for key, value in values.items()
                if not key.startswith(f"{other}_")
            }
            fields = [(key, "f4" if isinstance(own[key], float) else "i4") for key in own]
            records[phase] = np.array([tuple(own.values())], fields)
        return records
