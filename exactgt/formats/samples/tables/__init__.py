"""Haplotype tables and 0/1 matrices: from rows to a grid, to the roles of its columns, to an alignment."""
