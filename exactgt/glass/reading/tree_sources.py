"""Gene trees from files, pipes, text and objects, ready to be read more than once."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from exactgt.errors import InputError
from exactgt.formats.text.opening import input_name, open_text
from exactgt.formats.trees.files import is_newick_text
from exactgt.glass.loci.forests import Forest
from exactgt.glass.reading.gene_trees import read_forests
from exactgt.glass.trees.tree import Tree


class TreeSources:
    """What is not a regular file is copied to a temporary one."""

    def __init__(self, sources: Iterable[Tree | str | Path], cleanup: ExitStack) -> None:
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
                    shutil.copyfileobj(pipe, self._temporary(input_name(source), cleanup))

    def _temporary(self, name: str, cleanup: ExitStack) -> TextIO:
        file = cleanup.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))  # noqa: SIM115
        self._sources.append((name, file))
        return file

    def __iter__(self) -> Iterator[Forest]:
        for name, copy in self._sources:
            if copy is None:
                with open_text(name) as file:
                    yield from read_forests(file, name)
            else:
                copy.seek(0)
                yield from read_forests(copy, name)
