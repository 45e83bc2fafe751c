"""The quantities of an ancestry. Each says whether it is exact or sampled."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from exactgt.genetree import Label
from exactgt.report import EXACT, SAMPLED, Value

LEVELS = (0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975)


class Dates(NamedTuple):
    """When an event happened, in decimal years."""

    mean: float
    median: float
    interval: tuple[float, float]

    @property
    def record(self) -> dict[str, Any]:
        return self._asdict() | {"interval": list(self.interval)}


@dataclass(frozen=True)
class Duration:
    """An age or a length given the data, in coalescent units.

    The errors are Monte Carlo standard errors: 0 if exact, and None if the estimate is not reliable.
    """

    mean: float
    sd: float
    method: str = EXACT
    """How the mean and the sd were found."""
    standard_error: float | None = 0.0
    """The error of the mean."""
    sd_standard_error: float | None = 0.0
    quantiles: dict[float, float] | None = None
    """They are always sampled, so they are None if nothing was."""
    quantile_standard_errors: dict[float, float] | None = None
    years: "Duration | None" = None
    """The same in years, if a clock rate was given."""

    @property
    def interval(self) -> tuple[float, float] | None:
        """The central 95% interval."""
        return (self.quantiles[LEVELS[0]], self.quantiles[LEVELS[-1]]) if self.quantiles else None

    def dates(self, latest: float | None) -> "Dates | None":
        """The same age in the calendar, given the date from which the years count."""
        if latest is None or not self.years or not self.years.quantiles or not self.years.interval:
            return None
        low, high = self.years.interval
        return Dates(
            latest - self.years.mean, latest - self.years.quantiles[0.5], (latest - high, latest - low)
        )

    def with_quantiles_of(self, sampled: "Duration") -> "Duration":
        errors = sampled.quantile_standard_errors
        return replace(self, quantiles=sampled.quantiles, quantile_standard_errors=errors)

    def times(self, factor: float) -> "Duration":
        def scaled(numbers: dict[float, float] | None) -> dict[float, float] | None:
            return numbers and {level: factor * number for level, number in numbers.items()}

        of_mean, of_sd = (error and factor * error for error in (self.standard_error, self.sd_standard_error))
        quantiles = scaled(self.quantiles), scaled(self.quantile_standard_errors)
        return Duration(factor * self.mean, factor * self.sd, self.method, of_mean, of_sd, *quantiles)

    @property
    def record(self) -> dict[str, Any]:
        numbers = {
            name: {str(level): each for level, each in value.items()} if isinstance(value, dict) else value
            for name, value in vars(self).items()
        }
        return numbers | {
            "interval": self.interval and list(self.interval),
            "quantile_method": SAMPLED if self.quantiles else None,
            "years": self.years and self.years.record,
        }


@dataclass(frozen=True)
class Chance:
    """A probability given the data, with its error as in ``Duration``."""

    probability: float
    method: str = EXACT
    standard_error: float | None = 0.0

    @property
    def value(self) -> Value:
        return Value(self.probability, self.standard_error, self.method)

    @property
    def record(self) -> dict[str, Any]:
        return asdict(self)


class Timeline(NamedTuple):
    """What a picture shows: ages under one root, with the sites of each edge in the tree's own order."""

    root: Label
    ages: Mapping[Label, float]
    tmrca: float
    intervals: Mapping[Label, tuple[float, float]] | None = None
    """The 95% interval of each site's age, and under the label 0 that of the common ancestor."""
    tip_scale: float = 1.0
    """What puts the ages of a dated sample on the same axis."""


class Ages(NamedTuple):
    mutations: dict[Label, Duration]
    timeline: Timeline
