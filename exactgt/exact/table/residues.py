"""Filling a table in fractions: once modulo each of many primes, and then the Chinese remainder theorem.

A history has one merger at most from each number of lineages, and a known number of mutations. That
gives a common denominator of all histories, so only a whole number has to be recovered.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import flint
import numpy as np

from exactgt.coalescent.timing import ORDER
from exactgt.exact.table.operations import Weights
from exactgt.exact.table.product_table import Filling, ProductTable
from exactgt.genetree import AnyGenetree
from exactgt.runtime.progress import progress

# Lanes are about four times as quick but take 16 times the memory, and may not take more than this.
_MOST_BYTES_IN_LANES = 5e8
# In lanes the residues are floats below 2^27 in size, and their product with a factor must stay below 2^53.
_LARGEST_FACTOR_IN_LANES = 2**26
# The steps are reduced for many primes at once, up to about this many residues.
_STEPS_IN_A_GROUP = 200_000
# Primes are sieved from this many numbers at a time. The first such range holds every divisor that is needed.
_SIEVED = 2**16
# Up to this many residues are combined in one sum, and more by halves.
_COMBINED_AT_ONCE = 256
_ZERO_AND_ONE_IN_LANES = np.repeat([[0.0], [1.0]], ORDER, axis=1)
_SPARE_BITS = 28  # With too small a denominator, the remainders would fill these too.


def most_losses(tree: AnyGenetree) -> np.ndarray:
    """For m = 0, ..., n, a bound on the mutations that one history loses while it has m lineages.

    A mutation goes once its clade is one lineage, and while each vertex above it still holds another.
    Without a root, the clade may be either side of the edge.
    """
    rooted = tree.reference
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


def in_residues(
    table: ProductTable, steps: np.ndarray, losses: np.ndarray | None = None, *, in_lanes: bool | None = None
) -> list[Any]:
    """Return p0 of each sample as a fraction, given the steps as fractions. ``most_losses`` saves primes.

    ``in_lanes`` fills the table for many primes at once, which is the default where the memory allows it.
    """
    if in_lanes is None:
        in_lanes = table.fits(table.cells_in_memory * ORDER * 8) and is_for_lanes(table.cells_in_memory)
    denominator = common_denominator(steps, int(table.sites.max()), losses)
    # As the coefficients of a polynomial, the steps of one number of lineages get one denominator.
    rows = [flint.fmpq_poly(row.tolist()) for row in steps]
    by_level = [int(row.denom()) for row in rows]
    numerators = [int(whole) for row in rows for whole in row.numer().coeffs()]
    used = np.nonzero(np.arange(steps.shape[1]) < np.array([len(row) for row in rows])[:, None])

    # p0 is a probability times a symmetry count, which is at most the number of orders of the mutations.
    largest = denominator * math.factorial(min(table.n, int(table.sites.max()) + 1))
    bits = largest.bit_length() + _SPARE_BITS
    # The primes below x have over x bits in all. Floats allow smaller primes than integers do.
    in_lanes &= table.largest_factor < _LARGEST_FACTOR_IN_LANES and bits < _highest_prime(table, 53)
    lanes, highest = (ORDER, _highest_prime(table, 53)) if in_lanes else (1, _highest_prime(table, 63))
    primes = list(_primes(highest, bits, lanes, avoiding=math.lcm(*by_level)))

    step_limbs, level_limbs = _limbs(numerators), _limbs(by_level)

    def batches(group: np.ndarray) -> list[Weights]:
        """The steps modulo a group of primes, in one batch for each fill."""
        reduced = np.zeros((*steps.shape, len(group)), np.int64)
        inverses = _inverses(_modulo(level_limbs, group), group)
        reduced[used] = _modulo(step_limbs, group) * inverses[used[0]] % group
        reduced -= group * (reduced > group // 2)
        return [
            _weights(reduced[..., first : first + lanes], group[first : first + lanes])
            for first in range(0, len(group), lanes)
        ]

    def residues(weights: Weights) -> np.ndarray:
        """p0 modulo the primes of one batch, by prime and sample."""
        values = table.fill([Filling(weights)], compiled=True)
        assert values is not None
        return values.astype(np.int64).reshape(-1, lanes).T

    together = lanes * max(_STEPS_IN_A_GROUP // (steps.size * lanes), 1)
    found: list[np.ndarray] = []
    with progress("Summing modulo primes", len(primes)) as advance:
        for first in range(0, len(primes), together):
            group = batches(np.array(primes[first : first + together]))
            for values in table.map_fills(residues, group, 8 * lanes * table.cells_in_memory):
                found.append(values)
                advance(lanes)
    modulus, remainders = _combine(primes, np.concatenate(found))
    wholes = remainders * denominator % modulus
    assert max(wholes) <= largest
    return [flint.fmpq(whole, denominator) for whole in wholes]


def is_for_lanes(cells: float) -> bool:
    """Whether a table with this many live cells is small enough to hold a number for each of many primes."""
    return cells * ORDER * 8 <= _MOST_BYTES_IN_LANES


def _highest_prime(table: ProductTable, exact_bits: int) -> int:
    """A cell's sum of products of two residues, each up to half the prime, must fit in this many bits."""
    return min(math.isqrt(2 ** (exact_bits + 1) // table.most_terms), 2**31 - 1)


def _weights(steps: np.ndarray, primes: np.ndarray) -> Weights:
    ring = np.append(primes, 1 / primes)
    if len(primes) == 1:
        return Weights(steps[..., 0].copy(), np.array([0, 1]), ring)
    return Weights(steps.astype(float, order="C"), _ZERO_AND_ONE_IN_LANES, ring)


def _limbs(wholes: list[int]) -> np.ndarray:
    """A row for each number, with its digits in base 2^16 from the lowest."""
    count = max(whole.bit_length() for whole in wholes) // 16 + 1
    digits = b"".join(whole.to_bytes(2 * count, "little") for whole in wholes)
    return np.frombuffer(digits, "<u2").reshape(-1, count).astype(float)


def _modulo(limbs: np.ndarray, primes: np.ndarray) -> np.ndarray:
    """The remainders, by number and prime. The limbs are taken so few at a time that floats sum exactly."""
    powers, square = np.ones((1, len(primes)), np.int64), 2**16 % primes
    while len(powers) < limbs.shape[1]:
        powers, square = np.vstack((powers, powers * square % primes)), square * square % primes
    factors, together = powers[: limbs.shape[1]].astype(float), 2 ** (53 - 16) // int(primes.max())
    parts = (slice(first, first + together) for first in range(0, len(factors), together))
    return sum((limbs[:, part] @ factors[part]).astype(np.int64) for part in parts) % primes


def _inverses(values: np.ndarray, primes: np.ndarray) -> np.ndarray:
    """Each prime has a column of values, whose inverses all follow from that of their product."""
    inverses, product = np.empty_like(values), np.ones_like(primes)
    for row, value in enumerate(values):
        inverses[row], product = product, product * value % primes
    rest = np.array(
        [pow(whole, -1, prime) for whole, prime in zip(product.tolist(), primes.tolist(), strict=True)]
    )
    for row in reversed(range(len(values))):
        inverses[row], rest = inverses[row] * rest % primes, rest * values[row] % primes
    return inverses


def common_denominator(steps: np.ndarray, sites: int, losses: np.ndarray | None = None) -> Any:
    """A multiple of the denominator of every history with this many mutations."""
    denominator = flint.fmpz(math.lcm(*(int(step.q) for step in steps[:, 1]))) ** sites
    if losses is not None:
        by_level = (step.q ** int(most) for step, most in zip(steps[:, 1], losses, strict=False))
        denominator = denominator.gcd(math.prod(by_level))
    return denominator * math.prod(flint.fmpq_poly(row[2:].tolist()).denom() for row in steps)


def _primes(highest: int, bits: float, multiple: int, avoiding: int) -> Iterator[int]:
    """Primes from the highest down, until they have this many bits and their count is a multiple of this."""
    count = 0
    for end in range(highest - highest % _SIEVED, 0, -_SIEVED):
        for prime in _primes_before(end):
            if bits <= 0 and count % multiple == 0:
                return
            if avoiding % prime:
                bits, count = bits - math.log2(prime), count + 1
                yield prime


@lru_cache(64)
def _primes_before(end: int) -> list[int]:
    """The primes among the ``_SIEVED`` numbers before ``end``, from the largest."""
    start = end - _SIEVED
    is_prime = np.arange(start, end) > 1
    divisors = np.array(_primes_before(_SIEVED) if start else range(2, math.isqrt(end) + 1))
    for divisor in divisors[divisors**2 < end].tolist():
        is_prime[max(-start % divisor, divisor**2 - start) :: divisor] = False
    return (start + np.flatnonzero(is_prime))[::-1].tolist()


def _combine(primes: list[int], residues: np.ndarray) -> tuple[Any, np.ndarray]:
    """The product of the primes, and the numbers below it that leave these residues, by prime and sample."""
    if len(primes) <= ORDER or residues.size <= _COMBINED_AT_ONCE:
        product = math.prod(primes)
        others = [product // prime for prime in primes]
        units = [other * pow(other % prime, -1, prime) for other, prime in zip(others, primes, strict=True)]
        return flint.fmpz(product), np.array(units, object) @ residues.astype(object) % product
    half = len(primes) // 2
    first, low = _combine(primes[:half], residues[:half])
    second, high = _combine(primes[half:], residues[half:])
    return first * second, low + (high - low) * pow(first, -1, second) % second * first
