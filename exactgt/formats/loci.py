"""From files to loci."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from exactgt.formats.paths import parse_paths
from exactgt.genetree import AnyGenetree


@dataclass(frozen=True)
class Locus:
    """One genetree, where it came from, and what was left out on the way."""

    name: str
    tree: AnyGenetree

    @property
    def notes(self) -> list[str]:
        """Sentences that a command prints beside its result."""
        return []

    def to_dict(self) -> dict[str, object]:
        """The JSON keys that describe the input."""
        return {"locus": self.name}


def read_loci(paths: Iterable[str | Path], *, unrooted: bool = False) -> list[Locus]:
    trees = {str(path): parse_paths(Path(path).read_text("utf-8-sig"), str(path)) for path in paths}
    return [Locus(name, tree.unrooted() if unrooted else tree) for name, tree in trees.items()]


def read(path: str | Path, *, unrooted: bool = False) -> AnyGenetree:
    return read_loci([path], unrooted=unrooted)[0].tree
