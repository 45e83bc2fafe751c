"""Models that users define, by a density or by their merger rates."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from numbers import Rational, Real
from typing import Any

import flint

from exactgt.arithmetic import Balls, Numbers, Parameter, as_parameter
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.quadrature import FLOAT_TOLERANCE, beta_average, rates_in_balls
from exactgt.errors import InputError

# Rates in floats must meet Pitman's consistency to this many of their 53 bits. The rest allows for rounding.
_CONSISTENT_BITS = 30
# Rates up to this many lineages are checked when the model is made, so that a slip shows where it is written.
_SIZE_CHECKED_AT_ONCE = 12
# These points split the integral of a density, so that a narrow peak is not passed over.
_FINE_GRID = tuple(i / 256 for i in range(1, 256))


@dataclass(frozen=True)
class RateFunction(Coalescent):
    """The model whose λ(n,k) is ``function(n, k)``, checked for Pitman's consistency at every size used.

    Return fractions or sympy expressions for exact arithmetic, and those or mpmath numbers for ``mp``.
    """

    function: Callable[[int, int], Any]
    _float_rows: dict[int, list[Any]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self._checked_row(_SIZE_CHECKED_AT_ONCE)
        if self.function(2, 2) == 0:
            raise InputError("the rate function gives λ(2,2) = 0, so lineages never merge")

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        rates = (self.function(4, k) for k in range(2, 5))
        return tuple(rate for rate in rates if hasattr(rate, "free_symbols"))

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        if not isinstance(numbers, Balls):
            return [numbers.number(_exact(rate, numbers)) for rate in self._checked_row(n)]
        import mpmath

        if numbers.digits is not None:
            with mpmath.workprec(2 * numbers.bits):
                return [_ball(rate, numbers) for rate in self._checked_row(n, numbers.bits)]
        if n not in self._float_rows:
            with mpmath.workprec(2 * numbers.bits):
                self._float_rows[n] = self._checked_row(n)
        balls = [flint.arb(r) if isinstance(r, float) else _ball(r, numbers) for r in self._float_rows[n]]
        mass = sum(math.comb(n - 2, k) * rate for k, rate in enumerate(balls))
        if not math.isclose(float(mass), float(self.function(2, 2)), rel_tol=n / 2**_CONSISTENT_BITS):
            raise InputError(f"the rate function underflows at n = {n}; return fractions or mpmath numbers")
        return balls

    def _checked_row(self, size: int, bits: int = _CONSISTENT_BITS) -> list[Any]:
        """The rates for this many lineages, once those up to it are consistent to this many bits."""
        row: list[Any] = []
        for n in range(2, size + 1):
            fewer, row = row, [self.function(n, k) for k in range(2, n + 1)]
            for k, rate in enumerate(row, 2):
                if not getattr(rate, "free_symbols", None) and not _is_a_rate(rate):
                    raise InputError(f"merger rates must be finite and not negative, but λ({n},{k}) = {rate}")
            for k, rate in enumerate(fewer, 2):
                if not _agree(rate, split := row[k - 2] + row[k - 1], bits):
                    coarse = _agree(rate, split, _CONSISTENT_BITS)
                    raise InputError(
                        "the rate function is too coarse for these digits; use mpmath throughout"
                        if coarse
                        else f"the rates break Pitman's consistency: λ({n - 1},{k}) = {rate}, "
                        f"but λ({n},{k}) + λ({n},{k + 1}) = {split}"
                    )
        return row

    def __str__(self) -> str:
        return "rate-function"


def _is_a_rate(value: Any) -> bool:
    return bool((isinstance(value, Real) or getattr(value, "is_real", False)) and 0 <= value < math.inf)


def _agree(first: Any, second: Any, bits: int) -> bool:
    difference = first - second
    if isinstance(difference, Rational):
        return difference == 0
    if getattr(difference, "free_symbols", None):
        return difference.cancel() == 0
    if isinstance(difference, float):  # Floats serve only float arithmetic, and may underflow.
        return abs(difference) <= first / 2**_CONSISTENT_BITS + 1e-290
    if hasattr(difference, "evalf"):
        import sympy

        first, second = sympy.N(first, bits), sympy.N(second, bits)
    return bool(abs(first - second) * 2**bits <= first)


def _exact(rate: Any, numbers: Numbers) -> Parameter:
    if isinstance(rate, Rational):
        return Fraction(int(rate.numerator), int(rate.denominator))
    if isinstance(rate, float) and not rate.is_integer():
        raise InputError(f"the rate function returns floats, too coarse for {numbers.name} arithmetic")
    return as_parameter(rate, "a merger rate")


def _ball(rate: Any, balls: Balls) -> Any:
    return balls.from_mpmath(rate) if hasattr(rate, "_mpf_") else balls.number(_exact(rate, balls))


@dataclass(frozen=True)
class Density(Coalescent):
    """The model with Λ(dx) = ``function(x)`` dx on (0, 1). It is not normalised.

    In ``mp`` arithmetic the function gets and must return mpmath numbers. List any jumps or kinks in
    ``breakpoints``.
    """

    function: Callable[[Any], Any]
    breakpoints: tuple[Any, ...] = ()
    _float_rows: dict[int, list[float]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        points = tuple(as_parameter(point, "a breakpoint") for point in self.breakpoints)
        if not all(0 < point < 1 for point in points):
            raise InputError("a density's breakpoints must lie strictly between 0 and 1")
        object.__setattr__(self, "breakpoints", points)
        if self._mass == 0:
            raise InputError("the density is zero wherever it was tried; give breakpoints around its mass")

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        if not isinstance(numbers, Balls):
            raise InputError(f"a density has no {numbers.name} rates; use mp arithmetic, or a RateFunction")
        if numbers.digits is None:
            averages = self._float_averages(n)
            return [flint.arb(mean) / ((n - 1) * math.comb(n - 2, j)) for j, mean in enumerate(averages)]
        # A function that compares x with the float 0.3 jumps a little away from 3/10.
        edges = {Fraction(0), Fraction(1), *self.breakpoints, *(Fraction(float(x)) for x in self.breakpoints)}
        return rates_in_balls(self._at, n, sorted(edges), self._mass, numbers)

    def _at(self, x: Any) -> Any:
        value = self.function(x)
        if value is None or not 0 <= value < math.inf:
            raise InputError(f"a density must be finite and not negative, but at x = {x} it is {value}")
        return value

    @cached_property
    def _mass(self) -> float:
        return beta_average(self._at, 0, 0, [*map(float, self.breakpoints), *_FINE_GRID])

    def _float_averages(self, n: int) -> list[float]:
        """The fine grid is used only if the rates miss some of the mass without it."""
        if n not in self._float_rows:
            for grid in ((), _FINE_GRID):
                points = [*map(float, self.breakpoints), *grid]
                row = [beta_average(self._at, k - 2, n - k, points) for k in range(2, n + 1)]
                if math.isclose(math.fsum(row) / (n - 1), self._mass, rel_tol=FLOAT_TOLERANCE):
                    break
            self._float_rows[n] = row
        return self._float_rows[n]

    def __str__(self) -> str:
        return "density"
