"""The ages of a sample's sequences, from the dates in its metadata or from the file itself."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from exactgt.errors import InputError, listing, plural
from exactgt.formats.dates import DAY_FIRST, MONTH_FIRST, CalendarDate, DateReader
from exactgt.formats.metadata import Metadata
from exactgt.formats.samples.options import ReadOptions
from exactgt.genetree import AnyGenetree
from exactgt.genetree.ages import COALESCENT_UNITS, YEARS, SampleAges, tally
from exactgt.runtime.choices import choose
from exactgt.runtime.opening import input_error

if TYPE_CHECKING:
    from exactgt.alignment.sequences import Alignment

_IGNORED = "Ignored the dates, and treated the sequences as taken at one time (--ignore-dates)."
_DECIMALS = 9
"""Differences of dates are rounded to this many decimals of a year, which removes only floats' noise."""


@dataclass(frozen=True)
class NamedAges:
    """Ages wait under the sequences' names until the genetree is built."""

    ages: Mapping[str, float]
    copies: Mapping[str, int]
    unit: str
    latest_date: float | None = None

    def given_to(self, tree: AnyGenetree) -> AnyGenetree:
        """Date the tree, and the equally parsimonious trees that it carries."""
        names = tree.reference.names
        by_type = tuple(tally((self.ages[name], self.copies[name]) for name in own) for own in names)
        dated = tree.with_ages(SampleAges(by_type, self.unit, self.latest_date, self.ages))
        alternatives = tuple(map(self.given_to, tree.origin.alternatives))
        return dated.with_origin(replace(tree.origin, alternatives=alternatives))


def dated_sample(alignment: "Alignment", options: ReadOptions) -> "tuple[Alignment, NamedAges | None]":
    """The sequences that have an age, with those ages if they differ. Dates in the metadata come first."""
    metadata, latest = options.choice.metadata, None
    if metadata and metadata.date_column is not None and not options.ignore_dates:
        alignment, dates = _dates(alignment, metadata, metadata.date_column, options)
        latest = round(max(dates.values(), default=0), _DECIMALS)
        ages = {name: abs(round(latest - round(date, _DECIMALS), _DECIMALS)) for name, date in dates.items()}
        unit = YEARS
    else:
        ages = {name: alignment.ages[name] for name in alignment.names or ()} if alignment.ages else {}
        youngest = min(ages.values(), default=0)
        ages, unit = {name: age - youngest for name, age in ages.items()}, alignment.age_unit
        if metadata and metadata.date_column is not None:
            alignment = alignment.noting(_IGNORED)
    if len(set(ages.values())) < 2:
        return alignment, None
    copies: dict[str, int] = {}
    for name, count in zip(alignment.names or (), alignment.row_counts, strict=True):
        if copies.setdefault(name, int(count)) != count:
            raise InputError(f"several records are named {name!r}, so they cannot be dated; rename them")
    return alignment, NamedAges(ages, copies, unit, latest)


def with_chosen_ages(tree: AnyGenetree, options: ReadOptions) -> AnyGenetree:
    """Obey ``--ignore-dates`` and ``--time-scale``, and say in a note how the sample is dated."""
    if not (ages := tree.ages):
        return tree
    count, youngest, oldest = len(ages.totals), ages.totals[0][0], ages.totals[-1][0]
    if (latest := ages.latest_date) is None:
        note = f"The sequences have {count:,} ages, from {youngest:.6g} to {oldest:.6g} {ages.unit}."
    else:
        span = f"{latest - oldest:.2f} to {latest - youngest:.2f}"
        note = f"The sequences have {count:,} sampling dates, from {span}. Ages count back from {latest:.2f}."
    others = tree.origin.alternatives
    if options.ignore_dates:
        note, (tree, *changed) = _IGNORED, (each.with_ages(None) for each in (tree, *others))
    elif (scale := options.time_scale) is not None:
        if ages.unit == COALESCENT_UNITS:
            raise InputError(
                "--time-scale converts years or generations, but these ages are in coalescent units"
            )
        tree, *changed = (each.in_coalescent_units(scale) for each in (tree, *others))
        note += f" One coalescent unit is taken as {scale:g} {ages.unit}."
    else:
        changed = list(others)
    return tree.with_origin(
        replace(tree.origin, notes=(*tree.origin.notes, note), alternatives=tuple(changed))
    )


def _dates(
    alignment: "Alignment", metadata: Metadata, column: int, options: ReadOptions
) -> "tuple[Alignment, dict[str, float]]":
    """Each name's decimal year. If the dates differ, a sequence without one is left out."""
    order = options.date_order and choose("--date-order", options.date_order, (DAY_FIRST, MONTH_FIRST))
    reader = DateReader.of((row[column] for row in metadata.rows), order)
    dates: dict[str, CalendarDate] = {}
    undated: dict[int, str] = {}
    for row, own in enumerate(options.choice.metadata_rows(alignment)):
        text = metadata.value(own, column)
        try:
            date = reader.read(text)
        except InputError as error:
            raise input_error(metadata.name, str(error), metadata.lines[own[0]]) from None
        name = (alignment.names or ())[row]
        if date:
            dates[name] = date
        else:
            undated[row] = f"{name} ({text})" if text else name
    named = listing(list(dict.fromkeys(undated.values())), 12)
    if len({date.year for date in dates.values()}) < 2:
        note = f"No usable date is given for {named}, and all sequences were treated as taken at one time."
        return alignment.noting(note) if undated else alignment, {}
    if undated:
        note = f"Left out {plural(len(undated), 'sequence')} with no usable date: {named}."
        alignment = alignment.without(list(undated)).noting(f"{note} --ignore-dates keeps every sequence.")
    for span, count in Counter(date.known_to for date in dates.values() if date.known_to).items():
        alignment = alignment.noting(f"Only a {span} is given for {plural(count, 'date')}; took its middle.")
    return alignment, {name: date.year for name, date in dates.items()}
