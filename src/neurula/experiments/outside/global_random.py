"""The global generators of `random` and `numpy.random`, which users' code often draws from."""
# ruff: noqa: NPY002

import contextlib
import random
from collections.abc import Iterator

import numpy as np

UNUSED_SEED = 2**32 - 1  # No episode has it.
_FIRST_DRAWS = random.Random(UNUSED_SEED).random(), np.random.RandomState(UNUSED_SEED).random()


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextlib.contextmanager
def borrowed_generators(seed: int = UNUSED_SEED) -> Iterator[None]:
    """Seed both generators, and afterwards put them back as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state(legacy=False)
    try:
        seed_generators(seed)
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def generators_were_used() -> bool:
    """Return whether either has been drawn from or seeded since it was given `UNUSED_SEED`."""
    return (random.random(), np.random.random()) != _FIRST_DRAWS
