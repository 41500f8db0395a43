"""Helpers for tests of run folders and of the command line."""

import csv
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

# A noisy task, kept small. Validation, and so the state behind it, comes up in most generations.
SMALL = {
    "algorithm.population": 12,
    "run.episodes": 1,
    "run.validation_episodes": 16,
    "run.validation_share": 0.5,
    "run.test_episodes": 20,
}
# On top of the preset boshy-ruppin, these give a forager that eats within 100 generations.
LEARNER = {"run.episodes": 8, "algorithm.selection": "tournament", "encoding.dead_range": 1.0}


def flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def start(*words, **options):
    """Start `neurula` in a process of its own."""
    command = [sys.executable, "-m", "neurula", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, **pipes, **options)


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def outcome(folder):
    """Return all that a run folder holds, times aside."""
    folder = Path(folder)
    with (folder / "log.csv").open() as file:
        log = [{**row, "seconds": None} for row in csv.DictReader(file)]
    snapshots = {}
    for path in folder.glob("snapshots/*.npz"):
        with np.load(path) as arrays:
            snapshots[path.name] = arrays["genomes"].tobytes(), arrays["fitness"].tobytes()
    return log, (folder / "champion.json").read_text(), snapshots


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
