"""The order in which a table's bands are filled, and how they are shared among threads."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# Both are in terms of the recursion, of which a core adds up a few in a nanosecond. So a thread gets at least
# about 0.3 ms of work, and Python regains control, for Ctrl-C and the deadline, about every 0.1 s.
_WORTH_A_THREAD = 1e6
_BETWEEN_INTERRUPTS = 2e8

Span = tuple[int, int]


class Stage(NamedTuple):
    """Ranges of bands that do not depend on each other, to be filled in each of a range of passes."""

    passes: Span
    bands: list[Span]
    terms: float


class Schedule:
    """``levels`` holds the first band of each group of independent ones, and ``terms`` each band's work."""

    def __init__(self, levels: np.ndarray, terms: np.ndarray) -> None:
        self._before = np.append(0, np.cumsum(terms))
        self._levels = [*levels.tolist(), len(terms)]
        self._known: dict[tuple[int, float, int], list[list[Span]]] = {}
        self.terms = float(self._before[-1])
        """The terms in one pass."""

    def is_worth_threads(self, slowness: float) -> bool:
        return self.terms * slowness >= 2 * _WORTH_A_THREAD

    def stages(self, passes: int, threads: int, slowness: float, split: int) -> Iterator[Stage]:
        """Yield the stages in order. None has bands on both sides of ``split``, which must start a level.

        ``slowness`` is what a term costs, in terms of compiled floats.
        """
        if (key := (threads, slowness, split)) not in self._known:
            self._known[key] = self._one_pass(*key)
        stages = self._known[key]
        is_one_call = len(stages) == len(stages[0]) == 1
        together = max(int(_BETWEEN_INTERRUPTS / (self.terms * slowness)), 1) if is_one_call else 1
        for first in range(1, passes + 1, together):
            end = min(first + together, passes + 1)
            for bands in stages:
                terms = self._before[bands[-1][1]] - self._before[bands[0][0]]
                yield Stage((first, end), bands, terms * (end - first))

    def _one_pass(self, threads: int, slowness: float, split: int) -> list[list[Span]]:
        """Large levels are dealt to the threads, and runs of small ones are joined."""
        before = self._before * slowness
        stages: list[list[Span]] = []
        for first, end in itertools.pairwise(self._levels):
            amount = before[end] - before[first]
            rounds = int(amount / _BETWEEN_INTERRUPTS / threads + 0.9)
            parts = max(min(threads, int(amount / _WORTH_A_THREAD)), threads * rounds)
            may_join = stages and len(stages[-1]) == 1 and first != split
            if parts > 1 and end - first > 1:
                middles = (before[first:end] + before[first + 1 : end + 1]) / 2
                edges = np.searchsorted(middles, np.linspace(before[first], before[end], parts + 1)) + first
                stages.append(list(itertools.pairwise(np.unique(edges).tolist())))
            elif may_join and before[end] - before[stages[-1][0][0]] < _BETWEEN_INTERRUPTS:
                stages[-1] = [(stages[-1][0][0], end)]
            else:
                stages.append([(first, end)])
        return stages
