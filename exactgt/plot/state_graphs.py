"""The states of the recursion for a small sample, from the sample at the top down to one lineage."""

import statistics
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.arithmetic import value_text
from exactgt.errors import InputError, TooLargeError
from exactgt.plot.canvas import check_format, finish, literal, new_axes

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_STATES = 2000
_MOST_WRITTEN_STATES = 40  # A larger graph has dots for its states.
_MOST_WRITTEN_ARROWS = 30
_LONGEST_EXACT_LABEL = 16
_INCHES_A_SIGN, _INCHES_A_LINE = 0.075, 0.135
_EVENTS = {1: ("a mutation is lost", "C1"), 2: ("two lineages merge", "C0"), 3: ("three or more merge", "C2")}


def state_graph(graph: "nx.DiGraph", path: str | Path | None = None, *, ax: "Axes | None" = None) -> "Figure":
    """Draw what ``exactgt.state_graph`` returns, and save it if ``path`` names a PNG, SVG or PDF file.

    Each box holds a state's types and its p0, and in a small graph each arrow has its coefficient.
    """
    from matplotlib.lines import Line2D

    check_format(path)
    if "sample" not in getattr(graph, "graph", ()):
        raise InputError("give the graph that exactgt.state_graph(tree, theta=...) returns")
    if len(graph) > MAX_STATES:
        raise TooLargeError(f"a picture takes up to {MAX_STATES:,} states, and this graph has {len(graph):,}")
    places, breadth, depth = _places(graph)
    written = len(graph) <= _MOST_WRITTEN_STATES
    texts = {
        name: "\n".join([*name.partition(" #")[0].split(" | "), f"p0 = {_label(p0)}"]) if written else ""
        for name, p0 in graph.nodes(data="probability")
    }
    lines = [text.split("\n") for text in texts.values()]
    width = breadth * (0.2 + 0.6 * written + _INCHES_A_SIGN * max(len(line) for box in lines for line in box))
    step = 0.3 + 0.3 * written + _INCHES_A_LINE * max(map(len, lines))
    points = {name: complex(across * width, level * step) for name, (across, level) in places.items()}
    ax = new_axes(ax, max(width, 6), step * depth + 0.8)
    box = {"boxstyle": "round" if written else "circle", "facecolor": "white", "edgecolor": "0.3"}
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8 if written else 3, "bbox": box}
    boxes = {name: ax.text(*_xy(points[name]), literal(texts[name] or " "), **style) for name in graph}
    for later, earlier, event in graph.edges(data=True):
        colour, start, end = _EVENTS[min(event["size"], 3)][1], points[later], points[earlier]
        # An arrow that skips levels is bent outwards, to pass the boxes between its ends.
        bend = 0.6 * (event["size"] > 2) * (1 if (start + end).real <= width else -1)
        arrow = {
            "arrowstyle": "-|>",
            "color": colour,
            "linewidth": 0.8,
            "connectionstyle": f"arc3,rad={bend}",
        }
        ends = {"patchA": boxes[later].get_bbox_patch(), "patchB": boxes[earlier].get_bbox_patch()}
        ax.annotate("", _xy(end), _xy(start), arrowprops=arrow | ends, zorder=1)
        if graph.number_of_edges() <= _MOST_WRITTEN_ARROWS:
            middle = (start + end) / 2 - 0.5j * bend * (end - start)
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
            small: dict[str, Any] = style | {"color": colour, "size": 7, "bbox": backing}
            ax.text(*_xy(middle), _label(event["coefficient"]), **small)
    sizes = sorted({min(size, 3) for *_, size in graph.edges(data="size")})
    keys = [Line2D([], [], color=_EVENTS[size][1], label=_EVENTS[size][0]) for size in sizes]
    ax.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize=8)
    ax.set(xlim=(0, width), ylim=(0.5 * step, (depth + 0.5) * step), aspect="equal")
    ax.set_title(literal(f"The {len(graph):,} states under {graph.graph['model']}".replace("theta", "θ")))
    ax.set_axis_off()
    return finish(ax, path)


def _places(graph: "nx.DiGraph") -> tuple[dict[str, tuple[float, float]], int, int]:
    """The place of each state, the most states on one level, and the number of levels.

    A state's level is its complexity n + s. Within a level it stands near the states that lead to it.
    """
    levels = defaultdict(list)
    for name, tree in graph.nodes(data="tree"):
        levels[tree.complexity].append(name)
    places: dict[str, tuple[float, float]] = {}
    for level, names in sorted(levels.items(), reverse=True):
        names.sort(key=lambda name: statistics.fmean([places[later][0] for later in graph.pred[name]] or [0]))
        places |= {name: ((rank + 0.5) / len(names), level) for rank, name in enumerate(names)}
    return places, max(map(len, levels.values())), max(levels)


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _label(value: Any) -> str:
    """A short fraction or formula as it is, and any other number to three digits."""
    if getattr(value, "free_symbols", None):
        return (
            value_text(value)
            .replace("theta", "θ")
            .replace("alpha", "α")
            .replace("psi", "ψ")
            .replace("**", "^")
        )
    exact = isinstance(value, Fraction) and len(str(value)) <= _LONGEST_EXACT_LABEL
    return str(value) if exact else f"{float(value):.3g}"
