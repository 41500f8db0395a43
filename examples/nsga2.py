"""Trade a forager's score against its number of neurons, with DEAP's NSGA-II."""

import random

from deap import algorithms, tools

import neurula

# From random genomes the smallest brains would take over, since at first none scores anything.
settings = {
    "encoding.name": "switch",  # Its genes turn neurons on and off.
    "algorithm.selection": "tournament",
    "run.episodes": 32,
}
shared = {"preset": "boshy-ruppin", "settings": settings}
neurula.evolve("Foraging", generations=500, seed=0, **shared).champion.save("large.json")

random.seed(0)
toolbox = neurula.make_toolbox(
    start="large.json",
    objectives=("fitness", "neurons"),  # With these, `select` is `tools.selNSGA2`.
    **shared,
)
population = toolbox.population(n=60)
for _ in range(30):
    toolbox.resample(population)
    algorithms.eaMuPlusLambda(population, toolbox, 60, 60, 0.2, 0.8, ngen=10, verbose=False)

front = tools.sortNondominated(population, len(population), first_front_only=True)[0]
by_size = {int(individual.fitness.values[1]): individual for individual in front}
print("neurons  training  unseen")
for neurons, individual in sorted(by_size.items()):
    unseen = toolbox.champion(individual).controller().held_out.score
    print(f"{neurons:7}  {individual.fitness.values[0]:8.3f}  {unseen:6.3f}")
