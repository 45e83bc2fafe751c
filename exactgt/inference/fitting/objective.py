"""The log-likelihood of a family, as a function of its parameter and of the log of the mutation rate."""

import math
import statistics
from collections.abc import Callable, Sequence

import numpy as np

from exactgt.coalescent.blocks import BlockCounting
from exactgt.genetree import AnyGenetree
from exactgt.inference.dataset import Dataset
from exactgt.inference.engines import EXACT, Engines, Work, method_name
from exactgt.inference.families import Family
from exactgt.inference.joint import ExactLoci, SampledLoci
from exactgt.montecarlo.driving import Point

Place = tuple[float, float]
"""The family's parameter, and log r."""

_SPARE_SECONDS = 6.0
_EVENTS_A_DRIVING_VALUE = 25
_USUAL_PLACE_IN_THE_SCAN, _TELLING_LOCI = 0.75, 10


def expected_evaluations(family: Family, *, intervals: bool) -> int:
    return (280 if intervals else 110) if family.parameter else (24 if intervals else 12)


class Objective:
    """Each locus is exact everywhere or sampled everywhere, so that the function is smooth.

    ``thorough`` is for a fit with intervals, which spends some seconds more on being exact.
    """

    def __init__(
        self,
        data: Dataset,
        family: Family,
        engines: Engines,
        seed: int,
        advance: Callable[[float], None],
        *,
        thorough: bool,
    ) -> None:
        self.family, self._data, self._advance = family, data, advance
        self._size = statistics.median_high(tree.n for tree in data.trees if tree.n > 1)
        self.scan = family.scan(max(tree.n for tree in data.trees))
        points = expected_evaluations(family, intervals=thorough)
        typical = family.at(family.low + (family.high - family.low) / math.pi)
        works = [Work(tree, typical, points, self._driving_values(tree)) for tree in data.copies]
        costs = engines.assign(works, _SPARE_SECONDS * thorough if data.sites else math.inf)
        exact = {tree: n for (tree, n), cost in zip(data.copies.items(), costs, strict=True) if cost}
        sampled = {tree: n for tree, n in data.copies.items() if tree not in exact}
        self._exact, self._sampled = ExactLoci(exact, points, engines), SampledLoci(sampled, seed, engines)
        self.method = method_name(exact=bool(exact), sampled=bool(sampled))
        self._exact_sites = [tree.sites for tree, copies in exact.items() for _ in range(copies)]
        self._log_divisor = data.log_divisor
        self._exact_parts: dict[Place, float] = {}

    @property
    def is_exact(self) -> bool:
        return self.method == EXACT

    def __call__(self, places: Sequence[Place]) -> np.ndarray:
        new = [place for place in dict.fromkeys(places) if place not in self._exact_parts]
        self._exact_parts.update(zip(new, self._exact.log_likelihoods(self._points(new)), strict=True))
        self._advance(len(new))
        exact = np.array([self._exact_parts[place] for place in places]) - self._log_divisor
        return exact if self.is_exact else exact + self._sampled.estimates(self._points(places))[0]

    def start(self, value: float) -> float:
        """The log of Watterson's estimate of r, as if every locus had the median size."""
        sites = max(self._data.sites, 1) / len(self._data.trees)
        return math.log(BlockCounting(self._size, self.family.at(value)).watterson_rate(sites))

    def first_row(self) -> int:
        """Where to start the scan. Many exact loci can point near the top, which spares sampling far rows."""
        if self.is_exact or len(self._exact_sites) < _TELLING_LOCI or not any(self._exact_sites):
            return int(len(self.scan) * _USUAL_PLACE_IN_THE_SCAN)
        shift = math.log(statistics.fmean(self._exact_sites) * len(self._data.trees) / self._data.sites)
        places = [(value, self.start(value) + shift) for value in self.scan]
        return int(self._exact.log_likelihoods(self._points(places)).argmax())

    def cover(self, places: Sequence[Place], target_se: float, *, insist: bool = True) -> bool:
        """Bring each locus within the target at the places. Returns whether the function changed."""
        return self._sampled.cover(self._points(places), target_se, insist=insist)

    def standard_errors(self, places: Sequence[Place]) -> np.ndarray:
        """0 where exact, and NaN where unreliable."""
        return self._sampled.estimates(self._points(places))[1]

    def is_reliable(self, places: Sequence[Place]) -> bool:
        return not np.isnan(self.standard_errors(places)).any()

    def contrast_errors(self, places: Sequence[Place], contrasts: np.ndarray) -> np.ndarray:
        return self._sampled.errors(self._points(places), contrasts)

    def _driving_values(self, tree: AnyGenetree) -> float:
        """One serves a wide range of parameters for a small tree; a large tree needs one for each row."""
        return min(2 + tree.complexity / _EVENTS_A_DRIVING_VALUE, len(self.scan) + 1)

    def _points(self, places: Sequence[Place]) -> list[Point]:
        return [Point.of(self.family.at(value), math.exp(log_rate)) for value, log_rate in places]
