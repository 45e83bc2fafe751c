"""Trees of species, and the two ways to build one from a matrix."""
