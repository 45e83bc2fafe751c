"""What every result says about its data: the readers' notes, the JSON keys, and a line of text."""

from collections.abc import Mapping, Sequence
from typing import Any

from exactgt.errors import listing, plural
from exactgt.genetree import AnyGenetree, Genetree

UNROOTED_END = " # unrooted"
"""It ends the line of an unrooted tree, which would otherwise be read as one of its rootings."""


class SampleTotals:
    """The size of the data behind a result, taken over all of its ``trees``."""

    trees: Sequence[AnyGenetree]

    @property
    def n(self) -> int:
        return sum(tree.n for tree in self.trees)

    @property
    def sites(self) -> int:
        return sum(tree.sites for tree in self.trees)

    @property
    def rooted(self) -> bool:
        return all(isinstance(tree, Genetree) for tree in self.trees)


def locus_names(trees: Sequence[AnyGenetree]) -> list[str]:
    return [tree.origin.name or f"locus {number}" for number, tree in enumerate(trees, 1)]


def sample_notes(trees: Sequence[AnyGenetree], own_notes: Sequence[Sequence[str]] = ()) -> list[str]:
    """The readers' notes, and after them a result's own for each locus."""
    pairs = zip(trees, own_notes or [()] * len(trees), strict=True)
    return notes_of_loci(locus_names(trees), [(*tree.origin.notes, *own) for tree, own in pairs])


def notes_of_loci(loci: Sequence[str], notes: Sequence[Sequence[str]]) -> list[str]:
    """With several loci each note names its own, and one that three or more share is given once."""
    holders: dict[str, list[str]] = {}
    for name, own in zip(loci, notes, strict=True):
        for note in own:
            holders.setdefault(note, []).append(name)
    if len(loci) == 1:
        return list(holders)
    return [
        f"{who}: {note}"
        for note, names in holders.items()
        for who in ([listing(names, 1)] if names[2:] else names)
    ]


def sample_record(trees: Sequence[AnyGenetree], own_keys: Sequence[Mapping[str, Any]] = ()) -> dict[str, Any]:
    """``n``, ``sites``, ``rooted`` and ``loci``, with a result's own keys for each locus added to its entry.

    The keys that describe a single locus also stand at the top.
    """
    loci = [
        {"locus": name, **tree.origin.record, **_size([tree]), "notes": list(tree.origin.notes), **own}
        for tree, name, own in zip(trees, locus_names(trees), own_keys or [{}] * len(trees), strict=True)
    ]
    return {**(trees[0].origin.record if len(trees) == 1 else {}), **_size(trees), "loci": loci}


def sample_text(trees: Sequence[AnyGenetree]) -> str:
    size = _size(trees)
    is_partly_rooted = any(not isinstance(tree, Genetree) and tree.outgroup_roots for tree in trees)
    rooted = "rooted" if size["rooted"] else "partly rooted" if is_partly_rooted else "unrooted"
    sites = plural(size["sites"], "site")
    if repeats := sum(tree.origin.record.get("repeat_mutations", 0) for tree in trees):
        sites = f"{size['sites']:,} mutations at {plural(size['sites'] - repeats, 'site')}"
    text = f"{plural(size['n'], 'sequence')}, {sites}, {rooted}"
    text += ", dated" * any(tree.is_dated for tree in trees)
    return text if len(trees) == 1 else f"{text}, in {len(trees)} loci"


def tree_line(tree: AnyGenetree) -> str:
    """The tree's ≈ class in the ``.tree`` format, on one line.

    >>> tree_line(Genetree.from_paths([(7, 0), (0,)], [1, 2]))
    '2 : 0 | 1 : 1 0'
    """
    return str(tree.canonical()).replace("\n", " | ") + ("" if isinstance(tree, Genetree) else UNROOTED_END)


def _size(trees: Sequence[AnyGenetree]) -> dict[str, Any]:
    return {
        "n": sum(tree.n for tree in trees),
        "sites": sum(tree.sites for tree in trees),
        "rooted": all(isinstance(tree, Genetree) for tree in trees),
    }
