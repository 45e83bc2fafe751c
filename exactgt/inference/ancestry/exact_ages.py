"""Exact ages of mutations, by killing only until the mutation is reached.

The tree is cut so that one edge, with what lies below it, is the table's row side. A row's number of sites
then tells which of the edge's mutations are yet to be reached, and only those rows are swept with killing.
"""

import copy
import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval

from exactgt.coalescent.steps import log_step_weights, total_rates
from exactgt.exact.evaluator import Evaluator
from exactgt.exact.table.branches import Branches
from exactgt.exact.table.cut import Cut
from exactgt.exact.table.float_sweep import in_floats, in_wide_floats
from exactgt.exact.table.product_table import Stage, Table
from exactgt.exact.table.state_graph import StateGraph
from exactgt.exact.table.sweep import FIRST
from exactgt.genetree import AnyGenetree, Genetree, Label
from exactgt.inference.ancestry.exact import (
    SWEEPS_A_DURATION,
    ExactTimes,
    duration,
    killing_rates,
    sweeps_cost,
)
from exactgt.inference.ancestry.results import Ages, Duration, Timeline
from exactgt.inference.ancestry.sites import alike_sites, first_alike, reference_of
from exactgt.montecarlo.driving import Point, evident_answer
from exactgt.runtime.costs import Cost
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_count, thread_map

_BYTES_A_CELL = 16
# An edge's mutations lie uniformly on one branch, so their ages' moments are quadratic in their places.
_PLACES_SWEPT = 3


class _EdgeTable(Table):
    """A table whose rows with at least some number of sites take damped steps."""

    _first_damped: int
    _factors: np.ndarray

    def __init__(self, rows: StateGraph, *others: Any) -> None:
        super().__init__(rows, *others)
        self._panel_sites = rows.sites[self.layout.panels[:, FIRST]]

    def damped(self, sites: int, factors: np.ndarray) -> "_EdgeTable":
        """A view for one sweep, with a factor for each number of lineages."""
        view = copy.copy(self)
        view._first_damped, view._factors = int(np.searchsorted(self._panel_sites, sites)), factors
        return view

    def schedule(self, steps: np.ndarray, threads: int, batch: float) -> Iterator[Stage]:
        """Split each stage at the first damped panel."""
        damped, split = steps.copy(), self._first_damped
        damped.real *= self._factors[:, None]  # Wide floats keep their mantissas in the real parts.
        parts = (steps, 0, split), (damped, split, len(self._panel_sites))
        for _, passes, stage in super().schedule(steps, threads, batch):
            for number, (weights, low, high) in itertools.product(range(*passes), parts):
                spans = [(max(first, low), min(end, high)) for first, end in stage]
                if spans := [(first, end) for first, end in spans if first < end]:
                    yield weights, (number, number + 1), spans


class ExactAges:
    """The ages of a tree's mutations. Those of an unrooted tree are mixed over its rootings."""

    def __init__(self, tree: AnyGenetree, point: Point, limits: Limits) -> None:
        self._tree, self._point, self._limits = tree, point, limits

    def excess(self, seconds: float) -> str | None:
        """Say why the work passes the limits or this many seconds, or return None if it fits."""
        limits, total = Limits(self._limits.memory, min(seconds, self._limits.seconds)), 0.0
        for _, rooted in self._rootings():
            for vertex, cut in self._cuts(rooted):
                total += _seconds(cut, rooted.lengths[vertex])
                memory = cut.graph_bytes + cut.live_cells * _BYTES_A_CELL * thread_count()
                if excess := limits.excess(Cost("ages", cut.cells, memory, total)):
                    return excess
        return None

    def ages(self, roots: Mapping[Label, float], tmrca: Duration) -> Ages:
        """``roots`` has the probability of each root, and ``tmrca`` is that of the tree as given."""
        labels, likeliest = reference_of(self._tree).labels, max(roots, key=roots.__getitem__)
        moments = np.zeros((len(labels), 2))
        for root, rooted in self._rootings():
            ordered = self._ordered_moments(rooted)
            moments += roots[root] * np.reshape([ordered[label] for label in labels], (-1, 2))
            if root == likeliest:
                if rooted is not self._tree:
                    limits = {"max_memory": self._limits.memory, "max_time": self._limits.seconds}
                    tmrca = ExactTimes(Evaluator(rooted, **limits), self._point).tmrca()
                timeline = Timeline(root, {site: float(ordered[site][0]) for site in labels}, tmrca.mean)
        mixed = {}
        for group in alike_sites(self._tree):
            mean, square = moments[group].mean(axis=0).tolist()
            mixed.update(dict.fromkeys(group, Duration(mean, math.sqrt(max(square - mean**2, 0)))))
        return Ages({label: mixed[place] for place, label in enumerate(labels)}, timeline)

    def _rootings(self) -> Iterator[tuple[Label, Genetree]]:
        tree = self._tree
        if isinstance(tree, Genetree):
            yield 0, tree
            return
        for root in tree.roots:
            rooted = tree.rooted_at(root)
            if tree.n == 1 or not evident_answer(rooted, self._point):
                yield root, rooted

    def _cuts(self, tree: Genetree) -> Iterator[tuple[int, Cut]]:
        """The quickest cut above each vertex that is unlike those before it."""
        model = self._point.model
        engines = [
            Branches(pooled, False, model.largest_merger(tree.n)) for pooled in {False, model.is_kingman}
        ]
        subtrees = [branches.add_subtrees(tree) for branches in engines]
        for vertex in sorted(set(first_alike(tree)) - {0}):
            parent, cuts = tree.parents[vertex], []
            for branches, below in zip(engines, subtrees, strict=True):
                rest = branches.around(tree, below, parent)
                rest.remove(below[vertex])
                cuts.append(Cut(branches, tree.counts[parent], (below[vertex],), tuple(rest)))
            yield vertex, min(cuts, key=lambda cut: _seconds(cut, tree.lengths[vertex]))

    def _ordered_moments(self, tree: Genetree) -> dict[Label, np.ndarray]:
        """The moments if the sites of each edge arose in the tree's own order."""
        by_vertex = {}
        with progress("Dating mutations", len(set(first_alike(tree))) - 1) as advance:
            for vertex, cut in self._cuts(tree):
                by_vertex[vertex] = self._edge_moments(cut, tree.lengths[vertex])
                advance(1)
        return {
            site: moments
            for edge, alike in zip(tree.mutations[1:], first_alike(tree)[1:], strict=True)
            for site, moments in zip(edge, by_vertex[alike], strict=True)
        }

    def _edge_moments(self, cut: Cut, length: int) -> np.ndarray:
        """The mean and mean square of the age of each of the edge's mutations, oldest first."""
        table, n = _EdgeTable.of(cut), self._tree.n
        assert isinstance(table, _EdgeTable)
        steps, totals = log_step_weights(*self._point, n), total_rates(*self._point, n)
        totals[:2] = np.inf  # One lineage takes no step.
        rates = killing_rates(self._tree, self._point)

        def log_p0(job: tuple[int, float]) -> float:
            view = table.damped(job[0], 1 / (1 + job[1] / totals))
            values = in_floats(view, steps)
            return float((in_wide_floats(view, steps) if values is None else values)[0])

        places = np.linspace(1, length, min(length, _PLACES_SWEPT)).astype(int)
        unkilled, *killed = thread_map(log_p0, [(1, 0.0), *itertools.product(places, rates)])
        swept = [duration(rates, row) for row in np.reshape(killed, (len(places), -1)) - unkilled]
        curves = polyfit(places, [_raw_moments(age) for age in swept], len(places) - 1)
        return polyval(np.arange(1, length + 1), curves).T


def _raw_moments(age: Duration) -> tuple[float, float]:
    return age.mean, age.mean**2 + age.sd**2


def _seconds(cut: Cut, length: int) -> float:
    return sweeps_cost(cut, 1 + SWEEPS_A_DURATION * min(length, _PLACES_SWEPT))
