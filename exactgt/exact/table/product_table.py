"""The product table: two state graphs, filled together on all threads."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from exactgt.exact.table import hashing
from exactgt.exact.table.branches import Branches, Sharing
from exactgt.exact.table.cut import Cut
from exactgt.exact.table.filling import END, END_RUN, FIRST, FIRST_RUN, Workspace, fill
from exactgt.exact.table.layout import LONGEST_RUN, LayoutOptions, lay_out
from exactgt.exact.table.operations import Terms, Weights
from exactgt.exact.table.schedule import Schedule, Span
from exactgt.exact.table.state_graph import StateGraph, Top, build, column_graph, row_graph, rules_of
from exactgt.runtime.aligned import aligned_empty
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.limits import Limits
from exactgt.runtime.progress import progress
from exactgt.runtime.threads import thread_count, thread_map

# Starting on a row or on a column costs about as much as this many terms.
_TERMS_TO_START = 8.0
# The interpreter is about this many times slower than a kernel, for each number in a cell.
_INTERPRETER_SLOWDOWN = 1000
# Several fills of a table with fewer terms than this get a thread each. Larger ones share the threads.
_TERMS_WORTH_SPLITTING = 1e9


class Filling(NamedTuple):
    """One filling of a table. The rows with at least ``killed_from`` mutations may take other weights."""

    weights: Weights
    killed: Weights | None = None
    killed_from: int = 0


class ProductTable:
    """The states of one or more samples, ready to be filled with any weights."""

    def __init__(
        self,
        rows: StateGraph,
        columns: StateGraph,
        samples: int,
        options: LayoutOptions,
        limits: Limits,
        claims: Sequence[int] = (),
    ) -> None:
        """``claims`` has the shared mutations of each edge."""
        self.layout, levels, self._length = lay_out(rows, columns, options)
        self.shares_coalescences, self._limits = options.sharing == Sharing.COALESCENCES, limits
        self._has_passes, self._shared_mutations = bool(options.sharing), sum(claims)
        self.log_orders = sum(math.lgamma(claim + 1) for claim in claims)
        """The table gives p0 times the orders of each edge's shared mutations, and this is their log."""
        row, starts = rows.starts[0], columns.starts[:samples]
        self.sites = rows.sites[row] + columns.sites[starts] + self._shared_mutations
        """The number of mutations in each sample."""
        self.n = int((rows.lineages[row] + columns.lineages[starts]).max())
        last_pass = self.layout.pass_length * (self._passes(self.n) % 2)
        self._sample_cells = last_pass + self.layout.origins[row] + starts
        self.is_unrooted = options.is_unrooted
        self.most_terms = sum(int(np.diff(graph.offsets).max()) for graph in (rows, columns)) + 1
        self.most_terms += int(columns.unlisted.max())
        """The most terms in the sum for one cell."""

        bands, runs = self.layout.bands, self.layout.runs
        first, end = runs[bands[:, FIRST_RUN], FIRST], runs[bands[:, END_RUN] - 1, END]
        heights = bands[:, END] - bands[:, FIRST]
        self.cells = int(heights @ (end - first))
        self.keeps_every_row = self._length >= self.cells
        self._band_sites = rows.sites[bands[:, FIRST]]
        self._turned_length = int((heights * end).max())
        row_moves = rows.offsets[bands[:, END]] - rows.offsets[bands[:, FIRST]] + _TERMS_TO_START * heights
        moves_before = columns.offsets + np.append(0, np.cumsum(columns.unlisted))
        column_moves = moves_before[end] - moves_before[first]
        self._schedule = Schedule(
            levels, row_moves * (end - first) + column_moves * (heights + _TERMS_TO_START)
        )
        self.terms = self._schedule.terms * self._passes(self.n)
        """About how many terms one fill adds up."""

    @classmethod
    def of(cls, cut: Cut, limits: Limits | None = None, **options: Any) -> "ProductTable":
        """The table of one sample. The options are those of ``LayoutOptions``."""
        layout = LayoutOptions(cut.branches.sharing, cut.separate_joins, cut.branches.unrooted, **options)
        graphs = row_graph(cut), column_graph(cut, lists_all_mergers=False)
        return cls(*graphs, 1, layout, limits or Limits(), cut.claims)

    @classmethod
    def shared_by(cls, branches: Branches, samples: list[int]) -> "ProductTable":
        """One table for many small samples, given as branches without an edge, that share their states."""
        tops: list[Top] = [
            (branches.shapes[top].count_here, branches.shapes[top].children, 0) for top in samples
        ]
        rows = build(branches, [(0, (), hashing.ROW)], rules_of(branches), 0)
        columns = build(branches, tops, rules_of(branches), 10 * len(tops))
        return cls(rows, columns, len(tops), LayoutOptions(is_unrooted=branches.unrooted), Limits())

    @property
    def cells_in_memory(self) -> int:
        """The cells that a fill holds on one thread. More threads are used only where they fit."""
        return self._length + self._cells_a_thread

    @property
    def largest_factor(self) -> float:
        """A bound on the whole number by which a step is multiplied."""
        rows, columns, crossing = (
            float(factors.max(initial=1))
            for factors in (self.layout.rows.factor, self.layout.columns.factor, self.layout.crossing_factor)
        )
        return max(rows * crossing, columns, self.n)

    @property
    def _cells_a_thread(self) -> int:
        return self._turned_length * (1 + self._has_passes)

    def _passes(self, lineages: int) -> int:
        return lineages if self.shares_coalescences else self._shared_mutations + 1

    def fits(self, memory: float) -> bool:
        """Whether this many bytes are within the limits."""
        return not self._limits.excess(Cost("", 0, memory, Work()))

    def _threads_that_fit(self, common_bytes: float, bytes_each: float) -> int:
        counts = range(thread_count(), 1, -1)
        return next((count for count in counts if self.fits(common_bytes + count * bytes_each)), 1)

    def map_fills(
        self, function: Callable[[Any], Any], items: Sequence[Any], fill_bytes: float
    ) -> Iterator[Any]:
        """Yield ``function(item)``, which fills this table. Small fills run side by side if they all fit."""
        side_by_side = self.terms < _TERMS_WORTH_SPLITTING and len(items) > 1
        if side_by_side and self._threads_that_fit(0, fill_bytes) == thread_count():
            return thread_map(function, items)
        return map(function, items)

    def fill(
        self, fillings: Iterable[Filling], compiled: bool, lineages: Sequence[int] = ()
    ) -> np.ndarray | None:
        """Return p0 of each sample in the type of the weights, or None if floats left their safe range.

        Under a changing size there is a ``Filling`` for each panel of time, from the oldest, and ``lineages``
        says how many each of them serves. The result is then the value at the present.
        """
        *_, table = self._filled(fillings, compiled, lineages)
        if table is None:
            return None
        return table[self._sample_cells, -1] if lineages else table[self._sample_cells]

    def fill_each(self, weights: Iterable[Weights]) -> list[np.ndarray]:
        """p0 of each sample under each of these residues of the steps. One table serves them all."""
        tables = self._filled(map(Filling, weights), compiled=True)
        return [table[self._sample_cells] for table in tables if table is not None]

    def _filled(
        self, fillings: Iterable[Filling], compiled: bool, lineages: Sequence[int] = ()
    ) -> Iterator[np.ndarray | None]:
        """Yield the table's cells after each filling, or end with None."""
        remaining = iter(fillings)
        first = next(remaining)
        zero = first.weights.zero_and_one[:1]
        spaces = self._workspaces(zero, lineages, compiled)
        table, spare = spaces[0].table, SimpleQueue[Workspace]()
        for space in spaces:
            spare.put(space)
        kernel: Callable[..., bool] = fill.compiled if compiled else fill.interpreted

        def fill_bands(filling: Filling, split: int, passes: Span, bands: Span) -> bool:
            weights = filling.killed if filling.killed and bands[0] >= split else filling.weights
            space = spare.get()
            try:
                return kernel(self.layout, weights, space, passes, bands)
            finally:
                spare.put(space)

        slowness = zero.size * (1 if compiled else _INTERPRETER_SLOWDOWN)
        with progress("Summing over histories", sum(map(self._effort, lineages or [self.n]))) as advance:
            for filling in itertools.chain([first], remaining):
                if self._has_passes:
                    table[:] = zero
                fewest = filling.weights.fewest
                most = min(fewest + len(filling.weights.steps) - 1, self.n)
                split = int(np.searchsorted(self._band_sites, filling.killed_from))
                run = partial(fill_bands, filling, split)
                for share in self._schedule.run(run, self._passes(most), len(spaces), slowness, split):
                    if share is None:
                        yield None
                        return
                    advance(share * (self._effort(most) - self._effort(fewest - 1)))
                yield table

    def _effort(self, lineages: int) -> int:
        """A rough measure of the work on all cells with up to this many lineages, for showing progress."""
        return (lineages + 1) ** (1 if self.shares_coalescences else 2)

    def _workspaces(self, zero: np.ndarray, lineages: Sequence[int], compiled: bool) -> list[Workspace]:
        """Make a workspace for each thread. They share one table of cells like ``zero``."""

        def cells(count: int) -> np.ndarray:
            return aligned_empty((count, *zero.shape[1:]), zero.dtype)

        carried_passes = self._passes(max(lineages[:-1], default=0)) + 2 if self._has_passes else 1
        carried = np.full((carried_passes, self.cells if lineages else 0), zero.flat[0], zero.dtype)
        table, turned_before = cells(self._length), self._turned_length * self._has_passes
        threads = 1
        if compiled and self._schedule.is_worth_threads(zero.size):
            threads = self._threads_that_fit(
                table.nbytes + carried.nbytes, self._cells_a_thread * zero.nbytes
            )
        return [
            Workspace(
                table,
                carried,
                cells(LONGEST_RUN),
                cells(self._cells_a_thread),
                turned_before,
                Terms(cells(self.most_terms), np.empty(self.most_terms, np.int64)),
            )
            for _ in range(threads)
        ]
