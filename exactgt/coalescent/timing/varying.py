"""T(h) in a population whose size changes, where it is an integral over the times of the events."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import flint
import numpy as np

from exactgt.arithmetic import Balls, Floats, Numbers, Parameter
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.sizes import SizeHistory
from exactgt.coalescent.steps import MOST_RATES, log_event_rates, merger_totals, rate_count, totals_from_pairs
from exactgt.coalescent.timing.grid import ORDER, TimeGrid
from exactgt.coalescent.timing.histories import log_waits, most_mutations, sum_over_events
from exactgt.coalescent.timing.mesh import COARSEST_LEVEL, Meshes, PanelSpan
from exactgt.coalescent.timing.radau import midpoints, radau
from exactgt.errors import ExactgtError, InputError
from exactgt.runtime.deadline import check_deadline

TOLERANCE = 1e-8
"""In floats, grids are refined until two in a row agree to this in the log."""

_FLOATS = Floats()
# These are the digits that ``TOLERANCE`` asks for.
_FLOAT_DIGITS = 8
# Two grids may agree by chance, so no smaller error is claimed than rounding and the part left out can make.
LEAST_ERROR = 1e-11
# What a grid leaves out is this many digits below the tolerance.
_SPARE_DIGITS = 3
# The finest mesh has about 200 times the panels of level 0.
_FINEST_LEVEL = 20
# After two grids that differ by this much, the next level could not agree either, and is skipped.
_FAR_APART = 1e-2
# Sampling needs fewer digits, and a few histories show whether a grid serves them all.
_TOLERANCE_FOR_HISTORIES, _TRIAL_HISTORIES = 1e-5, 16
# Up to this many lineages a coarse grid takes about a megabyte, and is kept for other loci.
_MOST_LINEAGES_KEPT = 100


@dataclass(frozen=True, eq=False)
class VaryingTiming:
    measure: Coalescent
    rate: Parameter
    sizes: SizeHistory
    n: int
    _known_meshes: dict[tuple[int, int], Meshes] = field(default_factory=dict, repr=False)
    _grids: dict[tuple[int, int], TimeGrid] = field(default_factory=dict, repr=False)

    @cached_property
    def log_rates(self) -> np.ndarray:
        """The log rate of an event at the present size, by the number of lineages and its size.

        These are the numerators of ``coalescent.steps``. A merger's rate is still to be multiplied by ν.
        """
        return log_event_rates(self.measure, self.rate, self.n)

    @property
    def merging(self) -> np.ndarray:
        """The total merger rate q_m at the present size, for m = 0, ..., n."""
        return self._merger_totals[0]

    @cached_property
    def _merger_totals(self) -> tuple[np.ndarray, np.ndarray]:
        if rate_count(self.measure, self.n) > MOST_RATES:
            return merger_totals(self.measure, self.n, _FLOATS)
        return totals_from_pairs(np.exp(self.log_rates[:, 2]) * np.arange(-1, self.n).clip(0))

    def grid(self, sites: int, level: int = 0, numbers: Numbers = _FLOATS) -> TimeGrid:
        """A grid for histories with up to this many mutations. Each level is finer than the one before."""
        if not isinstance(numbers, Floats) or self.n > _MOST_LINEAGES_KEPT or level > 0:
            return self._grid(self._meshes(sites, numbers), level, numbers)
        if (sites, level) not in self._grids:
            self._grids[sites, level] = self._grid(self._meshes(sites, numbers), level, numbers)
        return self._grids[sites, level]

    def lineages(self, sites: int, level: int, numbers: Numbers = _FLOATS) -> list[int]:
        """The most lineages in each panel of that grid, from the oldest, without making the grid."""
        return _lineages(*self._meshes(sites, numbers).spans(level, _order(numbers)))

    def settled(
        self,
        compute: Callable[[TimeGrid], Any],
        sites: int,
        numbers: Numbers = _FLOATS,
        tolerance: float = TOLERANCE,
    ) -> tuple[Any, float]:
        """Call ``compute`` on ever finer grids, until two in a row agree on the logarithms that it returns.

        Return the finer result and the largest difference, which is a generous estimate of its error. A value
        that is not positive should have the logarithm NaN. Balls must agree to all of their digits, and
        are returned without their radii.
        """
        in_balls = isinstance(numbers, Balls)
        allowed = flint.arb(10) ** -(_digits(numbers) + 1) if in_balls else tolerance
        coarser, level = None, COARSEST_LEVEL
        while level <= _FINEST_LEVEL:
            check_deadline()
            with np.errstate(all="ignore"):
                finer = np.asarray(compute(self.grid(sites, level, numbers)))
                finer = np.asarray(midpoints(finer)) if in_balls else finer
                gaps = None if coarser is None else np.where(finer == coarser, 0, abs(finer - coarser))
            if gaps is not None and all(gap <= allowed for gap in gaps.flat):
                return finer[()], max(float(gaps.max(initial=0)), 0 if in_balls else LEAST_ERROR)
            is_far = gaps is not None and not all(gap < _FAR_APART for gap in gaps.flat)
            coarser, level = finer, level + 1 + is_far
        raise ExactgtError(
            f"the integral over time did not settle under the size history {self.sizes}, so no value is "
            "given. If the size has jumps or kinks, list their times as breakpoints"
        )

    def settled_grid(
        self, compute: Callable[[TimeGrid], Any], sites: int, tolerance: float = TOLERANCE
    ) -> TimeGrid:
        """The coarser of the first two grids that agree, on which to compute other such values."""
        grids = []

        def recorded(grid: TimeGrid) -> Any:
            grids.append(grid)
            return compute(grid)

        self.settled(recorded, sites, tolerance=tolerance)
        return grids[-2]

    def grid_for(self, sizes: np.ndarray) -> TimeGrid:
        """The coarsest grid that weighs histories like these to about 1e-5 in the log."""
        trial = sizes[:_TRIAL_HISTORIES]
        sites = most_mutations(trial)
        return self.settled_grid(lambda grid: _log_waits(trial, grid), sites, _TOLERANCE_FOR_HISTORIES)

    def log_weights(self, sizes: np.ndarray, grid: TimeGrid | None = None) -> np.ndarray:
        """log T of each row of event sizes. The youngest event comes first, and zeros pad the end.

        To weigh many batches of one tree's histories, find ``grid_for`` one of them and pass it.
        """
        grid = grid or self.grid_for(sizes)
        waits = _log_waits(sizes, grid)
        if (failed := np.isnan(waits)).any():  # An unusual history may need a finer grid than the rest.
            sites = most_mutations(sizes)
            waits[failed] = self.settled(
                lambda finer: _log_waits(sizes[failed], finer), sites, tolerance=_TOLERANCE_FOR_HISTORIES
            )[0]
        return sum_over_events(sizes, self.log_rates[:, :, None])[:, 0] + waits

    def _meshes(self, sites: int, numbers: Numbers) -> Meshes:
        if not isinstance(numbers, Floats | Balls):
            raise no_closed_form(numbers.name)
        if (key := (sites, _digits(numbers))) not in self._known_meshes:
            negligible, rate = (key[1] + _SPARE_DIGITS) * math.log(10), _FLOATS.number(self.rate)
            self._known_meshes[key] = Meshes(self.sizes, *self._merger_totals, rate, sites, negligible)
        return self._known_meshes[key]

    def _grid(self, meshes: Meshes, level: int, numbers: Numbers) -> TimeGrid:
        in_balls = isinstance(numbers, Balls)
        spans, lineages_at_end = meshes.spans(level, order := _order(numbers))
        lineages = _lineages(spans, lineages_at_end)
        spans.reverse()

        def exactly(time: Any) -> Any:
            return numbers.number(Fraction(time) if in_balls and isinstance(time, float) else time)

        starts, ends, firsts, lasts = (np.array([exactly(span[i]) for span in spans]) for i in range(4))
        edges, lengths = starts + firsts * (ends - starts), (lasts - firsts) * (ends - starts)
        if lineages_at_end > 1:
            edges, lengths = np.append(exactly(meshes.end), edges), np.append(exactly(0), lengths)
        times = edges[:, None] + lengths[:, None] * (1 - radau(order, numbers).points)
        # A point on a jump is moved a hair into the past, where its panel lies.
        if isinstance(numbers, Balls):
            inside = midpoints(times * (1 + flint.arb(2) ** (8 - numbers.bits)))
            speeds = np.frompyfunc(lambda time: self.sizes.speed_in(numbers, time), 1, 1)(inside)
            merging = merger_totals(self.measure, self.n, numbers)[0]
        else:
            speeds, merging = self.sizes.speed(np.nextafter(times, math.inf)), self.merging
        leaving = np.arange(self.n + 1).astype(numbers.dtype) * numbers.number(self.rate)
        return TimeGrid(
            numbers, edges.astype(float), lengths, np.array(lineages), times, speeds, merging, leaving
        )


def no_closed_form(arithmetic: str) -> InputError:
    return InputError(
        f"{arithmetic} arithmetic needs a constant size, since a changing size is integrated numerically; "
        "use float or mp"
    )


def _digits(numbers: Numbers) -> int:
    return (numbers.digits or 16) if isinstance(numbers, Balls) else _FLOAT_DIGITS


def _order(numbers: Numbers) -> int:
    return max(ORDER, _digits(numbers) + 4)  # Each further point gives about one more digit.


def _lineages(spans: list[PanelSpan], lineages_at_end: int) -> list[int]:
    return [lineages_at_end] * (lineages_at_end > 1) + [span.lineages for span in reversed(spans)]


def _log_waits(sizes: np.ndarray, grid: TimeGrid) -> np.ndarray:
    return log_waits(sizes, grid.panel_speeds, grid.operators, grid.first_operator)
