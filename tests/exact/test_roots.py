import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import exactgt as gt
from tests import naive
from tests.support import named_tree, random_tree


def test_nuu_chah_nulth():
    tree = named_tree("nuu_chah_nulth").unrooted()
    assert gt.likelihood(tree, theta=4.8).log_likelihood == pytest.approx(-43.0880478654, abs=1e-9)
    assert gt.root_posterior(tree, theta=4.8).roots[0] == pytest.approx(0.46421277, abs=5e-9)


@pytest.mark.parametrize("seed", range(16))
def test_ancestral_alleles_by_trying_every_polarisation(seed):
    """With the sites told apart, a polarisation has probability p0 ∏ m_e! / s!."""
    tree, rates = random_tree(seed, 2 + seed % 4, 6).unrooted(), naive.RATES["beta:3/2"]
    weights = {}
    for flips in itertools.product((0, 1), repeat=tree.sites):
        try:
            rooted = gt.Genetree.from_matrix(tree.to_matrix() ^ np.array(flips, int), tree.multiplicities)
        except gt.InputError:
            continue
        weights[flips] = naive.p0(rooted, rates, Fraction(1)) * math.prod(map(math.factorial, rooted.lengths))
    posterior = gt.root_posterior(tree, "beta:3/2", rate=1, arithmetic="rational")
    for column, site in enumerate(tree.reference.labels):
        kept = sum(weight for flips, weight in weights.items() if not flips[column])
        assert posterior.ancestral[site] == kept / sum(weights.values())
    for root in tree.roots:
        assert posterior.roots[root] == naive.p0(tree.rooted_at(root), rates, 1) / naive.p0(tree, rates, 1)
    in_floats = gt.root_posterior(tree, "beta:3/2", rate=1)
    assert in_floats.ancestral == pytest.approx(posterior.ancestral)


def test_an_impossible_sample_has_no_posterior():
    with pytest.raises(gt.InputError, match="cannot produce"):
        gt.root_posterior(named_tree("eight_alleles"), "star", rate=1)


@pytest.mark.parametrize("arithmetic", ["float", "rational", "mp"])
def test_an_impossible_sample_has_no_posterior_under_a_user_model(arithmetic):
    star = gt.RateFunction(lambda n, k: int(n == k))
    with pytest.raises(gt.InputError, match="cannot produce"):
        gt.root_posterior(named_tree("eight_alleles"), star, rate=1, arithmetic=arithmetic)
