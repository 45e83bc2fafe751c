"""From coalescent units to years and to an effective population size.

A lineage gains θ/2 mutations in one coalescent unit, and μL in a year, where μ is the clock rate and L the
number of bases. So the unit is θ / (2μL) years.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from exactgt.arithmetic import as_parameter
from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree
from exactgt.runtime.choices import checked_count

# No known genome changes this fast, in substitutions a site a year; RNA viruses reach about 0.01.
_FASTEST_CLOCK = 0.5
_HIGHEST_PLOIDY = 16


@dataclass(frozen=True)
class Calendar:
    clock_rate: float
    """Substitutions a site a year."""
    length: float
    """The number of bases. Loci share θ, so several count with their mean length."""
    generation_time: float | None
    """In years."""
    ploidy: int

    @classmethod
    def of(
        cls, trees: Sequence[AnyGenetree], clock_rate: Any, generation_time: Any, ploidy: int | None
    ) -> "Calendar | None":
        if clock_rate is None:
            if generation_time is not None:
                raise InputError("a generation time gives the population's size only with --clock-rate")
            return None
        if (rate := _positive(clock_rate, "the clock rate")) > _FASTEST_CLOCK:
            raise InputError(f"the clock rate counts substitutions a site a year, such as 1e-7, not {rate:g}")
        lengths = [tree.origin.length or 0 for tree in trees]
        if not all(lengths):
            raise InputError(
                "years need the number of bases that were sequenced, and the file holds only variable sites; "
                "give --length (length= in exactgt.read)"
            )
        return cls(
            rate,
            sum(lengths) / len(lengths),
            None if generation_time is None else _positive(generation_time, "the generation time"),
            1 if ploidy is None else checked_count(ploidy, "the ploidy", 1, _HIGHEST_PLOIDY),
        )

    def years_a_unit(self, model: Model) -> float:
        return float(model.rate) / (self.clock_rate * self.length)

    def effective_size(self, model: Model) -> float:
        """The N for which two lineages now merge once in ploidy × N generations."""
        assert self.generation_time is not None
        generations = self.years_a_unit(model) / self.generation_time / model.measure.merger_rate(2, 2)
        return generations / self.ploidy

    def notes(self, model: Model) -> list[str]:
        notes = [
            f"Years take the clock rate as known: {self.clock_rate:g} substitutions a site a year, "
            f"on {self.length:,.10g} bases."
        ]
        if self.generation_time is not None:
            ploidy = "so it counts copies of the locus; for a diploid autosome give --ploidy 2"
            notes.append(
                f"The effective size is {'constant' if model.sizes.is_constant else 'the present one'}, and "
                f"assumes a ploidy of {self.ploidy}{f', {ploidy}' if self.ploidy == 1 else ''}."
            )
            if not model.measure.is_kingman:
                notes.append(
                    "With multiple mergers, the effective size is that of a Wright–Fisher population whose "
                    "pairs merge as fast. The true number can be far larger: under Beta, the effective size "
                    "grows only as its power α − 1."
                )
        return notes


def _positive(value: Any, name: str) -> float:
    if (number := float(as_parameter(value, name))) <= 0:
        raise InputError(f"{name} must be positive, not {number:g}")
    return number
