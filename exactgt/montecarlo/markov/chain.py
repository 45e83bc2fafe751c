"""The chain that takes a sample back to one lineage, one event at a time.

The tree is undirected here. A lineage can lose a mutation when it is alone at a vertex with one edge. A
known root has an extra edge that is never used, so nothing leaves it; that is all that tells Corollary 2
from Corollary 3.

A chain fills in each history's event sizes, the place of its root, and the log of its
integer factor in (17) over its chance.
"""

import math

import numpy as np

from exactgt.genetree import AnyGenetree
from exactgt.runtime.jit import kernel

# The rows of a state. Edge v lies above vertex v of the rooted tree. EDGE and NEIGHBOUR hold the exclusive
# or over a vertex's edges, which names the edge and the neighbour once only one is left. PLACE is the
# sequence that the vertex's lineages have now, and OLDEST the oldest site that is left on its edge.
COUNT, DEGREE, LENGTH, EDGE, NEIGHBOUR, PLACE, OLDEST = range(7)

# Factors are multiplied up to here before a logarithm is taken.
_RESCALE_AT = 1e30


def starting_state(tree: AnyGenetree) -> np.ndarray:
    rooted = tree.reference
    state = np.zeros((7, len(rooted.counts)), np.int64)
    state[COUNT], state[LENGTH], state[DEGREE, 0] = rooted.counts, rooted.lengths, rooted is tree
    state[PLACE] = np.cumsum(rooted.lengths)  # Here sites are numbered edge by edge, oldest first.
    state[OLDEST] = state[PLACE] - state[LENGTH] + 1
    for child, parent in enumerate(rooted.parents[1:], 1):
        for end, other in ((child, parent), (parent, child)):
            state[DEGREE, end] += 1
            state[EDGE, end] ^= child
            state[NEIGHBOUR, end] ^= other
    return state


@kernel(inline="always")
def _lose_mutation(state: np.ndarray, vertex: int) -> int:
    """Remove a mutation from the lone lineage at the vertex, and return the vertex that it is left in."""
    edge, neighbour = state[EDGE, vertex], state[NEIGHBOUR, vertex]
    state[LENGTH, edge] -= 1
    if edge == vertex:
        state[PLACE, vertex] -= 1
    else:  # It moves down the edge, away from the reference's root.
        state[PLACE, vertex] = state[OLDEST, edge]
        state[OLDEST, edge] += 1
    if state[LENGTH, edge]:
        return vertex
    state[COUNT, vertex] = 0
    state[COUNT, neighbour] += 1
    state[DEGREE, neighbour] -= 1
    state[EDGE, neighbour] ^= edge
    state[NEIGHBOUR, neighbour] ^= vertex
    return neighbour


@kernel(inline="always")
def _restart(state: np.ndarray, start: np.ndarray) -> int:
    """Copy the sample into the state, and return its size."""
    n = 0
    for vertex in range(start.shape[1]):
        n += start[COUNT, vertex]
        for row in range(7):
            state[row, vertex] = start[row, vertex]
    return n


@kernel()
def griffiths_tavare(
    start: np.ndarray,
    steps: np.ndarray,
    sums: np.ndarray,
    double_sums: np.ndarray,
    generator: np.random.Generator,
    sizes: np.ndarray,
    roots: np.ndarray,
    log_bases: np.ndarray,
) -> None:
    """Take each move with a chance proportional to its coefficient in (17).

    ``sums`` is the running sum of ``steps`` over k >= 2, and ``double_sums`` is the running sum of that.
    """
    state, largest = np.empty_like(start), steps.shape[1] - 1
    running, vertex = np.empty(start.shape[1]), 0
    for history in range(len(sizes)):
        n, event, factor, log_factor = _restart(state, start), 0, 1.0, 0.0
        while n > 1:
            total = 0.0
            for each in range(len(running)):
                count = state[COUNT, each]
                if count > 1:
                    top = min(count, largest)
                    total += double_sums[n, top] + (count - top) * sums[n, top]
                elif count == 1 and state[DEGREE, each] == 1:
                    joins = state[LENGTH, state[EDGE, each]] == 1
                    total += steps[n, 1] * (1 + joins * state[COUNT, state[NEIGHBOUR, each]])
                running[each] = total
            if total == 0:
                log_factor = -math.inf
                break
            point, vertex = generator.random() * total, 0
            for below in running:
                vertex += int(below <= point)
            count, k = state[COUNT, vertex], 1
            if count == 1:
                vertex = _lose_mutation(state, vertex)
            else:
                k, top = 2, min(count, largest)
                if top > 2:
                    point = generator.random() * double_sums[n, top] - (count - 1) * steps[n, 2]
                    while point >= 0 and k < top:
                        k += 1
                        point -= (count - k + 1) * steps[n, k]
                state[COUNT, vertex] -= k - 1
            factor *= total / steps[n, k]
            if factor > _RESCALE_AT:
                factor, log_factor = 1.0, log_factor + math.log(factor)
            sizes[history, event] = k
            n, event = n - k + 1, event + 1
        roots[history], log_bases[history] = state[PLACE, vertex], log_factor + math.log(factor)


@kernel(inline="always")
def _movable(state: np.ndarray, vertex: int, sums: np.ndarray, n: int) -> int:
    """How many lineages at the vertex can take part in the next event."""
    count = state[COUNT, vertex]
    if count > 1:
        return count if sums[n, min(count, sums.shape[1] - 1)] > 0 else 0
    return count if state[DEGREE, vertex] == 1 else 0


@kernel()
def stephens_donnelly(
    start: np.ndarray,
    jumps: np.ndarray,
    sums: np.ndarray,
    generator: np.random.Generator,
    sizes: np.ndarray,
    roots: np.ndarray,
    log_bases: np.ndarray,
) -> None:
    """Pick a lineage that can move uniformly, then a merger size that its type allows by ``jumps``.

    ``sums`` is the running sum of ``jumps`` over k >= 2. Whether a type can merge does not change with n
    before the last event, so only the vertices that a move touches are counted again.
    """
    state, largest = np.empty_like(start), jumps.shape[1] - 1
    movable, vertex = np.empty(start.shape[1], np.int64), 0
    for history in range(len(sizes)):
        n, event, factor, log_factor, total = _restart(state, start), 0, 1.0, 0.0, 0
        for vertex in range(len(movable)):
            movable[vertex] = _movable(state, vertex, sums, n)
            total += movable[vertex]
        while n > 1:
            if total == 0:
                log_factor = -math.inf
                break
            lineage, vertex = int(generator.random() * total), 0
            while lineage >= movable[vertex]:
                lineage -= movable[vertex]
                vertex += 1
            count, k = state[COUNT, vertex], 1
            factor *= total / count
            total -= count
            movable[vertex] = 0
            if count == 1:
                vertex = _lose_mutation(state, vertex)
            else:
                k, top = 2, min(count, largest)
                if top > 2:
                    point = generator.random() * sums[n, top]
                    while sums[n, k] <= point and k < top:
                        k += 1
                    factor *= sums[n, top] / jumps[n, k]
                state[COUNT, vertex] -= k - 1
            factor *= state[COUNT, vertex]
            if factor > _RESCALE_AT:
                factor, log_factor = 1.0, log_factor + math.log(factor)
            sizes[history, event] = k
            n, event = n - k + 1, event + 1
            now_movable = _movable(state, vertex, sums, n)
            total += now_movable - movable[vertex]
            movable[vertex] = now_movable
        roots[history], log_bases[history] = state[PLACE, vertex], log_factor + math.log(factor)
