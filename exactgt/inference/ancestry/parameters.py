"""The models that the data allow, each with its chance. Ages are averaged over them.

The chances are the likelihood times a prior that is flat on the scales of the fit: in α or ψ, in log θ, and
in arcsinh g, which is like log g past 1, and likewise in a clock rate.
The models are the nodes of a Gaussian quadrature of that density.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.polynomial.polynomial import polyfit

from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.axes import Axis
from exactgt.inference.fitting.maximum import Maximum, ParameterEstimate
from exactgt.inference.fitting.objective import Objective
from exactgt.inference.optimiser.quadratic import Quadratic

# The nodes for θ, and for each other parameter, by how many others there are.
_NODES = {0: (9, 0), 1: (5, 6), 2: (3, 4), 3: (3, 3)}
# Nodes for θ are placed again while their parabola is off by more than this in standard deviations, or its
# width by more than this factor. Those that lie this far below the top are not worth it.
_SHIFT, _STRETCH, _MOST_PLACINGS, _NEGLIGIBLE_FALL = 0.4, 1.25, 4, 8.0
# The profile is taken to have fallen this far where an interval ends at a bound of its range.
_FALL_AT_A_BOUND = 0.7
# The lightest models are dropped until this much chance has gone.
_NEGLIGIBLE_CHANCE = 0.002
# An error of 10% in a model's chance moves the average over many models by far less. The heaviest models are
# brought to that, until they hold this much of the chance.
_CHANCE_SE, _REFINED_CHANCE = 0.1, 0.8


def expected_models(space: ModelSpace) -> int:
    rate_nodes, other_nodes = _NODES[min(len(space.ranges), 3)]
    return rate_nodes * other_nodes ** len(space.ranges)


class PlausibleModels(NamedTuple):
    models: Sequence[Model]
    """The most probable comes first."""
    chances: np.ndarray

    @classmethod
    def only(cls, model: Model) -> "PlausibleModels":
        return cls([model], np.ones(1))

    @classmethod
    def of(cls, best: Maximum, objective: Objective) -> "PlausibleModels":
        if not best.top:
            raise InputError("with no segregating sites the data say only that θ is small; give --theta")
        rate_nodes, other_nodes = _NODES[min(len(objective.axes), 3)]
        places, log_volumes = [], []
        for nodes in itertools.product(*(_shape_nodes(best, axis, other_nodes) for axis in objective.axes)):
            others, log_volume = [at for at, _ in nodes], sum(math.log(width) for _, width in nodes)
            for offset, width in _rate_nodes(objective, best.top, others, rate_nodes):
                places.append(objective.inside([*others, offset]))
                log_volumes.append(log_volume + math.log(width))
        rough, chances = _heaviest(objective.heights(places) + log_volumes)
        heavy = rough[np.cumsum(chances) - chances < _REFINED_CHANCE]
        objective.refine([places[index] for index in heavy], _CHANCE_SE, insist=False)
        kept, chances = _heaviest(objective.heights([places[i] for i in rough]) + np.take(log_volumes, rough))
        models = [objective.model(places[index]) for index in rough[kept]]
        objective.release()
        return cls(models, chances)

    def estimate(self, quantity: Callable[[Model], float]) -> ParameterEstimate:
        """A positive function of several parameters, with the 95% interval of a log-normal law."""
        logs = np.log([quantity(model) for model in self.models])
        mean = float(self.chances @ logs)
        reach = NormalDist().inv_cdf(0.975) * math.sqrt(self.chances @ (logs - mean) ** 2)
        return ParameterEstimate(math.exp(mean), (math.exp(mean - reach), math.exp(mean + reach)), None, None)


def _shape_nodes(best: Maximum, axis: Axis, count: int) -> list[tuple[float, float]]:
    """The coordinates and widths of the nodes for a parameter other than θ.

    They are Gauss's nodes for two halves of normal densities, which fall as far as the profile does at the
    ends of its interval. Where the range ends the interval first, the density is left nearly flat.
    """
    top = axis.coordinate(float(best.model.values[axis.name]))
    ends = np.clip([axis.coordinate(end) for end in best.estimates[axis.name].interval], axis.low, axis.high)
    falls = np.where(ends == (axis.low, axis.high), _FALL_AT_A_BOUND, best.drop)
    below, above = abs(ends - top).clip(1e-6) / np.sqrt(2 * falls)

    def density(at: np.ndarray) -> np.ndarray:
        return np.exp(-(((at - top) / np.where(at < top, below, above)) ** 2) / 2)

    grid = np.linspace(max(top - 5 * below, axis.low), min(top + 5 * above, axis.high), 200)
    # The nodes are the eigenvalues of x among orthonormal polynomials (Golub and Welsch 1969).
    powers = np.vander((grid - top) / np.ptp(grid), count, increasing=True)
    polynomials = np.linalg.qr(np.sqrt(density(grid))[:, None] * powers).Q
    nodes, vectors = np.linalg.eigh(polynomials.T @ (grid[:, None] * polynomials))
    return list(zip(nodes, vectors[0] ** 2 / density(nodes), strict=True))


def _rate_nodes(
    objective: Objective, top: Quadratic, others: Sequence[float], count: int
) -> list[tuple[float, float]]:
    """Gauss–Hermite nodes for log θ with the others held.

    The curvature at the top suggests where they lie, and a parabola through their own heights corrects that.
    """
    (nodes, weights), bend = hermegauss(count), max(top.curvature[-1, -1], 1)
    spread, pull = bend**-0.5, top.curvature[-1, :-1] @ np.subtract(others, top.place[:-1]) / bend
    centre = top.place[-1] - float(np.clip(pull, -1, 1))
    for _ in range(_MOST_PLACINGS):
        heights = objective.heights([objective.inside([*others, at]) for at in centre + spread * nodes])
        height, slope, half_bend = polyfit(nodes, heights, 2, w=weights)
        # The floor keeps a parabola that noise has flattened from throwing the nodes far away.
        bend = max(-2 * half_bend, 0.1)
        is_placed = abs(slope / bend) < _SHIFT and _STRETCH**-2 < bend < _STRETCH**2
        if is_placed or height + slope**2 / bend / 2 < objective.height(top.place) - _NEGLIGIBLE_FALL:
            break
        centre, spread = centre + spread * float(np.clip(slope / bend, -3, 3)), spread / math.sqrt(bend)
    return list(zip(centre + spread * nodes, spread * weights * np.exp(nodes**2 / 2), strict=True))


def _heaviest(log_chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices that hold nearly all the chance, heaviest first, and their chances."""
    order = np.argsort(-log_chances, kind="stable")
    chances = np.exp(log_chances[order] - log_chances.max())
    count = int(np.searchsorted(np.cumsum(chances), (1 - _NEGLIGIBLE_CHANCE) * chances.sum())) + 1
    return order[:count], chances[:count] / chances[:count].sum()
