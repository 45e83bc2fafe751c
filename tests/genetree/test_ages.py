"""Dated genetrees, against a search over all the ways to reorder their types and sequences."""

import itertools
import random

import pytest

import exactgt as gt
from exactgt.genetree import checked_tree
from tests import support


def rows_of(seed):
    """A path and an age for each sequence of a small random sample. Two ages leave many symmetries."""
    generator = random.Random(seed)
    tree = support.random_tree(seed, generator.randint(3, 6), generator.randint(1, 4))
    paths = [path for path, count in zip(tree.paths, tree.multiplicities, strict=True) for _ in range(count)]
    return paths, [0, 0.5, *generator.choices([0, 0.5], k=len(paths) - 2)]


def naive_symmetries(tree, places=()):
    """Reorderings of the types that keep their ages, their distances, and the distances to some roots."""
    distances, types = tree.unrooted().distances(), range(len(tree.multiplicities))
    depths = {tuple(len(path) for path in rooting.paths) for rooting in places}
    return sum(
        all(tree.ages.by_type[old] == tree.ages.by_type[new] for old, new in enumerate(order))
        and (distances[list(order)][:, list(order)] == distances).all()
        and {tuple(own[index] for index in order) for own in depths} == depths
        for order in itertools.permutations(types)
    )


def test_symmetries_and_labellings():
    symmetric = 0
    for seed in range(100):
        paths, ages = rows_of(seed)
        tree = gt.Genetree.from_paths(paths, ages=ages)
        partly = gt.UnrootedGenetree(tree, frozenset(tree.unrooted().roots[:2]))
        assert tree.symmetries == naive_symmetries(tree, [tree])
        assert tree.unrooted().symmetries == naive_symmetries(tree)
        assert partly.symmetries == naive_symmetries(tree, partly.rootings())
        orders = set(itertools.permutations(zip(paths, ages, strict=True)))
        assert tree.labellings == sum([age for _, age in order] == ages for order in orders)
        symmetric += tree.unrooted().symmetries > 1
    assert symmetric > 5


def test_canonical_forms_forget_order_and_root_but_not_ages():
    for seed in range(50):
        paths, ages = rows_of(seed)
        tree = gt.Genetree.from_paths(paths, ages=ages)
        assert tree.canonical() == gt.Genetree.from_paths(paths[::-1], ages=ages[::-1]).canonical()
        assert {rooting.unrooted().canonical() for rooting in tree.unrooted().rootings()} == {
            tree.unrooted().canonical()
        }
        partly = gt.UnrootedGenetree(tree, frozenset(tree.unrooted().roots[:2]))
        for form in (tree, tree.unrooted(), partly):
            assert form.canonical().digest == form.digest != form.with_ages(None).digest
            assert form.digest != form.in_coalescent_units(2).digest


def test_equal_ages_give_the_undated_tree():
    paths = [(1, 0), (2, 0), (1, 0)]
    assert gt.Genetree.from_paths(paths, ages=[0.3] * 3) == gt.Genetree.from_paths(paths)
    with pytest.raises(gt.InputError, match="type 2: the age must be zero or more"):
        gt.Genetree.from_paths(paths, ages=[0, -1, 0])


def test_a_function_must_say_that_it_honours_ages():
    tree, in_years = gt.read("1 @ 0 : 0 | 1 @ 1 : 1 0"), gt.read("# ages in years\n1 @ 0 : 0 | 1 @ 1 : 1 0")
    assert checked_tree(tree, dated=True) is tree and checked_tree(in_years, any_unit=True) is in_years
    with pytest.raises(gt.InputError, match="does not model; --ignore-dates"):
        checked_tree(tree)
    with pytest.raises(gt.InputError, match="given in years; give --time-scale"):
        checked_tree(in_years, dated=True)
