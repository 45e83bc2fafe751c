"""An ancestry as text. Unless all is asked for, it shows only what fits a screen."""

import math
from collections.abc import Mapping, Sequence

from exactgt.errors import listing
from exactgt.genetree import AnyGenetree, Label
from exactgt.genetree.ages import GENERATIONS, YEARS
from exactgt.inference.ancestry.quantities import Chance, Duration
from exactgt.inference.ancestry.roots import bases_by_column, root_places
from exactgt.inference.ancestry.sites import sites_by_edge
from exactgt.inference.fitting.notes import on_the_clock, on_the_search
from exactgt.inference.fitting.result import Fit
from exactgt.inference.symbols import date_text
from exactgt.report import EXACT, Block, Columns, interval_text, rounded_text

_SHOWN_EDGES, _SHOWN_ROOTS, _SHOWN_ALLELES = 5, 3, 4
_ALL = "--all lists the rest"


def notes_on_fit(fit: Fit) -> list[str]:
    names = " and ".join(fit.maximum.estimates)
    notes = [
        f"The ages include the uncertainty of {names}: they are averaged over the values that the data "
        f"allow, weighted by the likelihood. They assume the model {fit.family}."
    ]
    notes += [*on_the_clock(fit.maximum, fit.data.trees), *on_the_search(fit.maximum)]
    if any(high == math.inf for _, high in fit.intervals.values()):
        notes.append(
            "The data set no upper limit on growth, so ages in coalescent units say little. Ages in years "
            "do not share this weakness."
        )
    return notes


def latest_date(tree: AnyGenetree) -> float | None:
    return tree.ages.latest_date if tree.ages else None


def unit_name(tree: AnyGenetree, duration: Duration) -> str:
    """A clock gives generations in place of years if the sample's ages are in generations."""
    if not duration.years:
        return "coalescent units"
    return GENERATIONS if tree.ages and tree.ages.unit == GENERATIONS else YEARS


def duration_blocks(
    tree: AnyGenetree,
    totals: Mapping[str, Duration],
    mutations: Mapping[Label, Duration],
    caption: str,
    in_full: bool,
) -> list[Block]:
    """The sites of an edge have one age, so they share a row. Years replace units where there are any."""
    labels = tree.reference.labels
    edges = [[labels[site] for site in edge] for edge in sites_by_edge(tree)] if mutations else []
    edges.sort(key=lambda sites: -mutations[sites[0]].mean)
    shown = edges if in_full else edges[:_SHOWN_EDGES]
    named = dict(totals) | {_edge_name(sites, in_full): mutations[sites[0]] for sites in shown}
    rows = [(name, duration.years or duration) for name, duration in named.items()]
    tmrca, is_sampled = totals["tmrca"], any(each.method != EXACT for _, each in rows)
    header = [unit_name(tree, tmrca), "mean", "sd", "method"]
    header += ["95% interval (sampled)"] * bool(tmrca.interval) + [
        "Monte Carlo error of the mean"
    ] * is_sampled
    table = Columns(header, [[name, *_cells(each)][: len(header)] for name, each in rows], caption)
    in_units = f"In coalescent units, the mean tmrca is {_cells(tmrca)[0]}." * bool(tmrca.years)
    dated = {name: each.dates(latest_date(tree)) for name, each in named.items() if name != "tree length"}
    dates = [
        (name.replace("tmrca", "common ancestor").removeprefix("age of "), date_text(at.median, at.interval))
        for name, at in dated.items()
        if at
    ]
    calendar = Columns(("date", "median (95% interval)"), dates) if dates else None
    is_cut = len(shown) < len(edges)
    hint = f"These are the oldest of {len(labels):,} mutations; {_ALL}." * is_cut
    return [table, calendar, "\n".join(filter(None, [in_units, hint]))]


def _cells(duration: Duration) -> list[str]:
    """A sampled mean has about three good digits."""
    is_exact, error = duration.method == EXACT, duration.standard_error
    mean, sd = (f"{x:.7g}" if is_exact else rounded_text(x, 3) for x in (duration.mean, duration.sd))
    interval = interval_text(*duration.interval, digits=3) if duration.interval else ""
    doubt = "not reliable" if error is None else f"± {rounded_text(error, 2)}" * (not is_exact)
    return [mean, sd, duration.method, interval, doubt]


def _edge_name(sites: Sequence[Label], in_full: bool) -> str:
    named = len(sites) if in_full or len(sites) < 4 else 2
    return f"age of site{'s' * (len(sites) > 1)} {listing(sites, named)}"


def root_blocks(
    tree: AnyGenetree, roots: Mapping[Label, Chance], ancestral: Mapping[Label, Chance], in_full: bool
) -> list[Block]:
    places, bases = root_places(tree, roots), bases_by_column(tree, ancestral)
    root_rows = [
        (listing(place.roots, 1), place.chance.value.text(7), place.description)
        for place in places[: None if in_full else _SHOWN_ROOTS]
    ]
    doubtful = sorted(bases.items(), key=lambda item: item[1][1].probability)[:_SHOWN_ALLELES]
    shown = bases.items() if in_full else doubtful
    base_rows = [(site, base, chance.value.text(7)) for site, (base, chance) in shown]
    of_roots = (
        "The likeliest roots. In the drawing of 'exactgt show', 0 is the start, and any other root lies "
        "just past that mutation."
    )
    of_bases = f"The least certain sites; {_ALL}." * (len(base_rows) < len(bases))
    return [
        Columns(("root", "probability", "place"), root_rows, of_roots),
        Columns(("site", "ancestral allele", "probability"), base_rows, of_bases) if bases else None,
    ]
