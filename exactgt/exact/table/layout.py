"""How two state graphs are laid out as one table: bands of rows, runs of columns, and memory."""

from typing import NamedTuple

import numpy as np

from exactgt.exact.table import hashing
from exactgt.exact.table.branches import Sharing
from exactgt.exact.table.cut import LANES
from exactgt.exact.table.filling import CELL_ORIGIN, END, END_RUN, FIRST, FIRST_RUN, Side, TableLayout
from exactgt.exact.table.state_graph import StateGraph

LONGEST_RUN = 256
"""The most columns in a run. That many floats for each term of a row's sum stay in the nearest cache."""
_LONGEST_SHARED_RUN = 64
"""With shared events, runs are shorter, so that more of them are all zero in a pass and are skipped."""


class LayoutOptions(NamedTuple):
    sharing: Sharing = Sharing.NOTHING
    separate_joins: int = 0
    """A row with fewer joins than this meets only the columns with exactly as many."""
    is_unrooted: bool = False
    band_height: int = LANES
    cells_worth_reusing: float = 2_000_000
    """A larger table gives new rows the memory of those that nothing reads any more."""


def lay_out(
    rows: StateGraph, columns: StateGraph, options: LayoutOptions
) -> tuple[TableLayout, np.ndarray, int]:
    """Return the layout, the first band of each level of independent rows, and the table's length."""
    shared, mixes_lineages = bool(options.sharing), options.sharing == Sharing.COALESCENCES
    level = _starts_a_group(rows.escaped, rows.sites, *(() if mixes_lineages else (rows.lineages,)))
    bands = _blocks(rows, level | _starts_a_group(rows.joined), options.band_height)
    alike = _starts_a_group(columns.escaped, columns.joined, *(() if mixes_lineages else (columns.lineages,)))
    alike[1:2] |= columns.escaped[0]
    runs = _blocks(columns, alike, _LONGEST_SHARED_RUN if shared else LONGEST_RUN)

    run_joins = np.where(columns.escaped, -1, columns.joined)[runs[:, FIRST]]
    joined, escaped = rows.joined[bands[:, FIRST]], rows.escaped[bands[:, FIRST]]
    lowest = np.where(joined == rows.joined.max(), -1, np.where(joined < options.separate_joins, joined, 0))
    bands[:, FIRST_RUN] = np.where(escaped, 0, np.searchsorted(run_joins, lowest))
    bands[:, END_RUN] = np.where(escaped, 1, np.searchsorted(run_joins, joined, "right"))

    heights = bands[:, END] - bands[:, FIRST]
    first_columns = np.repeat(runs[bands[:, FIRST_RUN], FIRST], heights)
    widths = np.repeat(runs[bands[:, END_RUN] - 1, END], heights) - first_columns
    places = np.cumsum(widths) - widths
    bands[:, CELL_ORIGIN] = places[bands[:, FIRST]] - first_columns[bands[:, FIRST]] * heights
    if not shared and widths.sum() > options.cells_worth_reusing:
        places = min(places, _reused_places(rows, np.flatnonzero(level), widths), key=np.max)
    length = int((places + widths).max())

    layout = TableLayout(
        rows=_side(rows, np.ones(len(rows.size), bool)),
        columns=_side(columns, columns.size > 0),
        bands=bands,
        runs=runs,
        origins=places - first_columns,
        **_crossings(columns),
        escapes=_escapes(columns),
        pass_length=length * shared,
        shared_size=int(options.sharing),
        is_unrooted=options.is_unrooted,
    )
    return layout, np.flatnonzero(level[bands[:, FIRST]]), length * (1 + shared)


def _starts_a_group(*keys: np.ndarray) -> np.ndarray:
    return np.concatenate(([True], np.any([key[1:] != key[:-1] for key in keys], axis=0)))


def _blocks(graph: StateGraph, starts_a_group: np.ndarray, longest: int) -> np.ndarray:
    """Split each group into blocks of at most ``longest`` states. The last three fields are placeholders."""
    states = np.arange(len(starts_a_group))
    first = np.flatnonzero((states - np.maximum.accumulate(states * starts_a_group)) % longest == 0)
    bounds = np.maximum.reduceat(graph.claimable, first), np.minimum.reduceat(graph.tracked, first)
    return np.column_stack((first, np.append(first[1:], len(states)), *bounds, first, first, first))


def _side(graph: StateGraph, kept: np.ndarray) -> Side:
    offsets = np.concatenate(([0], np.cumsum(kept)))[graph.offsets]
    factor = (graph.ways * graph.copies)[kept]
    moves = offsets, graph.target[kept], graph.size[kept], factor
    return Side(graph.claimable, graph.tracked, graph.sites, *moves, graph.unlisted)


def _escapes(columns: StateGraph) -> np.ndarray:
    escaped = int(columns.escaped.sum())  # These come first.
    targets = columns.target[columns.offsets[escaped] :]
    return np.flatnonzero(np.bincount(targets[targets < escaped]))


def _crossings(columns: StateGraph) -> dict[str, np.ndarray]:
    shape = (-hashing.LEAVE, len(columns.lineages))
    target, factor = np.zeros(shape, np.int32), np.zeros(shape, np.int64)
    joins = np.flatnonzero(columns.size < 0)
    place = -1 - columns.size[joins], np.searchsorted(columns.offsets, joins, "right") - 1
    target[place], factor[place] = columns.target[joins], columns.ways[joins]
    factor[-1 - hashing.LEAVE] = (columns.sites == 0) & (columns.tracked == 1) & ~columns.escaped
    return {"crossing_target": target, "crossing_factor": factor}


def _reused_places(rows: StateGraph, levels: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Give a row the memory of one that no later level reads. Escaped rows are one cell each, and stay."""
    count, escaped = len(widths), int(rows.escaped.sum())
    level_of = np.searchsorted(levels, np.arange(count), "right") - 1
    last_read = level_of.copy()
    np.maximum.at(last_read, rows.target, np.repeat(level_of, np.diff(rows.offsets)))
    by_death = escaped + np.argsort(last_read[escaped:], kind="stable")
    freed = np.searchsorted(last_read[by_death], np.arange(len(levels)))
    slots, reused, fresh = np.zeros(count, np.int64), 0, 0
    for level, (first, end) in enumerate(zip(levels, [*levels[1:], count], strict=True)):
        if first >= escaped:
            old = slots[by_death[reused : min(freed[level], reused + end - first)]]
            new = np.arange(fresh, fresh + end - first - len(old))
            slots[first:end] = np.concatenate((old, new))
            reused, fresh = reused + len(old), fresh + len(new)
    return np.where(rows.escaped, np.arange(count), escaped + slots * widths.max())
