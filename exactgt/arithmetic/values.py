"""Results in any arithmetic, as logarithms and as text."""

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any

import flint

from exactgt.arithmetic.contexts import DEFAULT_DIGITS

FLOAT_DIGITS = 12
_LARGEST_FLOAT_LOG = 700.0
_TERMS_IN_A_GROUP = 50
_DIGITS_IN_A_LITERAL = 4000


def from_log(logarithm: float) -> Any:
    """Return exp(logarithm): a float, or an mpmath number where a float would underflow or overflow."""
    if abs(logarithm) < _LARGEST_FLOAT_LOG or math.isinf(logarithm):
        return math.exp(logarithm)
    import mpmath

    return mpmath.exp(logarithm, prec=53)


def log_of(value: Any) -> float | None:
    """The natural log of a result as a float, or None if the result holds a symbol."""
    if getattr(value, "free_symbols", None):
        return None
    if value == 0:
        return -math.inf
    if isinstance(value, float):
        return math.log(value)
    if hasattr(value, "_mpf_"):
        import mpmath

        return float(mpmath.ln(value, prec=53))
    numerator, denominator = int(value.numerator), int(value.denominator)
    shift = numerator.bit_length() - denominator.bit_length()
    shift *= abs(shift) > 1000
    return math.log((numerator << max(-shift, 0)) / (denominator << max(shift, 0))) + shift * math.log(2)


def value_text(value: Any, digits: int | None = None) -> str:
    """Write a result: a decimal, ``numerator/denominator``, or an expression that sympy reads.

    >>> value_text(Fraction(1, 6)), value_text(0.25)
    ('1/6', '0.25')
    """
    if isinstance(value, Fraction):  # flint prints integers past Python's limit of 4,300 digits.
        return f"{flint.fmpz(value.numerator)}/{flint.fmpz(value.denominator)}"
    if isinstance(value, float):
        return f"{value:.{FLOAT_DIGITS}g}"
    if hasattr(value, "free_symbols"):
        return _expression_text(value)
    return _decimal_text(value, digits or DEFAULT_DIGITS)


def _decimal_text(value: Any, digits: int) -> str:
    _, mantissa, exponent, _ = value._mpf_
    if not mantissa:
        return "0"
    working = Context(int(digits) + 20, Emax=MAX_EMAX, Emin=MIN_EMIN)
    decimal = working.multiply(Decimal(int(mantissa)), working.power(2, int(exponent)))
    return f"{'-' if value < 0 else ''}{decimal:.{digits}g}"


def _expression_text(expression: Any) -> str:
    from sympy.printing.str import StrPrinter

    class Printer(StrPrinter):
        def _print_Integer(self, number: Any) -> str:
            """Write very long integers in pieces, since Python reads at most 4,300 digits at once."""
            digits = str(flint.fmpz(abs(number.p)))
            if len(digits) <= _DIGITS_IN_A_LITERAL:
                return str(number.p)
            pieces = (
                f"{digits[max(end - _DIGITS_IN_A_LITERAL, 0) : end].lstrip('0') or 0}*10**{len(digits) - end}"
                for end in range(len(digits), 0, -_DIGITS_IN_A_LITERAL)
            )
            return f"{'-' * (number.p < 0)}({_bracketed_sum(list(pieces))})"

        def _print_Rational(self, number: Any) -> str:
            return "/".join(map(self._print_Integer, number.as_numer_denom()))

        def _print_Add(self, total: Any, order: Any = None) -> str:
            if len(total.args) <= _TERMS_IN_A_GROUP:
                return super()._print_Add(total, order)
            return _bracketed_sum([self._print(term) for term in total.args])

    return Printer().doprint(expression)


def _bracketed_sum(terms: list[str]) -> str:
    """Nest a long sum in groups, since Python's parser recurses once for each term."""
    while len(terms) > _TERMS_IN_A_GROUP:
        starts = range(0, len(terms), _TERMS_IN_A_GROUP)
        terms = [f"({' + '.join(terms[i : i + _TERMS_IN_A_GROUP])})" for i in starts]
    return " + ".join(terms)


def _expression_latex(expression: Any) -> str:
    from sympy.printing.latex import LatexPrinter

    class Printer(LatexPrinter):
        def _print_Rational(self, number: Any) -> str:
            return "-" * (number.p < 0) + latex(Fraction(abs(number.p), number.q))

    return Printer().doprint(expression)


def latex(value: Any, digits: int | None = None) -> str:
    r"""Write a result as LaTeX.

    >>> print(latex(Fraction(1, 6)), latex(2.5e-9))
    \frac{1}{6} 2.5 \times 10^{-9}
    """
    if hasattr(value, "free_symbols"):
        return _expression_latex(value)
    text = value_text(value, digits)
    if isinstance(value, Fraction):
        numerator, denominator = text.split("/")
        return numerator if denominator == "1" else rf"\frac{{{numerator}}}{{{denominator}}}"
    mantissa, _, exponent = text.partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else text
