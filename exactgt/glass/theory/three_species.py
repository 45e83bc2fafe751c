"""GLASS's success for three species, in time polynomial in both the loci and the alleles.

Only the first coalescence between species matters, and until then the loci are independent. If one locus
has none by time t in the root's population with probability S(t), and joins the sisters then with density
f(t), success has probability 1 - S(0)^k + k ∫ f S^(k-1) dt. Both are polynomials in exp(-t).

In one population the number of lineages is independent of which pairs meet. So each step multiplies
Tavaré's (1984) law of that number by the share of the orders of coalescence that keep species apart.
"""

import math
from typing import Any

import flint
import numpy as np

from exactgt.arithmetic import Balls, Numbers
from exactgt.glass.theory.chains import ball_products
from exactgt.glass.trees.species import SpeciesTree
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import check_deadline

_FLOAT_BITS = 53


class ThreeSpecies:
    """The exact probability by the formula above."""

    def __init__(self, tree: SpeciesTree, loci: int, alleles: tuple[int, ...], bits: int) -> None:
        (inner,) = tree.inner_branches
        leaves = (*tree.children[inner], min(tree.children[tree.root]))
        self.loci, self.total = loci, sum(alleles)
        self.leaves = [(alleles[leaf], tree.coalescent_lengths[leaf]) for leaf in leaves]
        self.inner_length = tree.coalescent_lengths[inner]
        # The coefficients of S alternate in sign, and cancellation takes about a bit for each allele.
        self.balls = Balls(bits + self.total + 2 * loci.bit_length() + 20)

    def cost(self, in_balls: bool) -> Cost:
        terms = self.loci * math.comb(self.total, 2) if self.total > 3 else 1
        bits, products = self.balls.bits, self.total**4 / 25 + self.total**3 + 5 * terms
        # Raising the polynomial to a power is linear in its size until, at 5,000 terms, it leaves the cache.
        power = Work(polynomial_bit=(1 + terms / 5000) * terms * bits)
        work = power + Work(ball_term=products * ball_products(bits), array_step=70)
        return Cost("three species", terms, (terms + self.total**2) * (200.0 + 4 * bits), work)

    def probability(self, numbers: Numbers) -> Any:
        with self.balls.precision():
            value = self._probability(_LineageCounts(self.total))
        if isinstance(numbers, Balls):
            return value
        if value.rel_accuracy_bits() > _FLOAT_BITS:
            return float(value)
        self.balls = Balls(2 * self.balls.bits)
        return self.probability(numbers)

    def _probability(self, kingman: "_LineageCounts") -> Any:
        first, second, third = (
            kingman.survivors(self.balls.number(length))[size] for size, length in self.leaves
        )
        (a_most, _), (b_most, _), (c_most, _) = self.leaves
        pairs = [(a, b) for a in range(1, a_most + 1) for b in range(1, b_most + 1)]
        orders, inner = kingman.orders, kingman.survivors(self.balls.number(self.inner_length))

        # The sisters' lineages at the top of the inner branch, where none has met the other species.
        apart = _zeros(a_most + 1, b_most + 1)
        for a, b in pairs:
            check_deadline()
            shares = first[a] * second[b] * inner[a + b, a + b : 0 : -1] / orders[a + b]
            losses = np.add.outer(np.arange(a), np.arange(b))
            apart[a:0:-1, b:0:-1] += np.outer(orders[a], orders[b]) * shares[losses]

        def polynomial(power: int) -> Any:
            """Weigh each state of the root's population by its pairs of sisters, raised to this power."""
            sisters, everyone = (
                _zeros(a_most + b_most + 1, self.total),
                _zeros(self.total + 1, self.total + 1),
            )
            for a, b in pairs:
                ways = (orders[n] * np.arange(n, 0, -1) ** power for n in (a, b))
                sisters[a + b, : a + b - 1] += apart[a, b] * np.convolve(*ways)
            for n in range(2, a_most + b_most + 1):
                for c in range(1, c_most + 1):
                    mixed = np.convolve(sisters[n, : n - 1], orders[c])
                    everyone[n + c, n + c : 2 : -1] += third[c] * mixed / orders[n + c][:-2]
            return kingman.in_powers(everyone)

        # With x = exp(-t), dt = dx / x. Every term holds x³, which is taken out of the power.
        survival, density = polynomial(0).right_shift(3), polynomial(1).right_shift(3)
        terms = enumerate((density * survival ** (self.loci - 1)).coeffs(), 3 * self.loci)
        return 1 - apart.sum() ** self.loci + self.loci * sum(term / power for power, term in terms)


class _LineageCounts:
    """In time t, n lineages become m with probability Σ right[n,j] left[j,m] exp(-C(j,2) t).

    ``coalescent.counting`` gives this law at given times. Here it is needed as a polynomial in exp(-t).
    """

    def __init__(self, most: int) -> None:
        one, self.sizes = flint.arb(1), range(most + 1)
        self.right, self.left = _zeros(most + 1, most + 1), _zeros(most + 1, most + 1)
        self.orders = [np.array([one]) for _ in self.sizes]
        """orders[n][d]: the ways for n lineages to coalesce d times, over d!."""
        for j in self.sizes[1:]:
            self.right[j, j] = self.left[j, j] = one
            for n in self.sizes[j + 1 :]:
                self.right[n, j] = (
                    self.right[n - 1, j] * math.comb(n, 2) / (math.comb(n, 2) - math.comb(j, 2))
                )
            for m in range(j - 1, 0, -1):
                self.left[j, m] = (
                    self.left[j, m + 1] * math.comb(m + 1, 2) / (math.comb(m, 2) - math.comb(j, 2))
                )
            self.orders[j] = np.cumprod([one, *(one * math.comb(j + 1 - d, 2) / d for d in range(1, j))])

    def survivors(self, time: Any) -> np.ndarray:
        decay = [(-time * math.comb(j, 2)).exp() for j in self.sizes]
        return _product(self.right * decay, self.left)

    def in_powers(self, weights: np.ndarray) -> Any:
        """Σ weights[n, m] P(n lineages become m in time t), as a polynomial in exp(-t)."""
        coefficients = [0] * (math.comb(self.sizes[-1], 2) + 1)
        for j, term in enumerate((_product(weights, self.left.T) * self.right).sum(axis=0)):
            coefficients[math.comb(j, 2)] += term
        return flint.arb_poly(coefficients)


def _zeros(rows: int, columns: int) -> np.ndarray:
    return np.full((rows, columns), flint.arb(0), object)


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.array((flint.arb_mat(left.tolist()) * flint.arb_mat(right.tolist())).tolist(), object)
