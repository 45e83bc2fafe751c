"""Maximum-likelihood estimates of the mutation rate and of a family's parameter."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from statistics import NormalDist
from typing import Any

from exactgt.coalescent import Kingman
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree
from exactgt.inference.dataset import Dataset, derived_seed
from exactgt.inference.engines import EXACT, MIXED, Engines, checked_target
from exactgt.inference.families import Family
from exactgt.inference.fitting import bootstrap as resampling
from exactgt.inference.fitting.maximising import Maximum, Search
from exactgt.inference.fitting.objective import expected_evaluations
from exactgt.inference.fitting.result import Fit
from exactgt.jobs import Job, Workers
from exactgt.runtime.choices import checked_count
from exactgt.runtime.progress import progress

DEFAULT_TARGET_SE = 0.01
_MANY_LOCI, _TARGET_SE_OF_MANY = 50, 0.03
MOST_REPLICATES = 1_000_000


def fit(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Any = None,
    *,
    bounds: Any = None,
    confidence: float = 0.95,
    bootstrap: int = 0,
    method: str = "auto",
    target_se: float | None = None,
    convention: str = "ordered",
    random_seed: int | None = None,
    executor: Workers = None,
    checkpoint: str | Path | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Fit:
    """Fit θ, and the parameter of a family, to a genetree or to several independent ones that share both.

    ``model`` is a family (``Beta``, ``"dirac"``, ``"0.5*kingman+beta"``), whose range ``bounds`` can narrow,
    or a single model, Kingman's unless given. The intervals are profile intervals of level ``confidence``.
    ``bootstrap`` replicates give a p-value against Kingman's coalescent. They run on ``executor``, a
    ``concurrent.futures`` executor or a dask scheduler's address, and resume from the file ``checkpoint``.

    A locus is exact where that is affordable, unless ``method`` is ``"exact"`` or ``"monte-carlo"``. Each
    sampled one is brought to a standard error of ``target_se`` at the maximum: 0.01, or 0.03 from 50 loci on.

    >>> from exactgt import Genetree
    >>> result = fit(Genetree.from_paths([(3, 2, 1, 0), (0,)], [1, 1]))
    >>> round(result.theta, 4), result.method
    (3.0, 'exact')
    """
    data, engines = Dataset.of(tree, convention), Engines.of(method, max_memory, max_time)
    family = Family.of(model) if bounds is None else Family.of(model).within(bounds)
    is_kingman = family.parameter is None and family.at(family.low).is_kingman
    _check(data, confidence, bootstrap, is_kingman)
    usual_target = DEFAULT_TARGET_SE if len(data.copies) < _MANY_LOCI else _TARGET_SE_OF_MANY
    search = Search(data, engines, checked_target(target_se, usual_target))
    drop = NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / 2
    settings = {
        "data": data.fingerprint,
        "model": [family.name, family.low, family.high],
        "method": [engines.method, engines.sampler, engines.limits.memory],
        "target standard error": search.target_se,
        "confidence": confidence,
    }
    with Job("bootstrap", settings, random_seed=random_seed, checkpoint=checkpoint, executor=executor) as job:
        null_family = Family.of(Kingman)
        evaluations = sum(expected_evaluations(each, intervals=True) for each in (family, null_family))
        with progress("Fitting", evaluations) as advance:
            watched = replace(search, advance=advance)
            best = watched.maximum(family, derived_seed(job.seed, 0), drop)
            null = None if is_kingman else watched.maximum(null_family, derived_seed(job.seed, 1), drop)
        is_random = bootstrap or any(each and each.method != EXACT for each in (best, null))
        seed = job.seed if is_random else random_seed
        result = Fit(_agreeing(best, null), null, None, confidence, seed, data, engines)
        if not bootstrap:
            return result
        assert result.kingman and result.likelihood_ratio is not None
        test = resampling.bootstrap(
            job, search, family, result.kingman.rate, result.likelihood_ratio, bootstrap
        )
        return replace(result, bootstrap=test)


def _check(data: Dataset, confidence: float, replicates: int, is_kingman: bool) -> None:
    if not data.copies:
        raise InputError("a single sequence says nothing of the parameters; a fit needs two or more")
    if not isinstance(confidence, Real) or not 0.1 <= confidence <= 0.99999:
        raise InputError(
            f"the confidence must be a share from 0.1 to 0.99999, such as 0.95, not {confidence!r}"
        )
    checked_count(replicates, "the number of bootstrap replicates", 0, MOST_REPLICATES)
    if replicates and is_kingman:
        raise InputError("the bootstrap tests a model against Kingman's, so give another, as in --model beta")


def _agreeing(best: Maximum, null: Maximum | None) -> Maximum:
    """Where the best model is Kingman's own, take the numbers of its fit, which is often exact."""
    value = best.parameter.value
    if null is None or value is None or None in (best.standard_error, null.standard_error):
        return best
    if not (model := best.family.at(value)).is_kingman:
        return best
    rate = null.rate.times(model.merger_rate(2, 2))
    return replace(
        best,
        rate=replace(best.rate, value=rate.value, error=rate.error),
        log_likelihood=null.log_likelihood,
        standard_error=null.standard_error,
        method=best.method if best.method == null.method else MIXED,
    )
