"""Readers and writers: one module for each format."""

from exactgt.formats.loci import Locus, read, read_loci
from exactgt.formats.writers import format_loci, format_tree, write

__all__ = ["Locus", "format_loci", "format_tree", "read", "read_loci", "write"]
