import pytest

from exactgt.coalescent import Model
from exactgt.montecarlo.markov.proposals import MARKOV_PROPOSALS
from exactgt.montecarlo.markov.variance import relative_variances
from tests import naive, support
from tests.montecarlo.naive_markov import Chain
from tests.montecarlo.test_markov import TREES

MORE = [support.random_tree(seed, 2 + seed, 4) for seed in range(5)]


@pytest.mark.parametrize("model", naive.RATES)
def test_the_variance_is_that_of_the_chain_on_paper(model):
    for tree in (*TREES, *MORE, *(tree.unrooted() for tree in MORE)):
        if naive.p0(tree, naive.RATES[model], 1):
            chain = Chain(tree, naive.RATES[model], 0.75)
            expected = {method: chain.relative_variance(method) for method in MARKOV_PROPOSALS}
            found = relative_variances(tree, Model.template(model).measure, 0.75, list(MARKOV_PROPOSALS))
            assert found == pytest.approx(expected, rel=1e-9, abs=1e-12)
