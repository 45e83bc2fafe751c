from fractions import Fraction

import numpy as np
import pytest

import exactgt as gt
from exactgt.coalescent.model import Model
from exactgt.coalescent.steps import log_step_weights
from exactgt.montecarlo.markov import proposals as markov
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS
from tests import naive, support
from tests.montecarlo.naive_markov import Chain

STAR_LIKE = gt.Genetree.from_paths([(0,), (1, 0), (2, 0), (4, 3, 0)], [3, 1, 1, 1])
UNSAMPLED_ROOT = gt.Genetree.from_paths([(1, 0), (3, 2, 0), (4, 2, 0)], [2, 1, 2])
TREES = [STAR_LIKE, UNSAMPLED_ROOT, support.random_tree(3, 6, 3)]
TREES += [tree.unrooted() for tree in TREES]

each_method = pytest.mark.parametrize("method", MARKOV_PROPOSALS)


def draw(method, tree, model, rate, count, seed=1):
    return MARKOV_PROPOSALS[method](tree, Model.of(model, rate=rate)).draw(
        count, np.random.SeedSequence(seed)
    )


def log_timings(histories, tree, model, rate):
    steps = log_step_weights(Model.template(model).measure, rate, tree.n)
    steps[:, 0] = 0
    lost = (histories.sizes - 1).clip(0)
    return steps[tree.n - lost.cumsum(axis=1) + lost, histories.sizes].sum(axis=1)


@each_method
@pytest.mark.parametrize("model", naive.RATES)
def test_weights_have_the_mean_and_variance_of_the_chain_on_paper(method, model):
    count = 20_000
    for tree in TREES:
        weights = np.exp(draw(method, tree, model, 0.75, count).log_weights)
        chain = Chain(tree, naive.RATES[model], 0.75)
        assert chain.moment(method, 1, chain.start) == pytest.approx(
            float(naive.p0(tree, naive.RATES[model], Fraction(3, 4)))
        )
        for power in (1, 2):
            mean, square = (chain.moment(method, p, chain.start) for p in (power, 2 * power))
            error = np.sqrt(abs(square - mean**2) / count)
            assert abs(np.mean(weights**power) - mean) <= 4.5 * error + 1e-12 * mean


@each_method
def test_histories_serve_other_parameters(method):
    drawn = draw(method, TREES[2], "beta:3/2", 1, 50_000)
    ratios = log_timings(drawn, TREES[2], "dirac:3/10", 2) - log_timings(drawn, TREES[2], "beta:3/2", 1)
    weights = np.exp(drawn.log_weights + ratios)
    assert weights.mean() == pytest.approx(float(naive.p0(TREES[2], naive.RATES["dirac:3/10"], 2)), rel=0.05)


@each_method
def test_every_history_ends_at_one_lineage_where_rates_underflow(method):
    tree = gt.Genetree.from_paths([(0,), (1, 0), (2, 0)], [200, 200, 200])
    histories = draw(method, tree, "dirac:0.99", 1, 20)
    assert np.isfinite(histories.log_weights).all()
    assert ((histories.sizes == 1).sum(axis=1) == tree.sites).all()
    assert ((histories.sizes - 1).clip(0).sum(axis=1) == tree.n - 1).all()


@each_method
def test_one_sequence_has_an_empty_history(method):
    histories = draw(method, gt.Genetree.from_paths([(0,)]), "beta:1", 1, 3)
    assert histories.sizes.shape == (3, 0)
    assert not histories.log_weights.any()


@each_method
def test_a_seed_gives_the_same_histories_compiled_or_not(method, monkeypatch):
    drawn = []
    for compiled in (True, False):
        monkeypatch.setattr(markov, "worth_compiling", lambda seconds, compiled=compiled: compiled)
        drawn.append(draw(method, TREES[4], "beta:3/2", 1, 50))
    assert (drawn[0].sizes == drawn[1].sizes).all()
    assert drawn[0].log_weights == pytest.approx(drawn[1].log_weights, rel=1e-13)
    assert (drawn[0].sizes != draw(method, TREES[4], "beta:3/2", 1, 50, seed=2).sizes).any()
