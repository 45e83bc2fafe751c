"""The plain recursion: Corollary 1, memoised on canonical nested tuples."""

from collections.abc import Iterator
from functools import cache
from math import comb
from typing import Any

from exactgt import Coalescent, Genetree

State = tuple[int, int, tuple["State", ...]]  # (mutations above, count, children)


def _steps(state: State) -> Iterator[tuple[int, int, State]]:
    """Yield (k, the count that the lineage is left in, the earlier state)."""
    above, count, children = state
    for left in range(1, count):
        yield count - left + 1, left, (above, left, children)
    for place, child in enumerate(children):
        siblings = children[:place] + children[place + 1 :]
        if child == (1, 1, ()):
            yield 1, count + 1, (above, count + 1, siblings)
            continue
        options = [(1, 1, (child[0] - 1, 1, ()))] if child[1:] == (1, ()) else _steps(child)
        for k, left, earlier in options:
            yield k, left, (above, count, tuple(sorted((earlier, *siblings))))


def plain_p0(tree: Genetree, model: Coalescent, rate: Any, arithmetic: str) -> tuple[Any, int]:
    """Return p0, as a float or a Fraction, and the number of states."""

    def nested(vertex: int) -> State:
        return tree.lengths[vertex], tree.counts[vertex], tuple(sorted(map(nested, tree.children[vertex])))

    @cache
    def weights(n: int) -> dict[int, Any]:
        mergers = {k: comb(n, k) * model.merger_rate(n, k, arithmetic) for k in range(2, n + 1)}
        total = n * rate + sum(mergers.values())
        return {1: rate / total} | {k: value / (n - k + 1) / total for k, value in mergers.items()}

    @cache
    def p0(state: State, n: int) -> Any:
        if n == 1:
            return 1
        return sum(weights(n)[k] * left * p0(earlier, n - k + 1) for k, left, earlier in _steps(state))

    return p0(nested(0), tree.n), p0.cache_info().currsize
