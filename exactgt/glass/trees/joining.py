"""Neighbour joining (Saitou and Nei 1987), with polytomies where the distances cannot decide.

Each step joins the nodes i and j with the least criterion d(i,j) - u(i) - u(j). A node's *offset* u is the
sum of its distances, over the number of nodes less two.
"""

from collections.abc import Sequence

import numpy as np

from exactgt.glass.compiling import form_for
from exactgt.glass.trees.clustering import RELATIVE_ROUNDING, Resolution
from exactgt.glass.trees.tree import Tree
from exactgt.runtime.costs import Work
from exactgt.runtime.jit import TypedKernel, kernel


def neighbour_joining(
    names: Sequence[str], distances: np.ndarray, clusters: Sequence[Sequence[int]], resolution: Resolution
) -> Tree:
    """The unrooted tree of these distances, which are overwritten.

    The species of a cluster hang from one node, which is at their least distance from each other cluster.
    """
    parents, lengths, tops = [-1] * len(names), [0.0] * len(names), []
    for cluster in clusters:
        if len(cluster) > 1:
            for species in cluster:
                parents[species] = len(parents)
            parents.append(-1)
            lengths.append(0.0)
        tops.append(len(parents) - 1 if len(cluster) > 1 else cluster[0])
    if len(clusters) < len(names):
        order, starts = np.concatenate(clusters), np.cumsum([0, *map(len, clusters[:-1])])
        for axis in (0, 1):
            distances = np.minimum.reduceat(distances.take(order, axis), starts, axis)
    np.fill_diagonal(distances, 0)
    largest, placed = distances.max(), len(parents)
    if len(names) == len(clusters) == 2:
        return Tree(tuple(names), (2, 2, -1), (float(distances[0, 1]) / 2,) * 2 + (0.0,))

    joined_parents, joined_lengths = (array.tolist() for array in joined_tree(distances))
    made = len(joined_parents) - len(tops)
    nodes = [*tops, *range(placed, placed + made), -1]  # The last stands for the parent of the root.
    parents, lengths = parents + [-1] * made, lengths + [0.0] * made
    for node, parent, length in zip(nodes, joined_parents, joined_lengths, strict=False):
        parents[node], lengths[node] = nodes[parent], length if length > RELATIVE_ROUNDING * largest else 0.0
    # A cluster keeps its branch, however short.
    tolerances = [-np.inf] * placed + [resolution.tie(largest)] * made
    return Tree(tuple(names), tuple(parents), tuple(lengths)).contracted(tolerances).unrooted()


def joined_tree(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parents and the branch lengths that ``join_neighbours`` finds."""
    parents, lengths = np.empty(2 * len(distances), np.int64), np.empty(2 * len(distances))
    nodes = form_for(join_neighbours, Work(species_pair=10 * distances.size))(distances, parents, lengths)
    return parents[:nodes], lengths[:nodes]


@kernel()
def join_neighbours(distances: np.ndarray, parents: np.ndarray, lengths: np.ndarray) -> int:
    """Fill in the unrooted tree, overwriting ``distances``, and return its number of nodes.

    Leaves come first, and each node follows its children. Equally good pairs that overlap are joined at one
    node, so the tree of n leaves is binary only if it has 2n - 2 nodes.
    """
    count = made = len(distances)
    nodes, chosen = np.empty(count, np.int64), np.empty(count, np.int64)
    sums, offsets, floors = np.empty(count), np.empty(count), np.empty(count)
    is_chosen, rounding, drift = np.empty(count, np.bool_), 0.0, 0.0
    for row in range(count):
        total = distances[row, row] = 0.0
        for distance in distances[row]:
            total, rounding = total + distance, max(rounding, RELATIVE_ROUNDING * distance)
        nodes[row], sums[row], offsets[row] = row, total, total / max(count - 2, 1)
        floors[row], is_chosen[row], distances[row, row] = -np.inf, False, np.inf
    while count > 2:
        kept, best = _best_row(distances, count, offsets, floors, drift, rounding)
        size = _tied_rows(distances, count, offsets, kept, best + 2 * rounding, chosen, is_chosen)
        limbs = 0.0
        for row in chosen[:size]:
            limb = 0.0
            for other in chosen[:size]:
                if other != row:
                    limb += (distances[row, other] + offsets[row] - offsets[other]) / (2 * size - 2)
            parents[nodes[row]], lengths[nodes[row]] = made, limb
            limbs += limb

        # The new node takes the row that is kept.
        divisor, greatest_rise, sums[kept] = max(count - size - 1, 1), -np.inf, 0.0
        for other in range(count):
            if not is_chosen[other]:
                total = 0.0
                for place in range(size):
                    total += distances[chosen[place], other]
                distance = distances[kept, other] = distances[other, kept] = (total - limbs) / size
                sums[kept] += distance
                sums[other] += distance - total
                greatest_rise = max(greatest_rise, sums[other] / divisor - offsets[other])
                offsets[other] = sums[other] / divisor
        nodes[kept], offsets[kept], floors[kept], is_chosen[kept] = made, sums[kept] / divisor, -np.inf, False
        made, drift = made + 1, drift + greatest_rise

        # The last rows move into the others that were joined.
        for row in range(count - 1, -1, -1):
            if is_chosen[row]:
                count -= 1
                for other in range(count):
                    distances[row, other] = distances[other, row] = distances[count, other]
                nodes[row], sums[row], offsets[row] = nodes[count], sums[count], offsets[count]
                floors[row], is_chosen[row], distances[row, row] = floors[count], False, np.inf
    if count == 2:
        parents[min(nodes[0], nodes[1])], lengths[min(nodes[0], nodes[1])] = made - 1, distances[0, 1]
    parents[made - 1], lengths[made - 1] = -1, 0.0
    return made


@kernel(inline="always")
def _best_row(
    distances: np.ndarray, count: int, offsets: np.ndarray, floors: np.ndarray, drift: float, rounding: float
) -> tuple[int, float]:
    """The least criterion, and the first row that has it. Most rows need no search in most steps.

    ``drift`` sums the greatest rise of any offset in each step so far. A row's floor is its least
    d(i,j) - u(j) plus the drift, as they were at its last search. So the floor less today's drift is a lower
    bound on that least value, except for pairs with newer nodes, whose own rows cover them.
    """
    start, lowest = 0, np.inf
    for row in range(count):  # Starting at the likeliest row lets the bounds rule out most others.
        if floors[row] == -np.inf:
            floors[row] = _least_difference(distances[row], offsets, count) + drift
        if floors[row] - offsets[row] < lowest:
            start, lowest = row, floors[row] - offsets[row]
    best = np.inf
    for turn in range(start, start + count):
        row = turn - count * (turn >= count)
        if floors[row] - offsets[row] - drift <= best + rounding:
            floors[row] = _least_difference(distances[row], offsets, count) + drift
            best = min(best, floors[row] - offsets[row] - drift)
    first = 0
    while floors[first] - offsets[first] - drift > best + rounding:
        first += 1
    return first, best


@kernel(inline="always")
def _tied_rows(
    distances: np.ndarray,
    count: int,
    offsets: np.ndarray,
    first: int,
    most: float,
    chosen: np.ndarray,
    is_chosen: np.ndarray,
) -> int:
    """List and mark the rows that criteria of at most ``most`` link to the first. Return their number."""
    chosen[0], is_chosen[first], size, done = first, True, 1, 0
    while done < size:
        row, done = chosen[done], done + 1
        reach = most + offsets[row]
        for other in range(count):
            if distances[row, other] - offsets[other] <= reach and not is_chosen[other]:
                chosen[size], is_chosen[other] = other, True
                size += 1
    return size


def _least_difference_in_numpy(first: np.ndarray, second: np.ndarray, count: int) -> float:
    return (first[:count] - second[:count]).min()


@kernel()
def _least_difference_in_a_loop(first: np.ndarray, second: np.ndarray, count: int) -> float:
    least = np.inf
    for place in range(count):
        least = min(least, first[place] - second[place])
    return least


# The search of a row is the innermost loop, so the interpreter leaves it to numpy.
_least_difference = TypedKernel(
    _least_difference_in_numpy, {"fastmath": {"nnan", "nsz"}}, float64=_least_difference_in_a_loop
)
