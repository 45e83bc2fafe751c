"""The loci that a user gives, as files, pipes, text or objects, ready to be read more than once."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from exactgt.alignment.sequences import Alignment
from exactgt.errors import InputError
from exactgt.formats.text.sources import Source
from exactgt.formats.trees.files import is_newick_text
from exactgt.glass.loci.forests import GeneForest
from exactgt.glass.loci.matrices import AlleleMatrix, checked_matrix
from exactgt.glass.loci.sequences import SequenceDistances
from exactgt.glass.reading.distance_matrices import MATRIX_HEADER, read_distance_matrices
from exactgt.glass.reading.gene_trees import GeneTreeReader
from exactgt.glass.trees.tree import Tree
from exactgt.runtime.opening import input_name, open_bytes, open_text

GENE_TREES, ALIGNMENTS, MATRICES = "gene trees", "alignments", "matrices"

_KINDS = "The loci are gene trees, alignments, or PHYLIP distance matrices under their number of rows"
_BYTES_EXAMINED = 1 << 16
# The first line that starts in one of these ways shows what a file holds. Titles and comments match none.
_OPENINGS = {
    GENE_TREES: re.compile(r"\s*(\[[^\]]*\]\s*)*\(.*|.*\bbegin\s+trees\b.*", re.IGNORECASE),
    ALIGNMENTS: re.compile(
        r"\s*(>.*|[0-9]+\s+[0-9]+(\s+[a-z]{1,2})?\s*|(clustal|#mega|\[profile\]|# stockholm|##fileformat).*)"
        r"|.*\bbegin\s+(data|characters)\b.*",
        re.IGNORECASE,
    ),
    MATRICES: MATRIX_HEADER,
}


class _InputFile(NamedTuple):
    name: str
    path: Path


class LocusInputs:
    """Loci of one kind. What is not a regular file is copied to a temporary one that ``cleanup`` removes."""

    def __init__(self, data: Any, names: Sequence[str] | None, cleanup: ExitStack) -> None:
        self._cleanup, self._names = cleanup, names
        self._files: list[_InputFile] = []
        self._arrays: list[Any] = []
        self.notes: dict[str, None] = {}
        """What the readers passed over or assumed, each said once."""
        is_one = isinstance(data, str) or _is_labelled(data) or not isinstance(data, Iterable)
        items: Iterator[Any] = iter([data] if is_one else data)
        if not (first := list(islice(items, 1))):
            raise InputError("there are no gene trees")
        if isinstance(first[0], np.ndarray | list | tuple) or _is_labelled(first[0]):
            self.kind, self._arrays = MATRICES, [*first, *items]
            if not _is_labelled(first[0]) and all(np.isscalar(cell) for cell in first[0]):
                self._arrays = [self._arrays]
        elif names is not None:
            raise InputError("names label the rows of arrays; files and trees carry their own")
        else:
            self._gather(chain(first, items))
            self.kind = self._common_kind()

    def _gather(self, sources: Iterable[Any]) -> None:
        with ExitStack() as copies:
            given = None
            for source in sources:
                if isinstance(source, Tree) or is_newick_text(source):
                    given = given or copies.enter_context(self._temporary("the gene trees"))
                    text = source.newick() if isinstance(source, Tree) else str(source).rstrip()
                    given.write(text.removesuffix(";") + ";\n")
                elif not isinstance(source, str | os.PathLike):
                    raise InputError(f"expected a file, Newick text or a Tree, not {type(source).__name__}")
                elif os.path.isfile(source):
                    self._files.append(_InputFile(str(source), Path(source)))
                else:
                    with open_text(str(source)) as pipe, self._temporary(input_name(str(source))) as copy:
                        shutil.copyfileobj(pipe, copy)

    def _temporary(self, name: str) -> TextIO:
        path = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()), "copy")
        self._files.append(_InputFile(name, path))
        return path.open("w", encoding="utf-8")

    def _common_kind(self) -> str:
        """Files that show no kind go with the others, whose reader says what is wrong with them."""
        examples = {kind: file.name for file in reversed(self._files) if (kind := _kind_of(file.path))}
        if len(examples) > 1:
            found = " and ".join(f"{name} holds {kind}" for kind, name in examples.items())
            raise InputError(f"give loci of one kind, but {found}")
        return next(iter(examples), GENE_TREES)

    def forests(self, file_rates: Mapping[str, float]) -> Iterator[GeneForest]:
        reader = GeneTreeReader(file_rates, self.notes)
        for name, path in self._files:
            with open_text(path) as file:
                try:
                    yield from reader.read(file, name)
                except InputError as error:
                    if _kind_of(path):
                        raise
                    raise InputError(f"{error}. {_KINDS}") from None

    def matrices(self, distances: SequenceDistances) -> Iterator[AlleleMatrix]:
        for number, array in enumerate(self._arrays, 1):
            own = array.columns if _is_labelled(array) else range(1, len(self._arrays[0]) + 1)
            names = tuple(map(str, own if self._names is None else self._names))
            yield checked_matrix(f"matrix {number}", names, array)
        for name, path in self._files:
            source = Source(name, Source.open(path).data)
            is_alignment = self.kind == ALIGNMENTS
            yield from _alignments(source, distances) if is_alignment else read_distance_matrices(source)
            self.notes.update(dict.fromkeys(source.notes))


def _alignments(source: Source, distances: SequenceDistances) -> Iterator[AlleleMatrix]:
    from exactgt.formats.samples.dispatch import read_parts
    from exactgt.formats.samples.options import ReadOptions

    # Detecting the format would take a sixth of the time of a run on thousands of small files.
    options = ReadOptions(format="fasta" if source.data.startswith(b">") else None)
    format, parts = read_parts(source, options)
    if format == "nexus" and re.search(r"(?i)\bcharset\b", source.text):
        source.notes.append(
            "Each NEXUS file is one locus, whatever its CHARSETs. Give each separate gene its own file."
        )
    for origin, part in parts.items():
        if not isinstance(part, Alignment) or part.lists_variants or not part.has_bases or not part.names:
            raise InputError(f"{origin}: distances need named DNA sequences, with the sites that do not vary")
        source.notes += part.notes
        yield distances.matrix(origin, tuple(part.names), part.codes)


def _kind_of(path: Path) -> str | None:
    with open_bytes(path) as file:
        head = file.read(_BYTES_EXAMINED)
        lines = head.decode("utf-8-sig", "replace").splitlines()
        found = (kind for line in lines for kind, start in _OPENINGS.items() if start.fullmatch(line[:1000]))
        kind = next(found, None)
        if b"#nexus" not in head[:1000].lower():
            return kind
        blocks = re.compile(rb"\bbegin\s+(trees|data|characters)\b", re.IGNORECASE)
        has_data = False
        for line in chain([head + file.readline()], file):  # NEXUS that holds both is read for its trees.
            for block in blocks.findall(line):
                if block.lower() == b"trees":
                    return GENE_TREES
                has_data = True
        return ALIGNMENTS if has_data else None


def _is_labelled(matrix: Any) -> bool:
    """Whether this is a data frame, whose columns name its alleles."""
    return hasattr(matrix, "columns")
