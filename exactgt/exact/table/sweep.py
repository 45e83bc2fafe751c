"""The recursion itself: Corollary 1 over a table of (row state, column state), in any type of number.

A move on the row side adds a multiple of another row, along a run of columns. Then a panel of independent
rows is turned so that they lie side by side, and a move on the column side serves them all at once.

Without a pool there is one pass, and a cell has as many lineages as its two states. With Kingman's
pool there is a pass for each number of lineages n. The cell's other lineages are the pool: coalescences
not yet assigned to a type. Coalescences read the pass before, and mutations the present one.
"""

from typing import NamedTuple

import numpy as np

from exactgt.exact.table.lanes import (
    Terms,
    add_terms,
    copy,
    is_unsafe,
    plus_product,
    scaled,
    settle,
    unsigned,
)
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
    """A panel, column by column. With a pool, the pass before follows it."""
    turned_before: int
    terms: Terms


@kernel(_nrt=False, forceinline=True)
def _add_row_moves(layout: Layout, values: Values, scratch: Scratch, row: int, run: int, n: int) -> None:
    """Set ``scratch.row`` to the terms of one row's moves over one run of columns."""
    rows, table, ring, into, terms = layout.rows, values.table, values.ring, scratch.row, scratch.terms
    first, length = layout.runs[run, FIRST], layout.runs[run, END] - layout.runs[run, FIRST]
    now, before, count = layout.pass_length * (n % 2), layout.pass_length * (1 - n % 2), 0
    copy(into, 0, 1, values.zero_and_one, 0, 0, length)
    for move in range(unsigned(rows.offsets[row]), unsigned(rows.offsets[row + 1])):
        size, origin = rows.size[move], layout.origins[unsigned(rows.target[move])]
        weight = scaled(values.steps[n, unsigned(max(size, 1))], rows.factor[move], ring)
        if size > 0:
            terms.weights[unsigned(count)] = weight
            terms.places[unsigned(count)] = (now if size == 1 else before) + origin + first
            count += 1
            continue
        for i in range(unsigned(length)):
            factor = layout.crossing_factor[-1 - size, unsigned(first) + i]
            if factor:
                source = unsigned(now + origin + layout.crossing_target[-1 - size, unsigned(first) + i])
                into[i] = plus_product(into[i], scaled(weight, factor, ring), table[source])
    add_terms(into, 0, table, terms, count, length)


@kernel(_nrt=False, forceinline=True)
def _add_column_moves(layout: Layout, values: Values, scratch: Scratch, panel: int, run: int, n: int) -> None:
    columns, turned, terms, ring = layout.columns, scratch.turned, scratch.terms, values.ring
    top, lanes = layout.panels[panel, FIRST], layout.panels[panel, END] - layout.panels[panel, FIRST]
    for column in range(layout.runs[run, FIRST], layout.runs[run, END]):
        here, first = column * lanes, columns.offsets[column]
        count = columns.offsets[column + 1] - first
        for term in range(unsigned(count)):
            move = unsigned(first) + term
            size = columns.size[move]
            terms.weights[term] = scaled(values.steps[n, unsigned(size)], columns.factor[move], ring)
            terms.places[term] = columns.target[move] * lanes + (0 if size == 1 else scratch.turned_before)
        if layout.pass_length:  # A coalescence goes into the pool, which then holds this many.
            step, beside = values.steps[n, 2], columns.lineages[column] - n + 1
            for lane in range(unsigned(lanes)):
                weight = scaled(step, max(layout.rows.lineages[unsigned(top) + lane] + beside, 0), ring)
                cell = unsigned(here) + lane
                turned[cell] = plus_product(
                    turned[cell], weight, turned[unsigned(scratch.turned_before) + cell]
                )
        add_terms(turned, here, turned, terms, count, lanes)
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
            copy(turned, scratch.turned_before + first * lanes, 1, values.zero_and_one, 0, 0, length * lanes)
            continue
        for lane in range(lanes):
            if n > 1:
                _add_row_moves(layout, values, scratch, top + lane, run, n)
            else:
                for i in range(length):
                    last = layout.rows.tracked[top + lane] + layout.columns.tracked[first + i] <= 1
                    scratch.row[i] = values.zero_and_one[int(last)]
            copy(turned, first * lanes + lane, lanes, scratch.row, 0, 1, length)
            if layout.pass_length:
                source = before + layout.origins[top + lane] + first
                copy(turned, scratch.turned_before + first * lanes + lane, lanes, table, source, 1, length)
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
    """Fill in a range of panels in each of a range of passes. Return False if floats left their range."""
    for level in range(passes[0], passes[1]):
        for panel in range(panels[0], panels[1]):
            if not _sweep_panel(layout, values, scratch, panel, level):
                return False
    return True
