"""Making and saving figures."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from exactgt.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf")
_DPI, _MOST_PIXELS = 300, 3e7


def new_figure(width: float = 6.4, height: float = 4.4) -> "Figure":
    from exactgt.plot.inline import InlineFigure

    return InlineFigure((width, height), dpi=130, layout="constrained")


def check_format(path: str | Path | None) -> None:
    """Call this before the work whose result is drawn."""
    if path is not None and Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a picture's name must end in {', '.join(FORMATS)}")


def finish(figure: "Figure", path: str | Path | None) -> "Figure":
    """Save the figure if a path is given, and return it."""
    if path is not None:
        check_format(path)
        figure.savefig(path, dpi=min(_DPI, math.sqrt(_MOST_PIXELS / figure.get_size_inches().prod())))
    return figure


def literal(text: object) -> str:
    """Users' text, escaped so that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")
