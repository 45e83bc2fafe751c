"""Planning a study: the chance of the right tree, and the loci that it takes."""
