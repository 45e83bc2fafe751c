"""The recursion itself: Corollary 1 over a table of (row state, column state), in any type of number.

A move on the row side adds a multiple of another row, along a run of columns. Then a band of independent
rows is turned so that they lie side by side, and a move on the column side serves them all at once.

Most tables are filled in one pass, and a cell has as many lineages as its two states. With Kingman's shared
coalescences there is a pass for each number of lineages n, and whatever a cell's states have beyond n are
coalescences not yet assigned to a type. Coalescences then read the pass before, and mutations this one.
With shared mutations there is a pass for each number of them that are still to be lost, from 0 up, and only
the loss of one reads the pass before.
"""

from typing import NamedTuple

import numpy as np

from exactgt.exact.table.branches import Sharing
from exactgt.exact.table.hashing import LISTED_MERGERS
from exactgt.exact.table.lanes import unsigned
from exactgt.exact.table.operations import (
    Terms,
    Weights,
    add_step,
    add_terms,
    copy,
    is_unsafe,
    set_weight,
    settle,
)
from exactgt.runtime.jit import kernel

# What is known of each band of rows and each run of columns: its states first:end, and bounds on their
# claims and lineages. A band also has the runs that it meets, and the place of its cells among all cells.
FIRST, END, MOST_CLAIMABLE, FEWEST_TRACKED, FIRST_RUN, END_RUN, CELL_ORIGIN = range(7)
_MUTATIONS, _COALESCENCES = int(Sharing.MUTATIONS), int(Sharing.COALESCENCES)


class Side(NamedTuple):
    """The parts of a ``StateGraph`` that the kernel reads. ``factor`` is each move's whole number."""

    claimable: np.ndarray
    tracked: np.ndarray
    sites: np.ndarray
    offsets: np.ndarray
    target: np.ndarray
    size: np.ndarray
    factor: np.ndarray
    unlisted: np.ndarray


class TableLayout(NamedTuple):
    rows: Side
    columns: Side
    bands: np.ndarray
    runs: np.ndarray
    origins: np.ndarray
    """A cell lies at its row's origin plus its column."""
    crossing_target: np.ndarray
    """What each kind of row move across the cut does to each column; a factor of 0 forbids it."""
    crossing_factor: np.ndarray
    escapes: np.ndarray
    """The escaped columns that a move of another column leads to."""
    pass_length: int
    """The distance between the two passes that are kept, or 0 if there is only one pass."""
    shared_size: int
    """The value of the table's ``Sharing``."""
    is_unrooted: bool


class Workspace(NamedTuple):
    """The table, and one thread's own arrays."""

    table: np.ndarray
    carried: np.ndarray
    """Each cell's value where the last panel of time ended, by pass. Passes that need none share a row."""
    row: np.ndarray
    turned: np.ndarray
    """A band, column by column. With several passes, the pass before follows it."""
    turned_before: int
    terms: Terms


@kernel(_nrt=False, forceinline=True)
def _add_row_moves(
    layout: TableLayout, weights: Weights, space: Workspace, row: int, run: int, n: int, this_pass: int
) -> None:
    """Set ``space.row`` to the terms of one row's moves over one run of columns."""
    rows, table, ring, into, terms = layout.rows, space.table, weights.ring, space.row, space.terms
    first, length = layout.runs[run, FIRST], layout.runs[run, END] - layout.runs[run, FIRST]
    now, count = layout.pass_length * (this_pass % 2), 0
    for_mergers = layout.pass_length - now if layout.shared_size == _COALESCENCES else now
    copy(into, 0, 1, weights.zero_and_one, 0, 0, length)
    for move in range(unsigned(rows.offsets[row]), unsigned(rows.offsets[row + 1])):
        size, origin = rows.size[move], layout.origins[unsigned(rows.target[move])]
        step, ways = weights.steps[unsigned(n - weights.fewest), unsigned(max(size, 1))], rows.factor[move]
        if size > 0:
            set_weight(terms.weights, unsigned(count), step, ways, ring)
            terms.places[unsigned(count)] = (now if size == 1 else for_mergers) + origin + first
            count += 1
            continue
        for i in range(unsigned(length)):
            factor = layout.crossing_factor[-1 - size, unsigned(first) + i]
            if factor:
                source = unsigned(now + origin + layout.crossing_target[-1 - size, unsigned(first) + i])
                add_step(into, i, step, ways * factor, table[source], ring)
    add_terms(into, 0, table, terms, count, length)


@kernel(_nrt=False)
def _add_unlisted_mergers(
    columns: Side, column: int, lanes: int, steps: np.ndarray, ring: np.ndarray, terms: Terms
) -> int:
    """Append terms for a column's larger mergers, and return how many terms it then has.

    A state's first moves are the mergers at its top vertex, from those of 2 lineages up.
    """
    first, copies = columns.offsets[column], np.int64(columns.unlisted[column])
    count, target = columns.offsets[column + 1] - first, np.int64(columns.target[first + LISTED_MERGERS - 2])
    for size in range(LISTED_MERGERS + 1, copies + 1):
        target = np.int64(columns.target[columns.offsets[target]])
        set_weight(terms.weights, count, steps[size], copies - size + 1, ring)
        terms.places[count] = target * lanes
        count += 1
    return count


@kernel(_nrt=False, forceinline=True)
def _add_shared_event(
    layout: TableLayout, weights: Weights, space: Workspace, band: int, column: int, n: int, this_pass: int
) -> None:
    """Add the term for one more shared event, whose factor is the number that then wait for a claim."""
    rows, turned = layout.rows, space.turned
    top, lanes = layout.bands[band, FIRST], layout.bands[band, END] - layout.bands[band, FIRST]
    step, beside = weights.steps[n - weights.fewest, layout.shared_size], layout.columns.claimable[column]
    ends = 1
    if layout.shared_size == _MUTATIONS:
        beside += 1  # The first pass is for none.
        if layout.is_unrooted and n == 2 and rows.sites[top] + layout.columns.sites[column] == 1:
            ends = 2  # One edge joins the last two lineages, and either can lose its mutations.
    for lane in range(unsigned(lanes)):
        waiting = max(rows.claimable[unsigned(top) + lane] + beside - this_pass + 1, 0)
        cell = unsigned(column * lanes) + lane
        add_step(
            turned, cell, step, ends * waiting, turned[unsigned(space.turned_before) + cell], weights.ring
        )


@kernel(_nrt=False, forceinline=True)
def _add_column_moves(
    layout: TableLayout, weights: Weights, space: Workspace, band: int, run: int, n: int, this_pass: int
) -> None:
    """Finish a band's cells in one run of columns, which ``space.turned`` holds."""
    columns, turned, terms, ring = layout.columns, space.turned, space.terms, weights.ring
    lanes = layout.bands[band, END] - layout.bands[band, FIRST]
    steps, carried = weights.steps[n - weights.fewest], space.carried[min(this_pass, len(space.carried) - 1)]
    for_mergers = space.turned_before if layout.shared_size == _COALESCENCES else 0
    for column in range(layout.runs[run, FIRST], layout.runs[run, END]):
        here, first = column * lanes, columns.offsets[column]
        count = columns.offsets[column + 1] - first
        for term in range(unsigned(count)):
            move = unsigned(first) + term
            size = columns.size[move]
            set_weight(terms.weights, term, steps[unsigned(size)], columns.factor[move], ring)
            terms.places[term] = columns.target[move] * lanes + (0 if size == 1 else for_mergers)
        if columns.unlisted[column]:
            count = _add_unlisted_mergers(columns, column, lanes, steps, ring, terms)
        if layout.shared_size:
            _add_shared_event(layout, weights, space, band, column, n, this_pass)
        add_terms(turned, here, turned, terms, count, lanes)
        settle(turned, here, lanes, weights, n, carried, layout.bands[band, CELL_ORIGIN] + here)


@kernel(_nrt=False)
def _fill_band(layout: TableLayout, weights: Weights, space: Workspace, band: int, this_pass: int) -> bool:
    bands, runs, table, turned = layout.bands, layout.runs, space.table, space.turned
    top, lanes = bands[band, FIRST], bands[band, END] - bands[band, FIRST]
    now, before = layout.pass_length * (this_pass % 2), layout.pass_length * (1 - this_pass % 2)
    if bands[band, FIRST_RUN]:  # Escaped columns are out of reach while these rows have branches.
        for column in layout.escapes:
            copy(turned, column * lanes, 1, weights.zero_and_one, 0, 0, lanes)
    for run in range(bands[band, FIRST_RUN], bands[band, END_RUN]):
        first, length = runs[run, FIRST], runs[run, END] - runs[run, FIRST]
        last_pass = (
            bands[band, MOST_CLAIMABLE] + runs[run, MOST_CLAIMABLE] + (layout.shared_size == _MUTATIONS)
        )
        tracked = bands[band, FEWEST_TRACKED] + runs[run, FEWEST_TRACKED]
        n = this_pass if layout.shared_size == _COALESCENCES else tracked
        if n >= weights.fewest + len(weights.steps):
            continue
        if n < weights.fewest:  # These cells are already filled, and later columns read them.
            for lane in range(lanes):
                copy(
                    turned, first * lanes + lane, lanes, table, layout.origins[top + lane] + first, 1, length
                )
            continue
        # These cells are zero, and have been for both of the passes that are kept.
        if this_pass > last_pass + 2 or n < tracked:
            copy(turned, first * lanes, 1, weights.zero_and_one, 0, 0, length * lanes)
            copy(turned, space.turned_before + first * lanes, 1, weights.zero_and_one, 0, 0, length * lanes)
            continue
        for lane in range(lanes):
            if n > 1:
                _add_row_moves(layout, weights, space, top + lane, run, n, this_pass)
            else:
                for i in range(length):
                    is_last = layout.rows.tracked[top + lane] + layout.columns.tracked[first + i] <= 1
                    copy(space.row, i, 1, weights.zero_and_one, int(is_last and this_pass == 1), 0, 1)
            copy(turned, first * lanes + lane, lanes, space.row, 0, 1, length)
            if layout.pass_length:
                source = before + layout.origins[top + lane] + first
                copy(turned, space.turned_before + first * lanes + lane, lanes, table, source, 1, length)
        if n > 1:
            _add_column_moves(layout, weights, space, band, run, n, this_pass)
        if is_unsafe(turned, first * lanes, length * lanes, weights.ring):
            return False
        for lane in range(lanes):
            target = now + layout.origins[top + lane] + first
            copy(table, target, 1, turned, first * lanes + lane, lanes, length)
    return True


@kernel(_nrt=False)
def fill(
    layout: TableLayout, weights: Weights, space: Workspace, passes: tuple[int, int], bands: tuple[int, int]
) -> bool:
    """Fill a range of bands in each of a range of passes. Return False if floats left their safe range."""
    for this_pass in range(passes[0], passes[1]):
        for band in range(bands[0], bands[1]):
            if not _fill_band(layout, weights, space, band, this_pass):
                return False
    return True
