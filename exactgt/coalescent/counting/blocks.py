"""The block-counting process (Birkner and Blath 2008, section 7.1) and the statistics that follow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np

from exactgt.arithmetic import Numbers, Parameter, as_parameter, is_symbolic
from exactgt.coalescent.counting import recursions, recursions_in_time
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.counting.evaluation import Evaluation, RecursionSize
from exactgt.coalescent.families import Beta
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.coalescent.timing import TimeGrid
from exactgt.errors import InputError
from exactgt.genetree.rooted import MAX_SAMPLE_SIZE
from exactgt.runtime.choices import checked_count

_FLOATS_AN_ENTRY = 100  # A dict entry with its pair of indices, and its text when printed.
# For each number of lineages and point of time, the operator that waits holds this many numbers, and costs
# this many terms to build.
_OPERATOR_NUMBERS, _OPERATOR_TERMS = 40, 400
_SITE_TERMS = 60  # Scaling, adding and waiting for one number of sites, at one point of time.


@dataclass(frozen=True)
class TimeReversal:
    """Proposition 1: the number of lineages from the root to the leaves."""

    start: dict[int, Any]
    """The probability g(n,k) q(k,1) that the root has k children."""
    rates: dict[tuple[int, int], Any]
    """The rate g(n,i) q(i,j) / g(n,j) from j up to i lineages, at (j, i), for each j that can be visited."""
    end_rate: Any
    """The rate at which the process stops once it has n lineages."""


class BlockCounting:
    """The number of ancestors of n sequences, as a Markov chain in coalescent time.

    Results are floats, Fractions, mpmath numbers or sympy expressions, as ``arithmetic`` says. In float
    arithmetic, a value too small for a float is an mpmath number. With a size history, ``rates`` are those
    at the present size, and ``error`` is the largest relative error so far from integrating over time.

    >>> blocks = BlockCounting(3, "kingman", arithmetic="rational")
    >>> blocks.mean_tree_length(), blocks.expected_spectrum(theta=1)
    (Fraction(3, 1), [Fraction(1, 1), Fraction(1, 2)])
    """

    def __init__(
        self,
        n: int,
        model: Model | Coalescent | str | None = None,
        *,
        arithmetic: str = "float",
        digits: int | None = None,
        max_memory: float | str | None = None,
        max_time: float | str | None = None,
        **sizes: Unpack[SizeOptions],
    ) -> None:
        self.n = checked_count(n, "the sample size", 2, MAX_SAMPLE_SIZE)
        self.evaluation = Evaluation.of(arithmetic, digits, max_memory, max_time)
        self._model = Model.template(model, **sizes)
        self._chain = LineageChain(n, self._model).with_rate(None)
        self.model, self.sizes, self.arithmetic = (
            self._model.measure,
            self._model.sizes,
            self.evaluation.arithmetic,
        )
        self.error = 0.0
        self._known: dict[Any, Any] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed in reading the size history."""
        return self._model.notes

    def __repr__(self) -> str:
        return f"BlockCounting({self.n}, {self._model.name!r}, arithmetic={self.arithmetic!r})"

    def rates(self) -> dict[tuple[int, int], Any]:
        """q(i,j) = C(i,k) λ(i,k), the rate from i down to j = i − k + 1 lineages. Zeros are left out."""
        return self._by_jump(lambda numbers, jumps, i, j: jumps[i, i - j + 1])

    def jump_probabilities(self) -> dict[tuple[int, int], Any]:
        """Equation (41): the probability p(i,j) that the next merger leaves j of i lineages."""
        return self._by_jump(lambda numbers, jumps, i, j: jumps[i, i - j + 1] / jumps.sum(axis=1)[i])

    def green(self) -> dict[int, Any]:
        """Equation (42): g(n,m), the mean time spent with m lineages, for m = 2, ..., n."""
        return dict(enumerate(self._from_times(lambda numbers, times: times[2:]), 2))

    def time_reversal(self) -> TimeReversal:
        """The start, the jump rates and the final rate of the reversed process."""
        if not self._chain.is_constant:
            raise InputError("Proposition 1 reverses the chain only for a population of constant size")

        def reversed_rates(numbers: Numbers, jumps: Any, i: np.ndarray, j: np.ndarray) -> Any:
            times = self._remembered(recursions.holding_times, numbers)
            times[1] = numbers.number(1)  # Then the rates out of 1 are the starting distribution.
            flows = times[i] * jumps[i, i - j + 1]
            times[unvisited] = numbers.number(1)
            return flows / times[j]

        unvisited = np.array([m for m, time in self.green().items() if time == 0], int)
        rates = self._by_jump(reversed_rates)
        return TimeReversal(
            {i: value for (i, j), value in rates.items() if j == 1},
            {(j, i): rates[i, j] for i, j in sorted(rates, key=lambda pair: pair[::-1]) if j > 1},
            self._from_times(lambda numbers, times: numbers.array([1]) / times[-1])[0],
        )

    def mean_tmrca(self) -> Any:
        """Σ g(n,m), the mean time to the most recent common ancestor."""
        return self._from_times(lambda numbers, times: times[None].sum(axis=1))[0]

    def mean_tree_length(self) -> Any:
        """Σ m g(n,m), the mean total length of the branches."""
        return self._from_times(lambda numbers, times: _length(times))[0]

    def mean_segregating_sites(self, *, theta: Any = None, rate: Any = None) -> Any:
        """r times the mean tree length."""
        r = self._mutation_rate(theta, rate)
        return self._from_times(lambda numbers, times: _length(times) * numbers.number(r), r)[0]

    def watterson_rate(self, sites: Any) -> Any:
        """The unbiased estimate of r (not of θ = 2r): the segregating sites over the mean tree length."""
        s = as_parameter(sites, "the number of segregating sites")
        if not is_symbolic(s) and s < 0:
            raise InputError(f"the number of segregating sites must not be negative, but it is {sites}")
        return self._from_times(lambda numbers, times: numbers.array([s]) / _length(times), s)[0]

    def segregating_sites(self, max_sites: int, *, theta: Any = None, rate: Any = None) -> list[Any]:
        """P(S = s) for s = 0, ..., ``max_sites``, where S is the number of segregating sites."""
        n, chain = self.n, self._chain.with_rate(self._mutation_rate(theta, rate))
        most = checked_count(max_sites, "the number of sites", 0, MAX_SAMPLE_SIZE)
        held = (recursions.last_row(chain) + 10) * (most + 1)
        if not chain.is_constant:
            terms = (most + 1) * (chain.rate_count / 2 + _SITE_TERMS * n)
            size = RecursionSize(held, terms, 1, 100 * (n + most), "vector_product_term")
            algorithm = partial(recursions_in_time.site_probabilities, chain, most)
            chances, error = self.evaluation.integrate(algorithm, chain, size, most)
            self.error = max(self.error, error)
            return chances
        doublings = most.bit_length()
        terms = (most + 1) * (chain.rate_count / 2 + n * doublings)
        size = RecursionSize(held, terms, n * (most / 2 + 1), n * (1 + doublings / 4), "vector_product_term")
        return self.evaluation.run(
            lambda numbers: recursions.site_probabilities(chain, most, numbers), chain, size
        )

    def branch_lengths(self, *, folded: bool = False) -> list[Any]:
        """The mean length of the branches above i = 1, ..., n−1 leaves; folded, above i or n − i."""
        return self.expected_spectrum(rate=1, folded=folded)

    def expected_spectrum(self, *, theta: Any = None, rate: Any = None, folded: bool = False) -> list[Any]:
        """The mean number of sites with i = 1, ..., n−1 derived alleles; folded, with i minor alleles."""
        n, r = self.n, self._mutation_rate(theta, rate)
        chain, is_kingman = self._chain, self.model.is_kingman

        def scaled(numbers: Numbers, lengths: Any) -> Any:
            if folded:
                lengths[: (n - 1) // 2] += lengths[: n // 2 - 1 : -1][: (n - 1) // 2]
            return lengths[: n // 2 if folded else n] * numbers.number(r)

        def at_constant_size(numbers: Numbers) -> Any:
            if is_kingman:  # Fu (1995)
                return scaled(numbers, numbers.array([2]) / chain.pair_rate(numbers) / np.arange(1, n))
            return scaled(numbers, self._remembered(recursions.branch_lengths, numbers))

        if chain.is_constant:
            cubic = RecursionSize(2 * n**2, n**3 * 2 / 3, self._degree, 3 * n, "matrix_product_term")
            return self.evaluation.run(
                at_constant_size, chain, RecursionSize(5 * n, n, 1) if is_kingman else cubic, r
            )
        if is_kingman:
            size = RecursionSize(_OPERATOR_NUMBERS * n, n * (_OPERATOR_TERMS + n / 20), 1, 10 * n)
            return self._integrated(recursions_in_time.kingman_branch_lengths, size, scaled)
        # Only one panel is held at a time.
        terms = n**3 / 3 + _OPERATOR_TERMS * n
        size = RecursionSize(n**2 / 4, terms, 1, 50 * n, "matrix_product_term")
        return self._integrated(recursions_in_time.branch_lengths, size, scaled)

    @property
    def _degree(self) -> float:
        """Without mutations, the total rates of Kingman and Beta share factors, so fractions stay short."""
        short = isinstance(self.model, Beta) and not is_symbolic(self.model.alpha)
        return self.n**0.5 if self.model.is_kingman else min(self.n, 10) if short else self.n

    def _mutation_rate(self, theta: Any, rate: Any) -> Parameter:
        return Model.of(self._model, theta=theta, rate=rate, symbolic=self.evaluation.is_symbolic).rate

    def _remembered(self, recursion: Callable[[LineageChain, Any], Any], context: Numbers | TimeGrid) -> Any:
        """A recursion's result is kept for later calls, unless their symbols could differ."""
        numbers, points = (
            (context.numbers, len(context.speeds)) if isinstance(context, TimeGrid) else (context, 0)
        )
        key = recursion, numbers.name, getattr(numbers, "bits", None), points
        if key not in self._known or self.evaluation.is_symbolic:
            self._known[key] = recursion(self._chain, context)
        return self._known[key].copy()

    def _from_times(self, select: Callable[[Numbers, Any], Any], *parameters: Parameter) -> list[Any]:
        if not self._chain.is_constant:
            terms = self._chain.rate_count / 2 + _OPERATOR_TERMS * self.n
            size = RecursionSize(_OPERATOR_NUMBERS * self.n, terms, 1, 10 * self.n)
            return self._integrated(recursions_in_time.holding_times, size, select)

        def algorithm(numbers: Numbers) -> Any:
            return select(numbers, self._remembered(recursions.holding_times, numbers))

        steps = 1 if self._chain.merges_only_pairs else self.n
        size = RecursionSize(6 * self.n, self._chain.rate_count / 2, self._degree, steps, reads_rows=True)
        return self.evaluation.run(algorithm, self._chain, size, *parameters)

    def _integrated(
        self,
        recursion: Callable[[LineageChain, TimeGrid], Any],
        size: RecursionSize,
        then: Callable[[Numbers, Any], Any],
    ) -> list[Any]:
        """Mean times under a changing size. Each is like the chance of a history with one mutation."""
        algorithm = partial(self._remembered, recursion)
        values, error = self.evaluation.integrate(algorithm, self._chain, size, 1, then)
        self.error = max(self.error, error)
        return values

    def _by_jump(self, select: Callable[..., Any]) -> dict[tuple[int, int], Any]:
        """Evaluate something for every jump from i to j lineages, and keep what is not zero."""
        pairs: list[tuple[int, int]] = []

        def algorithm(numbers: Numbers) -> Any:
            reach = self._chain.largest_merger
            pairs[:] = [(i, j) for i in range(2, self.n + 1) for j in range(max(i - reach + 1, 1), i)]
            return select(numbers, self._chain.jumps(numbers), *np.array(pairs).T)

        entries = self._chain.rate_count / 2
        held = entries * (_FLOATS_AN_ENTRY if self.arithmetic == "float" else 3)
        values = self.evaluation.run(
            algorithm, self._chain, RecursionSize(held, 3 * entries, self._degree, self.n + entries / 10)
        )
        return {pair: value for pair, value in zip(pairs, values, strict=True) if value != 0}


def _length(times: Any) -> Any:
    return (times * np.arange(len(times)))[None].sum(axis=1)
