"""Sharing a batch of Python episodes among processes. Results never depend on who plays what."""

import functools
import pickle
import time
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from neurula.core.arrays import Array
from neurula.core.networks import Networks
from neurula.core.workers import Workers, kept
from neurula.experiments.jobs import dumps

_SLICE_SECONDS = 0.1  # How long this process plays alone before it looks for helpers again.


class Episodes(NamedTuple):
    """Episode `i` is network `players[i]` on `seeds[i]`."""

    networks: Networks
    players: Array
    seeds: Array
    limit: int


class Player(Protocol):
    """One process's means of playing a task."""

    def play(self, episodes: Episodes) -> tuple[Array, Array]:
        """Return each episode's return and steps."""

    def close(self) -> None: ...


class Dealer:
    """Deals one task's episodes to the processes that are ready, each with its own `Player`."""

    def __init__(self, make_player: Callable[[], Player]) -> None:
        self._maker = _Maker(uuid.uuid4().hex, make_player)
        self._seconds_per_episode = 0.0
        self._warm_up: Callable[[], Any] | None = None

    def __call__(
        self, networks: Networks, seeds: Array, limit: int, workers: Workers
    ) -> tuple[Array, Array]:
        seeds = np.asarray(seeds, np.int64)
        shape = len(networks), len(seeds)
        returns, steps = np.empty(shape), np.empty(shape, np.int64)
        rows, columns = np.indices(shape).reshape(2, -1)
        # Dealt like the squares of a chessboard, so each hand has its share of good networks and
        # of long episodes.
        columns = (columns + rows) % max(len(seeds), 1)

        def episodes_of(hand: slice) -> Episodes:
            chosen, players = np.unique(rows[hand], return_inverse=True)
            return Episodes(networks[chosen], players, seeds[columns[hand]], limit)

        play, done = functools.partial(_play, self._maker), 0
        self._warm_up = self._warm_up or functools.partial(play, episodes_of(slice(0)))
        while left := len(rows) - done:
            each = self._seconds_per_episode
            count = min(left, workers.processes_for(each * left, self._warm_up))
            if count == 1 and workers.processes > 1:
                left = min(left, 1 + int(_SLICE_SECONDS / each) if each else 2)
            hands = [slice(done + first, done + left, count) for first in range(count)]
            answers = workers.in_processes(play, [episodes_of(hand) for hand in hands])
            for hand, (totals, lengths, _) in zip(hands, answers, strict=True):
                returns[rows[hand], columns[hand]] = totals
                steps[rows[hand], columns[hand]] = lengths
            self._seconds_per_episode = sum(seconds for *_, seconds in answers) / left
            done += left
        return returns, steps


class _Maker:
    """Makes a task's `Player`. It is pickled once, and unpickled once in each process."""

    def __init__(self, key: str, make: Callable[[], Player] | None, packed: bytes = b"") -> None:
        self.key, self._make, self._packed = key, make, packed

    def __call__(self) -> Player:
        return (self._make or pickle.loads(self._packed))()

    def __reduce__(self) -> tuple[Any, ...]:
        self._packed = self._packed or dumps(self._make)
        return _Maker, (self.key, None, self._packed)


def _play(maker: _Maker, episodes: Episodes) -> tuple[Array, Array, float]:
    with kept(maker.key, maker) as player:
        began = time.perf_counter()
        return *player.play(episodes), time.perf_counter() - began
