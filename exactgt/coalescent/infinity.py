"""Schweinsberg's criterion, equation (2) of Birkner and Blath (2008).

Mergers take b lineages down at the rate λ_b = Σ (k−1) C(b,k) λ(b,k) = ∫ (b x − 1 + (1−x)^b) / x² Λ(dx).
The coalescent comes down from infinity if λ* = Σ 1/λ_b is finite.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from exactgt.arithmetic import is_symbolic
from exactgt.coalescent.custom import Density
from exactgt.coalescent.families import Beta, Dirac, Kingman, Sweeps
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.model import Model

# A density is examined at these points. The logarithm of each is twice that of the one before.
_NEAR_ZERO = (1e-50, 1e-100, 1e-200)
# A density that grows as a power of log(1/x) gains the same factor at both steps, to within this share.
_STEADY = 0.98
# Densities are integrated down to the first, and λ* up to the second, whose lineages see less than that as 0.
_SMALLEST_FRACTION, _MOST_LINEAGES = 1e-280, 1e250
# Past this many lineages 1/λ_b is so smooth that its sum is its integral, to about 1e-7.
_SUMMED_ONE_BY_ONE = 1000


def comes_down_from_infinity(model: Model | Coalescent | str) -> bool | None:
    """Whether infinitely many lineages are finitely many at every positive time.

    λ_b grows like b² for Kingman's coalescent, like b^α for Beta with α > 1, and no faster than b log b for
    the other families. The rates of a sum of models add. A ``Density`` is judged by its values down to
    x = 1e-200. The answer is None if those leave it open, for a ``RateFunction``, and if it needs a symbol.

    >>> comes_down_from_infinity("beta:1.5"), comes_down_from_infinity(Density(lambda x: 2 - x))
    (True, False)
    """
    verdicts = [
        None if (verdict := _comes_down(term)) and is_symbolic(weight) else verdict
        for weight, term in Model.template(model).measure.terms
    ]
    return True if True in verdicts else None if None in verdicts else False


def lambda_star(model: Model | Coalescent | str) -> float | None:
    """λ* of (2), to about six digits, or fewer if the sum only just converges.

    It is infinite if the coalescent does not come down from infinity, and None if that is not known.

    >>> round(lambda_star("kingman"), 6), lambda_star("beta:1")
    (2.0, inf)
    """
    measure, verdict = Model.template(model).measure, comes_down_from_infinity(model)
    if not verdict or any(map(is_symbolic, measure.parameters)):
        return math.inf if verdict is False else None
    parts = [_point_masses(term) for _, term in measure.terms]
    if any(part is None for part in parts):
        return None
    scales = [[[1], [float(weight)]] for weight, _ in measure.terms]
    places, masses = np.hstack([part * np.array(scale) for part, scale in zip(parts, scales, strict=True)])

    def terms(lineages: np.ndarray) -> np.ndarray:
        """b/λ_b, which stays within the range of floats."""
        return np.array([1 / (masses @ _losses_a_lineage(b, places)) for b in lineages])

    few, end = np.arange(2.0, _SUMMED_ONE_BY_ONE + 1), math.log(_MOST_LINEAGES)
    logs, weights = _gauss(np.geomspace(math.log(_SUMMED_ONE_BY_ONE + 0.5), end, 60))
    # Past the end, the terms are taken to fall as the power of log b that they have there.
    before, last = terms(np.exp([end - 1, end]))
    power = math.log(before / last) / math.log(end / (end - 1))
    if power <= 1:
        return None
    return float((terms(few) / few).sum() + weights @ terms(np.exp(logs)) + last * end / (power - 1))


def _comes_down(model: Coalescent) -> bool | None:
    if isinstance(model, Density):
        return _density_comes_down(model.function)
    if not isinstance(model, Beta | Dirac | Kingman | Sweeps) or any(map(is_symbolic, model.parameters)):
        return None
    return bool(model.alpha > 1) if isinstance(model, Beta) else model.is_kingman


def _density_comes_down(density: Callable[[Any], Any]) -> bool | None:
    """A bounded density merges no faster than a uniform one, which does not come down.

    One that grows like (log 1/x)^p has λ_b of order b (log b)^(1+p), and so comes down for every p > 0.
    """
    try:
        first, second, third = (float(density(x)) for x in _NEAR_ZERO)
    except (ArithmeticError, ValueError):
        return None
    if third <= second <= first or (math.isclose(third, first) and math.isclose(third, second)):
        return False
    if (
        0 < first < second
        and third > second
        and math.log(third / second) >= _STEADY * math.log(second / first)
    ):
        return True
    return None


def _point_masses(model: Coalescent) -> np.ndarray | None:
    """The places and the masses of points that stand for the measure in integrals, as two rows."""
    if model.is_kingman or isinstance(model, Dirac):
        return np.array([[float(getattr(model, "psi", 0))], [model.merger_rate(2, 2)]])
    if isinstance(model, Density):
        return _density_as_points(model.function, model.merger_rate(2, 2), model.breakpoints)
    if isinstance(model, Beta):
        alpha = float(model.alpha)
        scale = math.gamma(2 - alpha) * math.gamma(alpha)
        return _density_as_points(lambda x: x ** (1 - alpha) * (1 - x) ** (alpha - 1) / scale, 1, ())
    return _density_as_points(lambda x: x, 0.5, ()) if isinstance(model, Sweeps) else None


def _density_as_points(density: Callable[[Any], Any], mass: float, breakpoints: Any) -> np.ndarray:
    """Gauss's points in log x. What lies below them is put at 0, and the rest of the mass at 1."""
    near_one = 1 - np.geomspace(1e-12, 0.9, 100)
    edges = [*np.arange(math.log(_SMALLEST_FRACTION), 0, 1.5), *np.log([*near_one, *map(float, breakpoints)])]
    logs, weights = _gauss(np.unique(edges))
    places = np.exp(logs)
    in_logs = places * [float(density(x)) for x in places.tolist()]
    below = 0.0
    if in_logs[1] > in_logs[0] > 0:  # The density is taken to go on as the same power of x.
        slope = math.log(in_logs[1] / in_logs[0]) / (logs[1] - logs[0])
        below = in_logs[0] / slope * (_SMALLEST_FRACTION / places[0]) ** slope
    masses = in_logs * weights
    return np.array([[0, *places, 1], [below, *masses, max(mass - below - masses.sum(), 0)]])


def _gauss(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points and weights of Gauss's rule of order 8 between each two edges."""
    points, weights = np.polynomial.legendre.leggauss(8)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + points)).ravel(), (halves * weights).ravel()


def _losses_a_lineage(b: float, x: np.ndarray) -> np.ndarray:
    """(b x − 1 + (1−x)^b) / (b x²), by its series where the difference would lose its digits."""
    with np.errstate(all="ignore"):
        series = (b - 1) / 2 * (1 - (b - 2) * x / 3 * (1 - (b - 3) * x / 4))
        return np.where(b * x < 1e-3, series, (1 + np.expm1(b * np.log1p(-x)) / (b * x)) / x)
