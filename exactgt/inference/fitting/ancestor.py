"""When the common ancestor of a sample with calendar dates lived."""

from dataclasses import dataclass

from exactgt.genetree.ages import SampleAges
from exactgt.inference.ancestry.calendar import Calendar
from exactgt.inference.ancestry.parameters import PlausibleModels, expected_models
from exactgt.inference.ancestry.sampled import SampledAncestry, draw_histories, sampling_work
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.maximum import Maximum, ParameterEstimate
from exactgt.inference.fitting.search import Search
from exactgt.inference.symbols import date_text
from exactgt.runtime.costs import Work

# This leaves about 40 histories beyond each end of a 95% interval.
_EFFECTIVE_SIZE = 1500


@dataclass(frozen=True)
class Ancestor:
    age: ParameterEstimate
    """The median and the central interval, averaged over the parameters, in the unit of the sample's ages."""
    sample_ages: SampleAges

    @staticmethod
    def work(search: Search, space: ModelSpace) -> Work:
        """The forecast for ``of``."""
        tree, *others = search.data.trees
        if others or not space.template.clock:
            return Work()
        return sampling_work([tree], space.typical, expected_models(space), _EFFECTIVE_SIZE)

    @classmethod
    def of(cls, search: Search, best: Maximum, seed: int) -> "Ancestor | None":
        """None unless there is one locus, and a clock rate that was given or that the dates could tell."""
        tree, *others = search.data.trees
        if others or not tree.ages or not best.model.clock or best.lacks_signal or not best.objective:
            return None
        plausible, limits = PlausibleModels.of(best, best.objective), search.chooser.limits
        parts = draw_histories(tree, plausible, seed, limits, effective=_EFFECTIVE_SIZE)
        levels = low, middle, high = (1 - search.confidence) / 2, 0.5, (1 + search.confidence) / 2
        age = SampledAncestry(parts, Calendar(best.model.clock), seed, levels).tmrca().years
        assert age and age.quantiles
        values, errors = age.quantiles, age.quantile_standard_errors
        of_middle, of_ends = (errors[middle], (errors[low], errors[high])) if errors else (None, None)
        return cls(
            ParameterEstimate(values[middle], (values[low], values[high]), of_middle, of_ends), tree.ages
        )

    @property
    def date(self) -> ParameterEstimate | None:
        """The same as a decimal year, if the ages came from dates."""
        if (latest := self.sample_ages.latest_date) is None:
            return None
        age, (low, high), errors = self.age.value or 0, self.age.interval, self.age.interval_errors
        return ParameterEstimate(
            latest - age, (latest - high, latest - low), self.age.error, errors and errors[::-1]
        )

    @property
    def estimates(self) -> dict[str, ParameterEstimate]:
        return {"ancestor_age": self.age} | ({"ancestor_date": self.date} if self.date else {})

    def __str__(self) -> str:
        doubt = " (not reliable)" * (self.age.error is None)
        if date := self.date:
            return date_text(date.value or 0, date.interval) + doubt
        return f"{self.age.text(3)} {self.sample_ages.unit} ago{doubt}"
