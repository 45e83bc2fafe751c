import itertools
import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

import exactgt as gt
from tests.support import named_tree, random_tree

PAPER_PATHS = ((6, 1, 0), (10, 1, 0), (7, 1, 0), (8, 5, 1, 0), (4, 3, 2, 0), (9, 4, 3, 2, 0))
PAPER_COUNTS = (2, 1, 2, 1, 1, 1)


def naive_similar(first, second):
    """Equation (7): some bijection of the labels maps each path to the other's."""
    if list(map(len, first)) != list(map(len, second)):
        return False
    pairs = set(zip(itertools.chain(*first), itertools.chain(*second), strict=True))
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def naive_matchings(first, second):
    """The number of orders of the second tree's types that make it ∼ the first."""
    rows = list(zip(second.paths, second.multiplicities, strict=True))
    return sum(
        tuple(count for _, count in order) == first.multiplicities
        and naive_similar(first.paths, [path for path, _ in order])
        for order in itertools.permutations(rows)
    )


def shuffled(tree, seed):
    generator = random.Random(seed)
    labels = dict(zip(tree.labels, generator.sample(range(100, 900), tree.sites), strict=True)) | {0: 0}
    rows = generator.sample(list(zip(tree.paths, tree.multiplicities, strict=True)), len(tree.types))
    return gt.Genetree.from_paths(
        [[labels[x] for x in path] for path, _ in rows], [count for _, count in rows]
    )


def test_the_papers_example():
    tree = gt.Genetree.from_paths(PAPER_PATHS, PAPER_COUNTS)
    assert (tree.paths, tree.multiplicities) == (PAPER_PATHS, PAPER_COUNTS)
    assert (tree.n, tree.sites, tree.complexity, tree.symmetries, tree.labellings) == (8, 10, 18, 2, 10080)
    assert tree == named_tree("eight_alleles") == pickle.loads(pickle.dumps(tree))
    with pytest.raises(AttributeError):
        tree.counts = ()


def test_relations_and_symmetries_match_their_definitions():
    trees = [random_tree(seed, 3 + seed % 3, seed % 5) for seed in range(70)]
    for tree in trees:
        assert tree.symmetries == naive_matchings(tree, tree)
    for first, second in itertools.combinations(trees, 2):
        assert first.equivalent(second) == (naive_matchings(first, second) > 0)
        assert first.equivalent(second) == (first.canonical() == second.canonical())
        same_counts = first.multiplicities == second.multiplicities
        assert first.similar(second) == (same_counts and naive_similar(first.paths, second.paths))


@pytest.mark.parametrize("seed", range(20))
def test_labels_and_order_do_not_change_the_class(seed):
    tree = random_tree(seed, 25, 20)
    other = shuffled(tree, seed)
    assert (other.canonical(), hash(other), other.digest) == (tree.canonical(), hash(tree), tree.digest)


@pytest.mark.parametrize("seed", range(20))
def test_matrix_round_trip(seed):
    tree = random_tree(seed, 25, 20)
    columns = np.random.default_rng(seed).permutation(tree.sites)
    matrix, sites = tree.to_matrix()[:, columns], [tree.labels[column] for column in columns]
    rebuilt = gt.Genetree.from_matrix(matrix, tree.multiplicities, sites=sites)
    assert rebuilt.similar(tree)
    assert (rebuilt.to_matrix() == tree.to_matrix()).all()


def test_the_hash_is_the_same_in_another_process():
    code = f"import exactgt; print(hash(exactgt.Genetree.from_paths({PAPER_PATHS}, {PAPER_COUNTS})))"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert int(printed) == hash(named_tree("eight_alleles"))


def test_sites_that_do_not_segregate_are_left_out():
    tree = gt.Genetree.from_matrix([[1, 0, 1], [1, 0, 0], [1, 0, 0]], names=["a", "b", "c"])
    assert (tree.paths, tree.fixed_sites, tree.names) == (((3, 0), (0,)), (1,), (("a",), ("b", "c")))


def test_networkx_view():
    graph = named_tree("eight_alleles").to_networkx()
    assert sum(count for _, count in graph.nodes(data="count")) == 8
    assert graph.size("weight") == 10
    assert graph.in_degree(0) == 0


def test_a_forbidden_pattern_names_two_sites_that_have_it():
    generator, refused = np.random.default_rng(1), 0
    for _ in range(200):
        matrix = generator.random((5, 4)) < 0.4
        conflicts = [
            (i + 1, j + 1)
            for i, j in itertools.combinations(range(4), 2)
            if {(0, 1), (1, 0), (1, 1)} <= set(map(tuple, matrix[:, [i, j]].tolist()))
        ]
        try:
            gt.Genetree.from_matrix(matrix)
            assert not conflicts
        except gt.InputError as error:
            assert error.sites in conflicts
            refused += 1
    assert 50 < refused < 190


@pytest.mark.parametrize(
    ("paths", "counts", "cause"),
    [
        ([(1, 2)], [1], "end in the root"),
        ([(1, 2, 1, 0)], [1], "twice"),
        ([(1, 2, 0), (1, 3, 0)], [1, 1], "no tree"),
        ([(1, 0), (0,)], [1, 0], "positive whole"),
        ([(1, 0), (0,)], [1], "2 types but 1"),
        ([], [], "at least one"),
        ([(0,)], [10**9], "limit"),
    ],
)
def test_bad_paths(paths, counts, cause):
    with pytest.raises(gt.InputError, match=cause):
        gt.Genetree.from_paths(paths, counts)


def test_counts_may_be_whole_floats_and_a_rooted_tree_is_no_unrooted_one():
    tree = gt.Genetree.from_paths([(1, 0), (0,)], [2.0, 1.0])
    assert tree.multiplicities == (2, 1)
    assert not any(rooted.equivalent(tree.unrooted()) for rooted in tree.unrooted().rootings())
    assert all(tree.unrooted().equivalent(rooted) for rooted in tree.unrooted().rootings())
