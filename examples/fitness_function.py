"""Evolve a thermostat from a plain function, with no environment class."""

import numpy as np
from gymnasium.spaces import Discrete

import neurula


def comfort(policy, seed):
    """Return minus the mean distance from 20 degrees, over one day of random weather."""
    rng = np.random.default_rng(seed)
    inside, outside = rng.uniform(14, 24), rng.uniform(-5, 15)
    errors = []
    for _ in range(48):
        heating = policy([inside, outside])  # 0 or 1
        inside += 0.05 * (outside - inside) + 1.5 * heating
        errors.append(abs(inside - 20))
    return -np.mean(errors)


task = neurula.FunctionTask(comfort, inputs=2, outputs=Discrete(2))
result = neurula.evolve(task, generations=30, seed=0)
print(result)
print(f"on an unseen day: {-comfort(result.policy, seed=1):.2f} degrees off")
