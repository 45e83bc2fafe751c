"""Unrooted trees whose outgroup rules out some of the roots."""

from exactgt.genetree import Genetree, UnrootedGenetree

STAR = Genetree.from_paths([(0,), (1, 0), (2, 0), (3, 0)], [4, 1, 1, 1])


def allowing(*roots):
    return UnrootedGenetree(STAR, frozenset(roots))


def test_only_the_allowed_roots_give_rootings():
    assert allowing(2, 0).rootings() == [STAR, STAR.unrooted().rooted_at(2)]
    assert allowing(2, 0).roots == STAR.unrooted().allowed_roots == (0, 1, 2, 3)


def test_the_shape_includes_the_allowed_roots():
    assert (
        allowing(0, 1).digest == allowing(0, 3).digest != allowing(0, 1, 2).digest != STAR.unrooted().digest
    )
    assert (STAR.unrooted().symmetries, allowing(0, 1).symmetries) == (6, 2)
    assert allowing(0, 1).canonical() == allowing(0, 3).canonical()
    assert allowing(0, 1).canonical().equivalent(allowing(0, 1))
