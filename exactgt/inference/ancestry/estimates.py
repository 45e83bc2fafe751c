"""Ages, lengths and roots given the data, exact where that is affordable and sampled otherwise."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Unpack

from exactgt.coalescent import Model, SizeOptions
from exactgt.engines import Chooser, checked_target
from exactgt.engines.registry import DEFAULT_SAMPLER
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, as_loci
from exactgt.inference.ancestry.calendar import Calendar
from exactgt.inference.ancestry.locus_job import LocusJob
from exactgt.inference.ancestry.parameters import PlausibleModels, expected_models
from exactgt.inference.ancestry.results import Ancestry
from exactgt.inference.ancestry.sampled import (
    SampledAncestry,
    draw_histories,
    require_possible,
    sampling_work,
)
from exactgt.inference.clocks import needs_clock, on_one_calendar, with_clock
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.forecast import require_time
from exactgt.inference.fitting.result import Fit
from exactgt.inference.fitting.search import Search
from exactgt.report import EXACT
from exactgt.runtime.choices import checked_count, chosen_seed, derived_seed
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.progress import progress

# With fitted parameters every history is weighed under dozens of models, so the default asks for fewer.
_DEFAULT_TARGET_SE, _TARGET_SE_WHEN_FITTED = 0.01, 0.02
# Fewer than this leave only a dozen histories beyond each end of a 95% interval.
_LEAST_EFFECTIVE_SIZE = 500
_MOST_SAMPLES = 10**12


@obeys_max_time
def ancestry(
    tree: AnyGenetree | Iterable[AnyGenetree] | Fit,
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    clock_rate: Any = None,
    generation_time: Any = None,
    ploidy: int | None = None,
    method: str = "auto",
    ages: bool = True,
    samples: int | None = None,
    target_se: float | None = None,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Ancestry:
    """Given the data: the time to the common ancestor, the tree's length, the mutations' ages, and the root.

    Without θ, the model is fitted and the ages are averaged over the parameters that the data allow.
    A ``Fit`` can stand for the data or for the model.

    Time is in coalescent units, in which one pair merges at rate Λ([0,1]) and mutations fall on each lineage
    at ``rate`` = θ/2. ``clock_rate``, in substitutions a site a year, adds years. With ``generation_time``,
    in years, it gives the effective size, for a ``ploidy`` of 1 unless given.

    With calendar dates the clock rate is fitted too unless it is given, and each age also has a date.

    ``method`` is ``"exact"``, ``"monte-carlo"``, or ``"auto"`` for exact means where that is quick. The
    sampler draws ``samples`` histories of each locus, or else enough to bring the error of a mean to about
    ``target_se`` times its sd. ``ages=False`` leaves out the mutations, which cost the most to date exactly.

    >>> from exactgt import Genetree
    >>> pair = Genetree.from_paths([(1, 0), (0,)], [1, 1])
    >>> result = ancestry(pair, theta=1)
    >>> round(result.tmrca.mean, 6), round(result.mutations[1].mean, 6), result.method
    (1.0, 0.5, 'exact')
    """
    fitted = next((each for each in (tree, model) if isinstance(each, Fit)), None)
    if fitted and any(
        each is not None and each is not fitted for each in (model, theta, rate, *sizes.values())
    ):
        raise InputError("a fit already holds the model and its parameters, so give no others beside it")
    trees = on_one_calendar(as_loci(tree.data.trees if isinstance(tree, Fit) else tree, any_unit=True))
    seed, has_dates = chosen_seed(random_seed), needs_clock(trees)
    if fitted and fitted.fitted.clock and clock_rate is not None:
        raise InputError("this fit already holds a clock rate, so give no other beside it")
    calendar = Calendar.of(trees, clock_rate, generation_time, ploidy)
    chooser = Chooser.of(method, max_memory, max_time)
    template = None if fitted else Model.template(model, theta=theta, rate=rate, **sizes)
    is_known = template is not None and template.rate is not None
    _check_method(chooser, is_known, any(each.is_dated for each in trees))
    effective = _effective_size(samples, target_se, is_known)
    draws = 0 if chooser.method == EXACT else samples or effective
    if is_known:
        plausible = PlausibleModels.only(Model.of(template))
    else:
        fitted = fitted or _fit(trees, template, clock_rate, chooser, draws, seed)
        plausible = PlausibleModels.of(fitted.maximum, fitted.objective())
    if has_dates:
        models = [with_clock(each, trees, clock_rate) for each in plausible.models]
        plausible = plausible._replace(models=models)
    if fitted and fitted.maximum.lacks_signal:
        calendar = None

    def sampled(index: int) -> SampledAncestry:
        own_seed = derived_seed(seed, index)
        parts = draw_histories(
            trees[index], plausible, own_seed, chooser.limits, effective=effective, samples=samples
        )
        return SampledAncestry(parts, calendar, own_seed)

    given = plausible.models[0]
    assumptions = (
        f"the fitted {fitted.family} model" if fitted else f"{given.name}, θ = {float(given.theta):.4g}"
    )
    job = partial(LocusJob, assumptions=assumptions, ages=ages, share=1 / len(trees))
    jobs, loci = [], []
    for index, each in enumerate(trees):
        require_possible(each, given)
        jobs.append(job(each, plausible, calendar, chooser, partial(sampled, index)))
    work = sum((each.exact_work for each in jobs), sampling_work(trees, given, len(plausible.models), draws))
    require_time(chooser.limits, [], work)
    with progress("Dating", len(jobs)) as advance:
        while jobs:  # A finished job frees its tables and histories.
            loci.append(jobs.pop(0).run())
            advance(1)
    return Ancestry(tuple(loci), seed, plausible, fitted, calendar)


def _fit(
    trees: Sequence[AnyGenetree], template: Any, clock_rate: Any, chooser: Chooser, draws: int, seed: int
) -> Fit:
    """The maximum, with no test against Kingman's. Its forecast includes the histories still to come."""
    space = ModelSpace.of(template).for_ages_of(trees, clock_rate)
    search = Search.of(Dataset.of(trees, any_unit=True), chooser, None, 0.95)
    objectives = search.objectives([space], seed)
    require_time(
        chooser.limits, objectives, sampling_work(trees, space.typical, expected_models(space), draws)
    )
    return Fit(search.maxima(objectives, seed)[0], None, search, seed)


def _check_method(chooser: Chooser, is_known: bool, is_dated: bool) -> None:
    if chooser.method == EXACT and is_dated:
        raise InputError(
            "ages are exact only for sequences taken at one time; leave out --method exact to sample them"
        )
    if chooser.sampler != DEFAULT_SAMPLER:
        raise InputError(
            f"the sampler {chooser.sampler} does not record where events happen, so it cannot date them; "
            "use --method monte-carlo"
        )
    if chooser.method == EXACT and not is_known:
        raise InputError(
            "the uncertainty of a fitted θ is sampled; give --theta, or leave out --method exact"
        )


def _effective_size(samples: int | None, target_se: float | None, is_known: bool) -> int:
    if samples is not None:
        if target_se is not None:
            raise InputError("give samples (--samples) or target_se (--target-se), not both")
        checked_count(samples, "the number of samples", 1, _MOST_SAMPLES)
    target = checked_target(target_se, _DEFAULT_TARGET_SE if is_known else _TARGET_SE_WHEN_FITTED)
    return max(round(target**-2), _LEAST_EFFECTIVE_SIZE)
