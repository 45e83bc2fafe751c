"""What the clock method costs on a tree, from counts alone."""

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree
from exactgt.montecarlo.clock.meanfield import MeanField
from exactgt.montecarlo.clock.paths import usual_points
from exactgt.montecarlo.clock.proposal import table_cost
from exactgt.montecarlo.clock.tuning import PILOT, annealing_moves
from exactgt.montecarlo.places import largest_merger, vertex_widths
from exactgt.runtime.costs import Cost, Work

# Beyond this many sequences, finding out whether the rates are uneven would take too long for a forecast.
_MOST_TO_INSPECT = 1000
# Children of different shapes give a vertex up to this many times the blocks that one group would.
_BLOCKS_FOR_SHAPES = 8


def clock_forecast(tree: AnyGenetree, model: Model) -> tuple[Cost, Work]:
    """The cost of tuning at one driving value, and the work of one history."""
    reference, widths, events = tree.reference, vertex_widths(tree).astype(float), tree.complexity
    largest = largest_merger(tree, model)
    children = widths - reference.counts
    blocks = (children + 1) * np.clip(2.0 ** np.minimum(children - 3, 10), 1, _BLOCKS_FOR_SHAPES)
    blocks = np.minimum(blocks, np.maximum(children + 1, 1e4 / widths))
    # An unrooted tree has rows for each site in both directions, and eight for a root beside it.
    edge_rows = tree.sites * (1 if reference is tree else 10)
    cells = blocks * (widths + reference.counts) / 2
    fill = Work(reach_cell=cells.sum() + edge_rows, reach_term=cells @ np.minimum(largest, widths / 2))
    tables = table_cost(blocks @ widths + edge_rows, fill, usual_points(events))
    # Integrating the times out triples the cost of a history. It is not done where long edges add events.
    drawing = Work(clock_event=events + 2 * min(events, 3 * tree.n), hub_step=widths[children > 8].sum())
    rounds = 1
    if largest > 2 and tree.n <= _MOST_TO_INSPECT and MeanField(model, tree.n, largest).is_uneven:
        drawing, rounds = 4 * drawing + Work(metropolis_move=annealing_moves(tree.n) * (1 + tree.n / 60)), 6
    tuning = rounds * (tables.work + Work(mean_path=2) + PILOT * drawing)
    return Cost(tables.method, 0, tables.memory, tuning), drawing
