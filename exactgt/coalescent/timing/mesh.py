"""Where to put the edges of the panels of time, and how many lineages can still be alive in each."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from exactgt.arithmetic import Parameter
from exactgt.coalescent.sizes import SizeHistory
from exactgt.errors import InputError

COARSEST_LEVEL = -2
"""Level 0 serves most single histories. A sum over many is smoother, and most settle on this level."""

# Each finer mesh has this many times the panels. At order 31, that divides the error by some thousands.
_REFINEMENT = 1.3
# A function whose log changes by this much across a panel of 16 points is still integrated to about 1e-9.
# The figure was fitted to random trees under growth and epochs. A poor guess only costs a further mesh.
_CHANGE_A_PANEL = 12.0
# Even a sample with no mutations has functions that vary, about as much as with this many.
_SPARE_EVENTS = 4
# The mutations to come differ by chance from those expected, by about this times their square root.
_GAP_BY_CHANCE = 1.0
# A panel of 16 points follows a bend that takes about this many exponential pieces at one part in a million.
_PIECES_A_PANEL = 100
# It also follows a power of the time, over this ratio of times.
_GRADING = 4.0
# A state that the older panels omit takes the one solution that is smooth. That is stable only if its total
# rate × the panel's length passes the first figure times the order. It also extrapolates into the past by
# the waits of all such states, so these may add up to only the second share of the length.
_STIFF, _FARTHEST_EXTRAPOLATION = 1.5, 0.2
# Chernoff's bound is tried with the exponent at these shares of the slowest rate.
_TILTS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9])
# The places in an epoch at which its changes are measured. They crowd towards both ends.
_NEAR_AN_END = np.geomspace(1e-12, 0.3, 40)
_PLACES = np.array(sorted({*np.linspace(0, 1, 49), *_NEAR_AN_END, *(1 - _NEAR_AN_END)}))


class PanelSpan(NamedTuple):
    """One panel: the shares ``first`` to ``last`` of the epoch from ``start`` to ``end``.

    An epoch's ends are kept exact, so that its jumps fall on the edges in any arithmetic.
    """

    start: Parameter
    end: Parameter
    first: float
    last: float
    lineages: int
    """With more lineages than this, the sample is all but sure to have merged before the panel."""


class Meshes:
    """Ever finer meshes for histories with up to this many mutations.

    ``merging`` holds the total merger rate q_m at the present size for m = 0, ..., n, and ``shrinking`` the
    rate at which mergers remove lineages. Whatever has a chance below exp(−``negligible``) is left out.
    """

    def __init__(
        self,
        sizes: SizeHistory,
        merging: np.ndarray,
        shrinking: np.ndarray,
        rate: float,
        sites: int,
        negligible: float,
    ) -> None:
        self._sizes, self._merging, self._rate, self._sites = sizes, merging, rate, sites
        log_speeds = _log_speeds_at_turns(sizes)
        slowdown = (np.maximum.accumulate(log_speeds) - log_speeds).max()
        # Where ν falls into the past, each mutation favours the later times by up to that factor.
        self._counts, elapsed = _merged_by(merging, sites, negligible + sites * slowdown)
        self._merged_at = sizes.time_at(elapsed)
        horizon = min(float(self._merged_at[0]), sizes.constant_from)
        if not (0 < horizon < math.inf and np.isfinite(sizes.speed(horizon) * merging[-1])):
            raise InputError("the size history is too extreme: its times or merger rates overflow")
        jumps = [time for time in sizes.breakpoints if float(time) <= horizon]
        edges = [0, *jumps] if jumps and float(jumps[-1]) == horizon else [0, *jumps, horizon]
        self.end = edges[-1]
        """Past this time the size is constant, or else the sample has found its ancestor."""

        # A typical genealogy: the times at which it loses a lineage, and the mutations expected by then.
        self._typical_times = sizes.time_at(np.append(0, np.cumsum(1 / shrinking[:1:-1])))
        lengths = np.arange(len(merging) - 1, 1, -1) * np.diff(self._typical_times)
        self._expected = rate * np.append(0, np.cumsum(lengths))
        self._log_speed_range = float(np.ptp(np.append(log_speeds, np.log(sizes.speed(horizon)))))
        self._epochs = [
            (start, end, self._change(float(start), float(end), index < len(jumps)))
            for index, (start, end) in enumerate(itertools.pairwise(edges))
        ]

    def spans(self, level: int, order: int) -> tuple[list[PanelSpan], int]:
        """The panels from the present back, and the lineages left for the time after them.

        Every epoch has more panels at each level.
        """
        spans, lineages = [], len(self._merging) - 1
        for start, end, change in self._epochs:
            count = 0
            for each in range(min(level, COARSEST_LEVEL), level + 1):
                wanted = change[-1] / (_CHANGE_A_PANEL * min(order / 16, 1) ** 2) * _REFINEMENT**each
                count = max(math.ceil(wanted), count + 1)
            shares = np.interp(np.linspace(0, change[-1], count + 1), change, _PLACES)
            shares[0], shares[-1] = 0, 1
            edges = float(start) + shares * (float(end) - float(start))
            speeds, alive = self._sizes.speed((edges[1:] + edges[:-1]) / 2), self._lineages_at(edges[1:])
            for panel, (first, last) in enumerate(itertools.pairwise(shares.tolist())):
                spans.append(PanelSpan(start, end, first, last, lineages))
                length = edges[panel + 1] - edges[panel]
                lineages -= self._droppable(int(alive[panel]), lineages, speeds[panel], length, order)
        return spans, lineages

    def _droppable(self, alive: int, lineages: int, speed: float, length: float, order: int) -> int:
        """How many of a panel's highest counts of lineages, above ``alive``, the older panels can omit."""
        counts = np.arange(lineages, alive, -1)
        stiffness = (counts * self._rate + speed * self._merging[counts]) * length
        stiff = stiffness[stiffness > _STIFF * order]
        return int((np.cumsum(1 / stiff) <= _FARTHEST_EXTRAPOLATION).sum())

    def _lineages_at(self, times: np.ndarray | float) -> np.ndarray:
        unmerged = (self._merged_at > np.expand_dims(times, -1)).sum(axis=-1)
        return np.append(self._counts, len(self._merging))[unmerged] - 1

    def _change(self, start: float, end: float, ends_in_a_jump: bool) -> np.ndarray:
        """About how much the log of a likely state's function changes, up to each of an epoch's ``_PLACES``.

        It goes as ν to the power of the gap between the mutations that are expected and those that are to
        come. A time d before a jump, it also relaxes at its total rate, or as a power of d if that is slower.
        """
        times, expected = start + (end - start) * _PLACES.clip(1e-9, 1 - 1e-9), self._expected[-1]
        speeds = self._sizes.speed(times)
        gap = _SPARE_EVENTS + _GAP_BY_CHANCE * math.sqrt(self._sites) + max(self._sites - expected, 0) / 3
        change = gap * np.append(0, np.cumsum(np.abs(np.diff(np.log(speeds)))))
        change += _CHANGE_A_PANEL * self._panels_for_bends(start, end, times)
        if expected > self._sites:  # Mergers hurry to avoid mutations, but each gains no more than ν does.
            surplus = min(expected - self._sites, len(self._merging) * self._log_speed_range)
            so_far = np.interp(times, self._typical_times, self._expected / expected)
            change += surplus * (so_far - so_far[0])
        if ends_in_a_jump:
            alive, power = max(int(self._lineages_at(end)), 2), self._sites / 2 + _SPARE_EVENTS
            fastest = (alive * self._rate + speeds[-1] * self._merging[alive]) * (end - start) / power
            change += 2 * power * (math.log1p(fastest) - np.log1p(fastest * (1 - _PLACES)))
        return change + 1e-9 * _PLACES  # The last term makes it rise strictly.

    def _panels_for_bends(self, start: float, end: float, times: np.ndarray) -> np.ndarray:
        """The panels that a user's function needs up to each time, judged by the pieces that follow it.

        They start as short as its first piece and grow geometrically, since two grids with long first
        panels could both miss an early bend, and agree. An exponential epoch is one piece, and needs none.
        """
        turns = self._sizes.pieces.starts
        turns = turns[np.searchsorted(turns, start, "right") : np.searchsorted(turns, end)]
        if not len(turns):
            return np.zeros(len(times))
        graded = np.log1p((times - start) / (turns[0] - start)) / math.log(_GRADING)
        panels = graded + np.interp(times, turns, np.arange(len(turns))) / _PIECES_A_PANEL
        return panels - panels[0]


def _log_speeds_at_turns(sizes: SizeHistory) -> np.ndarray:
    """log ν at both ends of each piece of the history, from the present back."""
    starts, speeds, growths, _ = sizes.pieces
    logs = np.log(speeds)
    return np.column_stack((logs, logs + growths * np.diff(starts, append=starts[-1]))).ravel()


def _merged_by(merging: np.ndarray, sites: int, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Some counts m, and for each the ∫ν dt after which m lineages remain with a chance below exp(−margin).

    This is Chernoff's bound for the slowest history, which merges in pairs and has every mutation while
    there are m lineages.
    """
    n = len(merging) - 1
    counts = np.unique(np.geomspace(2, n, math.ceil(6 * math.log(n))).round().astype(int))
    tilts = merging[counts, None] * _TILTS
    shares = np.where(np.arange(2, n + 1) >= counts[:, None, None], tilts[..., None] / merging[2:], 0)
    exponents = margin - sites * np.log1p(-_TILTS) - np.log1p(-shares).sum(axis=2)
    return counts, np.minimum.accumulate((exponents / tilts).min(axis=1))
