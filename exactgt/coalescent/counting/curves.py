"""Arrays of functions of time, which take the place of numbers in a recursion when the size changes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from exactgt.arithmetic import Balls, Numbers
from exactgt.arithmetic.logs import LogFloats, Logs, as_numbers
from exactgt.coalescent.timing import TimeGrid
from exactgt.coalescent.timing.radau import midpoints


def wide_numbers(grid: TimeGrid) -> Numbers:
    """The numbers that go with a grid and cannot underflow: its own balls, or else logarithms."""
    return grid.numbers if isinstance(grid.numbers, Balls) else LogFloats()


@dataclass
class Curves:
    """Each function is its unit times its shape, so that it may lie far outside the range of floats."""

    grid: TimeGrid
    units: Any
    """An array of the grid's ``wide_numbers``."""
    shapes: np.ndarray
    """The same axes, followed by the grid's times, or by its youngest ones."""

    @classmethod
    def constant(cls, grid: TimeGrid, values: Any) -> "Curves":
        return cls(grid, values, grid.numbers.zeros((*values.shape, len(grid.speeds))) + 1)

    @classmethod
    def zeros(cls, grid: TimeGrid, *shape: int) -> "Curves":
        return cls(grid, wide_numbers(grid).zeros(shape), grid.numbers.zeros((*shape, len(grid.speeds))))

    def __getitem__(self, index: Any) -> "Curves":
        return Curves(self.grid, self.units[index], self.shapes[index])

    def __setitem__(self, index: Any, curves: "Curves") -> None:
        self.units[index], self.shapes[index] = curves.units, curves.shapes

    def during(self, m: int) -> "Curves":
        """A view of the times at which m lineages can be left. For a large m these are few."""
        points = self.grid.order * int((self.grid.lineages >= m).sum())
        return Curves(self.grid, self.units, self.shapes[..., -points:])

    def __mul__(self, factors: Any) -> "Curves":
        return Curves(self.grid, self.units * factors, self.shapes)

    def __add__(self, other: "Curves") -> "Curves":
        units = self.units + other.units
        first, second = (_shares(each.units, units)[..., None] * each.shapes for each in (self, other))
        return Curves(self.grid, units, first + second)

    def sum(self) -> "Curves":
        """The sum of the rows of a table."""
        units = self.units.sum(axis=0)
        shares = _shares(self.units, units).T.copy()
        return Curves(self.grid, units, (shares[:, None] @ self.shapes.swapaxes(0, 1))[:, 0])

    def merging(self) -> "Curves":
        """These times ν, which turns a merger's rate at the present size into its rate at each time."""
        return Curves(self.grid, self.units, self.shapes * self.grid.speeds[-self.shapes.shape[-1] :])

    def waited(self, m: int | np.ndarray) -> "Curves":
        """The values of states with m lineages, if these are their inflows."""
        return self.reshaped(self.grid.wait(m, self.shapes))

    def reshaped(self, shapes: np.ndarray) -> "Curves":
        """Other shapes in the same units, scaled so that each peaks at 1."""
        shapes = midpoints(shapes) if shapes.dtype == object else shapes
        peaks = np.abs(shapes).max(axis=-1, keepdims=True)
        return Curves(self.grid, self.units * peaks[..., 0], shapes / np.where(peaks == 0, 1, peaks))

    def present(self) -> Any:
        """The values at time 0."""
        return self.units * as_numbers(self.shapes[..., -1], wide_numbers(self.grid))


def _shares(parts: Any, totals: Any) -> np.ndarray:
    """Each part over its total, in the grid's own numbers. Where both are zero, so is the share."""
    if isinstance(parts, Logs):
        return np.exp(parts.log - np.where(totals.log == -np.inf, 0, totals.log))
    return parts / np.where(totals == 0, 1, totals)
