"""Counting lineages: the block-counting chain, the recursions over it, and what they cost."""
