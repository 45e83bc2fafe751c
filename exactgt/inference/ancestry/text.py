"""An ancestry as text. Unless all is asked for, it shows only what fits a screen."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from exactgt.errors import listing
from exactgt.genetree import AnyGenetree, Label
from exactgt.genetree.ages import GENERATIONS, YEARS
from exactgt.inference.ancestry.quantities import Chance, Duration
from exactgt.inference.ancestry.sites import sites_by_edge
from exactgt.inference.fitting.notes import on_the_clock, on_the_search
from exactgt.inference.fitting.result import Fit
from exactgt.inference.symbols import date_text
from exactgt.report import Block, Columns, Value, interval_text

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


def years_name(tree: AnyGenetree) -> str:
    """A clock gives generations in place of years if the sample's ages are in generations."""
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
    in_years = totals["tmrca"].years is not None
    if in_years:
        rows.insert(1, ("tmrca, coalescent units", totals["tmrca"]))
    has_intervals = totals["tmrca"].interval is not None
    header = [years_name(tree) if in_years else "coalescent units", "mean", "sd", "method"]
    table = Columns(
        [*header, "95% interval (sampled)"] if has_intervals else header,
        [
            [name, each.mean_value.text(7), each.sd_value.text(7), each.method]
            + ([interval_text(*each.interval, digits=3)] if each.interval else [])
            for name, each in rows
        ],
        caption,
    )
    dated = {name: each.dates(latest_date(tree)) for name, each in named.items() if name != "tree length"}
    dates = [
        (name.replace("tmrca", "common ancestor").removeprefix("age of "), date_text(at.median, at.interval))
        for name, at in dated.items()
        if at
    ]
    calendar = Columns(("date", "median (95% interval)"), dates) if dates else None
    is_cut = len(shown) < len(edges)
    return [table, calendar, f"These are the oldest of {len(labels):,} mutations; {_ALL}." * is_cut]


def _edge_name(sites: Sequence[Label], in_full: bool) -> str:
    named = len(sites) if in_full or len(sites) < 4 else 2
    return f"age of site{'s' * (len(sites) > 1)} {listing(sites, named)}"


def root_blocks(
    roots: Sequence[Mapping[str, Any]], alleles: Mapping[Label, tuple[str, Chance]], in_full: bool
) -> list[Block]:
    likeliest = sorted(roots, key=lambda root: -root["probability"])[: None if in_full else _SHOWN_ROOTS]
    doubtful = sorted(alleles.items(), key=lambda item: item[1][1].probability)[:_SHOWN_ALLELES]
    root_rows = [
        (
            root["root"],
            listing(root["names"], 2) or (f"{root['count']:,} sampled" if root["count"] else "not sampled"),
            Value(root["probability"], root["standard_error"]).text(7),
        )
        for root in likeliest
    ]
    allele_rows = [
        (site, allele, chance.value.text(7))
        for site, (allele, chance) in (alleles.items() if in_full else doubtful)
    ]
    of_roots = (
        "The likeliest roots. In the drawing of 'exactgt show', 0 is the start, and any other root lies "
        "just past that mutation."
    )
    of_alleles = f"The least certain sites; {_ALL}." * (len(allele_rows) < len(alleles))
    return [
        Columns(("root", "sequences there", "probability"), root_rows, of_roots),
        Columns(("site", "ancestral allele", "probability"), allele_rows, of_alleles) if alleles else None,
    ]
