"""From coalescent units to years and to an effective population size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from exactgt.coalescent.model import Model
from exactgt.coalescent.molecular_clock import MolecularClock
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree
from exactgt.genetree.ages import GENERATIONS
from exactgt.inference.clocks import clock_for, given_clock, positive
from exactgt.runtime.choices import checked_count

_HIGHEST_PLOIDY = 16


@dataclass(frozen=True)
class Calendar:
    clock: MolecularClock
    """If its rate is free, each model has its own."""
    generation_time: float | None = None
    """In years."""
    ploidy: int = 1

    @classmethod
    def of(
        cls, trees: Sequence[AnyGenetree], clock_rate: Any, generation_time: Any, ploidy: int | None
    ) -> "Calendar | None":
        if not (clock := clock_for(trees) if clock_rate is None else given_clock(trees, clock_rate)):
            if generation_time is not None:
                raise InputError("a generation time gives the population's size only with --clock-rate")
            return None
        if any(tree.ages and tree.ages.unit == GENERATIONS for tree in trees):
            if generation_time is not None:
                raise InputError("the ages are already in generations, so leave out the generation time")
            generation_time = 1
        return cls(
            clock,
            None if generation_time is None else positive(generation_time, "the generation time"),
            1 if ploidy is None else checked_count(ploidy, "the ploidy", 1, _HIGHEST_PLOIDY),
        )

    def years_a_unit(self, model: Model) -> float:
        return float(model.rate) / (model.clock or self.clock).locus_rate

    def effective_size(self, model: Model) -> float:
        """The N for which two lineages now merge once in ploidy × N generations."""
        assert self.generation_time is not None
        generations = self.years_a_unit(model) / self.generation_time / model.measure.merger_rate(2, 2)
        return generations / self.ploidy

    def notes(self, model: Model) -> list[str]:
        notes = []
        if not model.clock:
            notes.append(
                f"Years take the clock rate as known: {self.clock.rate:g} substitutions a site a year, "
                f"on {self.clock.length:,.10g} bases."
            )
        if self.generation_time is not None:
            ploidy = "so it counts copies of the locus; for a diploid autosome give --ploidy 2"
            notes.append(
                f"The effective size is {'constant' if model.sizes.is_constant else 'the present one'}, and "
                f"assumes a ploidy of {self.ploidy}{f', {ploidy}' if self.ploidy == 1 else ''}."
            )
            if not model.measure.is_kingman:
                notes.append(
                    "With multiple mergers, the effective size is that of a Wright–Fisher population whose "
                    "pairs merge as fast. The true number N can be far larger: under Beta, the effective "
                    "size scales as N^(α−1)."
                )
        return notes
