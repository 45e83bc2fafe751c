"""How far the topologies of the loci bear out GLASS's tree, and the tree that they give by themselves."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exactgt.glass.inference.quartets import BranchSupport
from exactgt.glass.names import listing
from exactgt.glass.trees.tree import Tree
from exactgt.report import Block, Columns

_BRANCHES_SHOWN = 8


@dataclass(frozen=True)
class SupportedTree:
    """A species tree, with the quartets around each inner branch by the node below it."""

    tree: Tree
    rooted: bool
    quartets: dict[int, BranchSupport]

    @cached_property
    def shares(self) -> dict[int, float]:
        """The share of quartets that agree. Both branches at a root have the share of the one they form."""
        shares = {node: found.share for node, found in self.quartets.items() if found.share is not None}
        top = self.tree.children[self.tree.preorder[0]]
        if len(top) == 2 and min(top) in shares:
            shares[max(top)] = shares[min(top)]
        return shares

    @property
    def contradicted(self) -> list[int]:
        """The branches with which most quartets disagree, from the weakest."""
        return [node for node in self._weakest_first() if 2 * self.shares[node] < 1]

    @property
    def unresolved_branches(self) -> int:
        """How many more inner branches a binary tree has."""
        binary = 2 * len(self.tree.names) - (1 if self.rooted else 2)
        return max(binary - len(self.tree.parents), 0)

    def _weakest_first(self) -> list[int]:
        return sorted(self.quartets.keys() & self.shares.keys(), key=lambda node: (self.shares[node], node))

    def side(self, node: int) -> tuple[str, ...]:
        """The species that a branch parts from the rest: those below it or, without a root, the fewer."""
        below = self.tree.clade(node)
        if self.rooted or 2 * len(below) <= len(self.tree.names):
            return below
        return tuple(sorted(set(self.tree.names).difference(below)))

    def on(self, tree: Tree, rooted: bool) -> "SupportedTree":
        """The same support on another rooting of this tree."""
        nodes = tree.splits()
        return SupportedTree(
            tree, rooted, {nodes[key]: self.quartets[old] for key, old in self.tree.splits().items()}
        )

    def newick(self, *, lengths: bool) -> str:
        """Newick with each share as the label of its node, where tree viewers look for support."""
        labels = {node: f"{share:.3g}" for node, share in self.shares.items()}
        return self.tree.newick(lengths=lengths, labels=labels)

    def records(self) -> list[dict[str, Any]]:
        return [
            {"clade": list(self.side(node)), "support": found.share, "quartets": found.resolved}
            for node, found in self.quartets.items()
        ]

    def block(self, whose: str) -> Block:
        """The support of the weakest branches."""
        if not (nodes := self._weakest_first()):
            return None
        rows = [
            [
                f"{self.shares[node]:.1%}",
                f"{self.quartets[node].resolved:,}",
                listing(self.side(node), most=4),
            ]
            for node in nodes[:_BRANCHES_SHOWN]
        ]
        which = f"the {len(rows)} weakest of {len(nodes):,} branches" if nodes[len(rows) :] else "each branch"
        return Columns(
            ["support", "quartets", "clade"], rows, f"Gene-tree quartets that agree with {which} {whose}:"
        )


def doubts(glass: SupportedTree, loci: int, conflicts: bool) -> Iterator[str]:
    """The reasons not to trust GLASS's tree. ``conflicts`` says that the internode tree lacks some branch."""
    tree = glass.tree
    if missing := glass.unresolved_branches:
        widest = max(tree.children, key=len)
        total = len(tree.names) - (2 if glass.rooted else 3)
        yield (
            f"GLASS's tree is collapsed: it lacks {missing:,} of the {total:,} inner branches of a resolved "
            f"tree, and {len(widest):,} lineages meet at one node."
        )
    if nodes := glass.contradicted:
        yield (
            f"Most loci contradict GLASS's tree at {len(nodes):,} of its {len(glass.quartets):,} inner "
            f"branches: only {glass.shares[nodes[0]]:.0%} of quartets agree with "
            f"({listing(glass.side(nodes[0]), most=4)}). {_verdict(glass.shares[nodes[0]], loci)}"
        )
    elif conflicts:
        yield "GLASS's tree has a branch that the internode tree lacks, so one of the two is wrong."


def doubts_of_three(tree: Tree, closest_pairs: Mapping[tuple[str, ...], int]) -> Iterator[str]:
    """Three species have no quartet. With a clock, each locus shows instead which two are the closest."""
    pairs = [tree.clade(node) for node in tree.preorder[1:] if tree.children[node]]
    loci = sum(closest_pairs.values())
    if pairs and 2 * (agreeing := closest_pairs.get(pair := tuple(sorted(pairs[0])), 0)) < loci:
        likeliest = max(sorted(closest_pairs), key=closest_pairs.__getitem__)
        rival = f", and ({listing(likeliest)}) in {closest_pairs[likeliest]:,}" if likeliest != pair else ""
        yield (
            f"Most loci contradict GLASS's tree: ({listing(pair)}) is the closest pair in {agreeing:,} of "
            f"{loci:,}{rival}. {_verdict(agreeing / loci, loci)}"
        )


def _verdict(share: float, loci: int) -> str:
    """Under the coalescent, a true branch has a share of at least a third.

    This allows two standard errors for chance, counting each locus as one draw.
    """
    if share < 1 / 3 - 2 * math.sqrt(2 / 9 / loci):
        return "That is too few for a true branch, so do not trust the tree."
    return "The branch is wrong, or so short that few gene trees follow it."
