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
from numpy.polynomial.legendre import leggauss

from exactgt.coalescent.model import Model
from exactgt.errors import InputError
from exactgt.inference.fitting.maximum import Maximum, ParameterEstimate
from exactgt.inference.fitting.objective import Objective

# The nodes for θ, and for each other parameter, by how many others there are.
_NODES = {0: (9, 0), 1: (5, 7), 2: (4, 5), 3: (3, 4)}
# Half as wide again as a 95% interval is three standard deviations, which hold all but 0.3% of the chance.
_MARGIN = 0.25
# The lightest models are dropped until this much chance has gone.
_NEGLIGIBLE_CHANCE = 0.002
# An error of 10% in a model's chance moves the average over many models by far less.
_CHANCE_SE = 0.1


class PlausibleModels(NamedTuple):
    models: Sequence[Model]
    """The most probable comes first."""
    chances: np.ndarray

    @classmethod
    def only(cls, model: Model) -> "PlausibleModels":
        return cls([model], np.ones(1))

    @classmethod
    def of(cls, best: Maximum, objective: Objective) -> "PlausibleModels":
        if not best.values["theta"]:
            raise InputError("with no segregating sites the data say only that θ is small; give --theta")
        rate_nodes, other_nodes = _NODES[min(len(objective.axes), 3)]
        places, log_volumes = [], []
        for nodes in itertools.product(*_shape_nodes(best, objective, other_nodes)):
            others, log_volume = [at for at, _ in nodes], sum(math.log(width) for _, width in nodes)
            for offset, width in _rate_nodes(objective, others, rate_nodes):
                places.append(objective.inside([*others, offset]))
                log_volumes.append(log_volume + math.log(width))
        rough = _heaviest(objective.heights(places) + log_volumes)[0]
        objective.refine([places[index] for index in rough], _CHANCE_SE, insist=False)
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


def _shape_nodes(best: Maximum, objective: Objective, count: int) -> list[list[tuple[float, float]]]:
    """For each parameter but θ, the coordinates and widths of Gauss–Legendre nodes around its interval."""
    by_axis = []
    for axis in objective.axes:
        low, high = (min(axis.coordinate(end), axis.high) for end in best.estimates[axis.name].interval)
        margin = _MARGIN * (high - low)
        low, high = max(low - margin, axis.low), min(high + margin, axis.high)
        nodes, weights = leggauss(count)
        by_axis.append(list(zip(low + (high - low) * (nodes + 1) / 2, weights * (high - low), strict=True)))
    return by_axis


def _rate_nodes(objective: Objective, others: Sequence[float], count: int) -> list[tuple[float, float]]:
    """Gauss–Hermite nodes for log θ, placed by a parabola through its likelihood with the others held."""
    centre, spread = 0.0, math.sqrt(1 / objective.data.sites + 0.05 / len(objective.data.trees))
    for _ in range(2):
        below, middle, above = objective.heights([(*others, centre + k * spread) for k in (-1, 0, 1)])
        # The floor keeps a parabola that noise has flattened from throwing the nodes far away.
        bend = max(2 * middle - below - above, 0.1)
        centre += spread * float(np.clip((above - below) / (2 * bend), -3, 3))
        spread /= math.sqrt(bend)
    nodes, weights = hermegauss(count)
    return list(zip(centre + spread * nodes, spread * weights * np.exp(nodes**2 / 2), strict=True))


def _heaviest(log_chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices that hold nearly all the chance, heaviest first, and their chances."""
    order = np.argsort(-log_chances, kind="stable")
    chances = np.exp(log_chances[order] - log_chances.max())
    count = int(np.searchsorted(np.cumsum(chances), (1 - _NEGLIGIBLE_CHANCE) * chances.sum())) + 1
    return order[:count], chances[:count] / chances[:count].sum()
