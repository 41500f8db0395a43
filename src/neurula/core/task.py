"""The contract of a task: from networks and seeds to returns."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import gymnasium

from neurula.core.arrays import Array
from neurula.core.interface import CHOICE, Interface
from neurula.core.networks import Networks, Port
from neurula.core.plugin import Plugin, setting
from neurula.core.workers import ONE_CORE, Workers

MAX_EPISODE_STEPS = 10_000_000


class Task(Plugin):
    """Something to be good at. Most plugins subclass `CompiledTask`."""

    section: ClassVar[str] = "task"

    max_episode_steps: int = setting(1000, "The step limit.", ge=1, le=MAX_EPISODE_STEPS)
    training_steps: int | None = setting(
        None, "A shorter limit to train on, lengthened whenever every task is passed.", ge=1
    )
    shaping: Literal["linear", "log", "hundredths"] = setting(
        "linear", "How selection sees a score: as it is, on a log scale, or cut to two decimals."
    )
    capped: bool = setting(False, "Whether selection sees any passing score as 1.")

    @property
    def id(self) -> str:
        """The full name, under which results are reported."""
        return self.name

    @property
    def short_name(self) -> str:
        """The id without its namespace and version."""
        return self.name

    @property
    def threshold(self) -> float | None:
        """The return that counts as solved."""
        return None

    @property
    def scale(self) -> float:
        """What a return is divided by to give a score."""
        return 1.0

    @property
    def deterministic(self) -> bool:
        """Whether all seeds give the same episode, so that one is enough and can be remembered."""
        return False

    @property
    def cumulative(self) -> bool:
        """Whether the return counts the steps survived, so that a shorter limit caps it."""
        return False

    @cached_property
    @abstractmethod
    def interface(self) -> Interface:
        """The spaces, the input scaling and the action mapping."""

    @property
    def port(self) -> Port:
        """The sizes, and the kind of network to use unless the encoding's settings differ."""
        return Port(self.interface.inputs, self.interface.outputs)

    @property
    def input_names(self) -> tuple[str, ...]:
        """A short label for each number of the flat observation, for pictures and exports."""
        return tuple(f"input {index}" for index in range(self.interface.inputs))

    @property
    def output_names(self) -> tuple[str, ...]:
        """A short label for each output neuron. A choice among 3 or more has one per option."""
        controls, names = self.interface.controls, []
        for index, control in enumerate(controls):
            name = f"action {index}" if len(controls) > 1 else "action"
            if control["kind"] == CHOICE:
                options = range(int(control["low"]), int(control["high"]) + 1)
                names += [f"{name} = {option}" for option in options]
            else:
                names.append(name)
        return tuple(names)

    @abstractmethod
    def run(
        self, networks: Networks, seeds: Array, limit: int, workers: Workers = ONE_CORE
    ) -> tuple[Array, Array]:
        """Play each network on each seed. Return returns and steps, both (networks, seeds)."""

    @abstractmethod
    def make_env(self, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
        """Return a step-limited environment in which `reset(seed=s)` starts `run`'s episode s."""

    def calibrated(self, seed: int) -> Self:
        """Return this task with any settings filled in that have to be measured, once per run."""
        return self

    def options(self) -> dict[str, Any]:
        """Return the settings as plain data, for `config.toml` and the champion."""
        return self.model_dump(mode="json")

    def episode_bytes(self) -> int:
        """Return roughly the memory of one running episode, for the memory check."""
        return 0
