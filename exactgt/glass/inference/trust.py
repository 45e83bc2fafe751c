"""How far the topologies of the loci bear out GLASS's tree, and the tree that they give by themselves."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from exactgt.glass.inference.quartets import BranchSupport
from exactgt.glass.names import first_few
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

    def newick(self, *, lengths: bool, percent: bool = False) -> str:
        """Newick with each share as the label of its node, where tree viewers look for support."""
        labels = {node: f"{100 * x:.0f}" if percent else f"{x:.3g}" for node, x in self.shares.items()}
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
                f"{self.shares[node]:.0%}",
                f"{self.quartets[node].resolved:,}",
                first_few(self.side(node), most=4),
            ]
            for node in nodes[:_BRANCHES_SHOWN]
        ]
        which = f"the {len(rows)} weakest of {len(nodes):,} branches" if nodes[len(rows) :] else "each branch"
        return Columns(
            ["support", "quartets", "clade"], rows, f"Gene-tree quartets that agree with {which} {whose}:"
        )


class Caution(NamedTuple):
    """A note on how far to trust GLASS's tree."""

    text: str
    is_doubt: bool
    """Whether it is evidence against the tree, and not just a lack of evidence for it."""


def cautions(glass: SupportedTree, internode: SupportedTree, loci: int) -> Iterator[Caution]:
    tree = glass.tree
    if missing := glass.unresolved_branches:
        widest = max(tree.children, key=len)
        total = len(tree.names) - (2 if glass.rooted else 3)
        yield Caution(
            f"GLASS's tree is collapsed: it lacks {missing:,} of the {total:,} inner branches of a resolved "
            f"tree, and {len(widest):,} lineages meet at one node.",
            is_doubt=True,
        )
    own, other = tree.splits(), internode.tree.splits()
    rival = None  # The best support for a branch that only the internode tree has, if the two trees conflict.
    if not own.keys() <= other.keys():
        rival = max((internode.shares.get(other[key], 0) for key in other.keys() - own.keys()), default=0)
    if nodes := glass.contradicted:
        share = glass.shares[nodes[0]]
        finding = (
            f" at {len(nodes):,} of the {len(glass.quartets):,} branches that quartets can test: only "
            f"{share:.0%} agree with ({first_few(glass.side(nodes[0]), most=4)})"
        )
        yield _verdict(finding, share, rival, loci)
    elif rival is not None:
        text = "GLASS's tree has a branch that the internode tree lacks, so one of the two is wrong."
        yield Caution(text, is_doubt=rival > 1 / 3 + _margin(loci))


def cautions_for_three(tree: Tree, closest_pairs: Mapping[tuple[str, ...], int]) -> Iterator[Caution]:
    """Three species have no quartet. With a clock, each locus shows instead which two are the closest."""
    pairs = [tree.clade(node) for node in tree.preorder[1:] if tree.children[node]]
    loci = sum(closest_pairs.values())
    if pairs and 2 * (agreeing := closest_pairs.get(pairs[0], 0)) < loci:
        finding, rival = f": ({first_few(pairs[0])}) is the closest pair in {agreeing:,} of {loci:,}", None
        if closest_pairs[likeliest := max(sorted(closest_pairs), key=closest_pairs.__getitem__)] > agreeing:
            finding += f", and ({first_few(likeliest)}) in {closest_pairs[likeliest]:,}"
            rival = closest_pairs[likeliest] / loci
        yield _verdict(finding, agreeing / loci, rival, loci)


def _verdict(finding: str, share: float, rival: float | None, loci: int) -> Caution:
    """Under the coalescent a true branch has a share of at least a third, and a wrong one at most that."""
    opening, margin = f"Most loci contradict GLASS's tree{finding}.", _margin(loci)
    if share < 1 / 3 - margin:
        return Caution(f"{opening} That is too few for a true branch, so do not trust the tree.", True)
    if rival is not None and rival > 1 / 3 + margin:
        return Caution(f"{opening} Another grouping has {rival:.0%}, so do not trust the tree.", True)
    if rival is None and share > 1 / 3 + margin:
        return Caution(
            f"GLASS's tree has short branches. Most loci differ from it{finding}. That is still clearly more "
            "than the third that a wrong branch could have.",
            False,
        )
    return Caution(
        f"The loci neither confirm nor refute GLASS's tree. Most differ from it{finding}. A short "
        "true branch has little more than a third, and more loci are needed to tell it from a wrong one.",
        False,
    )


def _margin(loci: int) -> float:
    """Two standard errors of a share near a third, counting each locus as one draw."""
    return 2 * math.sqrt(2 / 9 / loci)
