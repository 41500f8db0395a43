"""Two workers against one, on a Python environment, with the workers' start-up included.

Run as `python benchmarks/python_workers.py`. The bar is 1.7x on a job of 10 s or more, and 1x on
smaller ones.
"""

import statistics
import time

import neurula

GENERATIONS = {"tiny": 1, "small": 4, "large": 35}
REPEATS = 3


def seconds(generations, workers):
    began = time.perf_counter()
    neurula.evolve("Pendulum-v1", generations=generations, seed=0, workers=workers)
    return time.perf_counter() - began


def main():
    seconds(2, workers=1)  # Compiles.
    for size, generations in GENERATIONS.items():
        pairs = [(seconds(generations, 1), seconds(generations, 2)) for _ in range(REPEATS)]
        one, two = map(statistics.median, zip(*pairs, strict=True))
        print(f"{size:6} one worker {one:6.2f} s, two {two:6.2f} s: {one / two:.2f}x", flush=True)


if __name__ == "__main__":
    main()
