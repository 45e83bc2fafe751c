"""Simulated samples. A seed gives the same replicates whatever the number of threads."""

from exactgt.coalescent.timescales import from_msprime, ms_arguments
from exactgt.simulate.counts import alleles
from exactgt.simulate.genealogy import Genealogy
from exactgt.simulate.samples import Samples
from exactgt.simulate.sites import genealogies, genetrees

__all__ = ["Genealogy", "Samples", "alleles", "from_msprime", "genealogies", "genetrees", "ms_arguments"]
