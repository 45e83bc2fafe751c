"""Checking an estimator of a genetree's likelihood, ours or anyone's, against the exact value."""

import inspect
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.arithmetic import Parameter, mutation_rate, parameter_text
from exactgt.coalescent import Coalescent, as_model
from exactgt.errors import InputError, TooLargeError
from exactgt.exact.likelihood import likelihood
from exactgt.genetree import AnyGenetree, Genetree, as_loci
from exactgt.genetree.conventions import CONVENTIONS, checked_convention, convention_divisor
from exactgt.montecarlo.estimation import estimate
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS
from exactgt.montecarlo.markov.variance import relative_variances
from exactgt.montecarlo.sources import METHODS
from exactgt.runtime.choices import checked_count, choose, chosen_seed
from exactgt.runtime.limits import Limits
from exactgt.validation.replicate_files import read_replicates
from exactgt.validation.replicates import SCALES, from_results, run_replicates
from exactgt.validation.verdict import VERDICTS, Check, judge

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Histories in one replicate. The Markov samplers' are cheap, and many more are needed.
_DEFAULT_SAMPLES, _DEFAULT_MARKOV_SAMPLES = 1_000, 10_000
_MAX_REPLICATES = 1_000_000
# The exact variance is an extra, so by default it gets less than the exact value.
_VARIANCE_BYTES, _VARIANCE_SECONDS = 2e9, 60


@dataclass(frozen=True, repr=False)
class Validation:
    """The exact value, and a check of each estimator against it."""

    log_likelihood: float
    convention: str
    model: Coalescent
    rate: Parameter
    tree: AnyGenetree
    seed: int | None
    """None if nothing was run."""
    target_se: float
    estimators: tuple[Check, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Validation: {', '.join(f'{check.method} {check.verdict}' for check in self.estimators)}>"

    @property
    def theta(self) -> Parameter:
        return 2 * self.rate

    @property
    def verdict(self) -> str:
        """The worst of the estimators' verdicts: pass, inconclusive or fail."""
        return max((check.verdict for check in self.estimators), key=VERDICTS.index)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def plot(self, path: str | Path | None = None) -> "Figure":
        from exactgt.plot.convergence import convergence

        return convergence(self, path)

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "log_likelihood": self.log_likelihood,
            "convention": self.convention,
            "model": str(self.model),
            "theta": float(2 * self.rate),
            "rate": float(self.rate),
            "n": self.tree.n,
            "sites": self.tree.sites,
            "rooted": isinstance(self.tree, Genetree),
            "seed": self.seed,
            "target_se": self.target_se,
            "estimators": [check.to_dict() for check in self.estimators],
            "notes": list(self.notes),
        }


def validate(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    method: str | Sequence[str] | None = None,
    estimator: Callable[[int, int], Any] | None = None,
    estimates: str | os.PathLike[str] | Iterable[Any] | Mapping[str, Iterable[Any]] | None = None,
    convention: str = "ordered",
    scale: str | None = None,
    column: str | None = None,
    samples: int | None = None,
    num_replicates: int = 50,
    target_se: float = 0.01,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Validation:
    """Test estimators for bias and honest error bars against the exact likelihood in ``convention``.

    ``method`` names our samplers; all three run if nothing else is given. ``estimator(samples, seed)`` is
    called for each replicate, and returns an estimate, a pair (estimate, standard error), or an object
    with ``log_likelihood`` and ``standard_error``. ``estimates`` is a list of those, a dict of such lists
    by name, or a CSV file.
    ``scale`` is log, log10, minus-log or probability, and is needed only where the values do not show it.
    The Markov samplers also get their exact variance, and the histories needed to reach ``target_se``.

    >>> tree = Genetree.from_paths([(1, 0), (3, 2, 0)], [2, 1])
    >>> result = validate(tree, theta=1, estimates=[0.00707, 0.00712, 0.00710, 0.00708, 0.00711])
    >>> result.verdict, result.estimators[0].matching_convention
    ('fail', 'labelled')
    """
    tree, *more = as_loci(tree)
    if more:
        raise InputError(f"validate takes one locus, but the input has {len(more) + 1}")
    model, rate, convention = as_model(model), mutation_rate(theta, rate), checked_convention(convention)
    scale = scale and choose("scale", scale, SCALES)
    if not method and estimator is None and estimates is None:
        method = list(METHODS)
    names = [method] if isinstance(method, str) else method or []
    methods = list(dict.fromkeys(choose("method", name, METHODS) for name in names))
    _check_design(estimator, samples, num_replicates, target_se)

    log_p0 = likelihood(tree, model, rate=rate, max_memory=max_memory, max_time=max_time).log_likelihood
    if log_p0 is None or log_p0 == -math.inf:
        raise InputError(
            f"this sample has probability 0 under {model} at rate {parameter_text(rate)}, so there is "
            "nothing to validate"
        )
    others = _in_each_convention(tree, log_p0)
    exact_log = others.pop(convention)
    seed = chosen_seed(random_seed)
    seeds = np.random.default_rng(seed).choice(2**31 - 1, num_replicates, replace=False).tolist()

    outside = []
    if isinstance(estimates, str | os.PathLike):
        outside += read_replicates(Path(estimates), column, scale, exact_log)
    elif estimates is not None:
        named = estimates if isinstance(estimates, Mapping) and estimates else {"estimates": estimates}
        outside += [from_results(str(name), values, scale, exact_log) for name, values in named.items()]
    if estimator is not None:
        name, count = getattr(estimator, "__name__", "estimator"), samples or _DEFAULT_SAMPLES
        outside.append(run_replicates(name, estimator, count, seeds, scale, exact_log))

    limits = Limits.of(max_memory or _VARIANCE_BYTES, max_time or _VARIANCE_SECONDS)
    variances, notes = _exact_variances(tree, model, rate, methods, limits)

    def check_ours(name: str) -> Check:
        def run(count: int, seed: int) -> Any:
            return estimate(
                tree, model, rate=rate, method=name, samples=count, random_seed=seed, convention=convention
            )

        count = samples or (_DEFAULT_MARKOV_SAMPLES if name in MARKOV_PROPOSALS else _DEFAULT_SAMPLES)
        replicates = run_replicates(name, run, count, seeds, "log", exact_log)
        variance = variances.get(name)
        check = judge(replicates, exact_log, others, relative_variance=variance, reports_degeneracy=True)
        needed = None if variance is None else max(float(np.ceil(variance / target_se**2)), 1.0)
        return replace(check, exact_relative_variance=variance, histories_needed=needed)

    checks = (*map(check_ours, methods), *(judge(replicates, exact_log, others) for replicates in outside))
    used_seed = seed if methods or estimator is not None else None
    return Validation(exact_log, convention, model, rate, tree, used_seed, target_se, checks, notes)


def _check_design(estimator: Any, samples: int | None, num_replicates: int, target_se: float) -> None:
    checked_count(num_replicates, "the number of replicates", 2, _MAX_REPLICATES)
    if samples is not None and samples < 1:
        raise InputError(f"the number of samples must be positive, not {samples}")
    if not 1e-100 < target_se < math.inf:
        raise InputError(f"the target standard error must be a positive number, not {target_se}")
    if estimator is not None:
        try:
            inspect.signature(estimator).bind(1, 1)
        except TypeError:
            raise InputError("the estimator must be callable as estimator(samples, seed)") from None


def _in_each_convention(tree: AnyGenetree, log_p0: float) -> dict[str, float]:
    """The exact log in our conventions, and with the d types in random order as in the paper's step (v)."""
    divisors = {name: convention_divisor(tree, name) for name in CONVENTIONS}
    divisors["random-order"] = math.factorial(len(tree.multiplicities))
    return {name: log_p0 - math.log(divisor) for name, divisor in divisors.items()}


def _exact_variances(
    tree: AnyGenetree, model: Coalescent, rate: Parameter, methods: Sequence[str], limits: Limits
) -> tuple[dict[str, float], tuple[str, ...]]:
    """The relative variance of each Markov sampler among the methods, or a note on why there is none."""
    markov = [name for name in methods if name in MARKOV_PROPOSALS]
    if not markov:
        return {}, ()
    try:
        return relative_variances(tree, model, rate, markov, limits), ()
    except TooLargeError as error:
        return {}, (f"The exact variance is out of reach. Its graph is {error}",)
