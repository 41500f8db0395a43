"""Cartesian genetic programming (Miller and Thomson 2000), feed-forward and with one row.

A program's genes are three per node (its function and two sources), then a source per output. A
source is an input or any earlier node. Each gene is a real number, and [-1, 1] is cut into equal
parts for its choices, so that any finite row is a program.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from neurula.core.arrays import Array
from neurula.core.jit import inline, kernel
from neurula.core.randomness import below
from neurula.core.simd import LANES, Vector, float32s, loader, sqrt, store, where
from neurula.core.vector_math import polynomial, tanh

OUTPUTS = 4
NODE_GENES = 3
BATCH = 4 * LANES  # How many cases a program runs on at once.
_load_batch = loader(BATCH)

# Each function as a formula, those of one argument first. All keep values within [-1, 1].
FUNCTIONS = {
    "step": "step({a})",
    "istep": "istep({a})",
    "neg": "(-{a})",
    "abs": "abs({a})",
    "sqrt": "sqrt(abs({a}))",
    "square": "square({a})",
    "sin": "sin({a})",
    "cos": "cos({a})",
    "tanh": "tanh({a})",
    "add": "(({a} + {b}) / 2)",
    "sub": "(({a} - {b}) / 2)",
    "mult": "({a} * {b})",
    "min": "min({a}, {b})",
    "max": "max({a}, {b})",
    "and": "both({a}, {b})",
    "or": "either({a}, {b})",
    "xor": "xor({a}, {b})",
}
STEP, ISTEP, NEG, ABS, SQRT, SQUARE, SIN, COS, TANH, ADD, SUB, MULT, MIN, MAX, AND, OR, XOR = range(
    len(FUNCTIONS)
)
# Taylor series in a^2, which on [-1, 1] are as exact as float32.
_SINE = (1 / 362880, -1 / 5040, 1 / 120, -1 / 6, 1.0)
_COSINE = (-1 / 3628800, 1 / 40320, -1 / 720, 1 / 24, -1 / 2, 1.0)


@inline
def _apply(function: int, a: Vector, b: Vector) -> Vector:
    if function == STEP:
        return float32s(a >= 0)
    if function == ISTEP:
        return 0 - float32s(a >= 0)
    if function == NEG:
        return -a
    if function == ABS:
        return abs(a)
    if function == SQRT:
        return sqrt(abs(a))
    if function == SQUARE:
        return a * a
    if function == SIN:
        return a * polynomial(a * a, _SINE)
    if function == COS:
        return polynomial(a * a, _COSINE)
    if function == TANH:
        return tanh(a)
    if function == ADD:
        return (a + b) * 0.5
    if function == SUB:
        return (a - b) * 0.5
    if function == MULT:
        return a * b
    if function == MIN:
        return where(a < b, a, b)
    if function == MAX:
        return where(a > b, a, b)
    if function == AND:
        return float32s((a > 0) & (b > 0)) * 2 - 1
    if function == OR:
        return float32s((a > 0) | (b > 0)) * 2 - 1
    return float32s((a > 0) ^ (b > 0)) * 2 - 1


def program_genes(nodes: int) -> int:
    return NODE_GENES * nodes + OUTPUTS


@inline
def _choice(gene: float, choices: int) -> int:
    return int(min(max((np.float64(gene) + 1) / 2 * choices, 0.0), choices - 1.0))


@inline
def _choices(gene: int, nodes: int, inputs: int, functions: int) -> int:
    """Return how many values the gene at this place can take."""
    node = min(gene // NODE_GENES, nodes)
    return functions if node < nodes and gene % NODE_GENES == 0 else inputs + node


@inline
def mark_active(genes: Array, inputs: int, functions: Array, active: Array) -> None:
    """Set `active` for the genes that the outputs depend on. It must start all false."""
    first_output = len(genes) - OUTPUTS
    nodes = first_output // NODE_GENES
    for gene in range(first_output, len(genes)):
        _activate(genes, gene, inputs, nodes, active)
    for node in range(nodes - 1, -1, -1):
        gene = NODE_GENES * node
        if active[gene]:
            _activate(genes, gene + 1, inputs, node, active)
            if functions[_choice(genes[gene], len(functions))] >= ADD:
                _activate(genes, gene + 2, inputs, node, active)


@inline
def _activate(genes: Array, gene: int, inputs: int, earlier_nodes: int, active: Array) -> None:
    active[gene] = True
    source = _choice(genes[gene], inputs + earlier_nodes)
    if source >= inputs:
        active[NODE_GENES * (source - inputs)] = True


@inline
def change_gene(genes: Array, gene: int, inputs: int, functions: int, key: int) -> tuple[int, bool]:
    """Give a gene another of its values. Return the next key, and whether it has another."""
    choices = _choices(gene, (len(genes) - OUTPUTS) // NODE_GENES, inputs, functions)
    if choices == 1:
        return key, False
    key, ahead = below(key, choices - 1)
    choice = (_choice(genes[gene], choices) + 1 + ahead) % choices
    genes[gene] = (2 * choice + 1) / choices - 1
    return key, True


@kernel
def decode(genomes: Array, start: int, nodes: int, inputs: int, functions: Array) -> tuple:
    """Return the program at `genomes[:, start:]` of each genome, with only its active nodes.

    Values live in registers: the inputs, then a register per active node. The result is
    - code, (genomes, nodes, 3): each active node's function and two source registers;
    - lengths, (genomes,): how many nodes are active;
    - results, (genomes, OUTPUTS): the register of each output;
    - reads, (genomes,): a bit per input, set if the outputs depend on it.
    """
    count, first_output = len(genomes), NODE_GENES * nodes
    code = np.empty((count, nodes, NODE_GENES), np.int32)
    lengths, reads = np.zeros(count, np.int64), np.zeros(count, np.int64)
    results = np.empty((count, OUTPUTS), np.int32)
    active = np.zeros((count, first_output + OUTPUTS), np.bool_)
    register = np.arange(inputs + nodes)
    for genome in range(count):
        genes, length = genomes[genome, start : start + first_output + OUTPUTS], 0
        mark_active(genes, inputs, functions, active[genome])
        for node in range(nodes):
            gene = NODE_GENES * node
            if active[genome, gene]:
                code[genome, length, 0] = functions[_choice(genes[gene], len(functions))]
                for argument in (1, 2):
                    used = gene + argument if active[genome, gene + argument] else gene + 1
                    source = _choice(genes[used], inputs + node)
                    code[genome, length, argument] = register[source]
                    reads[genome] |= 1 << source if source < inputs else 0
                register[inputs + node] = inputs + length
                length += 1
        lengths[genome] = length
        for output in range(OUTPUTS):
            source = _choice(genes[first_output + output], inputs + nodes)
            results[genome, output] = register[source]
            reads[genome] |= 1 << source if source < inputs else 0
    return code, lengths, results, reads


@kernel
def run(code: Array, inputs: int, registers: Array) -> None:
    """Run one program on `BATCH` cases, whose inputs fill the first rows of `registers`."""
    for node in range(len(code)):
        a, b = _load_batch(registers, code[node, 1]), _load_batch(registers, code[node, 2])
        store(registers, inputs + node, _apply(code[node, 0], a, b))


def as_text(code: Array, results: Array, inputs: Sequence[str], outputs: Sequence[str]) -> str:
    """Return a decoded program as assignments. Shared and long parts get a line and a name."""
    templates = list(FUNCTIONS.values())
    uses = Counter(results.tolist())
    for function, a, b in code.tolist():
        uses.update((a, b) if function >= ADD else (a,))
    terms, lines = list(inputs), list[str]()
    for function, a, b in code.tolist():
        term = templates[function].format(a=terms[a], b=terms[b])
        if uses[len(terms)] > 1 or len(term) > 60:
            lines.append(f"t{len(lines) + 1} = {_bare(term)}")
            term = f"t{len(lines)}"
        terms.append(term)
    lines += [f"{name} = {_bare(terms[at])}" for name, at in zip(outputs, results, strict=True)]
    return "\n".join(lines)


def _bare(term: str) -> str:
    return term[1:-1] if term.startswith("(") else term
