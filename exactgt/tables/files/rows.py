"""What the readers of reference tables share: the notes above the header, and the rows below it."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from exactgt.formats.text.sources import Source
from exactgt.tables.reference import ABOUT, FORMAT_VERSION, ReferenceTable
from exactgt.tables.titles import VALUE, is_header, meaning

Row = tuple[int, list[str]]
"""A line's number, or 0 where there is none, and its cells."""

NO_HEADER = (
    "found no header; it names what the rows are (tree, partition, counts, m, copies or loci) "
    "and their values (probability, mean_time, mean_sites, or titles such as theta=0.5)"
)


def notes_in(lines: Iterable[str]) -> dict[str, str]:
    """The comments and list items of the form ``name: value`` or ``name = value``."""
    found = (re.fullmatch(r"[#%*-]+\s*(\w+)\s*[:=]\s*(\S.*)", line) for line in lines)
    return {note[1].lower(): note[2] for note in found if note}


def under_header(source: Source, notes: Mapping[str, str], rows: Iterable[Row]) -> ReferenceTable:
    """The table that starts at the first row of titles."""
    rest = iter(rows)
    header = next((cells for _, cells in rest if is_header(cells)), None)
    if header is None:
        check_version(source, notes)
        raise source.error(NO_HEADER)
    return assemble(source, notes, header, rest)


def assemble(
    source: Source, notes: Mapping[str, str], header: Sequence[str], rows: Iterable[Row]
) -> ReferenceTable:
    """A note that gives a parameter becomes a column. Columns that describe the table become ``about``."""
    names = [re.sub(r"[\s-]+", "_", title.lower()) for title in header]
    about = {name: notes[name] for name in ABOUT if name in notes}
    check_version(source, about)
    described = [(name, place) for place, name in enumerate(names) if name in ABOUT]
    kept = [place for place, name in enumerate(names) if name not in ABOUT]
    titles = [meaning(title) for title in header]
    taken = {"", VALUE}.union(*({name, *fixed} for name, fixed in titles))
    added = {name: note for name, note in notes.items() if meaning(name).name not in taken}
    needed = max((place + 1 for place in kept if titles[place].name), default=0)
    header, body, lines = list(header), [], []
    for line, cells in rows:
        if not any(cells) or cells == header or next(filter(None, cells)).lower() in ("total", "sum"):
            continue
        if len(cells) != len(header):
            if len(cells) < needed or any(cells[len(header) :]):
                cause = f"this row has {len(cells)} cells, but the header has {len(header)}"
                raise source.error(f"{cause}; the file is ragged or truncated", line)
            cells += [""] * (len(header) - len(cells))
        for name, place in described:
            if cells[place] and about.get(name) != cells[place]:
                check_version(source, {name: cells[place]})
                about.setdefault(name, cells[place])
        body.append((*[sys.intern(cells[place]) for place in kept], *added.values()))
        lines.append(line)
    if not body:
        raise source.error("the table has no rows")
    columns = (*(header[place] for place in kept), *added)
    return ReferenceTable(columns, body, about, source.name, lines if lines[0] else ())


def check_version(source: Source, about: Mapping[str, str]) -> None:
    version = re.sub(r"[.,]0*$", "", about.get("format_version", "1"))
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise source.error(
            f"this table has format version {version!r}, and this exactgt reads up to {FORMAT_VERSION}; "
            "upgrade exactgt"
        )
