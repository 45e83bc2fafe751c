"""A species tree with its support, and the probability that GLASS fails against the number of loci."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactgt.errors import InputError, TooLargeError
from exactgt.plot.canvas import finish, literal, new_axes, new_panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from exactgt.glass import GlassTree, Power
    from exactgt.glass.inference.trust import SupportedTree

_MOST_MARKERS = 40
_MOST_SPECIES = 1000  # At this many, the figure is five metres tall.
_INCHES_FOR_A_SPECIES, _INCHES_FOR_A_LETTER, _INCHES_FOR_A_TREE = 0.22, 0.075, 3.8
_ROUNDING = 1e-13  # A smaller chance of failure is lost in the rounding of the chance of success.
_WEAK = "C3"


def plot_species_tree(result: "GlassTree", path: str | Path | None = None, *, ax: Any = None) -> "Figure":
    """Draw GLASS's tree with its support. Where it is doubtful, the internode tree stands beside it."""
    if len(result.species) > _MOST_SPECIES:
        raise TooLargeError(f"a picture holds up to {_MOST_SPECIES:,} species; save the Newick instead (-o)")
    count = bool(result.glass) + result.is_doubtful
    names = _INCHES_FOR_A_LETTER * (max(map(len, result.species)) + 1)
    height = 1.6 + _INCHES_FOR_A_SPECIES * max(len(result.species), 6)
    panels = new_panels(ax, 1, count, count * (_INCHES_FOR_A_TREE + names), height)
    if result.glass:
        glass = result.glass if result.rooted else result.glass.on(result.tree.centred(), rooted=False)
        _draw_tree(panels[0], glass, "GLASS" + ", in doubt" * result.is_doubtful, to_scale=True)
        unit = "substitutions per site" if result.distance else "time" if result.clock else "distance"
        panels[0].set_xlabel(unit)
    if result.is_doubtful:
        _draw_tree(panels[-1], result.internode, "Internode tree, not GLASS", to_scale=False)
    if result.clock:
        panels[0].xaxis.set_major_formatter(lambda place, _: f"{-place + 0:.3g}")
    return finish(panels[0], path)


def _draw_tree(axes: "Axes", supported: "SupportedTree", title: str, *, to_scale: bool) -> None:
    from matplotlib.collections import LineCollection

    tree = supported.tree
    across, down = np.zeros((2, len(tree.parents)))
    down[tree.leaf_order] = range(len(tree.names))
    for node in reversed(tree.preorder):
        if children := tree.children[node]:
            down[node] = (down[children[0]] + down[children[-1]]) / 2
            across[node] = across[children].min() - 1
    if to_scale:
        across = tree.depths.copy()
        if np.ptp(across[tree.leaf_order]) <= 1e-9 * across.max():
            across -= across.max()  # With a clock, the axis counts back from the leaves.
    corners = [
        [(across[up], down[up]), (across[up], down[node]), (across[node], down[node])]
        for node, up in enumerate(tree.parents)
        if up >= 0
    ]
    axes.add_collection(LineCollection(corners, colors="black", linewidths=1))
    low, high = across.min(), across.max()
    margin = 0.02 * (high - low or 1)
    leaves = tree.leaf_order
    axes.hlines(down[leaves], across[leaves], high + margin, colors="0.8", linewidths=0.6, linestyles=":")
    for node, share in supported.shares.items():
        axes.annotate(
            f"{100 * share:.0f}",
            (across[node], down[node]),
            xytext=(-2, 2),
            textcoords="offset points",
            ha="right",
            fontsize=7.5,
            color=_WEAK if 2 * share < 1 else "C0",
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.3, "alpha": 0.8},
        )
    axes.set(xlim=(low - 3 * margin, high + margin), ylim=(len(leaves) - 0.4, -0.8))
    axes.set_yticks(down[leaves], [literal(tree.names[leaf]) for leaf in leaves], fontsize=9)
    axes.tick_params(axis="y", length=0, labelleft=False, labelright=True)
    axes.locator_params(axis="x", nbins=5)
    axes.xaxis.set_visible(to_scale)
    axes.spines[["left", "right", "top", *(() if to_scale else ["bottom"])]].set_visible(False)
    untested = ",\nwhich cannot test the root" if supported.rooted else ""
    legend = f"\nNumbers: % of gene-tree quartets that agree{untested}" if supported.shares else ""
    axes.set_title(f"{title} ({'rooted' if supported.rooted else 'unrooted'}){legend}", fontsize=10)


def plot_power(power: "Power", path: str | Path | None = None, *, ax: "Axes | None" = None) -> "Figure":
    """Draw the probability of failure on a log scale, where the paper's exponential rates are straight."""
    if not power.rows:
        raise InputError("there is nothing to draw; give the numbers of loci (--loci)")
    axes, rows = new_axes(ax, 6.4, 5.4), power.rows
    loci, bounds = [row.loci for row in rows], [row.bounds for row in rows]
    proposition = 6 if power.noise else 3
    curves: list[tuple[str, str, str, list[Any]]] = [
        ("exact", "C0", "-", [row.exact for row in rows]),
        (f"at most, by Proposition {proposition}", "C1", "--", [b.proposition_6_bound for b in bounds]),
        ("at most, by the inner-branch bound", "C2", "-.", [b.inner_branch_bound for b in bounds]),
        ("at most, by section 7", "C4", "--", [b.section_7_bound for b in bounds]),
    ]
    lowest = 1.0
    for label, colour, style, values in curves:
        failures = {k: float(1 - value) for k, value in zip(loci, values, strict=True) if value is not None}
        if known := {k: chance for k, chance in failures.items() if power.digits or chance > _ROUNDING}:
            _draw_curve(axes, known, style, colour, label)
            lowest = min(lowest, *filter(None, known.values()))
    if constant := float(bounds[0].saturation_constant or 0):
        label = f"at least {constant:.2g}$^k$, by Proposition 4"
        _draw_curve(axes, {k: constant**k for k in loci}, ":", "0.4", label)
        lowest = max(min(lowest, constant ** loci[:3][-1]), lowest / 100)  # Leave room to see its slope.
    if shown := [row for row in rows[:: -(-len(rows) // _MOST_MARKERS)] if row.simulated < 1]:
        axes.errorbar(
            [row.loci for row in shown],
            [1 - row.simulated for row in shown],
            [2 * row.standard_error for row in shown],
            fmt="o",
            color="black",
            markersize=3,
            linewidth=1,
            label="simulated, ± 2 standard errors",
        )
    lowest = min(lowest, *(max(1 - row.simulated, 1 / power.replicates) for row in rows))
    if power.loci_needed:
        axes.axhline(power.loci_needed.epsilon, color=_WEAK, linewidth=0.8, label="ε")
        lowest = min(lowest, power.loci_needed.epsilon)
    if len(loci) > 2 and loci[-1] > 8 * loci[len(loci) // 2]:
        axes.set_xscale("log")
    else:
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    times = "noisy times" if power.noise else "true times"
    data = f"sequences of {power.sites:,} sites" if power.sites else times
    axes.set(xlabel="loci", ylabel="probability of a wrong tree", yscale="log", ylim=(lowest / 10, 1.3))
    axes.set_title(f"How often GLASS fails, given {data}", fontsize=11)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=2, frameon=False, fontsize=9)
    return finish(axes, path)


def _draw_curve(axes: "Axes", values: dict[int, float], style: str, colour: str, label: str) -> None:
    marker = "_" if len(values) == 1 else ""
    axes.plot(
        list(values), list(values.values()), style, color=colour, label=label, marker=marker, markersize=20
    )
