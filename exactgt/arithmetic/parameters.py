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


class Rounded(Fraction):
    """Every bit of an mpmath number. It stands for a real number, so exact arithmetics refuse it."""

    def __str__(self) -> str:
        return repr(float(self))


def as_parameter(value: Any, name: str) -> Parameter:
    """Return the exact number that the user meant. A float means its shortest decimal.

    >>> as_parameter(4.8, "theta"), as_parameter("3/2", "alpha")
    (Fraction(24, 5), Fraction(3, 2))
    """
    if isinstance(value, Fraction):
        exact = value
    elif isinstance(value, numbers.Rational):
        exact = Fraction(int(value.numerator), int(value.denominator))
    elif hasattr(value, "free_symbols") and not value.is_Float:
        return _from_sympy(value, name)
    elif hasattr(value, "_mpf_"):
        if hasattr(value, "func") and not hasattr(value, "free_symbols"):
            return _from_mpmath_constant(value, name)
        exact = _from_bits(value, name)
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
    import sympy

    if not value.free_symbols and not value.is_real:
        raise InputError(f"{name} must be a real number, not {value}")
    return value.xreplace({decimal: sympy.Rational(str(decimal)) for decimal in value.atoms(sympy.Float)})


def _from_mpmath_constant(constant: Any, name: str) -> Parameter:
    """The digits of a constant such as mpmath.pi follow the working precision, so keep it whole."""
    import mpmath
    import sympy

    for known in (sympy.pi, sympy.E, sympy.GoldenRatio, sympy.EulerGamma, sympy.Catalan, sympy.log(2)):
        if mpmath.almosteq(constant, float(known), 1e-12):
            return known
    raise InputError(
        f"give {name} as a sympy expression or an mpmath.mpf, not as the constant {constant.name}"
    )


def _from_bits(value: Any, name: str) -> Fraction:
    sign, mantissa, exponent, bits = value._mpf_
    if bits < 0 or abs(exponent + bits) > 1000:  # A negative length marks NaN and the infinities.
        raise InputError(f"{name} must be 0 or lie between 1e-300 and 1e300")
    exact = (-1) ** sign * int(mantissa) * Fraction(2) ** int(exponent)
    return exact if exact == Fraction(repr(float(exact))) else Rounded(exact)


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
        raise InputError("give theta, or rate for theta/2, but not both")
    if theta is None and rate is None:
        if not symbolic:
            raise InputError("give the mutation rate as theta (--theta), or as theta/2 (--rate)")
        return symbol("theta") / 2
    name, given = ("theta", theta) if rate is None else ("rate", rate)
    value = symbol(name) if symbolic and given == name else as_parameter(given, name)
    if not is_symbolic(value) and value < 0:
        raise InputError(f"{name} must not be negative, but it is {parameter_text(value)}")
    if name == "rate":
        return value
    return Rounded(value / 2) if isinstance(value, Rounded) else value / 2
