"""Exact ages of mutations, by killing only until the mutation is reached."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval

from exactgt.coalescent.model import Model
from exactgt.engines import EXACT, Chooser, is_impossible
from exactgt.exact.edges import EdgeKilling
from exactgt.genetree import AnyGenetree, Genetree, Label
from exactgt.inference.ancestry.exact import (
    PASSES_A_DURATION,
    duration,
    exact_totals,
    killing_rates,
    times_task,
)
from exactgt.inference.ancestry.quantities import Ages, Duration, Timeline
from exactgt.inference.ancestry.sites import alike_sites, first_alike
from exactgt.runtime.costs import Work
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress

# An edge's mutations lie uniformly on one branch, so their ages' moments are quadratic in their places.
_PLACES_DATED = 3


class ExactAges:
    """The ages of a tree's mutations. Those of an unrooted tree are mixed over its rootings."""

    def __init__(self, tree: AnyGenetree, model: Model, limits: Limits) -> None:
        self._tree, self._model, self._limits = tree, model, limits
        self.work = Work()
        """The forecast, once ``excess`` has found that it fits."""

    def excess(self, seconds: float) -> str | None:
        """Say why the work passes the limits or this many seconds, or return None if it fits."""
        limits, total = replace(self._limits, seconds=min(seconds, self._limits.seconds)), Work()
        for _, rooted in self._rootings():
            for _, edge in self._edges(rooted):
                total += edge.cost.work
                if excess := limits.excess(replace(edge.cost, work=total)):
                    return excess
        self.work = total
        return None

    def ages(self, roots: Mapping[Label, float], tmrca: Duration) -> Ages:
        """``roots`` has the probability of each root, and ``tmrca`` is that of the tree as given."""
        labels, likeliest = self._tree.reference.labels, max(roots, key=roots.__getitem__)
        moments = np.zeros((len(labels), 2))
        for root, rooted in self._rootings():
            ordered = self._ordered_moments(rooted)
            moments += roots[root] * np.reshape([ordered[label] for label in labels], (-1, 2))
            if root == likeliest:
                if rooted is not self._tree:
                    plan = Chooser(EXACT, self._limits).choose(times_task(rooted, self._model))
                    tmrca = exact_totals(plan.prepare(self._limits, 0), rooted, self._model)[0]
                timeline = Timeline(root, {site: float(ordered[site][0]) for site in labels}, tmrca.mean)
        mixed = {}
        for group in alike_sites(self._tree):
            mean, square = moments[group].mean(axis=0).tolist()
            mixed.update(dict.fromkeys(group, Duration(mean, math.sqrt(max(square - mean**2, 0)))))
        return Ages({label: mixed[place] for place, label in enumerate(labels)}, timeline)

    def _rootings(self) -> Iterator[tuple[Label, Genetree]]:
        if isinstance(self._tree, Genetree):
            yield 0, self._tree
            return
        for root in self._tree.allowed_roots:
            if not is_impossible(rooted := self._tree.rooted_at(root), self._model):
                yield root, rooted

    def _edges(self, tree: Genetree) -> Iterator[tuple[int, EdgeKilling]]:
        """The edge above each vertex that is unlike those before it."""
        for vertex in sorted(set(first_alike(tree)) - {0}):
            passes = 1 + PASSES_A_DURATION * min(tree.lengths[vertex], _PLACES_DATED)
            yield vertex, EdgeKilling(tree, self._model, vertex, passes)

    def _ordered_moments(self, tree: Genetree) -> dict[Label, np.ndarray]:
        """The moments if the sites of each edge arose in the tree's own order."""
        by_vertex = {}
        with progress("Dating mutations", len(set(first_alike(tree))) - 1) as advance:
            for vertex, edge in self._edges(tree):
                by_vertex[vertex] = self._edge_moments(edge, tree.lengths[vertex])
                advance(1)
        return {
            site: moments
            for edge, alike in zip(tree.mutations[1:], first_alike(tree)[1:], strict=True)
            for site, moments in zip(edge, by_vertex[alike], strict=True)
        }

    def _edge_moments(self, edge: EdgeKilling, length: int) -> np.ndarray:
        """The mean and mean square of the age of each of the edge's mutations, oldest first."""
        rates = killing_rates(self._tree, self._model)
        places = np.linspace(1, length, min(length, _PLACES_DATED)).astype(int).tolist()
        logs = edge.log_killed([(1, 0.0), *itertools.product(places, rates)], self._limits)
        dated = [duration(rates, row) for row in np.reshape(logs[1:] - logs[0], (len(places), -1))]
        curves = polyfit(places, [(age.mean, age.mean**2 + age.sd**2) for age in dated], len(places) - 1)
        return polyval(np.arange(1, length + 1), curves).T
