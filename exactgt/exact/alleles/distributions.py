"""Whole distributions for a sample size."""

from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.coalescent import Coalescent
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.chain import LineageChain
from exactgt.coalescent.evaluation import Evaluation, RecursionSize
from exactgt.coalescent.model import Model
from exactgt.coalescent.recursions import allele_number_probabilities
from exactgt.exact.alleles.finite import FiniteAlleles
from exactgt.exact.alleles.partitions import all_partitions
from exactgt.exact.alleles.results import AlleleDistribution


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
) -> AlleleDistribution[tuple[int, ...]]:
    """The probability of every partition of n, or with a ``matrix`` of all counts of its recurrent alleles.

    >>> allele_distribution(2, theta=1, arithmetic="rational")
    {(2,): Fraction(1, 2), (1, 1): Fraction(1, 2)}
    """
    evaluation = Evaluation.of(arithmetic, digits, max_memory, max_time)
    chain = LineageChain(n, Model.of(model, theta=theta, rate=rate, symbolic=evaluation.is_symbolic))
    if matrix is None:
        return AlleleDistribution(all_partitions(chain, evaluation), chain, evaluation)
    matrix = MutationMatrix.of(matrix)
    recursion = FiniteAlleles(chain, matrix.without_transients(), evaluation, listed=True)
    samples: list[tuple[int, ...]] = []

    def algorithm(numbers: Numbers) -> Any:
        states, probabilities = recursion.solve(numbers)
        counts = np.zeros((len(matrix), states.shape[1]), int)
        counts[list(matrix.recurrent)] = states
        order = np.lexsort(-counts[::-1])
        samples[:] = map(tuple, counts.T[order].tolist())
        return probabilities[order]

    probabilities = evaluation.run(algorithm, chain, recursion.size())
    return AlleleDistribution(zip(samples, probabilities, strict=True), chain, evaluation)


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
) -> AlleleDistribution[int]:
    """The probability that n sequences show 1, ..., n alleles under infinite alleles.

    >>> allele_number_distribution(3, theta=1, arithmetic="rational")
    {1: Fraction(1, 3), 2: Fraction(1, 2), 3: Fraction(1, 6)}
    """
    evaluation = Evaluation.of(arithmetic, digits, max_memory, max_time)
    chain = LineageChain(n, Model.of(model, theta=theta, rate=rate, symbolic=evaluation.is_symbolic))

    def algorithm(numbers: Numbers) -> Any:
        return allele_number_probabilities(chain, numbers)

    size = RecursionSize(
        2 * chain.n**2, chain.n * (chain.rate_count / 3 + chain.n), chain.n, chain.n, "vector_product_term"
    )
    return AlleleDistribution(enumerate(evaluation.run(algorithm, chain, size), 1), chain, evaluation)
