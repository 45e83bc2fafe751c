"""Rooted genetrees: the root at the top, and one column for each haplotype."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactgt.genetree import Genetree
from exactgt.plot.layout import (
    ACCENT,
    DOT_RADIUS,
    LINE_HEIGHT,
    MOST_LABELS,
    SMALL_FONT,
    Sheet,
    disc_radii,
    names_by_vertex,
    site_texts,
    text_width,
    tip_texts,
)

# These sizes, in points, were chosen by eye. A step is the height that one labelled mutation needs, and a
# small tree is spread out to the least height and width.
_STEP = 11.0
_LEAST_HEIGHT, _LEAST_WIDTH, _WIDEST_GAP = 130.0, 230.0, 40.0
_LABEL_OFFSET = DOT_RADIUS + 1.8
_LARGEST_DISC = 10.5


class Heights(NamedTuple):
    """How far each part of the tree lies above the tips, in points."""

    forks: list[float]
    """Where each vertex branches; for a leaf, where it ends."""
    mutations: list[list[float]]
    """The mutations above each vertex, oldest first."""
    samples: Sequence[Sequence[float]] = ()
    """On a time axis, the times at which each vertex of a dated tree was sampled, youngest first."""


def even_heights(tree: Genetree) -> Heights:
    """Heights that give every mutation room, and spread what is left along each path."""
    needs = [_STEP * (1 + (length if length <= MOST_LABELS else 5)) for length in tree.lengths]
    below = [_STEP if children else 0.0 for children in tree.children]
    for vertex in range(len(needs) - 1, 0, -1):
        below[tree.parents[vertex]] = max(below[tree.parents[vertex]], below[vertex] + needs[vertex])
    heights = Heights([max(below[0], _LEAST_HEIGHT) if tree.sites else 0.0], [[]])
    for vertex, parent in enumerate(tree.parents[1:], 1):
        top = heights.forks[parent]
        heights.forks.append(top * below[vertex] / (below[vertex] + needs[vertex]))
        margin = max((top - heights.forks[-1]) / (tree.lengths[vertex] + 1), _STEP)
        heights.mutations.append(
            np.linspace(top - margin, heights.forks[-1] + margin, tree.lengths[vertex]).tolist()
        )
    return heights


def timed_heights(tree: Genetree, ages: Sequence[Sequence[float]], tmrca: float, power: float) -> Heights:
    """Heights that go as a power of the ages. A fork lies midway between the mutations above and below it."""
    top = max(290.0, 1.5 * even_heights(tree).forks[0])
    mutations = [[top * (age / tmrca) ** power for age in edge] for edge in ages]
    samples = [[top * (age / tmrca) ** power for age, _ in own] for own in tree.counts_by_age]
    forks = [top]
    for vertex, children in enumerate(tree.children[1:], 1):
        oldest_below = max([*samples[vertex], *(max(mutations[child]) for child in children)])
        forks.append((min(mutations[vertex]) + oldest_below) / 2 if children else samples[vertex][0])
    return Heights(forks, mutations, samples if tree.is_dated else ())


def is_crowded(tree: Genetree, heights: Heights) -> bool:
    """Whether over a tenth of the edges are too short for their labels."""
    short = sum(
        heights.forks[parent] - fork < LINE_HEIGHT * min(length, MOST_LABELS)
        for parent, fork, length in zip(tree.parents[1:], heights.forks[1:], tree.lengths[1:], strict=True)
    )
    return short > len(tree.parents) / 10


def rooted_sheet(
    tree: Genetree,
    heights: Heights,
    site_labels: bool,
    names: bool,
    bands: Sequence[Sequence[tuple[float, float]]] | None = None,
) -> Sheet:
    """A tree on a time axis has ``bands``: the heights between which to shade each vertex's stem."""
    sheet, radii = Sheet(), disc_radii(tree, _LARGEST_DISC)
    labels = [_edge_labels(tree, heights, vertex, site_labels) for vertex in range(len(radii))]
    stems, tips = _columns(
        tree, radii, [max((text_width(text) for _, text in edge), default=0) for edge in labels]
    )
    largest, named = max(radii), tip_texts(tree, names)
    for vertex, (x, fork) in enumerate(zip(stems, heights.forks, strict=True)):
        top = heights.forks[tree.parents[vertex]] if vertex else fork + _STEP
        bottom = fork if tree.children[vertex] else fork - largest
        sheet.branches.append([complex(x, top), complex(x, bottom)])
        ends = [stems[child] for child in tree.children[vertex]] + ([tips[vertex]] if vertex in tips else [])
        if len(ends) > 1:
            lines = sheet.undated_forks if bands and vertex else sheet.branches
            lines.append([complex(min(ends), fork), complex(max(ends), fork)])
        if bands and (spans := bands[vertex]):  # The intervals of an edge's mutations run together.
            sheet.bands.append([complex(x, min(spans)[0]), complex(x, max(high for _, high in spans))])
        sheet.mutations += [complex(x, y) for y in heights.mutations[vertex]]
        for y, text in labels[vertex]:
            sheet.write(complex(x + _LABEL_OFFSET, y), text, 1, color=ACCENT)
    carriers = names_by_vertex(tree)
    for vertex, x in tips.items():
        times = heights.samples[vertex] if heights.samples else []
        end = (times[0] if times else 0) - largest
        if tree.children[vertex]:
            sheet.branches.append([complex(x, heights.forks[vertex]), complex(x, end)])
        for y in times:
            sheet.sample(complex(x, y))
        centre = complex(x, end - DOT_RADIUS * (2 if times else 1))
        sheet.haplotype(centre, tree.counts[vertex], radii[vertex], carriers.get(vertex, ()))
        if vertex in named:
            sheet.write(centre - 1j * (largest + 6 - DOT_RADIUS), named[vertex], -1j)
    return sheet


def _edge_labels(tree: Genetree, heights: Heights, vertex: int, wanted: bool) -> list[tuple[float, str]]:
    """The height and text of each label on an edge, moved apart where mutations are close."""
    places = heights.mutations[vertex]
    if not places or (not wanted and len(places) <= MOST_LABELS):
        return []
    bottom, top = heights.forks[vertex], heights.forks[tree.parents[vertex]]
    if top - bottom < SMALL_FONT:
        return []
    texts = site_texts(tree, vertex, min(MOST_LABELS, max(1, int((top - bottom) / LINE_HEIGHT))))
    if len(texts) < len(places):
        places = [(max(places) + min(places)) / 2]
    order = np.argsort(places, kind="stable")
    steps = LINE_HEIGHT * np.arange(len(places))
    slack = np.array(places)[order] - steps
    slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    slack = slack.clip(bottom + LINE_HEIGHT / 2, top - LINE_HEIGHT / 2 - steps[-1])
    return [(y, texts[index]) for y, index in zip(slack + steps, order, strict=True)]


def _columns(tree: Genetree, radii: list[float], widths: list[float]) -> tuple[list[float], dict[int, float]]:
    """The x of each vertex's stem, and of each sampled vertex's tip, leaving room for the labels."""
    stems = [0.0] * len(radii)
    tips: dict[int, float] = {}
    least_gap = min(_WIDEST_GAP, _LEAST_WIDTH / len(tree.types))
    free = disc_end = -np.inf
    pending = [(0, False)]
    while pending:
        vertex, children_placed = pending.pop()
        children = sorted(tree.children[vertex], key=lambda v: (-tree.clade_sizes[v], tree.shapes[v]))
        if children_placed:
            ends = [stems[child] for child in children] + ([tips[vertex]] if vertex in tips else [])
            stems[vertex] = (min(ends) + max(ends)) / 2
            free = max(free, stems[vertex] + _LABEL_OFFSET + widths[vertex] + 6)
            continue
        if tree.counts[vertex]:
            tips[vertex] = x = max(0.0, free, disc_end + radii[vertex])
            free, disc_end = x + least_gap, x + radii[vertex] + 3
        pending += [(vertex, True), *((child, False) for child in reversed(children))]
    return stems, tips
