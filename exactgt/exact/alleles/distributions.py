"""Whole distributions for a sample size."""

from functools import partial
from typing import Any, Unpack

import numpy as np

from exactgt.arithmetic import Floats, Numbers
from exactgt.coalescent import Coalescent
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.counting import recursions, recursions_in_time
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import Evaluation, RecursionSize
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.exact.alleles.changing_size import (
    count_states,
    count_states_size,
    partition_states,
    size_in_time,
)
from exactgt.exact.alleles.finite import FiniteAlleles
from exactgt.exact.alleles.levels import levels
from exactgt.exact.alleles.partitions import (
    all_partitions,
    moves_a_state,
    partition_count,
    partitions_of,
    symmetries,
)
from exactgt.exact.alleles.results import AlleleDistribution
from exactgt.runtime.deadline import obeys_max_time


@obeys_max_time
def allele_distribution(
    n: int,
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    matrix: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> AlleleDistribution[tuple[int, ...]]:
    """The probability of every partition of n, or with a ``matrix`` of all counts of its recurrent alleles.

    >>> allele_distribution(2, theta=1, arithmetic="rational")
    {(2,): Fraction(1, 2), (1, 1): Fraction(1, 2)}
    """
    evaluation = Evaluation.of(arithmetic, digits, max_memory, max_time)
    chain = LineageChain(n, Model.of(model, theta=theta, rate=rate, symbolic=evaluation.is_symbolic, **sizes))
    if not chain.is_constant:
        return _in_time(chain, None if matrix is None else MutationMatrix.of(matrix), evaluation)
    if matrix is None:
        return AlleleDistribution(all_partitions(chain, evaluation), chain, evaluation)
    matrix = MutationMatrix.of(matrix)
    recursion = FiniteAlleles(chain, matrix.without_transients(), evaluation, listed=True)
    samples: list[tuple[int, ...]] = []

    def algorithm(numbers: Numbers) -> Any:
        states, probabilities = recursion.solve(numbers)
        samples[:], order = _falling_samples(states, matrix)
        return probabilities[order]

    probabilities = evaluation.run(algorithm, chain, recursion.size())
    return AlleleDistribution(zip(samples, probabilities, strict=True), chain, evaluation)


def _falling_samples(states: np.ndarray, matrix: MutationMatrix) -> tuple[list[tuple[int, ...]], np.ndarray]:
    """The counts of all alleles, from columns of the recurrent ones' counts, and the order that they take."""
    counts = np.zeros((len(matrix), states.shape[1]), int)
    counts[list(matrix.recurrent)] = states
    order = np.lexsort(-counts[::-1])
    return list(map(tuple, counts.T[order].tolist())), order


def _in_time(
    chain: LineageChain, matrix: MutationMatrix | None, evaluation: Evaluation
) -> AlleleDistribution[tuple[int, ...]]:
    n = chain.n
    if matrix is None:
        size = size_in_time(chain, partition_count(n) * n**0.5, moves_a_state(chain, [n]))
        evaluation.require(chain, size, Floats())
        samples = list(partitions_of(n, n))
        states, divisors = partition_states(chain, samples), list(map(symmetries, samples))
    else:
        recurrent = matrix.without_transients()
        size = count_states_size(chain, recurrent)
        evaluation.require(chain, size, Floats())
        *_, top = levels(len(recurrent), n)
        samples, order = _falling_samples(top.counts, matrix)
        states = count_states(chain, list(map(tuple, top.counts.T[order].tolist())), recurrent)
        divisors = [1] * len(samples)
    chances, error = evaluation.integrate(
        states.solve, states.chain, size, n, lambda numbers, values: values / numbers.array(divisors)
    )
    return AlleleDistribution(zip(samples, chances, strict=True), chain, evaluation, error)


@obeys_max_time
def allele_number_distribution(
    n: int,
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> AlleleDistribution[int]:
    """The probability that n sequences show 1, ..., n alleles under infinite alleles.

    >>> allele_number_distribution(3, theta=1, arithmetic="rational")
    {1: Fraction(1, 3), 2: Fraction(1, 2), 3: Fraction(1, 6)}
    """
    evaluation = Evaluation.of(arithmetic, digits, max_memory, max_time)
    chain = LineageChain(n, Model.of(model, theta=theta, rate=rate, symbolic=evaluation.is_symbolic, **sizes))
    n = chain.n
    held, terms, error = (recursions.last_row(chain) + 5) * n, n * chain.rate_count / 3, 0.0
    if chain.is_constant:
        # With pairs alone a state takes three terms, and far more in the logarithms that its tail will need.
        terms, kind = (
            (1.5 * n**2, "array_term") if chain.merges_only_pairs else (terms, "matrix_product_term")
        )
        size = RecursionSize(2 * held, terms, n, n, kind)
        chances = evaluation.run(partial(recursions.allele_number_probabilities, chain), chain, size)
    else:
        size = RecursionSize(held, terms + 25 * n**2, 1, 60 * n, "vector_product_term")
        algorithm = partial(recursions_in_time.allele_number_probabilities, chain)
        chances, error = evaluation.integrate(algorithm, chain, size, n)
    return AlleleDistribution(enumerate(chances, 1), chain, evaluation, error)
