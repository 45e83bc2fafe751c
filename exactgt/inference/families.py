"""The models among which a fit or a surface looks: a template, and a range for each free parameter."""

import hashlib
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Unpack

import numpy as np

from exactgt.arithmetic import as_parameter, is_symbolic
from exactgt.coalescent import Beta, Coalescent, Dirac, Kingman
from exactgt.coalescent.families import DURRETT_SCHWEINSBERG, ELDON_WAKELEY, MeasureFamily
from exactgt.coalescent.model import Model
from exactgt.coalescent.ranges import Range
from exactgt.coalescent.sizes import CONSTANT_SIZE, SizeOptions
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree
from exactgt.inference.clocks import clock_for, searched_rates

_PROBES = (0.21, 0.57, 0.93)
"""Shares of each range at which a family's rates are taken to tell it from others."""


class Family(MeasureFamily):
    """The measures ``at(value)`` for values of ``parameter`` from ``low`` to ``high``.

    >>> print(Family("half", "psi", lambda psi: 0.5 * Dirac(psi), 0, 1).replace(psi=0.3))
    0.5*dirac:0.3
    """

    def __init__(
        self, name: str, parameter: str, at: Callable[[float], Coalescent], low: float, high: float
    ) -> None:
        super().__init__(
            name, at, {parameter: Range(low, high, "arcsine" if parameter == "psi" else "linear")}
        )

    def replace(self, **values: Any) -> Coalescent:
        return self.build(*values.values()) if values else self


@dataclass(frozen=True)
class ModelSpace:
    """θ is always free. ``ranges`` holds the other free parameters.

    >>> space = ModelSpace.of("beta", growth="fit").within("1:2")
    >>> print(space.name, space.ranges["alpha"].low, space.at({"alpha": 1.5, "growth": 3}, rate=2))
    beta+growth 1.0 beta:1.5+growth:3 with theta = 4
    """

    template: Model
    ranges: Mapping[str, Range]

    @classmethod
    def of(cls, model: Any = None, **sizes: Unpack[SizeOptions]) -> "ModelSpace":
        if isinstance(model, ModelSpace):
            return model
        template = Model.template(model, **sizes)
        if template.rate is not None:
            raise InputError(f"theta is estimated, so give the model without it, not {template}")
        space = cls(template, {name: span for name, span in template.free.items() if name != "theta"})
        if symbols := [value for value in space.typical.parameters if is_symbolic(value)]:
            raise InputError(
                f"in {space.name}, {symbols[0]} needs a value: it is not a parameter with a range"
            )
        return space

    @property
    def name(self) -> str:
        """The template in the grammar of models. A whole family goes by its bare name."""
        measure, sizes = self.template.measure, self.template.sizes
        is_whole = isinstance(measure, Beta | Dirac | MeasureFamily) and measure.free == measure.ranges
        name = str(measure).removesuffix(f":{measure.values_text}") if is_whole else str(measure)
        return name if sizes == CONSTANT_SIZE else f"{name}+{sizes}"

    def at(self, values: Mapping[str, float], rate: float) -> Model:
        return self.template.replace(rate=rate, **values)

    @property
    def typical(self) -> Model:
        """A model of the space that has no special value, and so no engine of its own."""
        return self._at_share(1 / math.pi)

    @property
    def without_mutations(self) -> Model:
        """At θ = 0 all the models tie, so whatever is free takes its simplest form."""
        measure, sizes = self.template.measure, self.template.sizes
        return Model(
            Kingman() if measure.free else measure, Fraction(0), CONSTANT_SIZE if sizes.free else sizes
        )

    def within(self, bounds: Any) -> "ModelSpace":
        """Narrow the ranges. ``"1:2"`` or a pair bounds the first; ``"alpha=1:2,growth=0:50"`` names them."""
        if bounds is None:
            return self
        if not self.ranges:
            raise InputError(f"{self.name} has no free parameter to bound")
        if isinstance(bounds, str) and "=" in bounds:
            bounds = {
                name.strip(): ends for name, _, ends in (part.partition("=") for part in bounds.split(","))
            }
        named = bounds if isinstance(bounds, Mapping) else {next(iter(self.ranges)): bounds}
        return replace(
            self, ranges={**self.ranges, **{name: self._bounded(name, named[name]) for name in named}}
        )

    def for_ages_of(self, trees: Sequence[AnyGenetree], clock_rate: Any = None) -> "ModelSpace":
        """Add the clock that ages in years or generations need. Its rate is free unless it is given."""
        if not (clock := clock_for(trees, clock_rate)):
            return self
        if not any(tree.sites for tree in trees):
            raise InputError(
                "there are no segregating sites, so the dates can tell neither a rate nor a time; "
                "--ignore-dates gives an upper end for theta"
            )
        free = {name: searched_rates(trees, clock) for name in clock.free}
        return ModelSpace(replace(self.template, clock=clock), {**self.ranges, **free})

    @property
    def free_clock(self) -> str | None:
        """The name of the clock's rate, if that is estimated."""
        return next(iter(self.template.clock.free), None) if self.template.clock else None

    def kingman(self, *, constant: bool = False) -> "ModelSpace":
        """Kingman's coalescent, with this space's size history unless it is to be ``constant``."""
        template = Model(
            Kingman(), None, CONSTANT_SIZE if constant else self.template.sizes, self.template.clock
        )
        return ModelSpace(template, {name: self.ranges[name] for name in template.free if name != "theta"})

    @property
    def is_kingman(self) -> bool:
        """Whether only pairs merge in every model of the space."""
        return self.typical.measure.is_kingman

    @property
    def kingman_values(self) -> dict[str, float] | None:
        """The bounds at which the measure is Kingman's, if there are any."""
        measure = self.template.measure
        ends = [
            [(name, span.low), (name, span.high)]
            for name, span in self.ranges.items()
            if name in measure.free
        ]
        corners = (
            dict(corner) for corner in itertools.product(*ends) if math.inf not in dict(corner).values()
        )
        return next((corner for corner in corners if measure.replace(**corner).is_kingman), None)

    def holds(self, other: "ModelSpace") -> bool:
        """Whether the other space is this one, or lies on its boundary."""
        ours, theirs = self.template, other.template
        has_measure = ours.measure == theirs.measure or (other.is_kingman and self.kingman_values is not None)
        has_constant = theirs.sizes.is_constant and self._at_share(0).sizes.is_constant
        return has_measure and (ours.sizes == theirs.sizes or has_constant)

    def has(self, model: Model) -> bool:
        """Whether a model of a space that holds this one lies in this one."""
        has_measure = model.measure.is_kingman or not self.is_kingman
        return has_measure and (model.sizes.is_constant or not self.template.sizes.is_constant)

    def identity(self, n: int) -> dict[str, str]:
        """What a checkpoint must record, besides the name, to know these models among n sequences.

        That is nothing if the name is built in and gives these very rates. So it was in format version 1.
        """
        measure, rates = self.template.measure, self._fingerprint(n)
        families = [term for _, term in measure.terms if isinstance(term, MeasureFamily)]
        try:
            named = replace(ModelSpace.of(self.name), ranges=self.ranges)._fingerprint(n)
        except InputError:
            named = None
        is_named = named == rates and all(each in (ELDON_WAKELEY, DURRETT_SCHWEINSBERG) for each in families)
        identity, clock = {} if is_named else {"rates": rates}, self.template.clock
        return identity | {"clock": f"{clock.rate} {clock.length}"} if clock else identity

    def _fingerprint(self, n: int) -> str:
        prints = dict.fromkeys(self._at_share(share) for share in _PROBES)
        return hashlib.sha256(" ".join(model.fingerprint(n) for model in prints).encode()).hexdigest()

    def _at_share(self, share: float) -> Model:
        """The model at this share of every range, of which an endless one counts as 10 long."""
        ends = {
            name: (span.low, span.high if span.high < math.inf else span.low + 10)
            for name, span in self.ranges.items()
        }
        if self.free_clock:
            ends[self.free_clock] = (self.template.ranges[self.free_clock].unit,) * 2
        return self.at({name: float(np.interp(share, (0, 1), pair)) for name, pair in ends.items()}, 1)

    def _bounded(self, name: str, bounds: Any) -> Range:
        if name not in self.ranges:
            raise InputError(
                f"{self.name} has no parameter {name!r} to bound; it has {', '.join(self.ranges)}"
            )
        ends = bounds.split(":") if isinstance(bounds, str) else np.atleast_1d(bounds).tolist()
        values = [float(as_parameter(end, f"a bound of {name}")) for end in ends]
        if len(values) != 2 or values[0] >= values[1]:
            raise InputError(f"write the bounds as low:high, such as 1:2, not {bounds!r}")
        for value in values:  # A value outside the family is refused here.
            self.template.replace(**{each: span.low for each, span in self.ranges.items()} | {name: value})
        return Range(values[0], values[1], self.ranges[name].scale)
