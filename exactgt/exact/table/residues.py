"""Filling a table in fractions: once modulo each of many primes, and then the Chinese remainder theorem.

A history has one merger at most from each number of lineages, and a known number of mutations. That
gives a common denominator of all histories, so only a whole number has to be recovered.
"""

import math
from collections.abc import Iterator
from typing import Any

import flint
import numpy as np

from exactgt.exact.table.operations import Weights
from exactgt.exact.table.product_table import Filling, ProductTable
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.runtime.progress import progress

_SPARE_BITS = 28  # With too small a denominator, the remainders would fill these too.


def most_losses(tree: AnyGenetree) -> np.ndarray:
    """For m = 0, ..., n, a bound on the mutations that one history loses while it has m lineages.

    A mutation goes once its clade is one lineage, and while each vertex above it still holds another.
    Without a root, the clade may be either side of the edge.
    """
    rooted = tree if isinstance(tree, Genetree) else tree.reference
    depths, heights, changes = [0], [0], np.zeros(tree.n + 2, np.int64)
    for vertex, parent in enumerate(rooted.parents[1:], 1):
        length, clade = rooted.lengths[vertex], rooted.clade_sizes[vertex]
        depths.append(depths[parent] + 1)
        heights.append(heights[parent] + length)
        changes[depths[-1] + 1 if rooted is tree else 2] += length
        changes[tree.n + 2 - (clade if rooted is tree else min(clade, tree.n - clade))] -= length
    return np.minimum(
        changes.cumsum()[:-1], np.arange(tree.n + 1) * max(heights) * (1 if rooted is tree else 2)
    )


def in_residues(table: ProductTable, steps: np.ndarray, losses: np.ndarray | None = None) -> list[Any]:
    """Return p0 of each sample as a fraction, given the steps as fractions. ``most_losses`` saves primes."""
    by_level = [math.lcm(*(int(step.q) for step in row)) for row in steps]
    denominator = common_denominator(steps, int(table.sites.max()), losses)
    used = np.nonzero(steps != 0)
    numerators = np.array([int(steps[n, k] * by_level[n]) for n, k in zip(*used, strict=True)], object)

    def residues(prime: int) -> np.ndarray:
        inverses = np.array([pow(common, -1, prime) for common in by_level])
        reduced = np.zeros(steps.shape, np.int64)
        reduced[used] = (numerators % prime).astype(np.int64) * inverses[used[0]] % prime
        reduced -= prime * (reduced > prime // 2)
        weights = Weights(reduced, np.array([0, 1]), np.array([prime, 1 / prime]))
        values = table.fill([Filling(weights)], compiled=True)
        assert values is not None
        return values * int(denominator % prime) % prime

    # p0 is a probability times a symmetry count, which is at most the number of orders of the mutations.
    largest = denominator * math.factorial(min(table.n, int(table.sites.max()) + 1))
    primes = list(_primes(table.most_terms, largest.bit_length() + _SPARE_BITS, avoiding=math.lcm(*by_level)))
    found: list[np.ndarray] = []
    with progress("Summing modulo primes", len(primes)) as advance:
        for values in table.map_fills(residues, primes, 8 * table.cells_in_memory):
            found.append(values)
            advance(1)
    wholes = _combine(primes, found)[1]
    assert max(wholes) <= largest
    return [flint.fmpq(whole, denominator) for whole in wholes]


def common_denominator(steps: np.ndarray, sites: int, losses: np.ndarray | None = None) -> Any:
    denominator = flint.fmpz(math.lcm(*(int(step.q) for step in steps[:, 1]))) ** sites
    if losses is not None:
        by_level = (step.q ** int(most) for step, most in zip(steps[:, 1], losses, strict=False))
        denominator = denominator.gcd(math.prod(by_level))
    for row in steps:
        denominator *= math.lcm(*(int(step.q) for step in row[2:]))
    return denominator


def _primes(terms: int, bits: float, avoiding: Any) -> Iterator[int]:
    """Primes with this many bits in all, small enough that a cell's sum of products fits in 63 bits."""
    candidate = min(math.isqrt(2**64 // terms), 2**31 - 1) | 1
    while bits > 0:
        if flint.fmpz(candidate).is_prime() and avoiding % candidate:
            bits -= math.log2(candidate)
            yield candidate
        candidate -= 2


def _combine(primes: list[int], residues: list[np.ndarray]) -> tuple[Any, np.ndarray]:
    """The product of the primes, and the numbers below it that leave these residues."""
    if len(primes) == 1:
        return flint.fmpz(primes[0]), residues[0].astype(object)
    half = len(primes) // 2
    (first, low), (second, high) = (
        _combine(primes[:half], residues[:half]),
        _combine(primes[half:], residues[half:]),
    )
    return first * second, low + (high - low) * pow(first, -1, second) % second * first
