"""Maximum-likelihood estimates of θ and of a model's other free parameters."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import Growth, SizeOptions
from exactgt.engines import AUTO, Chooser
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree
from exactgt.inference.clocks import require_dates
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting import bootstrap as resampling
from exactgt.inference.fitting.ancestor import Ancestor
from exactgt.inference.fitting.counts import CountData, CountFit, CountSearch, are_counts
from exactgt.inference.fitting.forecast import Scope, require_time
from exactgt.inference.fitting.goodness import Goodness
from exactgt.inference.fitting.maximum import Maximum, values_at
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.fitting.result import Fit
from exactgt.inference.fitting.search import Search, summit
from exactgt.inference.optimiser.landscape import ROUGH_SE
from exactgt.jobs import Job, Workers
from exactgt.report import EXACT
from exactgt.runtime.choices import derived_seed
from exactgt.runtime.costs import Work
from exactgt.runtime.deadline import obeys_max_time

_MOST_ALTERNATIVES, _SECONDS_FOR_ALTERNATIVES = 3, 1.7
"""Each other genetree costs about one driving value. Where that is slow, one stands for them all."""


@obeys_max_time
def fit(
    tree: AnyGenetree | Iterable[AnyGenetree] | Sequence[int] | Sequence[Sequence[int]],
    model: Any = None,
    *,
    bounds: Any = None,
    clock_rate: Any = None,
    confidence: float = 0.95,
    bootstrap: int = 0,
    null: str | None = None,
    goodness_of_fit: bool = False,
    method: str = "auto",
    target_se: float | None = None,
    convention: str | None = None,
    matrix: Any = None,
    random_seed: int | None = None,
    executor: Workers = None,
    checkpoint: str | Path | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    before_bootstrap: Callable[[Fit], None] | None = None,
    **sizes: Unpack[SizeOptions],
) -> Fit:
    """Fit θ and a model's free parameters to a genetree, or to several independent ones that share them.

    ``model`` is a family (``Beta``, ``"dirac"``, ``"0.5*kingman+beta"``) or a single model, Kingman's unless
    given. ``growth="fit"`` frees the rate of growth too, and ``bounds`` narrows the ranges. The intervals are
    profile intervals of level ``confidence``.

    The fit is set against Kingman's coalescent with the same size history, unless ``null`` is ``"kingman"``
    or ``"kingman+growth"``. ``bootstrap`` replicates give a p-value. They run on ``executor``, a
    ``concurrent.futures`` executor or a dask scheduler's address, and resume from the file ``checkpoint``.
    ``before_bootstrap`` is called with the fit before they start. ``goodness_of_fit`` places the sample
    among others that are simulated under the fitted model.

    With calendar dates, the clock rate in substitutions a site a year is estimated too, unless ``clock_rate``
    gives it, and the result dates the common ancestor.

    A locus is exact where that is affordable, unless ``method`` is ``"exact"`` or ``"monte-carlo"``. Each
    sampled one is brought to a standard error of ``target_se`` at the maximum, which is 0.03 for one locus.

    In place of a genetree, a list of allele counts is fitted under infinite alleles, or with a mutation
    ``matrix`` under finite alleles. The default ``convention`` is then unordered, and otherwise ordered.

    >>> from exactgt import Genetree
    >>> result = fit(Genetree.from_paths([(3, 2, 1, 0), (0,)], [1, 1]))
    >>> round(result.theta, 4), result.method
    (3.0, 'exact')
    """
    data = _data(tree, matrix, convention, simulates=bool(bootstrap or goodness_of_fit))
    space = ModelSpace.of(model, **sizes).within(bounds)
    require_dates(data.trees, clock_rate)
    null_space = _null_space(space, null)
    null_space = null_space and null_space.for_ages_of(data.trees, clock_rate)
    space = space.for_ages_of(data.trees, clock_rate)
    fit_type: type[Fit]
    search_type, fit_type = (CountSearch, CountFit) if isinstance(data, CountData) else (Search, Fit)
    search = search_type.of(data, Chooser.of(method, max_memory, max_time), target_se, confidence)
    if resampling.checked_replicates(bootstrap) and null_space is None:
        raise InputError("the bootstrap tests a model against Kingman's, so give another, as in --model beta")
    settings = _settings(search, space, null_space)
    with Job("bootstrap", settings, random_seed=random_seed, checkpoint=checkpoint, executor=executor) as job:
        spaces = [space, null_space] if null_space else [space]
        objectives = search.objectives(spaces, job.seed)
        alternatives = _on_other_genetrees(search, space, job.seed)
        work = Ancestor.work(search, space) + goodness_of_fit * Goodness.work(data.trees)
        if bootstrap and search.chooser.limits.is_deadline:  # Without a limit, a bootstrap may run for days.
            work += max(bootstrap - job.finished, 0) * resampling.replicate_work(search, spaces)
        require_time(search.chooser.limits, [*objectives, *alternatives], work)
        best, *nulls = search.maxima(objectives, job.seed)
        base, others = next(iter(nulls), None), _estimates_near(best, alternatives)
        is_checked = goodness_of_fit and data.sites
        goodness = Goodness.of(data.trees, best.model, derived_seed(job.seed, 4)) if is_checked else None
        ancestor = Ancestor.of(search, best, derived_seed(job.seed, 5))
        is_sampled = ancestor or any(each.log_likelihood.method != EXACT for each in (best, *nulls))
        seed = job.seed if bootstrap or goodness or others or is_sampled else random_seed
        result = fit_type(best, base, search, seed, others, goodness, ancestor=ancestor)
        if not bootstrap or base is None:
            return result
        if before_bootstrap:
            before_bootstrap(result)
        return replace(
            result, bootstrap=resampling.bootstrap(job, search, best, base, bootstrap, seed=job.seed)
        )


def best_model(trees: Sequence[AnyGenetree], template: Model, seed: int, **limits: Any) -> Model:
    """The fitted model alone, found quickly and to the precision that a picture needs."""
    space, search = ModelSpace.of(template), Search(Dataset.of(trees), Chooser.of(AUTO, **limits), ROUGH_SE)
    if not search.data.sites:
        return space.without_mutations
    objective = search.objective(space, seed)
    require_time(search.chooser.limits, [objective], Work())
    return template.replace(**values_at(objective, summit(objective, template)))


def _data(given: Any, matrix: Any, convention: str | None, *, simulates: bool) -> Dataset:
    if not are_counts(given):
        if matrix is not None:
            raise InputError(
                "a mutation matrix goes with allele counts, such as 3,2,1,1, and not with sequences"
            )
        return Dataset.of(given, convention or "ordered", any_unit=True)
    if simulates:
        raise InputError("a fit to allele counts has no bootstrap and no goodness of fit")
    return CountData.from_counts(given, matrix, convention or "unordered")


def _null_space(space: ModelSpace, null: str | None) -> ModelSpace | None:
    """Unless the user chooses, it is Kingman's coalescent with the same sizes, or else at a constant size."""
    if null is None:
        if not space.is_kingman:
            return space.kingman()
        return None if space.template.sizes.is_constant else space.kingman(constant=True)
    chosen = ModelSpace.of(null)
    if not chosen.is_kingman:
        raise InputError(
            f"the null must be kingman or kingman+growth, not {chosen.name}; `compare` tests others"
        )
    if chosen.template.sizes == space.template.sizes == Growth():
        chosen = space.kingman()
    if chosen.holds(space):
        raise InputError(
            f"the null, {chosen.name}, includes the model {space.name}, so there is nothing to test"
        )
    return chosen


def _settings(search: Search, space: ModelSpace, null: ModelSpace | None) -> dict[str, Any]:
    """What a checkpoint must share with this job. Keys that format version 1 lacked come only when needed."""
    bounds = [end for span in space.ranges.values() for end in (span.low, span.high)]
    return search.settings | {
        "model": [space.name, *(bounds or (0.0, 0.0))],
        **space.identity(search.data.largest_sample),
        **({} if null is None or null == space.kingman(constant=True) else {"null": null.name}),
    }


def _on_other_genetrees(search: Search, space: ModelSpace, seed: int) -> list[Objective]:
    """The likelihoods of a few other genetrees that explain the alignment with as few mutations."""
    objectives: list[Objective] = []
    for index, data in enumerate(search.data.alternatives(_MOST_ALTERNATIVES)):
        if index and (index + 1) * objectives[0].work.seconds > _SECONDS_FOR_ALTERNATIVES:
            break
        other = replace(search, data=data, target_se=ROUGH_SE)
        objectives.append(other.objective(space, derived_seed(seed, 3, index), Scope.NEAREST_PEAK))
    return objectives


def _estimates_near(best: Maximum, objectives: list[Objective]) -> tuple[dict[str, float], ...]:
    """Follow the same peak on each function, and empty the list to free their histories."""
    found = []
    while objectives:
        place = summit(objective := objectives.pop(0), best.model)
        if objective.is_reliable([place]):
            found.append(values_at(objective, place))
    return tuple(found)
