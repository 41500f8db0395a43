"""Plain twins of the network and of the action mapping, and random networks to try them on."""

import numpy as np
from gymnasium import spaces

from neurula.core.vector_math import TANH_DENOMINATOR, TANH_NUMERATOR


def single_tanh(x):
    """The package's ratio of polynomials, in NumPy's float32."""
    x = np.clip(np.float32(x), -9, 9)
    above, below = (
        np.polyval(np.array(terms, np.float32), np.asarray(x * x))
        for terms in (TANH_NUMERATOR, TANH_DENOMINATOR)
    )
    return np.clip(x * above / below, -1, 1)


class PlainNetwork:
    """Every neuron of a weight matrix, dead or not. Sums run from right to left, in float32."""

    def __init__(self, weights, port):
        self.weights, self.port = weights, port
        self.neurons = np.zeros(len(weights), np.float32)
        self.ties = 0  # Sums of exactly 0 whose terms were not all 0.

    def fire(self, rows, inputs):
        terms = rows * np.concatenate([inputs, [1] * self.port.bias, self.neurons], dtype="f4")
        sums = np.add.accumulate(terms[:, ::-1], axis=1)[:, -1]
        self.ties += np.count_nonzero((sums == 0) & terms.any(axis=1))
        return single_tanh(sums) if self.port.activation == "tanh" else np.float32(sums > 0)

    def step(self, inputs):
        if self.port.recurrent:
            self.neurons = self.fire(self.weights, inputs)
        else:
            self.neurons[:] = 0
            for neuron in reversed(range(len(self.weights))):
                (self.neurons[neuron],) = self.fire(self.weights[[neuron]], inputs)
        return self.neurons[: self.port.outputs].copy()


def plain_action(space, outputs, activation):
    """The action that output neurons stand for. Continuous ones are worked out in float64."""
    signals = list(np.float64(outputs if activation == "tanh" else 2 * outputs - 1))
    if isinstance(space, spaces.MultiBinary):
        return np.reshape([signal > 0 for signal in signals], space.shape).astype(space.dtype)
    action = []
    if isinstance(space, spaces.Box):
        for signal, low, high in zip(signals, space.low.flat, space.high.flat, strict=True):
            low, high = float(low), float(high)
            if high - low < 1e30:
                value = np.interp(signal, [-1, 1], [low, high])
            else:
                value = np.clip(np.clip(0, low, high) + signal / (1.01 - abs(signal)), low, high)
            action.append(value if space.dtype.kind == "f" else np.floor(value + 0.5))
    else:
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        for start, count in zip(np.ravel(space.start), np.ravel(counts), strict=True):
            if count > 2:
                action.append(start + np.argmax([signals.pop(0) for _ in range(count)]))
            else:
                action.append(start + (signals.pop(0) > 0 and count == 2))
    return np.reshape(action, space.shape).astype(space.dtype)


def random_weights(rng, count, neurons, port, dead=0.3):
    """Return weights with dead neurons and absent synapses. Threshold ones often tie."""
    shape = count, neurons, port.first_neuron + neurons
    weights = rng.uniform(-1, 1, shape)
    if port.activation == "threshold":
        weights[::2] = np.rint(2 * weights[::2]) / 2
    weights *= rng.random(shape) > 0.2
    return weights * (rng.random((count, neurons, 1)) >= dead)


def play(env, policy, seed):
    """Return the return and the length of one episode."""
    observation, _ = env.reset(seed=int(seed))
    total, steps, ended = 0.0, 0, False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, steps, ended = total + reward, steps + 1, terminated or truncated
    return total, steps


ACTION_SPACES = {
    "bounded": spaces.Box(np.float32([-2, 0.1, 5]), np.float32([2, 0.7, 5])),
    "unbounded": spaces.Box(
        np.float32([-np.inf, 3, -np.inf, -1, -3.4e38]), np.float32([np.inf, np.inf, -2, 1, 3.4e38])
    ),
    "double grid": spaces.Box(-0.1, 0.3, (2, 2), np.float64),
    "whole": spaces.Box(np.array([-3, 0]), np.array([4, 255]), dtype=np.int64),
    "switch": spaces.Discrete(2, start=5),
    "choice": spaces.Discrete(4, start=-1),
    "digits": spaces.MultiDiscrete([3, 2, 1, 4], start=[0, -1, 7, 2**40]),
    "binary": spaces.MultiBinary([2, 2]),
}
