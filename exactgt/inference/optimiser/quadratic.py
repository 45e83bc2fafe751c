"""The slope and the curvature at one place, and scipy's optimiser in the coordinates that they suggest."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactgt.inference.optimiser.landscape import Landscape, Place, moved

# Differences must span enough to drown an engine's numerical error of 1e-8, and their own error grows with
# the square of the span. Second differences need the longer one.
_SLOPE_STEP, _CURVATURE_STEP = 5e-4, 3e-3
# Flatter directions count as these. The first keeps a standard error within about 3, which spans most ranges.
# The second is what the differences can still resolve.
_LEAST_CURVATURE, _RESOLVED_CURVATURE = 0.1, 1e-3
_MOST_ITERATIONS = 40


@dataclass(frozen=True, eq=False)
class Quadratic:
    """Near ``place``, a step s leads to ``height`` + ``slopes``·s − s·``curvature``·s / 2."""

    place: Place
    height: float
    slopes: np.ndarray
    curvature: np.ndarray
    is_free: np.ndarray
    """False for an axis on which the slope presses the place against a bound."""
    stencil: list[Place]
    slope_weights: np.ndarray
    """The slopes are this matrix times the heights at the stencil."""

    @classmethod
    def around(cls, landscape: Landscape, place: Place) -> "Quadratic":
        """Interpolate the fewest places that determine it, on both sides of the place where there is room."""
        forward, size = landscape.inward_steps(place, _CURVATURE_STEP), len(place)
        has_room = (place - forward >= landscape.low) & (place - forward <= landscape.high)
        second = np.where(has_room, -forward, 2 * forward)
        steps = np.array([np.zeros(size), *forward, *second, *map(sum, itertools.combinations(forward, 2))])
        rows, columns = np.triu_indices(size)
        weights = np.linalg.inv(
            np.column_stack([np.ones(len(steps)), steps, steps[:, rows] * steps[:, columns]])
        )
        stencil = [moved(place, step) for step in steps]
        heights = landscape.heights(stencil)
        slopes, products = np.split(weights[1:] @ (heights - heights[0]), [size])
        upper = np.zeros((size, size))
        upper[rows, columns] = -products
        is_held = np.where(slopes > 0, place == landscape.high, place == landscape.low)
        return cls(
            place, float(heights[0]), slopes, upper + upper.T, ~is_held, stencil, weights[1 : size + 1]
        )

    @property
    def free_covariance(self) -> np.ndarray:
        """The inverse curvature among the free axes, and 0 for the others."""
        among, covariance = np.ix_(self.is_free, self.is_free), np.zeros_like(self.curvature)
        frame = _frame(self.curvature[among], self.slopes[self.is_free], _RESOLVED_CURVATURE)
        covariance[among] = frame @ frame.T
        return covariance

    @property
    def newton_step(self) -> np.ndarray:
        return self.free_covariance @ self.slopes

    @property
    def frame(self) -> np.ndarray:
        """Columns that are uncorrelated steps of one standard error. Off a bound, the slope sets the step."""
        pressing = np.where(self.is_free, 0, self.slopes)
        curvature = np.diag(np.where(self.is_free, 0, np.diag(self.curvature).clip(0) + pressing**2))
        curvature += self.curvature * np.outer(self.is_free, self.is_free)
        return _frame(curvature, self.slopes - pressing, _LEAST_CURVATURE)

    def slopes_at(self, landscape: Landscape, place: Place) -> np.ndarray:
        """One-sided differences at another place, less the error that this curvature gives them."""
        if place == self.stencil[0]:
            return self.slopes
        steps = landscape.inward_steps(place, _SLOPE_STEP)
        heights, sizes = landscape.heights([place, *(moved(place, step) for step in steps)]), np.diag(steps)
        return (heights[1:] - heights[0]) / sizes + sizes * np.diag(self.curvature) / 2


def _frame(curvature: np.ndarray, slopes: np.ndarray, least: float) -> np.ndarray:
    """Principal axes, shortened until Newton's step is uphill and at most 1 along each."""
    bends, directions = np.linalg.eigh(curvature)
    return directions / np.sqrt(np.maximum(abs(bends), abs(slopes @ directions)).clip(least))


class Smooth(NamedTuple):
    """A function of the place, with its gradient."""

    value: Callable[[Place], float]
    gradient: Callable[[Place], np.ndarray]


def coordinate(landscape: Landscape, axis: int, factor: float = 1.0, origin: float = 0.0) -> Smooth:
    """``factor`` times the distance of one coordinate of ``Landscape.position`` from ``origin``."""

    def value(place: Place) -> float:
        return factor * (
            (landscape.position(place)[axis] if axis == len(place) - 1 else place[axis]) - origin
        )

    def gradient(place: Place) -> np.ndarray:
        steps = landscape.inward_steps(place, _SLOPE_STEP)
        return (np.array([value(moved(place, step)) for step in steps]) - value(place)) / np.diag(steps)

    return Smooth(value, gradient)


class _ArrivedError(Exception):
    """It stops scipy's optimiser from within a function."""


def maximise(
    landscape: Landscape,
    goal: Smooth,
    start: Place,
    frame: np.ndarray,
    tolerance: float,
    *,
    not_negative: Smooth | None = None,
    zero: Smooth | None = None,
) -> Place:
    """Sequential quadratic programming within the box, and within the constraints that are given.

    SLSQP first takes the curvature to be the identity. In the coordinates of ``frame`` that is nearly right,
    so it needs about three iterations. It is stopped as soon as it tries a step that can gain no more than
    ``tolerance``, since its line search would only lose itself in rounding errors there.
    """
    from scipy.optimize import minimize

    reached = np.zeros(len(start))

    def place(point: np.ndarray) -> Place:
        return landscape.inside(start + frame @ point)

    def violation() -> float:
        below = min(not_negative.value(place(reached)), 0) if not_negative else 0
        return abs(below) + (abs(zero.value(place(reached))) if zero else 0)

    def in_frame(function: Smooth, sign: int = 1) -> dict[str, Callable[[np.ndarray], object]]:
        def value(point: np.ndarray) -> float:
            if 0 < np.square(point - reached).sum() < tolerance and violation() ** 2 < tolerance:
                raise _ArrivedError
            return sign * function.value(place(point))

        def gradient(point: np.ndarray) -> np.ndarray:
            reached[:] = point
            return sign * function.gradient(place(point)) @ frame

        return {"fun": value, "jac": gradient}

    room, sides = np.append(start - landscape.low, landscape.high - start), np.vstack([frame, -frame])
    constraints = [{"type": "ineq", "fun": lambda point: room + sides @ point, "jac": lambda point: sides}]
    constraints += [
        {"type": kind, **in_frame(each)} for kind, each in (("ineq", not_negative), ("eq", zero)) if each
    ]
    options = {"ftol": tolerance, "maxiter": _MOST_ITERATIONS}
    try:
        return place(
            minimize(
                **in_frame(goal, -1),
                x0=reached.copy(),
                method="SLSQP",
                constraints=constraints,
                options=options,
            ).x
        )
    except _ArrivedError:
        return place(reached)


def height_above(landscape: Landscape, near: Quadratic) -> Smooth:
    return Smooth(lambda at: landscape.height(at) - near.height, lambda at: near.slopes_at(landscape, at))
