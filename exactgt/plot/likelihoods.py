"""The parts that pictures of likelihoods share: names, scales, contours and curves."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.inference.symbols import SYMBOLS
from exactgt.plot.canvas import literal
from exactgt.report import interval_text, rounded_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MARK, CURVE, KINGMAN = "#d6301d", "#1f5fa8", "#333333"
MODEL_STYLES: list[dict[str, Any]] = [
    {"color": color, "marker": marker}
    for color, marker in zip(("#555555", CURVE, MARK, "#7a4fa3", "#2c7d4f", "#b07a00"), "os^Dv*", strict=True)
]
IGNORED_FALL = 80
"""Heights are cut off this far below the top, so that a cliff does not bend the interpolation near it."""
SMOOTH_POINTS = 200
_CONFIDENCES = (0.99, 0.95, 0.5)
_WORDS = {"kingman": "Kingman", "beta": "Beta", "dirac": "Dirac", "eldon-wakeley": "Eldon–Wakeley"}


def symbol(name: str) -> str:
    return literal(SYMBOLS.get(name, name))


def values_text(values: Mapping[str, float | None]) -> str:
    return ", ".join(
        f"{symbol(name)} = {rounded_text(value, 3)}" for name, value in values.items() if value is not None
    )


def model_title(name: str) -> str:
    """A model's name as a caption has it.

    >>> model_title("beta+growth"), model_title("dirac:0.3")
    ('Beta with growth', 'Dirac:0.3')
    """
    word = name.replace(":", "+").partition("+")[0]
    return literal(_WORDS.get(word, word) + name.removeprefix(word).replace("+growth", " with growth"))


def use_scale(axes: "Axes", side: str, name: str, values: np.ndarray) -> None:
    """Label the x or the y side. θ and growth get a log scale if they span more than a factor of 8."""
    from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

    axis, low, high = getattr(axes, f"{side}axis"), float(np.min(values)), float(np.max(values))
    axis.set_label_text("growth rate g" if name == "growth" else symbol(name))
    if name.endswith("clock_rate"):  # Its small numbers would crowd the axis.
        axes.ticklabel_format(axis=side, scilimits=(-1, 3), useMathText=True)  # type: ignore[arg-type]
    if name == "growth" and high > 8 * max(low, 1):
        getattr(axes, f"set_{side}scale")("function", functions=(np.arcsinh, np.sinh))
    elif name == "theta" and high > 8 * low > 0:
        getattr(axes, f"set_{side}scale")("log")
    else:
        return
    axis.set_label_text(f"{axis.get_label_text()} (log scale{' past 1' * (name == 'growth')})")
    least = max(low, 1) if name == "growth" else low
    decades = math.log10(high / least)
    steps = (1,) if decades > 3 else (1, 3) if decades > 1.8 else (1, 2, 5)
    powers = range(math.floor(math.log10(least)), math.ceil(math.log10(high)) + 1, 1 + int(decades / 5.5))
    axis.set_major_locator(
        FixedLocator(
            [0] * (low == 0 and decades < 4) + [step * 10.0**power for power in powers for step in steps]
        )
    )
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(
        FuncFormatter(
            lambda value, _: (
                rounded_text(value, 3) if value < 1e4 or decades < 3 else f"$10^{{{math.log10(value):.0f}}}$"
            )
        )
    )


def smoothed(nodes: np.ndarray, heights: np.ndarray, axis: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Akima's interpolant, which does not ring beside the cliff at Kingman's coalescent."""
    from scipy.interpolate import Akima1DInterpolator

    order, fine = nodes.argsort(), np.linspace(nodes.min(), nodes.max(), SMOOTH_POINTS)
    nodes, heights = nodes[order], heights.take(order, axis)
    return (nodes, heights) if len(nodes) < 3 else (fine, Akima1DInterpolator(nodes, heights, axis)(fine))


def draw_contours(axes: "Axes", across: np.ndarray, up: np.ndarray, falls: np.ndarray, depth: int) -> None:
    """Shade the fall from the maximum as far as ``depth``, and outline the joint confidence regions."""
    grid = across, up, falls.clip(max=0)
    filled = axes.contourf(*grid, levels=np.arange(-depth, 1), cmap="Blues", alpha=0.8)
    axes.figure.colorbar(
        filled, ax=axes, label="log-likelihood less its maximum\n(lines bound joint regions)"
    )
    # With two parameters, twice the fall is χ² on two degrees of freedom, whose tail is exp(−fall).
    labels = {math.log1p(-confidence): f"{confidence:.0%}" for confidence in _CONFIDENCES}
    lines = axes.contour(*grid, levels=list(labels), colors="black", linewidths=0.9, linestyles="solid")
    axes.clabel(lines, fmt=labels, fontsize=8)


def mark_maximum(axes: "Axes", across: float, up: float, **style: Any) -> None:
    axes.plot(across, up, "*", color=MARK, mec="white", markersize=14, clip_on=False, zorder=6, **style)


def mark_level(
    axes: "Axes", top: float, confidence: float, interval: tuple[float, float] | None = None
) -> None:
    """Draw the level that ends an interval, and shade the interval as far as the axes reach."""
    level, label = top - NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / 2, f"{100 * confidence:g}%"
    axes.axhline(
        level, color="black", linewidth=0.8, linestyle="--", label=None if interval else f"{label} level"
    )
    if interval:
        left, right = axes.get_xlim()
        text = f"{label} interval: {interval_text(*interval, digits=3)}"
        axes.axvspan(
            max(interval[0], left), min(interval[1], right), color=CURVE, alpha=0.12, lw=0, label=text
        )
        axes.set_xlim(left, right)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
