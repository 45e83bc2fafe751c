"""A history's ending: the mergers after its last mutation, when all the lineages are alike.

Their law given the number of lineages is known, so a proposal need only find one ending to have them all.
"""

from dataclasses import replace

import numpy as np

from exactgt.montecarlo.histories import Traced, lineages_before
from exactgt.montecarlo.mixture import Member


class FreshEndings:
    """Another proposal's histories that end in one merger, with the ending drawn again. The rest are lost."""

    def __init__(self, source: Member, log_steps: np.ndarray, largest: int) -> None:
        """``largest`` is the most lineages that can be alike. The model must let them merge at once."""
        self._source, self._log_steps = source, log_steps
        self._log_totals = np.zeros(largest + 1)  # of all endings from each number of lineages
        self._cumulative = np.ones((largest + 1, largest + 1))
        for m in range(2, largest + 1):
            left = np.arange(m - 1, 0, -1)
            terms = log_steps[m, 2 : m + 1] + np.log(left) + self._log_totals[left]
            self._log_totals[m] = np.logaddexp.reduce(terms)
            self._cumulative[m, :m] = np.append([0, 0], np.exp(terms - self._log_totals[m])[:-1].cumsum())

    def trace(self, count: int, seed: np.random.SeedSequence) -> Traced:
        histories, vertices, nominal = self._source.trace(count, seed)
        rng, sizes, places = np.random.default_rng(*seed.spawn(1)), histories.sizes, histories.places
        assert places is not None
        single = (self._ending(sizes).sum(axis=1) == 1) & (histories.log_base > -np.inf)
        rows = np.flatnonzero(single)
        events = np.count_nonzero(sizes[rows], axis=1) - 1
        lineages = sizes[rows, events]
        while len(rows):
            sizes[rows, events] = (self._cumulative[lineages] <= rng.random((len(rows), 1))).sum(axis=1)
            lineages = lineages - sizes[rows, events] + 1
            rows, events, lineages = rows[lineages > 1], events[lineages > 1] + 1, lineages[lineages > 1]
            for table in (places, vertices):
                table[rows, events] = table[rows, events - 1]
        change = np.full(count, -np.inf)
        change[single] = self._log_changes(sizes[single])
        return Traced(replace(histories, log_base=histories.log_base + change), vertices, nominal + change)

    def log_bases(self, sizes: np.ndarray, vertices: np.ndarray) -> np.ndarray:
        ending = self._ending(sizes)
        at_once = sizes * ~ending
        at_once[np.arange(len(sizes)), ending.argmax(axis=1)] = ((sizes - 1) * ending).sum(axis=1) + 1
        return self._source.log_bases(at_once, vertices) + self._log_changes(sizes)

    @staticmethod
    def _ending(sizes: np.ndarray) -> np.ndarray:
        mutations = np.cumsum(sizes == 1, axis=1)
        return (sizes > 1) & (mutations == mutations[:, -1:])

    def _log_changes(self, sizes: np.ndarray) -> np.ndarray:
        """What makes a history's own ending weigh as much as all the endings together."""
        ending, lineages = self._ending(sizes), lineages_before(sizes, len(self._log_steps) - 1)
        own = self._log_steps[lineages, sizes].sum(axis=1, where=ending)
        return self._log_totals[(lineages * ending).max(axis=1)] - own
