"""The genetree of an alignment's complete columns, and the sites among them that break infinite sites."""

import itertools
from dataclasses import replace
from functools import cached_property

import numpy as np

from exactgt.alignment.conflicts import ConflictGraph
from exactgt.alignment.mutations import Change, MappedTree
from exactgt.alignment.reports import MAX_LISTED_PAIRS, ColumnReport, InfiniteSitesError
from exactgt.alignment.sequences import Alignment
from exactgt.errors import TooLargeError
from exactgt.genetree import Genetree, UnrootedGenetree
from exactgt.genetree.matrices import ConflictError


class Screening:
    """Columns in which every call is certain, the root's too, as a matrix of 0 and 1."""

    def __init__(self, alignment: Alignment, columns: np.ndarray, root: np.ndarray | None) -> None:
        self._alignment, self._is_rooted = alignment, root is not None
        codes = alignment.codes.take(columns, axis=1)
        first = codes[0] if root is None else root[columns]
        alleles = np.bitwise_or.reduce(codes, axis=0) | first
        has_two = np.bitwise_count(alleles) == 2
        self.multiallelic, self._columns = columns[np.bitwise_count(alleles) > 2], columns[has_two]
        self._matrix = np.compress(has_two, codes != first, axis=1)
        self._before, self._after = first[has_two], (alleles ^ first)[has_two]

    def _tree(self, kept: np.ndarray | slice) -> MappedTree:
        alignment, columns = self._alignment, self._columns[kept]
        sites = alignment.labels(columns)
        build = Genetree.from_matrix if self._is_rooted else UnrootedGenetree.from_matrix
        tree = build(self._matrix[:, kept], alignment.counts, sites=sites, names=alignment.names)
        changes = map(Change, columns.tolist(), self._before[kept].tolist(), self._after[kept].tolist())
        return MappedTree(tree, dict(zip(sites, changes, strict=True)))

    @cached_property
    def _attempt(self) -> MappedTree | ConflictError:
        """Building the tree takes linear time, and spares a clean alignment the comparison of all pairs."""
        try:
            return self._tree(slice(None))
        except ConflictError as conflict:
            return conflict

    @cached_property
    def _graph(self) -> ConflictGraph:
        return ConflictGraph.of(self._matrix, rooted=self._is_rooted)

    @property
    def is_clean(self) -> bool:
        return not len(self.multiallelic) and isinstance(self._attempt, MappedTree)

    def described_in(self, report: ColumnReport) -> ColumnReport:
        """The report, with the sites that have three alleles and those that conflict."""
        if self.is_clean:
            return report
        report = replace(report, multiallelic=self._alignment.labels(self.multiallelic))
        if not isinstance(self._attempt, ConflictError):
            return report
        try:
            graph = self._graph
        except TooLargeError:
            pair = self._attempt.sites
            return replace(report, conflicting=pair, pairs=(pair,), pair_count=None)
        sites = self._alignment.labels(self._columns)
        pairs = itertools.islice(graph.pairs(), MAX_LISTED_PAIRS)
        return replace(
            report,
            conflicting=tuple(sites[site] for site in graph.sites),
            pairs=tuple((sites[first], sites[second]) for first, second in pairs),
            pair_count=graph.pair_count,
        )

    def refusal(self, report: ColumnReport) -> InfiniteSitesError:
        lines = ["the data break the infinite-sites rule.", *report.violations]
        if report.pairs:
            patterns = "01, 10 and 11" if self._is_rooted else "00, 01, 10 and 11"
            lines.append(f"Two sites conflict if they show all of the patterns {patterns}.")
        if self._alignment.root_name:
            lines.append(
                "If the ancestor is only a relative, --outgroup keeps its own mutations out of this."
            )
        lines.append(
            "Without --no-parsimony each change on a shortest tree counts as a mutation. "
            "--drop-conflicts removes a smallest set of sites."
        )
        return InfiniteSitesError("\n  ".join(lines))

    def resolved(self) -> tuple[MappedTree, np.ndarray]:
        """The tree without the columns that have three alleles and a smallest set of conflicting ones.

        Those columns are returned too.
        """
        if isinstance(self._attempt, MappedTree):
            return self._attempt, self.multiallelic
        cover = self._graph.smallest_cover()
        kept = np.delete(np.arange(len(self._columns)), cover)
        return self._tree(kept), np.sort(np.append(self.multiallelic, self._columns[cover]))
