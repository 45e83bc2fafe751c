"""The product table: two state graphs, swept together on all threads."""

import itertools
from collections.abc import Callable, Iterator
from queue import SimpleQueue

import numpy as np

from exactgt.exact.table import hashing
from exactgt.exact.table.branches import Branches
from exactgt.exact.table.cut import Cut
from exactgt.exact.table.lanes import Terms
from exactgt.exact.table.layout import LONGEST_RUN, lay_out
from exactgt.exact.table.state_graph import StateGraph, Top, build, column_graph, row_graph
from exactgt.exact.table.sweep import END, END_RUN, FIRST, FIRST_RUN, Scratch, Values, sweep
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_count, thread_map

# In terms of the recursion, of which a core adds up a few a nanosecond.
_WORTH_A_THREAD = 1e6
_BETWEEN_INTERRUPTS = 2e8
_INTERPRETER_SLOWDOWN = 1000

Span = tuple[int, int]
Stage = tuple[np.ndarray, Span, list[Span]]
"""Step weights, a range of passes, and ranges of panels that do not depend on each other."""


class Table:
    """The states of one or more samples, ready to be swept with any step weights."""

    def __init__(
        self, rows: StateGraph, columns: StateGraph, samples: int, pooled: bool, separate_joins: int
    ) -> None:
        self.layout, self._levels, self.length = lay_out(rows, columns, pooled, separate_joins)
        row, starts = rows.starts[0], columns.starts[:samples]
        self.pooled = pooled
        self.lineages = rows.lineages[row] + columns.lineages[starts]
        self.sites = rows.sites[row] + columns.sites[starts]
        self.n = int(self.lineages.max())
        self._sample_cells = self.layout.pass_length * (self.n % 2) + self.layout.origins[row] + starts
        most_moves = [int(np.diff(graph.offsets).max()) for graph in (rows, columns)]
        self.most_terms = sum(most_moves) + 1
        """The most terms in the sum for one cell."""

        panels, runs = self.layout.panels, self.layout.runs
        first, end = runs[panels[:, FIRST_RUN], FIRST], runs[panels[:, END_RUN] - 1, END]
        heights = panels[:, END] - panels[:, FIRST]
        self.cells = int(heights @ (end - first))
        row_moves = rows.offsets[panels[:, END]] - rows.offsets[panels[:, FIRST]] + 8.0 * heights
        column_moves = columns.offsets[end] - columns.offsets[first]
        self._work = np.concatenate(
            ([0], np.cumsum(row_moves * (end - first) + column_moves * (heights + 8.0)))
        )
        self._scratch_length = int((heights * end).max())
        self._stages: dict[tuple[int, float], list[list[Span]]] = {}
        self._passes = self.n if pooled else 1
        self.work = float(self._work[-1]) * self._passes

    @classmethod
    def of(cls, cut: Cut) -> "Table":
        """The table of one sample."""
        rows, columns = row_graph(cut), column_graph(cut)
        pooled = cut.branches.pooled
        return cls(rows, columns, 1, pooled, cut.count - len(cut.columns) if pooled else 0)

    @classmethod
    def shared_by(cls, branches: Branches, samples: list[int]) -> "Table":
        """One table for many small samples, given as branches without an edge, that share their states."""
        tops: list[Top] = [
            (branches.shapes[top].count_here, branches.shapes[top].children, 0) for top in samples
        ]
        rules = hashing.Rules(False, branches.unrooted, branches.largest_merger, 0, 0, 0, 0)
        rows = build(branches, [(0, (), hashing.ROW)], rules, 0)
        return cls(rows, build(branches, tops, rules, 10 * len(tops)), len(tops), False, 0)

    @property
    def cells_in_memory(self) -> int:
        return self.length + self._scratch_length * (1 + self.pooled) * thread_count()

    def sweep(
        self, steps: np.ndarray, zero_and_one: np.ndarray, ring: np.ndarray, compiled: bool
    ) -> np.ndarray | None:
        """Return p0 of each sample in the type of ``steps``, or None if floats left their safe range."""
        table = np.full(self.length, zero_and_one[0]) if self.pooled else np.empty(self.length, steps.dtype)
        spare = SimpleQueue[Scratch]()
        threads = thread_count() if compiled else 1
        for _ in range(threads):
            turned = np.empty(self._scratch_length * (1 + self.pooled), steps.dtype)
            terms = Terms(np.empty(self.most_terms, steps.dtype), np.empty(self.most_terms, np.int64))
            spare.put(
                Scratch(np.empty(LONGEST_RUN, steps.dtype), turned, self._scratch_length * self.pooled, terms)
            )
        kernel: Callable[..., bool] = sweep.compiled if compiled else sweep.interpreted

        def run(task: tuple[np.ndarray, Span, Span]) -> bool:
            scratch, values = spare.get(), Values(table, task[0], zero_and_one, ring)
            try:
                return kernel(self.layout, values, scratch, *task[1:])
            finally:
                spare.put(scratch)

        apply: Callable[..., Iterator[bool]] = thread_map if compiled else map
        batch = _BETWEEN_INTERRUPTS / (1 if compiled else _INTERPRETER_SLOWDOWN)
        with progress("Summing over histories", self.work) as advance:
            for weights, passes, stage in self.schedule(steps, threads, batch):
                if False in list(apply(run, [(weights, passes, panels) for panels in stage])):
                    return None
                advance((self._work[stage[-1][1]] - self._work[stage[0][0]]) * (passes[1] - passes[0]))
        return table[self._sample_cells]

    def schedule(self, steps: np.ndarray, threads: int, batch: float) -> Iterator[Stage]:
        """Yield the stages of a sweep in order. A subclass may give some of them other steps."""
        if (threads, batch) not in self._stages:
            self._stages[threads, batch] = self._stages_of_a_pass(threads, batch)
        stages = self._stages[threads, batch]
        together = max(int(batch / self._work[-1]), 1) if len(stages) == len(stages[0]) == 1 else 1
        for first in range(1, self._passes + 1, together):
            for stage in stages:
                yield steps, (first, min(first + together, self._passes + 1)), stage

    def _stages_of_a_pass(self, threads: int, batch: float) -> list[list[Span]]:
        work, count = self._work, len(self._work) - 1
        stages: list[list[Span]] = []
        for first, end in itertools.pairwise([*self._levels.tolist(), count]):
            amount = work[end] - work[first]
            parts = max(
                min(threads, int(amount / _WORTH_A_THREAD)), threads * int(amount / batch / threads + 0.9)
            )
            if parts > 1 and end - first > 1:
                middles = (work[first:end] + work[first + 1 : end + 1]) / 2
                edges = np.searchsorted(middles, np.linspace(work[first], work[end], parts + 1)) + first
                stages.append(list(itertools.pairwise(np.unique(edges).tolist())))
            elif stages and len(stages[-1]) == 1 and work[end] - work[stages[-1][0][0]] < batch:
                stages[-1] = [(stages[-1][0][0], end)]
            else:
                stages.append([(first, end)])
        return stages
