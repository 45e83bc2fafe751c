"""Models that users define, by a density or by their merger rates."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Rational
from typing import Any

import flint

from exactgt.arithmetic import Balls, Numbers, Parameter, as_parameter
from exactgt.coalescent.measure import Coalescent
from exactgt.errors import InputError

_FLOAT_TOLERANCE = 1e-9
_SIZE_CHECKED_AT_ONCE = 12


@dataclass(frozen=True)
class RateFunction(Coalescent):
    """The model whose λ(n,k) is ``function(n, k)``, checked for Pitman's consistency at every size used.

    Return fractions or sympy expressions for exact arithmetic, and those or mpmath numbers for ``mp``.
    """

    function: Callable[[int, int], Any]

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

        with mpmath.workprec(numbers.bits + 20):
            row = self._checked_row(n)
        if numbers.digits is None:
            balls = [flint.arb(r) if isinstance(r, float) else _ball(r, numbers) for r in row]
            mass = sum(math.comb(n - 2, k) * rate for k, rate in enumerate(balls))
            if not math.isclose(float(mass), float(self.function(2, 2)), rel_tol=_FLOAT_TOLERANCE * n):
                raise InputError(
                    f"the rate function underflows at n = {n}; return fractions or mpmath numbers"
                )
            return balls
        return [_ball(rate, numbers) for rate in row]

    def _checked_row(self, size: int) -> list[Any]:
        row: list[Any] = []
        for n in range(2, size + 1):
            fewer, row = row, [self.function(n, k) for k in range(2, n + 1)]
            for k, rate in enumerate(row, 2):
                if not getattr(rate, "free_symbols", None) and not 0 <= rate < math.inf:
                    raise InputError(f"merger rates must be finite and not negative, but λ({n},{k}) = {rate}")
            for k, rate in enumerate(fewer, 2):
                if not _agree(rate, split := row[k - 2] + row[k - 1]):
                    raise InputError(
                        f"the rates break Pitman's consistency: λ({n - 1},{k}) = {rate}, "
                        f"but λ({n},{k}) + λ({n},{k + 1}) = {split}"
                    )
        return row

    def __str__(self) -> str:
        return "rate-function"


def _agree(first: Any, second: Any) -> bool:
    difference = first - second
    if isinstance(difference, Rational):
        return difference == 0
    if getattr(difference, "free_symbols", None):
        return difference.cancel() == 0
    return bool(abs(difference) <= _FLOAT_TOLERANCE * first + 1e-290)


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
        if self._float_averages(2)[0] == 0:
            raise InputError("the density is zero wherever it was tried; give breakpoints around its mass")

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        if not isinstance(numbers, Balls):
            raise InputError(f"a density has no {numbers.name} rates; use mp arithmetic, or a RateFunction")
        if numbers.digits is None:
            averages = self._float_averages(n)
            return [flint.arb(mean) / ((n - 1) * math.comb(n - 2, j)) for j, mean in enumerate(averages)]
        # The quadrature's error is taken as the change from a run at lower precision.
        coarse, fine = (self._mp_rates(n, bits, numbers) for bits in (numbers.bits, numbers.bits + 32))
        return [
            rate + flint.arb(0, abs(rate - other).upper()) for other, rate in zip(coarse, fine, strict=True)
        ]

    def _at(self, x: Any) -> Any:
        value = self.function(x)
        if not 0 <= value < math.inf:
            raise InputError(f"a density must be finite and not negative, but at x = {x} it is {value}")
        return value

    def _float_averages(self, n: int) -> list[float]:
        """The density's means under Beta(k−1, n−k+1), which are of order one where λ(n,k) underflows."""
        if n not in self._float_rows:
            self._float_rows[n] = [self._float_average(k - 2, n - k) for k in range(2, n + 1)]
        return self._float_rows[n]

    def _float_average(self, joining: int, staying: int) -> float:
        from scipy.integrate import quad

        scale = math.lgamma(joining + staying + 2) - math.lgamma(joining + 1) - math.lgamma(staying + 1)

        def integrand(x: float) -> float:
            if not 0 < x < 1:
                return 0.0
            return float(self._at(x)) * math.exp(scale + joining * math.log(x) + staying * math.log1p(-x))

        points = sorted({(joining + 1) / (joining + staying + 2), *map(float, self.breakpoints)})
        mean, error, *_ = quad(
            integrand, 0, 1, points=points, epsabs=0, epsrel=1e-12, limit=500, full_output=1
        )
        if not error <= 10 * _FLOAT_TOLERANCE * mean:
            raise InputError(
                "cannot integrate the density; check that its mass is finite, and list breakpoints"
            )
        return mean

    def _mp_rates(self, n: int, bits: int, balls: Balls) -> list[Any]:
        import mpmath

        known: dict[Any, Any] = {}

        def density(x: Any) -> Any:
            if x not in known:
                known[x] = self._at(x)
                if isinstance(known[x], float) and (2**20 * known[x]) % 1:
                    raise InputError("the density returns floats, too coarse for mp arithmetic; use mpmath")
            return known[x]

        def rate(k: int) -> Any:
            def integrand(y: Any) -> Any:  # x = y^8 tames a pole at 0, and 1 − x keeps its digits near 1.
                with mpmath.workprec(4 * bits):
                    x = y**8
                    return 8 * y**7 * x ** (k - 2) * (1 - x) ** (n - k) * density(x) if 0 < x < 1 else 0

            size = (n - 1) * math.comb(n - 2, k - 2)  # quad's tolerance is absolute.
            return mpmath.quad(lambda y: size * integrand(y), edges) / size

        with mpmath.workprec(bits):
            inner = (mpmath.root(mpmath.mpmathify(point), 8) for point in self.breakpoints)
            edges = [0, *sorted(inner), 1]
            return [balls.from_mpmath(rate(k)) for k in range(2, n + 1)]

    def __str__(self) -> str:
        return "density"
