"""The moves of the recursion, found by hashing states up to ≈.

A state is a vertex: the mutations on its edge, its count, and the multiset of its children's states.
Equal states get one number, bottom-up, so a state's moves are its own plus those of its children.

Kingman's shared coalescences use the same states with the count in two parts: coalescences that the type has
yet to claim (untracked), and lineages whose coalescences are followed one by one. With shared
mutations, the untracked events are those that a single sequence has yet to claim.
"""

from typing import NamedTuple

import numpy as np

from exactgt.runtime.jit import kernel

# A state's words. (child, copies) pairs follow, sorted by child. A top state has no mutations.
MUTATIONS, UNTRACKED, COUNT, FLAGS, CHILDREN = range(5)
HOLDS_ROOT = 1
ESCAPED = 2  # The last lineage at the cut has moved off it, towards the root.
ROW = 4  # The top of the row side: its count is kept by the columns.

# What is known of each state.
ALL_UNTRACKED, TRACKED, SITES, DEGREE = range(4)

# A move's size is k for a k-merger and 1 for a lost mutation. These sizes mark a lost mutation that also
# changes the other side: a lineage joins the cut vertex (in one of two ways), or leaves it.
JOIN, JOIN_TRACKING, LEAVE = -1, -2, -3
# numba would compile a helper afresh for each plain integer constant that it is given.
_NONE, _ONE = np.int64(-1), np.int64(1)
_ARRIVES = -1  # The target of a branch's last move.

LISTED_MERGERS = 64
"""Listing every merger of a common haplotype would take n² memory. The larger ones are found when they are
needed, since a merger of k + 1 lineages leads to the same state as a merger of k and then one of 2."""

# Positions in StateStore.progress.
STATES, MOVES, EXPANDED = range(3)


class StateStore(NamedTuple):
    """Growing arrays. A candidate state is written after the last one, and then interned."""

    words: np.ndarray
    first_word: np.ndarray
    measures: np.ndarray
    slots: np.ndarray
    first_move: np.ndarray
    moves: np.ndarray  # (target, size, ways, copies)
    progress: np.ndarray


class MoveRules(NamedTuple):
    shares_coalescences: bool
    unrooted: bool
    largest_merger: int
    joins: int = 0
    """How many lineages the other side can send to the top vertex."""
    untracked: int = 0
    """This and the next two describe the top vertex of the sample."""
    count_here: int = 0
    degree: int = 0
    lists_all_mergers: bool = True
    """If not, the top vertex lists only its mergers of up to ``LISTED_MERGERS`` lineages."""


@kernel(_nrt=False)
def _intern(store: StateStore, length: int) -> int:
    """Return the number of the candidate state, adding it if it is new."""
    words, fresh = store.words, int(store.progress[STATES])
    start, digest = store.first_word[fresh], 0
    for i in range(length):
        digest = ((digest ^ int(words[start + i])) * 2654435761 + 1) & 0x7FFFFFFF
        digest ^= digest >> 15
    slot = digest & (len(store.slots) - 1)
    while store.slots[slot] >= 0:
        known = np.int64(store.slots[slot])
        other, same = store.first_word[known], 0
        if store.first_word[known + 1] - other == length:
            while same < length and words[other + same] == words[start + same]:
                same += 1
            if same == length:
                return int(known)
        slot = (slot + 1) & (len(store.slots) - 1)
    store.slots[slot] = fresh
    store.first_word[fresh + 1] = start + length
    store.progress[STATES] += 1
    measures = store.measures
    measures[fresh, ALL_UNTRACKED] = words[start + UNTRACKED]
    measures[fresh, TRACKED] = words[start + COUNT]
    measures[fresh, SITES] = words[start + MUTATIONS]
    measures[fresh, DEGREE] = 0
    for i in range(start + CHILDREN, start + length, 2):
        for measure in range(DEGREE):
            measures[fresh, measure] += words[i + 1] * measures[words[i], measure]
        measures[fresh, DEGREE] += words[i + 1]
    return fresh


@kernel(_nrt=False)
def index_states(store: StateStore, count: int) -> None:
    """Enter the first ``count`` states, whose words are in place, into empty slots."""
    store.progress[STATES] = 0
    for state in range(count):
        _intern(store, store.first_word[state + 1] - store.first_word[state])


@kernel(_nrt=False)
def _draft(store: StateStore, state: int, removed: int, added: int) -> int:
    """Copy the state to the candidate, with one child replaced (−1 for none). Return its length."""
    words, source = store.words, store.first_word[state]
    start = store.first_word[store.progress[STATES]]
    for i in range(CHILDREN):
        words[start + i] = words[source + i]
    end = start + CHILDREN
    for i in range(source + CHILDREN, store.first_word[state + 1], 2):
        child = words[i]
        if 0 <= added < child:
            words[end], words[end + 1] = added, 1
            end += 2
        copies = words[i + 1] - int(child == removed) + int(child == added)
        if copies:
            words[end], words[end + 1] = child, copies
            end += 2
        if added <= child:
            added = -1
    if added >= 0:
        words[end], words[end + 1] = added, 1
        end += 2
    return end - start


@kernel(inline="always")
def _set(store: StateStore, word: int, value: int) -> None:
    store.words[store.first_word[store.progress[STATES]] + word] = value


@kernel(inline="always")
def _add_move(store: StateStore, target: int, size: int, ways: int, copies: int) -> None:
    move = store.progress[MOVES]
    store.moves[move, 0], store.moves[move, 1] = target, size
    store.moves[move, 2], store.moves[move, 3] = ways, copies
    store.progress[MOVES] += 1


@kernel(_nrt=False)
def _add_arrival(
    store: StateStore, rules: MoveRules, state: int, child: int, size: int, copies: int, escapes: bool
) -> None:
    """Add the moves in which a lineage joins the state's vertex, as the given child (or −1) disappears."""
    source = store.first_word[state]
    untracked = int(store.words[source + UNTRACKED]) if rules.shares_coalescences else 0
    count = int(store.words[source + COUNT])
    for tracking in range(2 if untracked else 1):
        length = _draft(store, state, child, _NONE)
        _set(store, UNTRACKED, max(untracked - 1, 0))
        _set(store, COUNT, count + 1 + tracking)
        if escapes:
            _set(store, MUTATIONS, 0)
            _set(store, FLAGS, ESCAPED)
        ways = count + 1
        if rules.shares_coalescences and count:
            ways *= count * (untracked + count + 1 if tracking else 1)
        _add_move(
            store, _intern(store, length), JOIN_TRACKING if tracking and size == JOIN else size, ways, copies
        )


@kernel()
def joins_needed(rules: MoveRules, untracked: int, count: int, degree: int) -> int:
    """The fewest lineages from the other side that let the top vertex reach this state. Works on arrays."""
    beyond_the_shared = np.maximum(count - rules.count_here - 2 * rules.untracked, 0) * (untracked == 0)
    return np.maximum(rules.untracked - untracked + beyond_the_shared - (rules.degree - degree), 0)


@kernel(_nrt=False)
def _add_moves(store: StateStore, rules: MoveRules, state: int) -> None:
    words, start, end = store.words, store.first_word[state], store.first_word[state + 1]
    mutations, count, flags = int(words[start + MUTATIONS]), int(words[start + COUNT]), words[start + FLAGS]
    degree = int(store.measures[state, DEGREE])
    largest = min(count, rules.largest_merger)
    for k in range(
        2, (largest if mutations or rules.lists_all_mergers else min(largest, LISTED_MERGERS)) + 1
    ):
        length = _draft(store, state, _NONE, _NONE)
        _set(store, COUNT, count - k + 1)
        _add_move(store, _intern(store, length), k, 1 if rules.shares_coalescences else count - k + 1, 1)
    if mutations and count == 1 and not degree and not flags & HOLDS_ROOT:
        length = _draft(store, state, _NONE, _NONE)
        _set(store, MUTATIONS, mutations - 1)
        _set(store, UNTRACKED, 0)
        _add_move(store, _intern(store, length) if mutations > 1 else _ARRIVES, 1, 1, 1)
    for i in range(start + CHILDREN, end, 2):
        child = np.int64(words[i])
        for move in range(store.first_move[child], store.first_move[child + 1]):
            target, copies = store.moves[move, 0], words[i + 1] * store.moves[move, 3]
            if target == _ARRIVES and not flags & ROW:
                _add_arrival(store, rules, state, child, _ONE, copies, False)
                continue
            moved = _intern(store, _draft(store, state, child, target))
            _add_move(
                store,
                moved,
                JOIN if target == _ARRIVES else store.moves[move, 1],
                store.moves[move, 2],
                copies,
            )
            if target == _ARRIVES and rules.shares_coalescences:
                _add_move(store, moved, JOIN_TRACKING, 1, copies)
    if mutations:
        return
    if not flags and joins_needed(rules, int(words[start + UNTRACKED]), count, degree) < rules.joins:
        _add_arrival(store, rules, state, _NONE, np.int64(JOIN), _ONE, False)
    if degree == 1 and (count == 1 or flags & ROW):
        _add_escape(store, rules, state, np.int64(words[start + CHILDREN]), LEAVE if flags & ROW else 1)


@kernel(_nrt=False)
def _add_escape(store: StateStore, rules: MoveRules, state: int, child: int, size: int) -> None:
    """The top vertex is a leaf with one lineage: it may lose a mutation if the root can lie beyond."""
    start = store.first_word[child]
    if not rules.unrooted and not store.words[start + FLAGS] & HOLDS_ROOT:
        return
    if store.words[start + MUTATIONS] == 1:
        _add_arrival(store, rules, child, _NONE, size, _ONE, True)
        return
    length = _draft(store, child, _NONE, _NONE)
    _set(store, MUTATIONS, store.words[start + MUTATIONS] - 1)
    length = _draft(store, state, child, _intern(store, length))
    _set(store, UNTRACKED, 0)
    _set(store, COUNT, 1)
    _set(store, FLAGS, ESCAPED)
    _add_move(store, _intern(store, length), size, 1, 1)


@kernel(_nrt=False)
def expand(store: StateStore, rules: MoveRules, budget: int) -> tuple[int, int]:
    """Find the moves of the states in order, until all are done or there are ``budget`` moves.

    If the next state might not fit, return the room that it needs for moves and for words.
    """
    progress = store.progress
    while progress[EXPANDED] < progress[STATES] and progress[MOVES] < budget:
        state = progress[EXPANDED]
        start, end = store.first_word[state], store.first_word[state + 1]
        moves, longest = min(int(store.words[start + COUNT]), rules.largest_merger) + 8, end - start + 2
        for i in range(start + CHILDREN, end, 2):
            child = store.words[i]
            moves += store.first_move[child + 1] - store.first_move[child] + 1
            longest = max(longest, store.first_word[child + 1] - store.first_word[child])
        if (
            progress[MOVES] + moves > len(store.moves)
            or progress[STATES] + moves > len(store.measures)
            or store.first_word[progress[STATES]] + moves * longest > len(store.words)
        ):
            return moves, moves * longest
        _add_moves(store, rules, state)
        store.first_move[state + 1] = progress[MOVES]
        progress[EXPANDED] += 1
    return 0, 0
