"""The log-likelihood of a space of models, as the optimiser sees it."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from exactgt.coalescent import Beta, Coalescent, Dirac
from exactgt.coalescent.counting.blocks import BlockCounting
from exactgt.coalescent.model import Model
from exactgt.engines import JointLikelihood
from exactgt.inference.clocks import guessed_rate
from exactgt.inference.dataset import Dataset
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.axes import Axis
from exactgt.inference.optimiser.landscape import GLANCE_SE, Landscape, Place
from exactgt.report import EXACT, Value
from exactgt.runtime.costs import Work

_FARTHEST_OFFSET = 40.0
"""No interval of log r reaches this far from Watterson's estimate, even with one site."""
_OFF_KINGMAN = 0.1
"""For Beta this is α = 1.95, at which most histories of 60 sequences still have no multiple merger."""
# Dirac's peaks in ψ explain a star by one, two or more mergers. Between them the binomial misfit is under
# a tenth for each sequence, and the first number allows for the rest. Large ψ is costly to sample.
_VALLEY_AT_LEAST, _VALLEY_A_SEQUENCE = 15.0, 0.1
_USUAL_VALUES = {"alpha": 1.5, "psi": 0.1, "growth": 3.0}
"""Where a climb starts if nothing better is known. Other parameters start in the middle of their range."""


def axes_of(space: ModelSpace) -> list[Axis]:
    return [Axis(name, span, space.template.ranges[name]) for name, span in space.ranges.items()]


def scans_of(space: ModelSpace, n: int) -> dict[int, list[float]]:
    """The coordinates to scan. The likelihood rises and falls only once in Beta's α, and in growth."""
    measure = space.template.measure
    return {
        index: axis.scan(n)
        for index, axis in enumerate(axes_of(space))
        if axis.name in measure.free and not isinstance(measure, Beta)
    }


@lru_cache(maxsize=256)
def _mean_merger_times(n: int, measure: Coalescent) -> np.ndarray:
    """The mean times at which fewer than n, n − 1, ..., 2 lineages are left, at a constant size."""
    return np.cumsum(np.array(list(BlockCounting(n, measure).green().values()), float)[::-1])


class Objective(Landscape):
    """A place has a coordinate for each free parameter, and last how far log r is from Watterson's estimate.

    That estimate follows the other parameters, so it takes the bend out of the likelihood's ridge. Each locus
    is exact everywhere or sampled everywhere, which keeps the function smooth.
    """

    def __init__(
        self, data: Dataset, space: ModelSpace, likelihood: JointLikelihood, target_se: float
    ) -> None:
        self.data, self.space, self.likelihood = data, space, likelihood
        self.work = Work()
        """The forecast for the search that this function was made for."""
        self.advance: Callable[[float], None] | None = None
        """It is told of each new place, for a progress bar."""
        self.axes, self.is_exact = axes_of(space), likelihood.method == EXACT
        self.target_se = 0.0 if self.is_exact else target_se
        super().__init__(
            [*(axis.low for axis in self.axes), -_FARTHEST_OFFSET],
            [*(axis.high for axis in self.axes), _FARTHEST_OFFSET],
            scans_of(space, data.largest_sample),
        )
        if not self.is_exact and isinstance(space.template.measure, Dirac):
            self.deepest_valley = _VALLEY_AT_LEAST + _VALLEY_A_SEQUENCE * sum(tree.n for tree in data.trees)
        self._median_sample = statistics.median_high(tree.n for tree in data.trees if tree.n > 1)
        self._sites_a_locus, self._constant = max(data.sites, 1) / len(data.trees), -data.log_divisor
        self._usual_values, clock = dict(_USUAL_VALUES), space.template.clock
        if clock and space.free_clock:
            self._usual_values[space.free_clock] = guessed_rate(data.trees, clock)
        self._exact_parts: dict[Place, float] = {}
        self._log_watterson: dict[Place, float] = {}

    def values(self, place: Place) -> dict[str, float]:
        return {axis.name: axis.value(at) for axis, at in zip(self.axes, place, strict=False)}

    def model(self, place: Place) -> Model:
        return self.space.at(self.values(place), math.exp(self.position(place)[-1]))

    def place(self, values: Mapping[str, Any]) -> Place:
        """The nearest place to these values of the parameters, of which any may be left out."""
        given = self._usual_values | {name: value for name, value in values.items() if value is not None}
        coordinates = [
            axis.coordinate(float(given[axis.name])) if axis.name in given else (axis.low + axis.high) / 2
            for axis in self.axes
        ]
        place = self.inside((*coordinates, 0.0))
        offset = math.log(given["theta"] / 2) - self.position(place)[-1] if given.get("theta") else 0.0
        return self.inside((*place[:-1], offset))

    def place_of(self, model: Model) -> Place:
        """The place that is most like a model. It may be Kingman's coalescent, or have a constant size."""
        values = dict.fromkeys(self.space.template.sizes.free, 0.0) | model.values
        if model.measure.is_kingman:
            values |= self.space.kingman_values or {}
            # This space may hold only a multiple of the measure, which changes the unit of time.
            scale = self.model(self.place(values)).measure.merger_rate(2, 2) / model.measure.merger_rate(2, 2)
            values |= {name: scale * values[name] for name in ("theta", "growth") if values.get(name)}
        return self.place(values)

    def position(self, place: Place) -> np.ndarray:
        """The place with log r as its last coordinate."""
        if (others := place[:-1]) not in self._log_watterson:
            length = self._rough_tree_length(self.space.at(self.values(place), 1))
            self._log_watterson[others] = math.log(self._sites_a_locus / length)
        return np.array([*others, place[-1] + self._log_watterson[others]])

    def compute(self, places: Sequence[Place]) -> np.ndarray:
        models = dict(zip(places, self._models(places), strict=True))
        new = [place for place in places if place not in self._exact_parts]
        self._exact_parts.update(
            zip(new, self.likelihood.exact_part([models[each] for each in new]), strict=True)
        )
        if self.advance:
            self.advance(len(new))
        exact = np.array([self._exact_parts[place] for place in places]) + self._constant
        return exact if self.is_exact else exact + self.likelihood.sampled_estimates(list(models.values()))

    def refine(self, places: Sequence[Place], target_se: float, *, insist: bool = True) -> bool:
        if self.is_exact or not places:
            return False
        # Kingman's histories say nothing of the slope towards multiple mergers, so a neighbour goes first.
        # A glance takes no slopes.
        neighbours = [self.off_kingman(place) for place in places]
        batches = [(places, target_se, insist)]
        if neighbours != list(places) and target_se < GLANCE_SE:
            batches.insert(0, (neighbours, 2 * target_se, False))
        drawn = [self.likelihood.refine(self._models(at), se, insist=firm) for at, se, firm in batches]
        if any(drawn):
            self.forget_heights()
        return any(drawn)

    def off_kingman(self, place: Place) -> Place:
        """The place itself, or one a little way in if its measure is Kingman's or the star."""
        measure = self.model(place).measure
        if not measure.is_kingman and not measure.is_star:
            return place
        free = [axis.name in self.space.template.measure.free for axis in self.axes]
        return self.inside(place + self.inward_steps(place, _OFF_KINGMAN) @ [*free, False])

    def is_reliable(self, places: Sequence[Place]) -> bool:
        return self.is_exact or not np.isnan(self.standard_errors(places)).any()

    def standard_errors(self, places: Sequence[Place]) -> np.ndarray:
        """They are 0 where the likelihood is exact, and NaN where it is unreliable."""
        return self.likelihood.sampled_part(self._models(places))[1]

    def log_likelihood(self, place: Place) -> Value:
        (error,) = self.standard_errors([place]).tolist()
        return Value(self.height(place), None if math.isnan(error) else error, self.likelihood.method)

    def contrast_errors(self, places: Sequence[Place], contrasts: np.ndarray) -> np.ndarray:
        if self.is_exact:
            return np.zeros(len(contrasts))
        return self.likelihood.contrast_errors(self._models(places), contrasts)

    def shift(self, amount: float) -> None:
        """Add a constant, so that profiles agree with a better estimate of the top."""
        self._constant += amount
        self.forget_heights()

    def release(self) -> None:
        """Free all that is large and can be built again. The histories stay, for a picture."""
        self.advance = None
        self.likelihood.release()

    def _models(self, places: Sequence[Place]) -> list[Model]:
        return [self.model(place) for place in places]

    def _rough_tree_length(self, model: Model) -> float:
        """The mean length at a constant size. A size history moves each merger from its mean time."""
        times = model.sizes.time_at(_mean_merger_times(self._median_sample, model.measure))
        return float(np.diff(times, prepend=0) @ np.arange(self._median_sample, 1, -1))
