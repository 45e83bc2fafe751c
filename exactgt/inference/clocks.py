"""The molecular clock of a sample whose ages are in years or generations: given, or left to a fit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from exactgt.arithmetic import as_parameter
from exactgt.coalescent.model import Model
from exactgt.coalescent.molecular_clock import MolecularClock
from exactgt.coalescent.ranges import Range
from exactgt.errors import InputError
from exactgt.genetree import AnyGenetree, Genetree
from exactgt.genetree.ages import COALESCENT_UNITS, tally

# No known genome changes this fast, in substitutions a site a year; RNA viruses reach about 0.01.
_FASTEST_CLOCK = 0.5
# The slowest rate that is searched leaves about this many events in the whole period of sampling. The
# likelihood there is that of sequences taken at one time, so an interval that reaches it includes 0.
_EVENTS_AT_THE_SLOWEST = 0.3


def positive(value: Any, name: str) -> float:
    if (number := float(as_parameter(value, name))) <= 0:
        raise InputError(f"{name} must be positive, not {number:g}")
    return number


def mean_length(trees: Sequence[AnyGenetree]) -> float | None:
    """The mean number of bases in a locus, if every locus has a known length. Loci share θ."""
    lengths = [tree.origin.length or 0 for tree in trees]
    return sum(lengths) / len(lengths) if all(lengths) else None


def given_clock(trees: Sequence[AnyGenetree], clock_rate: Any) -> MolecularClock:
    if (rate := positive(clock_rate, "the clock rate")) > _FASTEST_CLOCK:
        raise InputError(f"the clock rate counts substitutions a site a year, such as 1e-7, not {rate:g}")
    if not (length := mean_length(trees)):
        raise InputError(
            "years need the number of bases that were sequenced, and the file holds only variable sites; "
            "give --length (length= in exactgt.read)"
        )
    return MolecularClock(rate, length)


def needs_clock(trees: Sequence[AnyGenetree]) -> bool:
    return any(tree.ages and tree.ages.unit != COALESCENT_UNITS for tree in trees)


def require_dates(trees: Sequence[AnyGenetree], clock_rate: Any) -> None:
    if clock_rate is not None and not needs_clock(trees):
        raise InputError(
            "this takes a clock rate only for sequences with different calendar dates (--metadata); "
            "`ancestry --clock-rate` gives years for any sample"
        )


def clock_for(trees: Sequence[AnyGenetree], clock_rate: Any = None) -> MolecularClock | None:
    """The clock that a model of these loci needs. Without a rate, it is free."""
    if not needs_clock(trees):
        return None
    if clock_rate is not None:
        return given_clock(trees, clock_rate)
    length, sequences = mean_length(trees), sum(tree.n for tree in trees)
    # About this many mutations a year on each lineage are the fewest that the sample could show.
    unit = 1 / (_period(trees) * math.sqrt(sequences))
    return MolecularClock(None, length, Range(0.0, math.inf, "log", unit / (length or 1)))


def with_clock(model: Model, trees: Sequence[AnyGenetree], clock_rate: Any) -> Model:
    """A model whose parameters are all known, with the clock that these loci need."""
    if not needs_clock(trees) or (model.clock and clock_rate is None):
        return model
    if clock_rate is None:
        raise InputError(
            "a given theta needs --clock-rate too, to place the dates in the genealogy; "
            "or fit both, by leaving out --theta"
        )
    if not model.rate:
        raise InputError("with a clock rate, theta sets the length of a coalescent unit, so it cannot be 0")
    return replace(model, clock=given_clock(trees, clock_rate))


def searched_rates(trees: Sequence[AnyGenetree], clock: MolecularClock) -> Range:
    """At the fastest rate, one lineage would gain far more mutations than there are sites."""
    sequences, sites = sum(tree.n for tree in trees), sum(tree.sites for tree in trees)
    # Mergers outnumber the mutations when there are more sequences than sites.
    slowest, fastest = _EVENTS_AT_THE_SLOWEST / (sequences * (1 + sequences / sites)), 3 * sites + 30
    site_years = _period(trees) * (clock.length or 1)
    return Range(slowest / site_years, fastest / site_years, "log")


def guessed_rate(trees: Sequence[AnyGenetree], clock: MolecularClock) -> float:
    """The slope of the distance from the root against the date, or else a rate that the dates barely show."""
    products, squares = 0.0, 0.0
    for tree in trees:
        if tree.ages:
            rooted = tree if isinstance(tree, Genetree) else tree.canonical().reference
            assert rooted.ages
            by_type = zip(rooted.paths, rooted.ages.by_type, strict=True)
            depths, ages, counts = np.transpose([(len(path), *pair) for path, own in by_type for pair in own])
            ages -= np.average(ages, weights=counts)
            products, squares = products - counts @ (ages * depths), squares + counts @ ages**2
    return max(products / squares / (clock.length or 1), clock.span.unit)


def on_one_calendar(trees: Sequence[AnyGenetree]) -> list[AnyGenetree]:
    """Count the ages of all loci from the latest date of any, since they share one size history."""
    dated = [tree.ages for tree in trees if tree.ages]
    if len(units := sorted({ages.unit for ages in dated})) > 1:
        raise InputError(f"the loci give their ages in {' and in '.join(units)}; they need one unit")
    latest = max((ages.latest_date for ages in dated if ages.latest_date is not None), default=None)

    def shifted(tree: AnyGenetree) -> AnyGenetree:
        if not tree.ages or latest is None or tree.ages.latest_date in (None, latest):
            return tree
        shift = latest - (tree.ages.latest_date or 0)
        by_type = tuple(tally((age + shift, count) for age, count in own) for own in tree.ages.by_type)
        by_name = {name: age + shift for name, age in tree.ages.by_name.items()}
        return tree.with_ages(replace(tree.ages, by_type=by_type, by_name=by_name, latest_date=latest))

    return list(map(shifted, trees))


def _period(trees: Sequence[AnyGenetree]) -> float:
    return max(tree.ages.totals[-1][0] - tree.ages.totals[0][0] for tree in trees if tree.ages)
