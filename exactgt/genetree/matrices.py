"""Genetrees from matrices of 0 and 1, and the distances between rows (Birkner and Blath 2008, section 2)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from exactgt.errors import InputError
from exactgt.genetree.labels import Label


class ConflictError(InputError):
    """Two sites that fit no tree under infinite sites."""

    def __init__(self, first: Label, second: Label, rooted: bool = True) -> None:
        super().__init__(first, second, rooted)
        self.sites, self.rooted = (first, second), rooted

    def __str__(self) -> str:
        patterns = "01, 10 and 11" if self.rooted else "00, 01, 10 and 11"
        first, second = self.sites
        return f"sites {first} and {second} show the patterns {patterns}, which infinite sites forbids"


def binary_matrix(matrix: Any, sites: Sequence[Label] | None = None) -> tuple[np.ndarray, Sequence[Label]]:
    """Check a matrix and its column labels, and return it as booleans with the labels."""
    try:
        array = np.asarray(matrix)
    except ValueError:
        raise InputError("the matrix's rows differ in length") from None
    if array.ndim != 2 or not len(array):
        raise InputError("a matrix needs one row of 0 and 1 for each sequence")
    if array.dtype != bool and (wrong := np.argwhere((array != 0) & (array != 1))).size:
        row, column = wrong[0]
        raise InputError(
            f"row {row + 1}, column {column + 1} of the matrix is {array.item(row, column)!r}, not 0 or 1"
        )
    labels = range(1, array.shape[1] + 1) if sites is None else list(sites)
    if len(labels) != array.shape[1] or len({0, *labels}) != len(labels) + 1:
        raise InputError(
            f"the matrix's {array.shape[1]} columns need as many distinct labels, none of them 0"
        )
    return array.astype(bool, copy=False), labels


def perfect_phylogeny(matrix: np.ndarray, sites: Sequence[Label]) -> tuple[dict[Label, Label], list[Label]]:
    """Gusfield's (1991) algorithm: return each site's next older site, and each row's youngest.

    A site with more carriers cannot be younger, so the sites are added from the commonest down. The carriers
    of each must all have had the same youngest site until then, or else two sites conflict.
    """
    columns = np.ascontiguousarray(matrix.T)
    carriers = columns.sum(axis=1)
    labels = [*sites, 0]  # Index −1 is the root.
    youngest = np.full(len(matrix), -1)
    older: dict[Label, Label] = {}
    for site in np.argsort(-carriers, kind="stable")[: np.count_nonzero(carriers)].tolist():
        (rows,) = columns[site].nonzero()
        above = youngest[rows]
        if np.count_nonzero(above != above[0]):
            rival = next(other for other in np.unique(above) if other >= 0 and not columns[other, rows].all())
            raise ConflictError(labels[min(site, rival)], labels[max(site, rival)])
        older[labels[site]], youngest[rows] = labels[above[0]], site
    return older, [labels[site] for site in youngest.tolist()]


def passes_four_gamete_test(matrix: Any) -> bool:
    """Whether no two columns show all of 00, 01, 10 and 11."""
    array, sites = binary_matrix(matrix)
    try:
        perfect_phylogeny(array ^ array[0], sites)
    except ConflictError:
        return False
    return True


def hamming_distances(matrix: Any) -> np.ndarray:
    """Equation (9): the number of sites at which each two rows differ."""
    array = binary_matrix(matrix)[0].astype(np.float64)
    one_way = (array @ (1 - array.T)).astype(np.int64)
    return one_way + one_way.T


def checked_distances(distances: Any) -> np.ndarray:
    try:
        array = np.asarray(distances, np.float64)
    except (TypeError, ValueError):
        raise InputError("distances must be a square matrix of numbers") from None
    if array.ndim != 2 or not array.size or array.shape[0] != array.shape[1]:
        raise InputError("distances must be a square matrix of numbers")
    if (
        not np.isfinite(array).all()
        or (array != array.T).any()
        or array.diagonal().any()
        or (array < 0).any()
    ):
        raise InputError("distances must be finite, symmetric, not negative, and zero on the diagonal")
    return array


def four_point_violation(distances: Any) -> tuple[int, int, int, int] | None:
    """Four rows, counted from 0, that break the four-point condition (10), or None if it holds.

    It is enough to test the quadruples that include row 0.
    """
    array = checked_distances(distances)
    shared = array[0][:, None] + array[0] - array
    for x, row in enumerate(shared):
        if (wrong := np.argwhere(shared < np.minimum.outer(row, row))).size:
            return 0, x, int(wrong[0, 0]), int(wrong[0, 1])
    return None
