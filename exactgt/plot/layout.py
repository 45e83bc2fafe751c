"""A sheet on which a genetree is laid out in printer's points. The figure grows to fit what is on it."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from exactgt.genetree import Genetree
from exactgt.plot.canvas import literal, new_axes, new_figure
from exactgt.plot.groups import GroupColours, Slices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, ACCENT, TINT, GREY = "#22272e", "#b5371f", "#d9e7f3", "#5c6670"
# All sizes are in points. They were chosen by eye, for a picture that is printed at its own size.
SMALL_FONT, COUNT_FONT, TITLE_FONT = 7.0, 8.0, 10.0
DOT_RADIUS = 2.3
LINE_HEIGHT = 9.0
MOST_LABELS = 12
"""An edge with more mutations shows their number instead of their labels."""

_LONGEST_TEXT = 28
"""A label or a list of names is cut to this many characters."""
_MARGIN = 9.0
_SWATCH_RADIUS, _LEGEND_GAP, _LEGEND_STEP = 4.0, 18.0, 12.0
_LARGEST_SIDE, _LARGEST_AREA = 200 * 72, 1500 * 72**2
"""A PDF page may be 200 inches long, and 1,500 square inches are about a square metre."""


class _Text(NamedTuple):
    at: complex
    text: str
    size: float
    angle: float
    style: dict[str, Any]


@dataclass
class Sheet:
    """The lines, discs and texts of a picture. Places are complex numbers, x + iy."""

    branches: list[list[complex]] = field(default_factory=list)
    guides: list[list[complex]] = field(default_factory=list)
    undated_forks: list[list[complex]] = field(default_factory=list)
    bands: list[list[complex]] = field(default_factory=list)
    mutations: list[complex] = field(default_factory=list)
    _discs: list[tuple[complex, float, str]] = field(default_factory=list)
    _pies: list[tuple[complex, float, Slices]] = field(default_factory=list)
    _haplotypes: list[tuple[complex, float, tuple[str, ...]]] = field(default_factory=list)
    _texts: list[_Text] = field(default_factory=list)
    _corners: list[complex] = field(default_factory=list)

    def haplotype(self, at: complex, count: int, radius: float, names: tuple[str, ...]) -> None:
        """Add a disc that holds the number of sequences. It is small and solid if there are none."""
        self._discs.append((at, radius, TINT if count else INK))
        self._corners += [at - radius * (1 + 1j), at + radius * (1 + 1j)]
        if count:
            self.write(at, str(count), size=COUNT_FONT, color=INK)
            self._haplotypes.append((at, radius, names))

    def sample(self, at: complex) -> None:
        """Add an open dot, which marks a time at which a haplotype was sampled."""
        self._discs.append((at, DOT_RADIUS, "white"))

    def colour(self, colours: GroupColours) -> None:
        """Divide each haplotype's disc among its groups, and put their legend to the right."""
        if not colours.legend:
            return
        self._discs = [disc for disc in self._discs if disc[2] != TINT]
        self._pies = [
            (at, radius, colours.slices[tuple(sorted(names))]) for at, radius, names in self._haplotypes
        ]
        corner = self.bounds()[1] + _LEGEND_GAP - 1j * _SWATCH_RADIUS
        for index, (colour, group, size) in enumerate(colours.legend):
            at = corner - 1j * _LEGEND_STEP * index
            self._pies.append((at, _SWATCH_RADIUS, [(colour, 1.0)]))
            self.write(
                at + 2 * _SWATCH_RADIUS, f"{shortened(group)} ({size:,})", 1, size=COUNT_FONT, color=INK
            )

    def write(
        self, at: complex, text: str, direction: complex = 0, *, size: float = SMALL_FONT, color: str = GREY
    ) -> None:
        """Add text that runs from here in a unit direction, never upside down. Without one it is centred."""
        backwards = direction.real < -1e-9
        reading = (-direction if backwards else direction) or 1
        align = "center" if not direction else "right" if backwards else "left"
        angle = math.degrees(math.atan2(reading.imag, reading.real))
        self._texts.append(_Text(at, text, size, angle, {"color": color, "ha": align}))
        half = text_width(text, size) / 2
        self._corners += [
            at + direction * half + reading * complex(x, y)
            for x in (-half, half)
            for y in (-size / 2, size / 2)
        ]

    def bounds(self) -> tuple[complex, complex]:
        places = self._corners + [place for line in self.branches + self.guides for place in line]
        xs, ys = [place.real for place in places], [place.imag for place in places]
        return complex(min(xs), min(ys)), complex(max(xs), max(ys))

    def draw(self, title: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the sheet at its own size, or smaller if that would be over a square metre; or fill ``ax``."""
        from matplotlib.collections import LineCollection

        low, high = self.bounds()
        for index, line in enumerate(reversed((title or "").splitlines())):
            at = complex((low + high).real / 2, high.imag + 14 + 1.3 * TITLE_FONT * index)
            self.write(at, _printable(line), size=TITLE_FONT, color=INK)
        low, high = self.bounds()
        low, high = low - _MARGIN * (1 + 1j), high + _MARGIN * (1 + 1j)
        width, height = _pair(high - low)
        if ax is None:
            scale = min(1, _LARGEST_SIDE / max(width, height), math.sqrt(_LARGEST_AREA / (width * height)))
            figure = new_figure(scale * width / 72, scale * height / 72)
            figure.set_layout_engine(None)
            axes = figure.add_axes((0, 0, 1, 1))
        else:
            axes = new_axes(ax)
            room = axes.get_window_extent()
            scale = min(room.width / width, room.height / height) * 72 / axes.figure.dpi
            axes.set_aspect("equal")
        axes.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag))
        axes.set_axis_off()
        strokes: list[tuple[list[list[complex]], float, dict[str, Any]]] = [
            (self.bands, 2 * DOT_RADIUS + 1, {"colors": ACCENT, "alpha": 0.2}),
            (self.guides, 0.5, {"colors": GREY}),
            (self.undated_forks, 0.7, {"colors": GREY, "linestyles": "dashed"}),
            (self.branches, 0.9, {"colors": INK, "capstyle": "round"}),
        ]
        for lines, weight, stroke in strokes:
            segments = [list(map(_pair, line)) for line in lines]
            axes.add_collection(LineCollection(segments, linewidths=scale * weight, zorder=1, **stroke))
        # The dots of a long edge run together, and one to a point is enough to draw them.
        dots = {(round(at.real), round(at.imag)): (at, DOT_RADIUS, ACCENT) for at in self.mutations}
        for discs, outline in (list(dots.values()), 0.0), (self._discs, 0.7):
            axes.scatter(
                [at.real for at, _, _ in discs],
                [at.imag for at, _, _ in discs],
                [(2 * scale * radius) ** 2 for _, radius, _ in discs],
                [color for _, _, color in discs],
                edgecolors=INK,
                linewidths=scale * outline,
            )
        _draw_pies(axes, self._pies, scale * 0.7)
        for at, text, size, angle, style in self._texts:
            placing: dict[str, Any] = {"va": "center_baseline", "rotation": angle, "rotation_mode": "anchor"}
            axes.text(at.real, at.imag, literal(text), size=scale * size, **placing, **style)
        return axes


def _draw_pies(axes: "Axes", pies: list[tuple[complex, float, Slices]], outline: float) -> None:
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import Circle, Patch, Wedge

    patches: list[Patch] = []
    for at, radius, slices in pies:
        start = 90.0
        for colour, share in slices:
            patches.append(Wedge(_pair(at), radius, start, start + 360 * share, fc=colour, lw=0))
            start += 360 * share
        patches.append(Circle(_pair(at), radius, fill=False, ec=INK, lw=outline))
    if patches:
        axes.add_collection(PatchCollection(patches, match_original=True, zorder=2))


def _pair(place: complex) -> tuple[float, float]:
    return place.real, place.imag


@lru_cache(4096)
def text_width(text: str, size: float = SMALL_FONT) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)[0]


def disc_radii(tree: Genetree, largest: float) -> list[float]:
    """Each vertex's radius: its area rises with the count, from the least that holds the digits."""
    least, most = 6.0, max(*tree.counts, 20)
    return [
        max(math.sqrt(least**2 + (largest**2 - least**2) * (count - 1) / (most - 1)), _fitting(count))
        if count
        else 1.2
        for count in tree.counts
    ]


def _fitting(count: int) -> float:
    return text_width(str(count), COUNT_FONT) / 2 + 2.2


def site_texts(tree: Genetree, vertex: int, room: int = MOST_LABELS) -> list[str]:
    """The labels of the mutations above a vertex, oldest first; or their number, if they lack room."""
    sites = tree.mutations[vertex]
    return [shortened(site) for site in sites] if len(sites) <= room else [f"{len(sites):,} sites"]


def names_by_vertex(tree: Genetree) -> dict[int, tuple[str, ...]]:
    return dict(zip(tree.types, tree.names, strict=False))


def tip_texts(tree: Genetree, with_names: bool) -> dict[int, str]:
    """What is written beside each haplotype: when it was sampled, if the sample is dated, and its names."""
    texts = _name_texts(tree) if with_names else {}
    for vertex in tree.types if tree.ages else ():
        texts[vertex] = f"{_sampling_times(tree, vertex)}  {texts.get(vertex, '')}".strip()
    return texts


def _sampling_times(tree: Genetree, vertex: int) -> str:
    """The first and last date of a haplotype, or else its least and greatest age."""
    (youngest, _), (oldest, _) = tree.counts_by_age[vertex][0], tree.counts_by_age[vertex][-1]
    if tree.ages and (latest := tree.ages.latest_date) is not None:
        return "–".join(dict.fromkeys(f"{latest - age:.1f}" for age in (oldest, youngest)))
    return "age " + "–".join(dict.fromkeys(f"{age:.3g}" for age in (youngest, oldest)))


def _name_texts(tree: Genetree) -> dict[int, str]:
    """For each vertex with named samples, as many names as fit on a short line, and how many are left."""
    texts = {}
    for vertex, names in names_by_vertex(tree).items():
        shown = [shortened(name) for name in names[:_LONGEST_TEXT]]
        while len(shown) > 1 and len(", ".join(shown)) > _LONGEST_TEXT:
            shown.pop()
        if shown:
            texts[vertex] = ", ".join(shown) + (f" +{left}" if (left := len(names) - len(shown)) else "")
    return texts


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def shortened(label: object) -> str:
    """One printable line. Long names lose their middle, since they tend to differ at the ends."""
    text, half = _printable(str(label)), _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[: half - 1]}…{text[-half:]}"
