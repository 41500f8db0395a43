"""A task whose returns a test dictates, and champions that a test makes without evolving."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from neurula.core.interface import Interface
from neurula.core.task import Task
from neurula.experiments.champion import Champion, Controller, Score


class Scripted(Task):
    """Pays `pay(first weight, seed, limit)`, on arrays, and notes each call in `calls`."""

    name: ClassVar[str] = "Scripted"

    pay: Any = None
    label: str = "Scripted"
    solved_at: float | None = None
    unit: float = 1.0
    noisy: bool = True
    growing: bool = False

    id = short_name = property(lambda self: self.label)
    threshold = property(lambda self: self.solved_at)
    scale = property(lambda self: self.unit)
    deterministic = property(lambda self: not self.noisy)
    cumulative = property(lambda self: self.growing)

    @cached_property
    def interface(self):
        return Interface(spaces.Box(-1, 1, (1,)), spaces.Box(-1, 1, (1,)))

    @cached_property
    def calls(self):
        return []

    def run(self, networks, seeds, limit, workers=None):
        self.calls.append((len(networks), seeds.tolist(), limit))
        shape = len(networks), len(seeds)
        returns = self.pay(np.float64(networks.weights[:, 0, :1]), seeds[None], limit)
        return np.broadcast_to(returns, shape).astype(float), np.full(shape, limit)

    def make_env(self, render_mode=None):
        raise NotImplementedError

    def options(self):
        return {}


def controller_for(interface, network, name="Robot", inputs=None, outputs=None):
    inputs = inputs or [f"input {index}" for index in range(interface.inputs)]
    outputs = outputs or [f"output {index}" for index in range(interface.outputs)]
    held_out = Score(1.0, 0.1, 10, 1.0, None)
    return Controller(name, name, {}, interface, network, held_out, inputs, outputs)


def save_champion(folder, *controllers):
    """Write a champion file into a folder, and return the folder."""
    champion = Champion(controllers, {"name": "direct"}, np.zeros(1, np.float32), 1, 0, 1)
    champion.save(folder / "champion.json")
    return folder
