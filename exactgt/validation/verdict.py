"""The tests that replicate estimates must pass. Unbiased means unbiased for the probability, not its log."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr, stdtrit

from exactgt.validation.replicates import Replicates

# These run from best to worst.
VERDICTS = ("pass", "inconclusive", "fail")

# This is the chance that one test rejects a correct estimator with light tails.
LEVEL = 1e-3
# A normal variable lies within this many standard deviations of its mean with probability 0.95.
NORMAL_95 = 1.959964
# Normal intervals round a skewed estimate cover a little less than 95%, which is no fault.
_LEAST_COVERAGE = 0.85
# An estimator whose mean is lower by more than this, in the log, is of no use whatever the cause.
_HOPELESS = math.log(1000)
# No difference below this, in the log, can be told from the rounding of floats.
FLOAT_ERROR = 1e-9


@dataclass(frozen=True)
class ErrorPoint:
    """The error of the log when this many replicates are averaged, as a root mean square over the groups."""

    replicates: int
    seconds: float | None
    error: float


@dataclass(frozen=True)
class Check:
    """How one estimator fared against the exact value."""

    method: str
    verdict: str
    reason: str
    replicates: int
    samples: int | None
    seconds: float | None
    scale: str
    """How the estimates were read: as logs, as probabilities, ..."""
    log_likelihood: float | None
    """The log of the mean of the replicates, if they are likelihoods."""
    relative_bias: float
    z_score: float
    coverage: float | None
    """The share of the claimed 95% intervals that hold the exact value."""
    intervals: int
    matching_convention: str | None
    convergence: tuple[ErrorPoint, ...]
    log_estimates: tuple[float, ...]
    exact_relative_variance: float | None = None
    """The variance of one weight over its squared mean, for the Markov samplers."""
    histories_needed: float | None = None
    mean: float | None = None
    """For a quantity that is no likelihood, the mean of the replicates. ``exact`` is what it should be."""
    exact: float | None = None
    copies: int | None = None
    """In a spectrum, the copies of the allele that this check is for."""

    @property
    def label(self) -> str:
        return self.method if self.copies is None else f"{self.method} [{self.copies}]"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class _Bias(NamedTuple):
    log_ratio: float
    z_score: float
    verdict: str
    reason: str


def _log_mean(logs: np.ndarray) -> Any:
    return np.logaddexp.reduce(logs, axis=-1) - math.log(logs.shape[-1])


def _skew_explains_shortfall(ratios: np.ndarray, margin: float, log_mean: float) -> bool:
    """Whether a long right tail, not yet sampled, could make up what the mean lacks.

    ``ratios`` are the replicates over their mean. The upper confidence limit is raised twice: by a rare
    replicate up to 20 times as far out as the tail seen, and by a multiple of the variance of the logs,
    since a lognormal mean lies half that variance above the typical value. The constants are rules of
    thumb, set on runs of the Markov samplers and on Pareto and lognormal weights.
    """
    if -log_mean > _HOPELESS:
        return False
    spread = float(np.log(ratios[ratios > 0]).std())
    tail = max(ratios.max() + ratios.min() - 2 * np.median(ratios), 0) / len(ratios)
    shortfall = -log_mean - math.log1p(margin)
    return bool(
        -log_mean <= math.log1p(margin + min(20, 100 * spread) * tail)
        or shortfall <= spread**2 * min(max(spread, 1), 2) * (1 + 12 / len(ratios))
    )


def _test_bias(errors: np.ndarray, rounding: float, mean_variance: float | None, level: float) -> _Bias:
    """Test the logs of estimate over exact value. ``mean_variance`` is the exact one for their mean."""
    count, log_mean = len(errors), float(_log_mean(errors))
    if log_mean == -math.inf:
        hopeless = mean_variance is not None and mean_variance > 0.1
        return _Bias(log_mean, -math.inf, "inconclusive" if hopeless else "fail", "every estimate is zero")
    ratios = np.exp(errors - log_mean)
    spread = float(ratios.std(ddof=1))
    # Rounding averages out only where the noise is larger.
    rounding = max(rounding if spread < rounding else 0, FLOAT_ERROR)
    standard_error = max(spread / math.sqrt(count), rounding / 2)
    with np.errstate(over="ignore"):
        z_score = float(-np.expm1(-log_mean) / standard_error)
    limit = float(stdtrit(count - 1, 1 - level / 2))
    margin = max(limit * spread / math.sqrt(count), 2 * rounding)
    side = "above" if log_mean > 0 else "below"
    gap = f"the mean is {side} the exact value by {abs(log_mean):.3g} in the log"

    # A product of unbiased ratios has mean 1, so Markov's inequality bounds it whatever the tails.
    if z_score * standard_error > margin or errors.sum() > count * rounding - math.log(level):
        verdict, reason = "fail", f"biased: {gap}"
    elif z_score * standard_error < -margin:
        # A mean of non-negative terms has a sub-Gaussian lower tail, which is exp(−8) at this distance.
        by_chance = mean_variance is not None and math.expm1(log_mean) ** 2 < 16 * mean_variance
        if by_chance or _skew_explains_shortfall(ratios, margin, log_mean):
            verdict, reason = "inconclusive", f"{gap}, but rare large weights could make that up"
        else:
            verdict, reason = "fail", f"biased{' or degenerate' * (spread > 1)}: {gap}"
    elif margin > 1:
        verdict, reason = "inconclusive", "the replicates are too few or too scattered to show a bias"
    else:
        verdict, reason = "pass", f"no bias found; a mean off by over {100 * margin:.2g}% would not pass"
    return _Bias(log_mean, z_score, verdict, reason)


def coverage_fault(covered: int, intervals: int, level: float) -> str | None:
    if intervals and bdtr(covered, intervals, _LEAST_COVERAGE) < level:
        return f"standard errors too small: {covered} of {intervals} 95% intervals hold the exact value"
    return None


def convergence(
    errors: np.ndarray, seconds: float | None, average: Callable[[np.ndarray], np.ndarray] = _log_mean
) -> tuple[ErrorPoint, ...]:
    """Average 1, 2, 4, ... replicates, while that leaves three groups."""
    points = []
    for size in (2**power for power in range(max(len(errors) // 3, 1).bit_length())):
        groups = errors[: len(errors) // size * size].reshape(-1, size)
        error = math.sqrt(np.mean(average(groups) ** 2))
        points.append(ErrorPoint(size, None if seconds is None else size * seconds, error))
    return tuple(points)


def judge(
    replicates: Replicates,
    exact_log: float,
    other_conventions: Mapping[str, float],
    *,
    relative_variance: float | None = None,
    reports_degeneracy: bool = False,
    level: float = LEVEL,
) -> Check:
    """Test for bias and for honest error bars. ``other_conventions`` holds the exact log in each.

    With ``reports_degeneracy``, a missing standard error is the estimator's own warning.
    """
    errors, count = replicates.logs - exact_log, len(replicates.logs)
    mean_variance = None
    if relative_variance is not None and replicates.samples:
        mean_variance = (1 + relative_variance) / (count * replicates.samples)
    log_ratio, z_score, verdict, reason = _test_bias(errors, replicates.rounding, mean_variance, level)

    claimed = ~np.isnan(replicates.standard_errors)
    reach = NORMAL_95 * replicates.standard_errors + replicates.rounding + FLOAT_ERROR
    intervals, covered = int(claimed.sum()), int((np.abs(errors) <= reach).sum())
    matching = None
    if reports_degeneracy and intervals < count / 2 and not (verdict == "fail" and log_ratio > 0):
        verdict = "inconclusive"
        reason = f"{count - intervals} of {count} runs report degenerate weights, so more samples are needed"
    elif verdict == "fail":
        fits = {
            name: abs(bias.z_score)
            for name, log in other_conventions.items()
            if (bias := _test_bias(replicates.logs - log, replicates.rounding, None, level)).verdict == "pass"
        }
        if matching := min(fits, key=fits.__getitem__, default=None):
            reason += f"; that is exactly a change of convention, to {matching}"
    elif fault := coverage_fault(covered, intervals, level):
        verdict, reason = "fail", fault
    with np.errstate(over="ignore"):
        relative_bias = float(np.expm1(log_ratio))
    return Check(
        method=replicates.name,
        verdict=verdict,
        reason=reason,
        replicates=count,
        samples=replicates.samples,
        seconds=replicates.seconds,
        scale=replicates.scale,
        log_likelihood=exact_log + log_ratio,
        relative_bias=relative_bias,
        z_score=z_score,
        coverage=covered / intervals if intervals else None,
        intervals=intervals,
        matching_convention=matching,
        convergence=convergence(errors, replicates.seconds),
        log_estimates=tuple(replicates.logs.tolist()),
    )
