import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy

import exactgt as gt
from exactgt.arithmetic import evaluate
from exactgt.coalescent import Model
from tests import naive


@pytest.mark.parametrize("name", naive.RATES)
def test_rates_match_their_formulas(name):
    model, size = Model.template(name).measure, 9
    exact = evaluate(lambda numbers: model.jump_rates(size, numbers), "rational")
    floats = np.exp(model.log_jump_rates(size))
    for n in range(2, size + 1):
        for k in range(2, model.largest_merger(n) + 1):
            assert exact[n][k] == math.comb(n, k) * naive.RATES[name](n, k)
            assert floats[n, k] == pytest.approx(float(exact[n][k]), rel=1e-13, abs=0)
    assert Model.template(str(model)).measure.merger_rate(6, 3, "rational") == naive.RATES[name](6, 3)
    assert pickle.loads(pickle.dumps(model)) == model


def test_beta_rates_are_the_integral():
    alpha = mpmath.mpf(1.3)
    expected = mpmath.beta(4 - alpha, 7 - 4 + alpha) / mpmath.beta(2 - alpha, alpha)
    assert gt.Beta(1.3).merger_rate(7, 4) == pytest.approx(float(expected), rel=1e-13, abs=0)


def test_large_samples_do_not_underflow():
    row = next(gt.Dirac(0.01).log_jump_rows(3000))
    assert row[3000] == pytest.approx(2998 * math.log(0.01))
    assert gt.Beta(1.5).log_jump_rates(1500)[2, 2] == pytest.approx(0, abs=1e-11)


def test_sums_and_multiples():
    model = Fraction(1, 2) * gt.Kingman() + gt.Star() * 2 + 0.1 * (gt.Beta(1) + gt.Beta(1))
    assert model.merger_rate(3, 3, "rational") == 2 + Fraction(1, 10)
    assert (3 * gt.Beta(2) + gt.Dirac(0)).is_kingman
    assert not model.is_kingman
    assert Model.template("1e+1*kingman").measure.merger_rate(2, 2) == 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("coalescent", "unknown model 'coalescent'; the choices are kingman"),
        ("beta:2.5", "0 < alpha <= 2"),
        ("beta:0", "0 < alpha <= 2"),
        ("beta:x", "must be a number"),
        ("beta:1e99999999", "too many digits"),
        ("dirac:1.5", r"\[0, 1\]"),
        ("kingman:2", "wrong number"),
        ("-1*star", "negative"),
        ("0*star", "positive weight"),
    ],
)
def test_bad_models(text, cause):
    with pytest.raises(gt.InputError, match=cause):
        Model.template(text)


def test_a_rate_function_in_each_arithmetic():
    model = gt.RateFunction(naive.beta_rates("3/2"))
    assert model.merger_rate(20, 5, "rational") == gt.Beta(1.5).merger_rate(20, 5, "rational")
    assert model.log_jump_rates(20) == pytest.approx(gt.Beta(1.5).log_jump_rates(20))
    x = sympy.Symbol("x")
    assert (
        gt.RateFunction(lambda n, k: x ** (k - 2) * (1 - x) ** (n - k)).merger_rate(4, 4, "symbolic") == x**2
    )
    coarse = gt.RateFunction(lambda n, k: 0.3 ** (k - 2) * 0.7 ** (n - k))
    assert coarse.merger_rate(5, 3) == pytest.approx(0.3 * 0.49)
    for arithmetic in ("rational", "mp", "symbolic"):
        with pytest.raises(gt.InputError, match="returns floats"):
            coarse.merger_rate(5, 3, arithmetic)


def test_inconsistent_rates_are_refused_at_any_size():
    with pytest.raises(gt.InputError, match=r"Pitman's consistency: λ\(2,2\)"):
        gt.RateFunction(lambda n, k: 1)
    late = gt.RateFunction(lambda n, k: (k == 2) * (2 if n == 20 else 1))
    with pytest.raises(gt.InputError, match=r"λ\(19,2\)"):
        late.log_jump_rates(30)


def test_a_density_with_poles():
    model = gt.Density(lambda x: x**-0.8 * (1 - x) ** 0.8 * math.sin(0.2 * math.pi) / (0.8 * math.pi))
    assert model.log_jump_rates(200) == pytest.approx(gt.Beta(1.8).log_jump_rates(200), abs=1e-9)
    with pytest.raises(gt.InputError, match="no rational rates"):
        model.merger_rate(3, 2, "rational")


def test_a_density_to_many_digits():
    model = gt.Density(lambda x: 2 / mpmath.pi * mpmath.sqrt(x / (1 - x)))
    value, exact = model.merger_rate(5, 3, "mp", digits=40), gt.Beta("1/2").merger_rate(5, 3, "rational")
    with mpmath.workdps(60):
        assert abs(value / mpmath.mpmathify(exact) - 1) < 1e-40
    with pytest.raises(gt.InputError, match="returns floats"):
        gt.Density(math.exp).merger_rate(3, 2, "mp")


@pytest.mark.parametrize(
    ("density", "cause"), [(lambda x: x - 0.5, "negative"), (lambda x: 1 / x, "integrate")]
)
def test_bad_densities(density, cause):
    with pytest.raises(gt.InputError, match=cause):
        gt.Density(density)


def relative_error(value, exact):
    with mpmath.workdps(80):
        return abs(value / mpmath.mpmathify(exact) - 1)


@pytest.mark.parametrize("power", [Fraction(-99, 100), Fraction(-3, 4)])
def test_a_density_with_a_steep_pole_to_many_digits(power):
    model = gt.Density(lambda x: x ** mpmath.mpmathify(power))
    assert relative_error(model.merger_rate(2, 2, "mp", digits=40), 1 / (1 + power)) < 1e-40


def test_a_jump_in_a_density_never_gives_wrong_digits():
    def step(x):
        return int(x < 0.3)

    for density in (step, lambda x: int(x < 0.5), lambda x: x * math.exp(x)):
        with pytest.raises(gt.InputError, match="breakpoints"):
            gt.Density(density).merger_rate(3, 3, "mp", digits=20)
    value = gt.Density(step, (0.3,)).merger_rate(3, 3, "mp", digits=40)
    assert relative_error(value, Fraction(0.3) ** 2 / 2) < 1e-40


def test_a_narrow_peak_in_a_density_is_found():
    model = gt.Density(lambda x: 1 + 1e4 * math.exp(-(((x - 0.31) / 1e-3) ** 2)))
    assert model.merger_rate(3, 3) == pytest.approx(0.5 + 0.31 * 10 * math.sqrt(math.pi), rel=1e-9)


def test_floats_dressed_as_mpmath_numbers_are_too_coarse():
    model = gt.RateFunction(lambda n, k: mpmath.mpf(0.3 ** (k - 2) * 0.7 ** (n - k)))
    with pytest.raises(gt.InputError, match="too coarse"):
        model.merger_rate(9, 3, "mp")


def test_mpmath_parameters_keep_every_bit():
    psi = mpmath.mpf(0.001)
    model = 3 * (psi * gt.Dirac(psi))
    exact = 3 * Fraction(0.001) * (1 - Fraction(0.001)) ** 3
    assert relative_error(model.merger_rate(5, 2, "mp", digits=40), exact) < 1e-40
    assert relative_error(gt.Dirac(mpmath.euler).merger_rate(3, 3, "mp", digits=40), mpmath.euler) < 1e-40
    assert gt.Beta(mpmath.mpf(2)).is_kingman
    with pytest.raises(gt.InputError, match="not a fraction"):
        gt.Dirac(psi).merger_rate(5, 2, "rational")
