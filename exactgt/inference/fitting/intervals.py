"""Profile intervals: how far each parameter reaches while the log-likelihood stays above a level."""

import itertools
import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from exactgt.inference.fitting.objective import Place
from exactgt.inference.fitting.profiles import Profile, Row

_NEAR_ENOUGH = 0.02
"""Once a step cuts the miss to this share, one more along the secant needs no check."""
_DEEPEST_FALL = 1e6
_MOST_STEPS = 50
_FARTHEST_LOG_RATE = 300.0


class Reach(NamedTuple):
    """The ends of the intervals, as places on the edge of the confidence region."""

    parameter: tuple[Place, Place]
    rate: tuple[Place, Place]
    pieces: int
    """How many separate parts the region has."""


def reach(profile: Profile, peaks: list[Row], drop: float) -> Reach:
    """The extent of the region within ``drop`` of the highest peak."""
    level = peaks[0].height - drop
    pieces = _pieces(profile, peaks, level)
    lowest, highest = (_farthest_rate(profile, pieces, peaks, level, side) for side in (-1, 1))
    ends = profile.row(pieces[0][0]).place, profile.row(pieces[-1][1]).place
    return Reach(ends, (lowest, highest), len(pieces))


def crossing(
    function: Callable[[float], float], inside: float, top: float, outside: float, level: float
) -> float:
    """Where a function falls to the level from ``top`` at ``inside``: regula falsi with the Illinois rule.

    It works on the square root of the fall, which is linear for a parabola seen from its vertex.
    """
    goal = math.sqrt(max(top - level, 0))

    def excess(at: float) -> float:
        fall = min(top - function(at), _DEEPEST_FALL)
        return math.copysign(math.sqrt(abs(fall)), fall) - goal

    (a, excess_a), (b, excess_b) = (inside, -goal), (outside, excess(outside))
    if goal == 0 or excess_b <= 0:
        return outside if goal else inside
    for _ in range(_MOST_STEPS):
        c = b - excess_b * (b - a) / (excess_b - excess_a)
        excess_c = excess(c)
        if abs(excess_c) < _NEAR_ENOUGH * min(abs(excess_b), 1):
            return c - excess_c * (c - b) / (excess_c - excess_b)
        a, excess_a = (b, excess_b) if excess_c * excess_b < 0 else (a, excess_a / 2)
        b, excess_b = c, excess_c
        if abs(excess_c) < _NEAR_ENOUGH**3:
            break
    return b


def rate_crossing(
    function: Callable[[float], float], start: float, top: float, step: float, level: float
) -> float:
    """The log rate at which a function of it falls to the level, on the side that ``step`` points to."""
    height = cache(function)
    while height(start + step) > level and abs(start + 2 * step) < _FARTHEST_LOG_RATE:
        step *= 2
    return crossing(height, start, top, start + step, level)


def _pieces(profile: Profile, peaks: list[Row], level: float) -> list[tuple[float, float]]:
    """The ranges of the parameter over which the ridge is above the level."""
    rows = sorted({row.value: row for row in (*profile.grid_rows(), *peaks)}.values())
    pieces = []

    def height(value: float) -> float:
        return profile.row(value).height

    for is_above, run in itertools.groupby(range(len(rows)), lambda index: rows[index].height > level):
        if is_above:
            indices = list(run)
            low, high = (
                crossing(height, rows[inner].value, height(rows[inner].value), rows[outer].value, level)
                if 0 <= outer < len(rows)
                else rows[inner].value
                for inner, outer in ((indices[0], indices[0] - 1), (indices[-1], indices[-1] + 1))
            )
            pieces.append((low, high))
    return pieces


def _farthest_rate(
    profile: Profile, pieces: list[tuple[float, float]], peaks: list[Row], level: float, side: int
) -> Place:
    def half_width(row: Row) -> float:
        return row.width * math.sqrt(2 * max(row.height - level, 0))

    @cache
    def edge(value: float) -> float:
        """The log rate at the region's edge, signed so that farther is greater."""
        row, step = profile.row(value), side * 1.15 * half_width(profile.row(value))
        if not step:
            return side * row.log_rate
        return side * rate_crossing(
            lambda at: profile.objective([(value, at)])[0], row.log_rate, row.height, step, level
        )

    candidates = []
    for low, high in pieces:
        values = sorted(
            {low, high, *(v for v in (*profile.grid, *(p.value for p in peaks)) if low < v < high)}
        )
        guessed = [side * row.log_rate + half_width(row) for row in map(profile.row, values)]
        # The parabolas only suggest where to look, so walk uphill from the best summit or bound.
        starts = [
            index
            for index, value in enumerate(values)
            if value in (profile.grid[0], profile.grid[-1])
            or guessed[index] == max(guessed[each] for each in _around(index, values))
        ]
        best = max(starts, key=lambda index: edge(values[index]))
        while (step := max(_around(best, values), key=lambda index: edge(values[index]))) != best:
            best = step
        around = _around(best, values)
        candidates += [values[best], _top_between(edge, values[min(around)], values[max(around)])]
    value = max(candidates, key=edge)
    return value, side * edge(value)


def _around(index: int, values: list[float]) -> list[int]:
    return [each for each in (index, index - 1, index + 1) if 0 <= each < len(values)]


def _top_between(function: Callable[[float], float], low: float, high: float) -> float:
    if low == high:
        return low
    from scipy.optimize import minimize_scalar

    options = {"xatol": 0.05 * (high - low)}
    return float(minimize_scalar(lambda at: -function(at), bounds=(low, high), options=options).x)
