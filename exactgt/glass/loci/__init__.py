"""From gene trees, alignments and matrices to what GLASS needs of each locus."""
