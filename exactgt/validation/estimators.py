"""Checking an estimator, ours or anyone's, against an exact value."""

import inspect
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import DeadlineError, InputError, TooLargeError
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS
from exactgt.montecarlo.markov.variance import relative_variances
from exactgt.runtime.choices import checked_count, choose, chosen_seed
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits
from exactgt.validation.checks import LEVEL, Check
from exactgt.validation.likelihoods import judge_likelihood
from exactgt.validation.means import judge_mean
from exactgt.validation.quantities import Quantity, Sampler, exact_quantity
from exactgt.validation.replicate_files import read_replicates, read_spectra
from exactgt.validation.replicates import (
    Replicates,
    checked_scale,
    from_results,
    spectrum_places,
    timed_runs,
)
from exactgt.validation.results import Validation, worst_verdict

# These are the histories in one replicate. The Markov samplers' are cheap, and many more are needed.
DEFAULT_SAMPLES, _DEFAULT_MARKOV_SAMPLES = 1_000, 10_000
_MAX_REPLICATES, _MAX_SAMPLES = 10**6, 10**12
# The exact variance is an extra, so by default it gets less than the exact value.
_VARIANCE_BYTES, _VARIANCE_SECONDS = 2e9, 60


@obeys_max_time
def validate(
    tree: Any,
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    quantity: str = "likelihood",
    method: str | Sequence[str] | None = None,
    estimator: Sampler | None = None,
    estimates: str | os.PathLike[str] | Iterable[Any] | Mapping[str, Iterable[Any]] | None = None,
    convention: str | None = None,
    scale: str | None = None,
    column: str | None = None,
    samples: int | None = None,
    num_replicates: int = 50,
    target_se: float = 0.01,
    matrix: Any = None,
    folded: bool = False,
    loci: int | None = None,
    alleles: Any = None,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Validation:
    """Test estimators for bias and honest error bars against an exact value.

    ``quantity`` is ``"likelihood"``, ``"tmrca"``, ``"tree-length"`` or ``"age:SITE"`` for a genetree.
    In place of the tree, ``"tmrca"``, ``"tree-length"`` and ``"spectrum"`` take a sample size, ``"alleles"``
    takes allele counts, and ``"glass"`` takes a species tree.

    ``method`` names our samplers, which all run if nothing else is given. ``estimator(samples, seed)`` is
    called for each replicate, and returns an estimate, a pair (estimate, standard error), or one of our
    results. ``estimates`` is a list of those, a dict of such lists by name, or a CSV file.
    ``scale`` is log, log10, minus-log or linear, and is needed only where the values do not show it.
    The Markov samplers also get their exact variance, and the histories needed to reach ``target_se``.

    >>> from exactgt import Genetree
    >>> tree = Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1])
    >>> result = validate(tree, theta=1, estimates=[0.00707, 0.00712, 0.00710, 0.00708, 0.00711])
    >>> result.verdict, result.estimators[0].matching_convention
    ('fail', 'labelled')
    """
    seed, scale = chosen_seed(random_seed), checked_scale(scale)
    seeds, samples = replicate_seeds(seed, num_replicates), checked_samples(samples)
    _check_design(estimator, target_se)
    has_others = estimator is not None or estimates is not None
    if (scale or column) and not has_others:
        raise InputError("--scale and --column describe your own estimates; give those with --estimates")
    options = {
        "convention": convention,
        "matrix": matrix,
        "folded": folded or None,
        "loci": loci,
        "alleles": alleles,
    }
    template = Model.template(model, theta=theta, rate=rate, **sizes)
    exact = exact_quantity(tree, template, quantity, options, Limits.of(max_memory, max_time))
    methods = chosen_methods(exact, method, has_others)

    outside: list[list[Replicates]] = []
    if isinstance(estimates, str | os.PathLike):
        outside += _from_file(Path(estimates), exact, column, scale)
    elif estimates is not None:
        named = estimates if isinstance(estimates, Mapping) and estimates else {"estimates": estimates}
        outside += [_gathered(str(name), values, exact, scale) for name, values in named.items()]
    if estimator is not None:
        name = getattr(estimator, "__name__", "estimator")
        outside.append(run_estimator(name, estimator, samples or DEFAULT_SAMPLES, seeds, exact, scale))

    variances, notes = _exact_variances(
        exact, methods, Limits.of(max_memory or _VARIANCE_BYTES, max_time or _VARIANCE_SECONDS)
    )
    checks = []
    for name in methods:
        count = samples or (_DEFAULT_MARKOV_SAMPLES if name in MARKOV_PROPOSALS else DEFAULT_SAMPLES)
        runs, variance = run_estimator(name, exact.samplers[name], count, seeds, exact), variances.get(name)
        (check,) = judged(runs, exact, relative_variance=variance, reports_degeneracy=True)
        needed = None if variance is None else max(float(np.ceil(variance / target_se**2)), 1.0)
        checks.append(replace(check, exact_relative_variance=variance, histories_needed=needed))
    checks += [check for runs in outside for check in judged(runs, exact)]
    notes = (*exact.notes, *template.notes, *notes)
    used_seed = seed if methods or estimator is not None else None
    return Validation(
        worst_verdict(check.verdict for check in checks), exact, used_seed, target_se, tuple(checks), notes
    )


def replicate_seeds(seed: int, count: int) -> list[int]:
    """Distinct seeds that fit a signed 32-bit integer, as most programs need."""
    count = checked_count(count, "the number of replicates", 2, _MAX_REPLICATES)
    return np.random.default_rng(seed).choice(2**31 - 1, count, replace=False).tolist()


def checked_samples(samples: int | None) -> int | None:
    return None if samples is None else checked_count(samples, "the number of samples", 1, _MAX_SAMPLES)


def chosen_methods(exact: Quantity, method: str | Sequence[str] | None, has_others: bool) -> list[str]:
    """Our samplers that are named, or all of them if there is nothing else to judge."""
    if not exact.samplers and (method or not has_others):
        raise InputError(
            f"exactgt has no sampler for the quantity {exact.name} here; "
            "give your estimates (--estimates), or a function (--estimator)"
        )
    names = [method] if isinstance(method, str) else method or ([] if has_others else exact.samplers)
    return list(dict.fromkeys(choose("method", name, exact.samplers) for name in names))


def run_estimator(
    name: str,
    estimator: Sampler,
    samples: int,
    seeds: Sequence[int],
    exact: Quantity,
    scale: str | None = None,
) -> list[Replicates]:
    results, seconds = timed_runs(name, estimator, samples, seeds)
    return [
        replace(runs, samples=samples, seconds=seconds) for runs in _gathered(name, results, exact, scale)
    ]


def judged(
    runs: Sequence[Replicates], exact: Quantity, level: float = LEVEL, **knowledge: Any
) -> list[Check]:
    """A check for each of the quantity's values. They share the level equally."""
    checks = []
    for copies, (replicates, value) in enumerate(zip(runs, exact.values, strict=True), 1):
        replicates = replace(replicates, rounding=max(replicates.rounding, exact.error))
        if exact.is_likelihood:
            check = judge_likelihood(replicates, value, exact.other_conventions, level=level, **knowledge)
        else:
            check = judge_mean(replicates, value, is_share=exact.name == "glass", level=level / len(runs))
        checks.append(replace(check, copies=copies) if exact.name == "spectrum" else check)
    return checks


def _gathered(name: str, results: Iterable[Any], exact: Quantity, scale: str | None) -> list[Replicates]:
    """The replicates of each of the quantity's values."""
    if exact.is_likelihood:
        return [from_results(name, results, scale, exact.values[0])]
    if exact.name != "spectrum":
        return [from_results(name, results, scale or "linear", 0)]
    classes, spectra = len(exact.values), []
    for number, result in enumerate(results, 1):
        entries = list(result) if isinstance(result, Iterable) else [result]
        spectra.append(
            entries[spectrum_places(entries, classes, exact.record["n"], f"{name}, replicate {number}")]
        )
    return [
        from_results(name, [each[place] for each in spectra], scale or "linear", 0)
        for place in range(classes)
    ]


def _from_file(path: Path, exact: Quantity, column: str | None, scale: str | None) -> list[list[Replicates]]:
    if exact.name == "spectrum":
        return [read_spectra(path, len(exact.values), exact.record["n"], scale or "linear")]
    if exact.is_likelihood:
        return [[runs] for runs in read_replicates(path, column, scale, exact.values[0])]
    return [[runs] for runs in read_replicates(path, column, scale, None, exact.name)]


def _check_design(estimator: Any, target_se: float) -> None:
    if not 1e-100 < target_se < math.inf:
        raise InputError(f"the target standard error must be a positive number, not {target_se}")
    if estimator is not None:
        try:
            inspect.signature(estimator).bind(1, 1)
        except TypeError:
            raise InputError("the estimator must be callable as estimator(samples, seed)") from None


def _exact_variances(
    exact: Quantity, methods: Sequence[str], limits: Limits
) -> tuple[dict[str, float], tuple[str, ...]]:
    """The relative variance of each Markov sampler among the methods, or a note on why there is none."""
    markov = [name for name in methods if name in MARKOV_PROPOSALS]
    if not markov or exact.tree is None or exact.model is None:
        return {}, ()
    if not exact.model.sizes.is_constant or exact.tree.is_dated:
        return {}, ("The exact variance is known only for a constant size, and sequences of one age.",)
    try:
        return relative_variances(exact.tree, exact.model.measure, exact.model.rate, markov, limits), ()
    except DeadlineError:
        raise
    except TooLargeError as error:
        return {}, (f"The samplers' exact variance is out of reach. It is {error}",)
