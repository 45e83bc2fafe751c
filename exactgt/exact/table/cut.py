"""Where to cut a genetree into two sides, and what its table will then cost."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from exactgt.exact.table.branches import Branches, Sharing
from exactgt.exact.table.hashing import LISTED_MERGERS
from exactgt.genetree import AnyGenetree
from exactgt.runtime.costs import Work

LANES = 32
"""The cells that one vector operation works on, which fill half of the registers of AVX2."""

# A tree with fewer states than this is hashed whole in less time than it takes to compare its cuts.
_WORTH_CUTTING = 1500
# Up to this many cells in all its fills, a table is quick enough with the first cut at each vertex.
_WORTH_ALL_CUTS = 20_000
# Cuts are tried at the root, and at this many vertices near the middle.
_CENTRES = 3
# Counts are capped here, so that their products stay inside the range of floats.
_ASTRONOMICAL = 10**150
# The columns are offered about √(states × each of these) states, in turn.
_COLUMN_SURPLUSES = (1, 30, 1000)
# A cell is zero once a pass has more shared mutations than its branches can claim, and whole runs of such
# cells are skipped. This share is a guess, which the benchmark of forecasts checks.
_SHARE_OF_MUTATION_PASSES = 0.8
# A move is four words, which are copied when the graph is sorted, and has a share of its state's room.
BYTES_TO_HASH_A_MOVE = 90
# A table that is filled many times gains from a more lopsided cut, but may not spend more than this on it.
_SPARE_GRAPH_BYTES = 2e8


@dataclass(frozen=True)
class Cut:
    """The branches at one vertex, dealt to the table's rows and columns. The columns hold its count."""

    branches: Branches
    count: int
    rows: tuple[int, ...]
    columns: tuple[int, ...]
    counted: tuple[float, float] | None = field(default=None, compare=False)
    """The true ``cells`` and ``live_cells``, if the table has been built to count them."""

    @cached_property
    def _row_states(self) -> float:
        return _capped(self.branches.forests(self.rows).states)

    @cached_property
    def _column_states(self) -> float:
        return self._columns_met(len(self.rows))

    def _columns_met(self, joined: int) -> float:
        """The columns that a row meets once this many of its branches have joined the cut vertex."""
        forests, arrived, none_arrived = self.branches.forests(self.columns)
        if not (self.branches.shares_coalescences and self.count):
            return _capped(arrived + (forests * (self.count + joined) or none_arrived))
        own = self.branches.vertex_states(self.count, self.columns) / forests
        before = min(arrived / forests, self.count - 1)
        claimed = min(before + joined, self.count - 1)
        met = own + joined + claimed - before
        # Where a column's shared coalescences do not show its joins, a row also meets those with fewer.
        if joined >= min(self.separate_joins, len(self.rows)):
            met += claimed**2 - before**2
        return _capped(forests) * met

    @property
    def separate_joins(self) -> int:
        """A row with fewer joins than this meets only the columns with exactly as many."""
        return self.count - len(self.columns) if self.branches.shares_coalescences else 0

    def _lineages(self, side: tuple[int, ...]) -> int:
        return sum(self.branches.extent(branch).lineages for branch in side)

    @property
    def _n(self) -> int:
        return self.count + self._lineages(self.rows + self.columns)

    @cached_property
    def _side_moves(self) -> tuple[float, float]:
        mean_moves = self.branches.mean_moves
        return mean_moves(0, self.rows) + 1, mean_moves(self.count, self.columns, self._mean_joined) + 1

    @property
    def _mean_joined(self) -> float:
        forests = self.branches.forests(self.rows)
        return forests.arrived / forests.states

    @cached_property
    def cells(self) -> float:
        """About this many pairs of side states occur together."""
        if self.counted:
            return self.counted[0]
        forests, arrived, none_arrived = self.branches.forests(self.rows)
        cells = _capped(none_arrived) * self._columns_met(0)
        if others := forests - none_arrived:
            whole, part = divmod(arrived / others, 1)
            met = (1 - part) * self._columns_met(int(whole)) + part * self._columns_met(int(whole) + 1)
            cells += _capped(others) * met
        return min(cells + _capped(self.branches.escapes(self.rows + self.columns)), _ASTRONOMICAL)

    @property
    def has_passes(self) -> bool:
        return self.branches.sharing != Sharing.NOTHING

    @cached_property
    def claims(self) -> list[int]:
        """The shared mutations of each edge."""
        if self.branches.sharing != Sharing.MUTATIONS:
            return []
        shapes, edges = self.branches.shapes, [*self.rows, *self.columns]
        for edge in edges:
            edges += shapes[edge].children
        return [shapes[edge].shared_mutations for edge in edges]

    @cached_property
    def passes(self) -> float:
        """How often a fill visits an average cell. In the first and last passes many are zero."""
        if not self.branches.shares_coalescences:
            return 1 + _SHARE_OF_MUTATION_PASSES * sum(self.claims)
        # However long its edges are, a branch tracks no more lineages than it has.
        extents = map(self.branches.extent, self.rows + self.columns)
        sites = sum(min(extent.sites, extent.lineages) for extent in extents)
        # A cell is nonzero from its tracked lineages up to all of them. The shares are fitted to counts.
        return max(self._n - sites / 2, self._n / 2) * 0.85

    @property
    def visits(self) -> float:
        return self.cells * self.passes

    @property
    def moves(self) -> float:
        """The terms that one whole fill adds up."""
        return self.visits * sum(self._side_moves)

    def shares_up_to(self, lineages: np.ndarray) -> np.ndarray:
        """About what share of a fill's work is done on the cells with at most these many lineages."""
        share = lineages / self._n
        if self.branches.shares_coalescences:
            return share
        # Each type has from one of its lineages to all, so a typical cell has a little over half of them.
        return share**3 / (share**3 + (1 - share) ** 3 * 2)

    @property
    def _lanes(self) -> float:
        """The rows of a typical band, which share each visit to a column."""
        sites = sum(self.branches.extent(branch).sites for branch in self.rows)
        levels = (sites + 1) * (
            1 if self.branches.shares_coalescences else max(self._lineages(self.rows) / 2, 1)
        )
        return min(max(self._row_states / levels, 1), LANES)

    @cached_property
    def _run(self) -> float:
        """The columns of a typical run, which share each visit to a row. Longer runs save nothing more."""
        groups = 1 if self.branches.shares_coalescences else self._lineages(self.columns) / 2 + self.count + 1
        return min(max(self._columns_met(0) / groups, 1), 2 * LANES)

    @property
    def extra_visits(self) -> float:
        """The visits to columns and to rows beyond those that full bands and runs would make."""
        escaped = _capped(self.branches.escapes(self.columns))  # Each of these meets only a few rows.
        to_columns, to_rows = 1 / self._lanes - 1 / LANES, 1 / self._run - 1 / (2 * LANES)
        return self.visits * (to_columns + to_rows) + self.passes * escaped

    @cached_property
    def row_operations(self) -> float:
        """The vector operations that the terms come in."""
        return self.visits * (self._side_moves[0] / self._run + self._side_moves[1] / self._lanes)

    @cached_property
    def hashed_moves(self) -> float:
        rows = self._row_states + _capped(self.branches.escapes(self.rows))
        columns = self._column_states + _capped(self.branches.escapes(self.columns))
        mergers = min((self.count - 1) / 2, self.branches.largest_merger - 1)  # At the cut, on average.
        return rows * self._side_moves[0] + columns * (self._side_moves[1] - max(mergers - LISTED_MERGERS, 0))

    @property
    def live_cells(self) -> float:
        """Shared events keep two passes. Otherwise the live rows have about as many mutations."""
        if self.counted:
            return self.counted[1]
        if self.has_passes:
            return 2 * self.cells
        # The commonest number of mutations has about 1/(2.5 sd) of the rows, and two numbers are live.
        spread = math.sqrt(sum(self.branches.extent(branch).site_variance for branch in self.rows))
        # A row that is reused has room for all the columns.
        reused = self._row_states / max(1.6 * spread, 1) * self._column_states
        return min(self.cells, reused) + min(2 * self._lanes, LANES, self._row_states) * self._column_states

    @property
    def graph_bytes(self) -> float:
        return self.hashed_moves * BYTES_TO_HASH_A_MOVE

    @cached_property
    def graph_work(self) -> Work:
        return Work(hashed_move=self.hashed_moves)

    @cached_property
    def fill_work(self) -> Work:
        """The work of filling the table once in floats."""
        # With shared events a cell is also read from the pass before.
        visits = self.visits * (1 + self.has_passes)
        return Work(table_cell=visits, table_term=self.moves, row_operation=self.row_operations)

    @cached_property
    def vector_work(self) -> Work:
        """The work of filling it once with a vector in each cell, for the points of a panel or for primes."""
        visits = self.visits * (1 + self.has_passes)
        return Work(vector_cell=visits, vector_term=self.moves + self.row_operations)


def _capped(count: int) -> float:
    return float(min(count, _ASTRONOMICAL))


def uncut(tree: AnyGenetree, sharing: Sharing, largest_merger: int) -> Cut:
    """The whole tree as one side."""
    return next(candidate_cuts(tree, sharing, largest_merger))


def best_cut(
    tree: AnyGenetree,
    sharing: Sharing,
    largest_merger: int,
    work_of: Callable[[Cut], Work] = lambda cut: cut.fill_work,
    fills: float = 1,
) -> Cut:
    """The quickest cut for a table that is filled this many times, each time with this work."""
    cuts = candidate_cuts(tree, sharing, largest_merger)
    if (whole := next(cuts)).cells < _WORTH_CUTTING:
        return whole
    if whole.cells * fills < _WORTH_ALL_CUTS:
        cuts = itertools.islice(cuts, _CENTRES + 1)
    filling = {cut: work_of(cut).seconds for cut in dict.fromkeys([whole, *cuts])}
    building = {cut: cut.graph_work.seconds for cut in filling}
    allowed = min(building, key=lambda cut: building[cut] + filling[cut]).graph_bytes + _SPARE_GRAPH_BYTES
    affordable = (cut for cut in building if cut.graph_bytes <= allowed)
    return min(affordable, key=lambda cut: building[cut] + fills * filling[cut])


def candidate_cuts(sample: AnyGenetree, sharing: Sharing, largest_merger: int) -> Iterator[Cut]:
    """No cut first, then one at the root and at each vertex near the middle, and then others at the same."""
    tree = sample.reference
    branches = Branches(sharing, tree is not sample, largest_merger)
    subtrees = branches.add_subtrees(tree)
    yield Cut(branches, tree.counts[0], (), tuple(branches.around(tree, subtrees, 0)))

    def states(vertex: int) -> int:
        return branches.extent(subtrees[vertex]).states

    path = [0]
    while tree.children[path[-1]] and states(path[-1]) ** 2 > states(0):
        path.append(max(tree.children[path[-1]], key=states))
    plain, parted = [], []
    for centre in sorted({0, *path[-_CENTRES:]}):
        groups = branches.groups(branches.around(tree, subtrees, centre))
        groups.sort(key=lambda group: -branches.forests(group).states)
        plain.append(_deals(branches, tree.counts[centre], groups))
        yield next(plain[-1])
        if groups and len(largest := groups[0]) > 1:  # Parting equivalent siblings trades hashing for cells.
            halves = [largest[: len(largest) // 2], largest[len(largest) // 2 :]]
            parted.append(_deals(branches, tree.counts[centre], halves + groups[1:]))
    yield from itertools.chain(*plain, *parted)


def _deals(branches: Branches, count: int, groups: list[list[int]]) -> Iterator[Cut]:
    """Give the columns the root's branch, and about the square root of all states, to stay in cache.

    Where the groups are too coarse for that, the columns are also offered a larger share.
    """
    total = branches.vertex_states(count, [branch for group in groups for branch in group])
    cut: Cut | None = None
    for surplus in _COLUMN_SURPLUSES:
        columns = [group[0] for group in groups if branches.shapes[group[0]].holds_root]
        rows: list[int] = []
        for group in groups:
            if not branches.shapes[group[0]].holds_root:
                fits = branches.vertex_states(count, columns + group) ** 2 <= total * surplus
                (columns if fits else rows).extend(group)
        if cut and cut.rows == tuple(rows):
            continue
        yield (cut := Cut(branches, count, tuple(rows), tuple(columns)))
        if cut.graph_work.seconds < cut.fill_work.seconds or not rows:
            return
