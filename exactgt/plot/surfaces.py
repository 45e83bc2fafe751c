"""Likelihood surfaces and curves, after Figure 4 of Birkner and Blath (2008)."""

import math
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from exactgt.plot.canvas import finish, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from exactgt.inference.fitting.result import Fit
    from exactgt.inference.surfaces.result import Surface

_CONFIDENCES = (0.99, 0.95, 0.5)
_SHOWN_FALL, _IGNORED_FALL = 12, 80
_SMOOTH_POINTS = 200
_SYMBOLS = {"alpha": "α", "psi": "ψ", "sweeps": "share of sweeps"}
_MARK = "#d6301d"


def surface_figure(surface: "Surface", path: str | Path | None = None) -> "Figure":
    """A surface with its highest point and joint confidence contours, or a curve with its 95% level."""
    figure, top = new_figure(6.4, 4.8), surface.maximum
    axes, height = figure.subplots(), top["log_likelihood"]
    if height == -math.inf:
        axes.text(0.5, 0.5, "No point of this grid can produce the sample", ha="center")
    elif min(surface.log_likelihood.shape) > 1:
        _contours(axes, surface, top[str(surface.parameter)], top["rate"], height, log_rates=False)
    elif len(surface.values) > 1:
        _curve(axes, surface.values, surface.log_likelihood[:, 0], surface.standard_error[:, 0])
        _mark_curve(axes, _symbol(surface), top[str(surface.parameter)], height, 0.95)
    else:
        _curve(axes, surface.thetas, surface.log_likelihood[0], surface.standard_error[0])
        _mark_curve(axes, "θ", top["theta"], height, 0.95)
    place = _place(surface, top.get(str(surface.parameter)), top["theta"])
    axes.set_title(f"{literal(surface.model)}: highest at {place}\n{_methods(surface)}", fontsize=10)
    return finish(figure, path)


def fit_figure(fit: "Fit", path: str | Path | None = None) -> "Figure":
    """The surface around a fit beside the profile of the family's parameter, or else the curve in θ."""
    name, surface = fit.parameter, fit.surface() if fit.parameter else fit.surface(33)
    value = fit.estimates[name].value if name else None
    figure, logs = new_figure(10.5 if name and fit.rate else 6.4, 4.8), surface.log_likelihood
    if name and value is not None:
        left, axes = figure.subplots(1, 2, width_ratios=(1.25, 1))
        _contours(left, surface, value, fit.rate, fit.log_likelihood, log_rates=True)
        ridge = _smoothed(np.log(surface.rates), logs.clip(fit.log_likelihood - _IGNORED_FALL), 1)[1].max(
            axis=1
        )
        axes.plot(*_smoothed(surface.values, ridge, 0))
        _mark_curve(axes, _symbol(surface), value, fit.log_likelihood, fit.confidence, fit.intervals[name])
        axes.set_ylabel("profile log-likelihood")
    else:
        axes, best = figure.subplots(), (logs.argmax(axis=0), np.arange(logs.shape[1]))
        _curve(axes, surface.thetas, logs[best], surface.standard_error[best])
        _mark_curve(axes, "θ", fit.theta, fit.log_likelihood, fit.confidence, fit.intervals["theta"])
    quality = fit.method if fit.reliable else "unreliable"
    ratio = (
        ""
        if fit.likelihood_ratio is None
        else f"\nlikelihood ratio against Kingman {fit.likelihood_ratio:.3g}"
    )
    test = "" if fit.p_value is None else f", bootstrap p = {fit.p_value:.2g}"
    title = f"{literal(surface.model)}: {_place(surface, value, fit.theta)} ({quality}){ratio}{test}"
    figure.suptitle(title, fontsize=11)
    return finish(figure, path)


def _symbol(surface: "Surface") -> str:
    return literal(_SYMBOLS.get(str(surface.parameter), surface.parameter))


def _place(surface: "Surface", value: float | None, theta: float) -> str:
    return (
        "" if value is None else f"{_symbol(surface)} = {value:.3g}, "
    ) + f"θ = {theta:.3g}, r = {theta / 2:.3g}"


def _methods(surface: "Surface") -> str:
    names, errors = ", ".join(sorted(set(surface.method.flat))), np.nan_to_num(surface.standard_error)
    return names + (f"; standard error up to {errors.max():.2g}" if errors.any() else "")


def _contours(
    axes: "Axes", surface: "Surface", value: float, rate: float, top: float, log_rates: bool
) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    falls = (surface.log_likelihood - top).clip(-_IGNORED_FALL)
    values, falls = _smoothed(surface.values, falls, 0)
    rates, falls = _smoothed(np.log(surface.rates) if log_rates else surface.rates, falls, 1)
    grid = values, np.exp(rates) if log_rates else rates, falls.T.clip(max=0)
    filled = axes.contourf(*grid, levels=np.arange(-_SHOWN_FALL, 1), cmap="Blues", extend="min", alpha=0.8)
    axes.figure.colorbar(filled, ax=axes, label=f"log-likelihood less its maximum, {top:.2f}")
    # With two parameters, twice the fall is χ² on two degrees of freedom, whose tail is exp(−fall).
    labels = {math.log1p(-confidence): f"{confidence:.0%}" for confidence in _CONFIDENCES}
    lines = axes.contour(*grid, levels=list(labels), colors="black", linewidths=0.9, linestyles="solid")
    axes.clabel(lines, fmt=labels, fontsize=8)
    axes.plot(value, rate, "*", color=_MARK, markeredgecolor="white", markersize=14, clip_on=False, zorder=5)
    rows, columns = np.nonzero(np.isnan(surface.standard_error))
    if len(rows):
        axes.plot(surface.values[rows], surface.rates[columns], "x", color=_MARK, label="unreliable")
        axes.legend()
    axes.set(xlabel=_symbol(surface), ylabel="mutation rate r = θ/2")
    if log_rates:
        axes.set_yscale("log")
        decades = math.log10(surface.rates.max() / surface.rates.min())
        ticks = (1,) if decades > 3 else (1, 2, 5) if decades > 1.2 else (1, 1.5, 2, 3, 5, 7)
        axes.yaxis.set_major_locator(
            LogLocator(subs=ticks if decades > 0.5 else np.arange(1, 10, 0.5).tolist())
        )
        axes.yaxis.set_major_formatter("{x:.3g}")
        axes.yaxis.set_minor_formatter(NullFormatter())


def _smoothed(nodes: np.ndarray, heights: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Akima's interpolant, which does not ring beside the cliff at Kingman's coalescent."""
    from scipy.interpolate import Akima1DInterpolator

    order, fine = nodes.argsort(), np.linspace(nodes.min(), nodes.max(), _SMOOTH_POINTS)
    nodes, heights = nodes[order], heights.take(order, axis)
    return (nodes, heights) if len(nodes) < 3 else (fine, Akima1DInterpolator(nodes, heights, axis)(fine))


def _curve(axes: "Axes", nodes: np.ndarray, heights: np.ndarray, errors: np.ndarray) -> None:
    nodes, heights, errors = (array[nodes.argsort()] for array in (nodes, heights, errors))
    axes.plot(nodes, heights, ".-", markersize=4)
    if np.nan_to_num(errors).any():
        axes.fill_between(
            nodes, heights - 2 * errors, heights + 2 * errors, alpha=0.3, label="± 2 standard errors"
        )
    if (doubtful := np.isnan(errors)).any():
        axes.plot(nodes[doubtful], heights[doubtful], "x", color=_MARK, label="unreliable")


def _mark_curve(
    axes: "Axes",
    name: str,
    at: float,
    top: float,
    confidence: float,
    interval: tuple[float, float] | None = None,
) -> None:
    level = top - NormalDist().inv_cdf((1 + confidence) / 2) ** 2 / 2
    axes.axhline(level, color="black", linewidth=0.9, linestyle="--", label=f"{100 * confidence:g}% level")
    if interval:
        axes.axvspan(*interval, alpha=0.12, label=f"{name} from {interval[0]:.3g} to {interval[1]:.3g}")
    axes.plot(at, top, "*", color=_MARK, markersize=12, label="maximum")
    bottom = max(axes.get_ylim()[0], top - 2 * _SHOWN_FALL)
    axes.set(xlabel=name, ylabel="log-likelihood", ylim=(bottom, top + 0.06 * (top - bottom)))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.legend(frameon=False, fontsize=9)
