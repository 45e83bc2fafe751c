"""The recursion itself: Corollary 1 over a table of (row state, column state), in any type of number.

A move on the row side adds a multiple of another row, along a run of columns. Then a panel of independent
rows is turned so that they lie side by side, and a move on the column side serves them all at once.

Without a pool there is one pass, and a cell has as many lineages as its two states. With Kingman's
pool there is a pass for each number of lineages n. The cell's other lineages are the pool: coalescences
not yet assigned to a type. Coalescences read the pass before, and mutations the present one.
"""

from typing import NamedTuple

import numpy as np

from exactgt.exact.lanes import add_scaled, copy, is_unsafe, scaled, settle
from exactgt.runtime.jit import kernel

# The columns of Layout.panels and Layout.runs: the states first:end, and bounds on their lineages.
FIRST, END, MOST_LINEAGES, FEWEST_TRACKED, FIRST_RUN, END_RUN = range(6)


class Side(NamedTuple):
    lineages: np.ndarray
    tracked: np.ndarray
    offsets: np.ndarray
    target: np.ndarray
    size: np.ndarray
    factor: np.ndarray


class Layout(NamedTuple):
    rows: Side
    columns: Side
    panels: np.ndarray
    runs: np.ndarray
    origins: np.ndarray
    """A cell lies at its row's origin plus its column."""
    crossing_target: np.ndarray
    """What each kind of row move across the cut does to each column; a factor of 0 forbids it."""
    crossing_factor: np.ndarray
    escaped_columns: int
    pass_length: int
    """The distance between the two passes that the pool keeps; 0 without a pool."""


class Values(NamedTuple):
    table: np.ndarray
    steps: np.ndarray
    zero_and_one: np.ndarray
    ring: np.ndarray


class Scratch(NamedTuple):
    row: np.ndarray
    turned: np.ndarray
    turned_before: np.ndarray


@kernel(_nrt=False)
def _add_row_moves(layout: Layout, values: Values, into: np.ndarray, row: int, run: int, n: int) -> None:
    """Set ``into`` to the terms of one row's moves over one run of columns."""
    rows, table, ring = layout.rows, values.table, values.ring
    first, length = layout.runs[run, FIRST], layout.runs[run, END] - layout.runs[run, FIRST]
    now, before = layout.pass_length * (n % 2), layout.pass_length * (1 - n % 2)
    copy(into, 0, 1, values.zero_and_one, 0, 0, length)
    for move in range(rows.offsets[row], rows.offsets[row + 1]):
        size, origin = rows.size[move], layout.origins[rows.target[move]]
        weight = scaled(values.steps[n, max(size, 1)], rows.factor[move], ring)
        if size > 0:
            add_scaled(into, 0, weight, table, (now if size == 1 else before) + origin + first, length)
            continue
        for i in range(length):
            factor = layout.crossing_factor[-1 - size, first + i]
            if factor:
                source = now + origin + layout.crossing_target[-1 - size, first + i]
                add_scaled(into, i, scaled(weight, factor, ring), table, source, 1)


@kernel(_nrt=False)
def _add_column_moves(layout: Layout, values: Values, scratch: Scratch, panel: int, run: int, n: int) -> None:
    columns, turned, before, ring = layout.columns, scratch.turned, scratch.turned_before, values.ring
    top, lanes = layout.panels[panel, FIRST], layout.panels[panel, END] - layout.panels[panel, FIRST]
    for column in range(layout.runs[run, FIRST], layout.runs[run, END]):
        here = column * lanes
        for move in range(columns.offsets[column], columns.offsets[column + 1]):
            size = columns.size[move]
            weight = scaled(values.steps[n, size], columns.factor[move], ring)
            add_scaled(
                turned, here, weight, turned if size == 1 else before, columns.target[move] * lanes, lanes
            )
        if layout.pass_length:  # A coalescence goes into the pool, which then holds this many.
            for lane in range(lanes):
                pool = max(layout.rows.lineages[top + lane] + columns.lineages[column] - n + 1, 0)
                add_scaled(
                    turned, here + lane, scaled(values.steps[n, 2], pool, ring), before, here + lane, 1
                )
        settle(turned, here, lanes, ring)


@kernel(_nrt=False)
def _sweep_panel(layout: Layout, values: Values, scratch: Scratch, panel: int, level: int) -> bool:
    panels, runs, table, turned = layout.panels, layout.runs, values.table, scratch.turned
    top, lanes = panels[panel, FIRST], panels[panel, END] - panels[panel, FIRST]
    now, before = layout.pass_length * (level % 2), layout.pass_length * (1 - level % 2)
    if panels[panel, FIRST_RUN]:  # Escaped columns are out of reach while these rows have branches.
        copy(turned, 0, 1, values.zero_and_one, 0, 0, layout.escaped_columns * lanes)
    for run in range(panels[panel, FIRST_RUN], panels[panel, END_RUN]):
        first, length = runs[run, FIRST], runs[run, END] - runs[run, FIRST]
        most = panels[panel, MOST_LINEAGES] + runs[run, MOST_LINEAGES]
        n = level if layout.pass_length else most
        # These cells are zero, and have been for both of the passes that are kept.
        if n > most + 2 or n < panels[panel, FEWEST_TRACKED] + runs[run, FEWEST_TRACKED]:
            copy(turned, first * lanes, 1, values.zero_and_one, 0, 0, length * lanes)
            copy(scratch.turned_before, first * lanes, 1, values.zero_and_one, 0, 0, length * lanes)
            continue
        for lane in range(lanes):
            if n > 1:
                _add_row_moves(layout, values, scratch.row, top + lane, run, n)
            else:
                for i in range(length):
                    last = layout.rows.tracked[top + lane] + layout.columns.tracked[first + i] <= 1
                    scratch.row[i] = values.zero_and_one[int(last)]
            copy(turned, first * lanes + lane, lanes, scratch.row, 0, 1, length)
            if layout.pass_length:
                source = before + layout.origins[top + lane] + first
                copy(scratch.turned_before, first * lanes + lane, lanes, table, source, 1, length)
        if n > 1:
            _add_column_moves(layout, values, scratch, panel, run, n)
        if is_unsafe(turned, first * lanes, length * lanes, values.ring):
            return False
        for lane in range(lanes):
            copy(
                table,
                now + layout.origins[top + lane] + first,
                1,
                turned,
                first * lanes + lane,
                lanes,
                length,
            )
    return True


@kernel(_nrt=False)
def sweep(
    layout: Layout, values: Values, scratch: Scratch, passes: tuple[int, int], panels: tuple[int, int]
) -> bool:
    """Fill in a range of panels in each of a range of passes. Return False if floats left their range.

    Without a pool, ``scratch.turned_before`` is ``scratch.turned``.
    """
    for level in range(passes[0], passes[1]):
        for panel in range(panels[0], panels[1]):
            if not _sweep_panel(layout, values, scratch, panel, level):
                return False
    return True
