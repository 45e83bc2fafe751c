"""The probability that GLASS is right, against the number of loci."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.errors import InputError
from exactgt.plot.canvas import finish, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from exactgt.glass.planning.results import Power

_MOST_MARKERS = 40


def plot_power(power: "Power", path: str | Path | None = None) -> "Figure":
    """Draw the simulated and exact probabilities between their bounds."""
    if not power.rows:
        raise InputError("there is nothing to draw; give the numbers of loci (--loci)")
    figure = new_figure(6.4, 4.8)
    axes, rows = figure.subplots(), power.rows
    loci, lower = [row.loci for row in rows], 6 if power.noise else 2
    curves: list[tuple[str, str, str, list[Any]]] = [
        ("exact", "C0", "-", [row.exact for row in rows]),
        ("upper bound (Proposition 4)", "0.5", ":", [row.bounds.upper_bound for row in rows]),
        ("inner-branch bound", "C2", "-.", [row.bounds.inner_branch_bound for row in rows]),
        (f"lower bound (Proposition {lower})", "C1", "--", [row.bounds.lower_bound for row in rows]),
    ]
    for label, colour, style, values in curves:
        if known := [
            (count, float(value)) for count, value in zip(loci, values, strict=True) if value is not None
        ]:
            marker = "_" if len(known) == 1 else ""
            axes.plot(
                *zip(*known, strict=True), style, color=colour, label=label, marker=marker, markersize=20
            )
    shown = rows[:: -(-len(rows) // _MOST_MARKERS)]
    axes.errorbar(
        [row.loci for row in shown],
        [row.simulated for row in shown],
        [2 * row.standard_error for row in shown],
        fmt="o",
        color="black",
        markersize=3,
        linewidth=1,
        label="simulated, ± 2 standard errors",
    )
    if power.loci_needed:
        axes.axhline(1 - power.loci_needed.epsilon, color="C3", linewidth=0.8, label="1 − ε")
    if len(loci) > 2 and loci[-1] > 8 * loci[len(loci) // 2]:
        axes.set_xscale("log")
    else:
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.set(xlabel="loci", ylabel="probability that GLASS is right", ylim=(-0.02, 1.02))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return finish(figure, path)
