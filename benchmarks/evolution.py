"""Time whole generations, runs and commands beside evosax on JAX, and beside one another.

Needs `pip install evosax jax optax`. Both sides may use every core.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box
from timing import compare, heading, median_seconds

import neurula
from neurula.core.interface import Interface

PEER = [sys.executable, str(Path(__file__).parent / "peers" / "evosax_ga.py")]
REPEATS = 3
# Neurons, population, episodes, generations.
MAIN_SIZES = [(10, 100, 1, 1000), (30, 100, 1, 500), (50, 100, 1, 300), (10, 1000, 4, 50)]
OTHER_SIZES = [(7, 37, 3, 500), (21, 333, 1, 200), (200, 100, 1, 20)]


def peer_seconds(task, **job):
    options = [f"--{key}={value}" for key, value in {"repeats": REPEATS, **job}.items()]
    output = subprocess.run([*PEER, task, *options], capture_output=True, check=True).stdout
    return statistics.median(json.loads(output)["seconds"])


def paper_run(generations, neurons=10, population=100, episodes=1, more=None, **choices):
    """Return a job: a whole call of `evolve` with the paper's settings."""
    sizes = {"encoding.neurons": neurons, "algorithm.population": population}
    settings = {**sizes, "run.episodes": episodes, **(more or {})}
    choices = {"task": "Foraging", "encoding": "direct", "preset": "boshy-ruppin", **choices}

    def job(seed, generations=generations):
        return neurula.evolve(generations=generations, seed=seed, settings=settings, **choices)

    job(0, generations=2)  # Compile.
    return job


def generation_seconds(generations, *sizes, **choices):
    """Return the median time of a generation, validation and logging included."""
    job = paper_run(generations, *sizes, **choices)
    return statistics.median(job(seed).seconds for seed in range(REPEATS)) / generations


def in_turns(ours, peer):
    """Return the medians of two timings. They take turns, so that a busy spell hits both."""
    pairs = [(ours(repeat), peer(repeat)) for repeat in range(REPEATS)]
    return [statistics.median(side) for side in zip(*pairs, strict=True)]


def generation_beside_peer(neurons, population, episodes, generations):
    sizes = {"neurons": neurons, "population": population, "episodes": episodes}
    job = paper_run(generations, **sizes)
    return in_turns(
        lambda seed: job(seed).seconds / generations,
        lambda _: (
            peer_seconds("foraging", generations=generations, repeats=1, **sizes) / generations
        ),
    )


def generations_beside_peer():
    for title, sizes, bar in ("main", MAIN_SIZES, 3), ("other", OTHER_SIZES, None):
        heading(f"Foraging GA generation, {title} (neurons, population, episodes)")
        ratios = [compare(str(size[:3]), *generation_beside_peer(*size), bar) for size in sizes]
        print(f"  geometric mean {statistics.geometric_mean(ratios):.2f}x" + "  bar 5x" * bool(bar))


def variants_beside_direct():
    heading("Other generations; the peer is direct on Foraging")
    direct = generation_seconds(3000)
    soce = generation_seconds(3000, encoding="soce")
    compare("SOCE", soce, direct, 0.8)
    for task in "ForagingTwoZone", "ForagingWaitToEat":
        compare(task, generation_seconds(3000, task=task), direct, 0.8)
    compare("switch", generation_seconds(3000, encoding="switch"), direct)
    arena = {"task.size": 100, "task.poison": 2800}
    compare("a 100 x 100 arena", generation_seconds(3000, more=arena), direct)

    job = paper_run(10_000, 50, encoding="soce", more={"encoding.dead_range": 2.0})
    logs = [job(seed).log for seed in range(REPEATS)]
    late = statistics.median(np.diff(log["seconds"][-2000:]).mean() for log in logs)
    left = statistics.median(log["mean_neurons"][-2000:].mean() for log in logs)
    compare(f"SOCE from 50 neurons, {left:.1f} left (peer: SOCE from 10)", late, soce, 0.5)


def whole_jobs_beside_peer():
    heading("Whole jobs")
    paper = {"encoding": "direct", "preset": "boshy-ruppin"}

    def twenty_runs(seed):
        neurula.study("Foraging", runs=20, generations=2000, seed=20 * seed, **paper)

    peer = peer_seconds("foraging", runs=20, generations=200) * 10
    compare("20 runs of 2,000 generations (peer: 10 x 200)", median_seconds(twenty_runs), peer, 6)

    def command(seed):
        options = [f"--{key}={value}" for key, value in {**paper, "seed": seed}.items()]
        ours = [sys.executable, "-m", "neurula", "evolve", "Foraging", "--generations=1000"]
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([*ours, *options], cwd=folder, capture_output=True, check=True)

    peer = median_seconds(lambda _: peer_seconds("foraging", repeats=1))
    compare("command start to exit, 1,000 generations", median_seconds(command), peer, 3)

    pole = {"task.max_episode_steps": 1000, "encoding.activation": "tanh"}
    ours = generation_seconds(200, task="DoublePole", more=pole)
    peer = peer_seconds("pole", generations=200) / 200
    compare("double-pole GA generation, over the first 200", ours, peer, 5)


def policy_beside_numpy():
    heading("policy(observation); the peer is np.tanh(W @ x)")
    rng = np.random.default_rng(0)
    interface = Interface(Box(-1, 1, (6,)), Box(-1, 1, (1,)))
    for neurons, recurrent in (2, True), (10, True), (20, True), (20, False):
        weights = rng.normal(size=(neurons, 7 + neurons)).astype(np.float32)
        if not recurrent:
            weights[1:, 7:] = 0  # One hidden layer.
        port = neurula.Port(6, 1, recurrent=recurrent)
        policy = neurula.Policy(neurula.Networks(weights[None], port), interface)
        names = {"policy": policy, "np": np, "W": weights}
        names |= {"x": np.ones(7 + neurons, np.float32), "observation": np.ones(6, np.float32)}
        ours, peer = (
            statistics.median(timeit.repeat(code, globals=names, number=20_000, repeat=9)) / 20_000
            for code in ("policy(observation)", "np.tanh(W @ x)")
        )
        compare(f"{neurons} neurons, {'recurrent' if recurrent else 'feed-forward'}", ours, peer, 1)


def two_workers_beside_one():
    heading("Two workers on compiled tasks; the peer is one worker")

    def default_run(generations, workers):
        return neurula.evolve("Foraging", generations=generations, seed=0, workers=workers)

    def runs(count, generations, workers):
        choices = {"preset": "boshy-ruppin", "generations": generations, "seed": 0}
        return neurula.study("Foraging", runs=count, workers=workers, **choices)

    for work, job, repeats, bar in [
        ("the default run", lambda workers: default_run(None, workers), 1, 1.7),
        ("a study of 10 runs of the paper's", lambda workers: runs(10, 10_000, workers), 1, 1.7),
        ("a small run: 20 generations", lambda workers: default_run(20, workers), 9, None),
        ("a small study: 4 x 200 generations", lambda workers: runs(4, 200, workers), 9, None),
    ]:
        two, one = (median_seconds(lambda _, job=job, n=n: job(n), repeats) for n in (2, 1))
        compare(work, two, one, bar)


def growth():
    heading("Ten times the work on one core; the peer is 10 x the small job")
    small = generation_seconds(1000, workers=1)
    compare("population 1,000", generation_seconds(100, 10, 1000, workers=1), 10 * small)
    compare("10 episodes", generation_seconds(100, 10, 100, 10, workers=1), 10 * small)
    compare("10,000 generations", generation_seconds(10_000, workers=1) * 10_000, 10_000 * small)


PARTS = [
    generations_beside_peer,
    variants_beside_direct,
    whole_jobs_beside_peer,
    policy_beside_numpy,
    two_workers_beside_one,
    growth,
]

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
