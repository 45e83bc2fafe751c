"""Ages, lengths and roots given the data, exact where that is affordable and sampled otherwise."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

from exactgt.coalescent import Coalescent
from exactgt.engines import AUTO, EXACT, SAMPLED, Chooser, checked_target
from exactgt.errors import InputError
from exactgt.exact.roots import root_posterior
from exactgt.genetree import AnyGenetree, Genetree, Label, as_loci
from exactgt.inference.ancestry.exact import SWEEPS_A_DURATION, ExactTimes
from exactgt.inference.ancestry.exact_ages import ExactAges
from exactgt.inference.ancestry.results import Ancestry, Chance, Duration, LocusAncestry
from exactgt.inference.ancestry.sampled import SampledAncestry, draw_histories, require_possible
from exactgt.montecarlo.driving import Point
from exactgt.montecarlo.posterior import WeightedHistories
from exactgt.runtime.choices import checked_count, chosen_seed, derived_seed
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress

DEFAULT_TARGET_SE = 0.01
_LEAST_EFFECTIVE_SIZE, _MOST_SAMPLES = 500, 10**12

# What "auto" spends on exact answers, in seconds of one core: in all, and at least on each locus.
_TIMES_SECONDS, _AGES_SECONDS, _SECONDS_A_LOCUS = 15.0, 3.0, 0.3
# What "exact" spends on the ages of one locus, unless a limit of time is given.
_EXACT_AGES_SECONDS = 60.0


def ancestry(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    method: str = "auto",
    ages: bool = True,
    samples: int | None = None,
    target_se: float | None = None,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Ancestry:
    """Given the data: the time to the common ancestor, the tree's length, the mutations' ages, and the root.

    Time is in coalescent units, in which one pair merges at rate Λ([0,1]) and mutations fall on each lineage
    at ``rate`` = θ/2. ``method`` is ``"exact"``, ``"monte-carlo"``, or ``"auto"`` for exact where that is
    quick. The sampler draws ``samples`` histories of each locus, or else enough to bring the error of a mean
    to about ``target_se`` (0.01) times its sd. ``ages=False`` leaves out the mutations, which cost the most
    to date exactly.

    >>> pair = Genetree.from_paths([(1, 0), (0,)], [1, 1])
    >>> result = ancestry(pair, theta=1)
    >>> round(result.tmrca.mean, 6), round(result.mutations[1].mean, 6), result.method
    (1.0, 0.5, 'exact')
    """
    trees, point, seed = as_loci(tree), Point.of(model, rate, theta=theta), chosen_seed(random_seed)
    engines = Chooser.of(method, max_memory, max_time)
    method, limits = engines.method, engines.limits
    if engines.sampler != "clock":
        raise InputError(
            f"the sampler {engines.sampler} does not record where events happen, so it cannot date them; "
            "use --method monte-carlo"
        )
    if samples is not None:
        if target_se is not None:
            raise InputError("give samples (--samples) or target_se (--target-se), not both")
        samples = checked_count(samples, "the number of samples", 1, _MOST_SAMPLES)
    effective = max(round(checked_target(target_se, DEFAULT_TARGET_SE) ** -2), _LEAST_EFFECTIVE_SIZE)
    draw = partial(draw_histories, limits=limits, effective=effective, samples=samples)
    jobs = [_Locus(each, point, limits, derived_seed(seed, i), draw) for i, each in enumerate(trees)]
    for each, job in zip(trees, jobs, strict=True):
        require_possible(each, point)
        if method == EXACT or each.n == 1:
            job.plan_exact(ages, _EXACT_AGES_SECONDS if max_time is None else limits.seconds)
        else:
            job.plan_sampled(ages)
            if method == AUTO:
                job.prefer_exact(1 / len(jobs))
    if len(jobs) == 1:
        return Ancestry((jobs[0].run(),), seed)
    loci = []
    with progress("Dating loci", len(jobs)) as advance:
        while jobs:  # A finished job frees its tables and histories.
            loci.append(jobs.pop(0).run())
            advance(1)
    return Ancestry(tuple(loci), seed)


class _Locus:
    """One locus's work. All loci are planned, and may be refused, before any is run."""

    def __init__(
        self,
        tree: AnyGenetree,
        point: Point,
        limits: Limits,
        seed: int,
        draw: Callable[..., WeightedHistories],
    ) -> None:
        self._tree, self._point, self._limits, self._seed, self._draw = tree, point, limits, seed, draw
        self._limit_options: dict[str, Any] = {"max_memory": limits.memory, "max_time": limits.seconds}
        self._exact_times = ExactTimes(tree, point, limits)
        self._exact_ages = ExactAges(tree, point, limits)
        self._times_method: str | None = None
        self._ages_method: str | None = None
        self._notes: list[str] = []

    def plan_exact(self, ages: bool, seconds_for_ages: float) -> None:
        Chooser(EXACT, self._limits, advice="`--method monte-carlo` estimates it, with errors.").choose(
            self._exact_times.task
        )
        self._times_method = EXACT
        if ages and (excess := self._exact_ages.excess(seconds_for_ages)):
            self._notes.append(
                f"the mutations' ages are left out, since exact ones need at least {excess}; "
                "`--method auto` samples them"
            )
        elif ages:
            self._ages_method = EXACT

    def plan_sampled(self, ages: bool) -> None:
        self._times_method, self._ages_method = SAMPLED, SAMPLED if ages else None

    def prefer_exact(self, share: float) -> None:
        """Make exact what fits in this share of the time that "auto" spends."""
        cost = self._exact_times.cost()
        if cost.seconds <= max(share * _TIMES_SECONDS, _SECONDS_A_LOCUS) and not self._limits.excess(cost):
            self._times_method = EXACT
            if self._ages_method and not self._exact_ages.excess(
                max(share * _AGES_SECONDS, _SECONDS_A_LOCUS)
            ):
                self._ages_method = EXACT

    def run(self) -> LocusAncestry:
        tmrca, length = self._times()
        roots, ancestral = ({}, {}) if isinstance(self._tree, Genetree) else self._roots()
        chances = {root: chance.probability for root, chance in roots.items()} or {0: 1.0}
        mutations: dict[Label, Duration] = {}
        timeline = None
        if self._ages_method == EXACT:
            mutations, timeline = self._exact_ages.ages(chances, tmrca)
        elif self._ages_method == SAMPLED:
            mutations, timeline = self._sampled.ages(chances)
            if not roots:  # The picture shows the time that is reported, which may be exact.
                timeline = timeline._replace(tmrca=max([tmrca.mean, *timeline.ages.values()]))
        sampling = self._histories.summary if SAMPLED in (self._times_method, self._ages_method) else None
        if sampling and not sampling.reliable:
            self._notes.append(f"the sampled values are not reliable, because {sampling.doubt}")
        found = tmrca, length, mutations, roots, ancestral, timeline
        return LocusAncestry(self._tree, self._point, *found, sampling, tuple(self._notes))

    def _times(self) -> tuple[Duration, Duration]:
        if self._times_method == SAMPLED:
            return self._sampled.tmrca(), self._sampled.tree_length()
        with progress("Dating the ancestor", 2 * SWEEPS_A_DURATION) as advance:
            times = self._exact_times.tmrca(advance), self._exact_times.tree_length(advance)
        return times

    def _roots(self) -> tuple[dict[Label, Chance], dict[Label, Chance]]:
        if self._times_method == SAMPLED:
            return self._sampled.roots()
        found = root_posterior(self._tree, self._point.model, rate=self._point.rate, **self._limit_options)
        return (
            {root: Chance(value) for root, value in found.roots.items()},
            {site: Chance(value) for site, value in found.ancestral.items()},
        )

    @cached_property
    def _histories(self) -> WeightedHistories:
        return self._draw(self._tree, self._point, self._seed)

    @cached_property
    def _sampled(self) -> SampledAncestry:
        return SampledAncestry(self._histories, self._seed)
