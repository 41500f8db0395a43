"""Time `export` on small and large networks, the files that it writes, and `replay`.

Run as `python benchmarks/shipping.py`. It needs a C compiler called `cc`. Times are CPU time.
"""

import runpy
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import Image

import neurula

STEPPER = """
#include <stdio.h>
#include <time.h>
#include "controller.h"
int main(void)
{
    foraging_state state;
    float observation[FORAGING_INPUTS] = {0};
    int32_t action[FORAGING_ACTIONS];
    long steps = 10 + 100000000 / (FORAGING_SIGNALS * FORAGING_NEURONS);
    clock_t began = clock();
    foraging_reset(&state);
    for (long step = 0; step < steps; step++) {
        observation[step % FORAGING_INPUTS] = step % 3 - 1;
        foraging_step(&state, observation, action);
    }
    printf("%g %d", (double)(clock() - began) / CLOCKS_PER_SEC / steps, action[0]);
    return 0;
}
"""


def timed(work, *arguments):
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def exports(folder, neurons):
    brief = {"algorithm.population": 2, "run.validation_episodes": 2, "run.test_episodes": 2}
    encoding = neurula.Direct(neurons=neurons)
    neurula.evolve("Foraging", encoding=encoding, generations=1, seed=0, settings=brief, out=folder)

    header, seconds = timed(neurula.export, folder, "c")
    (folder / "main.c").write_text(STEPPER)
    subprocess.run(["cc", "-O2", "main.c", "-o", "main"], cwd=folder, check=True)
    step = float(subprocess.check_output([folder / "main"]).split()[0])
    print_export(neurons, header, seconds, step)

    module, seconds = timed(neurula.export, folder, "python")
    controller, steps = runpy.run_path(str(module))["Controller"](), 1 + 100_000 // neurons**2
    _, stepping = timed(lambda: [controller([1, 0, -1, 0, 1]) for _ in range(steps)])
    print_export(neurons, module, seconds, stepping / steps)


def print_export(neurons, path, seconds, step):
    print(
        f"{neurons:>4} neurons, {path.name:<13} written in {seconds:5.2f} s, "
        f"{path.stat().st_size / 1000:>8,.0f} kB, {step * 1e6:>10,.2f} us a step"
    )


def replays(folder, task, **settings):
    neurula.evolve(task, seed=1000, out=folder, **settings)
    (path, outcomes), seconds = timed(neurula.replay, folder)
    (outcome,) = outcomes.values()
    with Image.open(path) as gif:
        print(
            f"{task}: {outcome.steps:,} steps as {gif.n_frames} frames, "
            f"{path.stat().st_size / 1000:,.0f} kB, in {seconds:.1f} s"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in 4, 50, 200, 1000:
            exports(Path(scratch, str(size)), size)
        replays(Path(scratch, "forager"), "Foraging", generations=500)
        replays(Path(scratch, "pole"), "DoublePole", encoding="direct")
