"""Coalescent time in generations: section 8.1 of Birkner and Blath (2008), and other programs' units."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

from exactgt.arithmetic import Floats, as_parameter, mutation_rate
from exactgt.coalescent.families import Beta, EldonWakeley, Kingman
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import Epoch, Epochs, ExponentialEpochs, SizeOptions
from exactgt.errors import InputError


@dataclass(frozen=True)
class TimeScale:
    """A population's coalescent, and the number of generations in one unit of its time."""

    model: Coalescent
    generations: float
    population_size: float = 1.0
    """The present size N."""
    size_exponent: float = 1.0
    """The time scale grows as this power of N: 1 for Kingman, α − 1 for Beta, and 2 for msprime's Dirac."""

    def growth(self, growth_rate: Any) -> float:
        """g, for a population that has grown by the factor exp(``growth_rate``) in each generation."""
        return _number(growth_rate, "the growth rate") * self.size_exponent * self.generations

    def growth_rate(self, growth: Any) -> float:
        """The population's rate of growth in a generation, from g."""
        return _number(growth, "the growth rate") / self.growth(1)

    def epochs(self, changes: Iterable[tuple[Any, ...]]) -> Epochs:
        """The size history in which each (generation, size) or (generation, size, growth rate) holds back."""
        return Epochs(
            [
                (
                    time / self.generations,
                    (size / self.population_size) ** self.size_exponent,
                    *map(self.growth, rate),
                )
                for time, size, *rate in changes
            ]
        )

    def size_changes(self, **sizes: Unpack[SizeOptions]) -> list[dict[str, float]]:
        """A size history as the keywords of msprime's ``add_population_parameters_change``."""
        return [
            {
                "time": float(time) * self.generations,
                "initial_size": self.population_size * float(size) ** (1 / self.size_exponent),
                "growth_rate": self.growth_rate(growth),
            }
            for time, size, growth in _epochs_of(Model.template(**sizes))
        ]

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
    model: Model | Coalescent | str | None = None,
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
    model, size = Model.template(model).measure, _above(0, population_size, "the population size")
    if model in (Kingman(), Beta(2)):
        if offspring_mean is not None or tail_constant is not None:
            raise InputError("Kingman's time scale takes the offspring variance, not a mean or tail constant")
        variance = (
            1 if offspring_variance is None else _above(0, offspring_variance, "the offspring variance")
        )
        return TimeScale(model, size / variance, size)
    if not isinstance(model, Beta) or (alpha := Floats().number(*model.parameters)) <= 1:
        raise InputError(f"a time scale is known for kingman and for beta with alpha > 1, not for {model}")
    if offspring_mean is None or tail_constant is None or offspring_variance is not None:
        raise InputError(
            "a Beta time scale takes the offspring mean (--offspring-mean) and the tail constant "
            "(--tail-constant), and no variance"
        )
    mean, tail = (
        _above(1, offspring_mean, "the offspring mean"),
        _above(0, tail_constant, "the tail constant"),
    )
    scale = mean * (mean * size) ** (alpha - 1)
    return TimeScale(
        model, scale / (tail * alpha * math.gamma(alpha) * math.gamma(2 - alpha)), size, alpha - 1
    )


def from_msprime(model: Any, population_size: Any, *, ploidy: int) -> TimeScale:
    """The coalescent that ``msprime.sim_ancestry`` simulates with these arguments, and its time scale.

    Divide msprime's times by ``generations``. ``model`` is None, or msprime's ``StandardCoalescent``,
    ``BetaCoalescent`` or ``DiracCoalescent``.
    """
    kind, size = type(model).__name__, _above(0, population_size, "the population size")
    if model is None or model == "hudson" or kind == "StandardCoalescent":
        return TimeScale(Kingman(), _above(0, ploidy, "the ploidy") * size, size)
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
            EldonWakeley(1 / (1 + weight), weight / (1 + weight), psi), size**2 / float(1 + weight), size, 2
        )
    if model.truncation_point < 1e300:
        raise InputError("a BetaCoalescent with a truncation point is not Beta(2−α, α); leave that out")
    alpha = _above(1, model.alpha, "alpha")
    return time_scale(size, Beta(alpha), offspring_mean=1 + 2 ** (1 - alpha) / (alpha - 1), tail_constant=1)


def ms_arguments(
    model: Model | Coalescent | str | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    **sizes: Unpack[SizeOptions],
) -> str:
    """The options with which Hudson's ms simulates this model. Its unit of time is twice as long as ours.

    >>> ms_arguments(theta=8, growth=3), ms_arguments(theta=8, epochs="0.2:0.05")
    ('-t 8 -G 6', '-t 8 -eN 0.1 0.05')
    """
    model = Model.of(model, theta=theta, rate=rate, **sizes)
    if model.measure not in (Kingman(), Beta(2)):
        raise InputError(f"ms simulates only Kingman's coalescent, not {model.measure}")
    words: list[Any] = ["-t", model.theta]
    for time, size, growth in _epochs_of(model):
        if time:
            words += ["-eN", time / 2, size]
        if growth:
            words += ["-eG", time / 2, 2 * growth] if time else ["-G", 2 * growth]
    return " ".join(word if isinstance(word, str) else f"{float(word):.15g}" for word in words)


def _epochs_of(model: Model) -> tuple[Epoch, ...]:
    if not isinstance(model.sizes, ExponentialEpochs):
        raise InputError("ms and msprime take only epochs of constant size or of exponential growth")
    return model.sizes.from_present


def _number(value: Any, name: str) -> float:
    return Floats().number(as_parameter(value, name))


def _above(bound: float, value: Any, name: str) -> float:
    if (number := _number(value, name)) <= bound:
        raise InputError(f"{name} must be above {bound}, not {value}")
    return number
