"""Where a sample came from. A tree carries this from its reader to every result that is built on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Origin:
    name: str = ""
    """The file, with the locus if it holds several. It is empty for a tree that was built in Python."""
    notes: tuple[str, ...] = ()
    """Sentences on what was left out or assumed."""
    record: Mapping[str, Any] = field(default_factory=dict)
    """The JSON keys that describe the input."""
