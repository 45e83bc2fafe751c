"""Paths and text in place of objects. The readers build on this package, so they are imported on use."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

from exactgt.errors import InputError
from exactgt.glass.forests import Forest
from exactgt.glass.species import SpeciesTree
from exactgt.glass.trees import Tree

SpeciesMap = Mapping[str, Any] | str | Path


def as_species_tree(source: SpeciesTree | str | Path, **settings: Any) -> SpeciesTree:
    from exactgt.formats.newick_species import species_tree

    return species_tree(source, **settings)


def as_topology(source: SpeciesTree | Tree | str | Path) -> Tree:
    from exactgt.formats.newick_species import read_topology

    if isinstance(source, SpeciesTree):
        return source.tree
    return source if isinstance(source, Tree) else read_topology(source)


def is_newick_text(source: object) -> bool:
    return isinstance(source, str) and "(" in source and "," in source and not os.path.exists(source)


def as_species_map(source: SpeciesMap) -> dict[str, str]:
    """Take a file, the species of each allele, or the list of each species' alleles."""
    from exactgt.formats.species_maps import read_species_map

    if not isinstance(source, Mapping):
        return read_species_map(source)
    species: dict[str, str] = {}
    for key, value in source.items():
        for allele, name in [(key, value)] if isinstance(value, str) else [(allele, key) for allele in value]:
            if species.setdefault(allele, name) != name:
                raise InputError(f"allele {allele} is given to two species, {species[allele]} and {name}")
    return species


class TreeSources:
    """Gene trees that can be read more than once. What cannot be is copied to a temporary file."""

    def __init__(self, sources: Iterable[Tree | str | Path], cleanup: ExitStack) -> None:
        from exactgt.formats.newick_files import open_text

        self._sources: list[tuple[str, TextIO | None]] = []
        given = None
        for source in sources:
            if isinstance(source, Tree) or is_newick_text(source):
                if given is None:
                    given = self._temporary("the gene trees", cleanup)
                text = source.newick() if isinstance(source, Tree) else str(source).rstrip()
                given.write(text.removesuffix(";") + ";\n")
            elif not isinstance(source, str | os.PathLike):
                raise InputError(f"expected a file, Newick text or a Tree, not {type(source).__name__}")
            elif os.path.isfile(source):
                self._sources.append((str(source), None))
            else:
                with open_text(source) as pipe:
                    shutil.copyfileobj(pipe, self._temporary(str(source), cleanup))

    def _temporary(self, name: str, cleanup: ExitStack) -> TextIO:
        file = cleanup.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))  # noqa: SIM115
        self._sources.append((name, file))
        return file

    def __iter__(self) -> Iterator[Forest]:
        from exactgt.formats.gene_trees import read_forests
        from exactgt.formats.newick_files import open_text

        for name, copy in self._sources:
            if copy is None:
                with open_text(name) as file:
                    yield from read_forests(file, name)
            else:
                copy.seek(0)
                yield from read_forests(copy, name)
