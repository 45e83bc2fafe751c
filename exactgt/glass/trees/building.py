"""From a matrix of heights to a tree, by whichever algorithm the data call for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exactgt.errors import InputError
from exactgt.glass.names import first_few
from exactgt.glass.trees.clustering import Link, Resolution, groups_within, links, single_linkage
from exactgt.glass.trees.joining import neighbour_joining
from exactgt.glass.trees.tree import Tree

_PAIRS_NAMED = 10


@dataclass(frozen=True)
class TreeBuilder:
    """Uses single linkage with a clock, and otherwise neighbour joining, rooted at a clade of outgroups."""

    clock: bool
    resolution: Resolution
    outgroup: frozenset[str] = frozenset()

    def build(self, names: Sequence[str], heights: np.ndarray, steps: Sequence[Link] | None = None) -> Tree:
        """``names`` are sorted. ``steps`` are the links of these heights, if they are already known."""
        steps = links(heights) if steps is None else steps
        require_connected(names, steps)
        if self.clock:
            return single_linkage(names, steps, self.resolution)
        if unmet := unmet_pairs(names, heights):
            raise InputError(
                f"neighbour joining needs every distance, but these species never share a locus: {unmet}"
            )
        clusters = groups_within(self.resolution.near_zero, steps)
        tree = neighbour_joining(names, 2 * heights, clusters, self.resolution)
        outgroup = self.outgroup.intersection(names)
        return (0 < len(outgroup) < len(names) and tree.rooted_at(outgroup)) or tree

    def build_if_possible(self, names: Sequence[str], heights: np.ndarray) -> Tree | None:
        try:
            return self.build(names, heights) if len(names) > 1 else None
        except InputError:
            return None


def require_connected(names: Sequence[str], steps: Sequence[Link]) -> None:
    if steps[-1][0] == np.inf:
        apart = groups_within(np.finfo(float).max, steps)
        named = (f"({first_few(names[member] for member in group)})" for group in apart)
        raise InputError(
            f"these groups of species never share a locus: {first_few(named, separator=' and ')}. "
            "If the names are those of alleles, give a species map (--map)"
        )


def unmet_pairs(names: Sequence[str], heights: np.ndarray) -> str:
    """Name the pairs of species that share no locus."""
    if heights.max() < np.inf:  # This spares the usual case two more matrices.
        return ""
    unmet = np.argwhere(np.triu(np.isinf(heights), 1))
    named = "; ".join(f"{names[first]} and {names[second]}" for first, second in unmet[:_PAIRS_NAMED])
    return f"{named}; and {len(unmet) - _PAIRS_NAMED:,} more pairs" if len(unmet) > _PAIRS_NAMED else named
