"""The data: rooted and unrooted genetrees, matrices, canonical forms and symmetry counts."""

from typing import TypeAlias

from exactgt.genetree.rooted import Genetree, Label
from exactgt.genetree.unrooted import UnrootedGenetree

AnyGenetree: TypeAlias = Genetree | UnrootedGenetree

__all__ = ["AnyGenetree", "Genetree", "Label", "UnrootedGenetree"]
