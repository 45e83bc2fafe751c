"""Likelihood surfaces and curves, after Figure 4 of Birkner and Blath (2008)."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from exactgt.plot.canvas import finish, new_axes
from exactgt.plot.likelihoods import (
    CURVE,
    IGNORED_FALL,
    MARK,
    draw_contours,
    mark_level,
    mark_maximum,
    model_title,
    smoothed,
    symbol,
    use_scale,
    values_text,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from exactgt.inference.surfaces.result import Surface

_SHOWN_FALL = 12


def surface_figure(surface: "Surface", path: str | Path | None = None, ax: "Axes | None" = None) -> "Figure":
    """Contours over the first two axes that vary, maximised over any others, or a curve if only one does."""
    axes, top = new_axes(ax, 6.4, 4.8), surface.maximum
    sides = {**surface.axes, "theta": surface.thetas}
    varying = [name for name, values in sides.items() if len(values) > 1] or ["theta"]
    shown, hidden = {name: sides[name] for name in varying[:2]}, varying[2:]
    shape = (*map(len, shown.values()), -1)
    logs, errors = surface.log_likelihood.reshape(shape), surface.standard_error.reshape(shape)
    logs, errors = logs.max(axis=-1), np.take_along_axis(errors, logs.argmax(axis=-1)[..., None], -1)[..., 0]
    if top["log_likelihood"] == -math.inf:
        axes.text(0.5, 0.5, "No point of this grid can produce the sample", ha="center")
    elif len(shown) == 2:
        _contours(axes, shown, logs - top["log_likelihood"], errors)
        mark_maximum(axes, *(top[name] for name in shown))
    else:
        _curve(axes, varying[0], sides[varying[0]], logs, errors)
        mark_maximum(axes, top[varying[0]], top["log_likelihood"], label="highest point")
        axes.legend(frameon=False, fontsize=9)
    over = f", maximised over {' and '.join(map(symbol, hidden))}" * bool(hidden)
    place = values_text({name: top[name] for name in sides})
    title = (
        f"Log-likelihood under {model_title(surface.model)}{over}\nHighest at {place} ({_methods(surface)})"
    )
    axes.set_title(title, fontsize=10)
    return finish(axes, path)


def _methods(surface: "Surface") -> str:
    names, errors = ", ".join(sorted(set(surface.method.flat))), np.nan_to_num(surface.standard_error)
    return names + (f"; errors up to {errors.max():.2g}" if errors.any() else "")


def _contours(axes: "Axes", sides: dict[str, np.ndarray], falls: np.ndarray, errors: np.ndarray) -> None:
    (across_name, across), (up_name, up) = sides.items()
    use_scale(axes, "x", across_name, across)
    use_scale(axes, "y", up_name, up)
    falls, fine = falls.clip(-IGNORED_FALL), []
    for dimension, (nodes, axis) in enumerate(((across, axes.xaxis), (up, axes.yaxis))):
        scale = axis.get_transform()
        scaled, falls = smoothed(scale.transform(nodes), falls, dimension)
        fine.append(scale.inverted().transform(scaled))
    draw_contours(axes, fine[0], fine[1], falls.T, _SHOWN_FALL)
    rows, columns = np.nonzero(np.isnan(errors))
    if len(rows):
        axes.plot(across[rows], up[columns], "x", color=MARK, label="unreliable")
        axes.legend()


def _curve(axes: "Axes", name: str, nodes: np.ndarray, heights: np.ndarray, errors: np.ndarray) -> None:
    nodes, heights, errors = (array[nodes.argsort()] for array in (nodes, heights, errors))
    use_scale(axes, "x", name, nodes)
    axes.plot(nodes, heights, ".-", color=CURVE, markersize=4)
    if np.nan_to_num(errors).any():
        axes.fill_between(
            nodes, heights - 2 * errors, heights + 2 * errors, alpha=0.3, label="± 2 standard errors"
        )
    if (doubtful := np.isnan(errors)).any():
        axes.plot(nodes[doubtful], heights[doubtful], "x", color=MARK, label="unreliable")
    top = heights.max()
    mark_level(axes, top, 0.95)
    bottom = max(axes.get_ylim()[0], top - 2 * _SHOWN_FALL)
    axes.set(ylabel="log-likelihood", ylim=(bottom, top + 0.06 * (top - bottom)))
