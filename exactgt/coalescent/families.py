"""The built-in families. Numbers in brackets are equations of Birkner and Blath (2008)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np

from exactgt.arithmetic import Floats, Numbers, Parameter, as_parameter, is_symbolic, parameter_text
from exactgt.coalescent.measure import Coalescent, Mixture
from exactgt.coalescent.ranges import Range
from exactgt.errors import InputError

# A merger's size is binomial, so the likelihood's peaks are equally wide in arcsin √ψ.
_PSI = Range(0.0, 1.0, "arcsine")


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
        if self.alpha is None:
            return
        alpha = as_parameter(self.alpha, "alpha")
        if not is_symbolic(alpha) and not 0 < alpha <= 2:
            raise InputError(f"the Beta coalescent needs 0 < alpha <= 2, not {parameter_text(alpha)}")
        object.__setattr__(self, "alpha", alpha)

    @property
    def ranges(self) -> dict[str, Range]:
        return {"alpha": Range(0.01, 2.0)}

    @property
    def is_kingman(self) -> bool:
        return self.alpha == 2

    @property
    def is_bolthausen_sznitman(self) -> bool:
        return self.alpha == 1

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        (alpha,) = self.parameters
        return _beta_rates(numbers.number(2 - alpha), numbers.number(alpha), n, numbers)

    def log_jump_rates(self, n: int, fewest: int = 0) -> np.ndarray:
        """C(m,k) λ(m,k) = m · (2−α)_(k−2) / k! · (α)_(m−k) / (m−k)!, so its log is a sum of vectors."""
        (alpha,) = self.parameters
        if n < 2 or self.is_kingman:
            return super().log_jump_rates(n, fewest)
        i, above_zero, below_two = np.arange(1.0, n + 1), Floats().number(alpha), float(2 - alpha)
        ratios = np.append(1 / 2, (below_two + (i[:-2] - 1)) / i[2:])
        by_size = np.append([-np.inf, -np.inf], np.cumsum(np.log(ratios)))
        by_rest = np.append(np.cumsum(np.log((above_zero + (i - 1)) / i))[::-1], [0, *[-np.inf] * n])
        table = np.lib.stride_tricks.sliding_window_view(by_rest, n + 1)[::-1][fewest:] + by_size
        table += np.log(np.arange(fewest, n + 1.0).clip(1))[:, None]
        return table

    def __str__(self) -> str:
        return f"beta:{self.values_text}"


@dataclass(frozen=True)
class Dirac(Coalescent):
    """Λ = δ_ψ for 0 <= ψ <= 1: each event takes in a fraction ψ of the lineages.

    Leaving ψ out makes it the symbol ``psi``.
    """

    psi: Parameter = None

    def __post_init__(self) -> None:
        if self.psi is None:
            return
        psi = as_parameter(self.psi, "psi")
        if not is_symbolic(psi) and not 0 <= psi <= 1:
            raise InputError(f"the point mass must lie in [0, 1], not at {parameter_text(psi)}")
        object.__setattr__(self, "psi", psi)

    @property
    def ranges(self) -> dict[str, Range]:
        return {"psi": _PSI}

    def replace(self, **values: Any) -> "Dirac":
        return Dirac(**self.values | values)

    @property
    def is_kingman(self) -> bool:
        return self.psi == 0

    @property
    def is_star(self) -> bool:
        return self.psi == 1

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        (psi,) = self.parameters
        joins, stays = numbers.number(psi), numbers.number(1 - psi)
        return [joins ** (k - 2) * stays ** (n - k) for k in range(2, n + 1)]

    def __str__(self) -> str:
        return "star" if self.is_star else f"dirac:{self.values_text}"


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


@dataclass(frozen=True)
class MeasureFamily(Coalescent):
    """The measures that ``build`` makes from named parameters. Once all have values, it gives way to one.

    >>> family = MeasureFamily("half", lambda psi: 0.5 * Dirac(psi), {"psi": Range(0, 1)})
    >>> print(family, family.replace(psi=0.3))
    half:psi 0.5*dirac:0.3
    """

    name: str
    build: Callable[..., Coalescent]
    """It takes the values in the order of ``parameter_ranges``."""
    parameter_ranges: Mapping[str, Range] = field(hash=False)
    given: tuple[tuple[str, Any], ...] = ()

    @property
    def ranges(self) -> dict[str, Range]:
        return dict(self.parameter_ranges)

    @property
    def values(self) -> dict[str, Parameter]:
        return dict.fromkeys(self.parameter_ranges) | dict(self.given)

    def replace(self, **values: Any) -> Coalescent:
        given = {name: value for name, value in (self.values | values).items() if value is not None}
        if len(given) < len(self.parameter_ranges):
            return replace(self, given=tuple(given.items()))
        return self.build(*given.values())

    def rate_row(self, n: int, numbers: Numbers) -> list[Any]:
        for parameter in self.parameters:
            numbers.number(parameter)  # Only symbolic arithmetic accepts one that has no value.
        return self.build(*self.parameters).rate_row(n, numbers)

    def __str__(self) -> str:
        return f"{self.name}:{self.values_text}"


def _eldon_wakeley_of_mass_one(psi: Any) -> Coalescent:
    """Eldon and Wakeley's (2006) own family, scaled to mass 1: Λ = (2 δ_0 + ψ² δ_ψ) / (2 + ψ²)."""
    share = psi**2 / (2 + psi**2)
    share = as_parameter(round(share, 15) if isinstance(share, float) else share, "psi")
    return EldonWakeley(1 - share, share, psi)


def _durrett_schweinsberg_of_mass_one(sweeps: Any) -> Coalescent:
    """Λ(dx) = (1 − s) δ_0 + 2s x dx, in which a share s of the mergers of a pair comes from sweeps."""
    share = as_parameter(sweeps, "sweeps")
    if not is_symbolic(share) and not 0 <= share <= 1:
        raise InputError(f"the share of sweeps must lie in [0, 1], not at {sweeps}")
    return DurrettSchweinsberg(1 - share, 2 * share)


ELDON_WAKELEY = MeasureFamily("eldon-wakeley", _eldon_wakeley_of_mass_one, {"psi": _PSI})
DURRETT_SCHWEINSBERG = MeasureFamily(
    "durrett-schweinsberg", _durrett_schweinsberg_of_mass_one, {"sweeps": Range(0.0, 1.0)}
)
