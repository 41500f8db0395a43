"""The ball and the pole against published figures, outside simulators and plain twins."""

import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from plain_tasks import ball_distance, ball_step, pole_step

from neurula import InputError
from neurula.core.jit import kernel
from neurula.core.simd import LANES, load, store
from neurula.core.vector_math import sin_cos

BALL, POLE = "neurula/BallThrow-v0", "neurula/DoublePole-v0"
GAINS = np.array([-0.68, -1.72, -45.03, -11.95, 38.16, 3.21]) / 10
quickly = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def started(name, state=None, **options):
    env = gym.make(name, **options)
    env.reset(seed=0, options=None if state is None else {"state": state})
    return env


def within(limit):
    return st.floats(-limit, limit, allow_subnormal=False)


@kernel
def sines_and_cosines(angles, sines, cosines):
    for row in range(len(angles)):
        sine, cosine = sin_cos(load(angles, row))
        store(sines, row, sine)
        store(cosines, row, cosine)


def test_sine_and_cosine_are_accurate_and_ignore_other_lanes():
    angles = np.linspace(-4 * math.pi, 4 * math.pi, 1000 * LANES)
    order = np.random.default_rng(0).permutation(len(angles))
    results, shuffled = np.empty((2, 2, len(angles)))
    sines_and_cosines(angles.reshape(-1, LANES), *results.reshape(2, -1, LANES))
    sines_and_cosines(angles[order].reshape(-1, LANES), *shuffled.reshape(2, -1, LANES))
    assert_allclose(results, [np.sin(angles), np.cos(angles)], rtol=0, atol=2e-15)
    assert_array_equal(results[:, order], shuffled)


@pytest.mark.parametrize(
    ("backwards", "forwards", "distance"),
    [(0, 48, 5.570379598622102), (0, 49, 5.568121349091334), (63, 80, 10.202061462150947)],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_known_throws(backwards, forwards, distance, direction):
    env = started(BALL)
    for torque in [-direction] * backwards + [direction] * forwards:
        assert env.step([torque, 0])[1:4] == (0, False, False)
    held = env.unwrapped.state
    _, reward, terminated, _, _ = env.step([1, 1e-300])
    assert reward == pytest.approx(direction * distance, abs=1e-9)
    assert terminated
    assert_array_equal(env.unwrapped.state, held)


def test_a_ball_that_is_never_released_earns_nothing():
    env = started(BALL, release_threshold=0.5)
    outcomes = [env.step([1, 0.5])[1:4] for _ in range(10_000)]
    assert outcomes == [(0, False, False)] * 9999 + [(0, False, True)]


OTHER_ARM = {"arm_length": 1.5, "ball_mass": 0.3, "damping": 1, "gravity": 3.7, "max_torque": 2}


@pytest.mark.parametrize("physics", [{}, {**OTHER_ARM, "time_step": 0.02}])
@quickly
@given(theta=within(math.pi / 2), omega=within(15), torque=within(2))
def test_ball_matches_the_plain_twin(physics, theta, omega, torque):
    env, state = started(BALL, (theta, omega), **physics), (theta, omega)
    for _ in range(10):
        observation, state = env.step([torque, -1])[0], ball_step(state, torque, **physics)
        assert_allclose(env.unwrapped.state, state, rtol=0, atol=1e-12)
        assert_allclose(observation, np.clip(np.divide(state, [math.pi / 2, 5]), -2, 2), atol=1e-6)
    # Near the ground, the square root magnifies the rounding of the height.
    tolerance = 1e-9 if abs(state[0]) > 1e-3 else 1e-6
    assert env.step([0, 1])[1] == pytest.approx(ball_distance(state, **physics), abs=tolerance)


# Last states from the simulators of the Shark library (Shark-ML/Shark at 16a7cec, DoublePole.h, by
# Johan Valentin Damgaard and the Shark team) and of Kenneth Stanley's NEAT (FernandoTorres/NEAT at
# abab42c, experiments.cpp), which has no cart friction.
# fmt: off
REFERENCE = {
    "Shark, no force": (5e-4, [0] * 23, [
        -0.0070577153456212426, -0.039629481048604996, 0.22293078001830521,
        0.84000393532417428, 0.71890768773920577, 8.6563356480551299]),
    "Shark, alternating": (5e-4, [1, -1] * 5, [
        0.018696515172728339, -0.006344202657608905, 0.060770037346741468,
        0.19244569903670902, -0.64630920979571882, -6.6306125834108638]),
    "NEAT, full force": (0, [1] * 5, [
        0.048438852595053067, 0.96851893463754657, 0.0017868592556759804,
        -1.3812307163991471, -0.80186171320130395, -17.241564395044023]),
}
SHARK_BALANCING_AT_STEP_100 = [
    0.40779854070838517, -0.10855214245706869, -0.020405601894692121,
    0.03596414380065481, -0.019015374439283087, 0.039088931619362416]
# fmt: on


@pytest.mark.parametrize("case", REFERENCE)
def test_pole_falls_as_in_outside_simulators(case):
    friction, actions, last_state = REFERENCE[case]
    env = started(POLE, cart_friction=friction)
    outcomes = [env.step([action])[1:3] for action in actions]
    assert outcomes == [(1, False)] * (len(actions) - 1) + [(0, True)]
    assert_allclose(env.unwrapped.state, last_state, rtol=0, atol=1e-12)


def test_a_linear_controller_balances_to_the_limit():
    env, total = started(POLE), 0
    for step in range(1, 100_001):
        state = env.unwrapped.state
        if step == 101:
            assert_allclose(state, SHARK_BALANCING_AT_STEP_100, rtol=0, atol=1e-12)
        _, reward, terminated, truncated, _ = env.step([GAINS @ state])
        total += reward
        assert (terminated, truncated) == (False, step == 100_000)
    assert total == env.spec.reward_threshold


OTHER_CART = {
    **{"cart_mass": 2, "long_mass": 0.3, "short_mass": 0.05, "gravity": 3.7, "max_force": 4},
    **{"long_half_length": 0.7, "short_half_length": 0.2, "time_step": 0.005},
    **{"cart_friction": 0.1, "pole_friction": 1e-3},
}


@pytest.mark.parametrize("physics", [{}, OTHER_CART])
def test_pole_matches_the_plain_twin_from_any_state(physics):
    env, rng = started(POLE, **physics), np.random.default_rng(0)
    units = np.array([4.8, 2, 0.52, 2, 0.52, 2])
    for reach in np.geomspace(0.01, 16, 300):
        state, action = rng.uniform(-reach, reach, 6) * units, rng.uniform(-1.5, 1.5)
        env.reset(options={"state": state})
        observation, reward, terminated, _, _ = env.step([action])
        expected = pole_step(state, action, **physics)
        assert_allclose(env.unwrapped.state, expected, rtol=0, atol=1e-12)
        assert_allclose(observation, np.clip(expected / units, -16, 16), rtol=1e-6)
        failed = abs(expected[0]) > 2.4 or abs(expected[2::2]).max() > math.radians(36)
        assert (reward, terminated) == (not failed, failed)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("row", "limit"), [(0, 2.4), (2, 0.6283185), (4, 0.6283185)])
def test_each_limit_fails_the_pole(row, limit, sign):
    for margin in (-1e-6, 1e-6):
        env = started(POLE, np.eye(6)[row] * sign * (limit + margin), gravity=0)
        assert env.step([0])[2] == (margin > 0)


def test_without_velocities_only_positions_are_seen():
    seeing, blind = started(POLE), started(POLE, velocities=False)
    assert blind.observation_space.shape == (3,)
    assert_array_equal(blind.step([1])[0], seeing.step([1])[0][::2])


def test_starts():
    assert started(POLE).unwrapped.state.tolist() == [0, 0, 0.07, 0, 0, 0]
    envs = gym.make_vec(POLE, 1000, start_angle=-0.1, start_noise=0.02)
    envs.reset(seed=0)
    noise = envs.state - [0, 0, -0.1, 0, 0, 0]
    assert_allclose([-noise.min(0), noise.max(0)], 0.02, rtol=0.02)
    assert_allclose(np.corrcoef(np.hstack([noise[1:], noise[:-1]]).T), np.eye(12), atol=0.13)
    assert started(POLE).unwrapped.task.deterministic
    assert not envs.task.deterministic


@pytest.mark.parametrize(
    ("name", "state", "message"),
    [
        (BALL, [0, 0, 0], "2 numbers: theta, omega"),
        (BALL, [1.6, 0], "theta is 1.6"),
        (BALL, "upright", "2 numbers"),
        (POLE, [0, 0, 0, np.nan, 0, 0], "theta1_dot is nan"),
        (POLE, [np.inf, 0, 0, 0, 0, 0], "x is inf"),
        (POLE, None, "6 numbers"),
    ],
)
def test_a_bad_state_is_refused(name, state, message):
    with pytest.raises(InputError, match=message):
        gym.make(name).reset(options={"state": state})
