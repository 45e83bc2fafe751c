"""How one estimator fared, and the parts of the test that all quantities share."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr, stdtrit

from exactgt.validation.replicates import Replicates

LEVEL = 1e-3
"""The chance that one test rejects a correct estimator with light tails."""
FLOAT_ERROR = 1e-9
"""No smaller relative difference can be told from the rounding of floats."""
# A normal variable lies within this many standard deviations of its mean with probability 0.95.
_NORMAL_95 = 1.959964
# Normal intervals round a skewed estimate cover a little less than 95%, which is no fault.
_LEAST_COVERAGE = 0.85


class Coverage(NamedTuple):
    """How many of an estimator's own 95% intervals hold the exact value."""

    covered: int
    intervals: int

    @classmethod
    def of(cls, errors: np.ndarray, standard_errors: np.ndarray, rounding: float) -> "Coverage":
        """A standard error of NaN gives no interval."""
        covered = np.abs(errors) <= _NORMAL_95 * standard_errors + rounding
        return cls(int(covered.sum()), int((~np.isnan(standard_errors)).sum()))

    def fault(self, level: float) -> str | None:
        covered, intervals = self
        if intervals and bdtr(covered, intervals, _LEAST_COVERAGE) < level:
            return f"standard errors too small: {covered} of {intervals} 95% intervals hold the exact value"
        return None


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
    relative_bias: float
    z_score: float
    coverage: float | None
    """The share of the claimed 95% intervals that hold the exact value."""
    intervals: int
    convergence: tuple[ErrorPoint, ...]
    log_estimates: tuple[float, ...]
    log_likelihood: float | None = None
    """The log of the mean of the replicates, if they are likelihoods."""
    matching_convention: str | None = None
    """The convention in which a failed estimator would pass."""
    exact_relative_variance: float | None = None
    """The variance of one weight over its squared mean, for the Markov samplers."""
    histories_needed: float | None = None
    mean: float | None = None
    """For a quantity that is no likelihood, the mean of the replicates. ``exact`` is what it should be."""
    exact: float | None = None
    copies: int | None = None
    """In a spectrum, the copies of the allele that this check is for."""

    @classmethod
    def of(cls, replicates: Replicates, coverage: Coverage, **findings: Any) -> "Check":
        return cls(
            method=replicates.name,
            replicates=len(replicates.logs),
            samples=replicates.samples,
            seconds=replicates.seconds,
            scale=replicates.scale,
            log_estimates=tuple(replicates.logs.tolist()),
            coverage=coverage.covered / coverage.intervals if coverage.intervals else None,
            intervals=coverage.intervals,
            **findings,
        )

    @property
    def label(self) -> str:
        return self.method if self.copies is None else f"{self.method} [{self.copies}]"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def error_and_margin(spread: float, count: int, rounding: float, level: float) -> tuple[float, float]:
    """The standard error of a mean, and the half-width of its Student interval. Rounding bounds both."""
    error = spread / math.sqrt(count)
    margin = float(stdtrit(count - 1, 1 - level / 2)) * error
    return max(error, rounding / 2, math.ulp(0)), max(margin, 2 * rounding)


def verdict_without_bias(relative_margin: float) -> tuple[str, str]:
    """The verdict and its reason when the mean is within the margin."""
    if relative_margin > 1:
        return "inconclusive", "the replicates are too few or too scattered to show a bias"
    return "pass", f"no bias found; a mean off by over {100 * relative_margin:.2g}% would not pass"


def convergence(
    errors: np.ndarray, seconds: float | None, average: Callable[[np.ndarray], Any]
) -> tuple[ErrorPoint, ...]:
    """Average 1, 2, 4, ... replicates, while that leaves three groups."""
    points = []
    for size in (2**power for power in range(max(len(errors) // 3, 1).bit_length())):
        groups = errors[: len(errors) // size * size].reshape(-1, size)
        error = math.sqrt(np.mean(average(groups) ** 2))
        points.append(ErrorPoint(size, None if seconds is None else size * seconds, error))
    return tuple(points)
