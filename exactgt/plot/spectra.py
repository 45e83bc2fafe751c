"""The observed site frequency spectrum against its expectation."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from exactgt.coalescent.counting.blocks import BlockCounting
from exactgt.coalescent.model import Model
from exactgt.coalescent.sizes import SizeOptions
from exactgt.errors import InputError, plural
from exactgt.genetree import AnyGenetree, as_loci
from exactgt.inference.families import ModelSpace
from exactgt.inference.fitting.fit import best_model
from exactgt.inference.fitting.goodness import spectrum_envelope
from exactgt.inference.fitting.result import Fit
from exactgt.inference.fitting.statistics import class_starts, is_folded, spectrum_of
from exactgt.plot.canvas import check_format, finish, literal, new_axes
from exactgt.plot.layout import GREY, TINT
from exactgt.plot.likelihoods import MODEL_STYLES, model_title, values_text
from exactgt.runtime.deadline import obeys_max_time

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DODGE = 0.5
"""The share of a bar's place across which the models' marks are spread."""


@obeys_max_time
def spectrum(
    tree: AnyGenetree | Iterable[AnyGenetree],
    model: Any = None,
    path: str | Path | None = None,
    *,
    theta: Any = None,
    rate: Any = None,
    title: str | None = None,
    random_seed: int = 0,
    ax: "Axes | None" = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> "Figure":
    """Draw the frequency spectrum of one tree or of several loci together, and what each model expects.

    It is folded if any tree is unrooted. A model with no mutation rate of its own, and no ``theta`` or
    ``rate``, is fitted first; a ``Fit`` may stand for a model. Whiskers span 95% of simulated samples.
    """
    check_format(path)
    trees = as_loci(tree)
    if max(locus.n for locus in trees) < 2:
        raise InputError("a frequency spectrum needs at least two sequences")
    listed = model if isinstance(model, list | tuple) else [model]
    templates = [
        Model.template(
            each.maximum.space.template if isinstance(each, Fit) else each, theta=theta, rate=rate, **sizes
        )
        for each in listed
    ]
    limits = {"max_memory": max_memory, "max_time": max_time}
    observed = spectrum_of(trees, folded := is_folded(trees))
    starts = class_starts(len(observed))

    axes, places = new_axes(ax, 6.4, 3.9), np.arange(len(starts))
    heights = np.add.reduceat(observed, starts)
    bars = axes.bar(places, heights, 0.8, color=TINT, ec=GREY, lw=0.6)
    legend: dict[Any, str] = {bars: "observed"}
    for index, (template, style) in enumerate(zip(templates, cycle(MODEL_STYLES), strict=False)):
        if isinstance(given := listed[index], Fit):
            one = given.fitted.replace(rate=template.rate)
        else:
            one = best_model(trees, template, random_seed, **limits) if template.rate is None else template
        expected = float(one.rate) * _summed_lengths(trees, one, folded, len(observed), limits)
        across = places + _DODGE * ((index + 0.5) / len(templates) - 0.5)
        (line,) = axes.plot(across, np.add.reduceat(expected, starts), ms=4, lw=0.8, **style)
        lows, highs = spectrum_envelope(trees, one, random_seed)
        axes.vlines(across, lows, highs, color=style["color"], lw=1.2, alpha=0.6)
        heights = np.maximum(heights, highs)
        name = model_title(ModelSpace.of(replace(template, rate=None)).name)
        values = values_text({each: float(one.values.get(each) or 0) for each in (*template.free, "theta")})
        legend[line] = f"{name}, {values}" + " (fitted)" * (template.rate is None)
    heading = "Lines are means; whiskers span 95% of simulations"
    axes.legend(
        legend.keys(),
        legend.values(),
        frameon=False,
        fontsize=9,
        title=heading,
        title_fontsize=8,
        loc="upper right",
    )
    # The legend lies over the right of the figure, and each of its lines takes a fourteenth of the height.
    below_legend = max(1 - (len(legend) + 1) / 14, 0.4)
    axes.set_ylim(top=max(axes.get_ylim()[1], heights[len(heights) // 3 :].max(initial=0) / below_legend))
    _label_axes(axes, starts, len(observed), folded)
    axes.set_title(
        f"Frequency spectrum of {_description(trees)}" if title is None else literal(title), size=10
    )
    return finish(axes, path)


def _summed_lengths(
    trees: Sequence[AnyGenetree], model: Model, folded: bool, classes: int, limits: dict[str, Any]
) -> np.ndarray:
    total = np.zeros(classes)
    for n, loci in Counter(tree.n for tree in trees if tree.n > 1).items():
        lengths = np.array(BlockCounting(n, model, **limits).branch_lengths(folded=folded), float)
        total[: len(lengths)] += loci * lengths
    return total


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
    loci = f"{len(trees):,} loci of " if len(trees) > 1 else ""
    sizes = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    sites = sum(tree.sites for tree in trees)
    return f"{loci}{sizes} sequences with {plural(sites, 'segregating site')}"
