"""The steps from rows of mutations to a genetree's vertices.

Each mutation has a next ``older`` one, and each row a ``youngest`` one. In both, 0 stands for the root.
"""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from numbers import Real

from exactgt.errors import InputError
from exactgt.genetree.ages import SampleAges, tally
from exactgt.genetree.labels import Label


class PathError(InputError):
    """A path or count that fits no genetree. ``row`` counts from 0, so readers can name the line."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause

    def __str__(self) -> str:
        return f"type {self.row + 1}: {self.cause}"


def older_mutations(paths: Sequence[Sequence[Label]]) -> dict[Label, Label]:
    """Check that the paths form a tree, and give each mutation's next older one."""
    older: dict[Label, Label] = {}
    for row, path in enumerate(paths):
        if not path or path[-1] != 0 or 0 in path[:-1]:
            raise PathError(row, "a path must end in the root 0, and hold 0 nowhere else")
        for label, above in itertools.pairwise(path):
            if older.setdefault(label, above) == above:
                continue
            if path.count(label) > 1:
                raise PathError(row, f"mutation {label} appears twice in one path")
            places = f"below {above} here but below {older[label]} in an earlier path"
            raise PathError(row, f"mutation {label} lies {places}, so the paths form no tree")
    return older


def vertices_of(
    older: Mapping[Label, Label], sampled: Collection[Label]
) -> tuple[list[int], list[tuple[Label, ...]]]:
    """Each vertex's parent, and the mutations on the edge above it, oldest first.

    An edge ends at a sampled type or where the tree branches. The root's edge starts with 0, and goes on
    with the mutations that the whole sample carries. A mutation that no type carries is left out.
    """
    younger: dict[Label, list[Label]] = {0: []}
    for label in sampled:
        path = []
        while label not in younger:
            path.append(label)
            younger[label], label = [], older[label]
        for child in path:
            younger[older[child]].append(child)
    parents: list[int] = []
    edges: list[tuple[Label, ...]] = []
    pending: list[tuple[int, Label]] = [(-1, 0)]
    for parent, label in pending:
        edge = [label]
        while edge[-1] not in sampled and len(younger[edge[-1]]) == 1:
            edge.append(younger[edge[-1]][0])
        pending.extend((len(parents), child) for child in younger[edge[-1]])
        parents.append(parent)
        edges.append(tuple(edge))
    return parents, edges


def joined_rows(
    youngest: Sequence[Label], given: Sequence[int], groups: Sequence[Sequence[str]] | None
) -> tuple[dict[Label, int], dict[Label, list[str]]]:
    """Sum the counts, and gather the names, of the rows that share a youngest mutation."""
    if not youngest:
        raise InputError("a genetree needs at least one sequence")
    for what, values in (("multiplicities", given), ("groups of names", groups)):
        if values is not None and len(values) != len(youngest):
            raise InputError(f"there are {len(youngest)} types but {len(values)} {what}")
    counts: dict[Label, int] = {}
    named: dict[Label, list[str]] = {}
    for row, (label, count) in enumerate(zip(youngest, given, strict=True)):
        if not isinstance(count, int | Real) or count < 1 or count % 1 != 0:
            raise PathError(row, f"the count must be a positive whole number, not {count}")
        counts[label] = counts.get(label, 0) + int(count)
        if groups is not None:
            named.setdefault(label, []).extend(groups[row])
    return counts, named


def ages_of_rows(
    youngest: Sequence[Label],
    counts: Sequence[int],
    names: Sequence[Sequence[str]] | None,
    ages: Sequence[float],
) -> SampleAges:
    """Gather the ages of the rows that share a youngest mutation."""
    if len(ages) != len(youngest):
        raise InputError(f"there are {len(youngest)} types but {len(ages)} ages")
    by_type: dict[Label, list[tuple[float, int]]] = {}
    for row, (label, age, count) in enumerate(zip(youngest, ages, counts, strict=True)):
        if not isinstance(age, int | Real) or not 0 <= float(age) < math.inf:
            raise PathError(row, f"the age must be zero or more and finite, not {age}")
        by_type.setdefault(label, []).append((age, int(count)))
    by_name = {name: float(age) for own, age in zip(names or (), ages, strict=False) for name in own}
    return SampleAges(tuple(map(tally, by_type.values())), by_name=by_name)
