"""The work on one locus: which of its quantities are exact, which are sampled, and their computation."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from exactgt.engines import Chooser, Plan
from exactgt.exact.roots import root_posterior
from exactgt.genetree import AnyGenetree, Genetree, Label
from exactgt.inference.ancestry.calendar import Calendar
from exactgt.inference.ancestry.exact import exact_totals, times_task
from exactgt.inference.ancestry.exact_ages import ExactAges
from exactgt.inference.ancestry.parameters import PlausibleModels
from exactgt.inference.ancestry.quantities import Ages, Chance, Duration, Timeline
from exactgt.inference.ancestry.results import LocusAncestry
from exactgt.inference.ancestry.sampled import SampledAncestry
from exactgt.report import EXACT, SAMPLED
from exactgt.runtime.costs import Work

# The forecast seconds that "auto" spends on exact totals and exact ages. Loci share them, down to a floor.
_TOTALS_SECONDS, _AGES_SECONDS, _SECONDS_A_LOCUS = 15.0, 3.0, 0.3
# What "exact" spends on the ages of one locus, unless a limit of time is given.
_EXACT_AGES_SECONDS = 60.0


class LocusJob:
    """Making the job plans it, and may refuse it. So all loci can be checked before any is run.

    ``share`` is this locus's part of the time that "auto" spends on exact answers.
    """

    def __init__(
        self,
        tree: AnyGenetree,
        plausible: PlausibleModels,
        calendar: Calendar | None,
        chooser: Chooser,
        sample: Callable[[], SampledAncestry],
        *,
        assumptions: str,
        ages: bool,
        share: float,
    ) -> None:
        self._tree, self._model, self._calendar = tree, plausible.models[0], calendar
        self._limits, self._sample, self._assumptions = chooser.limits, sample, assumptions
        self._exact_ages = ExactAges(tree, self._model, self._limits)
        self._notes: list[str] = []
        self._exact_plan: Plan | None = None
        self._ages_method = SAMPLED if ages else None
        self._draws_histories = chooser.method != EXACT and tree.n > 1
        if not self._draws_histories:
            self._plan_all_exact(chooser)
        elif chooser.method != SAMPLED and len(plausible.models) == 1 and not tree.is_dated:
            self._prefer_exact(chooser, share)

    def _plan_all_exact(self, chooser: Chooser) -> None:
        exact = replace(chooser, method=EXACT, advice="`--method monte-carlo` estimates it, with errors.")
        self._exact_plan = exact.choose(times_task(self._tree, self._model))
        if not self._ages_method:
            return
        excess = self._exact_ages.excess(self._limits.max_time or _EXACT_AGES_SECONDS)
        self._ages_method = None if excess else EXACT
        if excess:
            self._notes.append(
                f"The mutations' ages are left out, since exact ones need at least {excess}; "
                "`--method auto` samples them."
            )

    def _prefer_exact(self, chooser: Chooser, share: float) -> None:
        plan = chooser.quote(times_task(self._tree, self._model))
        totals, ages = (
            max(share * seconds, _SECONDS_A_LOCUS) for seconds in (_TOTALS_SECONDS, _AGES_SECONDS)
        )
        if plan.seconds <= totals and not self._limits.excess(plan.cost):
            self._exact_plan = plan
            if self._ages_method and not self._exact_ages.excess(ages):
                self._ages_method = EXACT

    @property
    def exact_work(self) -> Work:
        totals = self._exact_plan.cost.work if self._exact_plan else Work()
        return totals + self._exact_ages.work if self._ages_method == EXACT else totals

    def run(self) -> LocusAncestry:
        tmrca, length = self._totals()
        roots, ancestral = ({}, {}) if isinstance(self._tree, Genetree) else self._roots()
        mutations: dict[Label, Duration] = {}
        timeline = None
        if self._ages_method:
            chances = {root: chance.probability for root, chance in roots.items()} or {0: 1.0}
            mutations, timeline = self._ages(chances, tmrca)
        sampling = self._sampled.summary if self._draws_histories else None
        if sampling and not sampling.reliable:
            self._notes.append(f"The sampled values are not reliable, because {sampling.doubt}.")
        found = tmrca, length, mutations, roots, ancestral, timeline
        return LocusAncestry(self._tree, self._assumptions, *found, sampling, tuple(self._notes))

    def _totals(self) -> tuple[Duration, Duration]:
        if self._exact_plan is None:
            return self._sampled.tmrca(), self._sampled.tree_length()
        sampled = (
            (self._sampled.tmrca(), self._sampled.tree_length()) if self._draws_histories else (None, None)
        )
        tmrca, length = exact_totals(self._exact_plan.prepare(self._limits, 0), self._tree, self._model)
        return self._completed(tmrca, sampled[0]), self._completed(length, sampled[1])

    def _ages(self, roots: dict[Label, float], tmrca: Duration) -> Ages:
        sampled = self._sampled.ages(roots) if self._draws_histories else None
        if sampled and self._ages_method == SAMPLED:
            if not isinstance(self._tree, Genetree):
                return sampled
            # The picture shows the time that is reported, which may be exact.
            oldest = max([(tmrca.years or tmrca).mean, *sampled.timeline.ages.values()])
            return sampled._replace(timeline=sampled.timeline._replace(tmrca=oldest))
        ages, (root, by_site, oldest, *_) = self._exact_ages.ages(roots, tmrca)
        unit = self._calendar.years_a_unit(self._model) if self._calendar else 1.0
        intervals = sampled.timeline.intervals if sampled and sampled.timeline.root == root else None
        return Ages(
            {
                site: self._completed(age, sampled.mutations[site] if sampled else None)
                for site, age in ages.items()
            },
            Timeline(root, {site: unit * age for site, age in by_site.items()}, unit * oldest, intervals),
        )

    def _completed(self, exact: Duration, sampled: Duration | None) -> Duration:
        """An exact mean and sd, with sampled quantiles and with years."""
        duration = exact.with_quantiles_of(sampled) if sampled else exact
        if self._calendar is None:
            return duration
        return replace(duration, years=duration.times(self._calendar.years_a_unit(self._model)))

    def _roots(self) -> tuple[dict[Label, Chance], dict[Label, Chance]]:
        if self._exact_plan is None:
            return self._sampled.roots()
        found = root_posterior(self._tree, self._model, **self._limits.keywords)
        return (
            {root: Chance(value) for root, value in found.roots.items()},
            {site: Chance(value) for site, value in found.ancestral.items()},
        )

    @cached_property
    def _sampled(self) -> SampledAncestry:
        return self._sample()
