"""The likelihood around a fit, always beside the fit of Kingman's coalescent."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.inference.fitting.axes import SEARCH_LIMIT
from exactgt.inference.fitting.profiles import RidgeGrid, ridge_grid, window
from exactgt.plot.canvas import finish, new_panels
from exactgt.plot.likelihoods import (
    CURVE,
    IGNORED_FALL,
    KINGMAN,
    SMOOTH_POINTS,
    draw_contours,
    mark_level,
    mark_maximum,
    model_title,
    smoothed,
    use_scale,
    values_text,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from exactgt.inference.fitting.result import Fit

_USUAL_DEPTH, _GREATEST_DEPTH = 7, 25
"""A profile is drawn this far down, or as far as the second to show Kingman's. Below that, an arrow does."""
_SHADED_DEPTH, _CROWDED = 6, 0.03
_KINGMAN_POINT: dict[str, Any] = {"color": KINGMAN, "mec": "white", "ms": 8, "clip_on": False, "zorder": 5}
_CURVE_POINTS, _PROFILE_POINTS = 12, 4


def fit_figure(fit: "Fit", path: str | Path | None = None, ax: Any = None) -> "Figure":
    """With one parameter besides θ, their contours and its profile. Otherwise each parameter's profile."""
    best = fit.maximum
    has_contours = len(best.space.ranges) == 1 and best.top is not None
    names = [*best.space.ranges, "theta"] if best.top else ["theta"]
    if ax is not None and np.size(ax) == 1:
        names = names[-1:]
    sizes = {1: (6.4, 4.4), 2: (10.0, 4.4)}.get(len(names), (3.7 * len(names), 4.0))
    panels = new_panels(
        ax, 1, len(names), *sizes, width_ratios=[1.2, 1][: len(names)] if has_contours else None
    )
    if has_contours:
        assert best.top
        grid = ridge_grid(best, fit.objective(), best.top)
        ridge = _contours(panels[0], fit, grid)
        for axes in panels[1:]:
            _profile(axes, fit, names[0], grid.values, ridge)
    else:
        for axes, name in zip(panels, names, strict=True):
            _profile(axes, fit, name, *_heights(fit, name))
    if ax is None and len(panels) > 1:
        panels[0].figure.suptitle(_caption(fit), fontsize=11)
    else:
        panels[0].set_title(_caption(fit), fontsize=10)
    return finish(panels[0], path)


def _caption(fit: "Fit") -> str:
    quality = "" if fit.reliable else " (unreliable)"
    first = f"{model_title(fit.family)} fits best at {values_text(fit.maximum.values)}{quality}"
    if SEARCH_LIMIT in fit.maximum.values.values():
        first = f"The likelihood of {model_title(fit.family)} still rises where the search ends{quality}"
    if fit.kingman is None:
        return first
    test = f", bootstrap p {fit.bootstrap.p_text}" if fit.bootstrap else ""
    return f"{first}\n2ΔlogL against {model_title(fit.kingman.family)} is {fit.likelihood_ratio:.3g}{test}"


def _heights(fit: "Fit", name: str) -> tuple[np.ndarray, np.ndarray]:
    if not fit.theta:
        surface = fit.surface(None if fit.parameter else _CURVE_POINTS)
        return surface.thetas, surface.log_likelihood.reshape(-1, len(surface.thetas)).max(axis=0)
    values = window(fit.maximum, fit.objective(), name, _PROFILE_POINTS if fit.parameter else _CURVE_POINTS)
    # The ends of the interval are points of the profile that are already known.
    ends = [end for end in fit.intervals[name] if values[0] < end < values[-1]]
    return np.append(values, ends), np.append(fit.profile(name, values), [fit.level] * len(ends))


def _kingman_at(fit: "Fit", name: str) -> float | None:
    """Where the fit of Kingman's coalescent lies on a parameter's axis, if it lies on it."""
    if fit.kingman is None or (name != "theta" and not fit.maximum.space.holds(fit.kingman.maximum.space)):
        return None
    objective = fit.objective()
    return (
        fit.kingman.theta
        if name == "theta"
        else objective.values(objective.place_of(fit.kingman.fitted))[name]
    )


def _contours(axes: "Axes", fit: "Fit", grid: RidgeGrid) -> np.ndarray:
    """Draw the contours, and return the highest log-likelihood in each row of the grid."""
    from scipy.interpolate import CubicSpline

    name, null = str(fit.parameter), fit.kingman
    null_value = _kingman_at(fit, name)
    use_scale(axes, "x", name, grid.values)
    use_scale(axes, "y", "theta", np.append(grid.thetas, null.theta if null else []))
    columns, fine = np.linspace(0, 1, grid.heights.shape[1]), np.linspace(0, 1, SMOOTH_POINTS)
    falls = CubicSpline(columns, (grid.heights - fit.log_likelihood).clip(-IGNORED_FALL), axis=1)(fine)
    log_thetas, scale = CubicSpline(columns, np.log(grid.thetas), axis=1)(fine), axes.xaxis.get_transform()
    scaled, smooth_falls = smoothed(scale.transform(grid.values), falls)
    thetas = np.exp(smoothed(scale.transform(grid.values), log_thetas)[1])
    values = np.broadcast_to(scale.inverted().transform(scaled)[:, None], thetas.shape)
    draw_contours(axes, values, thetas, smooth_falls, _SHADED_DEPTH)
    mark_maximum(axes, fit.maximum.values[name] or 0.0, fit.theta)
    if null and null_value is not None:
        _labelled_point(axes, null_value, null.theta, model_title(null.family))
    return falls.max(axis=1) + fit.log_likelihood


def _profile(axes: "Axes", fit: "Fit", name: str, values: np.ndarray, heights: np.ndarray) -> None:
    top, at, null_value = fit.log_likelihood, fit.maximum.values[name] or 0.0, _kingman_at(fit, name)
    use_scale(axes, "x", name, np.append(values, [] if null_value is None else null_value))
    scale, known = axes.xaxis.get_transform(), ~np.isnan(heights)
    # The maximum is a node too. Of two nodes that crowd each other, the later one is kept.
    scaled, peak = scale.transform(values), scale.transform(np.array([at]))
    for index, node in enumerate(scaled):
        known[index] &= abs(np.append(scaled[index + 1 :], peak) - node).min() > _CROWDED * np.ptp(scaled)
    scaled, smooth = smoothed(
        np.append(scaled[known], peak), np.append(heights[known], top).clip(top - IGNORED_FALL)
    )
    axes.plot(scale.inverted().transform(scaled), smooth.clip(max=top), color=CURVE)
    mark_maximum(axes, at, top)
    depth = _mark_kingman(axes, fit, null_value)
    mark_level(axes, top, fit.confidence, fit.intervals[name])
    axes.set(
        ylabel="profile log-likelihood" if fit.parameter else "log-likelihood",
        ylim=(top - depth, top + 0.3 * depth),
    )
    axes.legend(fontsize=9, loc="upper center", framealpha=0.9, edgecolor="none")


def _mark_kingman(axes: "Axes", fit: "Fit", value: float | None) -> float:
    """Mark the fit of Kingman's coalescent, and return how far down the axes must reach."""
    if fit.kingman is None:
        return _USUAL_DEPTH
    fall, name = fit.log_likelihood - fit.kingman.log_likelihood, model_title(fit.kingman.family)
    label = f"{name}: log-likelihood {abs(fall):.1f} {'lower' if fall >= 0 else 'higher'}"
    is_shown = -_USUAL_DEPTH / 4 < fall < _GREATEST_DEPTH
    depth = max(_USUAL_DEPTH, 1.08 * fall) if is_shown else _USUAL_DEPTH
    height = fit.log_likelihood - float(np.clip(fall, -depth / 4, depth))
    if value is None:
        axes.axhline(height, color=KINGMAN, linestyle=":" if is_shown else "none", label=label)
    else:
        axes.plot(value, height, "o" if is_shown else "v" if fall > 0 else "^", label=label, **_KINGMAN_POINT)
    return depth


def _labelled_point(axes: "Axes", across: float, up: float, label: str) -> None:
    """The label goes above the point, on the side that has more room."""
    axes.plot(across, up, "o", **_KINGMAN_POINT)
    at, *ends = axes.xaxis.get_transform().transform(np.array([across, *axes.get_xlim()]))
    side = -1 if at > np.mean(ends) else 1
    where: dict[str, Any] = {"textcoords": "offset points", "ha": "right" if side < 0 else "left"}
    backing = {"facecolor": "white", "alpha": 0.8, "pad": 1, "linewidth": 0}
    axes.annotate(label, (across, up), (5 * side, 8), size=9, bbox=backing, annotation_clip=False, **where)
