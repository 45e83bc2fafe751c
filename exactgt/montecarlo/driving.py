"""Driving values (Corollary 4 of Birkner and Blath 2008): which may serve, and how several combine."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from exactgt.arithmetic import Floats, Parameter, mutation_rate, parameter_text
from exactgt.coalescent import Coalescent, as_model
from exactgt.coalescent.families import Dirac
from exactgt.coalescent.steps import log_step_weights
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.montecarlo.clock.nodes import vertex_widths
from exactgt.montecarlo.weights import Summary, effective_size, log_mean

_TABLE_CELLS, _MOST_TABLES = 4_000_000, 32
# Pitman's consistency lets a model's rates vanish in only three ways, and four lineages show them all.
_TELLING_SIZE = 4


class Point(NamedTuple):
    """A model with a mutation rate r."""

    model: Coalescent
    rate: Parameter

    @classmethod
    def of(cls, model: Coalescent | str | None = None, rate: Any = None, *, theta: Any = None) -> "Point":
        point = cls(as_model(model), mutation_rate(theta, rate))
        for parameter in (point.rate, *point.model.parameters):
            Floats().number(parameter)  # Refuses symbols.
        return point

    def to_dict(self) -> dict[str, Any]:
        return {"model": str(self.model), "theta": float(2 * self.rate), "rate": float(self.rate)}

    def __str__(self) -> str:
        return f"{self.model} with theta = {parameter_text(2 * self.rate)}"


def step_tables(points: Sequence[Point], n: int) -> Iterator[np.ndarray]:
    """The log steps by (n, k, point), for as many points at a time as suit the cache."""
    remaining = iter(points)
    width = max(point.model.largest_merger(n) for point in points) + 1
    while batch := list(islice(remaining, int(np.clip(_TABLE_CELLS // (n * width), 1, _MOST_TABLES)))):
        tables = np.full((n + 1, width, len(batch)), -np.inf)
        for index, point in enumerate(batch):
            steps = log_step_weights(*point, n)
            tables[:, : steps.shape[1], index] = steps
        yield tables


def _merger_kinds(model: Coalescent, n: int) -> set[str]:
    """Which of pairs, all the lineages at once, and any other number can merge."""
    size = min(n, _TELLING_SIZE)
    rates = next(model.log_jump_rows(size))
    return {
        "pair mergers" if k == 2 else "mergers of all the lineages" if k == size else "multiple mergers"
        for k in range(2, size + 1)
        if rates[k] > -math.inf
    }


def evident_answer(tree: AnyGenetree, point: Point) -> Summary | None:
    """The likelihood of a single sequence, or of a sample that these parameters cannot produce."""
    if tree.n == 1:
        return Summary.certain(0.0)
    possible = bool(point.rate) or not tree.sites
    if possible and "pair mergers" not in _merger_kinds(point.model, tree.n):
        possible = vertex_widths(tree)[: 1 if isinstance(tree, Genetree) else None].max() == tree.n
    return None if possible else Summary.certain(-math.inf)


def require_cover(tree: AnyGenetree, drivers: Sequence[Point], target: Point) -> None:
    """Condition (37): some driving value must be able to draw every history that the target allows."""
    needed, widest = _merger_kinds(target.model, tree.n), vertex_widths(tree).max()
    if widest < 3:
        needed &= {"pair mergers"}
    lacks = []
    for driver in drivers:
        lacking = needed - _merger_kinds(driver.model, tree.n)
        lacks.append(["mutations"] * bool(tree.sites and not driver.rate) + sorted(lacking))
        if not lacks[-1]:
            return
    reasons = "; ".join(f"{d} has no {' and no '.join(lack)}" for d, lack in zip(drivers, lacks, strict=True))
    raise InputError(
        f"the driving values cannot serve {target}, since they break condition (37): "
        f"{reasons or 'there are none'}. Add a driving value that allows every event that the target does"
    )


def has_large_sweeps(point: Point) -> bool:
    return any(isinstance(term, Dirac) and term.psi > 0.5 for _, term in point.model.terms)


def needs_own_histories(target: Point, drivers: Sequence[Point]) -> bool:
    """Other models draw large sweeps too seldom for their weights to show it."""
    return has_large_sweeps(target) and all(driver.model != target.model for driver in drivers)


def balance(log_weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """What to add to the log weights of each driving value's histories, so that all can be averaged.

    ``log_weights[d][h, e]`` belongs to history h of driving value d, at driving value e. Each history is
    shared among the driving values by its posterior probability under each, times their effective sizes.
    The shares sum to 1 for any history, so the average stays unbiased.
    """
    if len(log_weights) == 1:
        return [np.zeros(len(log_weights[0]))]
    own = [weights[:, d] for d, weights in enumerate(log_weights)]
    total = sum(map(len, own))
    strengths = np.array(
        [math.log(effective_size(w)) - log_mean(w) if w.max() > -math.inf else -math.inf for w in own]
    )
    offsets = []
    for d, weights in enumerate(log_weights):
        claims = weights + strengths
        drawn = claims[:, d] > -math.inf
        top = claims[drawn].max(axis=1, keepdims=True)
        offset = np.full(len(weights), -math.inf)
        offset[drawn] = claims[drawn, d] - top[:, 0] - np.log(np.exp(claims[drawn] - top).sum(axis=1))
        offsets.append(offset + math.log(total / len(weights)))
    return offsets
