"""Theorem 1 for sequences of different ages.

A state's value is a function of time, as under a changing size. It is carried from the oldest panel of time
to the youngest age. Between two ages only the sampled lineages count, and a lone one still mutates.
"""

import math
from collections.abc import Sequence

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.timing import LEAST_ERROR, ORDER, TOLERANCE
from exactgt.engines import Plan, Prepared, Task
from exactgt.errors import ExactgtError
from exactgt.exact.dated.periods import DatedMeshes, DatedPanel
from exactgt.exact.dated.states import Codes, Layer, Rank, count_states, earlier_rank, list_layers
from exactgt.genetree import Genetree
from exactgt.report import Value
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import check_deadline
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_map

# The finest mesh has about 100 times the panels of the first.
_FINEST_LEVEL = 14
# The states of one task gather this many moves, whose values then stay in the processor's cache.
_MOVES_AT_ONCE = 8192
# A state's values and their carry, and a move's entries while the tables are built.
_BYTES_A_STATE, _BYTES_A_MOVE = 8 * (ORDER + 4), 14
# One number of lineages in one panel has a matrix, and about two more while it is solved for.
_BYTES_AN_OPERATOR = 3 * 8 * ORDER**2
# Beyond the oldest age, a changing size takes about this many panels.
_PANELS_BEYOND = 8


class DatedEngine:
    name = "dated-states"
    is_exact = True
    honours_ages = True

    def plan(self, task: Task) -> Plan | None:
        tree, model = task.tree, task.model
        if not isinstance(tree, Genetree) or not tree.is_dated or task.arithmetic != "float":
            return None
        states, largest = count_states(tree), model.measure.largest_merger(tree.n)
        widths = (count + len(below) for count, below in zip(tree.counts, tree.children, strict=True))
        # In a typical layer, the fullest state still has about 60% of each vertex's lineages.
        moves = sum(0.6 * min(width, largest) + 0.2 for width in widths)
        if Codes(tree).largest >= 2**62:
            states = max(states, 2.0**62)
        work = Work(dated_listed_move=states * moves)
        if work.seconds < 1e9:  # The meshes of a hopeless tree are not worth laying.
            meshes = DatedMeshes(tree, model)
            between, beyond = (
                meshes.count(0) + meshes.count(1),
                2 * (_PANELS_BEYOND if meshes.beyond.sizes.constant_from > 0 else 1),
            )
            # Between the ages about a third of the states can occur. Each layer also takes a few array steps.
            filling = Work(
                dated_move=states * (moves + 3) * (between / 3 + beyond),
                array_step=tree.n * (tree.sites + 1) * (between + beyond) * 1.5,
            )
            work += task.points * (filling + Work(panel_matrix=2 * tree.n * between))
        cost = Cost(self.name, states, states * (_BYTES_A_STATE + _BYTES_A_MOVE * moves), work)
        return Plan(self, task, cost, lambda limits, seed: DatedStates(tree, limits))


DATED_STATES = DatedEngine()


class DatedStates(Prepared):
    def __init__(self, tree: Genetree, limits: Limits) -> None:
        self._tree, self._limits = tree, limits
        self._layers: dict[int, list[Layer]] = {}

    def log_likelihoods(self, models: Sequence[Model]) -> list[Value]:
        return [self._settled(model)[0] for model in models]

    def log_killed(self, model: Model, killings: Sequence[np.ndarray | float]) -> np.ndarray:
        """All the killings take one mesh, so that their differences are smooth."""
        level, meshes = self._settled(model)[1], DatedMeshes(self._tree, model)
        return np.array([self._log_p0(model, meshes, level, killing) for killing in killings])

    def _settled(self, model: Model) -> tuple[Value, int]:
        """The value on the first mesh that agrees with the one before it, and that mesh's level."""
        meshes = DatedMeshes(self._tree, model)
        coarser = self._log_p0(model, meshes, 0)
        for level in range(1, _FINEST_LEVEL + 1):
            finer = self._log_p0(model, meshes, level)
            if (gap := 0 if finer == coarser else abs(finer - coarser)) <= TOLERANCE:
                return Value(finer, numerical_error=max(gap, LEAST_ERROR)), level
            coarser = finer
        raise ExactgtError(f"the integral over time did not settle under {model}, so no value is given")

    def _log_p0(
        self, model: Model, meshes: DatedMeshes, level: int, killing: np.ndarray | float = 0.0
    ) -> float:
        """log p0 on one mesh. It is NaN where too coarse a mesh makes the probability negative."""
        tree, largest = self._tree, model.measure.largest_merger(self._tree.n)
        # A fit reaches models that its plan never saw, and the panels grow with θ and the ages.
        panels = meshes.count(level)
        self._limits.require(
            Cost(
                DatedEngine.name,
                panels,
                panels * tree.n * _BYTES_AN_OPERATOR,
                Work(panel_matrix=tree.n * panels),
            ),
            "`--method monte-carlo` samples it.",
            unit="panels of time",
        )
        if largest not in self._layers:
            self._layers[largest] = list_layers(tree, largest)
        killing = np.broadcast_to(killing, tree.n + 1)
        table = _Table(self._layers[largest], meshes)
        with progress("Filling the dated states", meshes.count(level) + _PANELS_BEYOND) as advance:
            for panel in meshes.panels(level, killing):
                table.fill(panel)
                advance(1)
        with np.errstate(all="ignore"):
            log_p = table.log_units[tree.n, tree.sites] + np.log(table.values[-1, -1])
        return float(log_p - killing[0] * meshes.ages[0]) + math.log(tree.labellings)


class _Table:
    """The labelled probabilities of all states at the points of one panel. Each layer has its own unit."""

    def __init__(self, layers: list[Layer], meshes: DatedMeshes) -> None:
        self._layers, self._waiting = layers, meshes.waiting
        self.values = np.zeros((layers[-1].first + 1, ORDER))
        self.log_units: dict[Rank, float] = {layer.rank: -math.inf for layer in layers}
        self.values[0], self.log_units[layers[0].rank] = 1, 0.0
        # The timing's rate of a k-merger is C(m,k) λ(m,k) / (m − k + 1), and a labelled move needs λ(m,k).
        log_rates = meshes.beyond.log_rates
        m, k = np.indices(log_rates.shape)
        log_factorials = np.append(0, np.cumsum(np.log(np.arange(1, len(log_rates)))))
        log_ways = np.where(
            k <= m, log_factorials[m] - log_factorials[k] - log_factorials[abs(m - k)], -math.inf
        )
        with np.errstate(invalid="ignore"):
            self._log_rates = np.where(k <= m, log_rates + np.log((m - k + 1).clip(1)) - log_ways, -math.inf)
        self._log_rates[:, 1] = log_rates[2, 1]
        self._ways = np.exp(log_ways)

    def fill(self, panel: DatedPanel) -> None:
        """Move every state that can occur in the panel from its older end to all of its points."""
        waiting = self._waiting[panel.period]
        unsampled = waiting.sum()
        for layer in self._layers[1:]:
            count, m = layer.possible[panel.period], layer.rank[0] - unsampled
            if not count or m >= len(panel.operators):
                self.log_units[layer.rank] = -math.inf
                continue
            check_deadline()
            log_weights = self._log_rates[m, layer.sizes] + [
                self.log_units[earlier_rank(layer.rank, k)] for k in layer.sizes.tolist()
            ]
            log_weights[(layer.sizes == 1) & (waiting[layer.vertices] > 0)] = -math.inf
            unit = max(self.log_units[layer.rank], log_weights.max())
            if unit > -math.inf:
                weights, carry = np.exp(log_weights - unit), math.exp(self.log_units[layer.rank] - unit)
                peak = self._fill_layer(layer, count, panel, panel.operators[m], weights, carry)
                self.log_units[layer.rank] = unit + math.log(peak) if peak else -math.inf

    def _fill_layer(
        self,
        layer: Layer,
        count: int,
        panel: DatedPanel,
        operator: np.ndarray,
        weights: np.ndarray,
        carry: float,
    ) -> float:
        """Return the largest new value, by which all of them are divided."""
        moves = np.flatnonzero(weights)
        sizes, waiting = layer.sizes[moves, None], self._waiting[panel.period][layer.vertices[moves], None]
        factors = weights[moves, None] * np.where(sizes > 1, panel.speeds, 1)
        values, each = (
            self.values[layer.first : layer.first + count],
            _MOVES_AT_ONCE // max(len(moves), 1) + 1,
        )

        def fill_some(first: int) -> None:
            some = slice(first, min(first + each, count))
            ways = self._ways[(layer.lineages[moves, some] - waiting).clip(0), sizes]
            earlier = self.values.take(layer.targets[moves, some], axis=0)
            inflow = np.einsum("ms,mst,mt->st", ways, earlier, factors)
            values[some] = inflow @ operator[:-1] + values[some, -1:] * (carry * operator[-1])

        list(thread_map(fill_some, range(0, count, each)))
        peak = float(np.abs(values[:, [0, -1]]).max())
        values /= peak or 1
        return peak
