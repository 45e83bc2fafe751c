"""Ages and roots from weighted histories.

At a constant size, a history's waiting times are independent and exponential. Means and variances are then
summed in closed form, and only the order of events adds noise. Quantiles, and everything under a changing
size or with dated sequences, come from one draw of the times for each history.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.engines import Task, is_impossible
from exactgt.engines.registry import DEFAULT_SAMPLER, engine_named
from exactgt.errors import InputError
from exactgt.exact.roots import ancestral_probabilities
from exactgt.genetree import AnyGenetree, Label
from exactgt.inference.ancestry.calendar import Calendar
from exactgt.inference.ancestry.parameters import PlausibleModels
from exactgt.inference.ancestry.quantities import LEVELS, Ages, Chance, Duration, Timeline
from exactgt.inference.ancestry.sites import alike_sites
from exactgt.montecarlo.histories import lineages_before
from exactgt.montecarlo.pool import HistoryPool
from exactgt.montecarlo.posterior import WeightedHistories
from exactgt.report import SAMPLED
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits
from exactgt.runtime.threads import thread_map

# The times of this many events are worked out at once, which keeps the arrays in the cache.
_CHUNK_EVENTS = 200_000
# The rows of ``_times`` after the sites.
_TMRCA, _LENGTH = -2, -1
# A model needs an effective size of its chance times the total, and at least this. Models that hold this much
# of the chance together may do with less, since each would take a driving value of its own.
_LEAST_EFFECTIVE_SIZE, _NEGLECTED_CHANCE = 40, 0.05
# The mixture of all the models is repaired until it is reliable, with this share of the effective size.
_NEAR_ENOUGH, _MOST_REPAIRS, _HISTORIES_A_REPAIR = 0.75, 12, 512
# A model is weighed for its chance, and again for the histories that are drawn here. Others were tried too.
_WEIGHINGS_A_MODEL = 4


def require_possible(tree: AnyGenetree, model: Model) -> None:
    if is_impossible(tree, model):
        raise InputError(f"{model} cannot produce this sample, so it has no ancestry there")


def sampling_work(trees: Sequence[AnyGenetree], model: Model, models: int, effective: int) -> Work:
    """The forecast for finding this many plausible models like one, and for dating each tree under them."""
    total, sampler = Work(), engine_named(DEFAULT_SAMPLER)
    drawn_at = 1 + math.sqrt((models - 1) / len(trees))  # Many loci leave the models close together.
    for tree in (tree for tree in trees if tree.n > 1 and effective):
        task = Task(tree, model, _WEIGHINGS_A_MODEL * models, drawn_at, target_se=0.5 / math.sqrt(effective))
        plan = sampler.plan(task)
        assert plan
        timed = (
            Work(timed_event=1) if model.sizes.is_constant or tree.is_dated else Work(timed_event_in_time=1)
        )
        total += plan.cost.work + effective * tree.complexity * timed
    return total


def draw_histories(
    tree: AnyGenetree,
    plausible: PlausibleModels,
    seed: int,
    limits: Limits,
    *,
    effective: int,
    samples: int | None = None,
) -> list[WeightedHistories]:
    """Draw ``samples`` histories, or else enough for this effective size, and share them among models."""
    (models, chances), count = plausible, samples or effective
    # A history keeps its events, the times of its sites, and its weight under each model.
    memory = count * (400.0 + 24 * tree.complexity + 64 * tree.sites + 24 * len(models))
    limits.require(
        Cost(SAMPLED, count, memory, Work()), "Ask for fewer.", purpose="to sample", unit="histories"
    )
    pool = HistoryPool(tree, random_seed=seed, detailed=True, **limits.keywords)
    pool.refine(models[:1], samples=samples, effective=effective)
    if samples is not None or len(models) == 1:
        return pool.weighted_among(models, chances)
    _serve_the_others(pool, plausible, effective)
    for _ in range(_MOST_REPAIRS):
        parts = pool.weighted_among(models, chances)
        if parts[0].summary.reliable and parts[0].summary.effective_sample_size >= _NEAR_ENOUGH * effective:
            return parts
        # A light model that is poorly served can put all its chance on a few histories.
        pool.refine([max(parts, key=lambda part: part.weights.max()).model], samples=_HISTORIES_A_REPAIR)
    return pool.weighted_among(models, chances)


def _serve_the_others(pool: HistoryPool, plausible: PlausibleModels, effective: int) -> None:
    """Draw once for the likeliest model that the histories serve too poorly, until those left are light."""
    models, chances = plausible
    needed, is_poor = (effective * chances).clip(_LEAST_EFFECTIVE_SIZE), np.ones(len(models), bool)
    while True:
        poor = np.flatnonzero(is_poor).tolist()
        for index, summary in zip(poor, pool.evaluate_many([models[index] for index in poor]), strict=True):
            is_poor[index] = summary.out_of_reach or summary.effective_sample_size < needed[index]
        if chances @ is_poor <= _NEGLECTED_CHANCE:
            return
        likeliest = int(is_poor.argmax())
        pool.refine([models[likeliest]], insist=False, effective=needed[likeliest])
        is_poor[likeliest] = False


class SampledAncestry:
    """Self-normalised estimates, with standard errors by the delta method.

    Each of ``parts`` holds the histories that fell to one model. Their weights together sum to 1.
    """

    def __init__(
        self,
        parts: Sequence[WeightedHistories],
        calendar: Calendar | None,
        seed: int,
        levels: Sequence[float] = LEVELS,
    ) -> None:
        self._levels = levels
        self._parts, self._seed, self._tree, self.summary = parts, seed, parts[0].tree, parts[0].summary
        self._weights = np.concatenate([part.weights for part in parts])
        self._roots = np.concatenate([part.roots for part in parts])
        self._years_a_unit = None
        if calendar:
            units = [calendar.years_a_unit(part.model) for part in parts]
            self._years_a_unit = np.repeat(units, [len(part.weights) for part in parts])

    def tmrca(self) -> Duration:
        return self._duration([_TMRCA])

    def tree_length(self) -> Duration:
        return self._duration([_LENGTH])

    def ages(self, roots: Mapping[Label, float]) -> Ages:
        """``roots`` has the probability of each root."""
        labels, groups = self._tree.reference.labels, alike_sites(self._tree)
        durations = zip(groups, thread_map(self._duration, groups), strict=True)
        ages = {site: age for group, age in durations for site in group}
        return Ages({label: ages[site] for site, label in enumerate(labels)}, self._timeline(roots))

    def roots(self) -> tuple[dict[Label, Chance], dict[Label, Chance]]:
        """The chance of each root, and for each site that its allele 0 is ancestral."""
        tree = self._tree.unrooted()
        drawn, places = np.unique(self._roots, return_inverse=True)
        weights, squares = (np.bincount(places, self._weights**power) for power in (1, 2))
        # Each root, and then each site, gets its chance given each of the roots that were drawn.
        roots = {root: 1.0 * (drawn == index) for index, root in enumerate(tree.roots)}

        def chance(given_root: np.ndarray) -> Chance:
            mean = float(given_root @ weights)
            # What no history showed may still have about the weight of one.
            error = max(math.sqrt((given_root - mean) ** 2 @ squares), float(squares.sum()))
            return Chance(min(mean, 1.0), SAMPLED, error if self.summary.reliable else None)

        return (
            {root: chance(given) for root, given in roots.items()},
            {site: chance(given) for site, given in ancestral_probabilities(tree, roots).items()},
        )

    def _timeline(self, roots: Mapping[Label, float]) -> Timeline:
        """The ages under the likeliest root, in years if there is a calendar."""
        labels = self._tree.reference.labels
        likeliest = max(np.unique(self._roots), key=lambda root: roots[(0, *labels)[root]])
        weights, unit = self._weights * (self._roots == likeliest), self._years_a_unit
        means, _, draws = self._times[:, :_LENGTH] * (1 if unit is None else unit)
        *ages, tmrca = np.average(means, axis=1, weights=weights).tolist()
        ends = np.quantile(draws, [LEVELS[0], LEVELS[-1]], axis=1, weights=weights, method="inverted_cdf")
        intervals = dict(zip((*labels, 0), zip(*ends.tolist(), strict=True), strict=True))
        scales = np.repeat(
            [part.model.time_scale for part in self._parts], [len(part.weights) for part in self._parts]
        )
        tip_scale = float(np.average((1 if unit is None else unit) / scales, weights=weights))
        return Timeline(
            (0, *labels)[likeliest], dict(zip(labels, ages, strict=True)), tmrca, intervals, tip_scale
        )

    @cached_property
    def _times(self) -> np.ndarray:
        """The mean, the variance and one draw, of each site's age and then the two totals, by history."""
        height = _CHUNK_EVENTS // self._tree.complexity + 1
        chunks = [
            part.take(slice(first, first + height))
            for part in self._parts
            for first in range(0, len(part.weights), height)
        ]
        generators = np.random.default_rng(self._seed).spawn(len(chunks))
        return np.concatenate(
            list(thread_map(lambda job: _times_of(*job), zip(chunks, generators, strict=True))), axis=2
        )

    def _duration(self, members: list[int]) -> Duration:
        """The even mixture of these rows of ``_times``."""
        means, variances, draws = self._times[:, members]
        duration, unit = self._summarised(means, variances, draws), self._years_a_unit
        if unit is None:
            return duration
        return replace(duration, years=self._summarised(means * unit, variances * unit**2, draws * unit))

    def _summarised(self, means: np.ndarray, variances: np.ndarray, draws: np.ndarray) -> Duration:
        weights = self._weights
        mean, error = self._average(means.mean(axis=0))
        variance, variance_error = self._average((variances + (means - mean) ** 2).mean(axis=0))
        sd, order = math.sqrt(variance), np.argsort(draws, axis=None)
        ascending, below = draws.ravel()[order], np.cumsum(weights[order % len(weights)]) / len(draws)
        quantiles = {level: float(np.interp(level, below, ascending)) for level in self._levels}
        if not self.summary.reliable:
            return Duration(mean, sd, SAMPLED, None, None, quantiles)
        errors = {}
        for level, quantile in quantiles.items():  # Woodruff's method inverts an interval for the level.
            spread = self._average((draws <= quantile).mean(axis=0))[1]
            low, high = np.interp([level - 2 * spread, level + 2 * spread], below, ascending)
            errors[level] = float(high - low) / 4
        return Duration(mean, sd, SAMPLED, error, variance_error / (2 * sd), quantiles, errors)

    def _average(self, values: np.ndarray) -> tuple[float, float]:
        """The weighted mean and its error. numpy's own sums are the same on any number of threads."""
        mean = float((self._weights * values).sum())
        return mean, math.sqrt(np.square(self._weights * (values - mean)).sum())


def _times_of(histories: WeightedHistories, rng: np.random.Generator) -> np.ndarray:
    """These histories' columns of ``SampledAncestry._times``."""
    draws, ages = np.diff(histories.draw_times(rng), axis=1, prepend=0), histories.tree.ages
    # A lineage counts here from the present. The time before its sequence was taken comes off at the end.
    lineages = lineages_before(histories.sizes, histories.tree.n)
    is_constant = histories.model.sizes.is_constant and not ages
    means = 1 / histories.rates if is_constant else draws
    waits = (means, lineages), (means**2 * is_constant, np.square(lineages, dtype=float)), (draws, lineages)
    times = np.empty((3, histories.tree.sites + 2, len(draws)))
    rows, events = np.nonzero(histories.sites >= 0)
    for into, (wait, branches) in zip(times, waits, strict=True):
        elapsed = wait.cumsum(axis=1)
        into[histories.sites[rows, events], rows] = elapsed[rows, events]
        into[_TMRCA], into[_LENGTH] = elapsed[:, -1], (wait * branches).sum(axis=1)
    if ages:
        times[::2, _LENGTH] -= sum(age * count for age, count in ages.totals) / histories.model.time_scale
    return times
