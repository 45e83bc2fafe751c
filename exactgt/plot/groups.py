"""The colours of a sample's groups, and each haplotype's share of them."""

from collections import Counter
from typing import NamedTuple

from exactgt.genetree import AnyGenetree

# The first eight are Paul Tol's light scheme, which colour-blind readers can tell apart, and under which a
# black count stays legible.
_PALETTE = (
    *("#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#99ddff", "#bbcc33", "#aaaa00"),
    *("#b39ddb", "#d9a066", "#cc79a7", "#c8f0c8"),
)
_OTHER_GROUPS, _NO_GROUP = "#bbbbbb", "#ffffff"

Slices = list[tuple[str, float]]
"""The colours of a disc, each with its share."""


class GroupColours(NamedTuple):
    slices: dict[tuple[str, ...], Slices]
    """For each haplotype, by the sorted names of its sequences."""
    legend: list[tuple[str, str, int]]
    """Each colour with its group and that group's number of sequences."""

    @classmethod
    def of(cls, tree: AnyGenetree) -> "GroupColours":
        """The largest groups get a colour each, and any others share grey. Without groups all is empty."""
        copies: dict[tuple[str, ...], Counter[str]] = {}
        sizes: Counter[str] = Counter()
        for listed in tree.reference.names if tree.origin.groups else ():
            names = tuple(sorted(listed))
            copies[names] = Counter()
            for name in dict.fromkeys(names):
                copies[names].update(tree.origin.groups.get(name, {"": 1}))
            sizes.update(copies[names])
        largest = sorted(filter(None, sizes), key=lambda group: (-sizes[group], group))
        if not largest:
            return cls({}, [])
        colours = dict(zip(sorted(largest[: len(_PALETTE)]), _PALETTE, strict=False))
        legend = [(colour, group, sizes[group]) for group, colour in colours.items()]
        if others := largest[len(_PALETTE) :]:
            legend.append((_OTHER_GROUPS, "other groups", sum(sizes[group] for group in others)))
        if sizes[""]:
            legend.append((_NO_GROUP, "no group", sizes[""]))
        colours |= dict.fromkeys(others, _OTHER_GROUPS) | {"": _NO_GROUP}
        slices = {}
        for names, own in copies.items():
            by_colour: Counter[str] = Counter()
            for group, count in own.items():
                by_colour[colours[group]] += count
            slices[names] = [(c, by_colour[c] / own.total()) for c, _, _ in legend if by_colour[c]]
        return cls(slices, legend)
