"""The exact engines for genetrees, the functions that use them, and the allele recursions."""
