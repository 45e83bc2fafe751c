"""Kernels that build and rearrange an unrooted binary tree under Fitch's (1971) parsimony.

The first nodes are the leaves. ``links[node]`` lists a node's three neighbours, or a leaf's one and then −1.
``sets[3 * node + slot]`` is Fitch's set of alleles, packed for 64 sites a word, of the part of the tree that
the neighbour in that slot sees beyond the node. With the sets of both ends of an edge, the cost of hanging a
subtree on that edge takes one pass over the words.
"""

import numpy as np

from exactgt.runtime.jit import kernel

EVERY_EDGE = -1
"""As a slack, this makes a subtree try every edge of the tree."""
_NO_LIMIT = 1 << 40


@kernel(inline="always")
def _slot(links: np.ndarray, node: int, neighbour: int) -> int:
    return 0 if links[node, 0] == neighbour else 1 if links[node, 1] == neighbour else 2


@kernel(inline="always")
def _disjoint(sets: np.ndarray, first: int, second: int, word: int) -> np.uint64:
    """The sites at which two sets share no allele."""
    shared = np.uint64(0)
    for allele in range(4):
        shared |= sets[first, allele, word] & sets[second, allele, word]
    return ~shared


@kernel(inline="always")
def _joined(sets: np.ndarray, first: int, second: int, allele: int, word: int, apart: np.uint64) -> np.uint64:
    """Fitch's rule: the intersection of two sets, or their union at the sites where they are ``apart``."""
    one, other = sets[first, allele, word], sets[second, allele, word]
    return (one & other) | (apart & (one | other))


@kernel(inline="always")
def _facing(links: np.ndarray, node: int, neighbour: int) -> int:
    """The row of ``sets`` that the node shows to this neighbour."""
    return 3 * node + _slot(links, node, neighbour)


@kernel()
def _cost(sets: np.ndarray, first: int, second: int, subtree: int, mask: np.ndarray, limit: int) -> int:
    """The changes at the sites in ``mask`` that a subtree adds on an edge. Counting stops past ``limit``."""
    cost = 0
    for word in range(len(mask)):
        apart, shared = _disjoint(sets, first, second, word), np.uint64(0)
        for allele in range(4):
            shared |= sets[subtree, allele, word] & _joined(sets, first, second, allele, word, apart)
        changes = mask[word] & ~shared
        while changes:
            changes &= changes - np.uint64(1)
            cost += 1
        if cost > limit:
            break
    return cost


@kernel()
def _refresh(links: np.ndarray, sets: np.ndarray, stack: np.ndarray, start: int, behind: int) -> None:
    """Renew the sets that lead away from ``behind`` through ``start``, for as far as they change."""
    stack[0, 0], stack[0, 1], size = start, behind, 1
    while size:
        size -= 1
        node, source = stack[size, 0], stack[size, 1]
        for slot in range(3 if links[node, 1] >= 0 else 0):
            if links[node, slot] == source:
                continue
            first = _facing(links, links[node, (slot + 1) % 3], node)
            second = _facing(links, links[node, (slot + 2) % 3], node)
            changed = np.uint64(0)
            for word in range(sets.shape[2]):
                apart = _disjoint(sets, first, second, word)
                for allele in range(4):
                    joined = _joined(sets, first, second, allele, word, apart)
                    changed |= joined ^ sets[3 * node + slot, allele, word]
                    sets[3 * node + slot, allele, word] = joined
            if changed:
                stack[size, 0], stack[size, 1], size = links[node, slot], node, size + 1


@kernel()
def _graft(
    links: np.ndarray,
    sets: np.ndarray,
    stack: np.ndarray,
    joint: int,
    slot: int,
    start: int,
    end: int,
    mask: np.ndarray,
    slack: int,
    ties: np.ndarray,
    everywhere: np.ndarray,
) -> int:
    """Put a loose joint, which holds a subtree in ``slot``, on the best edge. Return the changes it adds.

    The walk spreads from the edge (start, end), and turns back where the cost is ``slack`` above the best.
    Only the sites in ``mask`` choose the edge, and the random numbers in ``ties`` decide among equals.
    """
    subtree = _facing(links, links[joint, slot], joint)
    best, best_tie, near, far = _NO_LIMIT, 0.0, start, end
    stack[0, 0], stack[0, 1], stack[1, 0], stack[1, 1], size = start, end, end, start, 2
    while size:
        size -= 1
        node, source = stack[size, 0], stack[size, 1]
        limit = best + max(slack, 0)
        cost = _cost(sets, _facing(links, node, source), _facing(links, source, node), subtree, mask, limit)
        tie = ties[(node + source + subtree) % len(ties)]
        if cost < best or (cost == best and tie > best_tie):
            best, best_tie, near, far = cost, tie, node, source
        for onward in range(3 if slack == EVERY_EDGE or cost <= best + slack else 0):
            if links[node, onward] >= 0 and links[node, onward] != source:
                stack[size, 0], stack[size, 1], size = links[node, onward], node, size + 1
    added = _cost(sets, _facing(links, near, far), _facing(links, far, near), subtree, everywhere, _NO_LIMIT)
    links[near, _slot(links, near, far)] = links[far, _slot(links, far, near)] = joint
    links[joint, (slot + 1) % 3], links[joint, (slot + 2) % 3] = near, far
    for node, source in ((joint, -1), (near, joint), (far, joint)):
        _refresh(links, sets, stack, node, source)
    return added


@kernel()
def place_subtrees(
    links: np.ndarray,
    sets: np.ndarray,
    moves: np.ndarray,
    mask: np.ndarray,
    slack: int,
    ties: np.ndarray,
    everywhere: np.ndarray,
) -> int:
    """Move subtrees to their best edges in turn, and return by how much the tree's changes grow.

    A move 3 · joint + slot names the subtree in that slot. A joint that is not in the tree yet has −1
    in its other slots, and its walk starts from leaf 0.
    """
    stack, growth = np.empty((len(links) + 2, 2), np.int64), 0
    for move in moves:
        joint, slot = move // 3, move % 3
        start, end = links[joint, (slot + 1) % 3], links[joint, (slot + 2) % 3]
        if start < 0:
            start, end = 0, links[0, 0]
        else:
            first, second = _facing(links, start, joint), _facing(links, end, joint)
            growth -= _cost(
                sets, first, second, _facing(links, links[joint, slot], joint), everywhere, _NO_LIMIT
            )
            links[start, first % 3], links[end, second % 3] = end, start
            _refresh(links, sets, stack, start, end)
            _refresh(links, sets, stack, end, start)
        growth += _graft(links, sets, stack, joint, slot, start, end, mask, slack, ties, everywhere)
    return growth


@kernel()
def assign_alleles(parents: np.ndarray, sets: np.ndarray, above_root: np.ndarray, delay: bool) -> None:
    """Give each node the alleles that need the fewest changes on a tree of any shape (Hartigan 1973).

    Parents come before their children. ``sets[site, node]`` holds a leaf's call and 0 for the other nodes;
    it ends as one allele for each. Where a change can come above a node or below it, ``delay`` puts it
    below. The root prefers the alleles ``above_root``.
    """
    sites, nodes = sets.shape
    votes, runners_up = np.zeros((nodes, 4), np.int32), np.zeros(nodes, np.uint8)
    for site in range(sites):
        for node in range(nodes - 1, -1, -1):
            runners_up[node] = 0
            if not sets[site, node]:
                most = max(votes[node, 0], votes[node, 1], votes[node, 2], votes[node, 3])
                for allele in range(4):
                    sets[site, node] |= int(votes[node, allele] == most) << allele
                    runners_up[node] |= int(delay and votes[node, allele] == most - 1) << allele
                    votes[node, allele] = 0
            for allele in range(4 if node else 0):
                votes[parents[node], allele] += int(sets[site, node]) >> allele & 1
        runners_up[0] = 0
        for node in range(nodes):
            above, best = sets[site, parents[node]] if node else above_root[site], int(sets[site, node])
            sets[site, node] = above if above & (best | runners_up[node]) else best & -best
