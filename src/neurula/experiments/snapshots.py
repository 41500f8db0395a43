"""Whole generations, kept along a run: `snapshots/GENERATION.npz`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.experiments.files import read_arrays, reading, replacing, writing

FOLDER = "snapshots"


class Snapshot(NamedTuple):
    """One generation's population, a row per genome."""

    genomes: Array
    fitness: Array


def is_kept(generation: int, every: int | None) -> bool:
    return every is not None and (generation == 1 or generation % every == 0)


class SavedSnapshots(Mapping[int, Snapshot]):
    """A run folder's snapshots by generation, each read when it is asked for."""

    def __init__(self, run: Path, every: int | None, generations: int) -> None:
        self._run = run
        kept = sorted({1, *range(every, generations + 1, every)}) if every else []
        self._generations = dict.fromkeys(kept)

    def __getitem__(self, generation: int) -> Snapshot:
        if generation not in self._generations:
            raise KeyError(generation)
        path = _path(self._run, int(generation))
        with reading(path):
            return Snapshot(**read_arrays(path))

    def __iter__(self) -> Iterator[int]:
        return iter(self._generations)

    def __len__(self) -> int:
        return len(self._generations)


def write_snapshot(run: Path, generation: int, snapshot: Snapshot) -> None:
    with writing(run / FOLDER):
        (run / FOLDER).mkdir(exist_ok=True)
    with replacing(_path(run, generation)) as file:
        np.savez(file, allow_pickle=False, **snapshot._asdict())


def remove_snapshots_after(run: Path, generation: int) -> None:
    """Remove what a killed process wrote past its last checkpoint."""
    for path in (run / FOLDER).glob("*.npz"):
        if path.stem.isdecimal() and int(path.stem) > generation:
            path.unlink()


def _path(run: Path, generation: int) -> Path:
    return run / FOLDER / f"{generation:08}.npz"
