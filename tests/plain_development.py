"""A slow twin of the developmental encoding: objects, lists and recursion, in float32 scalars."""

import functools
import math
from dataclasses import dataclass

import numpy as np

F = np.float32
FUNCTIONS = {
    "step": lambda a, b: 0 if a < 0 else 1,
    "istep": lambda a, b: 0 if a < 0 else -1,
    "neg": lambda a, b: -a,
    "abs": lambda a, b: abs(a),
    "sqrt": lambda a, b: math.sqrt(abs(a)),
    "square": lambda a, b: a * a,
    "sin": lambda a, b: math.sin(a),
    "cos": lambda a, b: math.cos(a),
    "tanh": lambda a, b: math.tanh(a),
    "add": lambda a, b: (a + b) / 2,
    "sub": lambda a, b: (a - b) / 2,
    "mult": lambda a, b: a * b,
    "min": min,
    "max": max,
    "and": lambda a, b: 1 if a > 0 and b > 0 else -1,
    "or": lambda a, b: 1 if a > 0 or b > 0 else -1,
    "xor": lambda a, b: -1 if (a > 0) == (b > 0) else 1,
}


def clip(value):
    return F(min(max(value, -1), 1))


def choose(gene, options):
    return options[min(int((float(clip(gene)) + 1) / 2 * len(options)), len(options) - 1)]


def run_program(genes, functions, inputs):
    @functools.cache
    def value(source):
        if source < len(inputs):
            return F(inputs[source])
        function, a, b = genes[3 * (source - len(inputs)) :][:3]
        arguments = (value(choose(gene, range(source))) for gene in (a, b))
        return F(FUNCTIONS[choose(function, functions)](*arguments))

    sources = range(len(inputs) + (len(genes) - 4) // 3)
    return [value(choose(gene, sources)) for gene in genes[-4:]]


@dataclass(eq=False)
class Neuron:
    output: bool
    task: int | None
    state: list  # Health, x, y, bias.
    dendrites: list  # Each: health, x, y, weight.

    @property
    def place(self):
        return self.state[1:3]


def squared_distance(a, b):
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])


class PlainBrain:
    def __init__(self, settings, ports, genome):
        self.settings, self.ports = settings, ports
        length = 3 * settings.nodes + 4
        self.soma_genes, self.dendrite_genes = genome[:length], genome[length : 2 * length]
        genes = iter(genome[2 * length :])

        def take(low=-1, high=1):
            low, high = float(F(low)), float(F(high))
            return F(low + (float(clip(next(genes))) + 1) / 2 * (high - low))

        kinds = [(True, task) for task, port in enumerate(ports) for _ in range(port.outputs)]
        for task in range(len(ports)) if settings.typed else [None]:
            kinds += [(False, task)] * settings.neurons
        self.neurons = []
        for output, task in kinds:
            span = (settings.input_edge, settings.output_edge, 1)[output:][:2]
            state = [take(), take(*span), take(), take()]
            dendrites = [[take() for _ in range(4)] for _ in range(settings.dendrites)]
            self.neurons.append(Neuron(output, task, state, dendrites))

        def points(count):
            if settings.input_layout == "even":
                return [(F(-1), F((2 * index + 1) / count - 1)) for index in range(count)]
            return [(take(-1, settings.input_edge), take()) for _ in range(count)]

        if settings.shared_inputs:
            self.inputs = [points(max(port.inputs for port in ports))] * len(ports)
        else:
            self.inputs = [points(port.inputs) for port in ports]
        assert next(genes, None) is None

    def step(self, phase, performance):
        settings = self.settings

        def rule(name):
            return F(getattr(settings, f"{phase}_{name}"))

        def extras(neuron):
            score = performance[neuron.task] if neuron.output and settings.performance else 0
            if not settings.typed:
                return [score]
            return [score, np.linspace(-1, 1, len(self.ports))[neuron.task] * (len(self.ports) > 1)]

        def update(state, genes, inputs, deltas):
            for index, decision in enumerate(run_program(genes, settings.functions, inputs)):
                if not settings.proportional:
                    decision = 1 if decision >= 0 else -1
                state[index] = clip(state[index] + decision * deltas[index])

        for neuron in self.neurons:
            columns = zip(*neuron.dendrites, strict=True)
            means = [sum(column) / len(neuron.dendrites) for column in columns]
            moves = settings.move_outputs if neuron.output else settings.move_hidden
            deltas = rule("soma_health"), *[rule("soma_position") * moves] * 2, rule("soma_bias")
            update(neuron.state, self.soma_genes, neuron.state + means + extras(neuron), deltas)

        deltas = [rule(f"dendrite_{name}") for name in ("health", "position", "position", "weight")]
        for neuron in self.neurons:
            others = [other.place for other in self.neurons if other is not neuron]
            for dendrite in neuron.dendrites:
                origin, nearest = (
                    dendrite[1:3] if settings.nearest_to == "tip" else neuron.place,
                    [0, 0],
                )
                if settings.nearest_neuron and others:
                    nearest = min(others, key=functools.partial(squared_distance, origin))
                inputs = neuron.state + dendrite + nearest + extras(neuron)
                update(dendrite, self.dendrite_genes, inputs, deltas)

        for neuron in self.neurons:
            living = [tip for tip in neuron.dendrites if tip[0] >= rule("dendrite_death")]
            neuron.dendrites = living or [max(neuron.dendrites, key=lambda tip: tip[0])]
            has_room = len(neuron.dendrites) < settings.max_dendrites
            if neuron.state[0] > rule("dendrite_birth") and has_room:
                neuron.dendrites.append(self.sprout(neuron, settings.sprout_weight))

        for neuron in self.hidden():
            spare = len(self.hidden(neuron.task)) > settings.min_neurons
            if neuron.state[0] < rule("neuron_death") and spare:
                self.neurons.remove(neuron)
        for neuron in self.hidden():
            has_room = len(self.hidden(neuron.task)) < settings.max_neurons
            if neuron.state[0] > rule("neuron_birth") and has_room:
                tips = [
                    self.sprout(neuron, settings.newborn_weight) for _ in range(settings.dendrites)
                ]
                self.neurons.append(Neuron(False, neuron.task, [F(1), *neuron.place, F(0)], tips))

        for index, neuron in enumerate(self.neurons):
            place = np.array(neuron.place)
            shift = np.where(place > 0, -1, 1).astype(F) * F(settings.collision_shift)
            earlier = np.array([other.place for other in self.neurons[:index]])
            for _ in range(index):
                if (abs(earlier - place) < F(1e-4)).all(axis=1).any():
                    place += shift
                    place = np.where(abs(place) > 1, place - 2 * np.sign(place), place)
            neuron.state[1:3] = place

    def sprout(self, neuron, weight):
        return [F(1), *(F(self.settings.sprout_position) * at for at in neuron.place), F(weight)]

    def hidden(self, task=None):
        return [
            n for n in self.neurons if not n.output and (task is None or n.task in (task, None))
        ]

    def snap(self, neuron, dendrite, task):
        """Return a neuron, or the number of an input."""
        x, y = dendrite[1:3]
        if x > neuron.state[1]:
            x = neuron.state[1] - (x - neuron.state[1])
        inputs = [] if neuron.output else list(enumerate(self.inputs[task]))
        candidates = inputs + [(other, other.place) for other in self.hidden(task)]
        if left := [pair for pair in candidates if pair[1][0] < x]:
            return min(left, key=lambda pair: squared_distance((x, y), pair[1]))[0]
        if inputs and self.settings.stray_tips == "nearest":
            return min(inputs, key=lambda pair: abs(y - pair[1][1]))[0]
        return 0

    def respond(self, task, observation):
        """Return the task's outputs, by following dendrites back from them."""
        uses_bias = self.ports[task].bias if self.settings.bias is None else self.settings.bias

        @functools.cache
        def signal(source):
            if isinstance(source, int):
                return observation[source] if source < len(observation) else 0
            total = float(source.state[3]) * uses_bias
            for dendrite in source.dendrites:
                total += float(dendrite[3]) * signal(self.snap(source, dendrite, task))
            return math.tanh(self.settings.gain * total)

        return [signal(n) for n in self.neurons if n.output and n.task == task]
