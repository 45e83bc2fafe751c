"""What the search of one space of models found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from exactgt.coalescent.model import Model
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.optimiser.landscape import Place
from exactgt.inference.optimiser.monte_carlo_errors import end_errors, peak_errors
from exactgt.inference.optimiser.quadratic import Quadratic
from exactgt.inference.optimiser.survey import Survey
from exactgt.report import MIXED, Value, interval_text, rounded_text

_SAME_HEIGHT = 0.5
"""Two fits of one model differ by less than this, unless they have found different peaks."""
_DIGITS = 7
"""A parameter is found no more precisely than this, and more digits would only lengthen the model's name."""


@dataclass(frozen=True)
class ParameterEstimate:
    """One parameter. The errors are those of Monte Carlo: 0 when exact, and None when they cannot be told."""

    value: float | None
    interval: tuple[float, float]
    """The upper end is infinite if the data leave it open."""
    error: float | None = 0.0
    interval_errors: tuple[float, float] | None = (0.0, 0.0)

    def times(self, factor: float) -> "ParameterEstimate":
        return ParameterEstimate(
            self.value and factor * self.value,
            (factor * self.interval[0], factor * self.interval[1]),
            self.error and factor * self.error,
            self.interval_errors and (factor * self.interval_errors[0], factor * self.interval_errors[1]),
        )

    def text(self, digits: int = 4) -> str:
        """The value, with its interval unless that is a single point.

        >>> ParameterEstimate(4.864, (2.609, 8.653)).text(3), ParameterEstimate(40, (12, math.inf)).text()
        ('4.86 (2.61 to 8.65)', '40 (12 and above, open)')
        """
        if self.value is None:  # A clock rate with no signal still has an upper end.
            return "unknown" + f" (below {rounded_text(self.interval[1], digits)})" * (self.error is None)
        ends = interval_text(*self.interval, digits).replace(" (open)", ", open")
        return rounded_text(self.value, digits) + f" ({ends})" * (self.interval[0] < self.interval[1])


class Peak(NamedTuple):
    """A local maximum, with θ among its values."""

    values: dict[str, float]
    fall: float
    """How much lower it is than the highest."""


@dataclass(frozen=True)
class Maximum:
    space: ModelSpace
    estimates: Mapping[str, ParameterEstimate]
    """The space's parameters, and θ last."""
    log_likelihood: Value
    drop: float
    """How far the profiles fall within the intervals."""
    rival_peaks: list[Peak] = field(default_factory=list)
    """The other local maxima inside the confidence region."""
    pieces: int = 1
    """How many separate parts the confidence region has."""
    high_crests: list[float] = field(default_factory=list)
    """The first coordinate of each place at which a scan came near the top."""
    top: Quadratic | None = field(default=None, compare=False)
    objective: Objective | None = field(default=None, compare=False)
    """It holds the histories, which spare a picture from drawing its own. It is not pickled."""
    unreported: Mapping[str, float] = field(default_factory=dict)
    """The best clock rate, if the dates carry no signal. The model needs it, but it is no estimate."""
    clock_pull: float = 0.0
    """How many standard errors the dates' own clock rate lies above one that was given."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"objective": None}

    @classmethod
    def of(cls, objective: Objective, survey: Survey, drop: float) -> "Maximum":
        top, is_reliable = survey.top, survey.is_reliable(drop)
        height = objective.log_likelihood(top.place)
        rivals = [
            Peak(values_at(objective, peak.place), top.height - peak.height)
            for peak in survey.peaks[1:]
            if 1e-6 < top.height - peak.height < drop
        ]
        estimates, clock, unreported = (
            _estimates(objective, survey, is_reliable),
            objective.space.free_clock,
            {},
        )
        if clock and estimates[clock].interval[0] <= objective.space.ranges[clock].low:
            unreported = {clock: estimates[clock].value or 0.0}
            estimates[clock] = ParameterEstimate(None, (0.0, estimates[clock].interval[1]), None, None)
        return cls(
            objective.space,
            estimates,
            height if is_reliable else Value(height.estimate, None, height.method),
            drop,
            rivals,
            survey.pieces(drop),
            [place[0] for place in survey.near_the_top(2 * drop)],
            top,
            objective,
            unreported,
        )

    def agreeing_with(self, simpler: "Maximum") -> "Maximum":
        """This maximum lies in a simpler space, so take the numbers of that fit, which is often exact."""
        ours, theirs = self.log_likelihood, simpler.log_likelihood
        if not ours.reliable or not theirs.reliable or theirs.estimate < ours.estimate - _SAME_HEIGHT:
            return self
        # Λ may be a multiple of the simpler one, which only changes the unit of time.
        scale = self.model.measure.merger_rate(2, 2) / simpler.model.measure.merger_rate(2, 2)
        shared = {n: e.times(scale) if n in ("theta", "growth") else e for n, e in simpler.estimates.items()}
        estimates = {
            name: replace(each, value=shared[name].value, error=shared[name].error)
            if name in shared and name not in {**self.unreported, **simpler.unreported}
            else each
            for name, each in self.estimates.items()
        }
        method = ours.method if ours.method == theirs.method else MIXED
        return replace(self, estimates=estimates, log_likelihood=replace(theirs, method=method))

    @property
    def values(self) -> dict[str, float | None]:
        return {name: estimate.value for name, estimate in self.estimates.items()}

    @property
    def lacks_signal(self) -> bool:
        """Whether the dates fail to rule out a clock rate of 0."""
        return bool(self.unreported)

    @property
    def model(self) -> Model:
        if not self.values["theta"]:
            return self.space.without_mutations
        return self.space.template.replace(**{**self.values, **self.unreported})


def values_at(objective: Objective, place: Place) -> dict[str, float]:
    rounded = {name: float(f"{value:.{_DIGITS}g}") for name, value in objective.values(place).items()}
    bounds = {
        a.name: a.value(at) for a, at in zip(objective.axes, place, strict=False) if at in (a.low, a.high)
    }
    return rounded | bounds | {"theta": 2 * math.exp(objective.position(place)[-1])}


def _estimates(objective: Objective, survey: Survey, is_reliable: bool) -> dict[str, ParameterEstimate]:
    """Turn coordinates into values. θ has no upper end if it rises with a parameter that has none."""
    scales = [(axis.value, axis.slope) for axis in objective.axes] + [(_theta, _theta)]
    values, position = values_at(objective, survey.top.place), objective.position(survey.top.place)
    of_peak = peak_errors(objective, survey.top) if is_reliable else None
    of_ends = end_errors(objective, survey.top, survey.intervals) if is_reliable else None
    estimates = {}
    for index, (name, (value_of, slope_at)) in enumerate(zip(values, scales, strict=True)):
        low, high = survey.intervals[index]
        is_open = any(
            axis.is_open_at(at) and name in (axis.name, "theta")
            for axis, at in zip(objective.axes, high.place, strict=False)
        )
        interval = value_of(low.value), math.inf if is_open else value_of(high.value)
        if of_peak is None or of_ends is None:
            estimates[name] = ParameterEstimate(values[name], interval, None, None)
            continue
        of_low, of_high = (
            of_ends[index] * (slope_at(low.value), slope_at(high.value) * (not is_open))
        ).tolist()
        estimates[name] = ParameterEstimate(
            values[name], interval, float(of_peak[index] * slope_at(position[index])), (of_low, of_high)
        )
    return estimates


def _theta(log_rate: float) -> float:
    return 2 * math.exp(log_rate)
