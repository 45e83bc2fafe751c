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
from exactgt.exact.table.product_table import ProductTable
from exactgt.genetree import AnyGenetree
from exactgt.runtime.aligned import aligned
from exactgt.runtime.jit import kernel
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_count

# Lanes are about four times as quick but take 16 times the memory, and may not take more than this.
_MOST_BYTES_IN_LANES = 5e8
# In lanes the residues are floats below 2^27 in size, and their product with a factor must stay below 2^53.
_LARGEST_FACTOR_IN_LANES = 2**26
# A thread takes batches of primes together up to about this many terms, or 0.02 s.
_TERMS_IN_A_TASK = 1e8
# A sum of this many products of a limb and a residue fits in 63 bits.
_LIMBS_AT_ONCE = 2**15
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
    limbs = _limbs([[row.denom(), *row.numer().coeffs()[1:]] for row in rows], steps.shape[1])

    # p0 is a probability times a symmetry count, which is at most the number of orders of the mutations.
    largest = denominator * math.factorial(min(table.n, int(table.sites.max()) + 1))
    bits = largest.bit_length() + _SPARE_BITS
    # The primes below x have over x bits in all. Floats allow smaller primes than integers do.
    in_lanes &= table.largest_factor < _LARGEST_FACTOR_IN_LANES and bits < _highest_prime(table, 53)
    lanes, highest = (ORDER, _highest_prime(table, 53)) if in_lanes else (1, _highest_prime(table, 63))
    primes = list(_primes(highest, bits, lanes, avoiding=math.lcm(*(int(row.denom()) for row in rows))))

    def weights(batch: np.ndarray) -> Weights:
        reduced = np.zeros((*steps.shape, lanes), np.int64)
        _reduce(limbs, batch, reduced)
        return _weights(reduced, batch)

    def residues(batches: np.ndarray) -> np.ndarray:
        """p0 modulo the primes of some batches, by prime and sample."""
        values = np.array(table.fill_each(map(weights, batches)), np.int64)
        return values.reshape(len(batches), -1, lanes).transpose(0, 2, 1).reshape(batches.size, -1)

    batches, found = np.array(primes, np.int64).reshape(-1, lanes), []
    tasks = max(thread_count(), len(primes) * (table.terms + limbs.size) / _TERMS_IN_A_TASK)
    shares = np.array_split(batches, min(int(tasks), len(batches)))
    with progress("Summing modulo primes", len(primes)) as advance:
        for values in table.map_fills(residues, shares, 8 * lanes * (table.cells_in_memory + 2 * steps.size)):
            found.append(values)
            advance(len(values))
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
    ring = np.concatenate((primes, 1 / primes))
    if len(primes) == 1:
        return Weights(steps[..., 0], np.array([0, 1]), ring)
    return Weights(aligned(steps, float), _ZERO_AND_ONE_IN_LANES, aligned(ring))


def _limbs(rows: list[list[Any]], width: int) -> np.ndarray:
    """The digits of whole numbers in base 2^16, from the lowest. Short rows are padded with zeros."""
    length = 2 * (max(max(row) for row in rows).bit_length() // 16 + 1)
    digits = (b"".join(int(whole).to_bytes(length, "little") for whole in row) for row in rows)
    padded = b"".join(row.ljust(width * length, b"\0") for row in digits)
    return np.frombuffer(padded, "<u2").reshape(len(rows), width, -1)


@kernel()
def _reduce(limbs: np.ndarray, primes: np.ndarray, steps: np.ndarray) -> None:
    """Set the steps, which start at zero, to their residues between −p/2 and p/2 for each prime p.

    ``limbs`` has the steps' numerators, and each row's denominator in the place of the events of size 0.
    """
    levels, width, length = limbs.shape
    powers, products = np.empty((length, len(primes)), np.uint32), np.empty(levels + 1, np.int64)
    for lane in range(len(primes)):
        power = 1
        for limb in range(length):
            powers[limb, lane], power = power, (power << 16) % primes[lane]
    for m in range(levels):
        for k in range(min(m + 1, width)):
            sums = steps[m, k]
            for first in range(0, length, _LIMBS_AT_ONCE):
                for limb in range(first, min(first + _LIMBS_AT_ONCE, length)):
                    digit, row = np.int64(limbs[m, k, limb]), powers[limb]
                    for lane in range(len(primes)):
                        sums[lane] += digit * np.int64(row[lane])
                for lane in range(len(primes)):
                    sums[lane] %= primes[lane]
    for lane in range(len(primes)):
        # The inverses of all the denominators follow from that of their product.
        prime, products[0] = primes[lane], 1
        for m in range(levels):
            products[m + 1] = products[m] * steps[m, 0, lane] % prime
        rest = _inverse(products[levels], prime)
        for m in range(levels - 1, -1, -1):
            inverse, rest = rest * products[m] % prime, rest * steps[m, 0, lane] % prime
            for k in range(1, min(m + 1, width)):
                steps[m, k, lane] = (steps[m, k, lane] * inverse + prime // 2) % prime - prime // 2


@kernel()
def _inverse(value: int, prime: int) -> int:
    """By Fermat's little theorem, the inverse is the power p − 2."""
    result, exponent = 1, prime - 2
    while exponent:
        result = result * value % prime if exponent & 1 else result
        value, exponent = value * value % prime, exponent >> 1
    return result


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


@lru_cache(8)  # Loci, rootings and parameters of one size take the same primes.
def _units(primes: tuple[int, ...]) -> tuple[Any, np.ndarray]:
    """The product of the primes, and for each a number that leaves it the remainder 1 and the others 0."""
    product = math.prod(primes)
    others = [product // prime for prime in primes]
    units = [other * pow(other % prime, -1, prime) for other, prime in zip(others, primes, strict=True)]
    return flint.fmpz(product), np.array(units, object)


def _combine(primes: list[int], residues: np.ndarray) -> tuple[Any, np.ndarray]:
    """The product of the primes, and the numbers below it that leave these residues, by prime and sample."""
    if len(primes) <= ORDER or residues.size <= _COMBINED_AT_ONCE:
        product, units = _units(tuple(primes))
        return product, units @ residues.astype(object) % product
    half = len(primes) // 2
    first, low = _combine(primes[:half], residues[:half])
    second, high = _combine(primes[half:], residues[half:])
    return first * second, low + (high - low) * pow(first, -1, second) % second * first
