"""The champion and its file, `champion.json`. Reading one builds no environment."""

import json
import math
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.core.errors import InputError, unknown
from neurula.core.interface import Interface
from neurula.core.networks import MAX_WEIGHT, Networks, Port
from neurula.core.policy import Policy
from neurula.core.task import Task
from neurula.experiments.files import check_format, reading, write_text
from neurula.experiments.saved_spaces import space_from_json, space_to_json

FILE_NAME, VERSION = "champion.json", 1
ANCESTOR = "start.json"  # A copy of the champion that a run started from.
PREVIOUS = "previous-champion.json"  # The champion of a finished run, while it is being extended.
_CONTROL_KINDS = ("bounded", "unbounded", "switch", "choice", "whole")


class Score(NamedTuple):
    """A mean return over episodes. It is NaN if an episode's return was not a finite number."""

    mean_return: float
    standard_error: float
    episodes: int
    scale: float
    target: float | None

    @property
    def score(self) -> float:
        return self.mean_return / self.scale

    @property
    def solved(self) -> bool | None:
        return None if self.target is None else self.mean_return >= self.target


@dataclass(frozen=True, eq=False)
class Controller:
    """A champion's network for one task, with all that it takes to run it."""

    task_id: str
    task_name: str
    options: dict[str, Any]
    interface: Interface
    network: Networks  # A batch of one.
    held_out: Score
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]

    @staticmethod
    def of(task: Task, network: Networks, held_out: Score) -> "Controller":
        """Return the controller for a batch of one network, without that batch's padding."""
        rows, first = np.flatnonzero(network.ids[0] >= 0), network.port.first_neuron
        weights = network.weights[:, rows][:, :, np.r_[:first, first + rows]]
        network = Networks(weights, network.port, network.ids[:, rows])
        labels = _labels(task.interface, task.input_names, task.output_names)
        return Controller(
            task.id, task.short_name, task.options(), task.interface, network, held_out, *labels
        )

    def neuron_names(self, network: Networks | None = None) -> tuple[str, ...]:
        """Return a label for each row of `network`: the controller's own, or a pruned copy."""
        ids = (self.network if network is None else network).ids[0]
        hidden = (f"hidden {number}" for number in ids[len(self.output_names) :])
        return *self.output_names, *hidden

    def policy(self) -> Policy:
        return Policy(self.network, self.interface)


@dataclass(frozen=True, eq=False)
class Champion:
    """The best genome of a run, and its controller for each task."""

    controllers: tuple[Controller, ...]
    encoding: dict[str, Any]  # Its name and settings.
    genome: Array
    neurons: int  # Viable ones.
    seed: int
    generation: int  # In which it was found.

    @property
    def solved(self) -> bool | None:
        """Whether every task reached its target on held-out episodes; None without a target."""
        solved = [controller.held_out.solved for controller in self.controllers]
        return None if None in solved else all(solved)

    def controller(self, task: str | None = None) -> Controller:
        """Return the controller for a task, by id or short name. With one task, none is needed."""
        names = [controller.task_name for controller in self.controllers]
        if task is None:
            if len(names) > 1:
                raise InputError(f"This champion has several tasks. Name one: {', '.join(names)}.")
            return self.controllers[0]
        for controller in self.controllers:
            if str(task).lower() in (controller.task_id.lower(), controller.task_name.lower()):
                return controller
        raise unknown("task of this champion", str(task), names)

    def tables(self) -> dict[str, Any]:
        """Return the settings of its tasks and its encoding, in the form of `config.toml`."""
        return {
            "tasks": [controller.task_id for controller in self.controllers],
            "task": {controller.task_name: controller.options for controller in self.controllers},
            "encoding": self.encoding,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        content = {
            "format": "neurula-champion",
            "version": VERSION,
            "seed": self.seed,
            "generation": self.generation,
            "neurons": self.neurons,
            "tasks": [_controller_to_json(controller) for controller in self.controllers],
            "encoding": self.encoding,
            "genome": self.genome.tolist(),
        }
        text = json.dumps(content, indent=1, allow_nan=False)
        # A list of numbers on one line, so that a weight matrix looks like one.
        text = re.sub(r"\[\n[-+.,\deE\s]+\]", lambda found: " ".join(found[0].split()), text)
        write_text(Path(path), text + "\n")

    @staticmethod
    def read(source: str | os.PathLike[str]) -> "Champion":
        """Read a champion file, or the one in a run folder, and check all that kernels rely on."""
        with reading(Path(source)):
            is_folder = Path(source).is_dir()
        path = Path(source) / FILE_NAME if is_folder else Path(source)
        if is_folder and not path.exists():
            inside = sorted(Path(source).glob(f"*/{FILE_NAME}")) or sorted(
                Path(source).glob(f"*/*/{FILE_NAME}")
            )
            advice = (
                f"Name one run, such as {inside[0].parent}." if inside else "Name a run folder."
            )
            if (Path(source) / "checkpoint.npz").exists():
                advice = f"Finish the run with: neurula resume {shlex.quote(str(source))}"
            if (Path(source) / PREVIOUS).exists():
                advice += f"\nIts champion from before it was extended is {Path(source) / PREVIOUS}"
            raise InputError(f"{source} has no {FILE_NAME}. {advice}")
        with reading(path):
            saved = json.loads(path.read_bytes())
            check_format(saved, "champion", VERSION)
            controllers = tuple(map(_controller_from_json, saved["tasks"]))
            if not controllers:
                raise InputError("it has no task.")
            genome = _numbers(saved["genome"], "genome", dimensions=1)
            encoding = {**saved["encoding"], "name": str(saved["encoding"]["name"])}
            counts = (int(saved[key]) for key in ("neurons", "seed", "generation"))
            return Champion(controllers, encoding, genome, *counts)


def load(source: str | os.PathLike[str], task: str | None = None) -> Policy:
    """Return the policy of a run folder or champion file. `task` picks one of several."""
    return Champion.read(source).controller(task).policy()


def finite_or_none(value: float | None) -> float | None:
    """Return a number as JSON can hold it."""
    return value if value is not None and math.isfinite(value) else None


def _action_mapping(interface: Interface) -> list[dict[str, Any]]:
    names: Any = interface.controls.dtype.names
    mapping = [dict(zip(names, control, strict=True)) for control in interface.controls.tolist()]
    return [{**control, "kind": _CONTROL_KINDS[control["kind"]]} for control in mapping]


def _controller_to_json(controller: Controller) -> dict[str, Any]:
    interface, network, held_out = controller.interface, controller.network, controller.held_out
    scores = {**held_out._asdict(), "score": held_out.score}
    return {
        "id": controller.task_id,
        "name": controller.task_name,
        "options": controller.options,
        "held_out": {key: finite_or_none(value) for key, value in scores.items()},
        "observation_space": space_to_json(interface.observation_space),
        "input_names": controller.input_names,
        "input_shift": interface.shift.tolist(),
        "input_scale": interface.scale.tolist(),
        "action_space": space_to_json(interface.action_space),
        "output_names": controller.output_names,
        "action_mapping": _action_mapping(interface),
        "activation": network.port.activation,
        "bias": network.port.bias,
        "recurrent": network.port.recurrent,
        "neuron_ids": network.ids[0].tolist(),
        "weights": network.weights[0].tolist(),
    }


def _controller_from_json(saved: Mapping[str, Any]) -> Controller:
    shift, scale = (_numbers(saved[key], key, 1).tolist() for key in ("input_shift", "input_scale"))
    observed, acted = (space_from_json(saved[key]) for key in ("observation_space", "action_space"))
    interface = Interface(observed, acted, shift, scale)
    if saved["action_mapping"] != _action_mapping(interface):
        raise InputError("its action_mapping does not match its action_space.")
    if saved["activation"] not in ("threshold", "tanh"):
        raise unknown("activation", str(saved["activation"]), ("threshold", "tanh"))
    if not isinstance(saved["bias"], bool) or not isinstance(saved["recurrent"], bool):
        raise InputError("bias and recurrent must each be true or false.")
    sizes = interface.inputs, interface.outputs
    port = Port(*sizes, saved["bias"], saved["activation"], saved["recurrent"])

    weights, ids = _numbers(saved["weights"], "weights", 2), np.array(saved["neuron_ids"])
    if ids.dtype.kind != "i" or (ids < 0).any() or len(np.unique(ids)) != ids.size:
        raise InputError("neuron_ids must be different whole numbers from 0 up.")
    if np.abs(weights).max(initial=0) > MAX_WEIGHT:
        raise InputError(f"weights holds a number beyond {MAX_WEIGHT:g}.")
    if not port.recurrent and np.tril(weights[:, port.first_neuron :]).any():
        raise InputError("a feed-forward neuron reads itself or a neuron before it.")
    network = Networks(weights[None], port, ids[None])

    held = saved["held_out"]
    mean, error = (math.nan if held[key] is None else float(held[key]) for key in Score._fields[:2])
    target = None if held["target"] is None else float(held["target"])
    score = Score(mean, error, int(held["episodes"]), float(held["scale"]), target)
    if not 0 < score.scale < math.inf:
        raise InputError("the scale of its held-out score must be a positive number.")
    names = str(saved["id"]), str(saved["name"])
    labels = _labels(interface, saved["input_names"], saved["output_names"])
    return Controller(*names, dict(saved["options"]), interface, network, score, *labels)


def _labels(interface: Interface, inputs: Any, outputs: Any) -> list[tuple[str, ...]]:
    labels = []
    for side, names, count in (
        ("input", inputs, interface.inputs),
        ("output", outputs, interface.outputs),
    ):
        if not isinstance(names, list | tuple) or len(names) != count:
            raise InputError(f"{side}_names must hold one name for each of {count} {side}s.")
        labels.append(tuple(map(str, names)))
    return labels


def _numbers(values: Any, name: str, dimensions: int) -> Array:
    form = "a list of finite numbers" if dimensions == 1 else "equally long lists of finite numbers"
    try:
        with np.errstate(over="ignore"):
            numbers = np.array(values, np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be {form}.") from None
    if numbers.ndim != dimensions or not np.isfinite(numbers).all():
        raise InputError(f"{name} must be {form}.")
    return numbers
