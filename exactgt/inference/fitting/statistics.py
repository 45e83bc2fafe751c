"""Summaries of a sample: the frequency spectrum, its haplotypes and Tajima's D."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from exactgt.genetree import AnyGenetree, Genetree

# A spectrum of more classes than the first keeps the second as they are, and joins the others into at most
# the third, each of which is at least this many times as wide as the one before.
_MOST_SINGLE_CLASSES, _SINGLE_CLASSES, _MOST_JOINED_CLASSES, _WIDENING = 20, 5, 9, 1.4


def is_folded(trees: Sequence[AnyGenetree]) -> bool:
    return not all(isinstance(tree, Genetree) for tree in trees)


def spectrum_of(trees: Sequence[AnyGenetree], folded: bool, n: int | None = None) -> np.ndarray:
    """The number of sites whose derived allele, or if folded whose minor one, has 1, 2, ... copies.

    It has the classes of a sample of ``n``, or else of the largest tree.
    """
    largest = n or max(tree.n for tree in trees)
    sites = np.zeros(largest // 2 if folded else largest - 1, int)
    for tree in trees:
        for copies, length in _branches(tree):
            sites[(min(copies, tree.n - copies) if folded else copies) - 1] += length
    return sites


def class_starts(classes: int) -> list[int]:
    """Where each class of a spectrum starts, from 0, once the sparse high frequencies are joined."""
    if classes <= _MOST_SINGLE_CLASSES:
        return list(range(classes))
    count = min(_MOST_JOINED_CLASSES, round(math.log(classes / _SINGLE_CLASSES, _WIDENING)))
    joined = np.geomspace(_SINGLE_CLASSES, classes, count, endpoint=False).round().astype(int)
    return [*range(_SINGLE_CLASSES), *joined.tolist()]


def tajimas_d(tree: AnyGenetree) -> float:
    """Equation (38) of Tajima (1989). It is taken as 0 with no sites, or with fewer than four sequences."""
    n, sites = tree.n, tree.sites
    if n < 4 or not sites:
        return 0.0
    diversity = sum(length * copies * (n - copies) for copies, length in _branches(tree)) / math.comb(n, 2)
    a1, e1, e2 = _tajimas_constants(n)
    return (diversity - sites / a1) / math.sqrt(e1 * sites + e2 * sites * (sites - 1))


@cache
def _tajimas_constants(n: int) -> tuple[float, float, float]:
    a1, a2 = (sum(1 / i**power for i in range(1, n)) for power in (1, 2))
    c1 = (n + 1) / (3 * (n - 1)) - 1 / a1
    c2 = 2 * (n**2 + n + 3) / (9 * n * (n - 1)) - (n + 2) / (a1 * n) + a2 / a1**2
    return a1, c1 / a1, c2 / (a1**2 + a2)


def _branches(tree: AnyGenetree) -> list[tuple[int, int]]:
    """The number of sequences below each edge, and of mutations on it."""
    return list(zip(tree.reference.clade_sizes[1:], tree.reference.lengths[1:], strict=True))
