"""Tables of the probability that GLASS finds the species tree, beside its bounds."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from exactgt.arithmetic import parameter_text
from exactgt.formats.trees.writing import format_newick, newick_name
from exactgt.glass.reading.species_trees import as_species_tree
from exactgt.glass.theory.exact import exact_cost, exact_probability
from exactgt.glass.theory.propositions import bounds
from exactgt.glass.trees.species import MAX_ALLELES, MAX_LOCI, SpeciesTree
from exactgt.jobs import Workers
from exactgt.runtime.choices import checked_count
from exactgt.tables.building import combinations, listed, tabulate
from exactgt.tables.kinds.kind import COALESCENT_UNITS, Columns, Kind, Point, Precision, whole_number
from exactgt.tables.reference import ReferenceTable

_BOUNDS = ("lower_bound", "inner_branch_bound", "proposition_3_bound", "upper_bound")


def glass(
    species_tree: SpeciesTree | str | Path | Iterable[SpeciesTree | str | Path],
    loci: int | Iterable[int],
    *,
    alleles: int | Iterable[int] = 1,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    checkpoint: str | Path | None = None,
    executor: Workers = None,
) -> ReferenceTable:
    """The exact probability that GLASS is right with ``alleles`` from each species, and its bounds.

    >>> [row["probability"] for row in glass("((A:1,B:1):0.1,C:1.1);", [1, 10])]
    ['0.396775054643', '0.754747039219']
    """
    precision = Precision(arithmetic, digits, max_memory, max_time)
    options: dict[str, list[Any]] = {
        "species_tree": listed(species_tree, "the species tree", exact_newick),
        "alleles": sorted(listed(alleles, "alleles", lambda a: checked_count(a, "alleles", 1, MAX_ALLELES))),
        "loci": sorted(listed(loci, "loci", lambda k: checked_count(k, "loci", 1, MAX_LOCI))),
    }
    for point in reversed(combinations(options)):
        cost = exact_cost(**point, arithmetic=arithmetic, digits=digits)
        precision.limits.require(cost, "Use fewer loci or alleles; `exactgt glass power` simulates them.")
    grid = options | {"convention": [COALESCENT_UNITS]}
    return tabulate(Glass, grid, Glass.compute, options, precision, checkpoint, executor)


def exact_newick(source: SpeciesTree | str | Path) -> str:
    """A species tree on one line, with every digit of its lengths, sizes and rates."""
    tree = as_species_tree(source)
    annotations = {"N": [size / 2 for size in tree.sizes]} if set(tree.sizes) != {1} else {}
    annotations |= {"rate": list(tree.rates)} if set(tree.rates) != {1} else {}
    labels = []
    for node, pair in enumerate(tree.children):
        settings = ",".join(f"{key}={parameter_text(by[node])}" for key, by in annotations.items())
        name = "" if pair else newick_name(" ".join(tree.names[node].split()))
        labels.append(f"{name}[&{settings}]" if settings else name)
    return format_newick(tree.root, tree.children, labels, list(map(parameter_text, tree.lengths)))


class Glass(Kind):
    name = "glass"
    definition = (
        "The probability that GLASS returns the species tree's topology from the true coalescence times, "
        "and the bounds of Mossel and Roch (2010): lower_bound is Proposition 2, upper_bound Proposition 4. "
        "Two lineages in a branch meet at rate 1, or at 1/(2N) where the tree gives N."
    )
    columns = ("species_tree", "alleles", "loci", "probability", *_BOUNDS, "convention")
    outcome, results = "loci", ("probability", *_BOUNDS)
    parameters: ClassVar = {"species_tree": None, "alleles": "1", "convention": COALESCENT_UNITS}

    @staticmethod
    def compute(point: Point, precision: Precision) -> Columns:
        tree, loci = as_species_tree(point["species_tree"]), point["loci"]
        limits = bounds(tree, loci, arithmetic=precision.arithmetic, digits=precision.digits)
        exact = exact_probability(
            tree, loci, alleles=whole_number(point["alleles"], "alleles"), **vars(precision)
        )
        return {"probability": [exact], **{name: [getattr(limits, name)] for name in _BOUNDS}}

    def recompute(self, cells: Sequence[str], point: Point, precision: Precision) -> Columns:
        rows = [self.compute({**point, "loci": self.parse(cell)}, precision) for cell in cells]
        return {name: [row[name][0] for row in rows] for name in self.results}
