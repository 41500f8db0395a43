"""Count the evaluations that `cma` needs to balance the double pole, with its default settings.

Run as `python benchmarks/cma_double_pole.py [FIRST_SEED]`. The bar is a mean of at most 290.
"""

import statistics
import sys

import neurula

FIRST_SEED, RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000, 50

print("velocities  solved  mean  standard error  median  worst")
for velocities in (True, False):
    results = [
        neurula.evolve(
            "DoublePole",
            encoding="direct",
            algorithm="cma",
            seed=seed,
            settings={"task.velocities": velocities},
            workers=1,
        )
        for seed in range(FIRST_SEED, FIRST_SEED + RUNS)
    ]
    counts = [result.evaluations for result in results]
    print(
        f"{velocities!s:10}  {sum(result.solved for result in results):3}/{RUNS}  "
        f"{statistics.mean(counts):4.0f}  {statistics.stdev(counts) / RUNS**0.5:14.0f}  "
        f"{statistics.median(counts):6.0f}  {max(counts):5}"
    )
