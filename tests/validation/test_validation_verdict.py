import math
from collections import Counter

import numpy as np
import pytest

from exactgt.validation.likelihoods import judge_likelihood
from exactgt.validation.replicates import Replicates


def check(ratios, errors=math.nan, *, others=None, samples=None, **options):
    with np.errstate(divide="ignore"):
        logs = np.log(ratios)
    replicates = Replicates("test", logs, np.broadcast_to(errors, logs.shape), "log", samples=samples)
    return judge_likelihood(replicates, 0.0, others or {}, **options)


def lognormal(spread):
    return lambda generator, count: generator.lognormal(-(spread**2) / 2, spread, count)


def pareto_mean(generator, count):
    return (generator.pareto(1.5, (count, 200)) + 1).mean(axis=1) / 3


def verdicts(sample, count, factor=1.0, errors=math.nan):
    generator = np.random.default_rng(count)
    return Counter(check(factor * sample(generator, count), errors).verdict for _ in range(200))


@pytest.mark.parametrize("count", [10, 50])
@pytest.mark.parametrize("sample", [lognormal(0.01), lognormal(0.3), lognormal(1), lognormal(2), pareto_mean])
def test_unbiased_estimators_rarely_fail_however_skewed(sample, count):
    assert verdicts(sample, count)["fail"] <= 3


@pytest.mark.parametrize(
    ("spread", "factor"),
    [(0.02, 0.98), (0.02, 1.02), (0.1, 0.85), (0.3, 0.5), (1, 1e-3), (3, 1e4), (3, 1e-5)],
)
def test_biased_estimators_fail(spread, factor):
    assert verdicts(lognormal(spread), 50, factor)["fail"] >= 195


def test_honest_error_bars_pass_and_short_ones_fail():
    assert verdicts(lognormal(0.05), 50, errors=0.05)["pass"] >= 198
    assert verdicts(lognormal(0.05), 50, errors=0.05 / 3)["fail"] >= 198


def test_figures_by_hand():
    result = check(np.array([0.9, 1.0, 1.1, 1.4]), np.array([0.1, 0.1, 0.01, math.nan]))
    assert result.relative_bias == pytest.approx(0.1)
    assert result.z_score == pytest.approx(0.1 / math.sqrt(0.14 / 3 / 4))
    assert (result.coverage, result.intervals) == (2 / 3, 3)
    single, paired = check(np.array([0.5, 1.5, 1, 1, 1, 3])).convergence
    assert (single.replicates, paired.replicates) == (1, 2)
    assert paired.error == pytest.approx(math.log(2) / 3**0.5)


def test_a_convention_is_named_only_when_it_fits():
    ratios = lognormal(0.02)(np.random.default_rng(1), 50)
    others = {"labelled": -math.log(60), "unordered": -math.log(2)}
    assert check(ratios / 2, others=others).matching_convention == "unordered"
    assert check(ratios / 2.2, others=others).matching_convention is None
    assert check(ratios, others=others).matching_convention is None


def test_a_known_large_variance_excuses_a_shortfall():
    ratios = lognormal(0.02)(np.random.default_rng(1), 50) / 2
    assert check(ratios, samples=100, relative_variance=1e4).verdict == "inconclusive"
    assert check(ratios, samples=100, relative_variance=1).verdict == "fail"


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [([1, 1, 1], "pass"), ([1.0001] * 3, "fail"), ([0, 0], "fail"), ([0, 2], "inconclusive")],
)
def test_constant_and_zero_estimates(ratios, verdict):
    assert check(np.array(ratios, float), 0.0 if len(ratios) == 3 else math.nan).verdict == verdict
