import math
from collections import defaultdict

import numpy as np
import pytest

import exactgt as gt
from benchmarks.sampling import fan
from exactgt.coalescent import as_model
from exactgt.coalescent.steps import log_step_weights
from exactgt.montecarlo.clock import ClockSampler
from exactgt.montecarlo.endings import FreshEndings
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS
from exactgt.montecarlo.weights import log_step_sums, summarise
from exactgt.runtime.limits import Limits
from tests import support

SEED = np.random.SeedSequence(1)
TREE = gt.Genetree.from_paths([(0,), (3, 2, 1, 0), (5, 4, 0), (6, 5, 4, 0)], [1, 3, 1, 1])


@pytest.mark.parametrize(
    "tree", [TREE, TREE.unrooted(), gt.Genetree.from_paths([(1, 0), (3, 2, 0)]).unrooted()]
)
@pytest.mark.parametrize("method", MARKOV_PROPOSALS)
def test_the_clocks_and_the_chains_agree_on_what_a_history_is(tree, method):
    driving = as_model("dirac:0.6"), 1
    clock, chain = (
        ClockSampler(tree, *driving, SEED, Limits(), math.inf),
        MARKOV_PROPOSALS[method](tree, *driving),
    )
    bases = defaultdict(list)
    for source in (clock, chain):
        histories, vertices, _ = source.trace(3000, SEED)
        followed = chain.log_bases(histories.sizes, vertices)
        assert source is clock or followed == pytest.approx(histories.log_base)
        keys = np.column_stack([histories.sizes, histories.places * (histories.sizes > 0), histories.roots])
        for key, base in dict(zip(map(tuple, keys), followed, strict=True)).items():
            bases[key].append(base)
    shared = np.array([pair for pair in bases.values() if len(pair) == 2])
    assert len(shared) > 0.1 * len(bases) and shared[:, 0] == pytest.approx(shared[:, 1])


@pytest.mark.parametrize(
    ("tree", "model", "rate"),
    [
        (gt.Genetree.from_paths([(0,), (1, 0)], [99, 1]), "eldon-wakeley:1,10,0.68", 0.09),
        (gt.Genetree.from_paths([(0,), (1, 0), (2, 0)], [68, 1, 1]).unrooted(), "dirac:0.72", 0.3),
        (support.random_tree(1, 12, 6).unrooted(), "dirac:0.9", 3),
        (fan([(1 + child % 5, 1) for child in range(23)], 2), "dirac:0.93", 4),
    ],
)
def test_sweeps_that_the_clocks_alone_miss(tree, model, rate):
    result = gt.estimate(tree, model, rate=rate, samples=10_000, random_seed=1)
    exact = gt.likelihood(tree, model, rate=rate).log_likelihood
    assert abs(result.log_likelihood - exact) < 4 * result.standard_error < 0.15


def test_fresh_endings_know_their_own_chances():
    tree, driving = fan([(1, 1), (2, 1), (1, 2)], 4), (as_model("dirac:0.8"), 1)
    steps = log_step_weights(*driving, tree.n)
    chain = MARKOV_PROPOSALS["griffiths-tavare"](tree, *driving)
    endings = FreshEndings(chain, steps, 7)
    histories, vertices, _ = endings.trace(40_000, SEED)
    drawn = histories.log_base > -np.inf
    assert endings.log_bases(histories.sizes[drawn], vertices[drawn]) == pytest.approx(
        histories.log_base[drawn]
    )
    summary = summarise(histories.log_base + log_step_sums(histories.sizes, steps[:, :, None])[:, 0])
    exact = gt.likelihood(tree, "dirac:0.8", rate=1).log_likelihood
    assert abs(summary.log_likelihood - exact) < 4 * summary.spread < 0.3


def test_no_error_is_claimed_where_the_clocks_may_be_blind():
    tree = fan([(1 + child % 2, 1) for child in range(30)], 10)
    result = gt.estimate(tree, "dirac:0.9", rate=2, samples=2000, random_seed=1)
    assert not result.reliable and "can miss" in result.notes[0]
