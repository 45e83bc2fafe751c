"""Several models on several datasets, in one figure."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.inference.comparing.verdicts import CLEAR_LEAD
from exactgt.plot.canvas import finish, literal, new_panels
from exactgt.plot.likelihoods import MODEL_STYLES, model_title, use_scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from exactgt.inference.comparing.result import Comparison
    from exactgt.inference.fitting.result import Fit

_ROW_HEIGHT = 0.7
"""The share of a dataset's row that its models fill."""
_Entry = tuple["Fit", float, dict[str, Any]]
"""A fit, its height in the figure, and its model's style."""


def comparison_figure(comparison: "Comparison", path: str | Path | None = None, ax: Any = None) -> "Figure":
    """The first panel has each model's distance in AIC from the best. The others have the estimates."""
    parts, names = comparison.datasets, [*comparison.parameters[1:], "theta"]
    count = len(parts[0].fits)
    offsets = _ROW_HEIGHT * (np.arange(count) - (count - 1) / 2) / count
    styles = [MODEL_STYLES[index % len(MODEL_STYLES)] for index in range(count)]
    entries = [
        (fit, row + offset, style)
        for row, part in enumerate(parts)
        for fit, offset, style in zip(part.fits, offsets, styles, strict=True)
    ]
    panels = new_panels(ax, 1, 1 + len(names), 4.2 + 2.2 * len(names), 1.9 + 0.19 * count * len(parts))
    _distances(panels[0], entries, [fit.aic - part.best.aic for part in parts for fit in part.fits])
    for axes, name in zip(panels[1:], names, strict=True):
        _estimates(axes, name, [entry for entry in entries if entry[0].maximum.values.get(name) is not None])
    for axes in panels:
        axes.set(yticks=[], ylim=(len(parts) - 0.5, -0.5))
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(labelsize=9, left=False)
        for row in range(0, len(parts), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="black", alpha=0.04, lw=0)
    panels[0].set_yticks(
        range(len(parts)), [f"{literal(part.name)}\nverdict: {part.verdict.supports}" for part in parts]
    )
    handles, labels = panels[0].lines[:count], [model_title(fit.family) for fit in parts[0].fits]
    if ax is None:
        panels[0].figure.legend(
            handles, labels, loc="outside lower center", ncols=min(count, 4), frameon=False
        )
        confidence = f"{100 * parts[0].best.confidence:g}%"
        panels[0].figure.suptitle(
            f"Support for each model, and its estimates with {confidence} intervals", size=11
        )
    else:
        panels[0].legend(handles, labels, fontsize=8)
    return finish(panels[0], path)


def _distances(axes: "Axes", entries: list[_Entry], distances: list[float]) -> None:
    for (fit, height, style), distance in zip(entries, distances, strict=True):
        axes.plot(distance, height, ls="none", ms=6, mfc=None if fit.reliable else "white", **style)
    axes.axvline(CLEAR_LEAD, color="black", linewidth=0.8, linestyle="--")
    axes.set_xlabel(f"ΔAIC (beyond {CLEAR_LEAD:g}, clearly worse)")
    if max(distances) > 10 * CLEAR_LEAD:
        axes.set_xscale("symlog", linthresh=CLEAR_LEAD)
        axes.set_xticks([0, CLEAR_LEAD, *10.0 ** np.arange(1, math.log10(max(distances)))])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlim(-0.5, 1.3 * max(distances))
        axes.set_xlabel(f"ΔAIC (beyond {CLEAR_LEAD:g}, clearly worse;\nlog scale past {CLEAR_LEAD:g})")


def _estimates(axes: "Axes", name: str, entries: list[_Entry]) -> None:
    """An open interval runs to the edge, and ends in an arrow."""
    ends = [end for fit, _, _ in entries for end in (fit.maximum.values[name] or 0.0, *fit.intervals[name])]
    finite = [end for end in ends if end < math.inf] or [0.0]
    edge = max(finite) if len(finite) == len(ends) else 4 * max(*finite, 5)
    use_scale(axes, "x", name, np.array([*finite, edge]))
    for fit, height, style in entries:
        low, high = fit.intervals[name]
        axes.plot([low, min(high, edge)], [height, height], color=style["color"], linewidth=1.3)
        axes.plot(fit.maximum.values[name] or 0.0, height, ms=5, **style)
        if high == math.inf:
            axes.plot(edge, height, ">", color=style["color"], ms=4, mfc="white")
