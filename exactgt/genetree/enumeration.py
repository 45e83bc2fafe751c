"""Every ≈ class of genetrees with n sequences and s sites, counted or listed.

A rooted class is a vertex: a count and a multiset of branches. A branch is an edge with at least one
mutation above a smaller class. An unrooted class is listed as its rooting at the middle of a longest path.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache

import flint

from exactgt.genetree.rooted import Genetree
from exactgt.genetree.shapes import automorphisms

BranchNumbers = tuple[int, ...]
"""A forest, as the numbers of its branches."""
Vertex = tuple[int, BranchNumbers]
"""A count of sequences, and the numbers of the branches that hang below them."""


def class_counts(size: int, *, rooted: bool = True) -> Iterator[list[int]]:
    """For s = 0, 1, 2, ... sites, the number of classes with 0, 1, ..., ``size`` sequences.

    >>> [counts[3] for counts in itertools.islice(class_counts(3), 4)]
    [1, 2, 5, 10]
    """
    terms, zero = size + 1, flint.fmpz_poly()
    any_count = flint.fmpz_poly([1] * terms)
    # Each list holds, by the number of sites, a series in the number of sequences.
    branches, forests, cycles = [zero], [zero + 1], [zero]
    for s in itertools.count():
        if s:  # Multisets of branches, by the Euler transform.
            cycles.append(sum(d * branches[d].inflate(s // d) for d in range(1, s + 1) if s % d == 0))
            forests.append(sum(cycles[k].mul_low(forests[s - k], terms) for k in range(1, s + 1)) // s)
        branches.append(forests[s].mul_low(any_count, terms) - (s == 0))
        classes = branches[s + 1] - branches[s]  # A mutation that all sequences carry is no site.
        if not rooted:  # Otter (1948): take away the pairs of unlike halves that a mutation joins.
            pairs = sum((branches[k].mul_low(branches[s + 1 - k], terms) for k in range(1, s + 1)), zero)
            classes -= (pairs - (s % 2) * branches[(s + 1) // 2].inflate(2)).truncate(terms) // 2
        yield [int(classes[n]) for n in range(terms)]


class TreeClasses:
    """The classes with any of these sample sizes and up to ``max_sites`` sites, by size and then by sites.

    They share their subtrees, so a class takes far less time and memory than a ``Genetree``.
    A class is spelled the same in every list that holds it.

    >>> TreeClasses([2], 2).texts()
    ['2 : 0', '1 : 0 | 1 : 1 0', '1 : 0 | 1 : 2 1 0', '1 : 1 0 | 1 : 2 0']
    """

    def __init__(self, sizes: Iterable[int], max_sites: int, *, rooted: bool = True) -> None:
        self.rooted = rooted
        catalogue = _Catalogue()
        self.branches = catalogue.branches
        """The mutations, count and children of each branch. Children come before their parents."""
        self.roots: list[Vertex] = []
        self.sizes: list[int] = []
        self.sites: list[int] = []
        self._mirrored: set[Vertex] = set()
        for n, s in itertools.product(sizes, range(max_sites + 1)):
            found = catalogue.vertices(n, s)
            if not rooted:
                balances = [(root, catalogue.balance(*root)) for root in found]
                found = [root for root, balance in balances if balance >= 0]
                self._mirrored.update(root for root, balance in balances if balance == 0)
            self.roots += found
            self.sizes += [n] * len(found)
            self.sites += [s] * len(found)

    def __len__(self) -> int:
        return len(self.roots)

    def symmetries(self) -> list[int]:
        """a(t, n) of each class."""
        names = [b"%d" % branch for branch in range(len(self.branches))]

        def swaps(count: int, children: BranchNumbers) -> int:
            return 1 if len(set(children)) == len(children) else automorphisms([children], names)

        rooted = self._products(swaps)
        return [ways * (1 + (root in self._mirrored)) for root, ways in zip(self.roots, rooted, strict=True)]

    def labellings(self) -> list[int]:
        """n!/∏n_i! of each class."""
        factorial = cache(math.factorial)
        orders = self._products(lambda count, children: factorial(count))
        return [factorial(n) // within for n, within in zip(self.sizes, orders, strict=True)]

    def texts(self) -> list[str]:
        """Each class as ``count : path | count : path``, with the mutations numbered depth first."""

        def spell(count: int, children: BranchNumbers, used: int, path: str) -> tuple[str, int]:
            types = [f"{count} : {path}"] if count else []
            for child in children:
                text, used = spell_branch(child, used, path)
                types.append(text)
            return " | ".join(types), used

        @lru_cache(1 << 17)
        def spell_branch(branch: int, used: int, path: str) -> tuple[str, int]:
            mutations, count, children = self.branches[branch]
            for label in range(used + 1, used + mutations + 1):
                path = f"{label} {path}"
            return spell(count, children, used + mutations, path)

        return [spell(count, children, 0, "0")[0] for count, children in self.roots]

    def index(self, tree: Genetree) -> int | None:
        """The place of a tree's class in the list, or None if it is not there."""
        branch_numbers, places = self._lookups
        for rooting in [tree] if self.rooted else tree.unrooted().rootings():
            numbers = [-1] * len(rooting.parents)
            for vertex in reversed(range(len(numbers))):
                below = tuple(sorted(numbers[child] for child in rooting.children[vertex]))
                numbers[vertex] = branch_numbers.get(
                    (rooting.lengths[vertex], rooting.counts[vertex], below), -1
                )
            if (rooting.counts[0], below) in places:
                return places[rooting.counts[0], below]
        return None

    @cached_property
    def _lookups(self) -> tuple[dict[tuple[int, int, BranchNumbers], int], dict[Vertex, int]]:
        return (
            {
                (length, count, tuple(sorted(below))): i
                for i, (length, count, below) in enumerate(self.branches)
            },
            {(count, tuple(sorted(below))): place for place, (count, below) in enumerate(self.roots)},
        )

    def _products(self, factor: Callable[[int, BranchNumbers], int]) -> list[int]:
        """For each class, the product of a factor over its vertices."""
        below: list[int] = []
        for _, count, children in self.branches:
            below.append(math.prod(map(below.__getitem__, children), start=factor(count, children)))
        return [math.prod(map(below.__getitem__, root[1]), start=factor(*root)) for root in self.roots]


class _Catalogue:
    """Rooted classes, built from smaller ones. A forest's branches rise by sequences, then by sites."""

    def __init__(self) -> None:
        self.branches: list[tuple[int, int, BranchNumbers]] = []
        self.vertices, self._forests = cache(self._list_vertices), cache(self._list_forests)
        self._numbered = cache(self._number_branches)
        self._height, self._shape = cache(self._measure_height), cache(self._nest)

    def _list_vertices(self, n: int, s: int) -> list[Vertex]:
        # No branch holds all n sequences, or its mutations would not segregate.
        return [(n - m, forest) for m in range(n + 1) for forest in self._forests(m, s, (min(m + 1, n), 0))]

    def _number_branches(self, n: int, s: int) -> range:
        found = [(length, *vertex) for length in range(1, s + 1) for vertex in self.vertices(n, s - length)]
        self.branches += found
        return range(len(self.branches) - len(found), len(self.branches))

    def _list_forests(self, n: int, s: int, bound: tuple[int, int]) -> list[BranchNumbers]:
        """The forests with n sequences and s sites. Each branch's (sequences, sites) is below ``bound``."""
        if not n or not s:
            return [] if n or s else [()]
        forests: list[BranchNumbers] = []
        # A forest has no more than s branches, so its largest holds at least n/s sequences.
        for largest in itertools.product(range(-(-n // s), min(n, bound[0]) + 1), range(1, s + 1)):
            if largest < bound:
                size, sites = largest
                for copies in range(1, min(n // size, s // sites) + 1):
                    if smaller := self._forests(n - copies * size, s - copies * sites, largest):
                        choices = itertools.combinations_with_replacement(self._numbered(*largest), copies)
                        forests += [rest + chosen for chosen in choices for rest in smaller]
        return forests

    def balance(self, count: int, children: BranchNumbers) -> int:
        """Negative unless this rooting stands for its unrooted class; zero if its two halves are alike.

        A longest path has one middle sequence, or a middle mutation, and then the greater half gets the root.
        """
        second, highest = sorted([0, 0, *map(self._height, children)])[-2:]
        if highest != second + 1:
            return 1 if highest == second else -1
        far = max(children, key=self._height)
        length, far_count, below = self._shape(far)
        near_half = count, tuple(self._shape(child) for child in children if child != far)
        far_half = (far_count, below) if length == 1 else (0, ((length - 1, far_count, below),))
        return (near_half > far_half) - (near_half < far_half)

    def _measure_height(self, branch: int) -> int:
        length, _, children = self.branches[branch]
        return length + max(map(self._height, children), default=0)

    def _nest(self, branch: int) -> tuple[int, int, tuple]:
        length, count, children = self.branches[branch]
        return length, count, tuple(map(self._shape, children))
