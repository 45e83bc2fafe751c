"""The one way from an alignment to a genetree."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactgt.alignment import remarks, stops
from exactgt.alignment.columns import ColumnScan
from exactgt.alignment.haplotypes import Haplotypes
from exactgt.alignment.mutations import MappedTree
from exactgt.alignment.parsimony import MOST_ALTERNATIVES, parsimonious_trees
from exactgt.alignment.phylogenies import GivenTree
from exactgt.alignment.reports import ColumnReport, Stop, Variation
from exactgt.alignment.rooting import outgroup_alleles, rooted_by
from exactgt.alignment.screening import Screening
from exactgt.alignment.sequences import Alignment, is_certain, possible_alleles
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.genetree.origin import Origin

_LETTERS = {1: "A", 2: "C", 4: "G", 8: "T"}


@dataclass(frozen=True)
class TreeOptions:
    """The keywords of ``read_loci`` that say what to do with data that break infinite sites."""

    parsimony: bool = True
    drop_missing: bool = False
    drop_conflicts: bool = False
    phylogeny: GivenTree | None = None
    force: bool = False

    @property
    def infers(self) -> bool:
        return self.parsimony and not self.drop_conflicts


class GenetreeBuilder:
    """Chooses the columns, finds their tree, and roots it. ``build`` does all of that."""

    def __init__(self, alignment: Alignment, options: TreeOptions) -> None:
        self._alignment, self._options = alignment, options
        self._scan = scan = ColumnScan.of(alignment)
        root = alignment.root
        self._root = None if root is None else possible_alleles(root)
        root_is_known = np.ones_like(scan.is_called) if root is None else is_certain(root)
        self._is_complete = (scan.uncertain == 0) & root_is_known
        self._drops_missing = options.drop_missing or not options.infers
        self._is_used = self._is_complete if self._drops_missing else scan.is_called
        self._variable = np.flatnonzero(scan.varies & self._is_used)
        self._is_fixed = self._is_used & ~scan.varies & (root is not None and scan.shared & self._root == 0)
        self._has_ancestor = root is not None and bool(root_is_known[self._variable].all())
        complete = self._variable[scan.uncertain[self._variable] == 0]
        self._screening = Screening(alignment, complete, root if self._has_ancestor else None)

    @cached_property
    def screened(self) -> ColumnReport:
        """What the columns hold, before any tree is chosen."""
        scan, left_out = self._scan, ~self._is_used
        report = ColumnReport(len(left_out), int(np.count_nonzero(scan.varies)))
        report = self._screening.described_in(report)
        if self._is_complete.all():
            return report
        return replace(
            report,
            left_out=int(np.count_nonzero(left_out)),
            variable_left_out=self._alignment.labels(np.flatnonzero(left_out & scan.varies)),
            unknown_in_ancestor=int(np.count_nonzero(left_out & (scan.uncertain == 0))),
            filled_calls=int(scan.uncertain[self._variable].sum()),
            filled_invariant_calls=int(scan.uncertain[self._is_used & ~scan.varies].sum()),
        )

    def build(self) -> tuple[AnyGenetree, ColumnReport]:
        """The genetree, whose origin has the notes, the length, the bases and the alternatives."""
        alignment, options, report = self._alignment, self._options, self.screened
        if report.left_out == report.columns > 0:
            worst = alignment.name_of(int(is_certain(alignment.codes).sum(axis=1).argmin()))
            raise InputError(
                "every column has a gap, N, ambiguity code or missing call, so no data are left; remove the "
                f"least complete sequences, first {worst}"
            )
        if not self._drops_missing:
            report = self._stopped(report, stops.missing_data(alignment, self._scan))
        is_clean = self._screening.is_clean and not report.filled_calls
        dropped = self._variable[:0]
        if options.infers and len(self._variable) and (options.phylogeny or not is_clean):
            trees, report = self._inferred(report)
        elif is_clean or options.drop_conflicts:
            mapped, dropped = self._screening.resolved()
            trees = [self._rooted(mapped)]
        else:
            raise self._screening.refusal(report)
        if len(dropped) or report.variable_left_out:
            report = self._with_losses(report, dropped)
        return self._with_origin(trees, report), report

    def _haplotypes(self, columns: np.ndarray, *, with_ancestor: bool = False) -> Haplotypes:
        calls = possible_alleles(self._alignment.codes.take(columns, axis=1))
        root = self._root[columns] if with_ancestor and self._root is not None else None
        return Haplotypes.of(calls, self._alignment.row_counts, columns, root)

    def _stopped(self, report: ColumnReport, stop: Stop | None) -> ColumnReport:
        if stop and not self._options.force:
            raise InputError(f"{stop.cause}.\n  {stop.way_forward}\n  --force goes on regardless.")
        return replace(report, stops=(*report.stops, stop)) if stop else report

    def _inferred(self, report: ColumnReport) -> tuple[list[MappedTree], ColumnReport]:
        alignment, phylogeny = self._alignment, self._options.phylogeny
        root_leaf = (
            phylogeny.leaves_named(alignment.root_name)[:1] if phylogeny and self._root is not None else []
        )
        haplotypes = self._haplotypes(self._variable, with_ancestor=not phylogeny or bool(root_leaf))
        edges = None
        if phylogeny:
            leaves = phylogeny.leaves_of(alignment)
            haplotypes = haplotypes.split_by(leaves)
            edges = phylogeny.edges(
                leaves + root_leaf, haplotypes.of_row.tolist() + [haplotypes.ancestor] * len(root_leaf)
            )
        trees = list(itertools.islice(self._distinct(haplotypes, edges), 1 + MOST_ALTERNATIVES))
        mutations = trees[0].tree.sites
        hits = Counter(change.column for change in trees[0].changes.values())
        report = replace(
            report,
            inferred_by=f"by parsimony on {phylogeny.name}" if phylogeny else "by parsimony",
            repeat_mutations=mutations - len(hits),
            repeat_sites=alignment.labels(np.array(sorted(column for column in hits if hits[column] > 1))),
            alternatives=len(trees) - 1,
        )
        report = self._stopped(report, stops.recombination(haplotypes, report.repeat_mutations))
        return trees, self._stopped(report, stops.saturation(trees[0].tree.n, mutations, len(hits)))

    def _distinct(self, haplotypes: Haplotypes, edges: list[tuple[int, int]] | None) -> Iterator[MappedTree]:
        seen = set()
        for mapped in map(self._rooted, parsimonious_trees(self._alignment, haplotypes, edges)):
            if mapped.tree.digest not in seen:
                seen.add(mapped.tree.digest)
                yield mapped

    def _rooted(self, mapped: MappedTree) -> MappedTree:
        """Use the outgroup, or an ancestor that has not rooted the tree yet, and list the fixed sites."""
        if self._alignment.outgroup is not None:
            alleles = outgroup_alleles(possible_alleles(self._alignment.outgroup))
            return rooted_by(mapped, alleles, is_ancestor=False)
        if self._root is not None and not isinstance(mapped.tree, Genetree):
            mapped = rooted_by(mapped, self._root, is_ancestor=True)
        if isinstance(mapped.tree, Genetree) and self._is_fixed.any():
            fixed = self._alignment.labels(np.flatnonzero(self._is_fixed))
            return replace(mapped, tree=replace(mapped.tree, fixed_sites=fixed))
        return mapped

    def _with_losses(self, report: ColumnReport, dropped: np.ndarray) -> ColumnReport:
        kept = np.setdiff1d(self._variable, dropped)
        whole, rest = self._haplotypes(np.flatnonzero(self._scan.varies)), self._haplotypes(kept)
        before, after = (Variation(each.distinct_count, each.diversity) for each in (whole, rest))
        warning = stops.recombination(whole, len(dropped))  # Dropping sites never stops a run.
        report = replace(report, dropped=self._alignment.labels(dropped))
        return replace(report, losses=(before, after), stops=(warning,) if warning else report.stops)

    def _with_origin(self, trees: list[MappedTree], report: ColumnReport) -> AnyGenetree:
        alignment, best = self._alignment, trees[0]
        notes = (
            *stops.saturation_notes(best.tree.n, best.tree.sites, best.tree.sites - report.repeat_mutations),
            *remarks.dominant_record(best.tree),
            *(remarks.unlikely_ancestor(best, int(self._is_fixed.sum())) if alignment.has_bases else ()),
            *remarks.root_notes(alignment, best),
        )
        if (length := alignment.length) is None and not alignment.lists_variants:
            length = report.columns - report.left_out - len(report.dropped)

        def described(mapped: MappedTree, others: tuple[AnyGenetree, ...] = ()) -> AnyGenetree:
            changes = mapped.changes.items() if alignment.has_bases else ()
            bases = {label: (_LETTERS[change.before], _LETTERS[change.after]) for label, change in changes}
            return mapped.tree.with_origin(
                Origin(notes=notes, length=length, alternatives=others, bases=bases)
            )

        return described(best, tuple(map(described, trees[1:])))
