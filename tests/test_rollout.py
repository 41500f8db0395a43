"""The compiled rollout against a plain network, and all that must not change its results."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from plain_networks import PlainNetwork, play, random_weights

from neurula import InputError, Networks, Port
from neurula.core.workers import Workers
from neurula.envs.ball_throw import BallThrow
from neurula.envs.double_pole import DoublePole
from neurula.envs.foraging import Foraging

TASKS = [
    Foraging(size=8, zone_size=8, food=40, poison=12, max_episode_steps=20),
    BallThrow(max_episode_steps=30),
    DoublePole(start_noise=0.05, max_episode_steps=30),
]
each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)


def population(port, count, neurons):
    """Networks with from no dead neurons to nearly all."""
    rng = np.random.default_rng(neurons)
    dead = np.linspace(0, 0.9, count)[:, None, None]
    weights = random_weights(rng, count, neurons, port, dead)
    if port[:3] == (2, 2, True):  # Swing first: most random throwers let go at once, or never.
        weights[:, 0, 2] += 1
        weights[:, 1, :3] += 40, 0, -4
    return Networks(weights, port)


def plain_results(task, networks, seeds):
    env, port, results = task.make_env(), networks.port, []
    for weights, seed in itertools.product(networks.weights, seeds):
        twin = PlainNetwork(weights, port)

        def policy(observation, twin=twin):
            outputs = twin.step(observation)
            if isinstance(task, Foraging):
                return outputs > 0
            return outputs if port.activation == "tanh" else 2 * outputs - 1

        results.append(play(env, policy, seed))
    return np.transpose(results).reshape(2, len(networks), len(seeds))


@each_task
@pytest.mark.parametrize("activation", ["threshold", "tanh"])
@pytest.mark.parametrize("recurrent", [False, True])
def test_rollout_equals_the_twin(task, activation, recurrent):
    results, seeds = [], np.array([3])
    for neurons, count, bias in (4, 8, True), (7, 8, False), (13, 4, True):
        port = task.port._replace(bias=bias, activation=activation, recurrent=recurrent)
        networks = population(port, count, neurons)
        found = task.run(networks, seeds, task.max_episode_steps)
        assert_array_equal(found, plain_results(task, networks, seeds))
        results += found[0].ravel().tolist()
    assert len(set(results)) > 1


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("neurons", [22, 23, 32, 33, 54, 55, 64, 65, 129, 200])
def test_large_threshold_networks_equal_the_twin(neurons, bias):
    task, seeds = TASKS[0], np.arange(4)
    networks = population(task.port._replace(bias=bias), 6, neurons)  # More episodes than lanes.
    expected = plain_results(task, networks, seeds)
    assert_array_equal(task.run(networks, seeds, 20), expected)
    assert len(np.unique(expected[0])) > 1


@pytest.mark.parametrize("recurrent", [False, True])
def test_large_tanh_networks_equal_the_twin(recurrent):
    task = DoublePole(max_episode_steps=8, angle_limit=0.3)
    networks = population(task.port._replace(recurrent=recurrent), 3, 200)
    assert_array_equal(task.run(networks, np.arange(1), 8), plain_results(task, networks, [0]))


@pytest.mark.parametrize(("task", "neurons"), [*itertools.product(TASKS, [9]), (TASKS[0], 40)])
def test_results_depend_on_network_and_seed_alone(task, neurons, monkeypatch):
    networks, seeds = population(task.port, 35, neurons), 7 * np.arange(131)
    rng, limit = np.random.default_rng(0), task.max_episode_steps
    expected = np.array(task.run(networks, seeds, limit))
    assert len(np.unique(expected[0])) > 4

    for count, episodes in (1, 1), (1, 131), (35, 1), (16, 64), (17, 65), (35, 131):
        rows, columns = rng.permutation(35)[:count], rng.permutation(131)[:episodes]
        found = task.run(networks[rows], seeds[columns], limit)
        assert_array_equal(found, expected[:, rows][:, :, columns])
    padded = Networks.join([networks, population(task.port, 1, neurons + 30)])
    assert_array_equal(np.array(task.run(padded, seeds, limit))[:, :35], expected)

    class Counting(Workers):
        def in_threads(self, work, items):
            shares.append(len(items))
            return super().in_threads(work, items)

    shares = []
    monkeypatch.setattr("neurula.core.rollout._WORTH_A_THREAD", 1e-12)
    for threads in 2, 3, 7:
        assert_array_equal(task.run(networks, seeds, limit, Counting(threads)), expected)
    assert shares == [2, 3, 7]


@each_task
def test_networks_of_another_shape_are_refused(task):
    with pytest.raises(InputError, match="3 inputs"):
        task.run(population(Port(3, 5), 1, 5), np.arange(1), 10)


def throws():
    """Distances, whose last bits would show any change in a sum, in tanh or in the physics."""
    ports = (BallThrow().port._replace(recurrent=recurrent) for recurrent in (False, True))
    batches = (population(port, 100, 9) for port in ports)
    return np.array([BallThrow().run(batch, np.arange(1), 200)[0] for batch in batches])


def test_a_cpu_without_wide_vectors_gives_the_same_bits():
    script = "import test_rollout; print(test_rollout.throws().tobytes().hex())"
    child = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parent,
        env={**os.environ, "NUMBA_CPU_NAME": "generic"},
        capture_output=True,
        text=True,
        check=True,
    )
    here = throws()
    assert len(np.unique(here)) > 20
    assert child.stdout.strip() == here.tobytes().hex()
