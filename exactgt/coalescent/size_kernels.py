"""A size history at one time, for kernels. ``pieces`` is the history's ``Pieces.table``."""

import math

import numpy as np

from exactgt.runtime.jit import kernel

# A speed is cut off at this log. Two lineages cannot wait at such a speed, so no likely history is changed.
MOST_LOG_SPEED = 300.0


@kernel(inline="always")
def speed_at(pieces: np.ndarray, time: float) -> tuple[float, float, float]:
    """ν at a time, its log, and ∫ν dt up to that time."""
    piece, beyond = 0, pieces.shape[1]
    while beyond - piece > 1:
        middle = (piece + beyond) // 2
        piece, beyond = (middle, beyond) if pieces[0, middle] <= time else (piece, middle)
    speed, growth, span = pieces[1, piece], pieces[2, piece], time - pieces[0, piece]
    if growth == 0:
        return speed, pieces[4, piece], pieces[3, piece] + speed * span
    power = min(growth * span, MOST_LOG_SPEED)
    gain = math.expm1(power) if abs(power) < 1e-3 else math.exp(power) - 1
    within = gain / growth + (1 + gain) * max(span - MOST_LOG_SPEED / growth, 0.0) * (growth > 0)
    return speed * (1 + gain), pieces[4, piece] + power, pieces[3, piece] + speed * within


@kernel(inline="always")
def time_at(pieces: np.ndarray, piece: int, elapsed: float) -> tuple[float, int]:
    """``SizeHistory.time_at`` and the piece in which that time lies, searching on from an earlier piece."""
    if not pieces.shape[1]:
        return elapsed, 0
    while piece + 1 < pieces.shape[1] and pieces[3, piece + 1] <= elapsed:
        piece += 1
    rest, growth = (elapsed - pieces[3, piece]) / pieces[1, piece], pieces[2, piece]
    return pieces[0, piece] + (math.log1p(growth * rest) / growth if growth else rest), piece
