"""The columns of each kind of table, and what its numbers mean."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

FORMAT_VERSION = 1
ABOUT = ("format_version", "kind", "arithmetic", "digits", "notes", "definition", "command")
"""The facts that a table gives about itself."""
SETTINGS = ("matrix", "folded", "rooted", "convention")
"""Columns with one value in a table that we make. They come last, and only CSV repeats them in each row."""
NAME = "name"
"""The column that names a user's own trees."""
DECIMAL = "decimal"
"""The column that stands beside a fraction."""
COALESCENT_UNITS = "coalescent-units"
"""The one convention of the kinds that hold no probability of a sample."""
MODEL_PARAMETERS = ("alpha", "psi", "growth")
"""Columns that fill in one parameter of the model."""

_TIME_SCALE = "One pair of lineages merges at rate Lambda([0,1]), which is 1 for kingman and beta."
_MUTATION_SCALE = f"{_TIME_SCALE} Each lineage mutates at rate theta/2."
BOUNDS = ("lower_bound", "inner_branch_bound", "proposition_3_bound", "upper_bound")


@dataclass(frozen=True)
class Schema:
    name: str
    definition: str
    columns: tuple[str, ...]
    outcome: str
    """The column that tells apart the rows with the same parameters."""
    parameters: Mapping[str, str | None]
    """Each parameter's column, with the value to assume if a table lacks it."""
    results: tuple[str, ...] = ("probability",)
    """The computed columns, of which the first is the main one."""
    measures: tuple[str, ...] = ()
    """Whole numbers that follow from the outcome."""


GENETREES = Schema(
    "genetrees",
    "The probability of a sample under infinite sites. In the unordered convention (p*) it is that of "
    f"the tree's class, up to the order of types and the labels of mutations. {_MUTATION_SCALE}",
    columns=("tree", "n", "sites", "model", "theta", "probability", "rooted", "convention"),
    outcome="tree",
    parameters={"model": "kingman", "theta": None, "rooted": "true", "convention": "unordered"},
    measures=("n", "sites"),
)
PARTITIONS = Schema(
    "partitions",
    "The probability under infinite alleles that the alleles' counts are this partition, in any order "
    f"(unordered), as in Ewens' formula. {_MUTATION_SCALE}",
    columns=("partition", "n", "alleles", "model", "theta", "probability", "convention"),
    outcome="partition",
    parameters={"model": "kingman", "theta": None, "convention": "unordered"},
    measures=("n", "alleles"),
)
FINITE_ALLELES = replace(
    PARTITIONS,
    name="finite-alleles",
    definition="The stationary probability of these counts of the matrix's alleles, with the sequences not "
    f"told apart (unordered). A mutation turns allele i into j with chance matrix(i,j). {_MUTATION_SCALE}",
    columns=("counts", "n", "alleles", "model", "theta", "probability", "matrix", "convention"),
    outcome="counts",
    parameters={**PARTITIONS.parameters, "matrix": None},
)
GLASS = Schema(
    "glass",
    "The probability that GLASS returns the species tree's topology from the true coalescence times, "
    "and the bounds of Mossel and Roch (2010): lower_bound is Proposition 2, upper_bound Proposition 4. "
    "Two lineages in a branch meet at rate 1, or at 1/(2N) where the tree gives N.",
    columns=("species_tree", "alleles", "loci", "probability", *BOUNDS, "convention"),
    outcome="loci",
    parameters={"species_tree": None, "alleles": "1", "convention": COALESCENT_UNITS},
    results=("probability", *BOUNDS),
)
SPECTRA = Schema(
    "spectra",
    "The mean number of sites with this many copies of the derived allele, or if folded of the minor "
    f"allele, under infinite sites. {_MUTATION_SCALE}",
    columns=("n", "copies", "model", "theta", "mean_sites", "folded", "convention"),
    outcome="copies",
    parameters={
        "model": "kingman",
        "theta": None,
        "n": None,
        "folded": "false",
        "convention": COALESCENT_UNITS,
    },
    results=("mean_sites",),
)
GREEN = Schema(
    "green",
    f"g(n,m), the mean time for which n sequences have m ancestors. {_TIME_SCALE}",
    columns=("n", "m", "model", "mean_time", "convention"),
    outcome="m",
    parameters={"model": "kingman", "n": None, "convention": COALESCENT_UNITS},
    results=("mean_time",),
)

SCHEMAS = {schema.name: schema for schema in (GENETREES, PARTITIONS, FINITE_ALLELES, GLASS, SPECTRA, GREEN)}
