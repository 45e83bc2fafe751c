"""Plain neighbour joining as a kernel, for the many small matrices of single loci and of simulations.

It always gives a binary tree. The species tree itself comes from ``joining``, which keeps ties as polytomies
and is the faster on thousands of species.
"""

import numpy as np

from exactgt.runtime.jit import kernel

RELATIVE_ROUNDING = 1e-11  # Sums of thousands of distances are good to this share of the largest.


@kernel()
def join_pairs(distances: np.ndarray, parents: np.ndarray, lengths: np.ndarray) -> bool:
    """Fill in the 2n - 2 nodes of the tree of n ≥ 3 leaves, overwriting ``distances``.

    Leaves come first, each node follows its children, and the last joins three. Returns whether some step
    had to choose between equally good pairs that overlap.
    """
    leaves, tied, largest = len(distances), False, 0.0
    nodes, offsets = np.empty(leaves, np.int64), np.empty(leaves)
    for row in range(leaves):
        nodes[row] = row
        for column in range(row):
            largest = max(largest, distances[row, column])
    for count in range(leaves, 2, -1):
        offsets[:count] = 0
        for row in range(count):  # The matrix is symmetric, and sums down its columns use the vector lanes.
            for column in range(count):
                offsets[column] += distances[row, column]
        for row in range(count):
            offsets[row] /= count - 2
        best, first, second = np.inf, 0, 1
        for row in range(count):
            for column in range(row):
                criterion = distances[row, column] - offsets[row] - offsets[column]
                if criterion < best:
                    best, first, second = criterion, column, row
        new, apart = 2 * leaves - count, distances[first, second]
        parents[nodes[first]] = parents[nodes[second]] = new
        lengths[nodes[first]] = (apart + offsets[first] - offsets[second]) / 2
        lengths[nodes[second]] = apart - lengths[nodes[first]]
        for other in range(count):
            if other != first and other != second:
                to_first, to_second = distances[first, other], distances[second, other]
                rival = min(to_first - offsets[first], to_second - offsets[second]) - offsets[other]
                tied |= count > 3 and rival <= best + 2 * RELATIVE_ROUNDING * largest
                distances[first, other] = distances[other, first] = (to_first + to_second - apart) / 2
        last = count - 1  # The new node takes the first row, and the last row moves into the second.
        for other in range(last):
            distances[second, other] = distances[other, second] = distances[last, other]
        distances[second, second] = 0
        nodes[first], nodes[second] = new, nodes[last]
    root, third = max(nodes[0], nodes[1]), min(nodes[0], nodes[1])
    parents[third], lengths[third], parents[root], lengths[root] = root, distances[0, 1], -1, 0
    return tied


@kernel()
def leaf_ranges(parents: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> None:
    """Order the leaves so that each node lies above those from its first up to its end."""
    sizes = np.zeros(len(parents), np.int64)
    for node in range(len(parents) - 1):
        sizes[node] = max(sizes[node], 1)
        sizes[parents[node]] += sizes[node]
    firsts[-1] = ends[-1] = 0
    for node in range(len(parents) - 2, -1, -1):
        firsts[node] = ends[node] = ends[parents[node]]  # A node's end moves on as its children are placed.
        ends[parents[node]] += sizes[node]
