"""Where a sample came from. A tree carries this from its reader to every result that is built on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactgt.genetree import AnyGenetree, Label


@dataclass(frozen=True, eq=False)
class Origin:
    name: str = ""
    """The file, with the locus if it holds several. It is empty for a tree that was built in Python."""
    notes: tuple[str, ...] = ()
    """Sentences on what was left out or assumed."""
    record: Mapping[str, Any] = field(default_factory=dict)
    """The JSON keys that describe the input."""
    length: int | None = None
    """The number of bases that θ refers to, or None if the file holds only variable sites."""
    alternatives: "tuple[AnyGenetree, ...]" = ()
    """A few other genetrees that are just as parsimonious, the more probable first. No two are equivalent."""
    bases: "Mapping[Label, tuple[str, str]]" = field(default_factory=dict)
    """The base before and after each mutation, going down the tree (or down an unrooted tree's reference)."""
    groups: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For each sequence's name, its copies in each population; "" stands for none. Pictures colour them."""
