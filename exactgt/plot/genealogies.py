"""A genealogy with its mutations, after Figure 3 of Birkner and Blath (2008)."""

from pathlib import Path
from typing import TYPE_CHECKING

from exactgt.errors import InputError, TooLargeError
from exactgt.plot.canvas import check_format, finish
from exactgt.plot.layout import ACCENT, COUNT_FONT, DOT_RADIUS, INK, LINE_HEIGHT, Sheet, shortened, text_width
from exactgt.plot.time_axis import TimeAxis
from exactgt.simulate.genealogy import Genealogy

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_SEQUENCES, MAX_MUTATIONS = 1000, 100_000
# These lengths are in printer's points.
_HEIGHT, _LEAST_WIDTH, _WIDEST_GAP, _STEM, _LABEL_OFFSET = 260.0, 260.0, 44.0, 11.0, DOT_RADIUS + 1.8


def genealogy(
    tree: Genealogy,
    path: str | Path | None = None,
    *,
    site_labels: bool = True,
    names: bool = True,
    title: str | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw a simulated genealogy, or one drawn to fit a sample, on a time axis. Dots are its mutations."""
    check_format(path)
    if not isinstance(tree, Genealogy):
        raise InputError(f"give one genealogy, such as genealogies(...)[0], not {type(tree).__name__}")
    if tree.n < 2:
        raise InputError("a genealogy needs at least two sequences to be drawn")
    if tree.n > MAX_SEQUENCES or tree.sites > MAX_MUTATIONS:
        raise TooLargeError(
            f"a picture holds up to {MAX_SEQUENCES:,} sequences and {MAX_MUTATIONS:,} mutations, "
            f"and this genealogy has {tree.n:,} and {tree.sites:,}"
        )
    scale, sheet = _HEIGHT / tree.tmrca, Sheet()
    marks = [
        sorted((scale * age, shortened(site)) for site, age in branch) for branch in tree.sites_by_branch()
    ]
    labels = [_readable(branch) if site_labels else [] for branch in marks]
    children = _children(tree)
    xs = _columns(tree, children, [max((text_width(text) for _, text in each), default=0) for each in labels])
    for node in reversed(range(len(xs))):  # The time axis takes the first line for the root's.
        x, y, parent = xs[node], scale * tree.times[node], tree.parents[node]
        sheet.branches.append(
            [complex(x, y + _STEM if parent < 0 else scale * tree.times[parent]), complex(x, y)]
        )
        if below := children[node]:
            sheet.branches.append([complex(xs[below[0]], y), complex(xs[below[-1]], y)])
        sheet.mutations += [complex(x, height) for height, _ in marks[node]]
        for height, text in labels[node]:
            sheet.write(complex(x + _LABEL_OFFSET, height), text, 1, color=ACCENT)
    leaves = [shortened(name) for name in tree.leaf_names] if names else []
    are_short = all(text_width(name, COUNT_FONT) < _gap(tree) - 2 for name in leaves)
    for x, time, name in zip(xs, tree.times, leaves, strict=False):
        at = complex(x, scale * time - (9 if are_short else 5))
        sheet.write(at, name, 0 if are_short else -1j, size=COUNT_FONT, color=INK)
    TimeAxis(_HEIGHT, tree.tmrca, 1).add_to(sheet, tree.tmrca, "coalescent units")
    return finish(sheet.draw(title, ax), path)


def _readable(marks: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """The labels of one branch. Those that would overlap are joined, or counted if there are over three."""
    groups: list[tuple[float, list[str]]] = []
    for height, text in marks:
        if not groups or height - groups[-1][0] >= LINE_HEIGHT - 1:
            groups.append((height, []))
        groups[-1][1].append(text)
    return [
        (height, ", ".join(texts) if len(texts) <= 3 else f"{len(texts):,} sites") for height, texts in groups
    ]


def _children(tree: Genealogy) -> list[list[int]]:
    """Each node's children, with the larger clades first."""
    children: list[list[int]] = [[] for _ in tree.parents]
    leaves = [int(node < tree.n) for node in range(len(children))]
    for node, parent in enumerate(tree.parents[:-1]):
        children[parent].append(node)
        leaves[parent] += leaves[node]
    return [sorted(below, key=lambda child: -leaves[child]) for below in children]


def _gap(tree: Genealogy) -> float:
    return max(min(_LEAST_WIDTH / tree.n, _WIDEST_GAP), LINE_HEIGHT + 1)


def _columns(tree: Genealogy, children: list[list[int]], label_widths: list[float]) -> list[float]:
    """The x of each node. The next leaf stands clear of the labels to its left."""
    xs, free, pending = [0.0] * len(children), 0.0, [(len(children) - 1, False)]
    while pending:
        node, children_placed = pending.pop()
        if (below := children[node]) and not children_placed:
            pending += [(node, True), *((child, False) for child in reversed(below))]
            continue
        xs[node] = (xs[below[0]] + xs[below[-1]]) / 2 if below else free
        free = max(free + (0 if below else _gap(tree)), xs[node] + 2 * _LABEL_OFFSET + label_widths[node])
    return xs
