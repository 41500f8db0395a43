"""The one owner of what turns returns into fitness: shaping, stages, size terms, NaN, memory."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from neurula.core.algorithm import WORST_FITNESS, Population
from neurula.core.arrays import Array
from neurula.core.encoding import BaseEncoding, Marks
from neurula.core.jit import kernel
from neurula.core.networks import Networks
from neurula.core.randomness import Purpose, episode_seeds
from neurula.core.simd import LANES, bits, load, lowest_bit
from neurula.core.task import Task
from neurula.core.workers import ONE_CORE, Workers

INACTIVE_SYNAPSE = 0.05  # Boshy and Ruppin, section 4.2.
STAGE_GROWTH = 4  # How much longer each stage of training is than the last.
_LINEAR, _LOG, _HUNDREDTHS = range(3)
_SHAPINGS = {"linear": _LINEAR, "log": _LOG, "hundredths": _HUNDREDTHS}
_MEMORY_BYTES = 8_000_000
_ENTRY_BYTES = 250  # What Python adds to each key.


class Objective:
    """Scores genomes on the training episodes of a generation, which are the same for all.

    `evaluations`, `steps` and `failures` (scores that were NaN or infinite) count up as it goes,
    whether a score was played or remembered.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        encoding: BaseEncoding,
        *,
        seed: int,
        episodes: int = 1,
        target: float | None = None,
        neuron_cost: float = 0.0,
        synapse_reward: float = 0.0,
        workers: Workers = ONE_CORE,
    ) -> None:
        self.tasks, self.encoding, self.workers = tasks, encoding, workers
        self.seed, self.episodes = seed, episodes
        self.neuron_cost, self.synapse_reward = neuron_cost, synapse_reward
        self.ports = tuple(task.port for task in tasks)
        self.targets = [task.threshold if target is None else target for task in tasks]
        self.noisy = not all(task.deterministic for task in tasks)
        self.generation = self.stage = self.evaluations = self.steps = self.failures = 0
        self._memories = [_Memory() if task.deterministic else None for task in tasks]
        self.last_stage = 0
        while any(_stage_limit(t, self.last_stage) < t.max_episode_steps for t in tasks):
            self.last_stage += 1
        self._terms = functools.cache(self._work_out_terms)

    def score(self, genomes: Array) -> Population:
        """Develop and score genomes, on the episodes of `self.generation`."""
        genomes = np.ascontiguousarray(genomes, np.float32)
        networks, marks = self.encoding.develop(genomes, self.ports, self.trial)
        neurons = self.encoding.viable(networks)
        fitness = np.empty(len(genomes))
        self.failures += _average(marks.shaped, fitness)
        if self.neuron_cost or self.synapse_reward:
            fitness = self.with_size_terms(fitness[:, None], networks)[:, 0].clip(WORST_FITNESS)
        self.evaluations += len(genomes)
        return Population(genomes, networks, marks, neurons, fitness)

    def trial(self, networks: Sequence[Networks], fraction: float = 1.0) -> Marks:
        """Play a batch of networks per task, for `fraction` of this stage's step limit."""
        shape = len(networks[0]), len(self.tasks)
        marks = Marks(np.empty(shape), np.empty(shape), np.empty(shape, np.bool_))
        for index, task in enumerate(self.tasks):
            limit, terms = self._terms(index, self.stage, fraction)
            memory = self._memories[index]
            if memory is None:
                seeds = episode_seeds(self.seed, Purpose.TRAINING, self.episodes, self.generation)
                returns, steps = task.run(networks[index], seeds, limit, self.workers)
            else:
                returns, steps = memory.run(task, networks[index], limit, self.workers)
            self.steps += _mark(returns, steps, *terms, index, *marks)
        return marks

    def with_size_terms(self, scores: Array, networks: Sequence[Networks]) -> Array:
        """Return (genomes, episodes) scores, with what each genome's size costs or earns.

        Neurons cost a share of the score. A fixed price would make the empty network the best
        until some agent earned more than its neurons cost, and the search could end there.
        """
        share = 1 - (1 - self.neuron_cost) ** self.encoding.viable(networks)
        merits: Array = scores * (1 - np.sign(scores.sum(axis=1)) * share)[:, None]
        if self.synapse_reward:
            active = sum(_active_synapses(batch.weights) for batch in networks)
            idle = np.reshape(self.encoding.synapses(self.ports) - active, (-1, 1))
            merits += self.synapse_reward * idle
        return merits

    def lengthen_if_passed(self, population: Population) -> None:
        """Move to the next stage if there is one, and some genome passed every task."""
        if self.stage < self.last_stage and population.marks.passed.all(axis=1).any():
            self.stage += 1

    def _work_out_terms(
        self, index: int, stage: int, fraction: float
    ) -> tuple[int, tuple[float, float, int, bool]]:
        """Return the step limit, and how `_mark` is to judge a return at that limit."""
        task, target = self.tasks[index], self.targets[index]
        limit = max(1, round(_stage_limit(task, stage) * fraction))
        steps, of = (limit, task.max_episode_steps) if task.cumulative else (1, 1)
        pass_mark = math.inf if target is None else min(target, steps) if steps < of else target
        return limit, (task.scale * steps / of, pass_mark, _SHAPINGS[task.shaping], task.capped)


def _stage_limit(task: Task, stage: int) -> int:
    first = task.training_steps or task.max_episode_steps
    return int(min(first * STAGE_GROWTH**stage, task.max_episode_steps))


class _Memory:
    """Results on a deterministic task, by network. It forgets the older half when it is full."""

    def __init__(self) -> None:
        self._recent: dict[bytes, tuple[float, int]] = {}
        self._older: dict[bytes, tuple[float, int]] = {}
        self._bytes = 0
        self._seed = np.zeros(1, np.int64)

    def run(
        self, task: Task, networks: Networks, limit: int, workers: Workers
    ) -> tuple[Array, Array]:
        if self._bytes > _MEMORY_BYTES:
            self._recent, self._older, self._bytes = {}, self._recent, 0
        recent, older = self._recent, self._older
        weights, count = networks.weights, len(networks)
        words = np.empty(2 * (weights.size + count), np.int32)
        edges = np.empty(count + 1, np.int64)
        packed = words[: _pack(weights, limit, words, edges)].tobytes()
        keys = [packed[start:stop] for start, stop in itertools.pairwise(edges.tolist())]
        new = {}
        for index, key in enumerate(keys):
            if key not in recent:
                self._bytes += len(key) + _ENTRY_BYTES
                if key in older:
                    recent[key] = older[key]
                else:
                    new[key] = index
        if new:
            unseen = networks if len(new) == count else networks[np.array([*new.values()])]
            returns, steps = task.run(unseen, self._seed, limit, workers)
            for key, (total,), (length,) in zip(new, returns.tolist(), steps.tolist(), strict=True):
                recent[key] = total, length
            if unseen is networks:
                return returns, steps
        returns, steps = np.empty((count, 1)), np.empty((count, 1), np.int64)
        for index, key in enumerate(keys):
            returns[index, 0], steps[index, 0] = recent[key]
        return returns, steps


@kernel
def _pack(weights: Array, limit: int, words: Array, edges: Array) -> int:
    """Write each network's key into `words`, and return how many that took. `edges` is in bytes.

    Most weights of a grown network are zero, and long keys are slow to hash. So a key is the limit,
    the number of neurons, and for each run of `LANES` weights a mask and those that are not zero.
    """
    end = edges[0] = 0
    for network in range(len(weights)):
        patterns = weights[network].ravel().view(np.int32)
        words[end], words[end + 1], end = limit, weights.shape[1], end + 2
        for vector in range(len(patterns) // LANES):
            mask = words[end] = bits(load(patterns, vector) != 0)
            end += 1
            while mask:
                words[end] = patterns[vector * LANES + lowest_bit(mask)]
                end, mask = end + 1, mask & (mask - 1)
        for place in range(len(patterns) // LANES * LANES, len(patterns)):
            words[end], end = patterns[place], end + 1
        edges[network + 1] = end * words.itemsize
    return end


@kernel
def _mark(
    returns: Array,
    steps: Array,
    scale: float,
    pass_mark: float,
    shaping: int,
    capped: bool,
    task: int,
    scores: Array,
    shaped: Array,
    passed: Array,
) -> int:
    """Fill in one task's column of the marks, and return the total of `steps`."""
    genomes, episodes = returns.shape
    total_steps = 0
    for genome in range(genomes):
        mean = 0.0
        for episode in range(episodes):
            mean += returns[genome, episode]
            total_steps += steps[genome, episode]
        mean = mean / episodes if math.isfinite(mean) else -math.inf
        score = seen = mean / scale
        if shaping == _LOG:
            seen = math.copysign(math.log1p(abs(mean)), mean) / math.log1p(scale)
        elif shaping == _HUNDREDTHS:
            seen = np.floor(score * 100 + 1e-9) / 100
        passed[genome, task] = mean >= pass_mark
        scores[genome, task] = score
        shaped[genome, task] = 1.0 if capped and mean >= pass_mark else seen
    return total_steps


@kernel
def _average(shaped: Array, fitness: Array) -> int:
    """Average over the tasks into `fitness`, and return how many genomes failed."""
    genomes, tasks = shaped.shape
    failures = 0
    for genome in range(genomes):
        total = 0.0
        for task in range(tasks):
            total += shaped[genome, task]
        fitness[genome] = total / tasks if total > WORST_FITNESS else WORST_FITNESS
        failures += not math.isfinite(total)
    return failures


@kernel
def _active_synapses(weights: Array) -> Array:
    counts = np.zeros(len(weights))
    for network in range(len(weights)):
        synapses, count = weights[network].ravel(), 0
        for synapse in range(len(synapses)):
            count += abs(synapses[synapse]) >= INACTIVE_SYNAPSE
        counts[network] = count
    return counts
