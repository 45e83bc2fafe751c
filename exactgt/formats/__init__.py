"""Readers and writers: ``text`` holds what all share, ``samples`` each format, and ``trees`` Newick."""

from exactgt.formats.loci import read, read_loci
from exactgt.formats.locus import Locus
from exactgt.formats.writers import format_loci, format_tree, write

__all__ = ["Locus", "format_loci", "format_tree", "read", "read_loci", "write"]
