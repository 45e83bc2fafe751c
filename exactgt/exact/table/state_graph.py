"""State graphs: every state that a genetree, or one side of it, passes through, with its moves.

A graph holds no parameter, so it is built once and filled at many parameters and in any arithmetic.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from exactgt.exact.table import hashing
from exactgt.exact.table.branches import Branches, Sharing
from exactgt.exact.table.cut import BYTES_TO_HASH_A_MOVE, Cut, uncut
from exactgt.exact.table.hashing import MoveRules, StateStore
from exactgt.genetree import AnyGenetree
from exactgt.runtime.costs import Cost, Work
from exactgt.runtime.deadline import check_deadline
from exactgt.runtime.jit import worth_compiling
from exactgt.runtime.limits import Limits

_MOVES_BETWEEN_INTERRUPTS = 2_000_000
"""Python regains control after this many, which take about a quarter of a second."""

_FIRST_ROOM = 1024, 8192
"""Room for this many moves and words holds a small tree's graph without growing."""

Top = tuple[int, Sequence[int], int]
"""A top vertex: its count, its branches and its flags."""


@dataclass(frozen=True)
class StateGraph:
    """States in topological order, targets before sources. A state's moves are ``offsets[i]:offsets[i+1]``.

    A move's coefficient in (17) is ``copies * ways * step[lineages, size]``.
    """

    lineages: np.ndarray
    tracked: np.ndarray
    """The lineages that are left once every shared coalescence is claimed; all of them if none is shared."""
    claimable: np.ndarray
    """The shared mutations that the state has yet to claim. With shared coalescences, its lineages."""
    sites: np.ndarray
    escaped: np.ndarray
    joined: np.ndarray
    """For rows, how many branches have joined the cut vertex; for columns, how many must have."""
    offsets: np.ndarray
    target: np.ndarray
    size: np.ndarray
    """k for a k-merger, 1 for a lost mutation, or one of ``hashing``'s moves across the cut."""
    ways: np.ndarray
    """Unless coalescences are shared, the count of the type in which the move leaves its lineage."""
    copies: np.ndarray
    """How many equivalent moves this one stands for."""
    starts: np.ndarray
    unlisted: np.ndarray
    """The count at the top vertex if its larger mergers are not among the moves, and otherwise 0."""

    @classmethod
    def of(cls, tree: AnyGenetree, limits: Limits | None = None, a_move: Work | None = None) -> "StateGraph":
        """The graph of a whole tree under any Λ. Its sample is ``starts[0]``.

        It is refused unless it fits the limits together with the caller's own work for each move.
        """
        cut = uncut(tree, Sharing.NOTHING, tree.n)
        moves = max(cut.moves, cut.hashed_moves)  # Every merger is listed here.
        work = (Work(hashed_move=1) + (a_move or Work())) * moves
        cost = Cost("state-graph", cut.cells, moves * BYTES_TO_HASH_A_MOVE, work)
        (limits or Limits()).require(cost, "Use a smaller sample.")
        return column_graph(cut)


def rules_of(branches: Branches) -> MoveRules:
    return MoveRules(branches.shares_coalescences, branches.unrooted, branches.largest_merger)


def row_graph(cut: Cut) -> StateGraph:
    rules = rules_of(cut.branches)._replace(degree=len(cut.rows))
    return build(cut.branches, [(0, cut.rows, hashing.ROW)], rules, cut.hashed_moves / 2)


def column_graph(cut: Cut, lists_all_mergers: bool = True) -> StateGraph:
    branches = cut.branches
    untracked = max(cut.count - 1, 0) * branches.shares_coalescences
    rules = rules_of(branches)._replace(
        joins=len(cut.rows),
        untracked=untracked,
        count_here=cut.count - untracked,
        degree=len(cut.columns),
        lists_all_mergers=lists_all_mergers,
    )
    tops: list[Top] = [(cut.count, cut.columns, 0)]
    if branches.unrooted and cut.rows:  # The one column that is left once the root is sought among the rows.
        tops.append((1, (), hashing.ESCAPED))
    return build(branches, tops, rules, cut.hashed_moves / 2)


def build(branches: Branches, tops: Sequence[Top], rules: MoveRules, expected_moves: float) -> StateGraph:
    """The graph of all states that these tops lead to. ``starts`` lists the tops."""
    form = "compiled" if worth_compiling(Work(interpreted_move=expected_moves).seconds) else "interpreted"
    index_states, expand = getattr(hashing.index_states, form), getattr(hashing.expand, form)
    store, starts = _seeded(branches, tops)
    progress, room = store.progress, _FIRST_ROOM
    while progress[hashing.EXPANDED] < progress[hashing.STATES]:
        check_deadline()
        if room[0]:
            store, grown = _with_room(store, *room), store
            if store.slots is not grown.slots:
                index_states(store, int(progress[hashing.STATES]))
        room = expand(store, rules, int(progress[hashing.MOVES]) + _MOVES_BETWEEN_INTERRUPTS)
    return _top_states(store, rules, starts, is_row=tops[0][2] == hashing.ROW)


def _seeded(branches: Branches, tops: Sequence[Top]) -> tuple[StateStore, list[int]]:
    """A store that holds the words of the tops and of the branches below them."""
    used = {branch for _, children, _ in tops for branch in children}
    for branch in range(max(used, default=-1), -1, -1):
        if branch in used:
            used.update(branches.shapes[branch].children)
    renumbered = {branch: state for state, branch in enumerate(sorted(used))}
    states: dict[tuple[int, ...], int] = {}

    def add(
        mutations: int, count: int, flags: int, children: Iterable[int], shared_mutations: int = 0
    ) -> int:
        tracked = min(count, 1) if branches.shares_coalescences else count
        pairs = sorted(Counter(map(renumbered.__getitem__, children)).items())
        own = mutations, count - tracked + shared_mutations, tracked, flags
        words = (*own, *(word for pair in pairs for word in pair))
        return states.setdefault(words, len(states))

    for branch in renumbered:
        mutations, count, holds_root, children, shared = branches.shapes[branch]
        add(mutations, count, hashing.HOLDS_ROOT * holds_root, children, shared)
    starts = [add(0, count, flags, children) for count, children, flags in tops]
    store = StateStore(
        words=np.array([word for words in states for word in words], np.int32),
        first_word=np.cumsum([0, *map(len, states)]),
        measures=np.zeros((0, 4), np.int32),
        slots=np.zeros(0, np.int32),
        first_move=np.zeros(1, np.int64),
        moves=np.zeros((0, 4), np.int64),
        progress=np.array([len(states), 0, 0]),
    )
    return store, starts


def _with_room(store: StateStore, moves: int, words: int) -> StateStore:
    def grown(array: np.ndarray, needed: int) -> np.ndarray:
        if needed <= len(array):
            return array
        larger = np.empty((2 * needed, *array.shape[1:]), array.dtype)
        larger[: len(array)] = array
        return larger

    states = int(store.progress[hashing.STATES])
    measures = grown(store.measures, states + moves)
    slots = 1 << (2 * len(measures) - 1).bit_length()
    return store._replace(
        words=grown(store.words, store.first_word[states] + words),
        first_word=grown(store.first_word, len(measures) + 1),
        measures=measures,
        slots=store.slots if slots == len(store.slots) else np.full(slots, -1, np.int32),
        first_move=grown(store.first_move, len(measures) + 1),
        moves=grown(store.moves, store.progress[hashing.MOVES] + moves),
    )


def _top_states(store: StateStore, rules: MoveRules, starts: list[int], is_row: bool) -> StateGraph:
    """Keep the top states, sorted so that a fill finds independent rows and alike columns together."""
    first_word = store.first_word[: store.progress[hashing.STATES]]
    tops = np.flatnonzero(store.words[first_word + hashing.MUTATIONS] == 0)
    untracked, count, flags = (
        store.words[first_word[tops] + word] for word in (hashing.UNTRACKED, hashing.COUNT, hashing.FLAGS)
    )
    all_untracked, tracked, sites, degree = store.measures[tops].T.astype(np.int64)
    lineages = tracked + all_untracked * rules.shares_coalescences
    escaped = flags == hashing.ESCAPED
    if is_row:  # An escaped row lies beside a column that stands for one of its own lineages.
        joined = (rules.degree - degree) * ~escaped
        lineages, tracked = lineages - escaped, tracked - escaped
        keys = (
            (sites, joined, lineages)
            if rules.shares_coalescences
            else (sites, lineages, joined, all_untracked)
        )
    else:
        joined = (
            hashing.joins_needed.interpreted(rules, untracked, count, degree) * ~escaped * bool(rules.joins)
        )
        keys = (
            (joined, sites, lineages)
            if rules.shares_coalescences
            else (joined, lineages, all_untracked, sites)
        )
    order = np.lexsort((*reversed(keys), ~escaped))
    tops = tops[order]
    position = np.empty(len(first_word), np.int32)
    position[tops] = np.arange(len(tops))
    first, lengths = store.first_move[tops], store.first_move[tops + 1] - store.first_move[tops]
    offsets = np.concatenate(([0], np.cumsum(lengths)))
    moves = store.moves.take(np.repeat(first - offsets[:-1], lengths) + np.arange(offsets[-1]), axis=0)
    is_cut_short = not rules.lists_all_mergers and rules.largest_merger > hashing.LISTED_MERGERS
    return StateGraph(
        lineages=lineages[order],
        tracked=tracked[order],
        claimable=(lineages if rules.shares_coalescences else all_untracked)[order],
        sites=sites[order],
        escaped=escaped[order],
        joined=joined[order],
        offsets=offsets,
        target=position[moves[:, 0]],
        size=moves[:, 1].astype(np.int32),
        ways=moves[:, 2],
        copies=moves[:, 3],
        starts=position[starts],
        unlisted=np.where(is_cut_short & (count > hashing.LISTED_MERGERS), count, 0)[order],
    )
