"""The speed of Miller's experiment A and of the defaults, and how often those solve his tasks.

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
# The presets seldom solve the pole. With next to no gravity or push, every network lasts to the
# limit at every epoch, and no state repeats: the most that a solved pole can cost.
UNFALLING = {"task.DoublePole.gravity": 1e-9, "task.DoublePole.max_force": 1e-9}
TIMED = {  # Tasks, settings, preset, generations.
    "miller-a, ball": (*JOBS["ball"], "miller-a", 500),
    "miller-a, pole": (*JOBS["pole"], "miller-a", 100),
    "miller-a, both": (*JOBS["both"], "miller-a", 300),
    "miller-a, both, pole solved": (JOBS["both"][0], UNFALLING, "miller-a", 3),
    "defaults, both": (*JOBS["both"], None, 1000),
}


def _seconds_per_generation(tasks, settings, preset, generations, seed):
    """Return the CPU time of a generation, leaving out the first and the champion's tests."""
    clock = []
    neurula.evolve(
        tasks,
        encoding="developmental",
        preset=preset,
        settings=settings,
        generations=1 + generations,
        seed=seed,
        workers=1,
        callback=lambda _: clock.append(time.process_time()),
    )
    return (clock[-1] - clock[0]) / (len(clock) - 1)


def speed(runs=5):
    for name, job in TIMED.items():
        times = [_seconds_per_generation(*job, FIRST_SEED + run) for run in range(runs)]
        print(
            f"{name}: median {duration(statistics.median(times))} of CPU a generation, "
            f"from {duration(min(times))} to {duration(max(times))}",
            "(bar: 3 ms)" * (name == "miller-a, ball"),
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
