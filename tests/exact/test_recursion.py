from fractions import Fraction

import pytest
import sympy

import exactgt as gt
from tests import naive, support


@pytest.mark.parametrize("rooted", [True, False])
@pytest.mark.parametrize("model", ["kingman", "beta:3/2", "star"])
def test_the_terms_sum_to_the_plain_recursion(model, rooted):
    def p0(tree):
        return naive.p0(tree, naive.RATES[model], Fraction(3, 4))

    for seed in range(8):
        tree = support.random_tree(seed, 2 + seed % 5, seed % 4 + 1)
        tree = tree if rooted else tree.unrooted()
        terms = gt.earlier_states(tree, model, rate="3/4", arithmetic="rational")
        assert sum(state.coefficient * p0(state.tree) for state in terms) == p0(tree)
        assert terms.f == sum(state.coefficient for state in terms)
        graph = gt.state_graph(tree, model, rate="3/4", arithmetic="rational")
        assert all(node["probability"] == p0(node["tree"]) for node in graph.nodes.values())
        assert graph.nodes[graph.graph["sample"]]["f"] == terms.f


def test_each_arithmetic_gives_the_same_coefficients():
    tree = support.named_tree("eight_alleles")
    f = gt.earlier_states(tree, "beta:1.5", theta=2, arithmetic="rational").f
    assert gt.earlier_states(tree, "beta:1.5", theta=2).f == pytest.approx(f)
    assert float(gt.earlier_states(tree, "beta:1.5", theta=2, arithmetic="mp").f) == pytest.approx(f)
    formula = gt.earlier_states(tree, "beta", arithmetic="symbolic").f
    assert formula.subs({"theta": 2, "alpha": sympy.Rational(3, 2)}) == f


def test_one_lineage_ends_the_recursion():
    terms = gt.earlier_states(gt.Genetree.from_paths([(0,)]), theta=1)
    assert (list(terms), terms.f) == ([], 1)


def test_what_has_no_small_graph_is_refused():
    with pytest.raises(gt.TooLargeError, match="more than 50 states"):
        gt.state_graph(support.named_tree("nuu_chah_nulth"), theta=1, max_states=50)
    with pytest.raises(gt.InputError, match="constant size"):
        gt.earlier_states(support.named_tree("eight_alleles"), "kingman+growth:1", theta=1)


def test_the_picture_shows_every_value():
    graph = gt.state_graph(gt.Genetree.from_paths([(0,), (1, 0)], [1, 1]), theta=1, arithmetic="rational")
    texts = {text.get_text() for text in gt.plot.state_graph(graph).axes[0].texts}
    assert {"1 : 0\n1 : 1 0\np0 = 1/4", "2 : 0\np0 = 1/2", "1/2"} <= texts
