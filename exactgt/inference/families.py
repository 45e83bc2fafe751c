"""Coalescents with one free parameter, or none."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from exactgt.arithmetic import as_parameter, is_symbolic
from exactgt.coalescent import (
    Beta,
    Coalescent,
    Dirac,
    DurrettSchweinsberg,
    EldonWakeley,
    Kingman,
    Mixture,
    as_model,
)
from exactgt.errors import InputError


@dataclass(frozen=True)
class Family:
    """The models ``at(value)`` for values of ``parameter`` from ``low`` to ``high``.

    >>> print(Family.of("beta").at(1.5), Family.of("0.5*kingman+dirac").at(0.3))
    beta:1.5 0.5*kingman+dirac:0.3
    """

    name: str
    parameter: str | None
    """None for a single model."""
    at: Callable[[float], Coalescent]
    low: float = 0.0
    high: float = 0.0

    @classmethod
    def of(cls, model: Any) -> "Family":
        """Read a family's name or class, a model with ``alpha`` or ``psi`` left out, or a single model."""
        if isinstance(model, Family):
            return model
        name = model if isinstance(model, str) else _NAME_OF.get(model) if isinstance(model, type) else None
        if name and (family := _NAMED.get(name.strip().lower().replace("_", "-"))):
            return family
        model = as_model(name or model)
        free = [value for value in model.parameters if is_symbolic(value)]
        if not free:
            return cls(str(model), None, partial(_filled, model))
        open_terms = [term for _, term in model.terms if type(term) in (Beta, Dirac) and _is_open(term)]
        if len(free) > 1 or not open_terms:
            raise InputError(f"{model} must leave out just one parameter, a Beta's alpha or a Dirac's psi")
        return replace(cls.of(type(open_terms[0])), name=str(model), at=partial(_filled, model))

    def within(self, bounds: Any) -> "Family":
        """The same family between other bounds: a pair, or text such as ``"1:2"``."""
        if self.parameter is None:
            raise InputError(f"{self.name} has no free parameter to bound")
        ends = bounds.split(":") if isinstance(bounds, str) else np.atleast_1d(bounds).tolist()
        values = [float(as_parameter(end, f"a bound of {self.parameter}")) for end in ends]
        if len(values) != 2 or values[0] >= values[1]:
            raise InputError(f"write the bounds as low:high, such as 1:2, not {bounds!r}")
        for value in values:
            self.at(value)  # Refuses a value outside the family.
        return replace(self, low=values[0], high=values[1])

    def scan(self, n: int) -> list[float]:
        """Values close enough together that no peak of a sample of n sequences hides between them."""
        if self.parameter is None:
            return [self.low]
        if self.parameter == "psi":  # A merger's size is binomial, so its peak is equally wide in arcsin √ψ.
            shares = np.sin(np.linspace(0, math.pi / 2, int(np.clip(2 * math.sqrt(n), 12, 32)))) ** 2
        else:
            shares = np.linspace(0, 1, 11)
        return [self.low, *(self.low + (self.high - self.low) * shares[1:-1]).round(9).tolist(), self.high]


def _is_open(model: Coalescent) -> bool:
    return any(map(is_symbolic, model.parameters))


def _filled(model: Coalescent, value: float) -> Coalescent:
    if not _is_open(model):
        return model
    if isinstance(model, Mixture):
        return Mixture(tuple((weight, _filled(term, value)) for weight, term in model.terms))
    return Beta(value) if isinstance(model, Beta) else Dirac(value)


def _eldon_wakeley(psi: float) -> Coalescent:
    """Eldon and Wakeley's (2006) own family, scaled to mass 1: Λ = (2 δ_0 + ψ² δ_ψ) / (2 + ψ²)."""
    share = as_parameter(round(psi**2 / (2 + psi**2), 15), "psi")
    return EldonWakeley(1 - share, share, psi)


def _durrett_schweinsberg(sweeps: float) -> Coalescent:
    """Λ(dx) = (1 − s) δ_0 + 2s x dx, in which a share s of the mergers of a pair comes from sweeps."""
    share = as_parameter(sweeps, "sweeps")
    if not 0 <= share <= 1:
        raise InputError(f"the share of sweeps must lie in [0, 1], not at {sweeps}")
    return DurrettSchweinsberg(1 - share, 2 * share)


_NAMED = {
    family.name: family
    for family in (
        Family("beta", "alpha", Beta, 0.01, 2.0),
        Family("dirac", "psi", Dirac, 0.0, 1.0),
        Family("eldon-wakeley", "psi", _eldon_wakeley, 0.0, 1.0),
        Family("durrett-schweinsberg", "sweeps", _durrett_schweinsberg, 0.0, 1.0),
    )
}
_NAME_OF: dict[type, str] = {
    Kingman: "kingman",
    Beta: "beta",
    Dirac: "dirac",
    EldonWakeley: "eldon-wakeley",
    DurrettSchweinsberg: "durrett-schweinsberg",
}
