import math
import re
from collections import Counter
from fractions import Fraction
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp

import exactgt as gt
from benchmarks.sampling import fan, z_scores
from exactgt.montecarlo.clock import orders, proposal
from tests import support


def naive_order_integral(kinds, log_clocks, crowd):
    terms = []
    for bins in combinations_with_replacement(range(log_clocks.shape[1]), len(kinds)):
        crowds = Counter(bins).values()
        if max(crowds) <= crowd:
            terms.append(log_clocks[kinds, bins].sum() - sum(math.lgamma(m + 1) for m in crowds))
    return logsumexp(terms)


KINDS = np.array([[1, 2, 2, 3, 1, 2, 3], [3, 1, 1, 2, 0, 0, 0], [2, 0, 0, 0, 0, 0, 0]], np.int32)


@pytest.mark.parametrize("crowd", [2, 3, 5, 7])
def test_order_integrals_match_the_sum_over_bins(crowd):
    log_clocks = np.random.default_rng(crowd).normal(0, 3, (4, 5))
    expected = [naive_order_integral(row[row > 0], log_clocks, crowd) for row in KINDS]
    assert orders.log_order_integrals(KINDS, 0 * KINDS, log_clocks, crowd) == pytest.approx(expected)


def test_order_integrals_take_clocks_past_the_range_of_floats():
    log_clocks = np.array([0, 0, -400.0, -1])[:, None] * np.arange(7)
    kinds, bins = np.array([[1] * 6 + [2, 3]], np.int32), np.array([[0, 0, 1, 1, 2, 2, 3, 3]])
    expected = naive_order_integral(kinds[0], log_clocks, 2)
    assert expected < -1000
    assert orders.log_order_integrals(kinds, bins, log_clocks, 2) == pytest.approx([expected])


def test_expected_traits_are_the_gradient_of_the_log_integral():
    rng = np.random.default_rng(1)
    log_clocks, trait, direction = rng.normal(size=(4, 5)), np.array([0, 1, -2, 0.5]), rng.normal(size=5)
    up, down = (
        orders.log_order_integrals(KINDS, 0 * KINDS, log_clocks + step * np.outer(trait, direction), 4)
        for step in (1e-5, -1e-5)
    )
    gradient = orders.expected_traits(KINDS, 0 * KINDS, log_clocks, 4, trait[:, None])[:, 0]
    assert gradient @ direction == pytest.approx((up - down) / 2e-5, abs=1e-6)


def calibrated(scores):
    limit = 3 / math.sqrt(len(scores))
    return abs(scores.mean()) < limit and abs(scores.std(ddof=1) - 1) < limit / math.sqrt(2)


def test_z_scores_are_standard_normal():
    assert calibrated(z_scores(range(15)))


def test_z_scores_catch_a_bias_of_one_percent(monkeypatch):
    right = proposal.Setting.log_labellings.func
    monkeypatch.setattr(proposal.Setting, "log_labellings", property(lambda self: right(self) + 0.01))
    assert not calibrated(z_scores(range(5)))


def assert_agrees(result, exact, error=0.0):
    assert result.standard_error <= 0.01
    assert abs(result.log_likelihood - exact) < 4 * math.hypot(result.standard_error, error)


def test_thirty_different_children_under_the_star():
    """Each of the n branches has a Poisson number of mutations, given their exponential length."""
    tree, r = fan([(length, 1) for length in range(1, 31)]), 10
    exact = math.lgamma(tree.n + 1) + math.lgamma(tree.sites + 1) + tree.sites * math.log(r)
    exact -= (tree.sites + 1) * math.log(1 + tree.n * r) + sum(math.lgamma(m + 1) for m in tree.lengths)
    assert_agrees(gt.estimate(tree, "star", rate=r, random_seed=1), exact)


@pytest.mark.parametrize(
    "row",
    [row for row in support.reference_rows() if row["file"].endswith(".tree") and int(row["n"]) <= 300],
    ids=lambda row: f"{row['file']}-{row['model']}-{row['rate']}",
)
def test_reference_values(row):
    tree = support.named_tree(row["file"].removesuffix(".tree"))
    result = gt.estimate(tree, row["model"], rate=row["rate"], random_seed=1)
    assert_agrees(result, float(row["log_likelihood"]), float(row["standard_error"]))


@pytest.mark.parametrize(
    "row",
    [row for row in support.reference_rows() if row["file"].endswith(".fasta")],
    ids=lambda row: f"{Path(row['file']).stem}-{row['model']}",
)
def test_tuberculosis_outbreaks(data, row):
    path = data / "samples" / Path(row["file"]).name
    tree = gt.read(path, ancestor=re.search(r">(node\S*)", path.read_text())[1])
    result = gt.estimate(tree, row["model"], rate=row["rate"], random_seed=1)
    assert_agrees(result, float(row["log_likelihood"]), float(row["standard_error"]))


def test_unrooted_nuu_chah_nulth():
    result = gt.estimate(support.named_tree("nuu_chah_nulth").unrooted(), theta=4.8, random_seed=1)
    assert_agrees(result, -43.0880478654)
    assert result.effective_sample_size > 0.9 * result.samples


@pytest.mark.parametrize(
    ("tree", "model", "rate"),
    [
        (support.random_tree(3, 40, 8), "eldon-wakeley:1,1,0.9", 2),
        (gt.Genetree.from_paths([range(depth, -1, -1) for depth in range(60)]), "beta:1", 5),
        (gt.Genetree.from_paths([(0,)], [2]), "kingman", 1),
        (gt.Genetree.from_paths([(0,)], [30]), "beta:0.5", 0),
        (support.random_tree(1, 8, 6), gt.Density(lambda x: 6 * x * (1 - x)), 1),
        (support.random_tree(1, 8, 6), "beta:1.5", Fraction(1, 10**300)),
        (support.random_tree(1, 8, 6), "beta:1.5", 10**300),
    ],
    ids=["sweeps", "ladder", "pair", "no-mutation", "density", "tiny-rate", "huge-rate"],
)
def test_far_corners(tree, model, rate):
    exact = gt.likelihood(tree, model, rate=rate).log_likelihood
    assert_agrees(gt.estimate(tree, model, rate=rate, random_seed=1), exact)
