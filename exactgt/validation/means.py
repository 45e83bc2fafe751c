"""The test for estimates of a time, a count or a share, which have lighter tails than a likelihood's."""

import math

import numpy as np
from scipy.special import stdtrit

from exactgt.validation.replicates import Replicates
from exactgt.validation.verdict import FLOAT_ERROR, LEVEL, NORMAL_95, Check, convergence, coverage_fault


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
    standard_error = max(spread / math.sqrt(count), floor / 2, math.ulp(0))
    margin = max(float(stdtrit(count - 1, 1 - level / 2)) * spread / math.sqrt(count), 2 * floor)

    claimed = ~np.isnan(replicates.standard_errors)
    reach = NORMAL_95 * replicates.standard_errors * values + rounding
    intervals, covered = int(claimed.sum()), int((np.abs(values - exact) <= reach).sum())
    if abs(mean - exact) > margin:
        verdict, reason = "fail", f"biased: the mean is {mean:.6g}, and the exact value {exact:.6g}"
    elif fault := coverage_fault(covered, intervals, level):
        verdict, reason = "fail", fault
    elif margin > exact:
        verdict, reason = "inconclusive", "the replicates are too few or too scattered to show a bias"
    else:
        percent = 100 * margin / (exact or 1)
        verdict, reason = "pass", f"no bias found; a mean off by over {percent:.2g}% would not pass"
    return Check(
        method=replicates.name,
        verdict=verdict,
        reason=reason,
        replicates=count,
        samples=replicates.samples,
        seconds=replicates.seconds,
        scale=replicates.scale,
        log_likelihood=None,
        relative_bias=(mean - exact) / (exact or 1),
        z_score=(mean - exact) / standard_error,
        coverage=covered / intervals if intervals else None,
        intervals=intervals,
        matching_convention=None,
        convergence=convergence(
            (values - exact) / (exact or 1), replicates.seconds, lambda groups: groups.mean(axis=1)
        ),
        log_estimates=tuple(replicates.logs.tolist()),
        mean=mean,
        exact=exact,
    )
