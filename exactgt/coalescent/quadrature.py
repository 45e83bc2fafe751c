"""The merger rates of a density, by quadrature in floats or to many digits."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import flint

from exactgt.arithmetic import Balls, Parameter
from exactgt.errors import InputError

# A rate in floats is refused if its estimated relative error is larger than this.
FLOAT_TOLERANCE = 1e-8
# Sums over the nodes carry this many bits beyond those asked for, which absorbs their rounding.
_GUARD_BITS = 32
# A pole needs nodes ever closer to it. One that needs more bits than this to place them would take too long.
_MOST_EXTRA_BITS = 200_000

Function = Callable[[Any], Any]


def beta_average(density: Function, joining: int, staying: int, points: Sequence[float]) -> float:
    """The density's mean under Beta(joining + 1, staying + 1): of order one where λ(n,k) underflows."""
    from scipy.integrate import quad

    scale = math.lgamma(joining + staying + 2) - math.lgamma(joining + 1) - math.lgamma(staying + 1)

    def integrand(x: float) -> float:
        if not 0 < x < 1:
            return 0.0
        return float(density(x)) * math.exp(scale + joining * math.log(x) + staying * math.log1p(-x))

    inner = sorted({(joining + 1) / (joining + staying + 2), *points})
    mean, error, *_ = quad(
        integrand, 0, 1, points=inner, epsabs=0, epsrel=1e-12, limit=500 + len(inner), full_output=1
    )
    if not error <= FLOAT_TOLERANCE * mean:
        raise InputError("cannot integrate the density; check that its mass is finite, and list breakpoints")
    return mean


def rates_in_balls(
    density: Function, n: int, edges: Sequence[Parameter], mass: float, balls: Balls
) -> list[Any]:
    """λ(n,k) for k = 2, ..., n, by the tanh-sinh rule between each two edges.

    The step is halved until no rate changes, and the last change is taken as the error. The rates must also
    add up to ``mass``, so that a narrow peak is not passed over.
    """
    with Balls(balls.bits + _GUARD_BITS).precision():
        sums, coarser = [flint.arb(0)] * (n - 1), [flint.arb(0)] * (n - 1)
        tolerance = flint.arb(2) ** (16 - balls.bits)
        for level in range(1, (4 * (balls.bits + n)).bit_length() + 1):
            for first, second in itertools.pairwise(edges):
                for near, far in ((first, second), (second, first)):
                    for x, rest, weight in _nodes(density, near, far, level, balls.bits):
                        term, odds = weight * rest ** (n - 2), x / rest
                        for j in range(n - 1):
                            sums[j] += term
                            term *= odds
            rates = [total / 2**level for total in sums]
            errors = [abs(rate - old).upper() for rate, old in zip(rates, coarser, strict=True)]
            found = float(sum(math.comb(n - 2, j) * rate for j, rate in enumerate(rates)))
            settled = all(error <= tolerance * rate for error, rate in zip(errors, rates, strict=True))
            if settled and math.isclose(found, mass, rel_tol=100 * FLOAT_TOLERANCE):
                return [rate + flint.arb(0, error) for rate, error in zip(rates, errors, strict=True)]
            coarser = rates
    raise InputError(
        f"cannot integrate the density to {balls.digits} digits; list its jumps, kinks and narrow peaks as "
        "breakpoints, and compute it with mpmath's functions"
    )


def _nodes(density: Function, near: Parameter, far: Parameter, level: int, bits: int) -> Iterator[Any]:
    """Yield x, 1 − x and the weighted density at this level's new nodes, from the middle to the near edge."""
    largest = flint.arb(0)
    for index in itertools.count(0, 1) if level == 1 else itertools.count(1, 2):
        t = flint.arb(index) / 2**level
        share = 1 / (1 + (flint.arb.pi() * t.sinh()).exp())
        closeness = math.pi * math.sinh(float(t)) / math.log(2)
        # A pole at the edge sees only the distance from it, so x needs more bits there, except at 0.
        # mpmath keeps tables for each precision, so few distinct ones are used.
        local = Balls(bits + _GUARD_BITS + (2 ** int(closeness + 63).bit_length() if near else 64))
        if closeness > _MOST_EXTRA_BITS * (1 if near else 1000):
            raise InputError(f"the density's pole at {near} is too steep for mp arithmetic")
        with local.precision():
            start = local.number(near)
            width = local.number(far) - start
            x = (start + width * share).mid()
            rest, value = 1 - x, _value_at(density, x, local)
        weight = value * abs(width) * flint.arb.pi() * t.cosh() * share * (1 - share) / (1 if index else 2)
        yield x, rest, weight
        largest = max(largest, weight.mid())
        if closeness > bits and weight.mid() <= largest / 2 ** (bits + _GUARD_BITS):
            return


def _value_at(density: Function, x: Any, balls: Balls) -> Any:
    import mpmath

    with mpmath.workprec(balls.bits):
        try:
            value = density(mpmath.mpf(tuple(map(int, x.man_exp()))))
        except TypeError as error:
            raise InputError("for mp arithmetic the density must take mpmath numbers") from error
        if isinstance(value, float) and (2**20 * value) % 1:
            raise InputError("the density returns floats, too coarse for mp arithmetic; use mpmath")
        return balls.from_mpmath(mpmath.mpmathify(value))
