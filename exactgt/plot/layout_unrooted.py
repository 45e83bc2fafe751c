"""Unrooted genetrees. Each subtree, with its labels, keeps inside a wedge of its own, so nothing overlaps.

From the leaves inwards, the limbs around a vertex share out the angle there, and each is pushed outwards
until it fits its wedge. Edge lengths therefore mean nothing: the dots count the mutations.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactgt.genetree import Genetree, UnrootedGenetree
from exactgt.plot.layout import (
    ACCENT,
    DOT_RADIUS,
    MOST_LABELS,
    Sheet,
    disc_radii,
    names_by_vertex,
    site_texts,
    text_width,
    tip_texts,
)

_STRETCHES = np.geomspace(20, 2e5, 160) - 20
"""The extra lengths, in points, that a limb may take. They rise by 6% a step, which the eye does not see."""
_WIDEST_SIDE = 1.5
"""A limb spans just under a right angle to either side, so that its wedge is convex."""

# These sizes, in points, were chosen by eye. Wedges keep the clearance between them, and a gap lies between
# a disc and the nearest dot.
_LARGEST_DISC = 17.0
_WIDEST_LEVEL_LABEL = 14.0
_CLEARANCE = 2.0
_TEXT_RADIUS = 4.0
_GAP = 8.0


class _Outline(NamedTuple):
    """Discs whose convex hull covers part of the picture."""

    centres: np.ndarray
    radii: np.ndarray

    def angles(self, distances: np.ndarray) -> np.ndarray:
        """The angles that the discs span to the right and to the left, seen from x = −distance."""
        seen = self.centres + distances[:, None]
        spread = np.arcsin(np.minimum((self.radii + _CLEARANCE) / abs(seen), 1))
        return np.stack([(spread - np.angle(seen)).max(axis=1), (spread + np.angle(seen)).max(axis=1)], 1)


def _joined(parts: list[_Outline]) -> _Outline:
    return _Outline(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass
class _Limb:
    """A child with its edge, or else the hub's own name. In its own frame the hub is at x = −length."""

    child: int | None
    beyond: _Outline
    texts: list[str]
    dots: int = 0
    last_dot: float = 0.0
    first_dot: float = 0.0
    length: float = 0.0
    turn: complex = 1

    @cached_property
    def is_level(self) -> bool:
        """Short labels stay level. Longer ones stand at right angles to the edge, where they pack closer."""
        return self._widest <= _WIDEST_LEVEL_LABEL

    @cached_property
    def _widest(self) -> float:
        return max(map(text_width, self.texts), default=0.0)

    @cached_property
    def label_radius(self) -> float:
        return max(_TEXT_RADIUS, self._widest / 2 + 1) if self.is_level else _TEXT_RADIUS

    @cached_property
    def _packed(self) -> float:
        """The first dot's place when the dots are as close to the child as they can be."""
        spacing = 2 * self.label_radius + 1.5 if self.texts else 3 * DOT_RADIUS
        return self.last_dot - spacing * (self.dots - 1 if self.dots <= MOST_LABELS else 5)

    def _marks(self, *places: float) -> _Outline:
        """Dots at these places on the edge, each with room for the widest label to its left."""
        dots = _Outline(np.array(places, complex), np.full(len(places), DOT_RADIUS))
        away = DOT_RADIUS + (self.label_radius + 1 if self.is_level else self._widest)
        labels = _Outline(dots.centres + 1j * away, np.full(len(places), self.label_radius))
        return _joined([dots, labels]) if self.texts else dots

    def outline(self, first_dot: float) -> _Outline:
        return _joined([self.beyond, self._marks(first_dot, self.last_dot)]) if self.dots else self.beyond

    def options(self, hub_radius: float) -> tuple[np.ndarray, np.ndarray]:
        """Lengths, and the angles to the right and left that each needs."""
        lengths = hub_radius + (_GAP - self._packed if self.dots else 3) + _STRETCHES
        return lengths, self.outline(self._packed).angles(lengths)

    def place(self, length: float, direction: float, sides: np.ndarray, hub_radius: float) -> _Outline:
        """Spread the dots as far as the wedge allows, and return the outline in the hub's frame."""
        self.length, self.turn = length, np.exp(1j * direction)
        if self.dots:
            trials = np.linspace(hub_radius + _GAP, length + self._packed, 20)
            fits = (self._marks(0).angles(trials) <= sides).all(axis=1)
            nearest = trials[fits].min(initial=trials[-1]) - length
            inset = (self._packed - nearest) / (min(self.dots, MOST_LABELS) + 1)
            self.first_dot, self.last_dot = nearest + inset, self.last_dot - inset
        centres, radii = self.outline(self.first_dot)
        return _Outline((centres + length) * self.turn, radii)


class _Layout:
    def __init__(self, tree: Genetree, site_labels: bool, names: bool) -> None:
        self._tree, self._radii = tree, disc_radii(tree, _LARGEST_DISC)
        self._texts = [
            site_texts(tree, vertex) if site_labels or length > MOST_LABELS else []
            for vertex, length in enumerate(tree.lengths)
        ]
        self._names = tip_texts(tree, names)
        self._limbs: dict[int, list[_Limb]] = {}
        self._outlines: dict[int, _Outline] = {}
        for vertex in reversed(range(len(tree.parents))):
            self._arrange(vertex)

    def _limbs_of(self, vertex: int) -> list[_Limb]:
        """The limbs from right to left, with the largest straight on."""
        limbs = []
        for child in self._tree.children[vertex]:
            dots, last_dot = self._tree.lengths[child], -self._radii[child] - _GAP
            limbs.append(_Limb(child, self._outlines.pop(child), self._texts[child], dots, last_dot))
        if name := self._names.get(vertex):
            limbs.append(
                _Limb(None, _Outline(np.array([0j, text_width(name)]), np.full(2, _TEXT_RADIUS)), [name])
            )
        limbs.sort(key=lambda limb: len(limb.beyond.radii))
        return limbs[::2] + limbs[1::2][::-1]

    def _arrange(self, vertex: int) -> None:
        limbs, radius = self._limbs_of(vertex), self._radii[vertex]
        parts = [_Outline(np.zeros(1, complex), np.array([radius]))]
        if limbs:
            fan = np.pi if vertex else 2 * np.pi
            lengths, sides = _share([limb.options(radius) for limb in limbs], fan)
            sides += (fan - sides.sum()) / (2 * len(limbs) + 2 * bool(vertex))
            directions = np.cumsum(sides.sum(axis=1)) - sides[:, 1] - sides.sum() / 2
            for limb, length, direction, wedge in zip(limbs, lengths, directions, sides, strict=True):
                parts.append(limb.place(length, direction if len(limbs) > 1 else 0, wedge, radius))
        self._limbs[vertex], self._outlines[vertex] = limbs, _joined(parts)

    def sheet(self) -> Sheet:
        sheet, centres = Sheet(), self._outlines[0].centres
        longest_axis = np.angle(((centres - centres.mean()) ** 2).sum()) / 2
        pending = [(0, 0j, np.exp(-1j * longest_axis))]
        carriers = names_by_vertex(self._tree)
        for vertex, hub, heading in pending:
            sheet.haplotype(hub, self._tree.counts[vertex], self._radii[vertex], carriers.get(vertex, ()))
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


def _share(options: list[tuple[np.ndarray, np.ndarray]], fan: float) -> tuple[np.ndarray, np.ndarray]:
    """Choose a length and wedge for each limb, so that the wedges fit in the fan and the limbs stay short.

    Each limb minimises its squared length plus a price times its angle. Bisection finds the lowest price at
    which all fit.
    """
    lengths, sides = map(np.array, zip(*options, strict=True))
    limbs, wedges = np.arange(len(lengths)), sides.sum(axis=2)
    costs = np.where(sides.max(axis=2) <= _WIDEST_SIDE, lengths**2, np.inf)
    cheap, dear = 1e-3, 1e18
    for _ in range(20):
        price = np.sqrt(cheap * dear)
        fits = wedges[limbs, (costs + price * wedges).argmin(axis=1)].sum() <= fan
        cheap, dear = (cheap, price) if fits else (price, dear)
    chosen = (costs + dear * wedges).argmin(axis=1)
    return lengths[limbs, chosen], sides[limbs, chosen]


def _draw_mutations(sheet: Sheet, limb: _Limb, end: complex, along: complex) -> None:
    dots, side = end + along * np.linspace(limb.first_dot, limb.last_dot, limb.dots), 1j * along
    sheet.mutations += dots.tolist()
    for at, text in zip(dots if len(limb.texts) == limb.dots else [dots.mean()], limb.texts, strict=False):
        if limb.is_level:
            sheet.write(at + side * (DOT_RADIUS + limb.label_radius + 1), text, color=ACCENT)
        else:
            sheet.write(at + side * (DOT_RADIUS + _CLEARANCE), text, side, color=ACCENT)
