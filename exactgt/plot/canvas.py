"""Making and saving figures."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.errors import InputError
from exactgt.runtime.files import written_whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf")
_DPI, _MOST_PIXELS = 300, 3e7
"""Journals ask for 300 dots an inch. A very large picture gets fewer, so that it takes at most 120 MB."""


def new_figure(width: float = 6.4, height: float = 4.4) -> "Figure":
    from exactgt.plot.inline import InlineFigure

    return InlineFigure((width, height), dpi=130, layout="constrained")


def new_axes(ax: "Axes | None", width: float = 6.4, height: float = 4.4) -> "Axes":
    """The user's axes, or else those of a new figure of this size in inches."""
    return new_panels(ax, 1, 1, width, height)[0]


def new_panels(ax: Any, rows: int, columns: int, width: float, height: float, **grid: Any) -> "list[Axes]":
    """Axes for each panel, row by row. ``grid`` holds keywords such as ``width_ratios``.

    ``ax`` is None for a new figure, or one axes for each panel, or one axes whose place the panels share.
    """
    import numpy as np
    from matplotlib.axes import Axes

    if ax is None:
        return list(new_figure(width, height).subplots(rows, columns, squeeze=False, gridspec_kw=grid).flat)
    given = list(np.ravel(ax))
    if all(isinstance(axes, Axes) for axes in given):
        if len(given) == rows * columns:
            return given
        if len(given) == 1 and (place := given[0].get_subplotspec()):
            given[0].remove()
            return list(place.subgridspec(rows, columns, **grid).subplots(squeeze=False).flat)
    raise InputError(f"ax must be one matplotlib subplot, or axes for each of the {rows * columns} panels")


def check_format(path: str | Path | None) -> None:
    """Call this before the work whose result is drawn."""
    if path is not None and Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a picture's name must end in {', '.join(FORMATS)}")


def finish(drawn: Any, path: str | Path | None) -> "Figure":
    """Return the whole figure that holds the axes or figure ``drawn``, and save it if a path is given."""
    figure = drawn.figure.figure  # Axes may lie in a subfigure, whose own figure is the whole one.
    if path is not None:
        check_format(path)
        dpi = min(_DPI, math.sqrt(_MOST_PIXELS / figure.get_size_inches().prod()))
        with written_whole(path, binary=True) as file:
            figure.savefig(file, format=Path(path).suffix.lower()[1:], dpi=dpi)
    return figure


def literal(text: object) -> str:
    """Users' text, escaped so that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")
