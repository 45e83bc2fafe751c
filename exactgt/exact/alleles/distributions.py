"""Whole distributions for a sample size."""

from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers, mutation_rate
from exactgt.coalescent import Coalescent
from exactgt.coalescent.allele_mutations import MutationMatrix
from exactgt.coalescent.problem import Problem, Work
from exactgt.coalescent.recursions import allele_number_probabilities
from exactgt.exact.alleles.finite import FiniteAlleles
from exactgt.exact.alleles.partitions import all_partitions


def allele_distribution(
    n: int,
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    matrix: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> dict[tuple[int, ...], Any]:
    """The probability of every partition of n, or with a ``matrix`` of all counts of its recurrent alleles.

    >>> allele_distribution(2, theta=1, arithmetic="rational")
    {(2,): Fraction(1, 2), (1, 1): Fraction(1, 2)}
    """
    problem = Problem.of(n, model, arithmetic, digits, max_memory, max_time)
    r = mutation_rate(theta, rate, symbolic=problem.arithmetic == "symbolic")
    if matrix is None:
        return all_partitions(problem, r)
    matrix = MutationMatrix.of(matrix)
    recursion, samples = (
        FiniteAlleles(problem, matrix.without_transients(), r, listed=True),
        list[tuple[int, ...]](),
    )

    def algorithm(numbers: Numbers) -> Any:
        states, probabilities = recursion.solve(numbers)
        counts = np.zeros((len(matrix), states.shape[1]), int)
        counts[list(matrix.recurrent)] = states
        order = np.lexsort(-counts[::-1])
        samples[:] = map(tuple, counts.T[order].tolist())
        return probabilities[order]

    probabilities = problem.run(algorithm, recursion.work(), r)
    return dict(zip(samples, probabilities, strict=True))


def allele_number_distribution(
    n: int,
    model: Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    arithmetic: str = "float",
    digits: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
) -> dict[int, Any]:
    """The probability that n sequences show 1, ..., n alleles under infinite alleles.

    >>> allele_number_distribution(3, theta=1, arithmetic="rational")
    {1: Fraction(1, 3), 2: Fraction(1, 2), 3: Fraction(1, 6)}
    """
    problem = Problem.of(n, model, arithmetic, digits, max_memory, max_time)
    r = mutation_rate(theta, rate, symbolic=problem.arithmetic == "symbolic")

    def algorithm(numbers: Numbers) -> Any:
        return allele_number_probabilities(problem.jumps(numbers), problem.n, numbers.number(r), numbers)

    work = Work(
        2 * problem.n**2, problem.n * (problem.rate_count / 3 + problem.n), problem.n, problem.n, 6e-10
    )
    return dict(enumerate(problem.run(algorithm, work, r), 1))
