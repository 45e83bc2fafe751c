import math
from fractions import Fraction
from functools import cache
from math import comb

import mpmath
import numpy as np
import pytest
import sympy

import exactgt as gt
from exactgt.coalescent.infinity import comes_down_from_infinity
from exactgt.coalescent.timescales import time_scale
from tests import naive

models = pytest.mark.parametrize("model", naive.RATES)


def jump_rates(model, n):
    merger = naive.RATES[model]
    return {
        (i, j): Fraction(comb(i, i - j + 1) * merger(i, i - j + 1))
        for i in range(2, n + 1)
        for j in range(1, i)
    }


def total(q, i):
    return sum(q[i, j] for j in range(1, i))


def nonzero(table):
    return {key: value for key, value in table.items() if value}


def naive_green(q, n, m):
    """Equations (43) and (44)."""
    if n == m:
        return 1 / total(q, m)
    return sum(q[n, k] / total(q, n) * naive_green(q, k, m) for k in range(m, n))


def naive_lengths(model, n):
    """Follow the sizes of the blocks through every subset that can merge."""

    @cache
    def lengths(blocks):
        m, moves = len(blocks), []
        for chosen in range(2**m):
            if chosen.bit_count() > 1:
                kept = [size for i, size in enumerate(blocks) if not chosen >> i & 1]
                moves.append((Fraction(naive.RATES[model](m, chosen.bit_count())), (*kept, n - sum(kept))))
        now = np.array([blocks.count(i) for i in range(1, n)], object)
        later = sum(rate * lengths(tuple(sorted(after))) for rate, after in moves)
        return (now + later) / sum(rate for rate, _ in moves) if moves else now

    return list(lengths((1,) * n))


@models
def test_rates_holding_times_and_reversal_follow_the_paper(model):
    n, q = 7, jump_rates(model, 7)
    blocks, g = (
        gt.BlockCounting(n, model, arithmetic="rational"),
        {m: naive_green(q, n, m) for m in range(2, n + 1)},
    )
    assert blocks.rates() == nonzero(q)
    assert blocks.jump_probabilities() == nonzero({(i, j): q[i, j] / total(q, i) for i, j in q})
    assert blocks.green() == g
    assert blocks.mean_tmrca() == sum(g.values())
    reversal = blocks.time_reversal()
    assert reversal.start == nonzero({k: g[k] * q[k, 1] for k in g})
    assert sum(reversal.start.values()) == 1
    assert reversal.rates == nonzero({(j, i): g[i] * q[i, j] / g[j] for i, j in q if g.get(j)})
    assert reversal.end_rate == total(q, n)


@models
@pytest.mark.parametrize("n", [2, 3, 6, 7])
def test_spectrum_matches_the_chain_on_block_sizes(model, n):
    blocks, lengths = gt.BlockCounting(n, model, arithmetic="rational"), naive_lengths(model, n)
    assert blocks.expected_spectrum(theta=3) == [length * Fraction(3, 2) for length in lengths]
    folded = [sum(lengths[j - 1] for j in {i, n - i}) for i in range(1, n // 2 + 1)]
    assert blocks.branch_lengths(folded=True) == folded
    assert blocks.watterson_rate(5) == 5 / sum(lengths)


@models
def test_segregating_sites_follow_the_first_event(model):
    q, r = jump_rates(model, 6), Fraction(3, 2)

    @cache
    def chance(m, s):
        if m == 1 or s < 0:
            return int(s == 0)
        return (m * r * chance(m, s - 1) + sum(q[m, j] * chance(j, s) for j in range(1, m))) / (
            m * r + total(q, m)
        )

    blocks = gt.BlockCounting(6, model, arithmetic="rational")
    assert blocks.segregating_sites(9, rate=r) == [chance(6, s) for s in range(10)]


@pytest.mark.parametrize("model", ["beta:3/2", "star", "kingman"])
@pytest.mark.parametrize("arithmetic", ["float", "mp", "symbolic"])
def test_arithmetics_agree(model, arithmetic):
    def figures(name):
        blocks = gt.BlockCounting(8, model, arithmetic=name)
        reversal = blocks.time_reversal()
        values = [*blocks.green().values(), *reversal.start.values(), *reversal.rates.values()]
        values += blocks.segregating_sites(4, rate=2) + blocks.expected_spectrum(rate=2, folded=True)
        return [float(value) for value in (*values, blocks.watterson_rate(3), blocks.mean_tmrca())]

    assert figures(arithmetic) == pytest.approx(figures("rational"), rel=1e-13)


def test_values_from_phasegen():
    blocks = gt.BlockCounting(10, "beta:3/2")
    assert blocks.mean_tree_length() == pytest.approx(6.241347713174337, rel=1e-13)
    assert blocks.branch_lengths()[:3] == pytest.approx([2.91777263, 0.95003139, 0.56325099], abs=1e-8)


def test_large_spectrum_is_fus_under_kingman_rates_and_sums_to_the_length():
    general = gt.RateFunction(lambda n, k: int(k == 2))
    assert gt.BlockCounting(150, general).branch_lengths() == pytest.approx(2 / np.arange(1, 150), rel=1e-11)
    blocks = gt.BlockCounting(200, "beta:1.2")
    assert sum(blocks.branch_lengths()) == pytest.approx(blocks.mean_tree_length(), rel=1e-11)


def test_mean_times_of_a_large_sample_need_no_table_of_rates():
    """Under Bolthausen–Sznitman, q(i,j) = i / ((i−j)(i−j+1)), and the total rate is i − 1."""
    n, lengths = 2100, np.zeros(2101)
    for i in range(2, n + 1):
        lost = np.arange(1, i)
        lengths[i] = (i + (i / lost / (lost + 1)) @ lengths[i - lost]) / (i - 1)
    blocks = gt.BlockCounting(n, "beta:1", max_memory="5MB")
    assert blocks.mean_tree_length() == pytest.approx(lengths[n], rel=1e-10)


@pytest.mark.parametrize("model", ["kingman", "beta:1.5", "dirac:0.999999"])
def test_the_number_of_alleles_keeps_its_far_tail(model):
    rough, exact = (
        gt.allele_number_distribution(70, model, rate=1e-7, arithmetic=name) for name in ("float", "mp")
    )
    assert mpmath.log10(exact[70]) < -350
    assert all(mpmath.almosteq(rough[alleles] / exact[alleles], 1, 1e-10) for alleles in exact)


def test_symbols():
    alpha, theta = sympy.symbols("alpha theta")
    formula = gt.BlockCounting(5, gt.Beta(), arithmetic="symbolic").segregating_sites(2)[2]
    exact = gt.BlockCounting(5, "beta:5/4", arithmetic="rational").segregating_sites(2, theta=3)[2]
    assert formula.subs({alpha: sympy.Rational(5, 4), theta: 3}) == exact


@pytest.mark.parametrize(
    "model, figure",
    [
        ("beta:1.5", lambda blocks: blocks.segregating_sites(4, rate=1e-200)[4]),
        ("beta:1.5", lambda blocks: blocks.segregating_sites(4, rate=1e300)[4]),
        ("dirac:0.99999999", lambda blocks: blocks.green()[59]),
        ("dirac:0.99999999", lambda blocks: blocks.rates()[60, 59]),
    ],
)
def test_floats_do_not_underflow(model, figure):
    rough, exact = (figure(gt.BlockCounting(60, model, arithmetic=name)) for name in ("float", "mp"))
    assert exact < 1e-290
    assert mpmath.almosteq(rough / exact, 1, 1e-10)


def test_refusals():
    with pytest.raises(gt.TooLargeError):
        gt.BlockCounting(10**6, "beta:1.5").branch_lengths()
    with pytest.raises(gt.InputError, match="sample size"):
        gt.BlockCounting(1)
    with pytest.raises(gt.InputError, match="negative"):
        gt.BlockCounting(3).watterson_rate(-1)


@pytest.mark.parametrize(
    "model, expected",
    [
        ("kingman", True),
        ("beta:1.01", True),
        ("beta:1", False),
        ("dirac:0", True),
        ("dirac:0.1", False),
        ("star", False),
        ("eldon-wakeley:1,2,0.5", True),
        ("eldon-wakeley:0,2,0.5", False),
        ("durrett-schweinsberg:0,1", False),
        ("beta", None),
        ("kingman+beta", True),
        (gt.RateFunction(lambda n, k: int(k == 2)), None),
        (gt.Density(lambda x: 1 + x**-0.001), True),
        (gt.Density(lambda x: -math.log(x)), True),
        (gt.Density(lambda x: 1 / (x + 1e-3)), False),
        (gt.Density(lambda x: math.sqrt(x)), False),
        (gt.Density(lambda x: math.log(3 - math.log(x))), None),
    ],
)
def test_coming_down_from_infinity(model, expected):
    assert comes_down_from_infinity(model) is expected


@pytest.mark.parametrize("alpha", [1.1, 1.5, 1.99])
def test_lambda_star_against_the_closed_form_of_beta(alpha):
    from scipy.special import gamma, poch

    def term(b):
        return (alpha - 1) / (poch(b, alpha) / gamma(alpha + 1) - b)

    rates = gt.BlockCounting(7, gt.Beta(alpha)).rates()
    assert sum((7 - j) * rates[7, j] for j in range(1, 7)) == pytest.approx(1 / term(7))
    far = np.exp(np.linspace(math.log(1e5 + 0.5), 300, 100_001))
    expected = term(np.arange(2, 1e5 + 1)).sum() + np.trapezoid(term(far) * far, np.log(far))
    own = gt.Density(lambda x: x ** (1 - alpha) * (1 - x) ** (alpha - 1) / gamma(2 - alpha) / gamma(alpha))
    assert gt.lambda_star(2 * gt.Beta(alpha)) == pytest.approx(expected / 2, rel=1e-6)
    assert gt.lambda_star(own) == pytest.approx(expected, rel=1e-6)


def test_time_scales():
    scale = time_scale(10_000, "beta:1.5", offspring_mean=4, tail_constant=2)
    assert scale.generations == pytest.approx(8 * 100 / (2 * 1.5 * math.pi / 2))
    assert scale.mutation_probability(rate=scale.rate(1e-5)) == pytest.approx(1e-5)
    assert time_scale(1000, offspring_variance=4).rate("1/1000") == 0.25
    for model, options in [("beta:1.5", {}), ("star", {}), ("kingman", {"offspring_mean": 2})]:
        with pytest.raises(gt.InputError, match="time scale"):
            time_scale(100, model, **options)
