"""The order in which a table's bands are filled, and how they are shared among threads."""

import itertools
import threading
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from exactgt.runtime.threads import thread_map

# These are in terms of the recursion, of which a core adds up a few in a nanosecond. So a thread gets at
# least about 0.3 ms of work, and Python regains control, for Ctrl-C and the deadline, every 0.1 s.
_WORTH_A_THREAD = 1e6
_BETWEEN_INTERRUPTS = 2e8
# Threads that share a smaller level than this spend much of their time waiting for each other at its end.
_LARGE_LEVEL = 1e7
# Two passes that run at once are each cut into at most this many parts.
_STAGGERED_PARTS = 4

Span = tuple[int, int]
BandFiller = Callable[[Span, Span], bool]
"""It fills a range of bands in each of a range of passes, and says whether floats stayed in their range."""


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

    def run(
        self, fill: BandFiller, passes: int, threads: int, slowness: float, split: int
    ) -> Iterator[float | None]:
        """Fill every band in every pass. Yield the share of the work in each step, or None if it failed.

        ``slowness`` is what a term costs, in terms of compiled floats. No call of ``fill`` has bands on both
        sides of ``split``, which must start a level.
        """
        if passes > 1 and threads > 1 and self.terms * slowness < _LARGE_LEVEL * (len(self._levels) - 1):
            return self._staggered(fill, passes, slowness, split)
        return self._by_levels(fill, passes, threads, slowness, split)

    def _by_levels(
        self, fill: BandFiller, passes: int, threads: int, slowness: float, split: int
    ) -> Iterator[float | None]:
        if (key := (threads, slowness, split)) not in self._known:
            self._known[key] = self._one_pass(*key)
        stages, apply = self._known[key], thread_map if threads > 1 else map
        is_one_call = len(stages) == len(stages[0]) == 1
        together = max(int(_BETWEEN_INTERRUPTS / (self.terms * slowness)), 1) if is_one_call else 1
        for first in range(1, passes + 1, together):
            end = min(first + together, passes + 1)
            for bands in stages:
                share = (self._before[bands[-1][1]] - self._before[bands[0][0]]) / self.terms
                are_safe = list(apply(partial(fill, (first, end)), bands))
                yield share * (end - first) / passes if all(are_safe) else None

    def _staggered(
        self, fill: BandFiller, passes: int, slowness: float, split: int
    ) -> Iterator[float | None]:
        """Run two passes at once, the later one at least a part behind.

        A level reads only itself in the pass before, but any lower level in its own pass. So a pass may
        start on a part once the one before has left it, and overwrite the one before that once it has ended.
        """
        count = min(int(self.terms * slowness / _WORTH_A_THREAD), _STAGGERED_PARTS)
        marks = np.linspace(0, self.terms, count + 1)
        nearest = abs(self._before[self._levels] - marks[:, None]).argmin(axis=1)
        parts = list(itertools.pairwise(sorted({split, *(self._levels[level] for level in nearest)})))
        ended = [[threading.Event() for _ in parts] for _ in range(passes)]
        unclaimed = itertools.count()

        def next_pass(_: int) -> float | None:
            # A task takes its number only as it starts, so it never waits for one that was cancelled.
            index = next(unclaimed)
            try:
                if index >= 2:
                    ended[index - 2][-1].wait()
                for part, bands in enumerate(parts):
                    if index:
                        ended[index - 1][part].wait()
                    if not fill((index + 1, index + 2), bands):
                        return None
                    ended[index][part].set()
                return 1 / passes
            finally:
                for event in ended[index]:
                    event.set()

        return thread_map(next_pass, range(passes))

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
