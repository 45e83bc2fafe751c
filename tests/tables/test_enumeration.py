import itertools
from collections import defaultdict
from fractions import Fraction
from functools import cache

import pytest

import exactgt as gt
from exactgt.formats.samples.paths import parse_paths
from exactgt.genetree.enumeration import TreeClasses, class_counts
from tests import naive, support


@cache
def grown(n, s):
    """One tree of each rooted class, by every way of copying and mutating sequences."""
    if n == 2 and s == 0:
        return [gt.Genetree.from_paths([(0,)], [2])]
    trees = []
    for smaller in (grown(n - 1, s) if n > 2 else []) + (grown(n, s - 1) if s else []):
        sequences = [
            p for p, copies in zip(smaller.paths, smaller.multiplicities, strict=True) for _ in range(copies)
        ]
        for path in smaller.paths:
            rest = list(sequences)
            if smaller.n == n:
                rest.remove(path)
            trees.append(gt.Genetree.from_paths([*rest, (s, *path) if smaller.n == n else path]))
    return list({tree.digest: tree for tree in trees}.values())


def read_back(text, rooted):
    return parse_paths(text) if rooted else parse_paths(text).unrooted()


@pytest.mark.parametrize("rooted", [True, False])
def test_every_class_is_listed_once_with_its_symmetries(rooted):
    classes = TreeClasses(range(2, 7), 4, rooted=rooted)
    trees = [read_back(text, rooted) for text in classes.texts()]
    expected = {
        (tree if rooted else tree.unrooted()).digest
        for n, s in itertools.product(range(2, 7), range(5))
        for tree in grown(n, s)
    }
    assert sorted(tree.digest for tree in trees) == sorted(expected)
    assert [(tree.n, tree.sites) for tree in trees] == list(zip(classes.sizes, classes.sites, strict=True))
    assert [tree.symmetries for tree in trees] == classes.symmetries()
    assert [tree.labellings for tree in trees] == classes.labellings()


@pytest.mark.parametrize("rooted", [True, False])
@pytest.mark.parametrize(("n", "max_sites"), [(2, 12), (4, 9), (8, 6), (25, 3)])
def test_counts_match_the_lists(n, max_sites, rooted):
    sites = TreeClasses([n], max_sites, rooted=rooted).sites
    counts = itertools.islice(class_counts(n, rooted=rooted), max_sites + 1)
    assert [by_size[n] for by_size in counts] == [sites.count(s) for s in range(max_sites + 1)]


@pytest.mark.parametrize("rooted", [True, False])
def test_any_spelling_of_a_tree_finds_its_class(rooted):
    classes = TreeClasses([6], 5, rooted=rooted)
    texts = classes.texts()
    for seed in range(60):
        tree = support.random_tree(seed, 6, seed % 6)
        assert read_back(texts[classes.index(tree)], rooted).equivalent(tree if rooted else tree.unrooted())
    assert classes.index(support.random_tree(1, 6, 6)) is None
    assert classes.index(support.random_tree(1, 5, 2)) is None


@pytest.mark.parametrize("rooted", [True, False])
def test_a_class_has_one_spelling_in_every_list(rooted):
    small, large = TreeClasses([5], 4, rooted=rooted), TreeClasses([7, 3, 5], 5, rooted=rooted)
    assert set(small.texts()) < set(large.texts())


@pytest.mark.parametrize("rooted", [True, False])
def test_the_classes_with_s_sites_sum_to_the_probability_of_s_sites(rooted):
    table = gt.tables.genetrees(
        range(2, 7), naive.RATES, max_sites=5, theta="7/5", rooted=rooted, arithmetic="rational"
    )
    sums = defaultdict(lambda: [0] * 6)
    for row in table:
        sums[row["model"], int(row["n"])][int(row["sites"])] += Fraction(row["probability"])
    assert len(sums) == 5 * len(naive.RATES)
    for (model, n), by_sites in sums.items():
        assert by_sites == gt.BlockCounting(n, model, arithmetic="rational").segregating_sites(5, theta="7/5")
