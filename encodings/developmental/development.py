"""Development: the two programs change, kill and replicate neurons and dendrites, step by step.

`rule` is a record of one phase's settings. All arithmetic is in float32.
"""

from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array, aligned_zeros
from neurula.core.jit import inline, kernel
from neurula.core.simd import LANES, Vector, bits, float32s, load, store, where
from neurula.core.vector_math import clip
from neurula.encodings.developmental import cgp
from neurula.encodings.developmental.brain import (
    BIAS,
    HEALTH,
    NO_TASK,
    VARIABLES,
    WEIGHT,
    Brain,
    X,
    Y,
    brain_at,
)

SOMA_OUTPUTS = ("health", "x", "y", "bias")
DENDRITE_OUTPUTS = ("health", "x", "y", "weight")
SOMA_INPUTS = (
    *SOMA_OUTPUTS,
    *(f"dendrites_{name}" for name in DENDRITE_OUTPUTS),
    *("performance", "type"),
)
DENDRITE_INPUTS = (
    *(f"soma_{name}" for name in SOMA_OUTPUTS),
    *DENDRITE_OUTPUTS,
    *("nearest_x", "nearest_y", "performance", "type"),
)
SOMA_PERFORMANCE = SOMA_INPUTS.index("performance")
DENDRITE_PERFORMANCE = DENDRITE_INPUTS.index("performance")
NEAREST = DENDRITE_INPUTS.index("nearest_x")
TOUCHING = np.float32(1e-4)  # Neurons this close in both x and y have collided.
_SLOTS = cgp.BATCH // LANES
_MOST_INPUTS = len(DENDRITE_INPUTS)


class _Program(NamedTuple):
    code: Array
    inputs: int
    results: Array
    reads: int


class _Context(NamedTuple):
    """What a step needs besides the brain."""

    rule: Any
    outputs: int
    performance: Array  # (tasks,)
    registers: Array  # (inputs + nodes, cgp.BATCH)
    queue: Array  # (_SLOTS, 2): the neuron and vector of dendrites in each part of a batch
    census: Array  # (tasks + 1,): hidden neurons by type; NO_TASK is the last


@inline
def _performance(brain: Brain, neuron: int, context: _Context) -> np.float32:
    return context.performance[brain.tasks[neuron]] if neuron < context.outputs else np.float32(0)


@inline
def _type(brain: Brain, neuron: int, context: _Context) -> float:
    """Return a neuron's task as the programs read it: evenly spaced over [-1, 1]."""
    last = len(context.performance) - 1
    return (2 * brain.tasks[neuron] - last) / max(last, 1)


@inline
def _adjusted(values: Vector, decisions: Vector, delta: float, rule: Any) -> Vector:
    if not rule["proportional"]:
        decisions = where(decisions >= 0, float32s(1), -1)
    return clip(values + decisions * delta, -1.0, 1.0)


@inline
def _run_somas(brain: Brain, program: _Program, context: _Context) -> None:
    rule, registers, size = context.rule, context.registers, brain.size[0]
    deltas = rule["soma_health"], rule["soma_position"], rule["soma_position"], rule["soma_bias"]
    for first in range(0, size, cgp.BATCH):
        cases = min(cgp.BATCH, size - first)
        for case in range(cases):
            neuron = first + case
            for variable in range(VARIABLES):
                registers[variable, case] = brain.somas[variable, neuron]
            own, count = brain.dendrites[neuron], brain.branches[neuron]
            health = x = y = weight = np.float32(0)
            for dendrite in range(count):
                health, weight = health + own[HEALTH, dendrite], weight + own[WEIGHT, dendrite]
                x, y = x + own[X, dendrite], y + own[Y, dendrite]
            for variable, total in enumerate((health, x, y, weight)):
                registers[VARIABLES + variable, case] = total / np.float32(count)
            registers[SOMA_PERFORMANCE, case] = _performance(brain, neuron, context)
            registers[SOMA_PERFORMANCE + 1, case] = _type(brain, neuron, context)

        cgp.run(program.code, program.inputs, registers)

        for variable in range(VARIABLES):
            decisions, moved = registers[program.results[variable]], registers[-1]
            for slot in range((cases + LANES - 1) // LANES):
                values = load(registers[variable], slot)
                store(moved, slot, _adjusted(values, load(decisions, slot), deltas[variable], rule))
            for case in range(cases):
                is_output = first + case < context.outputs
                mobile = rule["move_outputs"] if is_output else rule["move_hidden"]
                if mobile or variable in (HEALTH, BIAS):
                    brain.somas[variable, first + case] = moved[case]


@inline
def _nearest_other(brain: Brain, parent: int, x: Vector, y: Vector) -> tuple[Vector, Vector]:
    """Return where the neuron nearest to each point is, leaving out `parent`."""
    least, nearest_x, nearest_y = float32s(np.inf), float32s(0), float32s(0)
    for neuron in range(brain.size[0]):
        if neuron != parent:
            other_x, other_y = brain.somas[X, neuron], brain.somas[Y, neuron]
            distance = (x - other_x) * (x - other_x) + (y - other_y) * (y - other_y)
            nearer = distance < least
            least = where(nearer, distance, least)
            nearest_x = where(nearer, other_x, nearest_x)
            nearest_y = where(nearer, other_y, nearest_y)
    return nearest_x, nearest_y


@inline
def _run_dendrites(brain: Brain, program: _Program, context: _Context) -> None:
    """Queue each neuron's dendrites a vector at a time, and run the program on each full batch."""
    rule, registers, queued = context.rule, context.registers, 0
    looks = rule["nearest_neuron"] and program.reads >> NEAREST & 0b11
    for neuron in range(brain.size[0]):
        own, vectors = brain.dendrites[neuron], (brain.branches[neuron] + LANES - 1) // LANES
        for vector in range(vectors):
            for variable in range(VARIABLES):
                store(registers[variable], queued, brain.somas[variable, neuron])
                store(registers[VARIABLES + variable], queued, load(own[variable], vector))
            x = y = float32s(0)
            if looks:
                origin = VARIABLES if rule["from_tip"] else 0
                x, y = load(registers[origin + X], queued), load(registers[origin + Y], queued)
                x, y = _nearest_other(brain, neuron, x, y)
            store(registers[NEAREST], queued, x)
            store(registers[NEAREST + 1], queued, y)
            store(registers[DENDRITE_PERFORMANCE], queued, _performance(brain, neuron, context))
            store(registers[DENDRITE_PERFORMANCE + 1], queued, _type(brain, neuron, context))
            context.queue[queued, 0], context.queue[queued, 1] = neuron, vector
            queued += 1
            if queued == _SLOTS or (neuron == brain.size[0] - 1 and vector == vectors - 1):
                cgp.run(program.code, program.inputs, registers)
                _adjust_dendrites(brain, program, context, queued)
                queued = 0


@inline
def _adjust_dendrites(brain: Brain, program: _Program, context: _Context, queued: int) -> None:
    rule = context.rule
    position = rule["dendrite_position"]
    deltas = rule["dendrite_health"], position, position, rule["dendrite_weight"]
    for slot in range(queued):
        neuron, vector = context.queue[slot, 0], context.queue[slot, 1]
        for variable in range(VARIABLES):
            values = brain.dendrites[neuron, variable]
            decisions = load(context.registers[program.results[variable]], slot)
            adjusted = _adjusted(load(values, vector), decisions, deltas[variable], rule)
            store(values, vector, adjusted)


@inline
def _lanes_below(count: int) -> int:
    """Return a bit for each of the first `count` lanes."""
    return (1 << min(count, LANES)) - 1


@inline
def _sprout(brain: Brain, neuron: int, weight: float, rule: Any) -> None:
    own, new = brain.dendrites[neuron], brain.branches[neuron]
    own[HEALTH, new], own[WEIGHT, new] = 1, weight
    own[X, new] = rule["sprout_position"] * brain.somas[X, neuron]
    own[Y, new] = rule["sprout_position"] * brain.somas[Y, neuron]
    brain.branches[neuron] += 1


@inline
def _prune(brain: Brain, neuron: int, death: float) -> None:
    """Remove a neuron's dying dendrites. If all are dying, the healthiest stays."""
    own, count = brain.dendrites[neuron], brain.branches[neuron]
    dying = 0
    for first in range(0, count, LANES):
        dying |= bits(load(own[HEALTH], first // LANES) < death) & _lanes_below(count - first)
    if not dying:
        return
    kept = 0
    for dendrite in range(count):
        survives = own[HEALTH, dendrite] >= death
        if survives or (kept == 0 and own[HEALTH, dendrite] > own[HEALTH, 0]):
            for variable in range(VARIABLES):
                own[variable, kept] = own[variable, dendrite]
            kept += survives
    brain.branches[neuron] = max(kept, 1)


@inline
def _remove_neurons(brain: Brain, context: _Context) -> None:
    rule, census, kept = context.rule, context.census, context.outputs
    for neuron in range(context.outputs, brain.size[0]):
        task = brain.tasks[neuron]
        if (
            brain.somas[HEALTH, neuron] < rule["neuron_death"]
            and census[task] > rule["min_neurons"]
        ):
            census[task] -= 1
            continue
        if kept < neuron:
            brain.tasks[kept], brain.branches[kept] = task, brain.branches[neuron]
            for variable in range(VARIABLES):
                brain.somas[variable, kept] = brain.somas[variable, neuron]
                for vector in range((brain.branches[neuron] + LANES - 1) // LANES):
                    values = load(brain.dendrites[neuron, variable], vector)
                    store(brain.dendrites[kept, variable], vector, values)
        kept += 1
    brain.size[0] = kept


@inline
def _replicate_neurons(brain: Brain, context: _Context) -> None:
    rule, census, somas = context.rule, context.census, brain.somas
    for parent in range(context.outputs, brain.size[0]):
        task, child = brain.tasks[parent], brain.size[0]
        if somas[HEALTH, parent] > rule["neuron_birth"] and census[task] < rule["max_neurons"]:
            somas[HEALTH, child], somas[BIAS, child] = 1, 0
            somas[X, child], somas[Y, child] = somas[X, parent], somas[Y, parent]
            brain.tasks[child], brain.branches[child] = task, 0
            for _ in range(rule["dendrites"]):
                _sprout(brain, child, rule["newborn_weight"], rule)
            census[task] += 1
            brain.size[0] += 1


@inline
def _is_taken(brain: Brain, x: float, y: float, earlier: int) -> bool:
    touching = 0
    for first in range(0, earlier, LANES):
        near_x = abs(load(brain.somas[X], first // LANES) - x) < TOUCHING
        near_y = abs(load(brain.somas[Y], first // LANES) - y) < TOUCHING
        touching |= bits(near_x & near_y) & _lanes_below(earlier - first)
    return touching != 0


@inline
def _wrapped(value: np.float32) -> np.float32:
    return value - np.float32(2) if value > 1 else value + np.float32(2) if value < -1 else value


@inline
def _avoid_collisions(brain: Brain, shift: float) -> None:
    """Move each neuron off the earlier ones, diagonally inwards, with a try for each of them."""
    for neuron in range(1, brain.size[0]):
        x, y = brain.somas[X, neuron], brain.somas[Y, neuron]
        shift_x, shift_y = -shift if x > 0 else shift, -shift if y > 0 else shift
        tries = 0
        while tries < neuron and _is_taken(brain, x, y, neuron):
            x, y, tries = _wrapped(x + shift_x), _wrapped(y + shift_y), tries + 1
        if tries:
            brain.somas[X, neuron], brain.somas[Y, neuron] = x, y


@inline
def _program_at(programs: tuple, index: int, inputs: int) -> _Program:
    code, lengths, results, reads = programs
    return _Program(code[index, : lengths[index]], inputs, results[index], reads[index])


@inline
def _develop_one(
    brains: tuple, programs: tuple, inputs: tuple, index: int, context: _Context, steps: int
) -> None:
    brain, rule = brain_at(brains, index), context.rule
    soma_program = _program_at(programs[0], index, inputs[0])
    dendrite_program = _program_at(programs[1], index, inputs[1])
    for task in range(NO_TASK, len(context.performance)):
        context.census[task] = 0
    for neuron in range(context.outputs, brain.size[0]):
        context.census[brain.tasks[neuron]] += 1

    for _ in range(steps):
        _run_somas(brain, soma_program, context)
        _run_dendrites(brain, dendrite_program, context)
        for neuron in range(brain.size[0]):
            _prune(brain, neuron, rule["dendrite_death"])
            healthy = brain.somas[HEALTH, neuron] > rule["dendrite_birth"]
            if healthy and brain.branches[neuron] < rule["max_dendrites"]:
                _sprout(brain, neuron, rule["sprout_weight"], rule)
        _remove_neurons(brain, context)
        _replicate_neurons(brain, context)
        _avoid_collisions(brain, rule["collision_shift"])


@kernel
def develop(
    brains: tuple,
    programs: tuple,
    inputs: tuple[int, int],
    chosen: Array,
    performance: Array,
    outputs: int,
    rules: Array,
    steps: int,
) -> None:
    """Take `steps` steps in the chosen brains. `performance` is (brains, tasks), in [-1, 1]."""
    longest = 0
    for index in chosen:
        longest = max(longest, programs[0][1][index], programs[1][1][index])
    rows = _MOST_INPUTS + longest + 1  # The last is scratch.
    registers = aligned_zeros(rows * cgp.BATCH, np.float32).reshape(rows, cgp.BATCH)
    queue, census = np.zeros((_SLOTS, 2), np.int64), np.zeros(performance.shape[1] + 1, np.int64)
    for index in chosen:
        context = _Context(rules[0], outputs, performance[index], registers, queue, census)
        _develop_one(brains, programs, inputs, index, context, steps)
