"""The fastest peer known: evosax's GA, with the task and the whole run compiled by JAX.

Needs `pip install evosax jax optax`. Prints one JSON line; compilation is timed apart.
"""

import argparse
import json
import time

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import SimpleGA

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("task", choices=["foraging", "pole"])
for option, default in [
    ("neurons", 10),
    ("population", 100),
    ("episodes", 1),
    ("generations", 1000),
    ("runs", 1),  # More than one are batched by vmap.
    ("repeats", 1),
]:
    parser.add_argument(f"--{option}", type=int, default=default)
job = parser.parse_args()

SIDE, STEPS = 32, 150  # 30 x 30 cells inside a wall
EMPTY, FOOD, POISON, WALL = range(4)
AHEAD = jnp.array([SIDE, 1, -SIDE, -1])
SEEN = jnp.array([0.0, 1.0, 1.0, -1.0])
CELLS = jnp.array([y * SIDE + x for y in range(1, 31) for x in range(1, 31)])
ZONE = jnp.array([y * SIDE + x for y in range(1, 11) for x in range(1, 11)])


def new_arena(key):
    k_food, k_poison, k_cell, k_heading, k_smell = jax.random.split(key, 5)
    grid = jnp.full(SIDE * SIDE, WALL, jnp.int8).at[CELLS].set(EMPTY)
    grid = grid.at[jax.random.permutation(k_food, ZONE)[:30]].set(FOOD)
    draw = jnp.where(grid[CELLS] == FOOD, -1.0, jax.random.uniform(k_poison, CELLS.shape))
    grid = grid.at[CELLS[jax.lax.top_k(draw, 250)[1]]].set(POISON)
    smells = jax.random.rademacher(k_smell, (STEPS,), jnp.float32)
    return grid, jax.random.choice(k_cell, CELLS), jax.random.randint(k_heading, (), 0, 4), smells


def lifetime(weights, arena):
    grid, cell, heading, smells = arena

    def step(carry, noise):
        grid, cell, heading, fired, score = carry
        front, side = cell + AHEAD[heading], AHEAD[(heading + 1) % 4]
        view = grid[jnp.stack([cell, front - side, front, front + side])]
        worth = (view[0] == FOOD) * 1.0 - (view[0] == POISON)
        inputs = jnp.concatenate([SEEN[view], jnp.where(worth == 0, noise, worth)[None], fired])
        fired = (weights @ inputs > 0).astype(jnp.float32)
        forward, turn = fired[0] > 0, (fired[2] - fired[1]).astype(jnp.int32)
        eats = (fired[3] > 0) & ~forward & (turn == 0)
        grid = grid.at[cell].set(jnp.where(eats, EMPTY, view[0]))
        heading = (heading + turn) % 4
        target = cell + AHEAD[heading]
        cell = jnp.where(forward & (grid[target] != WALL), target, cell)
        return (grid, cell, heading, fired, score + eats * worth), None

    start = (grid, cell, heading, jnp.zeros(job.neurons), 0.0)
    return jax.lax.scan(step, start, smells)[0][-1] / 30


def score_foraging(population, key):
    arenas = jax.vmap(new_arena)(jax.random.split(key, job.episodes))
    return jax.vmap(jax.vmap(lifetime, (None, 0)), (0, None))(population, arenas).mean(1)


POLE_STEPS, MASSES, HALF_LENGTHS = 1000, (0.1, 0.01), (0.5, 0.05)
UNITS = jnp.array([4.8, 2, 0.52, 2, 0.52, 2])


def pole_rates(state, force):
    _, speed, *poles = state
    push, inertia, terms = force - 5e-4 * jnp.sign(speed), 1.0, []
    for angle, spin, mass, half in zip(poles[::2], poles[1::2], MASSES, HALF_LENGTHS, strict=True):
        sine, cosine = jnp.sin(angle), jnp.cos(angle)
        pull = 2e-6 * spin / (mass * half) - 9.8 * sine
        push += mass * half * spin**2 * sine + 0.75 * mass * cosine * pull
        inertia += mass * (1 - 0.75 * cosine**2)
        terms.append((spin, cosine, pull, half))
    rates = [speed, push / inertia]
    for spin, cosine, pull, half in terms:
        rates += [spin, -0.75 * (rates[1] * cosine + pull) / half]
    return jnp.stack(rates)


def pole_step(state, force):
    for _ in range(2):
        first = pole_rates(state, force)
        second = pole_rates(state + 0.005 * first, force)
        third = pole_rates(state + 0.005 * second, force)
        fourth = pole_rates(state + 0.01 * third, force)
        state += 0.01 / 6 * (first + 2 * second + 2 * third + fourth)
    return state


def score_pole(population, key):
    """Step the population together in float32, and stop as soon as every pole is down."""

    def step(carry):
        count, state, fired, up, survived = carry
        inputs = jnp.concatenate([state.T / UNITS, fired], axis=1)
        fired = jnp.tanh(jnp.einsum("pij,pj->pi", population, inputs))
        state = jnp.where(up, pole_step(state, 10 * fired[:, 0]), state)
        up &= (abs(state[0]) <= 2.4) & (abs(state[2::2]).max(0) <= jnp.radians(36))
        return count + 1, state, fired, up, survived + up

    size = job.population
    state = jnp.zeros((6, size)).at[2].set(0.07)
    start = 0, state, jnp.zeros((size, job.neurons)), jnp.ones(size, bool), jnp.zeros(size)
    return jax.lax.while_loop(lambda c: (c[0] < POLE_STEPS) & c[3].any(), step, start)[-1]


score, inputs = {"foraging": (score_foraging, 5), "pole": (score_pole, 6)}[job.task]
shape = job.neurons, job.neurons + inputs
ga = SimpleGA(job.population, jnp.zeros(shape), optax.constant_schedule(0.05))
ga.elite_ratio = 0.1
params = ga.default_params.replace(crossover_rate=0.04)


def run(key):
    def generation(state, key):
        k_ask, k_score, k_tell = jax.random.split(key, 3)
        population, state = ga.ask(k_ask, state, params)
        fitness = score(population, k_score)
        return ga.tell(k_tell, population, -fitness, state, params)[0], fitness.mean()

    k_first, k_run = jax.random.split(key)
    first = jax.random.uniform(k_first, (job.population, *shape), minval=-1)
    state = ga.init(k_first, first, -score(first, k_first), params)
    return jax.lax.scan(generation, state, jax.random.split(k_run, job.generations))[1]


def keys(seed):
    key = jax.random.key(seed)
    return key if job.runs == 1 else jax.random.split(key, job.runs)


began = time.perf_counter()
compiled = jax.jit(run if job.runs == 1 else jax.vmap(run)).lower(keys(0)).compile()
report = {"compile_seconds": time.perf_counter() - began, "seconds": [], "mean_fitness": []}
for seed in range(job.repeats):
    key, began = keys(seed), time.perf_counter()
    means = compiled(key).block_until_ready()
    report["seconds"].append(time.perf_counter() - began)
    report["mean_fitness"].append(means.mean().item())
print(json.dumps(report))
