"""The clock sampler for a dated sample at one driving value."""

import math

import numpy as np

from exactgt.coalescent import Model
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.montecarlo.clock.nodes import Forest, build_forest, edge_places, reference_of, vertex_widths
from exactgt.montecarlo.dated.descent import draw_dated
from exactgt.montecarlo.dated.meanfield import Changes, DatedField
from exactgt.montecarlo.dated.table import DatedTable, filled_table
from exactgt.montecarlo.dated.waits import WAIT, DatedRates, write_waits
from exactgt.montecarlo.goal import Goal
from exactgt.montecarlo.histories import Histories
from exactgt.montecarlo.weights import effective_size, tempered
from exactgt.report import SAMPLED
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.progress import progress

# The histories of a first guess and of a pilot. A pilot's weights are flattened until this share counts.
_GUESSES, _PILOT, _EFFECTIVE_SHARE = 32, 256, 0.4
# Tuning ends when the goal would take no more histories than tuning costs, with the weights' relative
# variance held within bounds, or when a few pilots have gained nothing.
_HISTORIES_WORTH_TUNING, _GOOD_VARIANCE, _ROUGH_VARIANCE = 1500, 0.6, 2.5
_MOST_STALLS, _MOST_PILOTS = 2, 12
# A vertex may take this many seconds at each point of the grid before its children share mixed groups.
_VERTEX_BUDGET = 3e-5
# The best table so far and the one on trial, with the one before it.
_TABLES_AT_ONCE, _BYTES_A_CELL = 3, 12
# For a forecast: the rows of a vertex with many children, and the points besides those for the sequences.
_USUAL_ROWS, _USUAL_POINTS = 4000, 150


def dated_forecast(tree: AnyGenetree, model: Model) -> tuple[Cost, Work]:
    """The cost of tuning at one driving value, which takes about two tables, and the work of one history."""
    widths = vertex_widths(tree).astype(float)
    largest = min(model.measure.largest_merger(tree.n), widths.max())
    blocks = np.minimum(2.0 ** np.minimum(widths - reference_of(tree).counts, 20), _USUAL_ROWS / widths + 1)
    rows = blocks @ widths + tree.sites * (1 if isinstance(tree, Genetree) else 10)
    points = _USUAL_POINTS + tree.n + 2 * len(tree.ages.totals if tree.ages else ())
    drawing = Work(dated_event=tree.complexity + widths.max() * largest / 30)
    terms = (blocks * widths) @ np.minimum(widths / 2, largest)
    tuning = 2 * (points * Work(dated_cell=rows + terms / 10) + Work(mean_path=3) + _PILOT * drawing)
    return Cost(SAMPLED, 0, _TABLES_AT_ONCE * _BYTES_A_CELL * rows * points, tuning), drawing


class DatedSampler:
    """Histories of a dated sample, drawn nearly from their posterior.

    ``start`` may hold the waits of histories that are about right for the model.
    """

    def __init__(
        self,
        tree: AnyGenetree,
        model: Model,
        seed: np.random.SeedSequence,
        goal: Goal,
        start: np.ndarray | None,
        seconds_a_vertex: float = _VERTEX_BUDGET,
    ) -> None:
        self._tree, self._rates, self._limits = tree, DatedRates.of(tree, model), goal.limits
        largest = min(model.measure.largest_merger(tree.n), int(vertex_widths(tree).max()))
        self._forest = build_forest(tree, largest, seconds_a_vertex, self._rates.rate / model.time_scale)
        self._field = DatedField(model, self._rates, tree.sites, largest)
        self._enough = np.clip(
            _HISTORIES_WORTH_TUNING / goal.histories_per_variance, _GOOD_VARIANCE, _ROUGH_VARIANCE
        )
        self._log_labellings = math.log(tree.labellings)
        self.work = dated_forecast(tree, model)[1]
        # Parameters far from the data can overflow. The weights are then 0, and the estimate says so.
        with progress("Tuning the sampler", math.inf), np.errstate(all="ignore"):
            self._table = self._tuned(start, np.random.default_rng(seed))
        self.memory = self._table.logs.nbytes + self._table.tilts.nbytes

    def draw(self, count: int, seed: np.random.SeedSequence) -> Histories:
        return self._draw(self._table, count, np.random.default_rng(seed))

    def _tuned(self, start: np.ndarray | None, rng: np.random.Generator) -> DatedTable:
        if start is None:
            changes = self._field.prior_changes(_GUESSES, rng)
        else:
            changes = Changes.of(start, np.full(len(start), 1 / len(start)), self._rates)
        best, best_score, stalls = None, -math.inf, 0
        for _ in range(_MOST_PILOTS):
            table = self._table_for(changes)
            pilot = self._draw(table, _PILOT, rng)
            logs = pilot.log_weights[drawn := pilot.log_weights > -math.inf]
            if not len(logs):
                break
            # The mean log weight is the log-likelihood less the proposal's divergence from the posterior.
            score = logs.mean() + math.log(drawn.mean())
            stalls += score < best_score + logs.var() / 10
            if score > best_score:
                best, best_score = table, score
            if _PILOT / effective_size(logs) - 1 < self._enough or stalls >= _MOST_STALLS:
                break
            assert pilot.waits is not None
            changes = Changes.of(
                pilot.waits[drawn], tempered(logs, _EFFECTIVE_SHARE * len(logs)), self._rates
            )
        return best or table

    def _table_for(self, changes: Changes) -> DatedTable:
        times, forest = self._field.grid(changes), self._forest
        size = _TABLES_AT_ONCE * len(times)
        cost = Cost(SAMPLED, 0, _BYTES_A_CELL * forest.rows * size, size * forest.work)
        self._limits.require(cost, "Take a subsample.", purpose="to sample")
        unsampled, types = _still_unsampled(self._tree, forest, self._rates.ages, times)
        return filled_table(forest, unsampled, types, self._field.merger_weights(changes, times), times)

    def _draw(self, table: DatedTable, count: int, rng: np.random.Generator) -> Histories:
        forest, tree = self._forest, self._tree
        nodes = forest.nodes[forest.roots]
        totals = table.logs[nodes["row"] + nodes["blocks"] * nodes["width"] - 1, -1]
        chances = np.exp(totals - totals.max())
        chosen = rng.choice(len(nodes), count, p=(chances := chances / chances.sum()))
        events, times = (
            np.zeros((2, count, tree.complexity - 1), np.int32),
            np.zeros((count, tree.complexity - 1)),
        )
        logs = draw_dated(table, forest.roots[chosen], rng, events, times) - np.log(chances[chosen])
        waits = np.zeros((count, tree.n + len(self._rates.ages) - 2), WAIT)
        logs += write_waits(events[0], times, self._rates, waits) + self._log_labellings
        logs[~np.isfinite(logs)] = -math.inf
        return Histories(
            events[0], logs, forest.places[events[1]], forest.places[nodes["place"][chosen]], waits
        )


def _still_unsampled(
    tree: AnyGenetree, forest: Forest, ages: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The fields ``unsampled`` and ``types`` of a table. ``ages`` are the sample's, in coalescent units."""
    reference = reference_of(tree)
    assert reference.ages
    taken_at = np.searchsorted(times, ages, "right") - 1
    point_of = {age: point for (age, _), point in zip(reference.ages.totals, taken_at, strict=True)}
    unsampled = np.zeros((len(reference.types) + 1, len(times)), np.int32)
    row_of_place, edges = np.full(tree.sites + 1, len(reference.types)), edge_places(reference)
    for row, (vertex, own) in enumerate(zip(reference.types, reference.ages.by_type, strict=True)):
        row_of_place[edges[vertex][-1] if vertex else 0] = row
        for age, count in own:
            unsampled[row, : point_of[age]] += count
    return unsampled, row_of_place[forest.places[forest.nodes["place"]]]
