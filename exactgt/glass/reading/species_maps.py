"""Maps from alleles to species: two columns, a table with a header, ASTRAL's lists, or STEM's settings."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from exactgt.errors import InputError
from exactgt.formats.text.cells import find_separator, split_cells, table_lines
from exactgt.formats.text.saving import saved_text
from exactgt.formats.text.sources import excerpt
from exactgt.formats.trees.writing import newick_name
from exactgt.glass.names import unquoted
from exactgt.runtime.opening import input_error, open_text

SpeciesMap = Mapping[str, Any] | str | Path
Line = tuple[int, str]
Assignment = tuple[int, str, str]  # A line number, an allele and its species.

_LINES_ABOVE_A_TABLE = 20  # Titles and comments above a header take no more.
_SPECIES_TITLE = re.compile(r"(species|populations?|pop|groups?|sp)([ _.]?(name|id|label))?", re.IGNORECASE)
_ALLELE_TITLE = re.compile(
    r"(alleles?|individuals?|ind|samples?|specimens?|tips?|lea(f|ves)|genes?|sequences?|taxon|taxa|accessions?"
    r"|name|label|id)([ _.]?(name|id|label))?",
    re.IGNORECASE,
)
_SPECIES_LIST = re.compile(r"""\s*("[^"]*"|'[^']*'|[^:,;\t]+?)\s*:(.*)""")


class _MapLineError(ValueError):
    """A fault in a map. It takes a line number and a cause."""


class AlleleMap(NamedTuple):
    source: str
    species: dict[str, str]
    """The species of each allele."""
    file_rates: dict[str, float]
    """The relative rate of each file of gene trees, from STEM's settings."""


def as_allele_map(source: SpeciesMap | None) -> AlleleMap:
    """Take a file, the species of each allele, or the list of each species' alleles."""
    if source is not None and not isinstance(source, Mapping):
        return read_species_map(source)
    species: dict[str, str] = {}
    for key, value in (source or {}).items():
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        name = str(key if is_list else value)
        for allele in map(str, value if is_list else [key]):
            if species.setdefault(allele, name) != name:
                raise InputError(f"allele {allele} is given to two species, {species[allele]} and {name}")
    return AlleleMap("the species map", species, {})


def read_species_map(path: str | Path) -> AlleleMap:
    with open_text(path) as file:
        lines = list(table_lines(line.rstrip("\n") for line in file))
    species: dict[str, str] = {}
    uncommented = [line for line in lines if not line[1].lstrip().startswith("#")]
    try:
        file_rates = dict(map(_file_rate, _section(uncommented, "files") or ()))
        for number, allele, name in _entries(uncommented, lines[:_LINES_ABOVE_A_TABLE]):
            if not allele or not name:
                raise _MapLineError(
                    number, f"{allele or name} stands without {'a species' if allele else 'an allele'}"
                )
            if species.setdefault(allele, name) != name:
                raise _MapLineError(
                    number, f"allele {allele} is given to two species, {species[allele]} and {name}"
                )
    except _MapLineError as error:
        number, cause = error.args
        raise input_error(str(path), cause, number) from None
    if not species:
        raise InputError(f"{path}: the map names no alleles")
    return AlleleMap(str(path), species, file_rates)


def write_species_map(species: Mapping[str, str], path: str | Path) -> None:
    """Write a table with a header. Names are quoted as in Newick, so that none reads as a formula."""
    with saved_text(path) as file:
        rows = [("allele", "species"), *species.items()]
        csv.writer(file, lineterminator="\n").writerows(map(newick_name, row) for row in rows)


def _section(lines: list[Line], title: str) -> list[Line] | None:
    """The indented lines under a title of STEM's settings, if there is that title."""
    for place, (_, text) in enumerate(lines):
        if re.fullmatch(rf"{title}\s*:\s*(#.*)?", text, re.IGNORECASE):
            return list(takewhile(lambda line: line[1][0].isspace(), lines[place + 1 :]))
    return None


def _file_rate(line: Line) -> tuple[str, float]:
    name, _, rate = re.sub(r"\s#.*", "", line[1]).strip().removeprefix("- ").rpartition(":")
    try:
        return unquoted(name), float(unquoted(rate).replace(",", "."))
    except ValueError:
        raise _MapLineError(line[0], f"expected 'file: rate', but found {excerpt(line[1].strip())}") from None


def _entries(lines: list[Line], top: list[Line]) -> Iterator[Assignment]:
    """``lines`` lack the comments. ``top`` are the first lines with them, since a header may be one."""
    if (section := _section(lines, "species")) is not None:
        return _lists(section)
    for header, text in top:
        titles = _cells(text.lstrip("#"), separator := find_separator([text]))
        if columns := _titled_columns(titles):
            return _table([line for line in lines if line[0] > header], separator, columns, len(titles))
    if not lines or _SPECIES_LIST.match(lines[0][1]):
        return _lists(lines)
    rows = [(number, text.split()) for number, text in lines]
    if all(len(words) > 2 and words[1] == str(len(words) - 2) for _, words in rows):  # ASTRAL's other form.
        return ((number, allele, words[0]) for number, words in rows for allele in words[2:])
    return _table(lines, None, (0, 1), 2)


def _titled_columns(titles: list[str]) -> tuple[int, int] | None:
    """The columns of the alleles and of the species, if this is a header."""
    alleles, species = (
        [column for column, title in enumerate(titles) if pattern.fullmatch(title)]
        for pattern in (_ALLELE_TITLE, _SPECIES_TITLE)
    )
    species.sort(key=lambda column: not titles[column].lower().startswith("sp"))
    if len(titles) == 2 and len(alleles) == 2 and titles[1].lower() in ("taxon", "taxa"):
        return 0, 1
    if len(titles) == 2 and species and not alleles and titles[species[0]].lower() == "species":
        return 1 - species[0], species[0]
    return (alleles[0], species[0]) if alleles and species else None


def _cells(text: str, separator: str) -> list[str]:
    return list(map(unquoted, split_cells(text, separator)))


def _table(
    lines: list[Line], separator: str | None, columns: tuple[int, int], width: int
) -> Iterator[Assignment]:
    """Without a header's separator, each line has its own, and empty cells only pad it."""
    for number, text in lines:
        cells = _cells(text, separator or find_separator([text]))
        if separator is None or (separator == "\t" and len(cells) > width):
            cells = list(filter(None, cells))
        if len(cells) <= max(columns) or any(cells[width:]):
            raise _MapLineError(
                number, f"expected an allele and its species, but found {excerpt(text.strip())}"
            )
        yield number, cells[columns[0]], cells[columns[1]]


def _lists(lines: list[Line]) -> Iterator[Assignment]:
    """``species: a, b``. A list goes on over lines that are indented further."""
    species, indent = "", len(lines[0][1]) if lines else 0
    for number, line in lines:
        text, margin = re.sub(r"\s#.*", "", line), len(line) - len(line.lstrip())
        if found := _SPECIES_LIST.match(text):
            species, text, indent = unquoted(found[1]), found[2], margin
        elif not species or margin < indent or (margin == indent and not text.lstrip().startswith("- ")):
            raise _MapLineError(
                number, f"expected 'species: allele, allele', but found {excerpt(line.strip())}"
            )
        text = text.strip().removeprefix("- ").strip("[]")
        yield from ((number, allele, species) for allele in _cells(text, find_separator([text])) if allele)
