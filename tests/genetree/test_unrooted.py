import itertools

import numpy as np
import pytest

import exactgt as gt
from exactgt.genetree.matrices import four_point_violation, hamming_distances, passes_four_gamete_test
from tests.support import random_tree


def naive_matchings(first, second):
    """By (11): the orders of the second tree's types that give the first's counts and distances."""
    wanted, distances = first.distances().tolist(), second.distances()
    return sum(
        tuple(second.multiplicities[i] for i in order) == first.multiplicities
        and distances[np.ix_(order, order)].tolist() == wanted
        for order in itertools.permutations(range(len(distances)))
    )


def test_symmetries_and_equivalence_match_their_definitions():
    trees = [random_tree(seed, 2 + seed % 4, seed % 7).unrooted() for seed in range(60)]
    for tree in trees:
        assert tree.symmetries == naive_matchings(tree, tree)
    for first, second in itertools.combinations(trees, 2):
        assert first.equivalent(second) == (naive_matchings(first, second) > 0)
        assert first.equivalent(second) == (first.canonical() == second.canonical())


@pytest.mark.parametrize("seed", range(15))
def test_rootings_are_the_polarisations(seed):
    tree = random_tree(seed, 12, 14).unrooted()
    rootings = tree.rootings()
    assert len({rooted.to_matrix().tobytes() for rooted in rootings}) == tree.sites + 1
    for root, rooted in zip(tree.roots, rootings, strict=True):
        flips = np.isin(tree.reference.labels, list(tree.flipped_sites(root)))
        assert (rooted.to_matrix() == tree.to_matrix() ^ flips).all()
        assert rooted.unrooted().similar(tree)
        assert rooted.unrooted().canonical() == tree.canonical()


@pytest.mark.parametrize("seed", range(15))
def test_matrices_and_distances_give_the_same_tree(seed):
    tree = random_tree(seed, 15, 20).unrooted()
    flipped = tree.to_matrix() ^ np.random.default_rng(seed).integers(0, 2, tree.sites)
    assert gt.UnrootedGenetree.from_matrix(flipped, tree.multiplicities).equivalent(tree)
    assert gt.UnrootedGenetree.from_distances(hamming_distances(flipped), tree.multiplicities).equivalent(
        tree
    )
    assert tree.to_networkx().size("weight") == tree.sites


def test_four_gametes_and_four_points_match_their_definitions():
    generator, outcomes = np.random.default_rng(2), set()
    for _ in range(200):
        matrix = generator.random((5, 4)) < 0.3
        pairs = itertools.combinations(matrix.T.tolist(), 2)
        passes = all(len(set(zip(a, b, strict=True))) < 4 for a, b in pairs)
        assert passes_four_gamete_test(matrix) == passes
        d = hamming_distances(matrix)
        additive = all(
            d[x, y] + d[u, v] <= max(d[x, u] + d[y, v], d[x, v] + d[y, u])
            for x, y, u, v in itertools.product(range(5), repeat=4)
        )
        assert (four_point_violation(d) is None) == additive
        outcomes.add((passes, additive))
    assert {(True, True), (False, False)} <= outcomes
    assert (True, False) not in outcomes


def test_bad_input():
    square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    with pytest.raises(gt.InputError, match="sites 1 and 2 show the patterns 00"):
        gt.UnrootedGenetree.from_matrix(square)
    with pytest.raises(gt.InputError, match="four-point"):
        gt.UnrootedGenetree.from_distances(hamming_distances(square))
    with pytest.raises(gt.InputError, match="whole numbers"):
        gt.UnrootedGenetree.from_distances(1 - np.eye(3))
