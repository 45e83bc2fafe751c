"""Coalescent time in generations: section 8.1 of Birkner and Blath (2008), and msprime's models."""

import math
from dataclasses import dataclass
from typing import Any

from exactgt.arithmetic import Floats, as_parameter, mutation_rate
from exactgt.coalescent.families import Beta, EldonWakeley, Kingman
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.parsing import as_model
from exactgt.errors import InputError


@dataclass(frozen=True)
class TimeScale:
    """A population's coalescent, and the number of generations in one unit of its time."""

    model: Coalescent
    generations: float

    def rate(self, mutation_probability: Any) -> float:
        """r, from the probability μ that the whole locus mutates in one generation."""
        chance = _number(mutation_probability, "the mutation probability")
        if not 0 <= chance <= 1:
            raise InputError(f"the mutation probability must lie in [0, 1], not at {chance:g}")
        return self.generations * chance

    def mutation_probability(self, *, theta: Any = None, rate: Any = None) -> float:
        """μ for the whole locus, from r or θ = 2r."""
        chance = Floats().number(mutation_rate(theta, rate)) / self.generations
        if chance > 1:
            raise InputError(
                f"this rate needs {chance:g} mutations a generation; is the population too small?"
            )
        return chance


def time_scale(
    population_size: Any,
    model: Coalescent | str | None = None,
    *,
    offspring_variance: Any = None,
    offspring_mean: Any = None,
    tail_constant: Any = None,
) -> TimeScale:
    """The time scale of N haploid individuals.

    Kingman's coalescent takes N/σ² generations, where ``offspring_variance`` σ² is 1 if left out. Beta with
    1 < α < 2 takes m^α N^(α−1) / (C α Γ(α) Γ(2−α)), where an individual has ``offspring_mean`` m potential
    offspring on average, and more than k with probability ``tail_constant`` C times k^(−α).

    >>> time_scale(10_000).rate(1e-4)
    1.0
    """
    model, size = as_model(model), _above(0, population_size, "the population size")
    if model in (Kingman(), Beta(2)):
        if offspring_mean is not None or tail_constant is not None:
            raise InputError("Kingman's time scale takes the offspring variance, not a mean or tail constant")
        variance = (
            1 if offspring_variance is None else _above(0, offspring_variance, "the offspring variance")
        )
        return TimeScale(model, size / variance)
    if not isinstance(model, Beta) or (alpha := Floats().number(model.alpha)) <= 1:
        raise InputError(f"a time scale is known for kingman and for beta with alpha > 1, not for {model}")
    if offspring_mean is None or tail_constant is None or offspring_variance is not None:
        raise InputError("a Beta time scale takes the offspring mean and the tail constant, and no variance")
    mean, tail = (
        _above(1, offspring_mean, "the offspring mean"),
        _above(0, tail_constant, "the tail constant"),
    )
    scale = mean * (mean * size) ** (alpha - 1)
    return TimeScale(model, scale / (tail * alpha * math.gamma(alpha) * math.gamma(2 - alpha)))


def from_msprime(model: Any, population_size: Any, *, ploidy: int) -> TimeScale:
    """The coalescent that ``msprime.sim_ancestry`` simulates with these arguments, and its time scale.

    Divide msprime's times by ``generations``. ``model`` is None, or msprime's ``StandardCoalescent``,
    ``BetaCoalescent`` or ``DiracCoalescent``.
    """
    kind, size = type(model).__name__, _above(0, population_size, "the population size")
    if model is None or model == "hudson" or kind == "StandardCoalescent":
        return time_scale(_above(0, ploidy, "the ploidy") * size)
    if kind not in ("BetaCoalescent", "DiracCoalescent"):
        raise InputError(
            f"give msprime's StandardCoalescent, BetaCoalescent or DiracCoalescent, not {model!r}"
        )
    if ploidy != 1:
        raise InputError(
            f"msprime's {kind} is a Λ-coalescent only with ploidy=1; above that, mergers coincide"
        )
    if kind == "DiracCoalescent":
        psi = as_parameter(model.psi, "psi")
        weight = as_parameter(model.c, "c") * psi**2
        return TimeScale(
            EldonWakeley(1 / (1 + weight), weight / (1 + weight), psi), size**2 / float(1 + weight)
        )
    if model.truncation_point < 1e300:
        raise InputError("a BetaCoalescent with a truncation point is not Beta(2−α, α); leave that out")
    alpha = _above(1, model.alpha, "alpha")
    return time_scale(size, Beta(alpha), offspring_mean=1 + 2 ** (1 - alpha) / (alpha - 1), tail_constant=1)


def _number(value: Any, name: str) -> float:
    return Floats().number(as_parameter(value, name))


def _above(bound: float, value: Any, name: str) -> float:
    if (number := _number(value, name)) <= bound:
        raise InputError(f"{name} must be above {bound}, not {value}")
    return number
