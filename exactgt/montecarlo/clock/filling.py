"""The order in which a table of a forest's rows is filled, on all threads."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from exactgt.montecarlo.clock.nodes import Forest
from exactgt.runtime.threads import thread_map

# A piece has about this many cells in each slice, which take a few milliseconds.
_CELLS_A_PIECE = 150_000


def fill_table(
    table: np.ndarray,
    forest: Forest,
    cuts: list[int],
    fill: Callable[[np.ndarray, int, int], None],
    group_rows: Callable[[np.ndarray, int], np.ndarray],
) -> None:
    """Fill the table in pieces of rows, and in slices of time from each of the ``cuts`` to the next.

    ``fill(piece, first, last)`` fills these points for the (node, block) pairs of a piece. It needs only the
    earlier pieces in its own slice and the earlier slices of its own piece, so the slices run as a pipeline.
    That stops before each hub, where ``group_rows(the members' rows, hub)`` makes each mixed group's rows.
    """
    nodes, slices, is_new = forest.nodes, list(pairwise(cuts)), forest.fills[:, 0]
    blocks = np.where(is_new, nodes["blocks"], forest.fills[:, 1])
    owners, firsts = np.repeat(np.arange(len(nodes)), blocks), np.cumsum(blocks) - blocks
    pairs = np.column_stack(
        [owners, nodes["blocks"][owners] + np.arange(len(owners)) - (firsts + blocks)[owners]]
    )
    rows = (nodes["width"] * is_new + nodes["edge"] / blocks.clip(1))[owners]
    numbers = np.cumsum(rows) * (cuts[1] - cuts[0]) // _CELLS_A_PIECE
    for start, end in pairwise(sorted({0, *firsts[is_new & (nodes["hub"] >= 0)], len(pairs)})):
        node = nodes[owners[start]]
        for group in forest.groups[node["first"] : node["end"]]:
            if group["mixed_row"] >= 0:
                members = forest.members[group["first"] : group["first"] + group["size"]]
                made = group_rows(table[members["row"]], node["hub"])
                table[group["mixed_row"] : group["mixed_row"] + len(made)] = made
        pieces = np.split(pairs[start:end], np.flatnonzero(np.diff(numbers[start:end])) + 1)
        for turn in range(len(pieces) + len(slices) - 1):
            ready = [
                (pieces[turn - s], *each) for s, each in enumerate(slices) if 0 <= turn - s < len(pieces)
            ]
            list(thread_map(lambda job: fill(*job), ready))
