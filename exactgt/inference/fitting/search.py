"""Searching spaces of models for their maxima on one dataset."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.engines import AUTO, Chooser, JointLikelihood, Task, checked_target, is_impossible
from exactgt.errors import InputError
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.forecast import Scope, evaluations, search_tasks
from exactgt.inference.fitting.maximum import Maximum, ParameterEstimate
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.optimiser.landscape import GLANCE_SE, Place, with_coordinate
from exactgt.inference.optimiser.monte_carlo_errors import peak_errors
from exactgt.inference.optimiser.peaks import climb, climb_with_held
from exactgt.inference.optimiser.quadratic import Quadratic
from exactgt.inference.optimiser.survey import Survey
from exactgt.report import EXACT, MIXED, SAMPLED, Value
from exactgt.runtime.choices import derived_seed
from exactgt.runtime.costs import Work
from exactgt.runtime.progress import progress

_USUAL_TARGET_SE, _TOTAL_SE, _LARGEST_SE = 0.03, 0.042, 0.048
"""By default, the standard error of one locus, the aim for all loci together, and the most that passes."""
_MANY_LOCI = 20
"""Past this many, the search keeps the usual error at each locus, and only the top is then made precise."""
_MOST_PRECISE_LOCI = 100
"""That total costs the square of the number of sampled loci, so past this many the work is held level."""
SPARE_SECONDS = 2.5
"""A user will wait this long for an exact answer, even if sampling would be quicker."""
_SPARE_BESIDE_SAMPLING = 0.5
"""Exactness is worth less in a model that is set against a sampled one."""
_SHORT_OF_THE_STAR = 0.999
"""Where the star cannot produce the sample, a range that ends in it stops at this share of its length."""
# By default α, ψ and the like are sampled until their Monte Carlo error is the first of these. Where the
# likelihood is so flat that this would take six times the histories, the second will do. The last must hold.
_USUAL_ERROR, _ERROR_IF_FLAT, _LARGEST_ERROR = 0.005, 0.007, 0.009
_FINEST_SE = 0.0015
"""The histories for those errors grow without bound as the likelihood flattens, so they stop at this error in
the log-likelihood. Values of α that it still cannot tell apart fit the data equally well."""
_CLEAR_SIGNAL = 6
"""A clock rate that lies this many standard errors above 0 is clearly not 0."""


def _target_for_each(loci: int) -> float:
    """The standard error at each of these sampled loci that gives the total that a default fit aims for."""
    return _TOTAL_SE / math.sqrt(loci) * max(loci / _MOST_PRECISE_LOCI, 1)


def _sharpen(objective: Objective, survey: Survey, drop: float) -> None:
    """Draw at the top until the estimates of α, ψ and the like have small Monte Carlo errors."""
    slopes = [0 if axis.is_logarithmic else axis.slope(axis.low) for axis in objective.axes]
    for allowed in (_USUAL_ERROR, _LARGEST_ERROR, _LARGEST_ERROR):
        if not any(slopes) or not survey.is_reliable(drop):
            return
        if (error := max(peak_errors(objective, survey.top)[:-1] * slopes)) <= allowed:
            return
        (reached,), loci = objective.standard_errors([survey.top.place]), len(objective.likelihood.samplers)
        aim = float(np.clip(error / 2.5, _USUAL_ERROR, _ERROR_IF_FLAT))
        if not objective.refine([survey.top.place], max(reached * aim / error, _FINEST_SE) / math.sqrt(loci)):
            return
        survey.climb_again()
        survey.settle(drop)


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


def _clock_pull(objective: Objective, best: Model) -> float:
    """The signed root of 2ΔlogL for freeing a given clock rate. A small slope spares the climb."""
    if not (clock := best.clock) or objective.space.free_clock:
        return 0.0
    data, space = objective.data, objective.space
    space = ModelSpace(replace(space.template, clock=None), space.ranges).for_ages_of(data.trees)
    free = Objective(data, space, objective.likelihood, objective.target_se)
    near = Quadratic.around(free, free.place({**best.values, "clock_rate": clock.rate}))
    score = float(near.slopes[-2] * math.sqrt(near.free_covariance[-2, -2]))
    if abs(score) < 1:
        return score
    gain = climb(free, near.place).height - free.height(near.place)
    return math.copysign(math.sqrt(2 * max(gain, 0)), score)


def summit(objective: Objective, start: Model) -> Place:
    """The place of the maximum, without any interval."""
    survey = Survey(objective, objective.off_kingman(objective.place_of(start)))
    survey.settle()
    return survey.top.place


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
        usual = _USUAL_TARGET_SE if loci > _MANY_LOCI else min(_USUAL_TARGET_SE, _target_for_each(loci))
        return cls(data, chooser, checked_target(target_se, usual), confidence, target_se is None)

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
        self, space: ModelSpace, seed: int, scope: Scope = Scope.HIGHEST_PEAK, spare_seconds: float = 0.0
    ) -> Objective:
        """Choose each locus's engine. Up to ``spare_seconds`` may be spent on being exact."""
        space, trees, chooser = self._possible(space), self.data.copies, self.chooser
        tasks = search_tasks(self.data, space, scope, self.target_se)
        is_dated = any(tree.is_dated for tree in trees)
        stretches_ages = space.ranges.keys() - space.template.measure.free.keys()
        if not self.data.sites:
            chooser, spare_seconds = replace(chooser, method=AUTO), math.inf
        elif chooser.method == AUTO and stretches_ages and is_dated:
            # An exact dated likelihood costs ever more as the clock or the growth stretches the ages.
            chooser = chooser.only(exact=False)
        likelihood, work = self._likelihood(tasks, chooser, spare_seconds, seed)
        objective = Objective(self.data, space, likelihood, self.target_se)
        objective.work = work
        # Under growth each history is slow to weigh, so those from far down the slope would be a burden.
        is_slow = space.template.sizes.free and likelihood.method == SAMPLED and scope is Scope.INTERVALS
        if scope is Scope.NEAREST_PEAK:
            objective.scans = {}
        elif (objective.scans and not objective.is_exact) or (is_slow and not is_dated):
            rough, _ = self._likelihood(tasks, chooser, spare_seconds, derived_seed(seed, 7))
            objective.scout = Objective(self.data, space, rough, GLANCE_SE)
        return objective

    def objectives(self, spaces: Sequence[ModelSpace], seed: int) -> list[Objective]:
        """The functions for ``maxima``. Making them does no work, so that a job can first be refused."""
        objectives: list[Objective] = []
        for index, space in enumerate(spaces):
            is_sampled = objectives and objectives[0].likelihood.method == SAMPLED
            spare = _SPARE_BESIDE_SAMPLING if is_sampled else SPARE_SECONDS
            objectives.append(self.objective(space, derived_seed(seed, index), Scope.INTERVALS, spare))
        return objectives

    def _likelihood(
        self, tasks: Sequence[Task], chooser: Chooser, spare_seconds: float, seed: int
    ) -> tuple[JointLikelihood, Work]:
        """Unless all must be exact, the time is left to ``require_time``, which quotes the whole job."""
        limits = chooser.limits
        if chooser.method != EXACT:
            chooser = replace(chooser, limits=replace(limits, seconds=math.inf))
        plans = chooser.assign(tasks, min(spare_seconds, limits.seconds / 2))
        likelihood = JointLikelihood(plans, list(self.data.copies.values()), limits, seed)
        return likelihood, sum((plan.cost.work for plan in plans), Work())

    def maxima(self, objectives: Sequence[Objective], seed: int) -> list[Maximum]:
        """The maximum of each function. The simpler ones are found first."""
        spaces, found = [each.space for each in objectives], dict[int, Maximum]()
        with progress("Fitting", sum(evaluations(self.data, s, Scope.INTERVALS) for s in spaces)) as advance:
            for index in sorted(range(len(spaces)), key=lambda index: len(spaces[index].ranges)):
                objectives[index].advance = advance
                simpler = [each for each in found.values() if spaces[index].holds(each.space)]
                maximum = self._maximum(objectives[index], simpler)
                objectives[index].release()
                found[index] = self._with_precise_height(maximum, derived_seed(seed, 6, index))
        return [found[index] for index in range(len(spaces))]

    def _with_precise_height(self, maximum: Maximum, seed: int) -> Maximum:
        """Compute the top once more if many loci have added up to a large error.

        At a single point, most loci that were sampled for the search can afford to be exact.
        """
        height, objective, trees = maximum.log_likelihood, maximum.objective, self.data.copies
        if not self.is_default_target or not objective or (height.error or 0) <= _LARGEST_SE:
            return maximum
        model, finest = maximum.model, _target_for_each(min(len(trees), _MOST_PRECISE_LOCI))
        tasks = [Task(tree, model, target_se=finest) for tree in trees]
        likelihood, _ = self._likelihood(tasks, self.chooser, 0.0, seed)
        sampled = max(len(likelihood.samplers), 1)
        target_se = _target_for_each(sampled)
        would_gain_little = target_se * math.sqrt(sampled) > (height.error or 0) / 2
        if sampled > _MOST_PRECISE_LOCI and would_gain_little:
            return maximum
        if likelihood.method == SAMPLED:  # Equal loci share their error. Otherwise they are small, and exact.
            target_se /= math.hypot(*trees.values()) / math.sqrt(sampled)
        likelihood.refine([model], target_se)
        (log,), (error,) = likelihood.sampled_part([model])
        if math.isnan(error):
            return maximum
        log += likelihood.exact_part([model])[0] - self.data.log_divisor
        objective.shift(log - height.estimate)
        method = height.method if likelihood.method == height.method else MIXED
        return replace(maximum, log_likelihood=Value(float(log), float(error), method))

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
        survey = Survey(objective, objective.off_kingman(start))
        for each in known:
            survey.consider(objective.place_of(each.model), each.log_likelihood.estimate)
        if clock:
            _try_the_slowest_clock(objective, survey)
        survey.settle(drop)
        if self.is_default_target and not objective.is_exact:
            _sharpen(objective, survey, drop)
        maximum = Maximum.of(objective, survey, drop)
        maximum = replace(maximum, clock_pull=_clock_pull(objective, maximum.model))
        return next((maximum.agreeing_with(each) for each in known if each.space.has(maximum.model)), maximum)

    def _possible(self, space: ModelSpace) -> ModelSpace:
        """The space without the star, which is the one measure that cannot produce every tree."""

        def is_out(values: Mapping[str, float]) -> bool:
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
        return Maximum(space, estimates, Value(top, 0.0, objective.likelihood.method), drop)
