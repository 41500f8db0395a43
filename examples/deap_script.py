"""Evolve a forager in DEAP's own `eaSimple`, with one stock operator, and save the best."""

import random

import numpy as np
from deap import algorithms, tools

import neurula

random.seed(0)
toolbox = neurula.make_toolbox(
    "Foraging", encoding="direct", preset="boshy-ruppin", settings={"run.episodes": 16}
)
toolbox.register("select", tools.selTournament, tournsize=5)

stats = tools.Statistics(lambda individual: individual.fitness.values[0])
stats.register("mean", np.mean)
population = toolbox.population(n=100)

for lap in range(1, 31):
    toolbox.resample(population)  # Fresh arenas, or the search would learn those 16 by heart.
    hall_of_fame = tools.HallOfFame(1)  # Fitness compares only on the same arenas.
    population, logbook = algorithms.eaSimple(
        population, toolbox, 0.5, 0.9, ngen=10, stats=stats, halloffame=hall_of_fame, verbose=False
    )
    if lap % 5 == 0:
        print(f"generation {10 * lap}: mean fitness {logbook[-1]['mean']:.3f}")

champion = toolbox.save(hall_of_fame[0], "forager.json")
print(f"The best scores {hall_of_fame[0].fitness.values[0]:.3f} on its training arenas,")
print(f"and {champion.controller().held_out.score:.3f} on unseen ones. It is in forager.json.")
