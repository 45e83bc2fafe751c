"""Unrooted genetrees. Each subtree, with its labels, keeps inside a wedge of its own, so nothing overlaps.

From the leaves inwards, the limbs around a vertex share out the angle there, and each is pushed outwards
until it fits its wedge. Edge lengths therefore mean nothing: the dots count the mutations.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exactgt.genetree import Genetree, UnrootedGenetree
from exactgt.plot.layout import (
    ACCENT,
    DOT_RADIUS,
    MOST_LABELS,
    Sheet,
    disc_radii,
    name_texts,
    site_texts,
    text_width,
)

_HALF_ANGLES = np.geomspace(1e-4, 1.45, 140)
_LARGEST_DISC = 17.0
_WIDEST_LEVEL_LABEL = 14.0
_CLEARANCE = 2.0
_TEXT_RADIUS = 4.0


class _Outline(NamedTuple):
    """Discs whose convex hull covers part of the picture."""

    centres: np.ndarray
    radii: np.ndarray

    def distances(self, half_angles: np.ndarray) -> np.ndarray:
        """How far behind the origin the apex of a wedge along the x axis must be, for it to hold the discs."""
        angles = half_angles[:, None]
        across = self.radii + _CLEARANCE + abs(self.centres.imag) * np.cos(angles)
        return (across / np.sin(angles) - self.centres.real).max(axis=1)


def _joined(parts: list[_Outline]) -> _Outline:
    return _Outline(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass
class _Limb:
    """A child with its edge, or else the hub's own name. In its own frame the hub is at x = −length."""

    child: int | None
    beyond: _Outline
    texts: list[str]
    dots: int = 0
    reach: float = 0.0
    """How far before the origin the child's disc begins."""
    length: float = 0.0
    turn: complex = 1
    first_dot: float = 0.0


class _Layout:
    def __init__(self, tree: Genetree, site_labels: bool, names: bool) -> None:
        self._tree, self._radii = tree, disc_radii(tree, _LARGEST_DISC)
        self._texts = [
            site_texts(tree, vertex) if site_labels or length > MOST_LABELS else []
            for vertex, length in enumerate(tree.lengths)
        ]
        self._names = name_texts(tree) if names else {}
        self._limbs: dict[int, list[_Limb]] = {}
        self._outlines: dict[int, _Outline] = {}
        for vertex in reversed(range(len(tree.parents))):
            self._arrange(vertex)

    def _arrange(self, vertex: int) -> None:
        tree, radius = self._tree, self._radii[vertex]
        limbs = [
            _Limb(
                child, self._outlines.pop(child), self._texts[child], tree.lengths[child], self._radii[child]
            )
            for child in tree.children[vertex]
        ]
        if name := self._names.get(vertex):
            limbs.append(
                _Limb(None, _Outline(np.array([0j, text_width(name)]), np.full(2, _TEXT_RADIUS)), [name])
            )
        limbs.sort(key=lambda limb: len(limb.beyond.radii))
        limbs = limbs[::2] + limbs[1::2][::-1]  # The largest go straight on.
        parts = [_Outline(np.zeros(1, complex), np.array([radius]))]
        if limbs:
            lengths = np.array([_lengths(limb, radius) for limb in limbs])
            chosen = _share(lengths, np.pi / 2 if vertex else np.pi)
            wedges = 2 * _HALF_ANGLES[chosen]
            wedges += ((np.pi if vertex else 2 * np.pi) - wedges.sum()) / (len(limbs) + bool(vertex))
            directions = np.cumsum(wedges) - wedges / 2 - wedges.sum() / 2
            for limb, options, choice, direction in zip(limbs, lengths, chosen, directions, strict=True):
                limb.length, limb.turn = options[choice], np.exp(1j * direction)
                limb.first_dot = _first_dot(limb, radius, _HALF_ANGLES[[choice]])[0]
                whole = _joined([limb.beyond, _label_outline(limb, _dot_places(limb))])
                parts.append(_Outline((whole.centres + limb.length) * limb.turn, whole.radii))
        self._limbs[vertex], self._outlines[vertex] = limbs, _joined(parts)

    def sheet(self) -> Sheet:
        sheet, centres = Sheet(), self._outlines[0].centres
        longest_axis = np.angle(((centres - centres.mean()) ** 2).sum()) / 2
        pending = [(0, 0j, np.exp(-1j * longest_axis))]
        for vertex, hub, heading in pending:
            sheet.haplotype(hub, self._tree.counts[vertex], self._radii[vertex])
            for limb in self._limbs[vertex]:
                along = heading * limb.turn
                end = hub + limb.length * along
                if limb.child is None:
                    sheet.write(end, limb.texts[0], along)
                    if limb.length > self._radii[vertex] + 2 * _TEXT_RADIUS:
                        sheet.guides.append([hub, end - _CLEARANCE * along])
                else:
                    sheet.branches.append([hub, end])
                    _draw_mutations(sheet, limb, end, along)
                    pending.append((limb.child, end, along))
        return sheet


def unrooted_sheet(tree: UnrootedGenetree, site_labels: bool, names: bool) -> Sheet:
    return _Layout(_centred(tree), site_labels, names).sheet()


def _centred(tree: UnrootedGenetree) -> Genetree:
    """The rooting at a vertex that has at most half of the haplotypes on any side."""
    rooted = tree.rooted_at((tree.reference.mutations[tree.reference.types[0]] or (0,))[-1])
    below = [int(count > 0) for count in rooted.counts]
    for vertex in range(len(below) - 1, 0, -1):
        below[rooted.parents[vertex]] += below[vertex]
    centre = max(vertex for vertex, types in enumerate(below) if 2 * types > below[0])
    return rooted.unrooted().rooted_at((rooted.mutations[centre] or (0,))[-1])


def _share(lengths: np.ndarray, total: float) -> np.ndarray:
    """Choose a half-angle for each limb, within the total, to keep the sum of squared lengths small."""
    cheap, dear = 1e-3, 1e18
    for _ in range(30):
        price = np.sqrt(cheap * dear)
        fits = _HALF_ANGLES[(lengths**2 + price * _HALF_ANGLES).argmin(axis=1)].sum() <= total
        cheap, dear = (cheap, price) if fits else (price, dear)
    return (lengths**2 + dear * _HALF_ANGLES).argmin(axis=1)


def _is_level(limb: _Limb) -> bool:
    """Short labels stay level. Longer ones stand at right angles to the edge, where they pack closer."""
    return all(text_width(text) <= _WIDEST_LEVEL_LABEL for text in limb.texts)


def _label_radius(limb: _Limb) -> float:
    return (
        max(_TEXT_RADIUS, *(text_width(text) / 2 + 1 for text in limb.texts))
        if _is_level(limb)
        else _TEXT_RADIUS
    )


def _spacing(limb: _Limb) -> float:
    return 2 * _label_radius(limb) + 1.5 if limb.texts else 3 * DOT_RADIUS


def _label_outline(limb: _Limb, places: np.ndarray) -> _Outline:
    """The dots at the two ends of these places on the x axis, with room for the widest label at each."""
    ends = places[[0, -1]] + 0j if limb.dots else np.zeros(0, complex)
    dots = _Outline(ends, np.full(len(ends), DOT_RADIUS))
    if not (limb.texts and limb.dots):
        return dots
    radius = _label_radius(limb)
    away = DOT_RADIUS + (radius + 1 if _is_level(limb) else max(map(text_width, limb.texts)))
    return _joined([dots, _Outline(ends + 1j * away, np.full(2, radius))])


def _first_dot(limb: _Limb, hub_radius: float, half_angles: np.ndarray) -> np.ndarray:
    """The least distance from the hub at which a dot and its label fit the wedge."""
    if not limb.dots:
        return np.full(len(half_angles), hub_radius + 3)
    return np.maximum(hub_radius + 8, _label_outline(limb, np.zeros(1)).distances(half_angles))


def _lengths(limb: _Limb, hub_radius: float) -> np.ndarray:
    """The least length of the limb at each of the half-angles."""
    dotted = limb.reach + 8 + _spacing(limb) * ((limb.dots if limb.dots <= MOST_LABELS else 5) - 1)
    own = _first_dot(limb, hub_radius, _HALF_ANGLES) + (dotted if limb.dots else 0)
    return np.maximum(own, limb.beyond.distances(_HALF_ANGLES))


def _dot_places(limb: _Limb) -> np.ndarray:
    """Dots evenly along the part of the edge that has room for them."""
    first, last = limb.first_dot - limb.length, -limb.reach - 8
    spare = max(0.0, last - first - _spacing(limb) * (min(limb.dots, MOST_LABELS) - 1))
    inset = spare / (min(limb.dots, MOST_LABELS) + 1)
    return np.linspace(first + inset, last - inset, limb.dots)


def _draw_mutations(sheet: Sheet, limb: _Limb, end: complex, along: complex) -> None:
    dots = end + along * _dot_places(limb)
    sheet.mutations += dots.tolist()
    side = 1j * along
    for at, text in zip(dots if len(limb.texts) == limb.dots else [dots.mean()], limb.texts, strict=False):
        if _is_level(limb):
            sheet.write(at + side * (DOT_RADIUS + _label_radius(limb) + 1), text, color=ACCENT)
        else:
            sheet.write(at + side * (DOT_RADIUS + _CLEARANCE), text, side, color=ACCENT)
