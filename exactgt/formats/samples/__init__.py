"""A reader for each format of a sample. Each returns an alignment, or a genetree, for every locus."""
