"""Time the commands from start to exit on the default run, and find their peak memory.

Run as `python benchmarks/commands.py`, on Linux.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import duration

REPEATS = 3


def measure(line, folder):
    """Return a command's seconds and peak megabytes. Its kernel cache is in `folder`."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "neurula", *line.split()],
        cwd=folder,
        env={**os.environ, "NUMBA_CACHE_DIR": f"{folder}/cache"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"neurula {line} failed.")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def show(title, lines, folder):
    seconds, megabytes = zip(*(measure(line, folder) for line in lines), strict=True)
    print(f"  {title:52}{duration(statistics.median(seconds)):>10}{max(megabytes):7.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show("evolve Foraging, the first time", ["evolve Foraging --seed 1000 --out run"], scratch)
        for encoding in "soce", "direct":
            line = f"evolve Foraging --encoding {encoding}"
            measure(f"{line} --generations 2", scratch)  # Compile.
            show(line, [f"{line} --seed {1000 + run}" for run in range(REPEATS)], scratch)
        # A child's peak memory starts from its parent's, so the parent does not load the run.
        lines = len(Path(scratch, "run/log.csv").read_text().splitlines())
        totals = range(lines, lines + REPEATS)
        show("resume, for a generation", [f"resume run --generations {n}" for n in totals], scratch)
        for line in "analyze run", "replay run", "export run --format c", "--help":
            show(f"{line}, the first time", [line], scratch)
            show(line, [line] * REPEATS, scratch)
