"""Error bars under large mergers, from far driving values, and under a deadline."""

import math

import pytest

import exactgt as gt
from benchmarks.error_bars import trial
from benchmarks.sampling import fan
from exactgt.errors import DeadlineError
from exactgt.montecarlo.pool import HistoryPool
from tests import support

TWELVE, EIGHT = fan([(50, 2), (10, 10)], 0), fan([(30, 2), (3, 6)], 0)


@pytest.mark.parametrize(
    ("tree", "model", "theta", "exact"),
    [
        (TWELVE, "dirac:0.99", 23.4, -40.374978),
        (TWELVE, "dirac:0.9", 23.4, -34.235993),
        (EIGHT, "dirac:0.99", 20, -37.214595),
        (EIGHT, gt.Density(lambda x: 31 * x**30), 20, -33.4491),
        (fan([(40, 3), (8, 18)], 0), "dirac:0.85", 20, -31.0481662402),
    ],
)
def test_orders_of_large_mergers_that_a_mean_field_misses(tree, model, theta, exact):
    result = gt.estimate(tree, model, theta=theta, random_seed=1)
    assert abs(result.log_likelihood - exact) < 3.5 * result.standard_error <= 0.035


@pytest.mark.parametrize(
    ("tree", "model", "rate"),
    [
        (fan([(1, 1), (1, 1)], 68).unrooted(), "dirac:0.72", 0.3),
        (fan([(2, 1), (1, 1), (1, 1)], 32), "eldon-wakeley:1,1,0.99", 2.26),
        (fan([(1 + child % 2, 1) for child in range(30)], 10), "dirac:0.9", 2),
    ],
)
def test_one_merger_may_take_most_of_a_large_sample(tree, model, rate):
    result = gt.estimate(tree, model, rate=rate, target_se=0.04, random_seed=1)
    exact = gt.likelihood(tree, model, rate=rate).log_likelihood
    assert abs(result.log_likelihood - exact) < 4 * result.standard_error


def test_a_pool_claims_no_error_where_its_driving_value_hides_a_large_merger():
    tree = fan([(1, 1), (1, 1)], 33)
    pool = HistoryPool(tree, random_seed=1)
    pool.add("kingman+0.00001*star", rate=0.5, samples=2000)
    far = pool.evaluate("kingman+star", rate=0.5)
    exact = gt.likelihood(tree, "kingman+star", rate=0.5).log_likelihood
    assert exact - far.log_likelihood > 10 * far.spread
    assert not far.reliable and "too far" in far.doubt
    assert pool.refine([("kingman+star", 0.5)], 0.02)
    near = pool.evaluate("kingman+star", rate=0.5)
    assert abs(near.log_likelihood - exact) < 4 * near.standard_error


def test_a_higher_theta_can_favour_large_mergers_that_the_driving_value_never_drew():
    """Case 55 of the search, which was eleven standard errors too low when the guard looked only at sizes."""
    assert math.isnan(trial(55, far=True).z)


def test_a_few_cases_of_the_search():
    scores = [trial(seed, far=far).z for seed in (1, 2) for far in (False, True)]
    assert all(abs(z) < 4 for z in scores[::2]) and not any(abs(z) > 4 for z in scores)


def test_an_unreliable_estimate_points_to_a_cheap_exact_value():
    tree = support.named_tree("nuu_chah_nulth")
    result = gt.estimate(tree, theta=4.8, method="griffiths-tavare", samples=500, random_seed=1)
    assert not result.reliable and "exact value" in result.notes[-1]


def test_the_deadline_holds_in_tuning():
    tree = fan([(400, 10), (10, 25)], 5)
    with pytest.raises((DeadlineError, gt.TooLargeError), match="--max-time"):
        gt.estimate(tree, "eldon-wakeley:0.1,0.01,0.3", theta=1100, max_time=0.001)
    assert math.isfinite(gt.estimate(tree, theta=100, target_se=0.1, max_time=600).log_likelihood)
