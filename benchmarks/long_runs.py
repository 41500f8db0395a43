"""What runs cost over time: memory, checkpoints, start-up, interruptions and parallel studies.

Run `python benchmarks/long_runs.py` for all of it, or name parts, such as `kills study`.
It needs Linux or macOS.
"""

import contextlib
import csv
import functools
import gc
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import neurula
from neurula.experiments.checkpoint import read_checkpoint
from neurula.experiments.run import Run

SEED = 1000
NEURULA = [sys.executable, "-m", "neurula"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# Generations about as quick as they come, so that whatever each one costs besides stands out.
TINY = {"algorithm.population": 10}
PRESET = "boshy-ruppin"
forage = functools.partial(neurula.evolve, "Foraging", preset=PRESET, seed=SEED)


def megabytes():
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6


def start(*words, **options):
    return subprocess.Popen([*NEURULA, *map(str, words)], **QUIET, **options)


def usage(*command):
    """Run a command, and return the resources that it used."""
    _, status, used = os.wait4(subprocess.Popen(list(map(str, command)), **QUIET).pid, 0)
    assert status == 0, command
    return used


def cpu_seconds(*command, repeats=1):
    """Return the least CPU time of a command."""
    runs = (usage(*command) for _ in range(repeats))
    return min(used.ru_utime + used.ru_stime for used in runs)


def generation(folder):
    path = Path(folder, "checkpoint.npz")
    return read_checkpoint(path).progress.generation if path.exists() else 0


def outcome(folder):
    with Path(folder, "log.csv").open() as file:
        log = [{**row, "seconds": None} for row in csv.DictReader(file)]
    return log, Path(folder, "champion.json").read_text()


def memory():
    used = {}

    def watch(generation):
        if generation.number % 20_000 == 0:
            used[generation.number] = megabytes()

    result = forage(generations=200_000, out="long", settings=TINY, callback=watch)
    # The median shows a leak. The total also has a jump wherever the allocator moved the log.
    growth, rows = np.diff(list(used.values())), 20_000 * len(result.log.columns) * 8 / 1e6
    print(
        f"Memory per 20,000 generations: a median of {np.median(growth):+.2f} MB, of which the "
        f"log's rows are {rows:.2f}; {growth.sum():+.1f} MB from 20,000 to 200,000"
    )
    taken = cpu_seconds(*NEURULA, "resume", "long", "--generations", 200_001)
    print(f"Resuming those 200,000 generations for one more: {taken:.1f} s of CPU")
    del result
    for task in ("Foraging", "CartPole-v1"):
        for run in range(1, 201):
            short = {**TINY, "run.validation_episodes": 4, "run.test_episodes": 4}
            given = {"preset": PRESET, "settings": short, "out": f"{task}{run}"}
            neurula.evolve(task, generations=2, seed=SEED + run, **given)
            if run in (20, 200):
                used[run] = megabytes()
        print(f"Short runs 20 to 200 of {task}: {used[200] - used[20]:+.1f} MB")


def checkpoints():
    """Time the saves themselves: the gap between two whole runs is smaller than their noise."""
    spent, save = [], Run.save

    def timed_save(run):
        began = time.perf_counter()
        save(run)
        spent.append(time.perf_counter() - began)

    Run.save = timed_save
    for name, preset, settings in (
        ("the default run", None, {}),
        ("10 genomes", PRESET, TINY),
        ("2,000 genomes", PRESET, {"algorithm.population": 2000}),
        ("2,000 of 50 neurons", PRESET, {"algorithm.population": 2000, "encoding.neurons": 50}),
    ):
        spent.clear()
        settings = {**settings, "run.max_seconds": 11, "run.generations": None}
        result = forage(preset=preset, settings=settings, out=name)
        print(f"Checkpoints and log of {name}: {sum(spent) / result.seconds:.2%} of its time")
    Run.save = save


def peak():
    used = usage(*NEURULA, "evolve", "Foraging", "--seed", SEED)
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"Peak memory of the default run: {used.ru_maxrss * unit / 1e6:.0f} MB")


def startup():
    base = cpu_seconds(sys.executable, "-c", "import gymnasium", repeats=5)
    for name, command in (
        ("import neurula", ("-c", "import neurula")),
        ("neurula --help", ("-m", "neurula", "--help")),
    ):
        extra = cpu_seconds(sys.executable, *command, repeats=5) - base
        print(f"{name}: {extra:+.2f} s of CPU over import gymnasium ({base:.2f} s)")


def kills():
    """Kill one run 20 times. It saves every generation, so that kills tend to land in a save.

    Every other kill comes sooner, once `resume` has begun to change the folder.
    """
    chance, settings = random.Random(SEED), {**TINY, "run.checkpoint_seconds": 0}
    forage(generations=1, settings=settings, out="killed")
    same = 0
    for kill in range(20):
        before, process = generation("killed"), start("resume", "killed", "--generations", 10**7)
        while Path("killed/champion.json").exists() if kill % 2 else generation("killed") == before:
            assert process.poll() is None
            time.sleep(0.01)
        time.sleep(chance.uniform(0, 0.3))
        process.kill()
        process.wait()
        total = generation("killed") + 5
        neurula.resume("killed", generations=total)
        forage(generations=total, settings=TINY, out=f"whole{kill}")
        same += outcome("killed") == outcome(f"whole{kill}")
    print(f"Resumed to the uninterrupted log and champion after {same} of 20 kills")


def signals():
    """Signal the whole process group, as a terminal does, at random moments after the start."""
    chance = random.Random(SEED)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would ignore it.
    for name, words, latest in (
        ("a run", (), 4),
        ("a study", ("--runs", 8), 6),
        ("a first run, compiling", (), 8),
    ):
        waits, statuses = [], set()
        for number in (signal.SIGINT, signal.SIGTERM) * 3:
            cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")} if "compiling" in name else {}
            options = {"env": {**os.environ, **cache}, "start_new_session": True}
            process = start("evolve", "Foraging", "--generations", 10**6, *words, **options)
            time.sleep(chance.uniform(1, latest))
            began = time.perf_counter()
            os.killpg(process.pid, number)
            statuses.add(process.wait())
            waits.append(time.perf_counter() - began)
        print(f"Signals to {name}: ended within {max(waits):.2f} s, with status {statuses}")


def study():
    for runs, generations in ((4, 100), (3, 4000), (12, 1000)):
        arguments = {"runs": runs, "generations": generations, "seed": SEED, "preset": PRESET}
        arguments["settings"] = {"run.episodes": 8}
        times = []
        for workers in (1, 2):
            call = json.dumps({**arguments, "workers": workers, "out": f"{runs}-on-{workers}"})
            script = (
                "import neurula, time; neurula.evolve('Foraging', generations=3, workers=1); "
                f"began = time.perf_counter(); neurula.study('Foraging', **{call}); "
                "print(time.perf_counter() - began)"
            )
            times.append(float(subprocess.check_output([sys.executable, "-c", script])))
        print(
            f"{runs} runs of {generations} generations: {times[0]:.2f} s on one worker, "
            f"{times[1]:.2f} s on two ({times[0] / times[1]:.2f} times as fast)"
        )


PARTS = {
    part.__name__: part for part in (startup, peak, checkpoints, memory, kills, signals, study)
}

if __name__ == "__main__":
    if len(sys.argv) == 2:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            start("evolve", "Foraging", "--generations", 3).wait()  # No part pays for compiling.
            PARTS[sys.argv[1]]()
    else:  # A process each, or memory that one part freed would hide the growth of the next.
        for name in sys.argv[1:] or PARTS:
            subprocess.run([sys.executable, __file__, name], check=True)
