"""The recursion of Corollary 1 on a dense table over the states of two sides of a genetree."""
