"""Reference tables over lists of parameters, and the check of a table against the code."""

from exactgt.tables.alleles import finite_alleles, partitions
from exactgt.tables.blocks import green, spectra
from exactgt.tables.reference import ReferenceTable, read
from exactgt.tables.species import glass
from exactgt.tables.trees import genetrees
from exactgt.tables.verification import Difference, Verification, verify

__all__ = [
    "Difference",
    "ReferenceTable",
    "Verification",
    "finite_alleles",
    "genetrees",
    "glass",
    "green",
    "partitions",
    "read",
    "spectra",
    "verify",
]
