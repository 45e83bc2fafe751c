"""The whole model: a measure Λ, a mutation rate and a size history, with named parameters."""

import dataclasses
import hashlib
import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from exactgt.arithmetic import Floats, Parameter, is_symbolic, mutation_rate, parameter_text
from exactgt.coalescent.demes_models import from_demes
from exactgt.coalescent.measure import Coalescent
from exactgt.coalescent.molecular_clock import MolecularClock
from exactgt.coalescent.parsing import parse_model
from exactgt.coalescent.ranges import Parametrised, Range
from exactgt.coalescent.size_functions import SizeFunction
from exactgt.coalescent.sizes import CONSTANT_SIZE, Epochs, Growth, SizeHistory, SizeOptions
from exactgt.coalescent.timing import ConstantTiming, Timing, VaryingTiming
from exactgt.errors import InputError

_THETA = Range(0.0, math.inf, "log")


@dataclass(frozen=True)
class Model(Parametrised):
    """Everything that the probability of a sample depends on. It can stand wherever a model is asked for.

    >>> template = Model.template("beta+growth")
    >>> list(template.free)
    ['alpha', 'growth', 'theta']
    >>> print(template.replace(alpha=1.5, growth=3, theta=4.8))
    beta:1.5+growth:3 with theta = 4.8
    """

    measure: Coalescent
    rate: Parameter = None
    """The mutation rate r = θ/2 on each lineage, or None while it is free."""
    sizes: SizeHistory = CONSTANT_SIZE
    clock: MolecularClock | None = None
    """The molecular clock, which only a sample with ages in years or generations needs."""

    @classmethod
    def template(
        cls, model: Any = None, *, theta: Any = None, rate: Any = None, **sizes: Unpack[SizeOptions]
    ) -> "Model":
        """Read a function's arguments. Parameters that they leave out stay free."""
        if not isinstance(model, Model):
            measure, history = parse_model(model)
            model = cls(measure, None, history)
        if theta is not None or rate is not None:
            model = dataclasses.replace(model, rate=mutation_rate(theta, rate))
        if (history := _size_history(sizes)) is CONSTANT_SIZE:
            return model
        if model.sizes is CONSTANT_SIZE or (model.sizes.free and isinstance(history, Growth)):
            return dataclasses.replace(model, sizes=history)
        raise InputError(f"give one size history, not both {model.sizes} and {history}")

    @classmethod
    def of(
        cls,
        model: Any = None,
        *,
        theta: Any = None,
        rate: Any = None,
        symbolic: bool = False,
        **sizes: Unpack[SizeOptions],
    ) -> "Model":
        """Read a function's arguments. Every parameter needs a value, unless it may stay a symbol."""
        result = cls.template(model, **sizes)
        if result.rate is None or theta is not None or rate is not None:
            result = dataclasses.replace(result, rate=mutation_rate(theta, rate, symbolic=symbolic))
        _ = result.sizes.breakpoints  # A growth rate with no value is refused here.
        if not symbolic:
            for parameter in result.parameters:
                Floats().number(parameter)  # So is a symbol.
        return result

    @property
    def theta(self) -> Parameter:
        return None if self.rate is None else 2 * self.rate

    @property
    def time_scale(self) -> float:
        """How many units of a sample's ages make one coalescent unit."""
        return float(self.rate) / self.clock.locus_rate if self.clock else 1.0

    @property
    def without_rate(self) -> "Coalescent | Model":
        """What to pass as a model beside a θ: the measure alone, unless the size changes."""
        return self.measure if self.sizes.is_constant else dataclasses.replace(self, rate=None)

    @property
    def ranges(self) -> dict[str, Range]:
        of_clock = self.clock.ranges if self.clock else {}
        return self.measure.ranges | self.sizes.ranges | of_clock | {"theta": _THETA}

    @property
    def values(self) -> dict[str, Parameter]:
        of_clock = self.clock.values if self.clock else {}
        return self.measure.values | self.sizes.values | of_clock | {"theta": self.theta}

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Every number in the mutation and merger rates, as ``arithmetic.evaluate`` needs them."""
        return self.measure.parameters if self.rate is None else (self.rate, *self.measure.parameters)

    def replace(self, **values: Any) -> "Model":
        """A copy with other values for some of the named parameters. ``rate`` may stand for θ/2."""
        if unknown := values.keys() - {"rate", *self.ranges}:
            raise InputError(f"{self.name} has no parameter {min(unknown)}; it has {', '.join(self.ranges)}")
        measure = self.measure.replace(**_own(values, self.measure))
        sizes = self.sizes.replace(**_own(values, self.sizes))
        theta, rate = values.get("theta"), values.get("rate")
        rate = self.rate if theta is None and rate is None else mutation_rate(theta, rate)
        return Model(measure, rate, sizes, self.clock and self.clock.replace(**_own(values, self.clock)))

    def timing(self, n: int) -> Timing:
        """T(h), the model's part in the weight of each history of n sequences."""
        if self.sizes.is_constant:
            return ConstantTiming(self.measure, self.rate, max(n, 2))
        return VaryingTiming(self.measure, self.rate, self.sizes, max(n, 2))

    def fingerprint(self, n: int) -> str:
        """A hash of the rates among n sequences, which tells apart models that share a name.

        The numbers are rounded to ten digits, so that machines agree on it.
        """
        numbers = [*next(self.measure.log_jump_rows(max(n, 2)))[2:], float(self.rate or 0)]
        if not self.sizes.is_constant:
            numbers += [
                *self.sizes.time_at(np.geomspace(1e-6, 100, 200)),
                *map(float, self.sizes.breakpoints),
            ]
        return hashlib.sha256(" ".join(f"{number:z.10g}" for number in numbers).encode()).hexdigest()

    @property
    def name(self) -> str:
        """The measure and the size history in the grammar of models."""
        return str(self.measure) if self.sizes == CONSTANT_SIZE else f"{self.measure}+{self.sizes}"

    @property
    def notes(self) -> tuple[str, ...]:
        return self.sizes.notes

    @property
    def record(self) -> dict[str, Any]:
        """The JSON keys that say what the model is. A rate is a number, or text if it holds a symbol."""
        spell = str if is_symbolic(self.rate) else float
        theta, rate = (None, None) if self.rate is None else (spell(self.theta), spell(self.rate))
        growth = {name: None if value is None else float(value) for name, value in self.sizes.values.items()}
        return {"model": self.name, "theta": theta, "rate": rate, **growth}

    def __str__(self) -> str:
        return self.name if self.rate is None else f"{self.name} with theta = {parameter_text(self.theta)}"


def _own(values: dict[str, Any], part: Parametrised) -> dict[str, Any]:
    return {name: values[name] for name in part.ranges if name in values}


def _size_history(options: SizeOptions) -> SizeHistory:
    readers = {"growth": _growth, "epochs": Epochs, "demes": from_demes, "sizes": _given_history}
    if unknown := options.keys() - readers.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    given = {name: value for name, value in options.items() if value is not None}
    if len(given) > 1:
        raise InputError(f"give one size history, not {' and '.join(given)} together")
    return next((readers[name](value) for name, value in given.items()), CONSTANT_SIZE)  # type: ignore[operator]


def _growth(rate: Any) -> Growth:
    return Growth(None if isinstance(rate, str) and rate.strip().lower() == "fit" else rate)


def _given_history(sizes: Any) -> SizeHistory:
    if not isinstance(sizes, SizeHistory) and not callable(sizes):
        raise InputError(f"sizes must be a size history or a function of time, not {sizes!r}")
    return sizes if isinstance(sizes, SizeHistory) else SizeFunction(sizes)
