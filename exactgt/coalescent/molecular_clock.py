"""The molecular clock, which ties coalescent units to the years in which a sample's ages are given.

A lineage gains θ/2 mutations in one coalescent unit, and μL in a year, where μ is the clock rate and L the
number of bases. So the unit is θ / (2μL) years.
"""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any

from exactgt.coalescent.ranges import Parametrised, Range


@dataclass(frozen=True)
class MolecularClock(Parametrised):
    """If the ages are in generations, read "a generation" for "a year".

    >>> clock = MolecularClock(length=1000).replace(clock_rate=0.002)
    >>> clock.values, clock.locus_rate
    ({'clock_rate': 0.002}, 2.0)
    """

    rate: float | None = None
    """Substitutions a site a year, or in the whole locus if its length is unknown. None while it is free."""
    length: float | None = None
    """The number of bases."""
    span: Range = field(default=Range(0.0, math.inf, "log"), compare=False)

    @property
    def name(self) -> str:
        """The parameter's name, which keeps a rate for the locus from passing for one a site."""
        return "clock_rate" if self.length else "locus_clock_rate"

    @property
    def locus_rate(self) -> float:
        assert self.rate is not None
        return self.rate * (self.length or 1)

    @property
    def ranges(self) -> dict[str, Range]:
        return {self.name: self.span}

    @property
    def values(self) -> dict[str, Any]:
        return {self.name: self.rate}

    def replace(self, **values: Any) -> "MolecularClock":
        return dataclasses.replace(self, rate=values[self.name]) if values else self
