"""The speed of Miller's experiment A, and how often the defaults solve his two tasks.

    python benchmarks/developmental.py [speed] [developmental] [direct] [soce] [switch]

With no argument it runs them all. The defaults were tuned on seeds below 1000.
"""

import statistics
import sys
import time

from timing import duration

import neurula

FIRST_SEED = 1000
BUDGET = {"run.max_evaluations": 100_000}
JOBS = {
    "ball": (["BallThrow"], {}),
    "pole": (["DoublePole"], {}),
    "both": (["BallThrow", "DoublePole"], {}),
    "pole without velocities": (["DoublePole"], {"task.velocities": False}),
}


def speed(runs=8, generations=1000):
    for job in ("ball", "pole", "both"):
        options = {"task": JOBS[job][0], "preset": "miller-a", "workers": 1}
        neurula.evolve(**options, generations=2, seed=0)  # Compile first.
        times = []
        for seed in range(FIRST_SEED, FIRST_SEED + runs):
            began = time.process_time()
            neurula.evolve(**options, generations=generations, seed=seed)
            times.append((time.process_time() - began) / generations)
        print(
            f"miller-a, {job}: median {duration(statistics.median(times))} of CPU a generation, "
            f"from {duration(min(times))} to {duration(max(times))}",
            "(bar: 3 ms)" * (job == "ball"),
            flush=True,
        )


def successes(encoding):
    for job, (tasks, settings) in JOBS.items():
        runs = 40 if (encoding, job) == ("developmental", "both") else 20
        options = {"encoding": encoding, "settings": BUDGET | settings, "workers": 1}
        results = [neurula.evolve(tasks, **options, seed=FIRST_SEED + run) for run in range(runs)]
        evaluations, neurons, seconds = (
            statistics.median(getattr(result, figure) for result in results)
            for figure in ("evaluations", "neurons", "seconds")
        )
        print(
            f"{encoding}, {job}: solved {sum(result.solved for result in results)} of {runs}; "
            f"median {evaluations:,.0f} evaluations, {neurons:g} neurons, {duration(seconds)}",
            flush=True,
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "developmental", "direct", "soce", "switch"]:
        speed() if part == "speed" else successes(part)
