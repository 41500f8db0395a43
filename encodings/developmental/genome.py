"""The genome: the soma program, the dendrite program, then the first brain.

The first brain is a block per neuron, outputs first: the soma's variables, then each dendrite's.
If the inputs lie at random, an x and a y for each follow.
"""

import itertools
from typing import Any

import numpy as np

from neurula.core.arrays import Array
from neurula.core.jit import inline, kernel
from neurula.core.networks import Port
from neurula.core.randomness import below, symmetric, uniform
from neurula.core.simd import LANES
from neurula.encodings.developmental import cgp
from neurula.encodings.developmental.brain import NO_TASK, VARIABLES, Brain, X
from neurula.encodings.developmental.development import DENDRITE_INPUTS, SOMA_INPUTS
from neurula.encodings.developmental.extraction import View
from neurula.encodings.developmental.settings import Settings


class Layout:
    """Where everything is, in the genome and in the brain, for some settings and tasks."""

    def __init__(self, settings: Settings, ports: tuple[Port, ...]) -> None:
        self.settings = settings
        self.rules, self.functions = settings.rules(), settings.function_codes()
        self.ports = [
            Port(
                port.inputs,
                port.outputs,
                port.bias if settings.bias is None else settings.bias,
                "tanh",
                settings.recurrent,
            )
            for port in ports
        ]
        types = list(range(len(ports))) if settings.typed else [NO_TASK]
        output_tasks = np.repeat(np.arange(len(ports)), [port.outputs for port in ports])
        self.outputs = len(output_tasks)
        self.tasks = np.concatenate([output_tasks, np.repeat(types, settings.neurons)])
        self.room = _whole_vectors(self.outputs + len(types) * settings.max_neurons)

        widths = [port.inputs for port in ports]
        groups = [max(widths)] if settings.shared_inputs else widths
        edges = np.cumsum([0, *groups]).tolist()
        spans = list(itertools.pairwise(edges))
        self.input_spans = spans * len(ports) if settings.shared_inputs else spans
        heights = np.concatenate([(2 * np.arange(count) + 1) / count - 1 for count in groups])
        self.even_inputs = np.column_stack([-np.ones_like(heights), heights]).astype(np.float32)
        self.views = [  # Plain tuples, which kernels take much faster than named ones.
            tuple(
                View(
                    task, port.inputs, span[0], span[1], port.outputs, self.outputs, int(port.bias)
                )
            )
            for task, (port, span) in enumerate(zip(self.ports, self.input_spans, strict=True))
        ]

        unread = 0 if settings.typed else 1  # The type is the last input.
        self.program_inputs = len(SOMA_INPUTS) - unread, len(DENDRITE_INPUTS) - unread
        self.program_genes = cgp.program_genes(settings.nodes)
        self.neuron_genes = VARIABLES * (1 + settings.dendrites)
        self.first_brain = 2 * self.program_genes
        self.first_input = self.first_brain + len(self.tasks) * self.neuron_genes
        random_inputs = settings.input_layout == "random"
        self.genes = self.first_input + (self.even_inputs.size if random_inputs else 0)
        # The parts, which crossover keeps whole: the programs, each neuron, and the inputs.
        neuron_edges = range(self.first_brain, self.first_input + 1, self.neuron_genes)
        self.part_edges = [0, self.program_genes, *neuron_edges, self.genes]

    def checked(self, genomes: Array) -> Array:
        """Return genomes in the form that the kernels rely on."""
        genomes = np.ascontiguousarray(genomes, np.float32)
        if genomes.ndim != 2 or genomes.shape[1] != self.genes:
            raise ValueError(f"genomes has shape {genomes.shape}, expected (count, {self.genes}).")
        if not np.isfinite(genomes).all():
            raise ValueError("genomes holds NaN or infinity. Every gene must be a finite number.")
        return genomes

    def programs(self, genomes: Array) -> tuple[tuple, ...]:
        """Return the decoded soma programs and dendrite programs."""
        return tuple(
            cgp.decode(
                genomes, index * self.program_genes, self.settings.nodes, inputs, self.functions
            )
            for index, inputs in enumerate(self.program_inputs)
        )

    def first_brains(self, genomes: Array) -> Brain:
        """Return each genome's brain before any development."""
        count, room, settings = len(genomes), self.room, self.settings
        reach = _whole_vectors(settings.max_dendrites)
        brains = Brain(
            np.zeros((count, VARIABLES, room), np.float32),
            np.zeros((count, room, VARIABLES, reach), np.float32),
            np.full((count, room), settings.dendrites),
            np.empty((count, room), np.int64),
            np.full((count, 1), len(self.tasks)),
            self.even_inputs[None].repeat(count, axis=0),
        )
        brains.tasks[:, : len(self.tasks)] = self.tasks
        _read_first_brains(
            genomes, self.first_brain, tuple(brains), self.outputs, self.rules["pre"]
        )
        return brains


def _whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES


@inline
def _within(gene: float, low: float, high: float) -> float:
    """Map a gene from [-1, 1] to [low, high]."""
    share = (min(max(np.float64(gene), -1.0), 1.0) + 1) / 2
    return low + share * (np.float64(high) - low)


@kernel
def _read_first_brains(genomes: Array, start: int, brains: tuple, outputs: int, rules: Any) -> None:
    somas, dendrites, _, _, size, inputs = brains
    rule = rules[0]
    for index in range(len(genomes)):
        genes, gene = genomes[index], start
        for neuron in range(size[index, 0]):
            for variable in range(VARIABLES):
                somas[index, variable, neuron] = _within(genes[gene + variable], -1.0, 1.0)
            if neuron < outputs:
                x = _within(genes[gene + X], rule["output_edge"], 1.0)
            else:
                x = _within(genes[gene + X], rule["input_edge"], rule["output_edge"])
            somas[index, X, neuron] = x
            gene += VARIABLES
            for dendrite in range(rule["dendrites"]):
                for variable in range(VARIABLES):
                    dendrites[index, neuron, variable, dendrite] = _within(genes[gene], -1.0, 1.0)
                    gene += 1
        for point in range((len(genes) - gene) // 2):
            inputs[index, point, 0] = _within(genes[gene + 2 * point], -1.0, rule["input_edge"])
            inputs[index, point, 1] = _within(genes[gene + 2 * point + 1], -1.0, 1.0)


@inline
def _goldman(
    genes: Array, length: int, inputs: tuple[int, int], functions: Array, active: Array, key: int
) -> int:
    """Change random genes of the programs until an active one has (Goldman and Punch 2015)."""
    for program in range(2):
        part = slice(program * length, (program + 1) * length)
        cgp.mark_active(genes[part], inputs[program], functions, active[part])
    while True:
        key, gene = below(key, 2 * length)
        program = gene // length
        own = genes[program * length : (program + 1) * length]
        key, changed = cgp.change_gene(own, gene % length, inputs[program], len(functions), key)
        if changed and active[gene]:
            return key


@inline
def _nudge_first_brain(genes: Array, tasks: Array, rule: Any, key: int) -> int:
    """Move some values, all for one type of neuron, so that other tasks' gains are not at risk.

    The input points count as one more neuron, of the last one's type.
    """
    block = VARIABLES * (1 + rule["dendrites"])
    key, gene = below(key, len(genes))
    task = tasks[min(gene // block, len(tasks) - 1)]
    key, more = below(key, rule["first_brain_changes"])
    for _ in range(1 + more):
        key, gene = below(key, len(genes))
        while rule["typed"] and tasks[min(gene // block, len(tasks) - 1)] != task:
            key, gene = below(key, len(genes))
        key, direction = symmetric(key)
        key, decades = uniform(key)
        move = direction * rule["mutation_size"] * 10 ** (-rule["mutation_spread"] * decades)
        genes[gene] = min(max(genes[gene] + move, -1.0), 1.0)
    return key


@kernel
def mutate(genomes: Array, shape: tuple, functions: Array, rules: Any, key: int) -> None:
    """Mutate either the first brain or the programs of every genome.

    `shape` is a program's length, the programs' numbers of inputs, and the first neurons' tasks.
    """
    length, inputs, tasks = shape
    active = np.zeros((len(genomes), 2 * length), np.bool_)
    for index in range(len(genomes)):
        key, chance = uniform(key)
        if chance < rules[0]["first_brain_rate"]:
            key = _nudge_first_brain(genomes[index, 2 * length :], tasks, rules[0], key)
        else:
            key = _goldman(genomes[index], length, inputs, functions, active[index], key)
