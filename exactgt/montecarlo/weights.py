"""Importance weights, and what they say about their own mean."""

import math
from dataclasses import dataclass

import numpy as np

from exactgt.report import SAMPLED, Value

# Equal weights need an effective size of 40 to tell their error to about a tenth. Uneven ones need 60 more
# for each unit of relative variance, up to 200. These bounds were calibrated against exact values.
_SIZE_IF_EVEN, _SIZE_A_VARIANCE, _SIZE_IF_UNEVEN = 40, 60, 200
# Past this Pareto shape the mean converges too slowly to trust (Vehtari and others 2024).
_HEAVIEST_TAIL = 0.7
# From this shape on the variance is infinite, and a few lucky weights can pass for enough.
_HEAVY_TAIL, _EFFECTIVE_SIZE_IF_HEAVY = 0.5, 500
# Weights whose largest adds less than this share of the sum of squares are light, whatever their shape.
_HARMLESS_SHARE = 0.03
# The weights of a pilot are flattened until this share of it counts.
_SHARE_OF_A_PILOT = 0.4


@dataclass(frozen=True)
class Summary:
    """The mean of a set of weights."""

    log_likelihood: float
    spread: float
    """The standard error of the log as the weights show it, to be believed only if ``reliable``."""
    effective_sample_size: float
    samples: int
    tail_shape: float
    """The shape of a generalised Pareto fit to the largest weights. From 1/2 on, the variance is infinite."""
    reliable: bool
    out_of_reach: bool = False
    """Whether the driving values are so far that they may miss histories, however even the weights look."""

    @property
    def value(self) -> Value:
        return Value(self.log_likelihood, self.standard_error, SAMPLED)

    @property
    def standard_error(self) -> float | None:
        return self.spread if self.reliable else None

    @property
    def doubt(self) -> str:
        """Why the estimate is not reliable."""
        if self.out_of_reach:
            return "the driving values are too far away to draw all the likely histories"
        if self.effective_sample_size < (needed := _needed_size(self.effective_sample_size, self.samples)):
            return (
                f"the effective sample size is {self.effective_sample_size:.1f} of {self.samples:,}, "
                f"and {math.ceil(needed)} are needed"
            )
        return f"the weights have a heavy tail, of Pareto shape {self.tail_shape:.2f}"

    @classmethod
    def unknown(cls) -> "Summary":
        """The state before any history is drawn."""
        return cls(-math.inf, math.inf, 0.0, 0, math.inf, False)

    @classmethod
    def certain(cls, log_likelihood: float) -> "Summary":
        """A value that needs no histories."""
        return cls(log_likelihood, 0.0, 0.0, 0, 0.0, True)


def _needed_size(effective: float, count: int) -> float:
    return min(_SIZE_IF_EVEN + _SIZE_A_VARIANCE * (count / max(effective, 1) - 1), _SIZE_IF_UNEVEN)


def log_mean(log_weights: np.ndarray) -> float:
    top = log_weights.max()
    return float(top + np.log(np.exp(log_weights - top).mean())) if top > -math.inf else -math.inf


def effective_size(log_weights: np.ndarray) -> float:
    """(Σw)² / Σw², the number of equal weights that would do as well."""
    return len(log_weights) * math.exp(2 * log_mean(log_weights) - log_mean(2 * log_weights))


def tempered(log_weights: np.ndarray, effective: float | None = None) -> np.ndarray:
    """Weights that sum to 1, flattened until they have this effective size or are nearly equal.

    The default suits a pilot, whose few heaviest histories should not decide the tuning.
    """
    effective = effective or _SHARE_OF_A_PILOT * len(log_weights)
    logs = log_weights - log_weights.max()
    effective = min(effective, 0.9 * np.isfinite(logs).sum())
    while (weights := np.exp(logs)).sum() ** 2 < effective * np.square(weights).sum():
        logs = 0.8 * logs
    return weights / weights.sum()


def summarise(*strata: np.ndarray) -> Summary:
    """Estimate the log of the mean of log weights, in one array for each proposal that drew some.

    Its error can be told if the effective size is large enough, and the weights have no heavy tail.
    """
    count, top = sum(map(len, strata)), max(stratum.max() for stratum in strata)
    if top == -math.inf:
        return Summary(-math.inf, math.inf, 0.0, count, math.inf, False)
    parts = [np.exp(stratum - top) for stratum in strata]
    variance = sum(len(part) * part.var(ddof=len(part) > 1) for part in parts)
    weights = np.concatenate(parts)
    total, squares = float(weights.sum()), float(np.square(weights).sum())
    effective, shape = total**2 / squares, tail_shape(weights)
    light = (
        shape < (_HEAVIEST_TAIL if effective >= _EFFECTIVE_SIZE_IF_HEAVY else _HEAVY_TAIL)
        or 1 / squares < _HARMLESS_SHARE
    )
    return Summary(
        log_likelihood=float(top + math.log(total / count)),
        spread=math.sqrt(variance) / total,
        effective_sample_size=effective,
        samples=count,
        tail_shape=shape,
        reliable=light and effective >= _needed_size(effective, count),
    )


def tail_shape(weights: np.ndarray) -> float:
    """Zhang and Stephens' (2009) estimate of the Pareto shape, from the largest 3√N of N weights."""
    size = int(min(len(weights) / 5, 3 * math.sqrt(len(weights))))
    if size < 5:
        return math.inf
    largest = np.sort(np.partition(weights, -size - 1)[-size - 1 :])
    excess = (largest[1:] - largest[0]) / largest[-1]
    excess = excess[excess > 1e-12]
    if len(excess) < 5:
        return 0.0
    candidates = 20 + math.isqrt(len(excess))
    quartile = excess[len(excess) // 4]
    scales = 1 / excess[-1] + (1 - np.sqrt(candidates / (np.arange(candidates) + 0.5))) / (3 * quartile)
    # Tied weights can put a candidate at the exponential, where this form fails.
    scales = scales[scales != 0]
    shapes = np.log1p(-np.outer(scales, excess)).mean(axis=1)
    profile = len(excess) * (np.log(-scales / shapes) - shapes - 1)
    posterior = np.exp(profile - profile.max())
    return float(np.log1p(-(scales @ posterior) / posterior.sum() * excess).mean())
