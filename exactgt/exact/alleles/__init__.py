"""Sampling probabilities under infinite and finite alleles (Birkner and Blath 2008, section 5)."""

from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.exact.alleles.distributions import allele_distribution, allele_number_distribution
from exactgt.exact.alleles.likelihood import allele_likelihood
from exactgt.exact.alleles.results import AlleleLikelihood

__all__ = [
    "AlleleLikelihood",
    "MutationMatrix",
    "allele_distribution",
    "allele_likelihood",
    "allele_number_distribution",
]
