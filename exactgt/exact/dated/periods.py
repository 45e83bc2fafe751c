"""The panels of time for a dated sample: those between its ages, and those beyond the oldest."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactgt.arithmetic import Floats, Numbers, Parameter
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import Pieces, SizeHistory
from exactgt.coalescent.timing import ORDER, TimeGrid, TimePanel, VaryingTiming
from exactgt.coalescent.timing.mesh import COARSEST_LEVEL
from exactgt.coalescent.timing.radau import radau
from exactgt.errors import InputError
from exactgt.exact.dated.states import waiting_sequences
from exactgt.genetree import Genetree

# Across a first panel, the log of a function may change by about this much. Each finer mesh has more panels
# by the second factor.
_CHANGE_A_PANEL, _REFINEMENT = 20.0, 1.4
# Lineages that are free to merge soon do so, and this many panels are enough to follow their decay.
_PANELS_FOR_A_DECAY = 5
# The changes within a stretch of time are measured at these shares of its length.
_PLACES = np.linspace(0, 1, 33)


@dataclass(frozen=True)
class SizesFrom(SizeHistory):
    """The part of a size history that lies beyond some time, with that time as its 0."""

    whole: SizeHistory
    start: float

    @property
    def breakpoints(self) -> tuple[Parameter, ...]:
        return tuple(float(time) - self.start for time in self.whole.breakpoints if float(time) > self.start)

    @cached_property
    def pieces(self) -> Pieces:
        starts, speeds, growths, _ = self.whole.pieces
        now = int(np.searchsorted(starts, self.start, "right")) - 1
        speed = speeds[now] * math.exp(growths[now] * (self.start - starts[now]))
        later = zip(starts[now + 1 :] - self.start, speeds[now + 1 :], growths[now + 1 :], strict=True)
        return Pieces.of([(0, speed, growths[now]), *later])

    @property
    def constant_from(self) -> float:
        return self.whole.constant_from - self.start

    def speed(self, times: Any) -> np.ndarray:
        """A time on or past a breakpoint stays there, however the sum is rounded."""
        jumps = np.array([float(time) for time in self.whole.breakpoints if float(time) > self.start])
        passed = np.append(self.start, jumps)[np.searchsorted(jumps - self.start, times, "right")]
        return self.whole.speed(np.maximum(np.add(times, self.start), np.nextafter(passed, math.inf)))

    def speed_in(self, balls: Numbers, time: Any) -> Any:
        return self.whole.speed_in(balls, time + self.start)

    def __str__(self) -> str:
        return str(self.whole)


class DatedPanel(NamedTuple):
    period: int
    speeds: np.ndarray
    operators: np.ndarray
    """Entry m is the operator for m sampled lineages. Where the list ends, more are all but impossible."""


class DatedMeshes:
    """Ever finer meshes for one tree under one model."""

    def __init__(self, tree: Genetree, model: Model) -> None:
        self._tree, self._sizes, self._rate = tree, model.sizes, float(model.rate)
        ages, self.waiting = waiting_sequences(tree)
        self.ages = [age / model.time_scale for age in ages]
        if not model.sizes.elapsed(np.float64(self.ages[-1])) < math.inf:
            raise InputError(
                f"under {model.sizes} the population had all but vanished at the age {self.ages[-1]:g}"
            )
        self.beyond = VaryingTiming(model.measure, model.rate, SizesFrom(model.sizes, self.ages[-1]), tree.n)

    def count(self, level: int) -> float:
        """The number of panels between the ages."""
        return sum(self._panels_in(changes, level) for _, _, changes in self._spans)

    def panels(self, level: int, killing: np.ndarray) -> Iterator[DatedPanel]:
        """From the oldest time to the youngest age. ``killing`` adds to the rates of 0, ..., n lineages."""
        n, last = self._tree.n, len(self.ages) - 1
        leaving = np.arange(n + 1) * self._rate + killing
        if self.beyond.sizes.constant_from > 0:
            older = self.beyond.grid(self._tree.sites, COARSEST_LEVEL + level).killed(killing).panels
        else:
            older = self._laid(self.ages[-1:], self.beyond.merging, leaving)[:1]
        yield from (DatedPanel(last, panel.speeds, panel.operators) for panel in older)
        for period, times, changes in reversed(self._spans):
            shares = np.linspace(changes[-1], 0, int(self._panels_in(changes, level)) + 1)
            # A grid has no operator for one lineage, which here must still wait. So m has the place m + 1.
            present = n - self.waiting[period].sum()
            merging, mutating = (
                np.append(0, rates[: present + 1]) for rates in (self.beyond.merging, leaving)
            )
            for panel in self._laid(np.interp(shares, changes, times), merging, mutating)[1:]:
                yield DatedPanel(period, panel.speeds, panel.operators[1:])

    def _laid(self, edges: Any, merging: np.ndarray, leaving: np.ndarray) -> list[TimePanel]:
        """The panels between falling edges, after one that stands for a constant size beyond them."""
        edges = np.asarray(edges)
        lengths, lineages = np.append(0, -np.diff(edges)), np.full(len(edges), len(merging) - 1)
        times = edges[:, None] + lengths[:, None] * (1 - radau(ORDER, Floats()).points)
        speeds = self._sizes.speed(np.nextafter(times, math.inf))
        return TimeGrid(Floats(), edges, lengths, lineages, times, speeds, merging, leaving).panels

    @cached_property
    def _spans(self) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """The stretches between ages and breakpoints: some times in each, and how far the logs change."""
        jumps = [
            float(time) for time in self._sizes.breakpoints if self.ages[0] < float(time) < self.ages[-1]
        ]
        spans, merging, period = [], self.beyond.merging, -1
        for start, end in itertools.pairwise(sorted({*self.ages, *jumps})):
            period += start == self.ages[period + 1]
            present, held = self._tree.n - self.waiting[period].sum(), self._held_apart(period)
            times = np.append(start + (end - start) * _PLACES[:-1], end)
            elapsed = self._sizes.elapsed(times) - self._sizes.elapsed(times[0])
            log_speeds = np.log(self._sizes.speed(start + (end - start) * _PLACES.clip(1e-9, 1 - 1e-9)))
            of_speed = math.sqrt(self._tree.complexity) * np.append(0, np.cumsum(np.abs(np.diff(log_speeds))))
            lasting, passing = (
                merging[m] * elapsed + m * self._rate * (times - start) for m in (held, present)
            )
            decay = min(passing[-1], _PANELS_FOR_A_DECAY * _CHANGE_A_PANEL)
            spans.append((period, times, lasting + of_speed + (decay + 1) * _PLACES))
        return spans

    def _held_apart(self, period: int) -> int:
        """The fewest lineages in a period. A vertex that waits for a sequence below it keeps what it has."""
        tree, waiting, held = self._tree, self.waiting[period].copy(), 0
        has_lineage = waiting < tree.counts
        for vertex in reversed(range(len(waiting))):
            held += bool(waiting[vertex] and has_lineage[vertex])
            if vertex:
                has_lineage[tree.parents[vertex]] |= not waiting[vertex]
                waiting[tree.parents[vertex]] += waiting[vertex]
        return held

    @staticmethod
    def _panels_in(changes: np.ndarray, level: int) -> float:
        wanted = changes[-1] / _CHANGE_A_PANEL
        return float(max(np.ceil(wanted * _REFINEMENT**level), np.ceil(wanted) + level))
