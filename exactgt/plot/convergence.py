"""How estimators close in on the exact value."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import LogLocator

from exactgt.plot.canvas import finish, literal, new_panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from exactgt.validation.results import Validation


def convergence(validation: "Validation", path: str | Path | None = None, *, ax: Any = None) -> "Figure":
    """Each estimator's running mean beside the exact value, and its error against time.

    Error is drawn against the number of replicates if some estimator's times are unknown.
    """
    running, errors = new_panels(ax, 1, 2, 10, 4.4)
    exact_log = validation.log_likelihood
    timed = all(check.seconds for check in validation.estimators)
    lines = [running.axhline(1 if exact_log is None else exact_log, color="black", linewidth=1)]
    labels = ["exact"]
    for index, check in enumerate(validation.estimators):
        colour, counts = f"C{index}", np.arange(1, check.replicates + 1)
        shown = np.array([check.log_estimates, np.logaddexp.accumulate(check.log_estimates) - np.log(counts)])
        values, means = np.exp(shown) / (check.exact or 1) if exact_log is None else shown
        running.plot(counts, values, ".", color=colour, alpha=0.3, markersize=4)
        lines += running.plot(counts, means, colour)
        size = f", {check.samples:,} samples" if check.samples else ""
        labels.append(literal(f"{check.label}{size}: {check.verdict}"))

        effort = np.array([point.seconds if timed else point.replicates for point in check.convergence])
        error = np.array([point.error for point in check.convergence]).clip(np.finfo(float).eps)
        errors.plot(effort, error, "o-", color=colour, markersize=4)
        errors.plot(effort, error[0] * np.sqrt(effort[0] / effort), ":", color=colour)
    name = "estimate over exact value" if exact_log is None else "log-likelihood"
    running.set(xlabel="replicates", ylabel=name, title="Replicates and their running mean")
    running.ticklabel_format(axis="y", useOffset=False)
    errors.set(
        xscale="log",
        yscale="log",
        xlabel="seconds" if timed else "replicates averaged",
        ylabel=f"root mean square {'relative error' if exact_log is None else 'error of the log'}",
        title="Error (dotted: inverse square root)",
    )
    errors.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    errors.xaxis.set_major_formatter("{x:g}")
    errors.tick_params(axis="x", which="minor", labelbottom=False)
    errors.legend(lines, labels, frameon=False, fontsize="small", ncols=1 + len(lines) // 12)
    return finish(running, path)
