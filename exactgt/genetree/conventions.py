"""The three normalisations of a genetree's probability."""

from exactgt.genetree import AnyGenetree
from exactgt.runtime.choices import choose

# name: the paper's symbol
CONVENTIONS = {"ordered": "p0", "labelled": "p", "unordered": "p*"}


def checked_convention(convention: str) -> str:
    return choose("convention", str(convention).lower().replace("labeled", "labelled"), CONVENTIONS)


def convention_divisor(tree: AnyGenetree, convention: str) -> int:
    """The integer by which p0 is divided to give the named convention."""
    convention = checked_convention(convention)
    if convention == "ordered":
        return 1
    return tree.labellings if convention == "labelled" else tree.symmetries
