import itertools
import random
from collections import Counter
from fractions import Fraction
from functools import cache
from math import comb, factorial, prod

import mpmath
import numpy as np
import pytest
import sympy
from sympy.polys.matrices import DomainMatrix

import exactgt as gt
from exactgt.arithmetic import Floats
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.exact.alleles import MutationMatrix, allele_distribution, allele_number_distribution, finite
from tests import naive

models = pytest.mark.parametrize("model", naive.RATES)
# Kingman's rates in disguise, so that no closed form is taken.
PAIRS_ONLY = gt.RateFunction(lambda n, k: int(k == 2))
GENERAL = [[0, "3/4", "1/4"], ["1/2", "1/4", "1/4"], ["1/10", "9/10", 0]]
INDEPENDENT = [["1/2", "1/3", "1/6"]] * 3
MATRICES = {
    "general": GENERAL,
    "periodic": [[0, 1, 0], [0, 0, 1], [1, 0, 0]],
    "independent": INDEPENDENT,
    "jukes-cantor": [[0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]],
    "transient": [[0.5, 0.25, 0.25], [0, 0.1, 0.9], [0, 1, 0]],
    "absorbing": [[0, 1, 0], [0, 0.5, 0.5], [0, 0, 1]],
}


def exact(counts, model, **options):
    return gt.allele_likelihood(counts, model, arithmetic="rational", **options).probability


def total_rate(merger, r, n):
    return n * r + sum(comb(n, k) * merger(n, k) for k in range(2, n + 1))


def merged(merger, counts):
    """The weights and the results of the mergers in (25) and (26)."""
    n = sum(counts)
    for j, count in enumerate(counts):
        for k in range(2, count + 1):
            fewer = (*counts[:j], count - k + 1, *counts[j + 1 :])
            yield comb(n, k) * merger(n, k) * Fraction(count - k + 1, n - k + 1), fewer


@cache
def moehle(counts, model, r):
    """Equation (26)."""
    n, merger = sum(counts), naive.RATES[model]
    if n == 1:
        return 1
    lost = sum(moehle(counts[:j] + counts[j + 1 :], model, r) for j, count in enumerate(counts) if count == 1)
    joined = sum(weight * moehle(tuple(sorted(fewer)), model, r) for weight, fewer in merged(merger, counts))
    return (n * r * Fraction(lost, len(counts)) + joined) / total_rate(merger, r, n)


def theorem_2(size, model, r, matrix):
    """Equation (25), by a dense solve for each n."""
    merger, p = naive.RATES[model], [[Fraction(str(entry)) for entry in row] for row in matrix]
    d = len(p)
    (balance,) = (sympy.Matrix(p).T - sympy.eye(d)).nullspace()
    known = {tuple(int(i == j) for i in range(d)): balance[j] / sum(balance) for j in range(d)}
    for n in range(2, size + 1):
        states = [state for state in itertools.product(range(n + 1), repeat=d) if sum(state) == n]
        system = sympy.eye(len(states)) * total_rate(merger, r, n)
        for (row, state), i, j in itertools.product(enumerate(states), range(d), range(d)):
            if state[j]:
                parent = tuple(count - (a == j) + (a == i) for a, count in enumerate(state))
                system[row, states.index(parent)] -= r * parent[i] * p[i][j]
        inflow = sympy.Matrix(
            [sum(w * known[fewer] for w, fewer in merged(merger, state)) for state in states]
        )
        left, right = (DomainMatrix.from_Matrix(side).to_field() for side in (system, inflow))
        known.update(zip(states, left.lu_solve(right).to_Matrix(), strict=True))
    return {state: known[state] for state in states}


def rising(start, count):
    return prod(start + i for i in range(count))


def symmetries(parts):
    return prod(map(factorial, Counter(parts).values()))


def test_reference_values():
    assert exact([3, 2, 1, 1], "kingman", rate=1) == Fraction(1, 6)
    assert exact([1, 3, 1, 2], "beta:3/2", rate=1) == Fraction(1010917760, 7184045319)
    assert exact([2, 1, 1], "beta:3/2", rate=1, matrix=GENERAL) == Fraction(341776243727, 7506326953125)


@models
def test_partitions_follow_moehle_and_sum_to_one(model):
    r = Fraction(2, 3)
    distribution = allele_distribution(11, model, rate=r, arithmetic="rational")
    assert len(distribution) == 56
    assert sum(distribution.values()) == 1
    numbers = Counter()
    for parts, chance in distribution.items():
        assert chance == moehle(parts[::-1], model, r) * factorial(len(parts)) / symmetries(parts)
        numbers[len(parts)] += chance
    assert allele_number_distribution(11, model, rate=r, arithmetic="rational") == numbers


@pytest.mark.parametrize("seed", range(16))
def test_one_partition_in_every_convention(seed):
    generator, r = random.Random(seed), Fraction(2, 3)
    model = list(naive.RATES)[seed % len(naive.RATES)]
    parts = tuple(sorted(generator.choices(range(1, 8), k=generator.randint(1, 5))))
    p0 = moehle(parts, model, r)
    labelled = p0 * factorial(len(parts)) * prod(map(factorial, parts)) / Fraction(factorial(sum(parts)))
    assert exact(parts, model, rate=r, convention="ordered") == p0
    assert exact(parts, model, rate=r, convention="labelled") == labelled
    for arithmetic in ("float", "mp", "symbolic"):
        result = gt.allele_likelihood(parts, model, rate=r, convention="labelled", arithmetic=arithmetic)
        assert float(result.probability) == pytest.approx(float(labelled), rel=1e-12, abs=0)


@pytest.mark.parametrize("model", ["kingman", PAIRS_ONLY])
@pytest.mark.parametrize("parts", [(1,), (5,), (1, 1, 1), (9, 6, 6, 4, 3, 2, 2, 1, 1)])
def test_ewens_formula(model, parts):
    theta, n = sympy.Symbol("theta"), sum(parts)
    ewens = factorial(n) * theta ** len(parts) / (rising(theta, n) * prod(parts) * symmetries(parts))
    assert gt.allele_likelihood(parts, model, theta=3).probability == pytest.approx(
        float(ewens.subs(theta, 3))
    )
    if n < 10:
        assert (
            sympy.cancel(gt.allele_likelihood(parts, model, arithmetic="symbolic").probability - ewens) == 0
        )


def test_the_pair_rate_sets_the_time_scale():
    assert exact([3, 2, 1, 1], "4*kingman", rate=4) == Fraction(1, 6)


@pytest.mark.parametrize("model", ["kingman", PAIRS_ONLY])
@pytest.mark.parametrize("counts", [(4, 3, 2), (0, 5, 1), (0, 0, 1)])
def test_dirichlet_multinomial(model, counts):
    theta, n = Fraction(5, 2), sum(counts)
    ways = (
        rising(theta * Fraction(p), c) / Fraction(factorial(c))
        for p, c in zip(INDEPENDENT[0], counts, strict=True)
    )
    assert exact(counts, model, theta=theta, matrix=INDEPENDENT) == factorial(n) * prod(ways) / rising(
        theta, n
    )


@pytest.mark.parametrize("lost", range(5))
def test_star_coalescent(lost):
    """The one merger comes at an exponential time, and each lineage mutates before it or not."""
    n, r = 6, Fraction(3, 2)
    chance = comb(n, lost) * sum(
        comb(lost, i) * (-1) ** i / (1 + r * (n - lost + i)) for i in range(lost + 1)
    )
    assert exact([n - lost] + [1] * lost, "star", rate=r) == chance
    assert gt.allele_likelihood([2, 2] + [1] * lost, "star", rate=r).log_likelihood == -np.inf


@pytest.mark.parametrize("model", ["kingman", "beta:3/2", "star"])
@pytest.mark.parametrize("name", MATRICES)
def test_finite_alleles_follow_theorem_2(model, name):
    r, matrix = Fraction(3, 2), MATRICES[name]
    expected = theorem_2(4, model, r, matrix)
    assert sum(expected.values()) == 1
    assert {state: exact(state, model, rate=r, matrix=matrix) for state in expected} == expected
    for arithmetic in ("float", "mp", "symbolic"):
        found = allele_distribution(4, model, rate=r, matrix=matrix, arithmetic=arithmetic)
        for state, chance in expected.items():
            assert float(found.get(state, 0)) == pytest.approx(float(chance), rel=1e-13, abs=0)


@pytest.mark.parametrize("rate", ["1e-150", "1/100", 1, 1000, "1e200"])
def test_every_solver_keeps_its_digits(rate):
    matrix = [[0, 1, 0, 0], [0.25, 0, 0.75, 0], [0, 0.5, 0.25, 0.25], [1, 0, 0, 0]]
    counts, options = (2, 1, 1, 1), {"rate": rate, "matrix": matrix}
    expected = exact(counts, "beta:3/2", **options)
    for arithmetic, tolerance in ("float", 1e-12), ("mp", 1e-30):
        found = gt.allele_likelihood(counts, "beta:3/2", arithmetic=arithmetic, **options).probability
        with mpmath.workdps(50):
            assert abs(mpmath.mpf(found) * expected.denominator / expected.numerator - 1) < tolerance


@pytest.mark.parametrize("rate", [1e-200, 0.5, 1e200])
@pytest.mark.parametrize("matrix, counts", [(None, (7, 5, 4, 2, 1)), (INDEPENDENT, (7, 5, 4))])
@pytest.mark.parametrize("model", ["kingman", "dirac:0.999"])
def test_floats_do_not_underflow(rate, matrix, counts, model):
    rough, fine = (
        gt.allele_likelihood(counts, model, rate=rate, matrix=matrix, arithmetic=name)
        for name in ("float", "mp")
    )
    assert rough.log_likelihood == pytest.approx(fine.log_likelihood, rel=1e-13)


@pytest.mark.parametrize("rate", ["1e-100", 1, 30])
@pytest.mark.parametrize("name", ["general", "periodic"])
def test_the_series_agrees_with_fractions_under_a_point_mass(name, rate):
    options = {"rate": rate, "matrix": MATRICES[name]}
    chain, matrix = LineageChain(8, gt.Model.of("dirac:1/2", rate=rate)), MutationMatrix.of(MATRICES[name])
    states, chances = finite.FiniteAlleles(chain, matrix, Evaluation(), largest_dense_level=0).solve(Floats())
    found = chances[states.T.tolist().index([5, 1, 2])]
    assert found == pytest.approx(float(exact([5, 1, 2], "dirac:1/2", **options)), rel=1e-13, abs=0)


def test_a_high_rate_gives_the_multinomial_with_little_work(frozen_time):
    matrix = [[0, 0.5, 0.3, 0.2], [0.1, 0, 0.6, 0.3], [0.25, 0.25, 0, 0.5], [0.7, 0.2, 0.1, 0]]
    found = gt.allele_likelihood([10] * 4, "dirac:0.5", rate=1e14, matrix=matrix, max_time=2).probability
    expected = factorial(40) * prod(p**10 / factorial(10) for p in MutationMatrix.of(matrix).stationary)
    assert found == pytest.approx(float(expected), rel=1e-10, abs=0)


def test_a_long_ewens_formula_in_fractions_is_not_refused(frozen_time):
    assert exact([50_000], None, theta=1, max_memory="100MB", max_time=10) == Fraction(1, 50_000)


def test_large_samples_agree_across_recursions():
    assert gt.allele_likelihood([20, 12, 7, 5, 3, 2, 1], PAIRS_ONLY, theta=2).probability == pytest.approx(
        gt.allele_likelihood([20, 12, 7, 5, 3, 2, 1], theta=2).probability, rel=1e-12
    )
    by_systems = allele_distribution(40, "beta:1.3", theta=2, matrix=INDEPENDENT)
    assert sum(by_systems.values()) == pytest.approx(1, rel=1e-12)
    shortcut = gt.allele_likelihood((20, 5, 15), "beta:1.3", theta=2, matrix=INDEPENDENT)
    assert shortcut.method == "parent-independent"
    assert shortcut.probability == pytest.approx(by_systems[20, 5, 15], rel=1e-12, abs=0)


@pytest.mark.parametrize("matrix", [None, GENERAL, INDEPENDENT])
def test_symbols(matrix):
    formula = gt.allele_likelihood([2, 1, 1], gt.Beta(), matrix=matrix, arithmetic="symbolic").probability
    point = {"alpha": sympy.Rational(5, 4), "theta": 3}
    assert formula.subs(point) == exact([2, 1, 1], "beta:5/4", theta=3, matrix=matrix)


def test_no_mutations():
    assert [exact(counts, "beta:1", rate=0) for counts in ([4], [3, 1])] == [1, 0]
    assert [exact(counts, None, rate=0) for counts in ([4], [3, 1])] == [1, 0]
    assert exact([0, 4, 0], "beta:1", rate=0, matrix=GENERAL) == MutationMatrix.of(GENERAL).stationary[1]
    assert exact([1, 3, 0], "beta:1", rate=0, matrix=GENERAL) == 0


def test_rounded_rows_are_rescaled():
    assert MutationMatrix.of(np.full((3, 3), 1 / 3)).rows == ((Fraction(1, 3),) * 3,) * 3


@pytest.mark.parametrize(
    "counts, matrix, message",
    [
        ([2, 0], None, "count of 0"),
        ([2, -1], None, "whole number"),
        ([2.5], None, "whole number"),
        ([], None, "at least one"),
        ([2, 1], GENERAL, "2 counts"),
        ([2, 1], [[0.5, 0.5], [0.3, 0.6]], "row 2 .* must sum to 1"),
        ([2, 1], [[0.5, 0.25], [0.5, 0.75]], "transposed"),
        ([2, 1], [[1, 0], [0, 1]], "no unique stationary"),
        ([2, 1], [[2, -1], [0, 1]], "column 2"),
        ([2, 1], [[1, 0], [1]], "square"),
    ],
)
def test_bad_input(counts, matrix, message):
    with pytest.raises(gt.InputError, match=message):
        gt.allele_likelihood(counts, rate=1, matrix=matrix)


@pytest.mark.parametrize(
    "job",
    [
        lambda: gt.allele_likelihood(range(1, 60), "beta:1.5", rate=1),
        lambda: gt.allele_likelihood([3000] * 3, "beta:1.5", rate=1, matrix=GENERAL),
        lambda: gt.allele_likelihood([5000] * 3, "beta:1.5", rate=1, matrix=INDEPENDENT),
        lambda: gt.allele_likelihood([9, 8, 7, 3], "beta:1.5", rate=1, max_memory="1kB"),
        lambda: allele_distribution(10**6, rate=1),
        lambda: allele_number_distribution(10**6, rate=1),
    ],
)
def test_oversized_jobs_are_refused(job):
    with pytest.raises(gt.TooLargeError):
        job()
