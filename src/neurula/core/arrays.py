"""The array type of our annotations, and arrays that start on a cache line."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurula.core.jit import kernel

Array = NDArray[Any]
CACHE_LINE = 64


@kernel
def aligned_zeros(size: int, dtype: Any) -> Array:
    """Return flat zeros that start on a cache line: a vector load across two costs double."""
    padded = np.zeros(size + CACHE_LINE, dtype)
    skip = (CACHE_LINE - np.intp(padded.ctypes.data) % CACHE_LINE) // padded.itemsize
    return padded[skip : skip + size]
