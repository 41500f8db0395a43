"""Time the contribution analysis, the distortion factor and whole reports, on one core.

Run as `python benchmarks/analysis.py`.
"""

import dataclasses
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from timing import duration, median_seconds

import neurula
from neurula.analysis import contributions, plot_learning, similarity_distortion
from neurula.experiments.log import Log

BAR_SECONDS = 3  # For 10 neurons on 200 episodes.


def evolve(task, encoding, generations):
    return neurula.evolve(task, encoding=encoding, generations=generations, seed=1000, workers=1)


def show(work, seconds, remark=""):
    print(f"  {work:52}{duration(seconds):>10}  {remark}".rstrip(), flush=True)


def time_contributions(neurons, episodes=None):
    result = evolve("Foraging", neurula.Direct(neurons=neurons), 20)
    task, network = result.settings.tasks[0], result.champion.controller().network
    tracemalloc.start()
    found = contributions(task, network, episodes=episodes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds = median_seconds(
        lambda seed: contributions(task, network, episodes=episodes, seed=seed)
    )
    method = "exact" if found.exact else f"{found.orderings} orderings"
    remark = f"{peak / 1e6:.0f} MB"
    if episodes:
        remark += f"; bar {BAR_SECONDS} s{' MISSED' * (seconds > BAR_SECONDS)}"
    show(f"{found.players} neurons, {found.episodes} episodes, {method}", seconds, remark)


def time_report(name, result, page):
    seconds = median_seconds(lambda _: neurula.analyze(result, page, workers=1))
    show(name, seconds, f"{page.stat().st_size / 1e6:.1f} MB")


def main():
    print("Contributions on Foraging, and peak memory")
    time_contributions(10, episodes=200)
    for neurons in (14, 50):
        time_contributions(neurons)

    print("Reports, and their size")
    forager = evolve("Foraging", "soce", 200)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        time_report("Foraging, SOCE", forager, page)
        time_report("DoublePole, direct", evolve("DoublePole", "direct", 200), page)

    print("Parts")
    encoding, ports = forager.settings.encoding, forager.settings.ports
    genomes = encoding.sample(100, ports, np.random.default_rng(0))
    seconds = median_seconds(lambda _: similarity_distortion(encoding, genomes, ports))
    show("Distortion of 100 genomes, 1,000 mutations each", seconds)
    rows = np.tile(forager.log.values, 1000)
    long_run = dataclasses.replace(forager, log=Log(forager.log.columns, rows))
    seconds = median_seconds(lambda _: plot_learning(long_run)._repr_svg_())
    show("The learning curve of 200,000 generations", seconds)


if __name__ == "__main__":
    main()
