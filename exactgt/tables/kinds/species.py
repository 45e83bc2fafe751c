"""Tables of the probability that GLASS finds the species tree, beside its bounds.

The GLASS package is imported on use, so that the other kinds of table start quickly.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from exactgt.arithmetic import parameter_text
from exactgt.coalescent.counting.evaluation import Evaluation
from exactgt.formats.trees.writing import format_newick, newick_name
from exactgt.runtime.choices import checked_count
from exactgt.runtime.deadline import obeys_max_time
from exactgt.tables.building import JobKeywords, TableJob, combinations, listed
from exactgt.tables.cells import whole_number
from exactgt.tables.kinds.kind import Kind, ParameterValues, ValuesByColumn
from exactgt.tables.reference import ReferenceTable
from exactgt.tables.schemas import BOUNDS, COALESCENT_UNITS, GLASS

if TYPE_CHECKING:
    from exactgt.glass import SpeciesTree


@obeys_max_time
def glass(
    species_tree: "SpeciesTree | str | Path | Iterable[SpeciesTree | str | Path]",
    loci: int | Iterable[int],
    *,
    alleles: int | Iterable[int] = 1,
    **keywords: Unpack[JobKeywords],
) -> ReferenceTable:
    """The exact probability that GLASS is right with ``alleles`` from each species, and its bounds.

    >>> [row["probability"] for row in glass("((A:1,B:1):0.1,C:1.1);", [1, 10])]
    ['0.396775054643', '0.754747039219']
    """
    from exactgt.glass import exact_cost
    from exactgt.glass.trees.species import MAX_ALLELES, MAX_LOCI

    job = TableJob(**keywords)
    if unknown := keywords.keys() - JobKeywords.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    options: dict[str, list[Any]] = {
        "species_tree": listed(species_tree, "the species tree", exact_newick),
        "alleles": sorted(listed(alleles, "alleles", lambda a: checked_count(a, "alleles", 1, MAX_ALLELES))),
        "loci": sorted(listed(loci, "loci", lambda k: checked_count(k, "loci", 1, MAX_LOCI))),
    }
    for setting in reversed(combinations(options)):
        cost = exact_cost(**setting, arithmetic=job.evaluation.arithmetic, digits=job.evaluation.digits)
        job.evaluation.limits.require(
            cost, "Use fewer loci or alleles; `exactgt glass power` simulates them."
        )
    return job.run(GLASS, options | {"convention": [COALESCENT_UNITS]}, GlassKind.compute, options)


def exact_newick(source: "SpeciesTree | str | Path") -> str:
    """A species tree on one line, with every digit of its lengths, sizes and rates."""
    from exactgt.glass import species_tree

    tree = species_tree(source)
    annotations = {"N": [size / 2 for size in tree.sizes]} if set(tree.sizes) != {1} else {}
    annotations |= {"rate": list(tree.rates)} if set(tree.rates) != {1} else {}
    labels = []
    for node, pair in enumerate(tree.children):
        settings = ",".join(f"{key}={parameter_text(by[node])}" for key, by in annotations.items())
        name = "" if pair else newick_name(" ".join(tree.names[node].split()))
        labels.append(f"{name}[&{settings}]" if settings else name)
    return format_newick(tree.root, tree.children, labels, list(map(parameter_text, tree.lengths)))


class GlassKind(Kind):
    schema = GLASS

    @staticmethod
    def compute(setting: ParameterValues, evaluation: Evaluation) -> ValuesByColumn:
        from exactgt.glass import bounds, exact_probability, species_tree

        tree, loci = species_tree(setting["species_tree"]), setting["loci"]
        limits = bounds(tree, loci, arithmetic=evaluation.arithmetic, digits=evaluation.digits)
        exact = exact_probability(
            tree, loci, alleles=whole_number(setting["alleles"], "alleles"), **evaluation.keywords
        )
        return {"probability": [exact], **{name: [getattr(limits, name)] for name in BOUNDS}}

    def recompute(
        self, cells: Sequence[str], setting: ParameterValues, evaluation: Evaluation
    ) -> ValuesByColumn:
        rows = [self.compute({**setting, "loci": self.parse(cell)}, evaluation) for cell in cells]
        return {name: [row[name][0] for row in rows] for name in GLASS.results}
