"""Pictures of genetrees, after Figures 2 and 5 of Birkner and Blath (2008)."""

import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactgt.errors import InputError, TooLargeError
from exactgt.genetree import AnyGenetree, Genetree, UnrootedGenetree, checked_tree
from exactgt.genetree.ages import COALESCENT_UNITS, YEARS
from exactgt.plot.canvas import check_format, finish
from exactgt.plot.groups import GroupColours
from exactgt.plot.layout import Sheet
from exactgt.plot.layout_rooted import even_heights, is_crowded, rooted_sheet, timed_heights
from exactgt.plot.layout_unrooted import unrooted_sheet
from exactgt.plot.time_axis import TimeAxis
from exactgt.runtime.choices import choose

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_HAPLOTYPES = 1000
_MAX_INLINE_HAPLOTYPES = 200


def genetree(
    tree: AnyGenetree,
    path: str | Path | None = None,
    *,
    site_labels: bool = True,
    names: bool = True,
    groups: bool = True,
    title: str | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw a rooted or unrooted genetree, and save it if ``path`` names a PNG, SVG or PDF file.

    Dots are mutations. Discs are haplotypes, and hold their multiplicities. They are coloured by the sample's
    groups, if it has any. The figure grows with the tree, so that its text keeps one size. With ``ax``, the
    picture is scaled to fit those axes instead.
    """
    _check(tree, path)
    if isinstance(tree, UnrootedGenetree):
        sheet = unrooted_sheet(tree, site_labels, names)
    else:
        sheet = rooted_sheet(tree, even_heights(tree), site_labels, names)
    if groups:
        sheet.colour(GroupColours.of(tree))
    return finish(sheet.draw(title, ax), path)


def timed_genetree(
    tree: Genetree,
    ages: Mapping[Any, float],
    tmrca: float,
    path: str | Path | None = None,
    *,
    intervals: Mapping[Any, tuple[float, float]] | None = None,
    unit: str | None = None,
    scale: str = "auto",
    site_labels: bool = True,
    names: bool = True,
    groups: bool = True,
    title: str | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw a rooted genetree on a time axis, with each site at its age and the root at ``tmrca``.

    Only the mutations and the root are to scale. A fork has no age, so it is dashed, and lies midway between
    the mutations around it. ``intervals`` are shaded: one for each site, and under the label 0 the root's.
    ``scale`` is "linear", "sqrt", or "auto", which takes the square root if young mutations would crowd.
    A dated tree's sequences are drawn at their ages, in whose unit the other times must be.
    """
    _check(tree, path)
    if isinstance(tree, UnrootedGenetree):
        raise InputError("a time axis needs a rooted tree; choose a root with tree.rooted_at(...)")
    if not 0 < tmrca < math.inf:
        raise InputError(f"the time to the common ancestor must be positive and finite, not {tmrca}")
    age_of = {str(site): float(age) for site, age in ages.items()}
    for site in map(str, tree.labels):
        if site not in age_of:
            raise InputError(f"site {site} has no age")
        if not 0 <= age_of[site] <= tmrca:
            raise InputError(f"the age of site {site} is {age_of[site]:g}, outside 0 to {tmrca:g}")
    if tree.ages and tree.ages.totals[-1][0] > tmrca:
        raise InputError(
            f"a sequence has the age {tree.ages.totals[-1][0]:g}, above the common ancestor's {tmrca:g}"
        )
    by_edge = [[age_of[str(site)] for site in edge] for edge in tree.mutations]
    scale = choose("time scale", scale, ("auto", "linear", "sqrt"))
    if scale == "auto":
        scale = "sqrt" if is_crowded(tree, timed_heights(tree, by_edge, tmrca, 1)) else "linear"
    power = 0.5 if scale == "sqrt" else 1
    heights = timed_heights(tree, by_edge, tmrca, power)
    axis, spans = TimeAxis(heights.forks[0], tmrca, power), {str(k): v for k, v in (intervals or {}).items()}
    spans_by_edge = [
        [spans[site] for site in map(str, edge or (0,)) if site in spans] for edge in tree.mutations
    ]
    bands = [[(axis.height(low), axis.height(high)) for low, high in edge] for edge in spans_by_edge]
    sheet = rooted_sheet(tree, heights, site_labels, names, bands)
    unit = unit or (tree.ages.unit if tree.ages else COALESCENT_UNITS)
    latest_date = tree.ages.latest_date if tree.ages and unit == YEARS else None
    axis.add_to(sheet, max([tmrca, *(high for _, high in spans.values())]), unit, latest_date)
    if groups:
        sheet.colour(GroupColours.of(tree))
    return finish(sheet.draw(title, ax), path)


def inline_png(tree: AnyGenetree) -> bytes:
    """The picture that Jupyter shows for a tree. A very large tree is only described, to keep cells quick."""
    if len(tree.multiplicities) <= _MAX_INLINE_HAPLOTYPES:
        figure = genetree(tree)
    else:
        sheet = Sheet()
        sheet.write(0, f"{tree!r}  Draw it with exactgt.plot.genetree.", size=9)
        figure = finish(sheet.draw(), None)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120)
    return buffer.getvalue()


def _check(tree: AnyGenetree, path: str | Path | None) -> None:
    check_format(path)
    if (haplotypes := len(checked_tree(tree, any_unit=True).multiplicities)) > MAX_HAPLOTYPES:
        raise TooLargeError(
            f"the tree has {haplotypes:,} haplotypes, and a picture holds at most {MAX_HAPLOTYPES:,}. "
            "Draw its frequency spectrum, or a part of the sample."
        )
