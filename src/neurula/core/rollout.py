"""The compiled rollout: many networks play many episodes, a block of lanes at a time."""

import functools
import itertools
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array, aligned_zeros
from neurula.core.block import Block, Sizes, block_at, copy_episode, new_blocks
from neurula.core.brains import SIDE_BY_SIDE, Form, Kind, kind_of, list_needed
from neurula.core.interface import Interface, act, sense
from neurula.core.jit import inline, kernel
from neurula.core.large_brains import BY_CHANGES, suits
from neurula.core.networks import Networks
from neurula.core.simd import LANES, bits, load, lowest_bit, store
from neurula.core.workers import Workers

# Ctrl-C waits for a kernel, so one call starts no new episode after about this many operations.
_WORK_PER_CALL = 300_000_000
_SEEDS_PER_CALL = 4 * LANES  # Their first states are laid out once, and copied for each network.
_WORTH_A_THREAD = 200e-6  # Seconds of work. Waking a thread costs about a quarter of this.
_CYCLE = 24  # Steps between looks for episodes that repeat. It has many divisors.


class Rollout:
    """Plays the task that has these `Rules`."""

    def __init__(self, rules: Any, constants: Array, sizes: Sizes, interface: Interface) -> None:
        self._kernels, self._ternary, self._interface = rules[:3], rules.ternary, interface
        self._task = constants, sizes, interface.scaling, interface.controls
        self._seconds_per_episode = 0.0

    def __call__(
        self, networks: Networks, seeds: Array, limit: int, workers: Workers
    ) -> tuple[Array, Array]:
        port = networks.port
        self._interface.check_fits(port)
        seeds = np.ascontiguousarray(seeds, np.int64)
        returns = np.empty((len(networks), len(seeds)))
        steps = np.empty(returns.shape, np.int64)
        form = BY_CHANGES if self._ternary and suits(networks) else SIDE_BY_SIDE
        play = _compile(*self._kernels, form)
        players = networks.weights, kind_of(port), *_largest_first(networks.weights, port.outputs)
        arguments = (*self._task, *players, seeds, limit, returns, steps)

        def play_parts(parts: Iterable[tuple[int, int]]) -> float:
            """Return the seconds of work, without the cost of waking the thread."""
            began = time.perf_counter()
            for start, stop in parts:
                while start < stop:
                    start = play(*arguments, start, stop)
            return time.perf_counter() - began

        episodes = returns.size
        worthwhile = int(self._seconds_per_episode * episodes / _WORTH_A_THREAD)
        threads = max(1, min(workers.threads, worthwhile, -(-episodes // LANES)))
        if threads == 1:
            seconds = play_parts([(0, episodes)])
        else:  # Threads draw on one iterator, so the first to be free takes the next part.
            parts = iter(_split(episodes, threads, worthwhile))
            seconds = sum(workers.in_threads(play_parts, [parts] * threads))
        self._seconds_per_episode = seconds / max(episodes, 1)
        return returns, steps


def _split(episodes: int, threads: int, most: int) -> list[tuple[int, int]]:
    """Return ranges of whole blocks. They get smaller, so that the threads end together."""
    smallest, edges = -(-episodes // max(threads, most // 2)), [0]
    while (left := episodes - edges[-1]) > 0:
        size = max(smallest, left // (2 * threads))
        edges.append(min(episodes, edges[-1] + -(-size // LANES) * LANES))
    return list(itertools.pairwise(edges))


@kernel
def _largest_first(weights: Array, outputs: int) -> tuple[Array, Array]:
    """Return the networks' order by size, and their sizes. A block costs what its largest does."""
    count, neurons, _ = weights.shape
    sizes, kept = np.empty(count, np.int64), np.empty(neurons, np.int64)
    for network in range(count):
        sizes[network] = list_needed(weights[network], outputs, kept)
    order, placed = np.empty(count, np.int64), 0
    for size in range(neurons, outputs - 1, -1):
        for network in range(count):
            if sizes[network] == size:
                order[placed] = network
                placed += 1
    return order, sizes


class _Game(NamedTuple):
    """A task as the kernels see it."""

    constants: Any
    scaling: Array
    controls: Array
    blocks: Block  # The block in play, the first state of each seed, and an earlier state.
    limit: int


class _Jobs(NamedTuple):
    """Episodes to play. Job j is seed `j % len(seeds)` for network `order[j // len(seeds)]`."""

    weights: Array
    kind: Kind
    order: Array
    sizes: Array
    seeds: Array
    returns: Array
    steps: Array


class _Lanes(NamedTuple):
    """What each lane is playing."""

    network: Array
    seed: Array
    began: Array
    total: Array


@inline
def _skip_cycles(game: _Game, lanes: _Lanes, busy: int, now: int) -> None:
    """Jump over whole cycles in lanes whose state and return are as they were `_CYCLE` steps ago.

    That holds for networks with no state of their own, such as one that pins an arm to its stop.
    """
    block, earlier = block_at(game.blocks, 0), block_at(game.blocks, len(game.blocks.reals) - 1)
    same = (load(lanes.began, 0) < now - _CYCLE) & (
        load(lanes.total, 0) == load(earlier.rewards, 0)
    )
    store(earlier.rewards, 0, load(lanes.total, 0))
    for row in range(len(block.reals)):
        same &= load(block.reals, row) == load(earlier.reals, row)
        store(earlier.reals, row, load(block.reals, row))
    for row in range(len(block.integers)):
        same &= load(block.integers, row) == load(earlier.integers, row)
        store(earlier.integers, row, load(block.integers, row))
    cycling = busy & bits(same & (load(block.running, 0) != 0))
    while cycling:
        lane, cycling = lowest_bit(cycling), cycling & (cycling - 1)
        lanes.began[lane] -= (lanes.began[lane] + game.limit - now) // _CYCLE * _CYCLE


@functools.cache
def _compile(reset: Any, observe: Any, step: Any, form: Form) -> Callable[..., int]:
    """Return the rollout kernel of one task and one form of network, with both inlined."""
    allocate, install, think, focus = form

    @inline
    def advance(
        game: _Game, brains: Any, kind: Kind, neurons: int, lanes: _Lanes, busy: int, most: int
    ) -> int:
        """Step until a busy lane terminates, or `most` times. Return the steps taken."""
        inputs, _, bias, threshold, _ = kind
        block, signals = block_at(game.blocks, 0), brains.signals[0]
        for taken in range(1, most + 1):
            observe(game.constants, block)
            sense(game.scaling, block.observations, signals)
            think(brains, 0, kind, neurons)
            act(game.controls, signals, inputs + bias, threshold != 0, block.actions)
            step(game.constants, block)
            store(lanes.total, 0, load(lanes.total, 0) + load(block.rewards, 0))
            if bits(load(block.running, 0) == 0) & busy:
                return taken
        return most

    @inline
    def play_jobs(game: _Game, brains: Any, lanes: _Lanes, jobs: _Jobs, job: int, stop: int) -> int:
        """Keep every lane busy with the next job, until they or the budget run out."""
        block, seeds = block_at(game.blocks, 0), len(jobs.seeds)
        for seed in range(seeds):
            start = block_at(game.blocks, 1 + seed // LANES)
            reset(game.constants, start, seed % LANES, jobs.seeds[seed])
        for lane in range(LANES):  # Even an idle lane needs a valid state.
            copy_episode(block_at(game.blocks, 1), 0, block, lane)

        may_cycle = not jobs.kind[4] and block.cells.size == 0  # Not recurrent, and no grid.
        busy = focused = now = neurons = budget = 0  # `busy` has a bit per lane.
        while True:
            if job < stop and not busy:  # Networks only get smaller, so an empty block can shrink.
                neurons = jobs.sizes[jobs.order[job // seeds]]
                budget = _WORK_PER_CALL // (200 + neurons * (neurons + jobs.kind[0])) + 1
            idle = ~busy & ((1 << LANES) - 1)
            while idle and job < stop and now < budget:
                lane, network, seed = lowest_bit(idle), jobs.order[job // seeds], job % seeds
                copy_episode(block_at(game.blocks, 1 + seed // LANES), seed % LANES, block, lane)
                install(brains, 0, lane, jobs.weights[network], jobs.kind, neurons)
                lanes.network[lane], lanes.seed[lane], lanes.began[lane] = network, seed, now
                lanes.total[lane], block.running[lane] = 0, 1
                idle, busy, job = idle & (idle - 1), busy | 1 << lane, job + 1
            if not busy:
                return job

            oldest = now
            for lane in range(LANES):
                oldest = min(oldest, lanes.began[lane] if busy >> lane & 1 else now)
            most = oldest + game.limit - now
            most = min(most, _CYCLE - now % _CYCLE) if may_cycle else most
            now += advance(game, brains, jobs.kind, neurons, lanes, busy, most)
            if may_cycle and now % _CYCLE == 0:
                _skip_cycles(game, lanes, busy, now)

            out_of_time = load(lanes.began, 0) <= now - game.limit
            ended = busy & bits((load(block.running, 0) == 0) | out_of_time)
            busy &= ~ended
            if job == stop and busy != focused and now >= _CYCLE:  # The last episodes may be long.
                focus(brains, 0, busy, neurons)
                focused = busy
            while ended:
                lane, ended = lowest_bit(ended), ended & (ended - 1)
                block.running[lane] = 0
                jobs.returns[lanes.network[lane], lanes.seed[lane]] = lanes.total[lane]
                jobs.steps[lanes.network[lane], lanes.seed[lane]] = now - lanes.began[lane]

    @kernel
    def play(
        record: Array,
        sizes: Sizes,
        scaling: Array,
        controls: Array,
        weights: Array,
        kind: Kind,
        order: Array,
        neurons: Array,
        seeds: Array,
        limit: int,
        returns: Array,
        steps: Array,
        episode: int,
        stop: int,
    ) -> int:
        """Play episodes from `episode` towards `stop`, and return the first one that is left.

        Episodes are numbered by group of seeds, and within a group as jobs are.
        """
        first_seed = episode // (len(weights) * _SEEDS_PER_CALL) * _SEEDS_PER_CALL
        group, before = slice(first_seed, first_seed + _SEEDS_PER_CALL), first_seed * len(weights)
        jobs = _Jobs(
            weights, kind, order, neurons, seeds[group], returns[:, group], steps[:, group]
        )
        job, stop = episode - before, min(stop - before, len(jobs.seeds) * len(weights))

        blocks = new_blocks(2 + (len(jobs.seeds) + LANES - 1) // LANES, sizes)
        game = _Game(record[0], scaling, controls, blocks, limit)
        brains = allocate(1, neurons[order[job // len(jobs.seeds)]], kind)
        numbers = aligned_zeros(3 * LANES, np.int64).reshape(3, LANES)
        lanes = _Lanes(numbers[0], numbers[1], numbers[2], aligned_zeros(LANES, np.float64))
        return before + play_jobs(game, brains, lanes, jobs, job, stop)

    return play
