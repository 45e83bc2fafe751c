"""The function that the optimiser works on."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

Place = tuple[float, ...]
"""A point of the box."""

ROUGH_SE = 0.1
"""The standard error that is enough to tell which way is up."""
GLANCE_SE = 0.3
"""The standard error that is enough to tell whether a place is near the top. It costs a quarter as much."""

_ON_THE_BOUND = 1e-7
_LOWEST_HEIGHT = -1e12
"""This stands for log 0, so that differences of heights stay finite."""


class Landscape(ABC):
    """A log-likelihood on the box from ``low`` to ``high``. No place is computed twice.

    A step of 1 along any axis should be a large change. The last axis must have a single peak wherever the
    others are held. ``scans`` gives the values to try along each axis that may have several.
    """

    target_se = 0.0
    """The Monte Carlo error to reach at the top, or 0 if there is none. It sets how closely to search."""
    scout: "Landscape | None" = None
    """The same sampled function with a few histories of its own, which find the top and are then dropped."""
    deepest_valley = math.inf
    """No peak lies behind a valley this deep, so a scan may stop there."""

    def __init__(
        self, low: Sequence[float], high: Sequence[float], scans: Mapping[int, Sequence[float]]
    ) -> None:
        self.low, self.high, self.scans = np.array(low, float), np.array(high, float), scans
        self._heights: dict[Place, float] = {}

    @abstractmethod
    def compute(self, places: Sequence[Place]) -> np.ndarray:
        """The log-likelihoods. Between two calls of ``refine`` they must be smooth in the place."""

    def position(self, place: Place) -> np.ndarray:
        """The coordinates whose intervals are wanted. The last may be shifted by a function of the others."""
        return np.array(place)

    def refine(self, places: Sequence[Place], target_se: float, *, insist: bool = True) -> bool:
        """Sample until the places are within the target, and return whether that changed the function."""
        return False

    def is_reliable(self, places: Sequence[Place]) -> bool:
        return True

    def contrast_errors(self, places: Sequence[Place], contrasts: np.ndarray) -> np.ndarray:
        """The Monte Carlo error of each row of ``contrasts`` times the heights at the places."""
        return np.zeros(len(contrasts))

    def heights(self, places: Sequence[Place]) -> np.ndarray:
        if new := [place for place in dict.fromkeys(places) if place not in self._heights]:
            self._heights.update(zip(new, np.fmax(self.compute(new), _LOWEST_HEIGHT).tolist(), strict=True))
        return np.array([self._heights[place] for place in places])

    def height(self, place: Place) -> float:
        return float(self.heights([place])[0])

    def highest_seen(self) -> Place:
        return max(self._heights, key=self._heights.__getitem__)

    def forget_heights(self) -> None:
        self._heights.clear()

    def inside(self, point: Iterable[float]) -> Place:
        """The nearest place. One that misses a bound only by rounding is put on it."""
        values = np.fromiter(point, float)
        values = np.where(values < self.low + _ON_THE_BOUND, self.low, values)
        return tuple(np.where(values > self.high - _ON_THE_BOUND, self.high, values).tolist())

    def inward_steps(self, place: Place, size: float) -> np.ndarray:
        """One short step along each axis, as rows, which can be taken twice without leaving the box."""
        sizes = np.minimum(size, (self.high - self.low) / 4)
        return np.diag(np.where(place + 2 * sizes <= self.high, sizes, -sizes))


def moved(place: Place, step: np.ndarray) -> Place:
    return tuple((place + step).tolist())


def with_coordinate(place: Place, axis: int, value: float) -> Place:
    return (*place[:axis], value, *place[axis:][1:])
