"""Searching spaces of models for their maxima on one dataset."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from statistics import NormalDist
from typing import Any

from exactgt.coalescent.model import Model
from exactgt.engines import AUTO, Chooser, JointLikelihood, Task, checked_target, is_impossible
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.maximum import Maximum, ParameterEstimate
from exactgt.inference.fitting.objective import Objective, scans_of
from exactgt.inference.optimiser.landscape import Place, with_coordinate
from exactgt.inference.optimiser.monte_carlo_errors import peak_errors
from exactgt.inference.optimiser.peaks import climb_with_held
from exactgt.inference.optimiser.survey import Survey
from exactgt.report import SAMPLED, Value
from exactgt.runtime.choices import derived_seed
from exactgt.runtime.progress import progress

# By default a few loci share the usual standard error, down to the finest each. The errors of many loci are
# small beside the differences in their log-likelihood, so each keeps the usual one.
_USUAL_TARGET_SE, _FINEST_TARGET_SE, _MANY_LOCI = 0.03, 0.01, 50
SPARE_SECONDS = 2.5
"""A user will wait this long for an exact answer, even if sampling would be quicker."""
_SPARE_BESIDE_SAMPLING = 0.5
"""Exactness is worth less in a model that is set against a sampled one."""
_SHORT_OF_THE_STAR = 0.999
"""Where the star cannot produce the sample, a range that ends in it stops at this share of its length."""
_EVENTS_A_DRIVING_VALUE = 50
"""One driving value serves a wide range of parameters for a small tree, and a narrow one for a large tree."""
_EVALUATIONS_A_CREST = 5
"""A crest of a scan takes one or two parabolas of three places."""
_LARGEST_ERROR = 0.01
"""The Monte Carlo error that a default fit allows on a linear axis. For Beta's α that is 0.005."""
_CLEAR_SIGNAL = 6
"""A clock rate that lies this many standard errors above 0 is clearly not 0."""

Values = Mapping[str, Any]


def expected_evaluations(space: ModelSpace, n: int, *, intervals: bool) -> int:
    """With d parameters a climb takes about 4d(d + 1) evaluations, and all the ends about 7d³."""
    size, crests = len(space.ranges) + 1, sum(map(len, scans_of(space, n).values()))
    return 4 * size * (size + 1) + _EVALUATIONS_A_CREST * crests + intervals * 7 * size**3


def _driving_values(tree: AnyGenetree) -> float:
    """The sites of a long edge act as one event, so no more than two events count for each sequence."""
    return 1 + min(tree.complexity, 2 * tree.n) / _EVENTS_A_DRIVING_VALUE


def _try_the_slowest_clock(objective: Objective, survey: Survey) -> None:
    """Show the survey the best place at which the dates mean nothing.

    Sampled heights fall too fast away from the histories, so a search from the top could stop short of it.
    """
    index, top = len(objective.axes) - 1, survey.top
    axis, at = objective.axes[index], top.place[index]
    error = axis.slope(at) * math.hypot(*top.frame[index])
    if axis.low < at and axis.value(at) < _CLEAR_SIGNAL * error:
        place = climb_with_held(objective, top, index, axis.low, with_coordinate(top.place, index, axis.low))
        survey.climb_again()
        survey.consider(place, objective.height(place))


@dataclass(frozen=True)
class Search:
    """What is the same for every space that is fitted to one dataset."""

    data: Dataset
    chooser: Chooser
    target_se: float
    confidence: float = 0.95
    is_default_target: bool = False
    """Then the target is tightened until the estimates, too, have small Monte Carlo errors."""

    @classmethod
    def of(cls, data: Dataset, chooser: Chooser, target_se: float | None, confidence: float) -> "Search":
        """Check what the user asked for."""
        if not data.copies:
            raise InputError("a single sequence says nothing of the parameters; a fit needs two or more")
        if not isinstance(confidence, Real) or not 0.1 <= confidence <= 0.99999:
            raise InputError(
                f"the confidence must be a share from 0.1 to 0.99999, such as 0.95, not {confidence!r}"
            )
        loci = len(data.copies)
        usual = (
            _USUAL_TARGET_SE
            if loci >= _MANY_LOCI
            else max(_USUAL_TARGET_SE / math.sqrt(loci), _FINEST_TARGET_SE)
        )
        target = checked_target(target_se, usual)
        return cls(data, chooser, target, confidence, target_se is None)

    @property
    def settings(self) -> dict[str, Any]:
        """How a checkpoint knows this search. Format version 1 wrote the default target in this way."""
        default = 0.01 if len(self.data.copies) < 50 else 0.03
        return {
            "data": self.data.fingerprint,
            "method": [self.chooser.method, self.chooser.sampler, self.chooser.limits.memory],
            "target standard error": default if self.is_default_target else self.target_se,
            "confidence": self.confidence,
        }

    @property
    def drop(self) -> float:
        """How far the profiles fall within an interval: half the quantile of χ² on one degree of freedom."""
        return NormalDist().inv_cdf((1 + self.confidence) / 2) ** 2 / 2

    def objective(
        self, space: ModelSpace, seed: int, *, intervals: bool = False, spare_seconds: float = 0.0
    ) -> Objective:
        """Choose each locus's engine. Up to ``spare_seconds`` may be spent on being exact."""
        space, n = self._possible(space), self.data.largest_sample
        points = expected_evaluations(space, n, intervals=intervals)
        most = 2 + (1 + intervals) * len(space.ranges) + sum(map(len, scans_of(space, n).values()))
        tasks = [
            Task(tree, space.typical, points, min(_driving_values(tree), most), target_se=self.target_se)
            for tree in self.data.copies
        ]
        chooser = self.chooser if self.data.sites else replace(self.chooser, method=AUTO)
        if (
            chooser.method == AUTO
            and self.data.sites
            and space.ranges.keys() - space.template.measure.free.keys()
        ):
            # An exact dated likelihood costs ever more as the clock or the growth stretches the ages.
            chooser = (
                chooser.only(exact=False) if any(tree.is_dated for tree in self.data.copies) else chooser
            )
        plans = chooser.assign(tasks, spare_seconds if self.data.sites else math.inf)
        likelihood = JointLikelihood(plans, list(self.data.copies.values()), chooser.limits, seed)
        return Objective(self.data, space, likelihood)

    def summit(self, objective: Objective, start: Model) -> Place:
        """The place of the maximum, without any interval."""
        survey = Survey(objective, objective.off_kingman(objective.place_of(start)), self.target_se)
        survey.settle()
        return survey.top.place

    def maxima(self, spaces: Sequence[ModelSpace], seed: int) -> list[Maximum]:
        """The maximum of each space. All are costed before any work, and the simpler ones are found first."""
        objectives: list[Objective] = []
        for index, space in enumerate(spaces):
            is_sampled = objectives and objectives[0].likelihood.method == SAMPLED
            spare = _SPARE_BESIDE_SAMPLING if is_sampled else SPARE_SECONDS
            objectives.append(
                self.objective(space, derived_seed(seed, index), intervals=True, spare_seconds=spare)
            )
        evaluations = sum(
            expected_evaluations(each, self.data.largest_sample, intervals=True) for each in spaces
        )
        found: dict[int, Maximum] = {}
        with progress("Fitting", evaluations) as advance:
            for index in sorted(range(len(spaces)), key=lambda index: len(spaces[index].ranges)):
                objectives[index].advance = advance
                simpler = [each for each in found.values() if spaces[index].holds(each.space)]
                found[index] = self._maximum(objectives[index], simpler)
                objectives[index].release()
        return [found[index] for index in range(len(spaces))]

    def _maximum(self, objective: Objective, simpler: Sequence[Maximum] = ()) -> Maximum:
        """The maximum with its intervals. ``simpler`` holds those of spaces on the boundary of this one."""
        drop = self.drop
        if not self.data.sites:
            return self._without_sites(objective, drop)
        known = sorted(simpler, key=lambda each: -each.log_likelihood.estimate)
        # Constant Kingman is a poor start: nothing is known yet of how far the data are from it.
        clock = objective.space.free_clock
        if known and known[0].space.ranges.keys() - {clock}:
            start = objective.place_of(known[0].model)
        else:
            start = objective.place({clock: known[0].values[clock]} if known and clock else {})
        survey = Survey(objective, objective.off_kingman(start), self.target_se)
        for each in known:
            survey.consider(objective.place_of(each.model), each.log_likelihood.estimate)
        if clock:
            _try_the_slowest_clock(objective, survey)
        survey.settle(drop)
        linear = [index for index, axis in enumerate(objective.axes) if not axis.is_logarithmic]
        if self.is_default_target and linear and survey.is_reliable(drop) and not objective.is_exact:
            excess = peak_errors(objective, survey.top)[linear].max() / _LARGEST_ERROR
            if excess > 1:
                reached = objective.standard_errors([survey.top.place])[0] / math.sqrt(len(self.data.copies))
                objective.refine([survey.top.place], max(reached / excess, self.target_se / 4))
                survey.climb_again()
                survey.settle(drop)
        maximum = Maximum.of(objective, survey, drop)
        return next((maximum.agreeing_with(each) for each in known if each.space.has(maximum.model)), maximum)

    def _possible(self, space: ModelSpace) -> ModelSpace:
        """The space without the star, which is the one measure that cannot produce every tree."""

        def is_out(values: Values) -> bool:
            model = space.at({name: span.low for name, span in space.ranges.items()} | dict(values), 1)
            return any(is_impossible(tree, model) for tree in self.data.copies)

        highs = {
            name: span.high for name, span in space.ranges.items() if name in space.template.measure.free
        }
        if math.inf in highs.values() or not is_out(highs):
            return space
        if not highs:
            raise InputError(f"the model {space.name} cannot produce this sample at any mutation rate")
        short = {
            name: replace(span, high=span.low + _SHORT_OF_THE_STAR * (span.high - span.low))
            for name, span in space.ranges.items()
            if name in highs
        }
        return replace(space, ranges={**space.ranges, **short})

    def _without_sites(self, objective: Objective, drop: float) -> Maximum:
        """Every model makes the sample certain at θ = 0. The interval ends where the last one gives out."""
        from scipy.optimize import brentq

        top, space = -self.data.log_divisor + 0.0, objective.space

        def highest_theta(*coordinates: float) -> float:
            def headroom(offset: float) -> float:
                objective.refine([(*coordinates, offset)], self.target_se)
                return objective.height((*coordinates, offset)) - top + drop

            # The bracket grows by steps, since a very high rate is costly for a dated sample.
            ends = range(0, int(objective.high[-1] / 2) + 1, 2)
            offset = brentq(
                headroom, objective.low[-1] / 2, next(end for end in ends if headroom(end) < 0), xtol=1e-5
            )
            return 2 * math.exp(objective.position((*coordinates, offset))[-1])

        if any(span.high == math.inf for span in space.ranges.values()):
            highest = math.inf
        else:
            grid = itertools.product(*(axis.scan(self.data.largest_sample) for axis in objective.axes))
            highest = max(itertools.starmap(highest_theta, grid))
        estimates = {
            name: ParameterEstimate(None, (span.low, span.high)) for name, span in space.ranges.items()
        }
        estimates["theta"] = ParameterEstimate(0.0, (0.0, highest))
        return Maximum(space, estimates, Value(top, 0.0, objective.likelihood.method))
