"""The observed site frequency spectrum against its expectation."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import cycle, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from exactgt.coalescent import Coalescent
from exactgt.coalescent.blocks import BlockCounting
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, Genetree, UnrootedGenetree, as_loci
from exactgt.plot.canvas import check_format, finish, literal, new_axes
from exactgt.plot.layout import ACCENT, GREY, TINT
from exactgt.runtime.deadline import obeys_max_time

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A spectrum with more classes than the first keeps a bar for each of the lowest few only. The rest share
# bars, each at least so many times as wide as the one before, and no more of them than can be labelled.
_MOST_SINGLE_CLASSES, _SINGLE_CLASSES, _WIDENING, _MOST_SHARED_BARS = 20, 5, 1.4, 9
_STYLES = ((ACCENT, "o"), ("#1f5fa8", "s"), ("#2c7d4f", "^"), ("#b07a00", "D"), ("#7a4fa3", "v"))


@obeys_max_time
def spectrum(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Model | Coalescent | str | Sequence[Model | Coalescent | str] | None = None,
    path: str | Path | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    title: str | None = None,
    ax: "Axes | None" = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> "Figure":
    """Draw the frequency spectrum of one tree or of several loci together, and what each model expects.

    It is folded if any tree is unrooted. A model with no mutation rate of its own, and no ``theta`` or
    ``rate``, takes Watterson's estimate, so that it expects as many sites as were seen.
    """
    check_format(path)
    trees = as_loci(tree)
    if max(locus.n for locus in trees) < 2:
        raise InputError("a frequency spectrum needs at least two sequences")
    listed = model if isinstance(model, list | tuple) else [model]
    models = [Model.template(each, theta=theta, rate=rate, **sizes) for each in listed]
    folded = any(isinstance(locus, UnrootedGenetree) for locus in trees)
    observed = observed_spectrum(trees, folded)
    starts = _class_starts(len(observed))
    limits = {"max_memory": max_memory, "max_time": max_time}
    expected = [_summed_lengths(trees, each, folded, len(observed), limits) for each in models]

    axes, places = new_axes(ax, 6.4, 3.9), np.arange(len(starts))
    bars = axes.bar(places, np.add.reduceat(observed, starts), 0.8, color=TINT, ec=GREY, lw=0.6)
    legend: dict[Any, str] = {bars: "observed"}
    for one, lengths, (color, marker) in zip(models, expected, cycle(_STYLES)):
        r = observed.sum() / lengths.sum() if one.rate is None else float(one.rate)
        (line,) = axes.plot(
            places, r * np.add.reduceat(lengths, starts), color=color, marker=marker, ms=4, lw=1
        )
        legend[line] = f"{literal(one.name)}, θ = {2 * r:.3g}" + (" (Watterson)" if one.rate is None else "")
    axes.legend(legend.keys(), legend.values(), frameon=False, fontsize=9)
    _label_axes(axes, starts, len(observed), folded)
    axes.set_title(_description(trees) if title is None else literal(title), size=10)
    return finish(axes, path)


def observed_spectrum(trees: Sequence[AnyGenetree], folded: bool) -> np.ndarray:
    """The number of sites whose derived allele, or if folded whose minor one, has 1, 2, ... copies."""
    largest = max(tree.n for tree in trees)
    sites = np.zeros(largest // 2 if folded else largest - 1, int)
    for tree in trees:
        rooted = tree if isinstance(tree, Genetree) else tree.reference
        for copies, length in zip(rooted.clade_sizes[1:], rooted.lengths[1:], strict=True):
            sites[(min(copies, tree.n - copies) if folded else copies) - 1] += length
    return sites


def _summed_lengths(
    trees: Sequence[AnyGenetree], model: Model, folded: bool, classes: int, limits: dict[str, Any]
) -> np.ndarray:
    total = np.zeros(classes)
    for n, loci in Counter(tree.n for tree in trees if tree.n > 1).items():
        lengths = np.array(BlockCounting(n, model, **limits).branch_lengths(folded=folded), float)
        total[: len(lengths)] += loci * lengths
    return total


def _class_starts(classes: int) -> list[int]:
    """Where each bar starts, from 0. In a long spectrum the sparse high frequencies share bars."""
    if classes <= _MOST_SINGLE_CLASSES:
        return list(range(classes))
    bars = min(_MOST_SHARED_BARS, round(np.log(classes / _SINGLE_CLASSES) / np.log(_WIDENING)))
    shared = np.geomspace(_SINGLE_CLASSES, classes, bars, endpoint=False).round().astype(int)
    return [*range(_SINGLE_CLASSES), *shared.tolist()]


def _label_axes(axes: Any, starts: list[int], classes: int, folded: bool) -> None:
    ticks = [
        f"{end}" if end == start + 1 else f"{start + 1}–{end}" for start, end in pairwise([*starts, classes])
    ]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if len(ticks) < classes else {}
    axes.set_xticks(range(len(ticks)), ticks, **slant)
    axes.tick_params(labelsize=8)
    axes.set_xlabel(f"Copies of the {'minor' if folded else 'derived'} allele")
    axes.set_ylabel("Sites")
    axes.set_ylim(0, max(1, axes.get_ylim()[1]))
    axes.locator_params("y", integer=True)
    axes.spines[["top", "right"]].set_visible(False)


def _description(trees: Sequence[AnyGenetree]) -> str:
    fewest, most = min(tree.n for tree in trees), max(tree.n for tree in trees)
    loci = f"{len(trees):,} loci, " if len(trees) > 1 else ""
    sizes = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    sites = sum(tree.sites for tree in trees)
    return f"{loci}{sizes} sequences, {sites:,} segregating site{'s' * (sites != 1)}"
