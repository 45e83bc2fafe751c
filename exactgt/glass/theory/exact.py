"""The exact probability that GLASS returns the species tree."""

import math
from pathlib import Path
from typing import Any

import flint

from exactgt.arithmetic import DEFAULT_DIGITS, Balls, Numbers, checked_arithmetic, evaluate
from exactgt.errors import InputError
from exactgt.glass.reading.species_trees import as_species_tree
from exactgt.glass.theory.cluster_chain import ClusterChain
from exactgt.glass.theory.three_species import ThreeSpecies
from exactgt.glass.trees.species import MAX_LOCI, Alleles, SpeciesTree
from exactgt.runtime.choices import checked_count
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits

_FLOAT_BITS = 56  # A float has 53, and three more keep truncation below its rounding.
_ENGINES: dict[str, Any] = {"cluster chain": ClusterChain, "three species": ThreeSpecies}
_FREE = Cost("inner-branch bound", 0, 0, Work())


@obeys_max_time
def exact_probability(
    species_tree: SpeciesTree | str | Path,
    loci: int,
    *,
    alleles: Alleles = 1,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> Any:
    """The probability that GLASS, given the true coalescence times at ``loci`` loci, finds the topology.

    Returns a float, or with ``arithmetic="mp"`` an mpmath number whose digits are certain. Raises
    TooLargeError before starting on a job that would pass the limits.

    >>> round(exact_probability("((A:0.2,B:0.2):0.1,C:0.3);", 2, alleles=3), 12)
    0.779063015527
    """
    tree, arithmetic = as_species_tree(species_tree), real_arithmetic(arithmetic, digits)
    cost = exact_cost(tree, loci, alleles=alleles, arithmetic=arithmetic, digits=digits)
    Limits.of(max_memory, max_time).require(cost, "Use fewer loci or alleles, or the simulated probability.")

    def algorithm(numbers: Numbers) -> Any:
        if cost is _FREE:
            return numbers.number(1)
        bits = _branch_bits(tree, numbers.bits if isinstance(numbers, Balls) else _FLOAT_BITS)
        value = _ENGINES[cost.method](tree, int(loci), tree.sample_sizes(alleles), bits).probability(numbers)
        if isinstance(numbers, Balls):
            return value + flint.arb(0, tree.root * flint.arb(2) ** -bits)
        return min(value, 1.0)

    return evaluate(algorithm, arithmetic, digits=digits)


def exact_cost(
    species_tree: SpeciesTree | str | Path,
    loci: int,
    *,
    alleles: Alleles = 1,
    arithmetic: str = "float",
    digits: int | None = None,
) -> Cost:
    """The states, memory and time that ``exact_probability`` needs, found without doing the work."""
    tree, loci = as_species_tree(species_tree), checked_count(loci, "loci", 1, MAX_LOCI)
    sample, in_balls = tree.sample_sizes(alleles), real_arithmetic(arithmetic, digits) == "mp"
    bits = _FLOAT_BITS + in_balls * math.ceil((digits or DEFAULT_DIGITS) * math.log2(10))
    # GLASS fails with probability under exp(-kτ) for each inner branch, which may be below the last digit.
    certain = bits * math.log(2) + math.log(len(sample))
    if all(loci * tree.coalescent_lengths[node] > certain for node in tree.inner_branches):
        return _FREE
    engines = _ENGINES.values() if len(sample) == 3 else [ClusterChain]
    costs = (engine(tree, loci, sample, _branch_bits(tree, bits)).cost(in_balls) for engine in engines)
    return min(costs, key=lambda cost: cost.seconds)


def real_arithmetic(arithmetic: str, digits: int | None) -> str:
    arithmetic = checked_arithmetic(arithmetic, digits)
    if arithmetic not in ("float", "mp"):
        raise InputError(f"GLASS's probabilities hold exponentials, so use float or mp, not {arithmetic}")
    return arithmetic


def _branch_bits(tree: SpeciesTree, bits: int) -> int:
    """Errors on branches are absolute, and even a guess succeeds with a probability above n^(-2n)."""
    species = len(tree.names)
    return bits + math.ceil(2 * species * math.log2(species))
