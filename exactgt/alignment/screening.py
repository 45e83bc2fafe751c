"""From an alignment to a genetree: which columns are usable, and which sites break infinite sites."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactgt.alignment.reports import MAX_LISTED_PAIRS, ColumnReport
from exactgt.alignment.sequences import MISSING, Alignment, is_certain
from exactgt.errors import TooLargeError
from exactgt.genetree import AnyGenetree, Genetree, Label, UnrootedGenetree
from exactgt.genetree.conflicts import ConflictGraph
from exactgt.genetree.matrices import ConflictError


@dataclass(frozen=True)
class Screening:
    """An alignment's columns with two alleles and nothing missing, as 0 and 1, and a count of the rest."""

    matrix: np.ndarray
    sites: Sequence[Label]
    counts: Sequence[int] | None
    names: Sequence[str] | None
    rooted: bool
    columns: ColumnReport
    order: Sequence[Label]
    """The variable sites, as they come in the file."""

    @classmethod
    def of(cls, alignment: Alignment) -> "Screening":
        codes, root = alignment.codes, alignment.root
        codes = np.where(is_certain(codes), codes, np.uint8(MISSING))
        root = None if root is None else np.where(is_certain(root), root, np.uint8(MISSING))
        in_sample = np.bitwise_or.reduce(codes, axis=0)
        seen = in_sample if root is None else in_sample | root
        alleles = np.bitwise_count(seen & (MISSING - 1))
        complete = seen < MISSING
        usable = complete & (alleles == 2)
        matrix = np.compress(usable, codes, axis=1) != (codes[0] if root is None else root)[usable]

        def labels(chosen: np.ndarray) -> tuple[Label, ...]:
            return tuple(alignment.sites[column] for column in np.flatnonzero(chosen).tolist())

        columns = ColumnReport(
            columns=len(seen),
            left_out=int(np.count_nonzero(~complete)),
            variable_left_out=labels(~complete & (np.bitwise_count(in_sample & (MISSING - 1)) > 1)),
            unknown_in_ancestor=int(np.count_nonzero(~complete & (in_sample < MISSING))),
            multiallelic=labels(complete & (alleles > 2)),
        )
        rooted = root is not None
        return cls(
            matrix, labels(usable), alignment.counts, alignment.names, rooted, columns, labels(alleles > 1)
        )

    def _tree(self, matrix: np.ndarray, sites: Sequence[Label]) -> AnyGenetree:
        build = Genetree.from_matrix if self.rooted else UnrootedGenetree.from_matrix
        return build(matrix, self.counts, sites=sites, names=self.names)

    @cached_property
    def _attempt(self) -> AnyGenetree | ConflictError:
        """Building the tree takes linear time, and spares a clean alignment the comparison of all pairs."""
        try:
            return self._tree(self.matrix, self.sites)
        except ConflictError as conflict:
            return conflict

    @cached_property
    def _graph(self) -> ConflictGraph:
        return ConflictGraph.of(self.matrix, rooted=self.rooted)

    @cached_property
    def report(self) -> ColumnReport:
        if not isinstance(self._attempt, ConflictError):
            return self.columns
        try:
            graph = self._graph
        except TooLargeError:
            pair = self._attempt.sites
            return replace(self.columns, conflicting=pair, pairs=(pair,), pair_count=None)
        pairs = itertools.islice(graph.pairs(), MAX_LISTED_PAIRS)
        return replace(
            self.columns,
            conflicting=tuple(self.sites[site] for site in graph.sites),
            pairs=tuple((self.sites[first], self.sites[second]) for first, second in pairs),
            pair_count=graph.pair_count,
        )

    def resolved(self) -> tuple[AnyGenetree, ColumnReport]:
        """The tree without the sites that have three alleles and a smallest set of conflicting ones."""
        tree, dropped = self._attempt, set(self.columns.multiallelic)
        if isinstance(tree, ConflictError):
            dropped.update(self.sites[site] for site in self._graph.smallest_cover())
            kept = [site not in dropped for site in self.sites]
            tree = self._tree(
                np.compress(kept, self.matrix, axis=1), list(itertools.compress(self.sites, kept))
            )
        return tree, replace(self.report, dropped=tuple(site for site in self.order if site in dropped))
