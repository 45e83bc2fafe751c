"""From an input to the reader of its format."""

import importlib
import os
import re
import tempfile
from typing import TYPE_CHECKING, Any

from exactgt.errors import InputError
from exactgt.formats.samples.detection import detect
from exactgt.formats.samples.options import ReadOptions
from exactgt.formats.text.sources import Source
from exactgt.genetree import AnyGenetree

if TYPE_CHECKING:
    from exactgt.alignment.sequences import Alignment

# Each format has a module and a function. They are imported on demand, as some load large libraries.
READERS = {
    "tree": ("paths", "read_genetrees"),
    "ptree": ("paths", "read_ptree"),
    "fasta": ("fasta", "read_fasta"),
    **dict.fromkeys(("phylip", "phylip-sequential", "phylip-interleaved"), ("phylip", "read_phylip")),
    "nexus": ("nexus.reading", "read_nexus"),
    "arlequin": ("arlequin", "read_arlequin"),
    "mega": ("mega", "read_mega"),
    "vcf": ("vcf.reading", "read_vcf"),
    "tskit": ("tree_sequences", "read_tree_sequence"),
    "ms": ("ms", "read_ms"),
    **dict.fromkeys(("table", "matrix", "csv", "tsv"), ("tables.reading", "read_table")),
}

_TREE_TEXT = re.compile(r"\s*(#.*\n\s*)*[0-9]+\s*(@[^:]*)?:\s*[0-9]")


def is_tree_sequence(given: object) -> bool:
    return hasattr(given, "dump_tables")


def open_sample(given: Any) -> Source:
    """Take a file, a tskit tree sequence, or a genetree written out as in a reference table."""
    if is_tree_sequence(given):
        with tempfile.TemporaryFile(buffering=0) as file:
            given.dump(file)
            file.seek(0)
            return Source("the tree sequence", file.read())
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"expected a file, a tree sequence or a genetree's text, not {type(given).__name__}")
    if isinstance(given, str) and _TREE_TEXT.match(given) and not os.path.exists(given):
        return Source("the tree", given.encode(errors="replace"))
    return Source.open(os.fspath(given))


def read_parts(source: Source, options: ReadOptions) -> "tuple[str, dict[str, AnyGenetree | Alignment]]":
    """The format, and each locus by its name, just as the file has it."""
    format = options.format or detect(source)
    module, function = READERS[format]
    parts = getattr(importlib.import_module(f"exactgt.formats.samples.{module}"), function)(source, options)
    return format, {
        f"{source.name}#{getattr(part, 'part', '') or number}" if len(parts) > 1 else source.name: part
        for number, part in enumerate(parts, 1)
    }
