import io
from collections import Counter

import numpy as np
import pytest
from Bio import Phylo
from scipy import stats

import exactgt as gt
from exactgt.montecarlo.pool import HistoryPool
from tests import naive, support
from tests.inference import naive_ancestry

NAMES = [["a", "O'Brien (2)"], ["12"], ["x_1", "p:q,r"]]
NAMED = gt.Genetree.from_paths([(1, 0), (3, 2, 0), (4, 3, 2, 0)], [2, 1, 2], names=NAMES)
SMALL = gt.Genetree.from_paths([(0,), (1, 0)], [3, 2])


@pytest.mark.parametrize("seed", range(6))
def test_genealogies_fit_the_data(seed):
    tree = support.random_tree(seed, 12, 9)
    tree = tree.unrooted() if seed % 2 else tree
    expected = np.repeat(tree.to_matrix(), tree.multiplicities, axis=0)
    model = ("kingman", "beta:1.2", "dirac:0.4")[seed % 3]
    for genealogy in gt.genealogies(tree, model, theta=3, num_replicates=15, random_seed=seed):
        sequence = genealogy.tskit()
        assert list(sequence.haplotypes()) == ["".join(map(str, row)) for row in expected]
        assert sequence.first().total_branch_length == pytest.approx(genealogy.total_length)
        assert sequence.first().num_roots == 1
        implied = genealogy.genetree()
        assert tree.equivalent(implied.unrooted() if seed % 2 else implied)


def test_names_are_kept():
    (genealogy,) = gt.genealogies(NAMED, theta=2, random_seed=1)
    names = [name for group in NAMES for name in group]
    parsed = Phylo.read(io.StringIO(genealogy.newick()), "newick")
    assert sorted(leaf.name for leaf in parsed.get_terminals()) == sorted(names)
    assert {leaf.name for leaf in parsed.common_ancestor(NAMES[2]).get_terminals()} == set(NAMES[2])
    assert parsed.distance("a") == pytest.approx(genealogy.tmrca)
    sequence = genealogy.tskit()
    assert [sequence.node(leaf).metadata["name"] for leaf in sequence.samples()] == names
    assert [site.metadata["label"] for site in sequence.sites()] == [1, 2, 3, 4]
    assert genealogy.genetree().names == NAMED.names


def test_a_haplotypes_name_is_numbered():
    tree = gt.Genetree.from_paths([(1, 0), (0,)], [2, 1], names=["left", "right"])
    assert gt.genealogies(tree, theta=1, random_seed=1)[0].names == ("left_1", "left_2", "right")


def features(genealogy):
    """The shape, as clade sizes in order of time with the mutations above each, and three times."""
    sizes = [1] * genealogy.n + [0] * (len(genealogy.parents) - genealogy.n)
    for node, parent in enumerate(genealogy.parents[:-1]):
        sizes[parent] += sizes[node]
    shape = tuple(zip(sizes, genealogy.mutations, strict=True))[genealogy.n :]
    return shape, genealogy.tmrca, genealogy.total_length, genealogy.times[genealogy.mutations.index(1)]


def least_p_value(first, second):
    (shapes, *times), (other_shapes, *other_times) = (
        zip(*map(features, each), strict=True) for each in (first, second)
    )
    common = [shape for shape, count in Counter(shapes + other_shapes).items() if count >= 20]
    table = [[each.count(shape) for shape in common] for each in (shapes, other_shapes)]
    by_time = [stats.ks_2samp(*pair).pvalue for pair in zip(times, other_times, strict=True)]
    return min(stats.chi2_contingency(table).pvalue, *by_time)


@pytest.mark.parametrize(("model", "rooted"), [("kingman", True), ("beta:1.5", False)])
def test_draws_match_rejection_sampling(model, rooted):
    tree = SMALL if rooted else SMALL.unrooted()
    simulated = gt.simulate.genealogies(5, model, rate=0.3, num_replicates=50_000, random_seed=1)
    one_site = [(each, each.genetree()) for each in simulated if each.sites == 1]
    accepted = [each for each, sample in one_site if tree.equivalent(sample if rooted else sample.unrooted())]

    def drawn(model, rate):
        return gt.genealogies(tree, model, rate=rate, num_replicates=3000, random_seed=2)

    assert least_p_value(accepted, drawn(model, 0.3)) > 0.002
    assert least_p_value(accepted, drawn(model, 0.5)) < 1e-5
    assert least_p_value(accepted, drawn("beta:1.1", 0.3)) < 1e-5
    exact = gt.ancestry(tree, model, rate=0.3, method="exact")
    nodes = [(each, each.mutations.index(1)) for each in accepted]
    midpoints = [each.times[node] + each.branch_lengths[node] / 2 for each, node in nodes]
    assert stats.ttest_1samp(midpoints, exact.mutations[1].mean).pvalue > 0.002
    assert stats.ttest_1samp([each.tmrca for each in accepted], exact.tmrca.mean).pvalue > 0.002


def test_ages_and_ancestral_alleles_match_the_recursion():
    tree = NAMED.unrooted()
    expected, ancestral = naive_ancestry.ancestry(tree, naive.RATES["beta:3/2"], 1)
    drawn = gt.genealogies(tree, "beta:3/2", rate=1, num_replicates=3000, random_seed=1)
    for events in zip(*(each.events for each in drawn), strict=True):
        site = events[0].site
        assert stats.ttest_1samp([event.age for event in events], expected[site][0]).pvalue > 5e-4
        # The draws are resampled from four effective histories each, which adds a quarter to their variance.
        error = (1.25 * ancestral[site] * (1 - ancestral[site]) / 3000) ** 0.5
        share = np.mean([event.derived for event in events])
        assert abs(share - ancestral[site]) < stats.norm.isf(5e-4 / 2) * error


def test_identical_sequences_are_exchangeable():
    drawn = gt.genealogies(gt.Genetree.from_paths([(0,)], [4]), theta=1, num_replicates=1200, random_seed=1)
    first_pairs = Counter(tuple(np.flatnonzero(np.array(each.parents) == 4)) for each in drawn)
    assert len(first_pairs) == 6 and stats.chisquare(list(first_pairs.values())).pvalue > 0.002


def test_the_seed_repeats_the_draws():
    drawn = gt.genealogies(NAMED, theta=2, num_replicates=3)
    assert drawn == gt.genealogies(NAMED, theta=2, num_replicates=3, random_seed=drawn.seed)
    assert len({each.tmrca for each in drawn}) == 3


def test_one_sequence():
    (genealogy,) = gt.genealogies(gt.Genetree.from_paths([(0,)], names=["only one"]), theta=1)
    assert genealogy.newick() == "'only one';" and genealogy.tskit().num_samples == 1


def test_refusals():
    with pytest.raises(gt.InputError, match="cannot produce"):
        gt.genealogies(NAMED, theta=0)
    with pytest.raises(gt.InputError, match="expected a genetree"):
        gt.genealogies([NAMED], theta=1)
    with pytest.raises(gt.TooLargeError, match="memory"):
        gt.genealogies(NAMED, theta=1, num_replicates=10**9)


def test_a_sampler_that_falls_short_gives_no_genealogies(monkeypatch):
    monkeypatch.setattr(HistoryPool, "refine", lambda pool, models, **_: pool.add(models[0], samples=1000))
    with pytest.raises(gt.TooLargeError, match="effective sample size"):
        gt.genealogies(NAMED.unrooted(), "beta:1.5", theta=1, random_seed=1)
