"""Time `eaSimple` on `make_toolbox` beside `eaSimple` with a NumPy network on `gym.make`.

Run as `python benchmarks/deap_scripts.py`. Both evolve a recurrent threshold network for Foraging
with a gene per weight, on one core. The bar is a ratio of 20.
"""

import random
import statistics
import time

import gymnasium as gym
import numpy as np
from deap import algorithms, base, creator, tools

import neurula

POPULATION, GENERATIONS, REPEATS = 100, 5, 5
SIZES = [(10, 1), (30, 1), (10, 8)]  # Neurons, and episodes per evaluation.

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", list, fitness=creator.FitnessMax)


def ours(neurons, episodes):
    settings = {"encoding.neurons": neurons, "run.episodes": episodes}
    return neurula.make_toolbox("Foraging", encoding="direct", settings=settings, workers=1)


def peer(neurons, episodes):
    """Return the toolbox that a DEAP user would write."""
    env = gym.make("neurula/Foraging-v0")
    (inputs,), (motors,) = env.observation_space.shape, env.action_space.shape

    def evaluate(individual):
        weights, total = np.reshape(individual, (neurons, inputs + neurons)), 0.0
        for seed in range(episodes):
            (observation, _), firing, over = env.reset(seed=seed), np.zeros(neurons), False
            while not over:
                firing = weights @ np.concatenate((observation, firing)) > 0
                observation, reward, terminated, truncated, _ = env.step(firing[:motors])
                total, over = total + reward, terminated or truncated
        return (total / episodes,)

    toolbox, genes = base.Toolbox(), neurons * (inputs + neurons)
    toolbox.register("gene", random.uniform, -1, 1)
    toolbox.register("individual", tools.initRepeat, creator.Individual, toolbox.gene, genes)
    toolbox.register("population", tools.initRepeat, list, toolbox.individual)
    toolbox.register("evaluate", evaluate)
    toolbox.register("mate", tools.cxUniform, indpb=0.04)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.35, indpb=0.02)
    toolbox.register("select", tools.selTournament, tournsize=3)
    return toolbox


def seconds(toolbox, generations):
    random.seed(0)
    began = time.process_time()
    population = toolbox.population(n=POPULATION)
    algorithms.eaSimple(population, toolbox, 0.5, 0.9, generations, verbose=False)
    return time.process_time() - began


if __name__ == "__main__":
    print("neurons  episodes  ours, ms  peer, ms  ratio")
    for size in SIZES:
        toolboxes = ours(*size), peer(*size)
        for toolbox in toolboxes:
            toolbox.evaluate(toolbox.mutate(toolbox.individual())[0])
        seconds(toolboxes[0], 1)  # Compile.
        repeats = max(REPEATS // size[1], 1)
        pairs = [[seconds(toolbox, GENERATIONS) for toolbox in toolboxes] for _ in range(repeats)]
        own, other = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
        print(f"{size[0]:7}  {size[1]:8}  {own:8.1f}  {other:8.0f}  {other / own:5.1f}")
