"""Arrays that start on a cache line. numpy's own may not, and then many vector loads straddle two lines."""

import math
from typing import Any

import numpy as np

_CACHE_LINE_BYTES = 64


def aligned_empty(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """``np.empty``, aligned unless it holds Python's objects.

    >>> aligned_empty((3, 16)).ctypes.data % 64
    0
    """
    dtype = np.dtype(dtype)
    if dtype.hasobject:
        return np.empty(shape, dtype)
    room = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _CACHE_LINE_BYTES)


def aligned(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """An aligned copy."""
    copy = aligned_empty(array.shape, dtype or array.dtype)
    copy[...] = array
    return copy
