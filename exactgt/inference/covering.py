"""A pool of histories that places its own driving values."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from exactgt.errors import InputError
from exactgt.montecarlo.driving import Point, evident_answer, require_cover
from exactgt.montecarlo.pool import HistoryPool
from exactgt.montecarlo.weights import Summary

_FEWEST_HISTORIES = 1024
_USUAL_RELATIVE_VARIANCE = 0.2
_HISTORIES_FOR_REACH = 40
"""Over the target: enough for a driving value to serve its neighbours too, which spares their tuning."""
_MOST_DOUBLINGS = 4
"""A point is given up when this many doublings of its own histories have not been enough. Each point
given up takes one from the rest, which bounds the work on a tree that defeats the sampler."""

Need = tuple[Point, float]
"""A point, and how many more histories like the present ones would meet the target there."""


class CoveringPool(HistoryPool):
    def cover(self, points: Sequence[Point], target_se: float, *, insist: bool = True) -> bool:
        """Draw at the worst of the points until all are reliable and within the target, or are given up.

        Without ``insist``, a point gets one try. Returns whether anything was drawn.
        """
        wanted = [point for point in points if not evident_answer(self.tree, point)]
        first = math.ceil(
            max(_FEWEST_HISTORIES, _HISTORIES_FOR_REACH / target_se, _USUAL_RELATIVE_VARIANCE / target_se**2)
        )
        visits, doublings = Counter[Point](), _MOST_DOUBLINGS * insist
        while need := self._unserved(wanted) or self._worst(wanted, target_se):
            point, shortfall = need
            count = first * 2 ** (visits[point] - 1) if visits[point] else min(first, shortfall)
            self.add(point.model, rate=point.rate, samples=max(math.ceil(count), _FEWEST_HISTORIES))
            visits[point] += 1
            if visits[point] > doublings:
                wanted.remove(point)
                doublings = max(doublings - 1, 0)
        return bool(visits)

    def variances(self, points: Sequence[Point], contrasts: np.ndarray) -> np.ndarray:
        """The Monte Carlo variance of each row of ``contrasts`` times the log-likelihoods at the points.

        To first order, a history adds its share of the weight at a point to the error of the log there.
        """
        shares = []
        for strata in (strata for batch in self.strata(list(points)) for strata in batch):
            logs = np.concatenate(strata)
            weights = np.exp(logs - logs.max())
            shares.append(weights / weights.sum())
        parts = np.split(contrasts @ shares, np.cumsum([len(stratum) for stratum in strata])[:-1], axis=1)
        return np.sum([part.shape[1] * part.var(axis=1) for part in parts], axis=0)

    def _unserved(self, points: Sequence[Point]) -> Need | None:
        """A point whose histories no driving value can draw, from the middle of the list if possible."""
        middle = len(points) // 2
        for point in (*points[middle:], *points[:middle]):
            try:
                require_cover(self.tree, self.driving, point)
            except InputError:
                return point, math.inf
        return None

    def _worst(self, points: Sequence[Point], target_se: float) -> Need | None:
        def is_met(summary: Summary) -> bool:
            return summary.reliable and summary.spread <= target_se

        unmet = [pair for pair in zip(self.evaluate_many(points), points, strict=True) if not is_met(pair[0])]
        if not unmet:
            return None
        worst, point = min(unmet, key=lambda pair: pair[0].effective_sample_size)
        return point, worst.samples * ((worst.spread / target_se) ** 2 - 1) if worst.reliable else math.inf
