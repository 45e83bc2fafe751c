"""What the readers of reference tables share: the text above the header, and the rows below it."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

from exactgt.formats.text.cells import NumberedCells
from exactgt.formats.text.sources import Source
from exactgt.tables.contents import TableContents
from exactgt.tables.files.captions import stated_in
from exactgt.tables.schemas import ABOUT, FORMAT_VERSION, SETTINGS
from exactgt.tables.titles import VALUE, is_header, meaning

NO_HEADER = (
    "found no header; one must name what the rows are (tree, partition, counts, m, copies or loci) "
    "and their values (probability, mean_time, mean_sites, or titles such as theta=0.5)"
)
_SAME_PARAMETER = {"rate": "theta", "alpha": "model", "psi": "model"}


def facts_and_caption(lines: Iterable[str]) -> tuple[dict[str, str], str]:
    """The comments and list items such as ``# theta: 1`` or ``- theta = 1``, and the rest of the text."""
    facts, prose = {}, []
    for line in lines:
        found = re.fullmatch(r"[#%*-]+\s*(\w+)\s*[:=]\s*(\S.*)", line)
        if found and (found[1].lower() in ABOUT or meaning(found[1]).name):
            facts[found[1].lower()] = found[2]
        else:
            prose += line.lstrip("#").split()
    return facts, " ".join(prose)


def under_headers(
    source: Source, facts: Mapping[str, str], caption: str, rows: Iterable[NumberedCells]
) -> TableContents:
    """The table that starts at the first row of titles. It may go on in panels with further columns."""
    panels: dict[tuple[str, ...], list[NumberedCells]] = {}
    panel: list[NumberedCells] = []
    for line, cells in rows:
        if not cells[-1][:1].isdecimal() and is_header(cells):
            panel = panels.setdefault(tuple(cells), [])
        else:
            panel.append((line, cells))
    if not panels:
        _check_version(source, facts)
        raise source.error(NO_HEADER)
    (header, body), *others = panels.items()
    for titles, more in others:
        shared = [(header.index(title), place) for place, title in enumerate(titles) if title in header]
        added = [place for place, title in enumerate(titles) if title not in header]
        if len(more) != len(body) or not all(
            (len(cells), len(further)) == (len(header), len(titles))
            and all(cells[first] == further[second] for first, second in shared)
            for (_, cells), (_, further) in zip(body, more, strict=True)
        ):
            cause = "a second table starts here, with other columns and rows; give each its own file"
            raise source.error(cause, more[0][0] if more else None)
        header += tuple(titles[place] for place in added)
        for (_, cells), (_, further) in zip(body, more, strict=True):
            cells += [further[place] for place in added]
    return assemble(source, facts, caption, header, body)


def assemble(
    source: Source,
    facts: Mapping[str, str],
    caption: str,
    header: Sequence[str],
    rows: Iterable[NumberedCells],
) -> TableContents:
    """A parameter in a comment or the caption becomes a column. Columns of facts become ``about``.

    Rows that come from no line of their own have the number 0.
    """
    names = [re.sub(r"[\s-]+", "_", title.lower()) for title in header]
    about = {name: facts[name] for name in ABOUT if name in facts}
    _check_version(source, about)
    described = [(name, place) for place, name in enumerate(names) if name in ABOUT]
    is_kept = [name not in ABOUT for name in names]
    titles = [meaning(title) for title in header]
    added = _stated_parameters(
        source, facts, caption, {name for title in titles for name in (title.name, *title.fixed)}
    )
    needed = max((place for place, title in enumerate(titles, 1) if title.name), default=0)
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
                _check_version(source, {name: cells[place]})
                about.setdefault(name, cells[place])
        body.append((*map(sys.intern, compress(cells, is_kept)), *added.values()))
        lines.append(line)
    if not body:
        raise source.error("the table has no rows")
    columns = (*compress(header, is_kept), *added)
    return TableContents(columns, body, about, source.name, lines if lines[0] else ())


def _stated_parameters(
    source: Source, facts: Mapping[str, str], caption: str, in_header: set[str]
) -> dict[str, str]:
    """What the comments and the caption give for every row, where the header does not give it."""
    taken = {"", VALUE, *in_header}
    stated = {name: fact for name, fact in facts.items() if meaning(name).name not in taken}
    commented = {meaning(name).name: fact for name, fact in stated.items()}
    known = taken | commented.keys()
    known |= {
        name
        for pair in _SAME_PARAMETER.items()
        for name, other in (pair, pair[::-1])
        if other in known and name != "model"
    }
    # A word such as "rooted" is a setting only in a table that has the rows for it.
    applies = {"rooted": "tree", "folded": "copies", "m": "n"}
    captioned = stated_in(caption)
    for name, values in captioned.items():
        if (
            name in SETTINGS
            and len(values) == 1
            and name in commented
            and {commented[name].lower()} != values
        ):
            raise source.error(f"{name} is {commented[name]} by a comment, but {min(values)} by the caption")
        if name in known or applies.get(name, name) not in known | captioned.keys():
            continue
        if len(values) > 1:
            raise source.error(
                f"the caption gives {name} as {' and as '.join(sorted(values))}; "
                f"say which holds in a comment or a column named {name}"
            )
        # A model in an author's own words is left to be given as an option.
        if name != "model" or " " not in min(values):
            stated[name] = min(values)
    return stated


def _check_version(source: Source, about: Mapping[str, str]) -> None:
    version = re.sub(r"[.,]0*$", "", about.get("format_version", "1"))
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise source.error(
            f"this table has format version {version!r}, and this exactgt reads up to {FORMAT_VERSION}; "
            "upgrade exactgt"
        )
