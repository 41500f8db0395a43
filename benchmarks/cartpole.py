"""Steps per second of whole generations on CartPole-v1, beside EvoTorch's GymNE and neat-python.

Run as `python benchmarks/cartpole.py [--workers N]`, after `pip install evotorch neat-python`.
All have a population of 100 and two episodes per genome. Start-up and the first generations,
whose episodes are short, are left out for all. The peers get their quickest network, with no
hidden neurons at the start, against our six.
By default we step CartPole's own vector form; "plain form" is what other environments would get.

With one worker, times are CPU seconds. With more, we and neat-python use our own processes. GymNE
would start Ray, which contacts cloud metadata addresses, so it runs on one core and is credited
with perfect scaling instead.
"""

import argparse
import logging
import statistics
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import neat
import torch
from evotorch.algorithms import SNES
from evotorch.neuroevolution import GymNE

from neurula.experiments.pools import open_workers, usable_cores
from neurula.experiments.resolve import resolve
from neurula.experiments.search import Search

ID, POPULATION, EPISODES = "CartPole-v1", 100, 2
WARM_UP_GENERATIONS, REPEATS, BAR = 6, 7, 2

NEAT_CONFIG = f"""
[NEAT]
pop_size = {POPULATION}
fitness_criterion = max
fitness_threshold = 500
no_fitness_termination = True
reset_on_extinction = True
seed = 0
[DefaultGenome]
num_inputs = 4
num_outputs = 1
num_hidden = 0
feed_forward = True
initial_connection = full_direct
single_structural_mutation = False
structural_mutation_surer = default
activation_default = tanh
activation_options = tanh
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
compatibility_disjoint_coefficient = 1
compatibility_weight_coefficient = 0.5
conn_add_prob = 0.2
conn_delete_prob = 0.2
node_add_prob = 0.1
node_delete_prob = 0.1
enabled_default = True
enabled_mutate_rate = 0.01
enabled_rate_to_true_add = 0
enabled_rate_to_false_add = 0
{{genes}}
[DefaultSpeciesSet]
compatibility_threshold = 3
[DefaultStagnation]
species_fitness_func = max
max_stagnation = 20
species_elitism = 2
[DefaultReproduction]
elitism = 2
survival_threshold = 0.2
min_species_size = 2
"""
NEAT_GENE = """
{0}_init_mean = {1}
{0}_init_stdev = {2}
{0}_init_type = gaussian
{0}_replace_rate = {3}
{0}_mutate_rate = {4}
{0}_mutate_power = 0.5
{0}_max_value = 30
{0}_min_value = -30
"""
NEAT_GENES = [("weight", 0, 1, 0.1, 0.8), ("bias", 0, 1, 0.1, 0.7), ("response", 1, 0, 0, 0)]
ENV = gym.make(ID)


def ours(workers, vector_form):
    """Yield the steps of one generation after another."""
    changes = {"algorithm.population": POPULATION, "run.episodes": EPISODES}
    changes["task.vector_form"] = vector_form
    settings = resolve(ID, seed=0, settings=changes, stop_when_solved=False).calibrated()
    with open_workers(workers) as pool:
        search = Search(settings, workers=pool)
        while True:
            before = search.progress.steps  # Validation takes time too, but its steps do not count.
            search.run(0)
            yield search.progress.steps - before


def gym_ne(workers):
    """Yield the steps that `workers` cores would take in the time that this one does."""
    logging.getLogger("evotorch").setLevel(logging.ERROR)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    problem = GymNE(ID, "Linear(obs_length, act_length)", num_episodes=EPISODES, num_actors=None)
    searcher = SNES(problem, popsize=POPULATION, stdev_init=1.0)
    while True:
        before = problem.interaction_count
        searcher.step()
        yield workers * (problem.interaction_count - before)


def neat_fitness(genome, config):
    """Return the steps that the genome lasts, which on CartPole are its return."""
    network, steps = neat.nn.FeedForwardNetwork.create(genome, config), 0
    for _ in range(EPISODES):
        observation, _ = ENV.reset()
        ended = False
        while not ended:
            action = int(network.activate(observation.tolist())[0] > 0)
            observation, _, terminated, truncated, _ = ENV.step(action)
            steps, ended = steps + 1, terminated or truncated
    return steps


def neat_python(workers):
    genes = "".join(NEAT_GENE.format(*gene) for gene in NEAT_GENES)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(NEAT_CONFIG.format(genes=genes))
        parts = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        population = neat.Population(neat.Config(neat.DefaultGenome, *parts, str(path)))
    parallel = neat.ParallelEvaluator(workers, neat_fitness) if workers > 1 else None
    steps = []

    def evaluate(genomes, config):
        if parallel:
            parallel.evaluate(genomes, config)
        else:
            for _, genome in genomes:
                genome.fitness = neat_fitness(genome, config)
        steps.append(sum(genome.fitness for _, genome in genomes))

    while True:
        population.run(evaluate, 1)
        yield steps.pop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=usable_cores())
    workers = parser.parse_args().workers
    clock = time.process_time if workers == 1 else time.perf_counter
    runs = {
        "neat-python": neat_python(workers),
        "GymNE": gym_ne(workers),
        "neurula, plain form": ours(workers, vector_form=False),
        "neurula": ours(workers, vector_form=True),
    }
    rates = {name: [] for name in runs}
    for _ in range(WARM_UP_GENERATIONS + REPEATS):
        for name, generations in runs.items():  # In turns, so that a busy spell hits all alike.
            began = clock()
            rates[name].append(next(generations) / (clock() - began))
    for generations in runs.values():
        generations.close()

    medians = {name: statistics.median(own[-REPEATS:]) for name, own in rates.items()}
    print(f"{workers} worker(s){'steps/s':>20}{'over neat-python':>18}{'over GymNE':>12}")
    for name, rate in medians.items():
        neat_ratio, gym_ne_ratio = rate / medians["neat-python"], rate / medians["GymNE"]
        print(f"{name:20}{rate:>11,.0f}{neat_ratio:>17.2f}x{gym_ne_ratio:>11.2f}x")
    is_met = medians["neurula"] >= BAR * max(medians["neat-python"], medians["GymNE"])
    print(f"The bar of {BAR}x is {'met' if is_met else 'MISSED'}.")


if __name__ == "__main__":
    main()
