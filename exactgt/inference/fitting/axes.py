"""The coordinate on which the optimiser sees each parameter."""

import math
from dataclasses import dataclass

import numpy as np

from exactgt.coalescent.ranges import Range

SEARCH_LIMIT = 1e6
"""An endless range is searched up to here. An interval that reaches it is open."""
_STEPS_A_RANGE = 4
"""The optimiser takes a step of 1 to be a large change. On a linear scale that is a quarter of the range."""
# A scan tries tenths of the range, or between these numbers of values on the arcsine scale.
_EVEN_SCAN, _FEWEST_IN_ARCSINE, _MOST_IN_ARCSINE = 11, 12, 32


@dataclass(frozen=True)
class Axis:
    name: str
    span: Range
    """The values that are searched."""
    whole: Range
    """The values that the family allows."""

    @property
    def is_logarithmic(self) -> bool:
        return self.whole.scale == "log" or self.whole.high == math.inf

    @property
    def low(self) -> float:
        return self.coordinate(self.span.low)

    @property
    def high(self) -> float:
        return self.coordinate(self.span.high if self.span.high < math.inf else SEARCH_LIMIT)

    def coordinate(self, value: float) -> float:
        """A log scale that starts at 0 is arcsinh, which is linear up to about the range's unit."""
        if not self.is_logarithmic:
            return value / self._unit
        return math.log(value) if self.whole.low > 0 else math.asinh(value / self.whole.unit)

    def value(self, coordinate: float) -> float:
        """The inverse of ``coordinate``. It gives the bounds without any rounding error."""
        if coordinate <= self.low:
            return self.span.low
        if coordinate >= self.high:
            return SEARCH_LIMIT if self.span.high == math.inf else self.span.high
        if not self.is_logarithmic:
            return coordinate * self._unit
        return math.exp(coordinate) if self.whole.low > 0 else self.whole.unit * math.sinh(coordinate)

    def slope(self, coordinate: float) -> float:
        """How fast the value changes with the coordinate."""
        if not self.is_logarithmic:
            return self._unit
        return math.exp(coordinate) if self.whole.low > 0 else self.whole.unit * math.cosh(coordinate)

    def is_open_at(self, coordinate: float) -> bool:
        return self.span.high == math.inf and coordinate >= self.high

    def scan(self, n: int) -> list[float]:
        """Coordinates close enough together that no peak of a sample of n sequences hides between them."""
        if self.whole.scale == "arcsine":  # A binomial's peak is 1 / (2√n) wide in arcsin √ψ.
            count = int(np.clip(2 * math.sqrt(n), _FEWEST_IN_ARCSINE, _MOST_IN_ARCSINE))
            shares = np.sin(np.linspace(0, math.pi / 2, count)) ** 2
        else:
            shares = np.linspace(0, 1, _EVEN_SCAN)
        return [self.low, *(self.low + (self.high - self.low) * shares[1:-1]).tolist(), self.high]

    @property
    def _unit(self) -> float:
        return (self.whole.high - self.whole.low) / _STEPS_A_RANGE
