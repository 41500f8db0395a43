"""`checkpoint.npz`: a run's progress as plain arrays and a JSON header."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurula.core.arrays import Array
from neurula.core.errors import InputError
from neurula.core.networks import Networks, Port
from neurula.experiments.files import check_format, read_arrays, reading, replacing
from neurula.experiments.search import Progress
from neurula.experiments.validation import Candidates, Leader, Standing

VERSION = 1
_COUNTERS = ("generation", "evaluations", "steps", "failures", "stage", "batch", "seconds")


class Checkpoint(NamedTuple):
    progress: Progress
    tables: dict[str, Any]  # The settings that led to it.


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    progress = checkpoint.progress
    (leader, credit, record), finalists = progress.standing, progress.finalists
    assert progress.state is not None
    assert leader is not None
    header = {
        "format": "neurula-checkpoint",
        "version": VERSION,
        "settings": checkpoint.tables,
        "ports": [batch.port._asdict() for batch in finalists.networks],
        "leader": {"generation": leader.generation, "solved": leader.solved},
        **{name: getattr(progress, name) for name in _COUNTERS},
    }
    arrays: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "validation": np.array([credit, record, leader.score]),
        "leader.merits": leader.merits,
        **_candidate_arrays("leader", leader.candidate),
        **_candidate_arrays("finalists", finalists),
        **{f"state.{name}": np.asarray(value) for name, value in progress.state.items()},
    }
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, digest=_digest(arrays), **arrays)


def read_checkpoint(path: Path) -> Checkpoint:
    with reading(path):
        arrays = read_arrays(path)
        header = json.loads(arrays["header"].tobytes()) if "header" in arrays else None
        check_format(header, "checkpoint", VERSION)
        assert header is not None
        if not np.array_equal(arrays.pop("digest"), _digest(arrays)):
            raise InputError("it has been edited: its content does not match its digest.")

        ports = [Port(**port) for port in header["ports"]]
        credit, record, score = arrays["validation"].tolist()
        candidate, merits = _candidates("leader", arrays, ports), arrays["leader.merits"]
        leader = Leader(candidate, merits=merits, score=score, **header["leader"])
        state = {key[6:]: value for key, value in arrays.items() if key.startswith("state.")}
        progress = Progress(
            **{name: header[name] for name in _COUNTERS},
            state=state,
            standing=Standing(leader, credit, record),
            latest=_candidates("finalists", arrays, ports),
        )
        return Checkpoint(progress, header["settings"])


def _candidate_arrays(name: str, candidates: Candidates) -> dict[str, Array]:
    arrays = {f"{name}.genomes": candidates.genomes}
    for task, batch in enumerate(candidates.networks):
        arrays[f"{name}.weights.{task}"], arrays[f"{name}.ids.{task}"] = batch.weights, batch.ids
    return arrays


def _candidates(name: str, arrays: Mapping[str, Array], ports: list[Port]) -> Candidates:
    networks = [
        Networks(arrays[f"{name}.weights.{task}"], port, arrays[f"{name}.ids.{task}"])
        for task, port in enumerate(ports)
    ]
    return Candidates(arrays[f"{name}.genomes"], networks)


def _digest(arrays: Mapping[str, Array]) -> Array:
    """Kernels trust the shapes and indices in a state, so an edit must not go unnoticed."""
    digest = hashlib.sha256()
    for name, values in sorted(arrays.items()):
        digest.update(f"{name} {values.dtype.str} {values.shape}".encode())
        digest.update(np.ascontiguousarray(values).reshape(-1).data)
    return np.frombuffer(digest.digest(), np.uint8)
