"""Ages and roots from weighted histories.

Given a history its waiting times are independent and exponential, so means and variances are summed in closed
form and only the order of events adds noise. Quantiles come from one draw of the times for each history.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from exactgt.engines import SAMPLED
from exactgt.errors import InputError
from exactgt.exact.roots import ancestral_probabilities
from exactgt.genetree import AnyGenetree, Label
from exactgt.inference.ancestry.results import Ages, Chance, Duration, Timeline
from exactgt.inference.ancestry.sites import alike_sites, reference_of
from exactgt.montecarlo.driving import Point, evident_answer
from exactgt.montecarlo.histories import require_room
from exactgt.montecarlo.pool import HistoryPool
from exactgt.montecarlo.posterior import WeightedHistories
from exactgt.runtime.limits import Limits
from exactgt.runtime.threads import thread_map

LEVELS = (0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975)

_FIRST_HISTORIES_FOR_EACH_EFFECTIVE, _MOST_HISTORIES_FOR_EACH_EFFECTIVE = 1.2, 20
_CHUNK_EVENTS = 200_000
_TMRCA, _LENGTH = -2, -1


def require_possible(tree: AnyGenetree, point: Point) -> None:
    if tree.n > 1 and evident_answer(tree, point):
        raise InputError(f"{point} cannot produce this sample, so it has no ancestry there")


def draw_histories(
    tree: AnyGenetree, point: Point, seed: int, limits: Limits, *, effective: int, samples: int | None = None
) -> WeightedHistories:
    """Draw ``samples`` histories, or else as many as give this effective size, within reason."""
    pool = HistoryPool(
        tree, random_seed=seed, detailed=True, max_memory=limits.memory, max_time=limits.seconds
    )
    size = 400 + 24 * tree.complexity + 64 * tree.sites
    most = min(_MOST_HISTORIES_FOR_EACH_EFFECTIVE * effective, int(limits.memory_bytes() / size))
    count = math.ceil(_FIRST_HISTORIES_FOR_EACH_EFFECTIVE * effective) if samples is None else samples
    require_room(limits, f"{count:,} histories", count * size, 0, "Ask for fewer.")
    while count > 0:
        summary = pool.add(point.model, rate=point.rate, samples=count)
        shortfall = effective / max(summary.effective_sample_size, 1)
        if samples is not None or (shortfall <= 1 and summary.reliable):
            break
        count = min(int(pool.samples * max(1.1 * shortfall, 1.25)), most) - pool.samples
    return pool.weighted(point.model, rate=point.rate)


def some_histories(histories: WeightedHistories, rows: slice | np.ndarray) -> WeightedHistories:
    """These rows, with their weights as they were."""
    fields = ("weights", "sizes", "places", "roots")
    return replace(histories, **{name: getattr(histories, name)[rows] for name in fields})


class SampledAncestry:
    """Self-normalised estimates, with standard errors by the delta method."""

    def __init__(self, histories: WeightedHistories, seed: int) -> None:
        self._histories, self._seed = histories, seed
        self._tree, self._weights = histories.tree, histories.weights

    def tmrca(self) -> Duration:
        return self._duration([_TMRCA])

    def tree_length(self) -> Duration:
        return self._duration([_LENGTH])

    def ages(self, roots: Mapping[Label, float]) -> Ages:
        """``roots`` has the probability of each root."""
        labels, groups = reference_of(self._tree).labels, alike_sites(self._tree)
        means = self._times[0]
        ages = {
            site: age
            for group, age in zip(groups, thread_map(self._duration, groups), strict=True)
            for site in group
        }
        names, drawn = (0, *labels), self._histories.roots
        likeliest = max(np.unique(drawn), key=lambda root: roots[names[root]])
        given_root = np.average(means, axis=1, weights=self._weights * (drawn == likeliest)).tolist()
        timeline = Timeline(names[likeliest], dict(zip(labels, given_root, strict=False)), given_root[_TMRCA])
        return Ages({label: ages[site] for site, label in enumerate(labels)}, timeline)

    def roots(self) -> tuple[dict[Label, Chance], dict[Label, Chance]]:
        """The chance of each root, and for each site that its allele 0 is ancestral."""
        tree, drawn = self._tree.unrooted(), self._histories.roots
        weights, squares = (np.bincount(drawn, self._weights**power, tree.sites + 1) for power in (1, 2))
        never = dict.fromkeys(tree.roots, 0.0)
        ancestral = np.zeros((tree.sites, tree.sites + 1))
        for root in np.flatnonzero(weights):
            ancestral[:, root] = list(ancestral_probabilities(tree, never | {tree.roots[root]: 1.0}).values())

        def chance(given_root: np.ndarray) -> Chance:
            mean = float(given_root @ weights)
            # What no history showed may still have about the weight of one.
            error = max(math.sqrt((given_root - mean) ** 2 @ squares), float(squares.sum()))
            return Chance(min(mean, 1.0), SAMPLED, error if self._histories.summary.reliable else None)

        return (
            dict(zip(tree.roots, map(chance, np.eye(tree.sites + 1)), strict=True)),
            dict(zip(tree.reference.labels, map(chance, ancestral), strict=True)),
        )

    @cached_property
    def _times(self) -> np.ndarray:
        """The mean, the variance and one draw, of each site's age and then the two totals, by history."""
        sites, count = self._tree.sites, len(self._weights)
        times, height = np.empty((3, sites + 2, count)), _CHUNK_EVENTS // self._tree.complexity + 1

        def fill(first: int) -> None:
            part = some_histories(self._histories, slice(first, first + height))
            means = 1 / part.rates
            draws = means * np.random.default_rng([self._seed, first]).standard_exponential(means.shape)
            rows, events = np.nonzero(part.sites >= 0)
            waits = (
                (means, part.lineages),
                (means**2, np.square(part.lineages, dtype=float)),
                (draws, part.lineages),
            )
            for into, (wait, branches) in zip(times[:, :, first : first + height], waits, strict=True):
                elapsed = wait.cumsum(axis=1)
                into[part.sites[rows, events], rows] = elapsed[rows, events]
                into[_TMRCA], into[_LENGTH] = elapsed[:, -1], (wait * branches).sum(axis=1)

        list(thread_map(fill, range(0, count, height)))
        return times

    def _duration(self, members: list[int]) -> Duration:
        """The even mixture of these rows of ``_times``."""
        weights, (means, variances, draws) = self._weights, self._times[:, members]
        mean, error = self._average(means.mean(axis=0))
        variance, variance_error = self._average((variances + (means - mean) ** 2).mean(axis=0))
        sd = math.sqrt(variance)
        order = np.argsort(draws, axis=None)
        ascending, below = draws.ravel()[order], np.cumsum(weights[order % len(weights)]) / len(members)
        quantiles = {level: float(np.interp(level, below, ascending)) for level in LEVELS}
        if not self._histories.summary.reliable:
            return Duration(mean, sd, SAMPLED, None, None, quantiles)
        errors = {}
        for level, quantile in quantiles.items():  # Woodruff's method: invert an interval for the level.
            spread = self._average((draws <= quantile).mean(axis=0))[1]
            low, high = np.interp([level - 2 * spread, level + 2 * spread], below, ascending)
            errors[level] = float(high - low) / 4
        return Duration(mean, sd, SAMPLED, error, variance_error / (2 * sd), quantiles, errors)

    def _average(self, values: np.ndarray) -> tuple[float, float]:
        """The weighted mean and its error. numpy's own sums are the same on any number of threads."""
        mean = float((self._weights * values).sum())
        return mean, math.sqrt(np.square(self._weights * (values - mean)).sum())
