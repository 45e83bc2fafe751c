"""Schweinsberg's criterion, equation (2) of Birkner and Blath (2008), for the built-in families."""

from exactgt.arithmetic import is_symbolic
from exactgt.coalescent.families import Beta, Dirac, Kingman, Sweeps
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.parsing import as_model


def comes_down_from_infinity(model: Coalescent | str) -> bool | None:
    """Whether infinitely many lineages are finitely many at every positive time: whether Σ 1/λ_b < ∞.

    λ_b is the rate at which b lineages dwindle. It grows like b² for Kingman's coalescent, like b^α for
    Beta with α > 1, and no faster than b log b for the other families. The rates of a sum of models add.
    The answer is None if it depends on a symbol, or on a model of the user's own.

    >>> comes_down_from_infinity("beta:1.5"), comes_down_from_infinity("beta:1")
    (True, False)
    """
    verdicts = [
        None if (verdict := _family_comes_down(term)) and is_symbolic(weight) else verdict
        for weight, term in as_model(model).terms
    ]
    return True if True in verdicts else None if None in verdicts else False


def _family_comes_down(model: Coalescent) -> bool | None:
    if not isinstance(model, Beta | Dirac | Kingman | Sweeps) or any(map(is_symbolic, model.parameters)):
        return None
    return bool(model.alpha > 1) if isinstance(model, Beta) else model.is_kingman
