"""What environments and fitness functions share: input scaling, workers and default settings."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces

from neurula.core.arrays import Array
from neurula.core.interface import Interface
from neurula.core.networks import Networks
from neurula.core.plugin import setting
from neurula.core.task import Task
from neurula.core.workers import ONE_CORE, Workers
from neurula.experiments.outside.sharing import Dealer, Player

CALIBRATION_EPISODES = 20
_HIDDEN_NEURONS = 6  # Of the random networks that play them.
_LARGEST_INPUT = 4  # A rare event, such as a leg touching down, is not scaled beyond this.
Numbers = tuple[float, ...] | float | None


class PythonTask(Task):
    """A task whose episodes run Python code, and so gain from processes rather than threads."""

    input_shift: Numbers = setting(None, "Subtracted from the inputs; none is their measured mean.")
    input_scale: Numbers = setting(None, "Then multiplies them; none is 1 / their measured spread.")

    @property
    @abstractmethod
    def spaces(self) -> tuple[Space[Any], Space[Any]]:
        """The observation space and the action space."""

    @abstractmethod
    def player_maker(self) -> Callable[[], Player]:
        """Return what builds a `Player`, in any process."""

    @cached_property
    def interface(self) -> Interface:
        inputs = Interface(*self.spaces).inputs
        shift, scale = (
            (given,) * inputs if isinstance(given, float | int) else given
            for given in (self.input_shift, self.input_scale)
        )
        return Interface(*self.spaces, shift, scale)

    @cached_property
    def dealer(self) -> Dealer:
        return Dealer(self.player_maker())

    def run(
        self, networks: Networks, seeds: Array, limit: int, workers: Workers = ONE_CORE
    ) -> tuple[Array, Array]:
        self.interface.check_fits(networks.port)
        return self.dealer(networks, seeds, limit, workers)

    def random_networks(self, seed: int) -> Networks:
        """Return the networks whose episodes show what the inputs are like."""
        port = self.port
        neurons = port.outputs + _HIDDEN_NEURONS
        shape = CALIBRATION_EPISODES, neurons, port.first_neuron + neurons
        weights = np.random.default_rng(seed).uniform(-1, 1, shape)
        weights[:, : port.outputs, port.first_neuron :][:, :, : port.outputs] = 0
        return Networks(weights, port)

    def with_measured(self, **measured: Any) -> Self:
        """Return the task with those of these settings filled in that were none."""
        return self.replace(
            **{key: value for key, value in measured.items() if getattr(self, key) is None}
        )


class InputStatistics:
    """The running mean, spread and range of flat observations."""

    def __init__(self, interface: Interface) -> None:
        self._interface, self.count = interface, 0
        self._mean, self._squares = np.zeros((2, interface.inputs))
        self._low = np.full(interface.inputs, np.inf)
        self._high = -self._low
        self._pending: list[Array] = []

    def add(self, observation: Any) -> None:
        self._pending.append(self._interface.flatten(observation).copy())
        if len(self._pending) == 100:
            self._merge()

    def scaling(self) -> dict[str, list[float]]:
        """Return settings that standardise the inputs. One-hot and binary ones stay as they are."""
        self._merge()
        mean = self._mean
        reach = np.maximum(self._high - mean, mean - self._low)
        spread = np.maximum(np.sqrt(self._squares / max(self.count, 1)), reach / _LARGEST_INPUT)
        is_real = np.fromiter(_real_inputs(self._interface.observation_space), bool)
        varies = is_real & (spread > 1e-5 * np.abs(mean)) & (spread > 1e-12)
        shift = np.where(varies, mean, 0)
        # An input that never changed may yet do so, and only its size is known.
        scale = 1 / np.where(varies, spread, np.maximum(np.abs(mean), 1))
        return {
            "input_shift": [float(str(value)) for value in shift.astype(np.float32)],
            "input_scale": [float(f"{value:.4g}") for value in scale],
        }

    def _merge(self) -> None:
        """Take in the pending observations, by the pairwise update of Chan, Golub and LeVeque."""
        batch = np.array(self._pending, float).reshape(-1, len(self._mean))
        batch, self._pending = batch[np.isfinite(batch).all(axis=1)], []
        if len(batch):
            gap, total = batch.mean(axis=0) - self._mean, self.count + len(batch)
            self._squares += len(batch) * (batch.var(axis=0) + gap**2 * self.count / total)
            self._mean += gap * len(batch) / total
            self._low = np.minimum(self._low, batch.min(axis=0))
            self._high = np.maximum(self._high, batch.max(axis=0))
            self.count = total


def _real_inputs(space: spaces.Space[Any]) -> Iterator[bool]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from _real_inputs(part)
    else:
        is_real = isinstance(space, spaces.Box | spaces.Text | spaces.OneOf)
        yield from [is_real] * spaces.flatdim(space)
