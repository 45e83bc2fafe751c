"""The data: rooted and unrooted genetrees, matrices, canonical forms and symmetry counts."""

from collections.abc import Iterable
from typing import TypeAlias

from exactgt.errors import InputError
from exactgt.genetree.rooted import Genetree, Label
from exactgt.genetree.unrooted import UnrootedGenetree

AnyGenetree: TypeAlias = Genetree | UnrootedGenetree

__all__ = ["AnyGenetree", "Genetree", "Label", "UnrootedGenetree", "as_loci", "checked_tree"]


def checked_tree(tree: object) -> AnyGenetree:
    if not isinstance(tree, AnyGenetree):
        raise InputError(f"expected a genetree, not {type(tree).__name__}; exactgt.read(path) gives one")
    return tree


def as_loci(data: object) -> list[AnyGenetree]:
    """The trees of independent loci, from one genetree or several, or from what ``read_loci`` gives."""
    loci = list(data) if isinstance(data, Iterable) and not isinstance(data, str) else [data]
    if not loci:
        raise InputError("there is no genetree; give at least one")
    return [checked_tree(getattr(locus, "tree", locus)) for locus in loci]
