"""The probability of one sample of alleles."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from exactgt.arithmetic import Floats, Numbers
from exactgt.arithmetic.logs import as_numbers, product
from exactgt.coalescent import Coalescent
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import Evaluation, RecursionSize, recursion_cost
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import InputError
from exactgt.exact.alleles.changing_size import (
    AlleleStates,
    count_states,
    count_states_size,
    partition_states,
    size_in_time,
)
from exactgt.exact.alleles.closed_forms import closed_form_size, dirichlet_multinomial, ewens
from exactgt.exact.alleles.finite import FiniteAlleles
from exactgt.exact.alleles.parent_independent import box_probability, box_size
from exactgt.exact.alleles.partition_states import count_within
from exactgt.exact.alleles.partitions import (
    moves_a_state,
    partition_probability,
    partition_size,
    repeats,
    symmetries,
)
from exactgt.exact.alleles.results import AlleleLikelihood
from exactgt.genetree.conventions import checked_convention
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.runtime.choices import checked_count
from exactgt.runtime.costs import Cost
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.limits import Limits

_ADVICE = "Estimate it with --method monte-carlo, or from Python with allele_estimate."
_POINTS_OF_TIME = 200
"""The grids of time for a usual sample have about this many points together."""


class _Method(NamedTuple):
    name: str
    size: RecursionSize
    algorithm: Callable[[Numbers], Any] | AlleleStates
    """A function that gives the probability as a vector of one number, or states to solve in time."""
    divisor: int = 1
    """The states' value is this many times the probability."""
    systems: FiniteAlleles | None = None
    """If there are linear systems, ``size`` leaves them out."""


@obeys_max_time
def allele_likelihood(
    counts: Iterable[int],
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    matrix: Any = None,
    convention: str = "unordered",
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> AlleleLikelihood:
    """The probability of allele counts: under infinite alleles, or with a mutation ``matrix`` finite alleles.

    Mutations fall at rate r = θ/2 on each lineage. ``unordered`` is the probability of the partition, which
    under Kingman's coalescent is Ewens' formula. ``ordered`` is that of the counts with the alleles in a
    random order, equation (26). ``labelled`` is that of one assignment of the alleles to the sequences.
    With a matrix, counts follow its order and may be zero, and ``ordered`` equals ``unordered``.

    >>> allele_likelihood([3, 2, 1, 1], rate=1, arithmetic="rational").probability
    Fraction(1, 6)
    """
    sample = checked_counts(counts, zeros_allowed=matrix is not None)
    evaluation = replace(Evaluation.of(arithmetic, digits, max_memory, max_time), advice=_ADVICE)
    chain = LineageChain(
        sum(sample), Model.of(model, theta=theta, rate=rate, symbolic=evaluation.is_symbolic, **sizes)
    )
    convention = checked_convention(convention)
    parts = sorted(filter(None, sample), reverse=True)
    method = (
        _infinite(chain, parts, evaluation)
        if matrix is None
        else _finite(chain, sample, MutationMatrix.of(matrix), evaluation)
    )

    def in_convention(numbers: Numbers, unordered: Any) -> Any:
        factors = convention_factors(parts, convention, matrix is None, numbers)
        return unordered * product(numbers, *factors) / numbers.number(method.divisor)

    algorithm, error = method.algorithm, 0.0
    if isinstance(algorithm, AlleleStates):
        (probability,), error = evaluation.integrate(
            algorithm.solve, algorithm.chain, method.size, len(parts), in_convention
        )
    else:
        (probability,) = evaluation.run(
            lambda numbers: in_convention(numbers, algorithm(numbers)), chain, method.size
        )
    return AlleleLikelihood(probability, convention, method.name, sample, chain, evaluation, error)


def float_cost(counts: tuple[int, ...], model: Model, matrix: MutationMatrix | None, limits: Limits) -> Cost:
    """What one exact probability in floats costs. Past the limits, it may be only a lower bound."""
    chain, parts, evaluation = LineageChain(sum(counts), model), sorted(counts, reverse=True), Evaluation()
    method = (
        _infinite(chain, parts, evaluation) if matrix is None else _finite(chain, counts, matrix, evaluation)
    )
    points, size = 1 if chain.is_constant else _POINTS_OF_TIME, method.size
    if method.systems and not limits.excess(recursion_cost(chain, size, Floats())):
        size = method.systems.whole_size(Floats())[0]
    return recursion_cost(chain, size.in_time(points, points), Floats())


def require_a_count_for_each_allele(counts: tuple[int, ...], matrix: MutationMatrix) -> None:
    if len(counts) != len(matrix):
        raise InputError(
            f"there are {len(counts)} counts, but the mutation matrix has {len(matrix)} alleles; "
            "give one count for each of its rows, with 0 for an allele not seen"
        )


def checked_counts(counts: Iterable[int], zeros_allowed: bool) -> tuple[int, ...]:
    if isinstance(counts, str) or not isinstance(counts, Iterable):
        raise InputError(f"allele counts are a list of whole numbers such as [3, 2, 1, 1], not {counts!r}")
    sample = tuple(checked_count(count, "an allele's count", 0, MAX_SAMPLE_SIZE) for count in counts)
    if not any(sample):
        raise InputError("the allele counts need at least one sequence")
    if 0 in sample and not zeros_allowed:
        raise InputError(
            "a count of 0 needs a mutation matrix (--matrix); under infinite alleles, leave it out"
        )
    return sample


def convention_factors(
    parts: list[int], convention: str, interchangeable: bool, numbers: Numbers
) -> list[Any]:
    """Ratios whose product is ∏a_j!/ℓ! for ``ordered``, and ∏a_j! ∏n_i!/n! for ``labelled``."""
    if convention == "unordered" or (convention == "ordered" and not interchangeable):
        return []
    equals = as_numbers(np.array(repeats(parts) if interchangeable else [1]), numbers)
    if convention == "ordered":
        return [equals / np.arange(1, len(parts) + 1)]
    within = as_numbers(np.concatenate([np.arange(1, part + 1) for part in parts]), numbers)
    return [equals, within / np.arange(1, sum(parts) + 1)]


def _infinite(chain: LineageChain, parts: list[int], evaluation: Evaluation) -> _Method:
    if not chain.is_constant:
        size = size_in_time(chain, count_within(parts), moves_a_state(chain, parts))
        return _Method("moehle", size, partition_states(chain, [tuple(parts)]), symmetries(parts))
    if chain.model.measure.is_kingman:
        return _Method("ewens", closed_form_size(chain, evaluation.in_floats), partial(ewens, chain, parts))
    return _Method(
        "moehle",
        partition_size(chain, parts, evaluation.in_floats),
        partial(partition_probability, chain, parts),
    )


def _finite(
    chain: LineageChain, counts: tuple[int, ...], matrix: MutationMatrix, evaluation: Evaluation
) -> _Method:
    require_a_count_for_each_allele(counts, matrix)
    seen = sorted(
        (count, frequency) for count, frequency in zip(counts, matrix.stationary, strict=True) if count
    )
    present, frequencies = zip(*seen, strict=True)
    if chain.model.rate == 0 or 0 in frequencies or len(matrix.recurrent) == 1:
        certain = frequencies[0] if len(seen) == 1 else Fraction(0)
        return _Method("stationary", RecursionSize(1, 1, 1), lambda numbers: numbers.array([certain]))
    recurrent = matrix.without_transients()
    if not chain.is_constant:
        sample = tuple(counts[allele] for allele in matrix.recurrent)
        name = "linear-systems" if recurrent.parent_independent_scale is None else "parent-independent"
        return _Method(
            name, count_states_size(chain, recurrent, sample), count_states(chain, [sample], recurrent)
        )
    if (scale := recurrent.parent_independent_scale) is not None:
        arguments = chain.with_rate(scale * chain.model.rate), present, frequencies
        if chain.model.measure.is_kingman:
            return _Method(
                "dirichlet-multinomial",
                closed_form_size(chain, evaluation.in_floats),
                partial(dirichlet_multinomial, *arguments),
            )
        return _Method("parent-independent", box_size(chain, present), partial(box_probability, *arguments))
    recursion = FiniteAlleles(chain, recurrent, evaluation)

    def pick(numbers: Numbers) -> Any:
        states, probabilities = recursion.solve(numbers)
        return probabilities[np.equal(states.T, [counts[allele] for allele in matrix.recurrent]).all(axis=1)]

    return _Method("linear-systems", recursion.size(), pick, systems=recursion)
