"""State graphs and their sweeps, the allele recursions, and the choice of engine."""
