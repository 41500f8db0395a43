"""Networks, `Policy` and `Crew`, against a plain twin."""

import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from plain_networks import ACTION_SPACES, PlainNetwork, plain_action, random_weights

from neurula import InputError, Networks, Policy, Port
from neurula.core.crew import Crew
from neurula.core.interface import Interface

PORTS = [
    Port(5, 4, *kind)
    for kind in itertools.product([False, True], ["threshold", "tanh"], [False, True])
]
each_port = pytest.mark.parametrize("port", PORTS, ids=lambda port: str(port[2:]))
quick = settings(max_examples=60, deadline=None, derandomize=True)


def bare(port):
    """An interface whose actions are the outputs, with -1 for a silent threshold neuron."""
    return Interface(spaces.Box(-9, 9, (port.inputs,)), spaces.Box(-1, 1, (port.outputs,)))


def as_action(outputs, port):
    return outputs if port.activation == "tanh" else 2 * outputs - 1


def stimuli(rng, port, *shape):
    if port.activation == "threshold":
        return np.float32(rng.integers(-1, 2, (*shape, port.inputs)))
    return np.float32(rng.normal(size=(*shape, port.inputs)))


@each_port
@pytest.mark.parametrize("neurons", [4, 5, 11, 33, 200])
def test_policy_equals_the_twin(port, neurons):
    rng = np.random.default_rng(neurons)
    networks = Networks(random_weights(rng, 2, neurons, port), port)
    for index in range(2):
        policy = Policy(networks, bare(port), index)
        for _ in range(2):
            twin = PlainNetwork(networks.weights[index], port)
            for observation in stimuli(rng, port, 2 if neurons == 200 else 8):
                assert_array_equal(policy(observation), as_action(twin.step(observation), port))
                assert_array_equal(policy.state, twin.neurons[policy.network.ids[0]])
            policy.reset()


@each_port
@pytest.mark.parametrize(("neurons", "seats"), [(4, 1), (9, 37), (70, 3)])
def test_crew_equals_the_twin_as_seats_change_hands(port, neurons, seats):
    rng = np.random.default_rng(seats)
    networks = Networks(random_weights(rng, 20, neurons, port, dead=0.5), port)
    crew, twins = Crew(networks, bare(port), seats), {}
    actions = np.empty((seats, port.outputs), np.float32)
    for observations in stimuli(rng, port, 6, seats):
        for seat in range(seats):
            if seat not in twins or rng.random() < 0.3:
                network = int(rng.integers(20))
                crew.seat(seat, network)
                twins[seat] = PlainNetwork(networks.weights[network], port)
        assert crew.respond(observations, actions)
        expected = [as_action(twins[seat].step(observations[seat]), port) for seat in range(seats)]
        assert_array_equal(actions, expected)


@pytest.mark.parametrize("neurons", [4, 30, 200])
def test_threshold_neurons_follow_exact_arithmetic_through_ties(neurons):
    port, rng, ties = Port(5, 4, False, "threshold", True), np.random.default_rng(0), 0
    thirds = rng.integers(-1, 2, (1, neurons, 5 + neurons)) / 3
    networks = Networks(thirds, port)
    exact = np.array([[Fraction(float(w)) for w in row] for row in networks.weights[0]])
    exact, state = (exact * 2**16).astype(np.int64), np.zeros(neurons, np.int64)
    assert_array_equal(exact, networks.weights[0] * 2**16)
    policy = Policy(networks, bare(port))
    for observation in stimuli(rng, port, 50):
        sums = exact @ np.concatenate([observation.astype(np.int64), state])
        state, ties = np.int64(sums > 0), ties + np.count_nonzero(sums == 0)
        policy(observation)
        assert_array_equal(policy.state, state[policy.network.ids[0]])
    assert ties > 20


@pytest.mark.parametrize(("recurrent", "expected"), [(False, [1, 0, 0]), (True, [0, 1, 0])])
def test_a_hidden_neuron_delays_only_a_recurrent_network(recurrent, expected):
    port = Port(1, 1, False, "threshold", recurrent)
    relay = Networks(np.array([[[0, 0, 1], [1, 0, 0]]]), port)
    policy = Policy(relay, Interface(spaces.Box(0, 1, (1,)), spaces.Discrete(2)))
    assert [policy([pulse]) for pulse in (1, 0, 0)] == expected


def test_tanh_is_accurate_odd_and_bounded():
    port, rng = Port(1, 1, False), np.random.default_rng(0)
    sizes = np.r_[np.linspace(0, 10, 50_000), 10 ** rng.uniform(-30, 38, 5000)]
    x = np.float32(np.r_[sizes, -sizes]).reshape(-1, 1000, 1)
    crew, found = Crew(Networks(np.array([[[1, 0]]]), port), bare(port), 1000), np.empty_like(x)
    for seat in range(1000):
        crew.seat(seat, 0)
    for observations, actions in zip(x, found, strict=True):
        crew.respond(observations, actions)
    assert_allclose(found, np.tanh(np.float64(x)), rtol=0, atol=4e-7)
    assert_allclose(found, np.tanh(np.float64(x)), rtol=1e-6)
    assert_array_equal(*(found.reshape(2, -1) * [[1], [-1]]))
    assert np.abs(found).max() == 1


@pytest.mark.parametrize("activation", ["threshold", "tanh"])
@pytest.mark.parametrize("name", ACTION_SPACES)
def test_each_kind_of_control(name, activation):
    space, rng = ACTION_SPACES[name], np.random.default_rng(0)
    outputs = Interface(spaces.Discrete(1), space).outputs
    port = Port(outputs, outputs, False, activation)
    network = Networks(np.eye(outputs, 2 * outputs)[None], port)
    policy = Policy(network, Interface(spaces.Box(-99, 99, (outputs,)), space))
    extremes = rng.choice([-50, 0, 50], (40, outputs))  # Saturated outputs, which tie.
    for observation in np.float32(np.r_[extremes, rng.normal(size=(100, outputs))]):
        action = policy(observation)
        assert action in space
        expected = plain_action(space, policy.state, activation)
        if space.dtype.kind == "f":
            assert_allclose(action, expected, rtol=2e-5, atol=1e-6)
        else:
            assert_array_equal(action, expected)


def test_observations_are_flattened_and_then_scaled():
    space = spaces.Dict(mode=spaces.Discrete(2), place=spaces.Box(-9, 9, (2, 1)))
    interface = Interface(space, spaces.Box(-1, 1, (4,)), [0, 0.5, 1, -2], [1, 2, 0.25, 0.1])
    policy = Policy(Networks(np.eye(4, 8)[None], Port(4, 4, False)), interface)
    action = policy({"place": np.array([[3.0], [1.0]]), "mode": 1})
    assert_allclose(action, np.tanh([0, 1, 0.5, 0.3]), atol=1e-6)


@pytest.mark.parametrize("observation", [[0, 0, np.nan, 0, 0], [np.inf] * 5, [0, 0], "text"])
def test_a_bad_observation_is_refused_and_changes_nothing(observation):
    port, rng = PORTS[-1], np.random.default_rng(0)
    policy = Policy(Networks(random_weights(rng, 1, 6, port), port), bare(port))
    policy(np.ones(5))
    copy = pickle.loads(pickle.dumps(policy))
    with pytest.raises(InputError, match="observation"):
        policy(observation)
    assert_array_equal(policy(np.ones(5)), copy(np.ones(5)))


def test_weights_are_clipped_scaled_rounded_and_masked():
    given = np.array([[[3, 0.5, 0.1], [1e-7, 1, -1]]])
    recurrent = Networks(given, Port(1, 1, False, "tanh", True), limit=1, scale=2)
    assert_allclose(recurrent.weights, [[[2, 1, 0.2], [2e-7, 2, -2]]])
    forward = Networks(given, Port(1, 1, False, "threshold"), limit=1, scale=2)
    assert_array_equal(forward.weights, [[[2, 0, round(0.2 * 2**16) / 2**16], [0, 0, 0]]])
    assert (recurrent.sizes[0], forward.sizes[0]) == (2, 1)


@pytest.mark.parametrize("weights", [np.zeros((1, 2, 2)), np.zeros((1, 0, 1)), [[[np.nan, 0]]]])
def test_weights_that_a_kernel_could_not_trust_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        Networks(np.array(weights), Port(1, 1, False))


def neurons_that_matter(weights, port):
    """The outputs, and each neuron on a path from an input or the bias to an output."""
    first, everyone = port.first_neuron, range(len(weights))
    driven, needed = {i for i in everyone if weights[i, :first].any()}, set(range(port.outputs))
    links = [(j, i) for i in everyone for j in everyone if weights[i, first + j]]
    for _ in everyone:
        driven |= {target for source, target in links if source in driven}
    for _ in everyone:
        needed |= {source for source, target in links if target in needed and source in driven}
    return sorted(needed)


@quick
@given(st.sampled_from(PORTS), st.integers(4, 14), st.floats(0, 0.5), st.integers(0, 999))
def test_pruning_keeps_just_what_matters_and_the_behaviour(port, neurons, density, seed):
    rng = np.random.default_rng(seed)
    weights = random_weights(rng, 2, neurons, port)
    ids = np.tile(10 + np.arange(neurons), (2, 1))
    networks = Networks(weights * (rng.random(weights.shape) < density), port, ids)
    pruned = networks.pruned(1)
    assert list(pruned.ids[0] - 10) == neurons_that_matter(networks.weights[1], port)
    whole, part = PlainNetwork(networks.weights[1], port), PlainNetwork(pruned.weights[0], port)
    for observation in stimuli(rng, port, 6):
        assert_array_equal(part.step(observation), whole.step(observation))


@quick
@given(st.sampled_from(PORTS), st.lists(st.integers(4, 9), min_size=1, max_size=4))
def test_joining_only_pads(port, sizes):
    rng = np.random.default_rng(sizes)
    parts = [Networks(random_weights(rng, 2, size, port), port) for size in sizes]
    joined = Networks.join(parts)
    assert len(joined) == 2 * len(sizes)
    for index, (part, row) in enumerate(itertools.product(parts, range(2))):
        size = part.weights.shape[1]
        assert list(joined.ids[index]) == [*range(size), *[-1] * (max(sizes) - size)]
        assert joined.sizes[index] == part.weights[row].any(axis=1).sum()
        assert_array_equal(joined.pruned(index).weights, part.pruned(row).weights)
