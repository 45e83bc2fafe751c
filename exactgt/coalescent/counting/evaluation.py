"""Running a recursion over the block-counting chain in the user's arithmetic and within the user's limits."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from exactgt.arithmetic import DEFAULT_DIGITS, Balls, Floats, Numbers, Parameter, checked_arithmetic, evaluate
from exactgt.arithmetic.logs import LogFloats, Logs, evaluate_positive
from exactgt.arithmetic.values import FLOAT_DIGITS
from exactgt.coalescent.counting.chain import LineageChain
from exactgt.coalescent.timing import TimeGrid, VaryingTiming
from exactgt.coalescent.timing.radau import midpoints
from exactgt.coalescent.timing.varying import no_closed_form
from exactgt.report import numerical_error_text
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import deadline
from exactgt.runtime.limits import Limits

# The bytes of a Python object around an exact number's digits, and around a ratio of polynomials.
_OBJECT_BYTES, _POLYNOMIAL_BYTES = 100, 500
# While it is built, the table of rates is held up to four times over in floats.
_FLOAT_RATE_BYTES = 32
# In logarithms a term loses its vector lanes, and is this many times slower besides its exponential.
_LOG_SLOWDOWN = 6
# An integral over time usually settles on two or three grids, of which the finest has half as many points
# again as the usual one. Together they have three times as many.
_FINEST_GRID, _ALL_GRIDS = 1.5, 3


@dataclass(frozen=True)
class RecursionSize:
    """How large a recursion is, whatever its arithmetic."""

    states: float
    """The values that it holds at once."""
    terms: float
    """Its multiplications, each with an addition."""
    degree: float
    """How many total rates divide a result, counted with their powers. Exact numbers grow with it."""
    steps: float = 0
    """The turns of a Python loop around a few array operations."""
    float_term: str = "array_term"
    """The kind of work that a term is in floats."""
    reads_rows: bool = False
    """Whether it takes the merger rates from ``jump_rows``, and so may not hold them all."""
    points: float = 1
    """The points of time at which it holds each state."""

    def in_time(self, held: float, worked: float) -> "RecursionSize":
        """From the size at one point of time, that with so many points for each state and each term."""
        return replace(self, points=held, terms=self.terms * worked)

    def on(self, grid: TimeGrid, finest: float = 1, grids: float = 1) -> "RecursionSize":
        """The size on some multiples of a grid. A term counts only in the panels that serve its state."""
        served = grid.order * grid.lineages.sum() / grid.lineages.max()
        return self.in_time(finest * len(grid.speeds), grids * served)


@dataclass(frozen=True)
class Evaluation:
    """The arithmetic and the limits of an exact computation."""

    arithmetic: str = "float"
    digits: int | None = None
    limits: Limits = field(default_factory=Limits)
    advice: str = "Try fewer sequences."
    """What a refusal in floats suggests."""

    @classmethod
    def of(
        cls,
        arithmetic: str = "float",
        digits: int | None = None,
        max_memory: float | str | None = None,
        max_time: float | str | None = None,
    ) -> "Evaluation":
        return cls(checked_arithmetic(arithmetic, digits), digits, Limits.of(max_memory, max_time))

    @property
    def keywords(self) -> dict[str, Any]:
        """The same settings as the public functions take them."""
        return {"arithmetic": self.arithmetic, "digits": self.digits, **self.limits.keywords}

    @property
    def in_floats(self) -> bool:
        return self.arithmetic == "float"

    @property
    def is_symbolic(self) -> bool:
        return self.arithmetic == "symbolic"

    @property
    def shown_digits(self) -> int:
        """The digits to print. A float result that is held as an mpmath number has only a float's."""
        return self.digits or (DEFAULT_DIGITS if self.arithmetic == "mp" else FLOAT_DIGITS)

    def error_text(self, numerical_error: float) -> str | None:
        """How a report gives the error from integrating over time."""
        return numerical_error_text(numerical_error, self.shown_digits if self.arithmetic == "mp" else None)

    def run(
        self,
        algorithm: Callable[[Numbers], Any],
        chain: LineageChain,
        size: RecursionSize,
        *others: Parameter,
    ) -> list[Any]:
        """Evaluate a vector of positive numbers, unless that would pass the limits.

        ``others`` are the parameters of the algorithm that are not the model's.
        """

        def within_limits(numbers: Numbers) -> Any:
            self.require(chain, size, numbers)
            return algorithm(numbers)

        parameters = (*others, *chain.model.parameters)
        with deadline(self.limits.max_time):
            return evaluate_positive(
                within_limits, self.arithmetic, digits=self.digits, parameters=parameters
            )

    def integrate(
        self,
        algorithm: Callable[[TimeGrid], Any],
        chain: LineageChain,
        size: RecursionSize,
        mutations: int,
        then: Callable[[Numbers, Any], Any] = lambda numbers, values: values,
    ) -> tuple[list[Any], float]:
        """Evaluate a vector under a changing size, on finer grids until it settles. Also return its error.

        ``size`` is that at one point of time, and ``mutations`` is the most that a history has. The algorithm
        returns ``wide_numbers``, and ``then`` does whatever no longer depends on time.
        """
        if self.arithmetic not in ("float", "mp"):
            raise no_closed_form(self.arithmetic)
        model, errors = chain.model, []
        timing = VaryingTiming(model.measure, model.rate or 0, model.sizes, max(chain.n, 2))

        def settled(numbers: Numbers) -> Any:
            found: list[Any] = []

            def logs(grid: TimeGrid) -> np.ndarray:
                self.require(chain, size.on(grid), numbers)  # It may be finer than was foreseen.
                found[:] = [values := algorithm(grid)]
                if isinstance(values, Logs):
                    return values.log
                return np.array([value if value.is_zero() else value.log() for value in midpoints(values)])

            self.require(chain, RecursionSize(0, 0, 1), numbers)  # Laying out a grid takes the merger rates.
            self.require(
                chain, size.on(timing.grid(mutations, 0, numbers), _FINEST_GRID, _ALL_GRIDS), numbers
            )
            errors.append(timing.settled(logs, mutations, numbers)[1])
            return then(LogFloats(), found[0]) if self.in_floats else then(numbers, midpoints(found[0]))

        with deadline(self.limits.max_time), np.errstate(all="ignore"):
            values = (
                LogFloats().export(settled(Floats()))
                if self.in_floats
                else evaluate(settled, "mp", digits=self.digits)
            )
        return values, errors[-1]

    def require(self, chain: LineageChain, size: RecursionSize, numbers: Numbers) -> None:
        """Refuse a recursion that is too large."""
        advice = self.advice if self.in_floats else "Float arithmetic goes further."
        self.limits.require(recursion_cost(chain, size, numbers), advice)


def recursion_cost(chain: LineageChain, size: RecursionSize, numbers: Numbers) -> Cost:
    number_bytes, term = _typical_term(chain, size, numbers)
    rate_bytes: float = _FLOAT_RATE_BYTES
    rate = Work(log_rate=1)
    if numbers.name not in ("float", "log"):  # A rate has about a byte for each lineage that can merge.
        rate_bytes = min(number_bytes, _OBJECT_BYTES + chain.largest_merger)
        rate = min(
            term, Work(fraction_term=1, exact_rate_factor=chain.largest_merger), key=lambda w: w.seconds
        )
        if size.float_term == "kernel_term":  # On exact numbers a kernel runs in the interpreter.
            term += Work(interpreted_allele_term=1)
    held_rates = chain.n if size.reads_rows and chain.is_streamed(numbers) else chain.rate_count
    rates = chain.n if chain.merges_only_pairs else chain.rate_count / 2
    return Cost(
        "recursion",
        size.states,
        size.states * size.points * number_bytes + held_rates * rate_bytes,
        size.terms * term + Work(array_step=size.steps) + rates * rate,
    )


def _typical_term(chain: LineageChain, size: RecursionSize, numbers: Numbers) -> tuple[float, Work]:
    """The bytes of a typical number, and the work of a term on such numbers."""
    if numbers.name == "float":
        return 8, Work(**{size.float_term: 1})
    if numbers.name == "log":
        # Two matrices are multiplied in scaled floats, with an exponential for every few dozen terms.
        if size.float_term == "matrix_product_term":
            return 24, Work(log_term=1 / 16, matrix_product_term=1)
        return 16, Work(log_term=1, **{size.float_term: _LOG_SLOWDOWN})
    if isinstance(numbers, Balls):
        return _OBJECT_BYTES + numbers.bits / 8, Work(array_ball_term=1, long_product=numbers.bits**1.5)
    # Each total rate in the denominator brings the bits of n, of r and of the merger rates. The rates among
    # fewer lineages are shorter and share factors, and the average state has half the degree of the result.
    measure, rate = chain.model.measure, chain.model.rate
    measure_bits = _bits(*measure.parameters) * chain.largest_merger / 4
    bits = size.degree * (math.log2(chain.n + 1) + (0 if rate is None else _bits(rate)) + measure_bits) / 2
    symbols = getattr(numbers, "symbols", ())
    if not symbols:
        return _OBJECT_BYTES + bits / 4, Work(fraction_term=1, long_product=bits**1.5)
    # A total rate is linear in r, and on average of degree n/4 in a parameter of the measure.
    in_measure = {s for parameter in measure.parameters for s in getattr(parameter, "free_symbols", ())}
    monomials = math.prod(1.0 + size.degree / 2 * (chain.n / 4 if s in in_measure else 1) for s in symbols)
    work = Work(polynomial_term=2, monomial=monomials, monomial_bit=monomials * bits)
    return _POLYNOMIAL_BYTES + monomials * (16 + bits / 8), work


def _bits(*parameters: Parameter) -> int:
    return sum(
        max(int(getattr(parameter, part, 2)).bit_length() for part in ("numerator", "denominator"))
        for parameter in parameters
    )
