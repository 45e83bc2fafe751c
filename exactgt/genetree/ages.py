"""When the sequences of a sample were taken. An age is a time before the present, so older is larger."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TypeAlias

from exactgt.errors import InputError

COALESCENT_UNITS, YEARS, GENERATIONS = "coalescent units", "years", "generations"

AgeCounts: TypeAlias = tuple[tuple[float, int], ...]
"""Each age with its number of sequences, youngest first."""


@dataclass(frozen=True)
class SampleAges:
    """The ages of a genetree's sequences. They follow the types, whose order every rooting keeps."""

    by_type: tuple[AgeCounts, ...]
    unit: str = COALESCENT_UNITS
    """In any other unit, such as years, the length of a coalescent unit is still to be given or estimated."""
    latest_date: float | None = None
    """The calendar date of age 0 as a decimal year, if the ages are in years and came from dates."""
    by_name: Mapping[str, float] = field(default_factory=dict, compare=False)
    """The age of each named sequence."""

    @cached_property
    def totals(self) -> AgeCounts:
        """The whole sample's number of sequences at each age."""
        return tally(pair for own in self.by_type for pair in own)

    def in_coalescent_units(self, time_scale: float) -> "SampleAges":
        """Convert the ages, given that one coalescent unit lasts ``time_scale`` of their own units."""
        if not isinstance(time_scale, Real) or not 0 < float(time_scale) < math.inf:
            raise InputError(f"the time scale must be positive and finite, not {time_scale!r}")
        return SampleAges(
            tuple(tally((age / time_scale, count) for age, count in own) for own in self.by_type),
            by_name={name: age / time_scale for name, age in self.by_name.items()},
        )

    def of_types(self, types: Iterable[int]) -> "SampleAges":
        """The ages for the types with these indices, in this order and without names."""
        return replace(self, by_type=tuple(self.by_type[index] for index in types), by_name={})

    @property
    def caption(self) -> str:
        """The unit, with the date from which it counts."""
        return self.unit if self.latest_date is None else f"{self.unit} before {age_text(self.latest_date)}"


def tally(pairs: Iterable[tuple[float, int]]) -> AgeCounts:
    """Add up the counts of equal ages."""
    counts: Counter[float] = Counter()
    for age, count in pairs:
        counts[float(age) + 0.0] += count  # Adding 0 turns −0 into 0.
    return tuple(sorted(counts.items()))


def age_text(age: float) -> str:
    """The shortest text that reads back as this age."""
    return repr(age).removesuffix(".0")
