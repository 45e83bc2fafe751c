"""The test for estimates of a time, a count or a share, which have lighter tails than a likelihood's."""

import math
from functools import partial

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


def judge_mean(
    replicates: Replicates, exact: float, *, is_share: bool = False, level: float = LEVEL
) -> Check:
    """Test for bias and for honest error bars. A share is a probability, and so cannot pass 1."""
    values, count = np.exp(replicates.logs), len(replicates.logs)
    mean = float(values.mean())
    are_counts = bool(np.allclose(values, values.round(), rtol=FLOAT_ERROR, atol=0))
    rounding = exact * max(0.0 if are_counts else replicates.rounding, FLOAT_ERROR)
    spread = float(values.std(ddof=1))
    # Values that fall short of a skewed mean also scatter too little, so their spread is scaled up to it.
    seen, due = (1 - mean, 1 - exact) if is_share and exact > 0.5 else (mean, exact)
    spread *= max(due / seen, 1) if seen > 0 else 1
    if are_counts:  # Whole numbers with this mean cannot scatter less than this.
        spread = max(spread, math.sqrt(exact % 1 * (1 - exact % 1)))
    # Rounding averages out only where the noise is larger.
    floor = rounding if spread < rounding else exact * FLOAT_ERROR
    standard_error, margin = error_and_margin(spread, count, floor, level)

    coverage = Coverage.of(values - exact, replicates.standard_errors * values, rounding)
    unit = exact or 1
    if abs(mean - exact) > margin or mean > exact == 0:  # What is 0 on average is always 0.
        verdict, reason = "fail", f"biased: the mean is {mean:.6g}, and the exact value {exact:.6g}"
    elif fault := coverage.fault(level):
        verdict, reason = "fail", fault
    else:
        verdict, reason = verdict_without_bias(margin / unit)
    return Check.of(
        replicates,
        coverage,
        verdict=verdict,
        reason=reason,
        relative_bias=(mean - exact) / unit,
        z_score=(mean - exact) / standard_error,
        convergence=convergence((values - exact) / unit, replicates.seconds, partial(np.mean, axis=1)),
        mean=mean,
        exact=exact,
    )
