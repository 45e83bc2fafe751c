import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

import exactgt as gt
from exactgt.arithmetic import as_parameter, evaluate, from_log, latex, log_of, value_text


def test_typed_numbers_mean_their_decimals():
    for given in (4.8, "4.8", " 24/5 ", np.float64(4.8), np.float32(4.8), sympy.Rational(24, 5), "48e-1"):
        assert as_parameter(given, "theta") == Fraction(24, 5)


def test_precision_rises_until_cancellation_is_overcome():
    def cancelling(numbers):
        return (numbers.number(Fraction(1, 3)) + 10**80) - 10**80

    assert value_text(evaluate(cancelling, "mp", digits=25), 25) == "0." + "3" * 25


def test_digits_that_cannot_be_had_are_refused():
    with pytest.raises(gt.InputError, match="cannot make 30 digits certain"):
        evaluate(lambda numbers: numbers.number(Fraction(1, 3)) * 3 - 1, "mp")
    with pytest.raises(gt.InputError, match="digits apply to mp"):
        evaluate(lambda numbers: 1, "float", digits=5)


def test_rational_functions_match_sympy():
    x, y = sympy.symbols("x y")

    def formula(a, b):
        return (1 / (a + 1) - 2 / (a * a - 1)) * (a - b) ** 2 / (3 - b) ** 2 + (a - 3) ** -1 / (
            1 + 1 / (a + b)
        )

    result = evaluate(lambda numbers: formula(*map(numbers.number, (x, y))), "symbolic", parameters=(x, y))
    assert sympy.cancel(result - formula(x, y)) == 0
    assert sympy.gcd(*sympy.fraction(result)) == 1


def test_huge_values_as_text_and_logs():
    tiny = Fraction(1, 10**9000)
    assert value_text(tiny) == "1/1" + "0" * 9000
    assert log_of(tiny) == pytest.approx(-9000 * math.log(10), rel=1e-15)
    assert value_text(from_log(-9000 * math.log(10) + math.log(2.5)), 8) == "2.5000000e-9000"
    assert log_of(mpmath.mpf("1e-9000")) == pytest.approx(-9000 * math.log(10), rel=1e-15)


def test_long_polynomials_read_back():
    x = sympy.Symbol("x")
    polynomial = sympy.Add(*(k * x**k for k in range(1, 450)))
    assert sympy.sympify(value_text(polynomial / (x + 1) ** 2)) == polynomial / (x + 1) ** 2


def test_expressions_with_huge_integers_print_and_read_back():
    x = sympy.Symbol("x")
    huge = 10**9000 + 7**5000
    expression = (x**2 - huge * x + sympy.Rational(huge, 3)) / (huge * (x + 1) ** 2)
    assert sympy.sympify(value_text(expression)) == expression
    assert value_text(Fraction(huge)).removesuffix("/1") in latex(expression)
