"""The species tree of the loci, and how far to trust it."""
