"""The built-in families. Numbers in brackets are equations of Birkner and Blath (2008)."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from operator import mul
from typing import Any

from exactgt.arithmetic import Numbers, Parameter, as_parameter, is_symbolic, parameter_text, symbol
from exactgt.coalescent.measure import Coalescent, Mixture
from exactgt.errors import InputError


def _given_or_symbol(value: Any, name: str) -> Parameter:
    return symbol(name) if value is None else as_parameter(value, name)


def _beta_rates(a: Any, b: Any, n: int, numbers: Numbers) -> list[Any]:
    """λ(n,k) = (a)_(k−2) (b)_(n−k) / (a+b)_(n−2) for the Beta(a, b) distribution, in rising factorials."""
    one = numbers.number(1)
    joining, staying, total = (
        list(accumulate((start + i for i in range(n - 2)), mul, initial=one)) for start in (a, b, a + b)
    )
    scale = 1 / total[-1]
    return [joining[k - 2] * staying[n - k] * scale for k in range(2, n + 1)]


@dataclass(frozen=True)
class Kingman(Coalescent):
    """Λ = δ_0: each pair merges at rate 1."""

    @property
    def is_kingman(self) -> bool:
        return True

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        return [numbers.number(1)] + [numbers.number(0)] * (n - 2)

    def __str__(self) -> str:
        return "kingman"


@dataclass(frozen=True)
class Beta(Coalescent):
    """Λ = Beta(2−α, α) for 0 < α <= 2, equation (4). α = 2 is Kingman, and α = 1 Bolthausen–Sznitman.

    Leaving α out makes it the symbol ``alpha``.

    >>> Beta(1.5).merger_rate(3, 2, "rational")
    Fraction(3, 4)
    """

    alpha: Parameter = None

    def __post_init__(self) -> None:
        alpha = _given_or_symbol(self.alpha, "alpha")
        if not is_symbolic(alpha) and not 0 < alpha <= 2:
            raise InputError(f"the Beta coalescent needs 0 < alpha <= 2, not {parameter_text(alpha)}")
        object.__setattr__(self, "alpha", alpha)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (self.alpha,)

    @property
    def is_kingman(self) -> bool:
        return self.alpha == 2

    @property
    def is_bolthausen_sznitman(self) -> bool:
        return self.alpha == 1

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        return _beta_rates(numbers.number(2 - self.alpha), numbers.number(self.alpha), n, numbers)

    def __str__(self) -> str:
        return f"beta:{parameter_text(self.alpha)}"


@dataclass(frozen=True)
class Dirac(Coalescent):
    """Λ = δ_ψ for 0 <= ψ <= 1: each event takes in a fraction ψ of the lineages.

    Leaving ψ out makes it the symbol ``psi``.
    """

    psi: Parameter = None

    def __post_init__(self) -> None:
        psi = _given_or_symbol(self.psi, "psi")
        if not is_symbolic(psi) and not 0 <= psi <= 1:
            raise InputError(f"the point mass must lie in [0, 1], not at {parameter_text(psi)}")
        object.__setattr__(self, "psi", psi)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (self.psi,)

    @property
    def is_kingman(self) -> bool:
        return self.psi == 0

    @property
    def is_star(self) -> bool:
        return self.psi == 1

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        joins, stays = numbers.number(self.psi), numbers.number(1 - self.psi)
        return [joins ** (k - 2) * stays ** (n - k) for k in range(2, n + 1)]

    def __str__(self) -> str:
        return "star" if self.is_star else f"dirac:{parameter_text(self.psi)}"


class Star(Dirac):
    """Λ = δ_1: all lineages merge at once."""

    def __init__(self) -> None:
        super().__init__(1)


@dataclass(frozen=True)
class Sweeps(Coalescent):
    """Λ(dx) = x dx, the part of (5) that comes from selective sweeps. Its total mass is 1/2."""

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        return [rate / 2 for rate in _beta_rates(numbers.number(2), numbers.number(1), n, numbers)]

    def __str__(self) -> str:
        return "durrett-schweinsberg:0,1"


class EldonWakeley(Mixture):
    """Λ = c1 δ_0 + c2 δ_ψ, equation (3)."""

    def __init__(self, c1: Any = Fraction(1), c2: Any = Fraction(1), psi: Any = None) -> None:
        super().__init__(((as_parameter(c1, "c1"), Kingman()), (as_parameter(c2, "c2"), Dirac(psi))))


class DurrettSchweinsberg(Mixture):
    """Λ(dx) = c1 δ_0 + c2 x dx, equation (5)."""

    def __init__(self, c1: Any, c2: Any) -> None:
        super().__init__(((as_parameter(c1, "c1"), Kingman()), (as_parameter(c2, "c2"), Sweeps())))

    def __str__(self) -> str:
        return "durrett-schweinsberg:" + ",".join(parameter_text(weight) for weight, _ in self.weighted)
