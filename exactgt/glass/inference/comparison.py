"""The methods that Mossel and Roch (2010) set GLASS against."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactgt.glass.inference.stream import LocusStream
from exactgt.glass.loci.heights import GrowingMatrices
from exactgt.glass.trees.building import TreeBuilder
from exactgt.glass.trees.tree import Tree
from exactgt.report import Block, Columns, Fields

_VOTES_SHOWN = 10


@dataclass(frozen=True)
class MethodComparison:
    """Topologies are Newick without lengths, written so that equal topologies are equal text."""

    shallowest_divergence: Tree
    """The tree from each pair's mean over loci in place of its minimum (Maddison and Knowles 2006)."""
    collapsed_gene_trees: tuple[str | None, ...]
    """The topology from each locus alone (Rosenberg 2002), or None if it has no two species."""
    votes: dict[str, int]
    """The number of loci behind each topology that holds all species, the most frequent first."""
    concordant_loci: int
    """How many of those have the topology of the GLASS tree."""

    @property
    def majority_vote(self) -> str | None:
        """The most frequent topology, or None if there is a tie."""
        counts = [*self.votes.values(), 0, 0]
        return next(iter(self.votes)) if counts[0] > counts[1] else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "shallowest_divergence": self.shallowest_divergence.newick(),
            "majority_vote": self.majority_vote,
            "votes": self.votes,
            "concordant_loci": self.concordant_loci,
            "collapsed_gene_trees": list(self.collapsed_gene_trees),
        }

    def blocks(self) -> list[Block]:
        no_winner = "a tie" if self.votes else "no locus has all species"
        summary = {
            "shallowest divergence": self.shallowest_divergence.newick(),
            "majority vote": self.majority_vote or no_winner,
            "loci that agree with GLASS": f"{self.concordant_loci} of {sum(self.votes.values())}",
        }
        votes = [(count, topology) for topology, count in self.votes.items()]
        rarer = len(votes) - _VOTES_SHOWN
        return [
            Fields(summary),
            Columns(["loci", "collapsed gene tree"], votes[:_VOTES_SHOWN]),
            f"The JSON lists {rarer:,} rarer trees." if rarer > 0 else None,
        ]


def compare_methods(
    loci: LocusStream, builder: TreeBuilder, glass_tree: Tree, skip_near_zero: bool
) -> MethodComparison:
    names, table = loci.species.names, GrowingMatrices(0.0, 0, False)
    collapsed: list[str | None] = []
    votes = Counter[str]()
    for locus in loci.read(builder.clock):
        known = np.isfinite(locus.heights)
        counted = known & (locus.heights > builder.resolution.near_zero) if skip_near_zero else known
        with table.parts(locus.species) as (sums, counts, shared):
            sums += np.where(counted, locus.heights, 0)
            counts += counted
            shared |= known
        present = [names[number] for number in locus.species]
        order = np.array(sorted(range(len(present)), key=present.__getitem__), int)
        tree = builder.build_if_possible(sorted(present), locus.heights[order[:, None], order])
        collapsed.append(tree.newick(lengths=False) if tree else None)
        if tree and len(present) == len(names):
            votes[str(collapsed[-1])] += 1
    sums, counts, shared = table.by_name(names)
    means = np.where(shared, sums / np.maximum(counts, 1), np.inf)
    return MethodComparison(
        builder.build(sorted(names), means),
        tuple(collapsed),
        dict(sorted(votes.items(), key=lambda vote: (-vote[1], vote[0]))),
        votes[glass_tree.newick(lengths=False)],
    )
