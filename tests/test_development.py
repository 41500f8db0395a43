"""The developmental encoding on its own: programs, development, extraction and mutation."""

import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from plain_development import FUNCTIONS, PlainBrain, choose, run_program

from neurula import Developmental, InputError, Port
from neurula.core.encoding import Marks
from neurula.core.objective import Objective
from neurula.encodings.developmental import cgp
from neurula.envs.ball_throw.task import BallThrow
from neurula.papers.miller_presets import MILLER_A

PORTS = [Port(2, 2), Port(6, 1, bias=False)]
PAPER = Developmental(**MILLER_A["developmental"]["encoding"])
EXACT_FUNCTIONS = [name for name in FUNCTIONS if name not in ("sin", "cos", "tanh")]


def marks_of(scores):
    return Marks(scores, scores, scores > 1)


def weight_trial(networks, fraction=1.0):
    """A stand-in for a task, whose score changes with every weight."""
    sums = [batch.weights.sum(axis=(1, 2), dtype=float) for batch in networks]
    return marks_of(np.sin(np.column_stack(sums)) * fraction)


def respond(networks, observation):
    port, matrix = networks.port, networks.weights[0]
    signals = np.concatenate([observation, np.ones(int(port.bias)), np.zeros(len(matrix))])
    for row in reversed(range(len(matrix))):
        signals[port.first_neuron + row] = np.tanh(matrix[row] @ signals)
    return signals[port.first_neuron :][: port.outputs]


@st.composite
def cases(draw):
    """An encoding, tasks, and a genome that may be far outside [-1, 1] or full of ties."""
    switches = ["nearest_neuron", "performance", "typed", "shared_inputs", "proportional"]
    switches += ["move_hidden", "move_outputs", "incremental"]
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    neurons, dendrites = draw(st.integers(0, 7)), draw(st.sampled_from([1, 3, 15]))
    encoding = PAPER.replace(
        **{name: bool(rng.integers(2)) for name in switches},
        nodes=draw(st.sampled_from([1, 12, 40])),
        functions=draw(st.lists(st.sampled_from(EXACT_FUNCTIONS), min_size=1)),
        neurons=neurons,
        min_neurons=draw(st.integers(0, neurons)),
        max_neurons=neurons + draw(st.sampled_from([0, 2, 12])),
        dendrites=dendrites,
        max_dendrites=dendrites + draw(st.integers(0, 3)),
        nearest_to=str(rng.choice(["tip", "soma"])),
        input_layout=str(rng.choice(["even", "random"])),
        stray_tips=str(rng.choice(["first", "nearest"])),
        bias=draw(st.sampled_from([None, True, False])),
        collision_shift=draw(st.sampled_from([0.03, 1.0])),
        pre_soma_position=draw(st.sampled_from([0.1, 1.0])),
        pre_soma_health=draw(st.sampled_from([0.1, 0.7])),
        pre_steps=3,
        epochs=2,
        while_steps=1,
    )
    ports = draw(st.sampled_from([PORTS, [Port(1, 1)], [*PORTS, Port(3, 4)]]))
    genome = encoding.sample(1, ports, rng)[0]
    distortions = [lambda g: g, lambda g: 1.5 * g, np.round, lambda g: 3e38 * g, np.zeros_like]
    return encoding, ports, distortions[rng.choice(5, p=[0.5, 0.2, 0.1, 0.1, 0.1])](genome)


def assert_same_brain(snapshot, twin):
    neurons, tips = snapshot.neurons, snapshot.dendrites
    somas = np.column_stack([neurons[name] for name in ("health", "x", "y", "bias")])
    assert_array_equal(somas, [neuron.state for neuron in twin.neurons])
    assert neurons["task"].tolist() == [-1 if n.task is None else n.task for n in twin.neurons]
    table = np.column_stack([tips[name] for name in ("parent", "health", "x", "y", "weight")])
    expected = [[i, *tip] for i, neuron in enumerate(twin.neurons) for tip in neuron.dendrites]
    assert_array_equal(table, expected)


def assert_equals_twin(encoding, ports, genome):
    scores = []

    def trial(networks, fraction=1.0):
        marks = weight_trial(networks, fraction)
        scores.append(marks.scores[0])
        return marks

    twin, snapshots = PlainBrain(encoding, ports, genome), encoding.growth(genome, ports, trial)
    assert len(snapshots) == 1 + encoding.pre_steps + encoding.epochs * encoding.while_steps
    assert_same_brain(snapshots[0], twin)
    for snapshot in snapshots[1:]:
        # Where the encoding skipped an epoch's trial, the twin reads a score that must not matter.
        earlier = scores[min(snapshot.epoch - 2, len(scores) - 1)] if snapshot.epoch > 1 else None
        twin.step(snapshot.phase, np.zeros(len(ports)) if earlier is None else earlier)
        assert_same_brain(snapshot, twin)

    networks, _ = encoding.develop(genome[None], ports, weight_trial)
    last = snapshots[-1]
    for task, port in enumerate(ports):
        observation = np.random.default_rng(task).uniform(-1, 1, port.inputs)
        expected = twin.respond(task, observation)
        assert_allclose(respond(networks[task], observation), expected, atol=1e-4)
        pairs = [(neuron, tip) for neuron in twin.neurons for tip in neuron.dendrites]
        for row, (neuron, tip) in enumerate(pairs):
            to_neuron, to_input = (last.dendrites[name][row, task] for name in ("neuron", "input"))
            if neuron.task in (task, None):
                found = twin.neurons[to_neuron] if to_input < 0 else last.inputs["index"][to_input]
                assert found == twin.snap(neuron, tip, task)
            else:
                assert to_neuron == to_input == -1


@settings(max_examples=60, deadline=None, derandomize=True)
@given(cases())
def test_development_and_extraction_equal_the_plain_twin(case):
    assert_equals_twin(*case)


def test_the_papers_model_equals_the_plain_twin():
    encoding = PAPER.replace(nodes=100, epochs=3)
    assert_equals_twin(encoding, PORTS, encoding.sample(1, PORTS, np.random.default_rng(0))[0])


def test_a_brain_of_more_neurons_than_one_batch_equals_the_plain_twin():
    encoding = Developmental(nodes=10, neurons=35, max_neurons=40, dendrites=2, nearest_neuron=True)
    assert_equals_twin(encoding, PORTS, encoding.sample(1, PORTS, np.random.default_rng(1))[0])


@settings(max_examples=120, deadline=None, derandomize=True)
@given(cases())
def test_any_genome_develops_within_its_limits(case):
    encoding, ports, genome = case
    encoding = encoding.replace(pre_steps=12, epoch_training=encoding.typed)
    genomes = np.stack([genome, genome[::-1]])
    encoding.mutate(genomes, ports, np.random.default_rng(0))
    networks, _ = encoding.develop(genomes, ports, weight_trial)
    last = encoding.growth(genomes[0], ports, weight_trial)[-1]
    hidden = last.neurons["task"][last.neurons["kind"] == "hidden"]
    assert np.bincount(hidden + 1, minlength=1).max() <= encoding.max_neurons
    branches = np.bincount(last.dendrites["parent"], minlength=len(last.neurons["x"]))
    assert 1 <= branches.min() <= branches.max() <= encoding.max_dendrites
    for table in (last.neurons, last.dendrites):
        assert all((abs(table[name]) <= 1).all() for name in ("health", "x", "y"))
    for batch in networks:
        assert not batch.weights[batch.ids < 0].any()
        assert batch.ids[0].max() < len(branches)


def test_any_genome_develops_with_bounds_checks_on():
    test = "import test_development as t; t.test_any_genome_develops_within_its_limits()"
    paths = os.pathsep.join(sys.path)
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", test], env=checked, check=True, timeout=600)


@pytest.mark.parametrize("name", cgp.FUNCTIONS)
def test_each_function_matches_its_definition(name):
    registers = np.random.default_rng(0).uniform(-1, 1, (3, cgp.BATCH)).astype(np.float32)
    registers[:2, :9] = np.reshape(np.meshgrid([-1, 0, 1], [-1, 0, 1]), (2, 9))
    cgp.run(np.array([[list(cgp.FUNCTIONS).index(name), 0, 1]], np.int32), 2, registers)
    assert_allclose(registers[2], list(map(FUNCTIONS[name], *registers[:2])), atol=5e-7)
    assert abs(registers[2]).max() <= 1


def test_formulas_compute_what_the_programs_do():
    encoding = PAPER.replace(functions=EXACT_FUNCTIONS)
    rng = np.random.default_rng(0)
    genome = encoding.sample(1, PORTS, rng)[0]
    names = ["health", "x", "y", "bias", "dendrites_health", "dendrites_x", "dendrites_y"]
    names += ["dendrites_weight", "performance"]
    inputs = rng.uniform(-1, 1, len(names)).astype(np.float32)
    scope = {name: lambda a, b=0, name=name: FUNCTIONS[name](a, b) for name in FUNCTIONS}
    scope |= {"both": scope["and"], "either": scope["or"], **dict(zip(names, inputs, strict=True))}
    text = encoding.formulas(genome, PORTS)["soma"]
    exec(text, scope)
    expected = run_program(genome[:1804], encoding.functions, inputs)
    assert_allclose([scope[f"change_{name}"] for name in names[:4]], expected, atol=1e-5)
    assert max(map(len, text.splitlines())) < 160


def active_genes(genes, functions, inputs):
    """Return {place: value} of the genes that a program's outputs depend on."""
    found = {}

    def follow(gene, sources):
        if gene not in found:
            found[gene] = source = choose(genes[gene], range(sources))
            if source >= inputs:
                node = 3 * (source - inputs)
                found[node] = choose(genes[node], functions)
                follow(node + 1, source)
                if found[node] in ("add", "sub", "mult", "xor"):
                    follow(node + 2, source)

    for gene in range(len(genes) - 4, len(genes)):
        follow(gene, inputs + (len(genes) - 4) // 3)
    return found


def papers_active_genes(genome):
    dendrite = active_genes(genome[1804:3608], PAPER.functions, 11)
    shifted = {1804 + gene: value for gene, value in dendrite.items()}
    return active_genes(genome[:1804], PAPER.functions, 9) | shifted


def test_inactive_genes_never_change_a_network_or_a_score():
    rng = np.random.default_rng(0)
    genomes = PAPER.sample(20, PORTS, rng)
    scrambled = genomes.copy()
    for genome in scrambled:
        inactive = np.setdiff1d(np.arange(3608), list(papers_active_genes(genome)))
        genome[inactive] = rng.uniform(-1, 1, len(inactive))
    (before, marks), (after, new_marks) = (
        PAPER.develop(rows, PORTS, weight_trial) for rows in (genomes, scrambled)
    )
    assert_array_equal(marks.scores, new_marks.scores)
    for old, new in zip(before, after, strict=True):
        assert old.weights.tobytes() == new.weights.tobytes()


def test_goldman_mutation_changes_exactly_one_active_gene():
    rng = np.random.default_rng(0)
    parent = PAPER.sample(1, PORTS, rng)
    children, active = parent.repeat(200, axis=0), papers_active_genes(parent[0])
    PAPER.mutate(children, PORTS, rng)
    assert ((children != parent)[:, list(active)].sum(axis=1) == 1).all()
    assert all(papers_active_genes(child) != active for child in children)
    assert (children != parent).sum(axis=1).mean() == pytest.approx(3608 / len(active), rel=0.25)


def test_a_genome_develops_the_same_in_any_company():
    for encoding in (PAPER, PAPER.replace(incremental=False, epoch_training=True)):
        genomes = encoding.sample(12, PORTS, np.random.default_rng(0))
        together, marks = encoding.develop(genomes, PORTS, weight_trial)
        assert_array_equal(weight_trial(together).scores, marks.scores)
        for index, genome in enumerate(genomes):
            alone, _ = encoding.develop(genome[None], PORTS, weight_trial)
            assert alone[1].weights.tobytes() == together[1].weights[index].tobytes()


def test_a_ball_that_is_held_for_long_scores_the_same_in_any_company():
    task, seeds = BallThrow(), np.arange(1)
    genomes = PAPER.sample(60, [task.port], np.random.default_rng(0))
    (networks,) = PAPER.express(genomes, [task.port])
    returns, steps = task.run(networks, seeds, 300)
    assert ((steps > 24) & (returns != 0)).any()
    assert (steps == 300).any()
    for index in range(len(networks)):
        assert task.run(networks[[index]], seeds, 300) == (returns[index], steps[index])
    objective = Objective([task.replace(max_episode_steps=300)], PAPER, seed=0)
    for _ in ("played", "remembered"):
        assert_array_equal(objective.trial([networks]).scores, returns / task.scale)


def test_a_frozen_first_brain_is_shared_and_survives_every_operator():
    rng, rows = np.random.default_rng(0), np.arange(8)
    encoding = PAPER.replace(crossover_rate=0.5)
    genomes = encoding.sample(8, PORTS, rng)
    children = encoding.cross(genomes, rows, rows[::-1], PORTS, rng)
    assert (children != genomes).any()
    encoding.mutate(children, PORTS, rng)
    restarted = encoding.redraw(children, np.array([True, False]), PORTS, rng)
    assert (restarted[:, 3608:] == genomes[0, 3608:]).all()
    assert (restarted[:, :3608] != children[:, :3608]).mean() > 0.99


def test_redrawing_one_task_leaves_the_others_network():
    encoding, rng = Developmental(), np.random.default_rng(0)
    genomes = encoding.sample(10, PORTS, rng)
    redrawn = encoding.redraw(genomes, np.array([True, False]), PORTS, rng)
    before, after = encoding.express(genomes, PORTS), encoding.express(redrawn, PORTS)
    assert_array_equal(before[0].weights, after[0].weights)
    assert (before[1].weights != after[1].weights).any(axis=(1, 2)).all()


def test_a_mutation_of_the_first_brain_changes_one_tasks_network():
    encoding, rng = Developmental(first_brain_rate=1.0), np.random.default_rng(0)
    parents = encoding.sample(100, PORTS, rng)
    children = parents.copy()
    encoding.mutate(children, PORTS, rng)
    pairs = zip(encoding.express(parents, PORTS), encoding.express(children, PORTS), strict=True)
    ball, pole = ((old.weights != new.weights).any(axis=(1, 2)) for old, new in pairs)
    assert not (ball & pole).any()
    assert min(ball.sum(), pole.sum()) > 30


def test_incremental_training_lengthens_by_epoch():
    fractions = []

    def trial(networks, fraction=1.0):
        fractions.append(fraction)
        return weight_trial(networks)

    PAPER.develop(PAPER.sample(5, PORTS, np.random.default_rng(0)), PORTS, trial)
    assert fractions == [epoch / 10 for epoch in range(1, 11)]


def test_epoch_training_returns_the_last_epoch_that_did_not_fall():
    encoding = PAPER.replace(incremental=False, epoch_training=True)
    genome = encoding.sample(1, PORTS, np.random.default_rng(0))
    seen = []

    def trial(networks, fraction=1.0):
        seen.append(networks[0].weights.copy())
        return marks_of(np.full((1, 2), [-0.2, 0.3, 0.3, 0.29, 0.9][len(seen) - 1]))

    networks, marks = encoding.develop(genome, PORTS, trial)
    assert len(seen) == 4
    assert marks.scores.tolist() == [[0.3, 0.3]]
    assert_array_equal(networks[0].weights, seen[2])
    assert (seen[2] != seen[3]).any()
    seen.clear()
    assert encoding.growth(genome[0], PORTS, trial)[-1].epoch == 3


def test_a_neuron_that_serves_two_tasks_counts_once():
    networks = PAPER.express(PAPER.sample(30, PORTS, np.random.default_rng(0)), PORTS)
    expected = [
        len({id_ for batch in networks for id_ in batch.ids[row][batch.weights[row].any(axis=1)]})
        for row in range(30)
    ]
    assert PAPER.viable(networks).tolist() == expected
    assert sum(expected) < sum(batch.sizes.sum() for batch in networks)


def test_a_used_encoding_still_compares_and_pickles():
    first, second = Developmental(), Developmental()
    for encoding in (first, second):
        encoding.express(encoding.sample(1, PORTS, np.random.default_rng(0)), PORTS)
    assert first == second == pickle.loads(pickle.dumps(first))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"pre_neuron_birth": -0.7}, "above encoding.pre_neuron_birth"),
        ({"while_dendrite_death": 0.9}, "encoding.while_dendrite_death is 0.9"),
        ({"neurons": 31, "max_neurons": 30}, "encoding.neurons is 31"),
        ({"dendrites": 61}, "encoding.max_dendrites"),
        ({"functions": ["add", "mul"]}, "Did you mean 'mult'"),
        ({"functions": []}, "encoding.functions is empty"),
        ({"epochs": 0}, "encoding.epochs is 0"),
        ({"epochs": 1000, "while_steps": 1000, "max_neurons": 500}, "Lower one"),
    ],
)
def test_impossible_settings_are_refused_by_name(values, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Developmental(**values).check(PORTS)


@pytest.mark.parametrize("genomes", [np.zeros((1, 7)), np.full((1, PAPER.genes(PORTS)), np.nan)])
def test_a_misshapen_or_nan_genome_is_refused(genomes):
    with pytest.raises(ValueError, match="genomes"):
        PAPER.express(genomes, PORTS)
