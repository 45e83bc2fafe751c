"""The ridge of a likelihood: the best rate at each value of the parameter, and the peaks along it."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from exactgt.inference.fitting.objective import Objective, Place

# Distances in log r are in units of 1/√sites, below which the standard error of log r cannot fall.
_DIFFERENCE_STEP = 0.002
ROUGH, FINE, FINEST = 0.3, 0.02, 0.001
_LONGEST_STEP, _MOST_STEPS = 1.5, 100

SCAN_SE = 0.06
# Falls from the highest row, in log-likelihood.
_WORTH_BISECTING, _WORTH_CLIMBING, _WORTH_SETTLING = 3.0, 6.0, 25.0
# Shares of the bracket around a peak.
_EXACT_TOLERANCE, _SAMPLED_TOLERANCE = 1e-4, 3e-3
_TIE = 1e-7


class Row(NamedTuple):
    """The maximum over the rate at one value of the parameter."""

    value: float
    log_rate: float
    height: float
    width: float
    """The standard error of log r that the curvature there implies."""

    @property
    def place(self) -> Place:
        return self.value, self.log_rate


class Profile:
    """Scans the whole range of the parameter, so that no starting value is needed."""

    def __init__(self, objective: Objective, sites: int) -> None:
        self.objective, self._unit = objective, 1 / math.sqrt(sites)
        self._rows: dict[float, Row] = {}
        self._tolerances: dict[float, float] = {}
        self._starts = [objective.start(value) for value in objective.scan]
        first = objective.first_row()
        self._explore(objective.scan[first:])
        self._explore(objective.scan[:first][::-1])
        self.grid = sorted(self._rows)
        doubtful = self._within(_WORTH_SETTLING)
        if self.cover([self._rows[value].place for value in doubtful], SCAN_SE):
            for value in doubtful:
                self.row(value, ROUGH)
        close = self._within(_WORTH_BISECTING)
        middles = [
            round(sum(cell) / 2, 9) for cell in itertools.pairwise(self.grid) if set(cell) & set(close)
        ]
        for value in middles:
            self._glance(value)
        self.grid = sorted(self.grid + middles)

    @property
    def rows(self) -> list[Row]:
        """All that have been found, in order. Those far below the top are rough."""
        return sorted(self._rows.values())

    def row(self, value: float, tolerance: float = FINE) -> Row:
        value = float(value)
        if self._tolerances.get(value, math.inf) > tolerance:
            self._rows[value], self._tolerances[value] = self._climb(value, tolerance), tolerance
        return self._rows[value]

    def cover(self, places: list[Place], target_se: float, *, insist: bool = True) -> bool:
        """Sample until the places are within the target. If that takes any histories, the rows are stale."""
        if changed := self.objective.cover(places, target_se, insist=insist):
            self._tolerances.clear()
        return changed

    def grid_rows(self) -> list[Row]:
        """The rows of the scan, brought up to date near the top."""
        close = self._within(_WORTH_CLIMBING)
        return [self.row(value, ROUGH) if value in close else self._rows[value] for value in self.grid]

    def peaks(self) -> list[Row]:
        """The local maxima that come near the top, highest first. Kingman's coalescent wins a tie."""
        rows = self.grid_rows()
        least, peaks = max(row.height for row in rows) - _WORTH_CLIMBING, []
        for index, row in enumerate(rows):
            around = rows[max(index - 1, 0) : index + 2]
            heights = [each.height for each in around]
            # A concave peak cannot rise above a row by more than about that row's lead over a neighbour.
            if row.height == max(heights) and 2 * row.height - min(heights) > least:
                peaks.append(self._peak(around[0].value, row.value, around[-1].value))
        ends = [row for row in (rows[0], rows[-1]) if row.height > least and self._is_kingman(row)]
        top = max(peak.height for peak in peaks)
        peaks += [end for row in ends if (end := self.row(row.value, FINEST)).height > top - _TIE]
        return sorted(set(peaks), key=lambda peak: -peak.height - 2 * _TIE * self._is_kingman(peak))

    def _is_kingman(self, row: Row) -> bool:
        return self.objective.family.at(row.value).is_kingman

    def _within(self, fall: float) -> list[float]:
        least = max(self._rows[value].height for value in self.grid) - fall
        return [value for value in self.grid if self._rows[value].height >= least]

    def _explore(self, values: list[float]) -> None:
        """Take a first look at each row. Only the Beta family is smooth enough to stop far down a slope."""
        for value in values:
            self._glance(value)
            fall = max(row.height for row in self.rows) - self._rows[value].height
            if self.objective.family.parameter == "alpha" and fall > _WORTH_SETTLING:
                return

    def _glance(self, value: float) -> None:
        self.cover([(value, self._guess(value))], SCAN_SE, insist=False)
        if self.cover([self.row(value, ROUGH).place], SCAN_SE, insist=False):
            self.row(value, ROUGH)

    def _peak(self, low: float, value: float, high: float) -> Row:
        if low == high:
            return self.row(value, FINEST)
        if value in (low, high):
            inside = value + (low + high - 2 * value) * 1e-3
            if self.row(value, FINEST).height >= self.row(inside, FINEST).height:
                return self.row(value, FINEST)
        from scipy.optimize import minimize_scalar

        options = {
            "xatol": (high - low) * (_EXACT_TOLERANCE if self.objective.is_exact else _SAMPLED_TOLERANCE)
        }
        found = minimize_scalar(lambda v: -self.row(v).height, bounds=(low, high), options=options)
        return max(self.row(round(found.x, 6), FINEST), self.row(value), key=lambda row: row.height)

    def _guess(self, value: float) -> float:
        """Watterson's estimate, corrected by as much as it is off in the nearest rows."""
        scan, rows = self.objective.scan, self.rows
        values = [row.value for row in rows]
        offsets = [row.log_rate for row in rows] - np.interp(values, scan, self._starts)
        return float(
            np.interp(value, scan, self._starts) + (np.interp(value, values, offsets) if rows else 0)
        )

    def _climb(self, value: float, tolerance: float) -> Row:
        """Newton's method on differences, kept between the points where the slope has changed sign."""
        at, h, low, high = self._guess(value), _DIFFERENCE_STEP * self._unit, -math.inf, math.inf
        for _ in range(_MOST_STEPS):
            left, height, right = self.objective([(value, at - h), (value, at), (value, at + h)]).tolist()
            if not math.isfinite(height):
                break
            slope, bend = (right - left) / (2 * h), (2 * height - left - right) / h**2
            step = slope / bend if bend > 0 else math.copysign(math.inf, slope)
            if abs(step) <= tolerance * self._unit:
                return Row(value, at + step, height + slope * step / 2, 1 / math.sqrt(bend))
            low, high = (at, high) if slope > 0 else (low, at)
            if high - low < h:
                break
            at += min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
            at = at if low < at < high else (low + high) / 2
        return Row(value, at, height, self._unit)
