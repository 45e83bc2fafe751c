"""Paths and text in place of objects. The readers build on this package, so they are imported on use."""

from pathlib import Path
from typing import Any

from exactgt.glass.species import SpeciesTree


def as_species_tree(source: SpeciesTree | str | Path, **settings: Any) -> SpeciesTree:
    from exactgt.formats.newick_species import species_tree

    return species_tree(source, **settings)
