"""The array type of our annotations, and arrays that start on a cache line."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurula.core.jit import kernel

Array = NDArray[Any]
CACHE_LINE = 64

# glibc gives large arrays back to the system when they are freed, and faulting them in again would
# triple the cost of a generation. It keeps any smaller than the largest it has freed, up to 32 MB.
np.empty(30_000_000, np.uint8)


@kernel
def aligned_zeros(size: int, dtype: Any) -> Array:
    """Return flat zeros that start on a cache line: a vector load across two costs double."""
    padded = np.zeros(size + CACHE_LINE, dtype)
    skip = (CACHE_LINE - np.intp(padded.ctypes.data) % CACHE_LINE) // padded.itemsize
    return padded[skip : skip + size]
