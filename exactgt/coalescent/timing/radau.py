"""Radau IIA collocation on [0, 1], which solves a stiff linear equation to a high order in one step."""

from functools import cache
from typing import Any, NamedTuple

import flint
import numpy as np

from exactgt.arithmetic import Balls, Numbers


class Radau(NamedTuple):
    """With K points the error has order 2K − 1. The last point is 1."""

    points: np.ndarray
    slopes: np.ndarray
    """[i, l]: the slope at point i of the polynomial that is 1 at point l, and 0 at the others and at 0."""
    to_start: np.ndarray
    """The weights that extrapolate from the values at the points to the value at 0."""


def radau(order: int, numbers: Numbers) -> Radau:
    """The rule with this many points, in floats or in balls."""
    return _in_balls(order, numbers.bits) if isinstance(numbers, Balls) else _in_floats(order)


@cache
def _in_floats(order: int) -> Radau:
    with Balls(128).precision():
        return Radau(*(part.astype(float) for part in _in_balls(order, 128)))


@cache
def _in_balls(order: int, bits: int) -> Radau:
    points = np.array([_root(order, start, bits) for start in _rough_roots(order)] + [flint.arb(1)])
    nodes = np.append(flint.arb(0), points)
    gaps = nodes[:, None] - nodes
    np.fill_diagonal(gaps, flint.arb(1))
    products = gaps.prod(axis=1)  # The barycentric form of the interpolating polynomial has their inverses.
    slopes = products[:, None] / products / gaps
    np.fill_diagonal(slopes, (1 / gaps).sum(axis=1) - 1)
    return Radau(*map(midpoints, (points, slopes[1:, 1:], -products[0] / products[1:])))


def _rough_roots(order: int) -> np.ndarray:
    """The roots of P_K − P_(K−1) but the last, which is 1."""
    return np.sort(np.polynomial.legendre.legroots([0] * (order - 1) + [-1, 1]).real)[:-1]


def _root(order: int, start: float, bits: int) -> Any:
    """Newton's method doubles the digits of a root in each step. The result is moved to [0, 1]."""
    x = flint.arb(start)
    for _ in range(bits.bit_length() - 3):
        high, low = x.legendre_p(order), x.legendre_p(order - 1)
        x = (x - (high - low) * (1 + x) / (order * (high + low))).mid()
    return (x + 1) / 2


def midpoints(balls: np.ndarray) -> np.ndarray:
    """Drop the radii. They cannot bound a grid's own error, which only a finer grid shows."""
    return np.frompyfunc(lambda ball: flint.arb(ball).mid(), 1, 1)(balls)
