"""GLASS's success as a Markov chain that runs up the species tree.

Single linkage joins two clusters of species at the first coalescence between them at any locus. While it
has made no mistake, the clusters within a population are clades that together hold its species: a *cut*. A
locus's *type* is its number of lineages in each cluster. A state is a cut and the multiset of the loci's
types. A coalescence between sibling clusters joins them, and one between other clusters kills the chain.
"""

import math
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.glass.theory.chains import KilledChain, ball_products, expected_steps
from exactgt.glass.theory.multisets import Multisets, multiset_count
from exactgt.glass.trees.species import SpeciesTree
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import check_deadline

CutClades = tuple[int, ...]
"""The nodes of the species tree whose clades make up a cut."""
_HOPELESS = Cost("cluster chain", math.inf, math.inf, Work(chain_jump=math.inf))
# Past any of these sizes no machine would do, and counting further would itself take long.
_HOPELESS_STATES = 1e15
_HOPELESS_TYPES_AND_LOCI = 30  # There are over 1e17 multisets once both pass this.
_HOPELESS_KINDS_OF_CUT = 2000


class ClusterChain:
    """The exact probability for any tree and sample, in time exponential in the number of types."""

    def __init__(self, tree: SpeciesTree, loci: int, alleles: tuple[int, ...], bits: int) -> None:
        """Each branch is computed to within 2^-bits."""
        self.tree, self.loci, self.bits = tree, loci, bits
        self.alleles = list(alleles)
        for pair in tree.children[len(alleles) :]:
            self.alleles.append(sum(self.alleles[child] for child in pair))
        # Once in one of these cuts GLASS cannot fail, so lineages need no counting.
        last = tree.children[tree.root]
        self.settled = {last} | ({(max(last),)} if min(last) < len(alleles) else set())
        # A locus keeps two lineages for a time t with probability under 3 exp(-t).
        self.endless = math.log(6 * loci) + bits * math.log(2)
        self._multisets = cache(lambda types: Multisets(types, loci))

    def probability(self, numbers: Numbers) -> Any:
        tree, tops = self.tree, dict[int, dict[CutClades, Any]]()
        if numbers.dtype is object:
            log_factorials = np.array([numbers.number(j + 1).lgamma() for j in range(self.loci + 1)])
        else:
            log_factorials = np.array([math.lgamma(j + 1) for j in range(self.loci + 1)])
        log_orderings = cache(lambda types: self._multisets(types).log_orderings(log_factorials))
        for node, pair in enumerate(tree.children):
            whole: CutClades = (node,)
            masses = {} if node == tree.root else {whole: numbers.zeros(self._space(whole).size)}
            if pair:
                masses |= self._join(tops.pop(pair[0]), tops.pop(pair[1]), log_orderings)
            else:
                masses[whole][0] = numbers.number(1)  # Multiset 0 has every locus at the last type.
            tops[node] = self._climb(node, masses)
        return tops[tree.root][tree.children[tree.root]][0]

    def _type_count(self, cut: CutClades) -> int:
        return 1 if cut in self.settled else math.prod(self.alleles[cluster] for cluster in cut)

    def _space(self, cut: CutClades) -> Multisets:
        return self._multisets(self._type_count(cut))

    def _join(
        self, left: dict[CutClades, Any], right: dict[CutClades, Any], log_orderings: Any
    ) -> dict[CutClades, Any]:
        """Two independent populations meet, and their loci are matched at random."""
        joined = {}
        for left_cut, left_masses in left.items():
            for right_cut, right_masses in right.items():
                cut = left_cut + right_cut
                if cut in self.settled:
                    joined[cut] = left_masses.sum(keepdims=True) * right_masses.sum()
                    continue
                space, sides = self._space(cut), (self._space(left_cut), self._space(right_cut))
                types = np.divmod(np.arange(space.types), sides[1].types)
                first, second = (space.renamed(side, kept) for side, kept in zip(sides, types, strict=True))
                joined[cut] = left_masses[first] * right_masses[second]
                if min(side.types for side in sides) > 1:
                    apart = log_orderings(sides[0].types)[first] + log_orderings(sides[1].types)[second]
                    joined[cut] *= np.exp(log_orderings(space.types) - apart)
        return joined

    def _climb(self, node: int, masses: dict[CutClades, Any]) -> dict[CutClades, Any]:
        """Run the chain from the bottom of a branch to its top."""
        bounds = np.cumsum([0, *map(len, masses.values())])
        offsets = dict(zip(masses, bounds.tolist(), strict=False))
        parts = zip(*(self._jumps(cut, offsets) for cut in masses), strict=True)
        chain, start = KilledChain(*map(np.concatenate, parts)), np.concatenate(list(masses.values()))
        if self._is_endless(node):
            end = chain.absorb(start)
        else:
            end = chain.run(start, self.tree.coalescent_lengths[node], self.bits)
        return dict(zip(masses, np.split(end, bounds[1:-1]), strict=True))

    def _is_endless(self, node: int) -> bool:
        return node == self.tree.root or self.tree.coalescent_lengths[node] > self.endless

    def _jumps(self, cut: CutClades, offsets: dict[CutClades, int]) -> tuple[np.ndarray, ...]:
        """The part of a ``KilledChain`` that leaves the states of one cut."""
        check_deadline()
        none = np.zeros(0, np.int64)
        if cut in self.settled:
            return none, none, none, np.zeros(1, np.int64), np.zeros(1, np.int64)
        space, sizes = self._space(cut), np.array([self.alleles[cluster] for cluster in cut])
        lineages = np.arange(space.types)[:, None] // _strides(sizes) % sizes + 1
        sources, targets, rates = [none], [none], [none]

        def add(types: np.ndarray, after: CutClades, reached: np.ndarray, pairs: np.ndarray) -> None:
            sources.append(space.plus[:, types].ravel() + offsets[cut])
            targets.append(reached.ravel() + offsets[after])
            rates.append(((space.others[:, types] + 1) * pairs).ravel())

        for place, (counts, stride) in enumerate(zip(lineages.T, _strides(sizes), strict=True)):
            if len(types := np.flatnonzero(counts > 1)):
                add(types, cut, space.plus[:, types - stride], _pairs(counts[types]))
            parent = self.tree.parents[cut[place]]
            if cut[place : place + 2] == self.tree.children[parent]:
                after = (*cut[:place], parent, *cut[place + 2 :])
                strides = _strides(np.array([self.alleles[cluster] for cluster in after]))
                strides *= after not in self.settled
                combined = lineages @ np.insert(strides, place, strides[place]) - strides.sum()
                target = self._space(after)
                reached = target.plus[space.rows_in(target, combined)[:, None], combined - strides[place]]
                add(np.arange(space.types), after, reached, counts * lineages[:, place + 1])
        total = lineages.sum(axis=1)
        return (
            *map(np.concatenate, (sources, targets, rates)),
            space.totals(_pairs(total)),
            space.totals(total),
        )

    def cost(self, in_balls: bool) -> Cost:
        """Count the states of each branch from the number of its cuts that have each number of types."""
        tree, cuts = self.tree, list[Counter[int]]()
        states, memory, work = 0.0, 0.0, Work(fraction_term=self.loci / 2)
        product = Work(ball_term=ball_products(self.bits)) if in_balls else Work(kernel_term=1)
        for node, pair in enumerate(tree.children):
            here = Counter() if node == tree.root else Counter([self._type_count((node,))])
            if pair:
                for left, left_cuts in cuts[pair[0]].items():
                    for right, right_cuts in cuts[pair[1]].items():
                        here[left * right] += left_cuts * right_cuts
            if node == tree.root:
                here -= Counter([math.prod(self._type_count((child,)) for child in pair)])
            cuts.append(here)
            if any(
                min(types - 1, self.loci) > _HOPELESS_TYPES_AND_LOCI or types > _HOPELESS_STATES
                for types in here
            ):
                return _HOPELESS
            size = sum(number * multiset_count(types, self.loci) for types, number in here.items())
            # A locus can coalesce within a cluster, of which log2(types) hold two alleles, or join two.
            jumps = sum(
                number * types * multiset_count(types, self.loci - 1) * min(1 + types.bit_length() // 2, 6)
                for types, number in here.items()
            )
            if jumps > _HOPELESS_STATES or states > _HOPELESS_STATES or len(here) > _HOPELESS_KINDS_OF_CUT:
                return _HOPELESS
            steps = 3.0
            if not self._is_endless(node) and jumps > 1:
                fastest = self.loci * math.comb(self.alleles[node], 2)
                steps = expected_steps(fastest * float(tree.coalescent_lengths[node]), self.bits)
            states += size
            memory = max(
                memory, 90.0 * jumps + in_balls * (size + jumps) * (200 + self.bits / 2) + 100 * steps
            )
            turns = 2 / 3 * (steps + here.total() * (20 + self.alleles[node]))
            work += Work(chain_jump=jumps, array_step=turns) + product * (steps * (jumps + 2 * size))
        return Cost("cluster chain", states, memory + 100.0 * self.loci, work)


def _strides(sizes: np.ndarray) -> np.ndarray:
    """A type is numbered by its lineage counts less one, as digits with these place values."""
    return sizes.prod() // sizes.cumprod()


def _pairs(counts: np.ndarray) -> np.ndarray:
    return counts * (counts - 1) // 2
