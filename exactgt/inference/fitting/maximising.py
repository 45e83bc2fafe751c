"""One family's maximum, with or without intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from exactgt.coalescent import Coalescent, Kingman
from exactgt.errors import InputError
from exactgt.exact.planning import is_impossible
from exactgt.inference.dataset import Dataset
from exactgt.inference.engines import AUTO, Engines
from exactgt.inference.families import Family
from exactgt.inference.fitting.intervals import Reach, rate_crossing, reach
from exactgt.inference.fitting.monte_carlo_errors import end_error, peak_errors
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.fitting.profiles import SCAN_SE, Profile, Row

_MOST_ROUNDS = 4
_END_SE_OVER_PEAK_SE = 4
_MARGIN = 6.0
"""Whatever comes within this of the level of the intervals must have been sampled reliably."""
_SHORT_OF_THE_STAR = 0.999


@dataclass(frozen=True)
class Estimate:
    """One parameter. The errors are those of Monte Carlo: 0 when exact, and None when they cannot be told."""

    value: float | None
    interval: tuple[float, float]
    error: float | None = 0.0
    interval_errors: tuple[float, float] | None = (0.0, 0.0)

    def times(self, factor: float) -> "Estimate":
        return Estimate(
            self.value and factor * self.value,
            (factor * self.interval[0], factor * self.interval[1]),
            self.error and factor * self.error,
            self.interval_errors and (factor * self.interval_errors[0], factor * self.interval_errors[1]),
        )


@dataclass(frozen=True)
class Maximum:
    family: Family
    parameter: Estimate
    rate: Estimate
    log_likelihood: float
    standard_error: float | None
    method: str
    rival_peaks: list[Row] = field(default_factory=list)
    """The other local maxima inside the confidence region."""
    pieces: int = 1
    ridge: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class Search:
    """What is the same for every family that is fitted to one dataset."""

    data: Dataset
    engines: Engines
    target_se: float
    advance: Callable[[float], None] = lambda amount: None

    def height(self, family: Family, seed: int) -> tuple[Coalescent, float, bool]:
        """Just the best model, its log-likelihood, and whether that is reliable."""
        if not self.data.sites:
            return Kingman(), 0.0, True
        objective = Objective(
            self.data, self._possible(family), self.engines, seed, self.advance, thorough=False
        )
        peak = self._settled_peaks(Profile(objective, self.data.sites))[0]
        return family.at(peak.value), peak.height, objective.is_reliable([peak.place])

    def maximum(self, family: Family, seed: int, drop: float) -> Maximum:
        """The maximum, and the intervals over which the profiles stay within ``drop`` of it."""
        family = self._possible(family)
        engines = self.engines if self.data.sites else replace(self.engines, method=AUTO)
        objective = Objective(self.data, family, engines, seed, self.advance, thorough=True)
        if not self.data.sites:
            return self._without_sites(objective, drop)
        profile = Profile(objective, self.data.sites)
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            peaks = self._settled_peaks(profile)
            region = reach(profile, peaks, drop)
            ends = [*region.parameter, *region.rate]
            best, level = peaks[0], peaks[0].height - drop
            near = [row.place for row in profile.grid_rows() if row.height > level - _MARGIN]
            end_se = _END_SE_OVER_PEAK_SE * self.target_se
            if not rounds_left or not objective.is_reliable([best.place]):
                break
            if not profile.cover(ends, end_se) | profile.cover(near, 2 * SCAN_SE):
                break
        is_reliable = objective.is_reliable([best.place, *ends, *near])
        return Maximum(
            family,
            *_estimates(objective, best, region, is_reliable),
            log_likelihood=best.height,
            standard_error=float(objective.standard_errors([best.place])[0]) if is_reliable else None,
            method=objective.method,
            rival_peaks=[peak for peak in peaks[1:] if level < peak.height < best.height - 1e-6],
            pieces=region.pieces,
            ridge=profile.rows,
        )

    def _possible(self, family: Family) -> Family:
        """The family without the star, which is the one model that cannot produce every tree."""
        if not any(is_impossible(tree, family.at(family.high), 1) for tree in self.data.copies):
            return family
        if family.parameter is None:
            raise InputError(f"the model {family.name} cannot produce this sample at any mutation rate")
        return replace(family, high=family.low + _SHORT_OF_THE_STAR * (family.high - family.low))

    def _settled_peaks(self, profile: Profile) -> list[Row]:
        for _ in range(_MOST_ROUNDS):
            peaks = profile.peaks()
            rivals = [peak.place for peak in peaks if peak.height > peaks[0].height - _MARGIN]
            contenders = [peak.place for peak in peaks if peak.height > peaks[0].height - 5 * SCAN_SE]
            if not profile.cover(contenders, self.target_se) | profile.cover(rivals, SCAN_SE):
                return peaks
            if not profile.objective.is_reliable(contenders):
                break  # The sampler has given up.
        return profile.peaks()

    def _without_sites(self, objective: Objective, drop: float) -> Maximum:
        """Every model makes the sample certain at r = 0; the interval ends where the last gives out."""
        top = -self.data.log_divisor

        def highest_rate(value: float) -> float:
            def height(log_rate: float) -> float:
                objective.cover([(value, log_rate)], self.target_se)
                return float(objective([(value, log_rate)])[0])

            return math.exp(rate_crossing(height, objective.start(value) - 12, top, 14, top - drop))

        family, rate = objective.family, Estimate(0.0, (0.0, max(map(highest_rate, objective.scan))))
        return Maximum(
            family, Estimate(None, (family.low, family.high)), rate, top + 0.0, 0.0, objective.method
        )


def _estimates(
    objective: Objective, best: Row, region: Reach, is_reliable: bool
) -> tuple[Estimate, Estimate]:
    (low, _), (high, _) = region.parameter
    rate, slowest, fastest = (math.exp(log_rate) for _, log_rate in (best.place, *region.rate))
    bare = (best.value, (low, high)), (rate, (slowest, fastest))
    if objective.is_exact:
        return Estimate(*bare[0]), Estimate(*bare[1])
    if not is_reliable:
        return Estimate(*bare[0], None, None), Estimate(*bare[1], None, None)
    of_value, of_log_rate = peak_errors(objective, best.place)
    of_low, of_high = (end_error(objective, best.place, end, 0) for end in region.parameter)
    of_slowest, of_fastest = (end_error(objective, best.place, end, 1) for end in region.rate)
    return (
        Estimate(*bare[0], of_value, (of_low, of_high)),
        Estimate(*bare[1], rate * of_log_rate, (slowest * of_slowest, fastest * of_fastest)),
    )
