"""The search for most parsimonious trees: stepwise addition, pruning and regrafting, and the ratchet.

The ratchet (Nixon 1999) leaves a local optimum by rearranging the tree for a random part of the sites, and
then for all of them again. The effort depends on the size of the data and never on the time taken, so a
search always ends with the same trees.
"""

from collections.abc import Callable

import numpy as np

from exactgt.alignment.fitch import EVERY_EDGE, place_subtrees
from exactgt.alignment.haplotypes import Haplotypes, matches, pack
from exactgt.errors import InputError
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import worth_compiling
from exactgt.runtime.threads import thread_map

_MOST_STARTS = 8
"""Enough for starts that agree to mean something, and to meet several equally short trees."""
_MOST_RATCHETS = 30
"""A start ends after this many turns of the ratchet without a gain, or one for every two leaves."""
_SLACK = 3
"""A subtree moves on past edges that cost up to this many changes more than the best one."""
_WORK = 3e8
"""The budget of a search, about a second, in units of leaves² × words for each round of moves."""
_ROUNDS_A_DESCENT = 4
"""The addition of the leaves and three rounds of moves usually reach a local optimum."""
# A tree is hopeless if it passes both: so many changes take long to place, and so many at a site are noise.
_HOPELESS_CHANGES, _HOPELESS_CHANGES_A_SITE = 20_000, 5

Edges = list[tuple[int, int]]
"""An unrooted tree. Its first nodes are leaves, one for each haplotype."""


def search(haplotypes: Haplotypes) -> list[Edges]:
    """The shortest trees that several independent starts reach."""
    packed, leaves = _leaves(haplotypes)
    first_node = len(haplotypes.calls)
    tips = [(haplotype, first_node + leaf) for haplotype, leaf in enumerate(leaves)]
    if len(packed) == 1:
        return [tips]
    round_work = len(packed) ** 2 * packed.shape[2]
    rounds = _WORK / round_work
    starts = int(np.clip(rounds / _ROUNDS_A_DESCENT, 2, _MOST_STARTS))
    compiled = worth_compiling(Work(interpreted_regraft=starts * _ROUNDS_A_DESCENT * round_work).seconds)
    place = place_subtrees if compiled else place_subtrees.interpreted
    climbs = list(thread_map(lambda seed: _Climb(packed, place, seed, rounds / starts), range(starts)))
    require_kinship(climbs[0].changes, len(haplotypes.columns))
    list(thread_map(_Climb.descend, climbs))
    if len({climb.changes for climb in climbs}) > 1:  # Starts that all agree have met no local optimum.
        patience = min(len(packed) // 2, _MOST_RATCHETS)
        list(thread_map(lambda climb: climb.ratchet(patience), climbs))
    fewest = min(climb.changes for climb in climbs)
    return [
        tips + [(first_node + first, first_node + second) for first, second in climb.edges]
        for climb in climbs
        if climb.changes == fewest
    ]


def _leaves(haplotypes: Haplotypes) -> tuple[np.ndarray, list[int]]:
    """The packed calls of the leaves that the search must place, and the leaf beside each haplotype.

    A haplotype that allows all that another does, at the informative sites, adds no change as its sister.
    So it needs no leaf of its own, and sequences that differ only in their missing calls cost no time.
    """
    packed = pack(haplotypes.calls[:, haplotypes.informative])
    doubts = np.bitwise_count(packed).sum(axis=(1, 2), dtype=int) - len(haplotypes.informative)
    leaf_calls, leaves = np.empty_like(packed), [0] * len(packed)
    leaf_of: dict[bytes, int] = {}
    for haplotype in np.argsort(doubts, kind="stable").tolist():
        own, size = packed[haplotype], len(leaf_of)
        if doubts[haplotype] and len(fits := np.flatnonzero(~(leaf_calls[:size] & ~own).any(axis=(1, 2)))):
            leaves[haplotype] = int(fits[0])
        else:
            leaves[haplotype] = leaf_of.setdefault(own.tobytes(), size)
            leaf_calls[leaves[haplotype]] = own
    return leaf_calls[: len(leaf_of)], leaves


def require_kinship(changes: int, sites: int) -> None:
    """Refuse data so far from any tree that even a forced answer would take long and mean nothing."""
    if changes > max(_HOPELESS_CHANGES, _HOPELESS_CHANGES_A_SITE * sites):
        raise InputError(
            f"the sites are saturated, or the sequences are not aligned: a tree needs about {changes:,} "
            f"mutations at {sites:,} variable sites"
        )


class _Climb:
    """One start: a tree built in a random order of the leaves, and then improved."""

    def __init__(self, packed: np.ndarray, place: Callable[..., int], seed: int, rounds: float) -> None:
        leaves = len(packed)
        self._place, self._random = place, np.random.default_rng(seed)
        self._links = np.full((2 * leaves - 2, 3), -1)
        self._sets = np.zeros((3 * len(self._links), *packed.shape[1:]), np.uint64)
        self._sets[: 3 * leaves : 3] = packed
        self._all_sites = np.bitwise_or.reduce(packed[0], axis=0)
        self._all_moves = np.arange(3 * leaves, 3 * len(self._links))
        self._rounds_left = max(rounds, _ROUNDS_A_DESCENT)

        first, *others = self._random.permutation(np.arange(1, leaves))
        joints = np.arange(leaves, len(self._links))
        self._links[0, 0], self._links[first, 0] = first, 0
        self._links[others, 0], self._links[joints, 0] = joints, others
        self.changes = int(matches(packed[0], packed[0]) - matches(packed[0], packed[first]))
        self._move(3 * joints, self._all_sites, slack=EVERY_EDGE)

    @property
    def edges(self) -> Edges:
        return [
            (node, other) for node, near in enumerate(self._links.tolist()) for other in near if other > node
        ]

    def ratchet(self, patience: int) -> None:
        best, idle = (self.changes, self._links.copy(), self._sets.copy()), 0
        while idle < patience and self._rounds_left > 0:
            # The union of two random words keeps three sites in four.
            words = self._random.integers(2**64, size=(2, len(self._all_sites)), dtype=np.uint64)
            self._move(self._random.permutation(self._all_moves), self._all_sites & (words[0] | words[1]))
            self.descend()
            idle = 0 if self.changes < best[0] else idle + 1
            if self.changes <= best[0]:
                best = self.changes, self._links.copy(), self._sets.copy()
            else:
                self.changes, self._links[:], self._sets[:] = best

    def descend(self) -> None:
        """Move every subtree in turn, until a whole round gains nothing or the budget is spent."""
        growth = -1
        while growth < 0 and self._rounds_left > 0:
            growth = self._move(self._random.permutation(self._all_moves), self._all_sites)

    def _move(self, moves: np.ndarray, mask: np.ndarray, slack: int = _SLACK) -> int:
        ties = self._random.random(len(self._sets))
        growth = self._place(self._links, self._sets, moves, mask, slack, ties, self._all_sites)
        self.changes, self._rounds_left = self.changes + growth, self._rounds_left - 1
        return growth
