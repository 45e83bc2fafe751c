"""The bounds of Mossel and Roch (2010) on the probability that GLASS succeeds."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import flint

from exactgt.arithmetic import Numbers, evaluate, value_text
from exactgt.errors import InputError
from exactgt.glass.reading.species_trees import as_species_tree
from exactgt.glass.theory.exact import real_arithmetic
from exactgt.glass.trees.species import MAX_LOCI, SpeciesTree, exact_number
from exactgt.runtime.choices import checked_count

_FLOAT_DIGITS = 17


@dataclass(frozen=True)
class Bounds:
    """Bounds on the probability of success, for any number of alleles. One that does not apply is None.

    There are n species and k loci. μ is the shortest branch in coalescent units, m the shortest in time,
    and Λ = 1 - 2δ/m, which is 1 without noise.
    """

    lower_bound: Any = None
    """Proposition 2: (1 - exp(-kμΛ))^(n-1)."""
    inner_branch_bound: Any = None
    """The product over inner branches of 1 - exp(-kτ(1 - 2δ/t)), which is never less."""
    proposition_3_bound: Any = None
    """1 - (n-1) exp(-kμ), without noise."""
    proposition_6_bound: Any = None
    """1 - (n-1) exp(-kμΛ), if δ < m/2."""
    upper_bound: Any = None
    """Proposition 4: 1 - q^k."""
    saturation_constant: Any = None
    """That q."""
    section_7_bound: Any = None
    """With unequal mutation rates, a bound on the chance that every least distance is within m′/4."""

    def to_dict(self, digits: int | None = None) -> dict[str, Any]:
        return {name: json_number(value, digits) for name, value in asdict(self).items()}


def json_number(value: Any, digits: int | None) -> Any:
    """Floats stay numbers. Arbitrary precision becomes text, which keeps its digits."""
    return value if value is None or isinstance(value, float) else value_text(value, digits)


def bounds(
    species_tree: SpeciesTree | str | Path,
    loci: int,
    *,
    noise: Any = 0,
    arithmetic: str = "float",
    digits: int | None = None,
) -> Bounds:
    """Bound the probability that GLASS is right when every time it gets is off by at most ``noise``.

    >>> round(bounds("((A:1,B:1):0.1,C:1.1);", 30).lower_bound, 6)
    0.902905
    """
    tree, loci = as_species_tree(species_tree), checked_count(loci, "loci", 1, MAX_LOCI)
    return bounds_by_loci(tree, [loci], noise, real_arithmetic(arithmetic, digits), digits)[0]


def bounds_by_loci(
    tree: SpeciesTree, stages: Sequence[int], noise: Any, arithmetic: str, digits: int | None
) -> list[Bounds]:
    """The bounds at several numbers of loci, which share what depends on the tree alone."""
    delta, splits = tree.noise_in_time(noise), len(tree.names) - 1
    rate, inner_rates = decay_rate(tree, delta), _inner_decay_rates(tree, delta)
    misses = _quarter_misses(tree, tree.noise_level(noise))

    def algorithm(numbers: Numbers) -> Iterator[dict[str, Any]]:
        constant, zero = _saturation_constant(tree, delta, numbers.number), numbers.number(0)
        inner_balls = list(map(numbers.number, inner_rates or ()))
        miss_balls = [(pairs, numbers.number(decay)) for pairs, decay in misses or ()]
        for loci in stages:
            values = {}
            if misses is not None:
                union = 1 - sum(pairs * (-loci * decay).exp() for pairs, decay in miss_balls)
                values["section_7_bound"] = zero if union < 0 else union
            if tree.has_clock or not delta:  # The other bounds need the noise as a time.
                values |= {"saturation_constant": constant, "upper_bound": 1 - constant**loci}
                if inner_rates is not None:
                    chances = (-(-loci * decay).expm1() for decay in inner_balls)
                    values["inner_branch_bound"] = math.prod(chances, start=numbers.number(1))
                if rate is not None:
                    exponent = numbers.number(-loci * rate)
                    values["lower_bound"], union = (-exponent.expm1()) ** splits, 1 - splits * exponent.exp()
                    values["proposition_6_bound"] = zero if union < 0 else union
                    if not delta:
                        values["proposition_3_bound"] = values["proposition_6_bound"]
            yield values

    in_floats = arithmetic == "float"
    rows = evaluate(lambda balls: list(algorithm(balls)), "mp", digits=_FLOAT_DIGITS if in_floats else digits)
    return [Bounds(**{name: float(x) if in_floats else x for name, x in row.items()}) for row in rows]


def decay_rate(tree: SpeciesTree, noise: Fraction) -> Fraction | None:
    """μΛ, or None if δ ≥ m/2, which is outside Proposition 6."""
    shortest, mu = min(tree.lengths[: tree.root]), min(tree.coalescent_lengths)
    if not noise:
        return mu
    return mu * (1 - 2 * noise / shortest) if 2 * noise < shortest else None


def loci_by_bound(tree: SpeciesTree, epsilon: Fraction, noise: Fraction) -> int | None:
    """The k of Propositions 3 and 6, ln((n-1)/ε) / μΛ, rounded up."""
    if not (rate := decay_rate(tree, noise)):
        return None
    return max(1, math.ceil(Fraction(math.log(len(tree.names) - 1) - math.log(epsilon)) / rate))


def loci_by_inner_bound(tree: SpeciesTree, epsilon: Fraction, noise: Fraction) -> int | None:
    """The fewest loci for which the inner-branch bound reaches 1 - ε."""
    rates = _inner_decay_rates(tree, noise)
    if rates is None or 0 in rates:
        return None
    wanted, exponents = math.log1p(-epsilon), list(map(float, rates))

    def suffice(loci: int) -> bool:
        misses = (loci * exponent for exponent in exponents)
        return wanted <= sum(
            math.log1p(-math.exp(-x)) if x > 1 else math.log(-math.expm1(-x)) for x in misses
        )

    return fewest_loci(suffice, MAX_LOCI)


def loci_by_section_7(tree: SpeciesTree, epsilon: Fraction, noise: Fraction) -> int | None:
    """The fewest loci for which the bound with unequal rates reaches 1 - ε."""
    if (misses := _quarter_misses(tree, noise)) is None:
        return None
    return fewest_loci(
        lambda loci: sum(n * math.exp(-loci * decay) for n, decay in misses) <= epsilon, MAX_LOCI
    )


def _quarter_misses(tree: SpeciesTree, noise: Fraction) -> list[tuple[int, Fraction]] | None:
    """For each inner node, the pairs of species that it parts, and the x with which each misses as exp(-kx).

    A pair's least distance is within m′/4 if it coalesces, at some locus, less than m′/8 - δ above the node
    in molecular length. It is None with a clock, or if the noise leaves no room.
    """
    room = min(tree.molecular_lengths) / 8 - noise
    if tree.has_clock or room <= 0:
        return None
    sizes = [end - first for first, end in tree.tree.spans]
    return [
        (sizes[pair[0]] * sizes[pair[1]], room / (tree.rates[node] * tree.sizes[node]))
        for node, pair in enumerate(tree.children)
        if pair
    ]


def fewest_loci(suffice: Callable[[int], bool], most: int) -> int | None:
    """Double, then bisect, so that no number much above the answer is tried."""
    too_few, enough = 0, 1
    while not suffice(enough):
        if enough == most:
            return None
        too_few, enough = enough, min(2 * enough, most)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if suffice(middle) else (middle, enough)
    return enough


def error_rate(epsilon: Any) -> Fraction:
    level = exact_number(epsilon, "epsilon", positive=True)
    if float(level) >= 1:
        raise InputError(f"epsilon is the chance of a wrong tree, so it must be below 1, not {epsilon}")
    return level


def _inner_decay_rates(tree: SpeciesTree, noise: Fraction) -> list[Fraction] | None:
    rates = [(tree.lengths[node] - 2 * noise) / tree.sizes[node] for node in tree.inner_branches]
    return None if noise and any(rate <= 0 for rate in rates) else rates


def _saturation_constant(tree: SpeciesTree, noise: Fraction, number: Callable[[Any], Any]) -> Any:
    """The chance that a locus misleads GLASS about one inner branch, however many alleles it has.

    Each of the three branches around it passes on one lineage, the two below do not meet in it, a wrong
    pair meets first, and the right pair waits another 2δ.
    """
    lengths = tree.coalescent_lengths
    single = {length: _one_lineage_left(number(length)) for length in set(lengths)}
    best = number(0)
    for node in tree.inner_branches:
        around = (*tree.children[node], sum(tree.children[tree.parents[node]]) - node)
        chance = number(-lengths[node]).exp() * math.prod(single[lengths[branch]] for branch in around)
        best = max(best, chance, key=flint.arb.mid)
    return best * number(-2 * noise / min(tree.sizes[len(tree.names) :])).exp() * 2 / 3


def _one_lineage_left(time: Any) -> Any:
    """The chance that infinitely many lineages have become one: Π (1 - exp(-jt))³, by Jacobi's identity."""
    if time == 0:
        return time
    eta = flint.acb(0, time / (2 * flint.arb.pi())).modular_eta().real
    return (eta * (time / 24).exp()) ** 3
