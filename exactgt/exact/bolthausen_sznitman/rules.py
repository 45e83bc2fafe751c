"""The two quadrature rules of the Bolthausen–Sznitman engine: one in time, and one for merger sizes."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from exactgt.arithmetic import Floats
from exactgt.coalescent.timing.radau import radau
from exactgt.errors import ExactgtError

STAGES = 16
"""Points in each panel of time. The collocation has order 2·STAGES − 1."""
GROUP = 4
"""The number of geometric series is a multiple of this."""

# A history removes n − 1 lineages, so the series' errors add up to 1e-9 at most for n = 100,000.
_ERROR_PER_LINEAGE = 1e-14
_MOST_SERIES = 160
"""Three times what 100,000 lineages need."""


class IntegrationRule(NamedTuple):
    """Radau's rule on [0, 1] in integral form. The last point is 1, so the last row holds the weights."""

    points: np.ndarray
    integrals: np.ndarray
    """[i, l]: the integral from 0 to point i of the polynomial that is 1 at point l and 0 at the others."""


@cache
def integration_rule() -> IntegrationRule:
    rule = radau(STAGES, Floats())
    return IntegrationRule(rule.points, np.linalg.inv(rule.slopes))


def panel_solvers(lineages: np.ndarray, length: float) -> np.ndarray:
    """For each j, the matrix that solves S′ = −(j − 1) S + j g across a panel of this length.

    Entry [l, i] is the weight in S at point i of g at point l; the extra last l weighs S at the start.
    """
    integrals, j = length * integration_rule().integrals, lineages[:, None, None]
    right = np.column_stack([integrals, np.ones(STAGES)])
    solved = np.linalg.solve(np.eye(STAGES) + (j - 1) * integrals, right[None])
    solved[:, :, :STAGES] *= j
    return solved.transpose(0, 2, 1)


@cache
def merger_series(most: int) -> tuple[np.ndarray, np.ndarray]:
    """Ratios y and weights w, all positive, with Σ w y^(d−1) = 1/(d(d+1)) for d = 1, ..., most.

    This is Gauss's rule for ∫ y^(d−1) (1 − y) dy, in a variable that stretches the end y = 1. Every d is
    checked: its relative error is at most 1e-14 for each of the d lineages that such a merger removes.
    """
    d, span = np.arange(1.0, most + 1), np.log1p(most / 8)
    for size in range(GROUP, _MOST_SERIES, GROUP):
        x, weights = legendre.leggauss(size)
        gaps = np.expm1(span * (x + 1) / 2) / np.expm1(span)
        weights *= gaps * (gaps + 1 / np.expm1(span))
        weights /= 2 * weights.sum()
        total = sum(weight * (1 - gap) ** (d - 1) for weight, gap in zip(weights, gaps, strict=True))
        if (abs(total * d * (d + 1) - 1) <= _ERROR_PER_LINEAGE * d).all():
            return 1 - gaps, weights
    raise ExactgtError(f"cannot tabulate mergers of up to {most:,} lineages accurately in floats")
