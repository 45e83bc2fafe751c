"""The sampling formulas of Kingman's coalescent, as products of small ratios."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from exactgt.arithmetic import Numbers, Parameter
from exactgt.arithmetic.logs import as_numbers, product
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import RecursionSize
from exactgt.exact.alleles.partitions import repeats


def closed_form_size(chain: LineageChain, in_floats: bool) -> RecursionSize:
    """The factors are short, and the last few products are as long as the result.

    So the work is that of some twenty long terms, and of array operations on the n short ones.
    """
    return RecursionSize(6, 20, chain.n, chain.n / (5000 if in_floats else 20))


def _theta(chain: LineageChain, numbers: Numbers) -> Any:
    """θ on the time scale where a pair merges at rate 1."""
    return numbers.number(chain.model.theta) / chain.pair_rate(numbers)


def _rising_ratios(start: Any, count: int, numbers: Numbers) -> Any:
    """The factors of (start)_count / count!, after the first."""
    return (as_numbers(np.arange(1, count), numbers) + start) / np.arange(2, count + 1)


def ewens(chain: LineageChain, parts: Sequence[int], numbers: Numbers) -> Any:
    """n! θ^ℓ / ((θ)_n ∏ j^a_j a_j!), with one θ cancelled."""
    theta, one = _theta(chain, numbers), numbers.array([1])
    ratios = one / (np.array(parts) * repeats(parts))
    ratios[1:] *= theta
    return product(numbers, ratios, one / _rising_ratios(theta, chain.n, numbers))


def dirichlet_multinomial(
    chain: LineageChain,
    counts: Sequence[int],
    frequencies: Sequence[Parameter],
    numbers: Numbers,
) -> Any:
    """n!/(θ)_n ∏ (θ μ_j)_n_j / n_j! for positive counts, with one θ cancelled."""
    theta, stationary = _theta(chain, numbers), numbers.array(frequencies)
    each = [_rising_ratios(stationary[j] * theta, count, numbers) for j, count in enumerate(counts)]
    stationary[1:] *= theta
    return product(numbers, stationary, *each, numbers.array([1]) / _rising_ratios(theta, chain.n, numbers))
