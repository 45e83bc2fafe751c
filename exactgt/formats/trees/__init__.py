"""Phylogenies in Newick and NEXUS: the grammar, the files that hold trees, and the writer."""
