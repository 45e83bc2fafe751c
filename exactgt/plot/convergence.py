"""How estimators close in on the exact value."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.ticker import LogLocator

from exactgt.plot.canvas import finish, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from exactgt.validation.estimators import Validation


def convergence(validation: "Validation", path: str | Path | None = None) -> "Figure":
    """Each estimator's running mean beside the exact value, and its error against time.

    Error is drawn against the number of replicates if some estimator's times are unknown.
    """
    figure = new_figure(10, 4.4)
    running, errors = figure.subplots(1, 2)
    timed = all(check.seconds for check in validation.estimators)
    lines = [running.axhline(validation.log_likelihood, color="black", linewidth=1)]
    labels = ["exact"]
    for index, check in enumerate(validation.estimators):
        colour, counts = f"C{index}", np.arange(1, check.replicates + 1)
        running.plot(counts, check.log_estimates, ".", color=colour, alpha=0.3, markersize=4)
        lines += running.plot(counts, np.logaddexp.accumulate(check.log_estimates) - np.log(counts), colour)
        size = f", {check.samples:,} samples" if check.samples else ""
        labels.append(literal(f"{check.method}{size}: {check.verdict}"))

        effort = np.array([point.seconds if timed else point.replicates for point in check.convergence])
        error = np.array([point.error for point in check.convergence]).clip(np.finfo(float).eps)
        errors.plot(effort, error, "o-", color=colour, markersize=4)
        errors.plot(effort, error[0] * np.sqrt(effort[0] / effort), ":", color=colour)
    running.set(xlabel="replicates", ylabel="log-likelihood", title="Replicates and their running mean")
    running.ticklabel_format(axis="y", useOffset=False)
    errors.set(
        xscale="log",
        yscale="log",
        xlabel="seconds" if timed else "replicates averaged",
        ylabel="root mean square error of the log",
        title="Error (dotted: inverse square root)",
    )
    errors.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    errors.xaxis.set_major_formatter("{x:g}")
    errors.tick_params(axis="x", which="minor", labelbottom=False)
    figure.legend(lines, labels, loc="outside lower center", ncols=2, frameon=False)
    return finish(figure, path)
