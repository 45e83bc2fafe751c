"""Readers and writers: one module for each format."""

from exactgt.formats.loci import Locus, read, read_loci

__all__ = ["Locus", "read", "read_loci"]
