"""Reference tables over lists of parameters, and the check of a table against the code."""

from exactgt.tables.checking.verification import Difference, Verification, verify
from exactgt.tables.kinds.alleles import finite_alleles, partitions
from exactgt.tables.kinds.blocks import green, spectra
from exactgt.tables.kinds.genetrees import genetrees
from exactgt.tables.kinds.own_trees import trees
from exactgt.tables.kinds.species import glass
from exactgt.tables.reference import ReferenceTable, read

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
    "trees",
    "verify",
]
