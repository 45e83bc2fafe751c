import numpy as np
import pytest

import exactgt as gt
from tests import support

TREE = gt.Genetree.from_paths([(1, 0), (3, 2, 0), (4, 3, 2, 0)], [1, 2, 2])


def drawn(figure):
    (axes,) = figure.axes
    return [bar.get_height() for bar in axes.patches], *(line.get_ydata() for line in axes.lines)


def test_kingman_expects_theta_over_i():
    observed, expected = drawn(gt.plot.spectrum(TREE, theta=3))
    assert observed == [1, 1, 0, 2]
    assert expected == pytest.approx([3, 3 / 2, 1, 3 / 4])


def test_unrooted_data_is_folded_whatever_its_reference():
    for rooting in TREE.unrooted().rootings()[::2]:
        observed, expected = drawn(gt.plot.spectrum(rooting.unrooted(), rate=0.5))
        assert observed == [3, 1]
        assert expected == pytest.approx([1 + 1 / 4, 1 / 2 + 1 / 3])


def test_loci_of_different_sizes_are_pooled():
    pair = gt.Genetree.from_paths([(1, 0), (2, 0)])
    observed, expected = drawn(gt.plot.spectrum([TREE, pair, pair], theta=1))
    assert observed == [5, 1, 0, 2]
    assert expected == pytest.approx([3, 1 / 2, 1 / 3, 1 / 4])


def test_beta_expectation_matches_phasegen():
    _, expected = drawn(gt.plot.spectrum(support.random_tree(0, 10, 5), gt.Beta(1.5), rate=1))
    assert expected[:3] == pytest.approx([2.91777263, 0.95003139, 0.56325099])


@pytest.mark.parametrize("size", [21, 22, 100, 1500])
def test_shared_bars_keep_every_site(size):
    tree = support.random_tree(size, size, 40)
    observed, expected = drawn(gt.plot.spectrum(tree, theta=1))
    assert len(observed) <= 20
    assert observed[0] == (np.array(tree.multiplicities) @ tree.to_matrix() == 1).sum()
    assert (sum(observed), sum(expected)) == pytest.approx((tree.sites, sum(1 / np.arange(1, size))))


def test_each_model_is_drawn_at_its_own_fit():
    tree = support.random_tree(3, 8, 5)
    kingman, beta = gt.fit(tree), gt.fit(tree, "beta")
    _, *fitted = drawn(gt.plot.spectrum(tree, ["kingman", "beta"]))
    assert fitted[0] == pytest.approx(kingman.theta / np.arange(1, 8), rel=1e-4)
    assert fitted[1] == pytest.approx(drawn(gt.plot.spectrum(tree, beta))[1], rel=1e-3)


def test_the_whiskers_of_two_sequences_follow_the_geometric_law():
    (axes,) = gt.plot.spectrum(gt.Genetree.from_paths([(1, 0), (0,)]), theta=10).axes
    ((low, high),) = (segment[:, 1] for segment in axes.collections[0].get_segments())
    assert (low, high) == pytest.approx((0, np.log(0.025) / np.log(10 / 11)), abs=5)


def test_one_sequence_has_no_spectrum():
    with pytest.raises(gt.InputError, match="two sequences"):
        gt.plot.spectrum(gt.Genetree.from_paths([(0,)]))
