import math

import numpy as np
import pytest

import exactgt as gt
from exactgt.montecarlo.pool import HistoryPool
from tests import support

TREE = support.named_tree("eight_alleles")


def test_driving_values_added_in_turn_serve_a_grid():
    pool = HistoryPool(TREE, random_seed=1, convention="unordered")
    for model, rate in (("kingman", 1), ("beta:1.2", 1), ("beta:1.6", 3), ("kingman", 1)):
        pool.add(model, rate=rate, samples=3000)
    assert (pool.samples, len(pool.driving)) == (12_000, 3)
    points = [(gt.Beta(alpha), rate) for alpha in np.linspace(1, 2, 7) for rate in (0.5, 1, 2, 3, 4)]
    for (model, rate), summary in zip(points, pool.evaluate_many(points), strict=True):
        exact = gt.likelihood(TREE, model, rate=rate, convention="unordered").log_likelihood
        assert abs(summary.log_likelihood - exact) < 4 * summary.standard_error < 0.1
    assert pool.evaluate(rate=0).log_likelihood == -math.inf
    assert pool.evaluate_many([]) == []


def test_a_pool_enforces_condition_37():
    pool = HistoryPool(TREE, random_seed=1)
    with pytest.raises(gt.InputError, match="there are none"):
        pool.evaluate(rate=1)
    assert pool.add(rate=1, target_se=0.002).standard_error <= 0.002
    with pytest.raises(gt.InputError, match=r"\(37\)"):
        pool.evaluate("beta:1.5", rate=1)


def replay(tree, sizes, vertices, sites):
    """Take the events back from the sample, and check that each one is possible."""
    counts, edges = list(tree.counts), [list(edge) for edge in tree.mutations]
    for k, vertex, site in zip(sizes[sizes > 0], vertices, sites, strict=False):
        assert counts[vertex] >= k
        counts[vertex] -= k - 1
        if k == 1:
            assert counts[vertex] == 1 and not any(edges[child] for child in tree.children[vertex])
            assert edges[vertex].pop() == tree.labels[site]
            if not edges[vertex]:
                counts[vertex], counts[tree.parents[vertex]] = 0, counts[tree.parents[vertex]] + 1
    assert counts[0] == sum(counts) == 1 and not any(edges)


@pytest.mark.parametrize("seed", range(6))
def test_detailed_histories_fit_the_data(seed):
    tree = support.random_tree(seed, 9, 9)
    pool = HistoryPool(tree.unrooted() if seed % 2 else tree, random_seed=seed, detailed=True)
    pool.add("beta:1.5", rate=2, samples=150)
    drawn = pool.weighted("beta:1.5", rate=2)
    for root, *events in zip(drawn.roots, drawn.sizes, drawn.vertices, drawn.sites, strict=True):
        replay(drawn.rooted(root), *events)


def test_weighted_histories_give_the_exact_root_and_age():
    tree = support.named_tree("nuu_chah_nulth")
    pool = HistoryPool(tree.unrooted(), random_seed=1, detailed=True)
    pool.add(theta=4, samples=10_000)
    drawn = pool.weighted(theta=4.8)
    at_reference = drawn.weights * (drawn.roots == 0)
    assert at_reference.sum() == pytest.approx(0.46421277, abs=0.02)
    assert np.average((1 / drawn.rates).sum(axis=1), weights=at_reference) == pytest.approx(
        1.114795, abs=0.01
    )
