"""The data: rooted and unrooted genetrees, matrices, canonical forms and symmetry counts."""

from collections.abc import Iterable
from typing import TypeAlias

from exactgt.errors import InputError
from exactgt.genetree.ages import COALESCENT_UNITS
from exactgt.genetree.rooted import Genetree, Label
from exactgt.genetree.unrooted import UnrootedGenetree

AnyGenetree: TypeAlias = Genetree | UnrootedGenetree

__all__ = ["AnyGenetree", "Genetree", "Label", "UnrootedGenetree", "as_loci", "checked_tree"]


def checked_tree(tree: object, *, dated: bool = False, any_unit: bool = False) -> AnyGenetree:
    """A function refuses a dated sample unless it says that it honours the ages.

    With ``dated`` it takes ages in coalescent units, and with ``any_unit`` also years or generations.
    """
    if not isinstance(tree, AnyGenetree):
        raise InputError(f"expected a genetree, not {type(tree).__name__}; exactgt.read(path) gives one")
    if tree.ages and not any_unit:
        cause = f"{tree.origin.name or 'the sample'}: the sequences were taken at different times"
        ignoring = "--ignore-dates treats them as taken at one time"
        if not dated:
            raise InputError(f"{cause}, which this analysis does not model; {ignoring}")
        if tree.ages.unit != COALESCENT_UNITS:
            raise InputError(
                f"{cause}, given in {tree.ages.unit}; give --time-scale, the number of {tree.ages.unit} in "
                f"one coalescent unit; or {ignoring}"
            )
    return tree


def as_loci(data: object, *, dated: bool = False, any_unit: bool = False) -> list[AnyGenetree]:
    """The trees of independent loci, from one genetree or several, or from what ``read_loci`` gives."""
    loci = list(data) if isinstance(data, Iterable) and not isinstance(data, str) else [data]
    if not loci:
        raise InputError("there is no genetree; give at least one")
    return [checked_tree(getattr(locus, "tree", locus), dated=dated, any_unit=any_unit) for locus in loci]
