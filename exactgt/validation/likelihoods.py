"""The test for estimates of a likelihood. Unbiased means unbiased for the probability, not its log."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from exactgt.validation.checks import (
    FLOAT_ERROR,
    LEVEL,
    Check,
    Coverage,
    convergence,
    error_and_margin,
    verdict_without_bias,
)
from exactgt.validation.replicates import Replicates

# An estimator whose mean is lower by more than this, in the log, is of no use whatever the cause.
_HOPELESS = math.log(1000)
# A mean with a larger relative variance than this may well see no history with any weight.
_VARIANCE_OF_A_BLIND_MEAN = 0.1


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
        by_chance = mean_variance is not None and mean_variance > _VARIANCE_OF_A_BLIND_MEAN
        return _Bias(log_mean, -math.inf, "inconclusive" if by_chance else "fail", "every estimate is zero")
    ratios = np.exp(errors - log_mean)
    spread = float(ratios.std(ddof=1))
    # Rounding averages out only where the noise is larger.
    rounding = max(rounding if spread < rounding else 0, FLOAT_ERROR)
    standard_error, margin = error_and_margin(spread, count, rounding, level)
    with np.errstate(over="ignore"):
        excess = float(-np.expm1(-log_mean))  # This is the mean less the exact value, over the mean.
    side = "above" if log_mean > 0 else "below"
    gap = f"the mean is {side} the exact value by {abs(log_mean):.3g} in the log"

    # A product of unbiased ratios has mean 1, so Markov's inequality bounds it whatever the tails.
    if excess > margin or errors.sum() > count * rounding - math.log(level):
        verdict, reason = "fail", f"biased: {gap}"
    elif excess < -margin:
        # A mean of non-negative terms has a sub-Gaussian lower tail, which is exp(−8) at this distance.
        by_chance = mean_variance is not None and math.expm1(log_mean) ** 2 < 16 * mean_variance
        if by_chance or _skew_explains_shortfall(ratios, margin, log_mean):
            verdict, reason = "inconclusive", f"{gap}, but rare large weights could make that up"
        else:
            verdict, reason = "fail", f"biased{' or degenerate' * (spread > 1)}: {gap}"
    else:
        verdict, reason = verdict_without_bias(margin)
    return _Bias(log_mean, excess / standard_error, verdict, reason)


def judge_likelihood(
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

    coverage = Coverage.of(errors, replicates.standard_errors, replicates.rounding + FLOAT_ERROR)
    matching, intervals = None, coverage.intervals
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
    elif fault := coverage.fault(level):
        verdict, reason = "fail", fault
    with np.errstate(over="ignore"):
        relative_bias = float(np.expm1(log_ratio))
    return Check.of(
        replicates,
        coverage,
        verdict=verdict,
        reason=reason,
        relative_bias=relative_bias,
        z_score=z_score,
        convergence=convergence(errors, replicates.seconds, _log_mean),
        log_likelihood=exact_log + log_ratio,
        matching_convention=matching,
    )
