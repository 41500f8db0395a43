import gymnasium as gym
import numpy as np
import pytest
from neurula_example.fourier import Fourier
from neurula_example.hover import Hover
from neurula_example.truncation import Truncation
from scipy.fft import dct

from neurula import Port
from neurula.testing import ALGORITHM_CHECKS, ENCODING_CHECKS, TASK_CHECKS


@pytest.mark.parametrize("check", ENCODING_CHECKS)
def test_fourier(check):
    check(Fourier())


@pytest.mark.parametrize("check", ALGORITHM_CHECKS)
def test_truncation(check):
    check(Truncation())


@pytest.mark.parametrize("check", TASK_CHECKS)
def test_hover(check):
    check(Hover())


def test_weights_are_the_inverse_cosine_transform_of_the_first_coefficients():
    coefficients = np.array([0.2, -0.3, 0.1, 0.9, 0.9, 0.9])
    genome = np.float32([[0, *coefficients]])  # A level gene of 0 keeps half of them.
    (networks,) = Fourier(neurons=1).express(genome, [Port(inputs=5, outputs=1)])
    kept = coefficients * [1, 0.5, 0.5, 0, 0, 0]  # SciPy counts all but the first twice.
    np.testing.assert_allclose(networks.weights[0, 0, :6], dct(kept, type=3) / 3**0.5, atol=1e-6)


def test_gymnasium_makes_the_task_alone_and_as_a_vector():
    env, envs = gym.make("example/Hover-v0"), gym.make_vec("example/Hover-v0", num_envs=2)
    assert np.array_equal(env.reset(seed=1)[0], envs.reset(seed=0)[0][1])
    speed = 4 * env.step([-1.0])[0][1]
    assert speed == pytest.approx(-9.81 * 0.05)
