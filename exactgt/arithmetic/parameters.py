"""Parameters as users give them: text, floats, fractions, mpmath numbers or sympy expressions."""

import numbers
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from exactgt.errors import InputError

# A Fraction, or a sympy expression for a symbol or an irrational number.
Parameter: TypeAlias = Any

_MAX_CHARACTERS = 2000
_MAX_MAGNITUDE = 10**300


def as_parameter(value: Any, name: str) -> Parameter:
    """Return the exact number that the user meant. A float means its shortest decimal.

    >>> as_parameter(4.8, "theta"), as_parameter("3/2", "alpha")
    (Fraction(24, 5), Fraction(3, 2))
    """
    if hasattr(value, "free_symbols") and not value.is_Rational:
        return _from_sympy(value, name)
    if hasattr(value, "_mpf_"):
        return _from_mpmath(value, name)
    if isinstance(value, numbers.Rational):
        exact = Fraction(int(value.numerator), int(value.denominator))
    else:
        exact = _from_text(str(value).strip(), name)
    if exact and not Fraction(1, _MAX_MAGNITUDE) <= abs(exact) <= _MAX_MAGNITUDE:
        raise InputError(f"{name} must be 0 or lie between 1e-300 and 1e300")
    return exact


def _from_text(text: str, name: str) -> Fraction:
    if len(text) > _MAX_CHARACTERS or re.search(r"[eE][+-]?[\d_]{5}", text):
        raise InputError(f"{name} has too many digits: {text[:40]!r}")
    try:
        return Fraction(text)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{name} must be a number such as 1.5 or 3/2, not {text!r}") from None


def _from_sympy(value: Any, name: str) -> Parameter:
    if not value.free_symbols and not value.is_real:
        raise InputError(f"{name} must be a real number, not {value}")
    return value


def _from_mpmath(value: Any, name: str) -> Parameter:
    """Keep every bit, and keep it apart from the fractions: it stands for a real number."""
    import mpmath
    import sympy

    if callable(value):  # A constant such as mpmath.pi, whose digits follow the working precision.
        constants = {"pi": sympy.pi, "e": sympy.E, "phi": sympy.GoldenRatio}
        for label, constant in constants.items():
            if value is getattr(mpmath, label):
                return constant
    if not mpmath.isfinite(value):
        raise InputError(f"{name} must be a real number, not {value}")
    return sympy.Float(value._mpf_, precision=max(value._mpf_[3], 53))


def symbol(name: str) -> Parameter:
    import sympy

    return sympy.Symbol(name)


def is_symbolic(parameter: Parameter) -> bool:
    return bool(getattr(parameter, "free_symbols", ()))


def parameter_text(parameter: Parameter) -> str:
    """Write a parameter so that it reads back exactly: a decimal if one is exact, else a fraction.

    >>> parameter_text(Fraction(24, 5)), parameter_text(Fraction(1, 3))
    ('4.8', '1/3')
    """
    if isinstance(parameter, Fraction) and parameter.denominator != 1:
        decimal = repr(float(parameter))
        if Fraction(Decimal(decimal)) == parameter:
            return decimal
    return str(parameter)


def mutation_rate(theta: Any = None, rate: Any = None, *, symbolic: bool = False) -> Parameter:
    """Return r from θ = 2r or from r. With ``symbolic``, leaving out both gives theta/2."""
    if theta is not None and rate is not None:
        raise InputError("give theta or rate (theta = 2 rate), not both")
    if theta is None and rate is None:
        if not symbolic:
            raise InputError("give the mutation rate as theta (--theta) or as rate (--rate); theta = 2 rate")
        return symbol("theta") / 2
    name, given = ("theta", theta) if rate is None else ("rate", rate)
    value = as_parameter(given, name)
    if not is_symbolic(value) and value < 0:
        raise InputError(f"{name} must not be negative, but it is {parameter_text(value)}")
    return value / 2 if name == "theta" else value
