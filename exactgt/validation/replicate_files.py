"""Replicate estimates from a CSV file, as scripts, R and spreadsheets write it."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from exactgt.errors import InputError
from exactgt.formats.text.cells import find_separator, split_cells, table_lines
from exactgt.formats.text.sources import Source
from exactgt.validation.replicates import GivenEstimate, Replicates, evident_scale, spectrum_places

_NUMBER = re.compile(r"[+-]?((\d+(\.\d*|,\d+)?|\.\d+)(e[+-]?\d{1,5})?|inf|infinity)", re.ASCII)
_MISSING = re.compile(r"|-|#?n/?a|nan|none|null")
_LIKE_A_VALUE = re.compile(r"[+-]?[.,]?\d\S*|-?inf|#?n/?a|nan", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?(mean|average|total|sum|median|sd|std|stdev|exact):?")
# The words in its name say what a column holds. The first role that fits counts.
_ROLES = {
    "other": r"\b(exact|true|truth|reference|expected|lower|upper|ci|var|variance|bias|ess|effective)\b",
    "error": r"\b(se|s e|sem|mcse|sd|std|stderr|stdev|stddev|err|errors?|standarderror|sigma|cv)\b",
    "seconds": r"\b(seconds|secs?)\b|^(cpu |run |wall )?(time|elapsed|runtime)( s)?$",
    "method": r"^(method|estimator|sampler|proposal|program)$",
    "case": r"^case( name)?$",
    "samples": r"^(n |num )?(samples|histories|particles|draws)$",
    "estimate": r"lik|prob|estimat|\b(est|value|mean|p|p0|phat|l|n?ll|(log|log10|ln)(p|p0|l|z)?)\b",
}
# A file may hold several quantities. These words mark the column of each.
_QUANTITY_WORDS = {
    "tmrca": r"\b(t ?mrca|height)\b|^time$",
    "tree-length": r"\blength\b",
    "age": r"\bage\b|^time$",
    "glass": r"\b(success|correct|right)",
}
_SCALES = {
    "minus-log": r"\bnll\b|\b(neg|negative|minus) ?(log|ln|ll)",
    "log10": r"log ?10",
    "log": r"\b(log|ln|ll\b)",
}


class _FileRow(NamedTuple):
    line: int
    cells: list[str]
    commented: bool

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.lower()))


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"^-", "minus ", name))
    return " ".join(re.findall(r"[a-z0-9]+", spaced.lower()))


def _role(name: str) -> str | None:
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, _words(name))), None)


def _rows(path: Path, *, maybe_one_column: bool = True) -> list[_FileRow]:
    source = Source.open(path)
    lines = list(table_lines(line.replace("−", "-") for line in source.lines)) if source.data.strip() else []
    has_digit = re.compile(r"\d").search
    numeric = [line for _, line in lines if has_digit(line) and line[0] != "#"]
    # Under a header such as run,success, the line 2,1 is two cells and not a number with a decimal comma.
    titles = [line for _, line in lines if line[0] != "#" and not has_digit(line)]
    maybe_one_column &= not any(re.search(r'[\w"],[\w"]', line) for line in titles)
    separator = find_separator(numeric, maybe_one_column=maybe_one_column)
    if separator == " " and 2 * sum(len(line.split()) > 1 for line in numeric) <= len(numeric):
        separator = "\t"  # There is one column, whose title may hold spaces.
    return [
        _FileRow(number, split_cells(line.lstrip("# "), separator), line[0] == "#") for number, line in lines
    ]


def _holds_values(row: _FileRow) -> bool:
    """Whether a cell is a number, even a mistyped or missing one. pandas heads a nameless column with 0."""
    return any(map(_LIKE_A_VALUE.fullmatch, row.cells)) and not row.commented and row.cells[:2] != ["", "0"]


def _header_and_body(rows: list[_FileRow]) -> tuple[list[str], list[_FileRow]]:
    """Drop titles and comments. The header, if there is one, is a row of names just above values."""
    widths = [len(row.cells) for row in reversed(rows) if _holds_values(row)]
    if not widths:
        return [], []
    width = statistics.mode(widths)
    headers = []
    for row, below in itertools.pairwise(rows):
        if _holds_values(row):
            if all(_is_number(cell) for cell in row.cells if cell):
                break
        elif _holds_values(below):
            # R gives no name to the column of row numbers.
            unnamed = len(row.cells) == width - 1 and below.cells[0] == "1" and all(map(_role, row.cells))
            if len(row.cells) + unnamed >= width:
                headers.append(row._replace(cells=[""] * unnamed + row.cells))
    first = next(row for row in rows if _holds_values(row) and len(row.cells) == width)
    header = max(
        headers,
        key=lambda row: sum(_role(cell) is not None for cell in row.cells),
        default=_FileRow(first.line - 1, [], False),
    )
    body = [row for row in rows if row.line > header.line and not row.commented]
    return header.cells, [row for row in body if row.cells != header.cells]


def _columns(
    path: Path, header: list[str], body: list[_FileRow], column: str | None, quantity: str
) -> dict[str | None, int]:
    """The column of each role.

    The estimates are in the column that the user names, or whose title names the quantity or an estimate.
    Failing those, they are the only untitled numbers that are not whole, or the first of two such columns.
    """
    roles = [_role(name) for name in header]
    found = {role: roles.index(role) for role in roles}
    marked = [
        index
        for index, name in enumerate(header)
        if quantity
        and roles[index] not in ("other", "error")
        and re.search(_QUANTITY_WORDS[quantity], _words(name))
    ]
    if column is not None:
        choices = [index for index, name in enumerate(header) if _words(name) == _words(column)]
    elif marked:
        choices = [index for index in marked if roles[index] != "seconds"] or marked
    elif quantity and len(body[0].cells) == 1:
        choices = [0]
    elif "estimate" in found:
        choices = [index for index, role in enumerate(roles) if role == "estimate"]
        choices = [index for index in choices if _named_scale(header[index])] or choices
    else:
        choices = [
            index
            for index in range(len(body[0].cells))
            if not any(roles[index : index + 1])
            and any(_is_number(row.cell(index)) and not row.cell(index).isdecimal() for row in body)
        ]
        if not header and len(choices) == 2:
            found["error"] = choices.pop()
    if len(choices) != 1:
        advice = (
            f"name one of {', '.join(filter(None, header))} (--column)"
            if header
            else "add a header such as log_likelihood,standard_error"
        )
        raise InputError(f"{path}: cannot tell which column holds the estimates; {advice}")
    if roles.count("error") > 1:
        names = " and ".join(name for name in header if _role(name) == "error")
        raise InputError(f"{path}: {names} could each be the standard error; keep one")
    return {role: index for role, index in found.items() if index != choices[0]} | {"estimate": choices[0]}


def _named_scale(name: str) -> str | None:
    return next((scale for scale, pattern in _SCALES.items() if re.search(pattern, _words(name))), None)


def _number(place: str, cell: str) -> Decimal | None:
    if _MISSING.fullmatch(cell.lower()):
        return None
    if not _is_number(cell):
        raise InputError(f"{place}: expected a number, not {cell[:40]!r}")
    return Decimal(cell.replace(",", "."))


def _required_number(place: str, cell: str, what: str) -> Decimal:
    if (number := _number(place, cell)) is None:
        raise InputError(f"{place}: {what} is missing; remove the row if that run did not finish")
    return number


@lru_cache(1 << 8)
def _count(cell: str) -> int | None:
    """A whole number such as 10,000, 1000.0 or 1e+05."""
    plain = re.sub(r"[.,\s_](?=\d{3}\b)", "", cell.lower())
    return int(float(plain)) if re.fullmatch(r"\d{1,18}(\.\d*)?(e\+?\d\d?)?", plain) else None


def _entry(path: Path, row: _FileRow, columns: dict[str | None, int], width: int) -> GivenEstimate:
    place = f"{path}, line {row.line}"
    if any(row.cells[width:]):
        raise InputError(f"{place}: this row has more cells than the first")
    value = _required_number(place, row.cell(columns["estimate"]), "the estimate")
    error = _number(place, row.cell(columns.get("error")))
    return GivenEstimate(place, value, error if error is not None and error.is_finite() else None)


def _groups(
    body: list[_FileRow], columns: dict[str | None, int]
) -> dict[tuple[str, str, int | None], list[int]]:
    """The rows of each case, method and number of samples, unless each run chose its own number."""
    case, method, samples = map(columns.get, ("case", "method", "samples"))
    keys = [(row.cell(case).lower(), row.cell(method).lower(), _count(row.cell(samples))) for row in body]
    if min(Counter(keys).values()) < 2:
        keys = [(*key[:2], None) for key in keys]
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return groups


def read_spectra(path: Path, classes: int, n: int, scale: str) -> list[Replicates]:
    """Read one spectrum a row, and return the replicates for each number of copies."""
    rows = _rows(path, maybe_one_column=classes == 1)
    rows = [row for row in rows if not row.commented and not _SUMMARY.fullmatch(row.cell(0).lower())]
    start = next((index for index, row in enumerate(rows) if any(map(_is_number, row.cells))), len(rows))
    header, body = rows[start - 1].cells if start else [], rows[start:]
    numbering = [_numerals(0, classes), _numerals(1, classes), _numerals(0, n + 1)]
    if body and classes > 1 and list(filter(None, body[0].cells)) in numbering:
        header, body = body[0].cells, body[1:]
    if not body:
        raise InputError(f"{path}: found no spectra; write one replicate on each line")
    width = max(len(row.cells) for row in body)
    places = [place for place in range(width) if any(_is_number(row.cell(place)) for row in body)]
    first_column = [row.cell(places[0]) for row in body]
    if len(places) != classes and first_column in (_numerals(0, len(body)), _numerals(1, len(body))):
        del places[0]  # It numbers the rows.
    copies = [re.findall("[0-9]+", title) for title in header]
    if len(header) == width and all(len(copies[place]) == 1 for place in places):
        places.sort(key=lambda place: int(copies[place][0]))  # Titles such as xi_2 give the order.
    spectra, known = [], dict[str, GivenEstimate]()  # The same few counts fill a file, so each is read once.
    for row in body:
        line, cells = f"{path}, line {row.line}", list(map(row.cell, places))
        for cell in cells:
            if cell not in known:
                known[cell] = GivenEstimate(line, _required_number(line, cell, "a value"))
        kept = spectrum_places([known[cell].value for cell in cells], classes, n, line)
        spectra.append([known[cell] for cell in cells[kept]])
    return [Replicates.of(path.name, entries, scale) for entries in zip(*spectra, strict=True)]


def _numerals(first: int, count: int) -> list[str]:
    return list(map(str, range(first, first + count)))


def read_replicates(
    path: Path,
    column: str | None,
    scale: str | None,
    exact_log: float | None,
    quantity: str = "",
    *,
    by_case: bool = False,
) -> list[Replicates]:
    """Read one estimate a row. Rows with another ``method`` or number of ``samples`` are judged apart.

    A likelihood has its ``exact_log``, which helps to tell the scale. Anything else names its ``quantity``.
    """
    header, body = _header_and_body(_rows(path))
    body = [row for row in body if not _SUMMARY.fullmatch(row.cell(0).lower())]
    if not body:
        raise InputError(f"{path}: found no estimates; write one replicate on each line")
    if len(body) == 1 and not header and len(body[0].cells) > 2:
        body = [body[0]._replace(cells=[cell]) for cell in body[0].cells if cell]
    columns = _columns(path, header, body, column, quantity)
    if not by_case:
        columns.pop("case", None)
    entries = [_entry(path, row, columns, len(header or body[0].cells)) for row in body]

    titles = {role: header[index] for role, index in columns.items() if index < len(header)}
    name, error_name = titles.get("estimate", ""), titles.get("error", "")
    scale = scale or _named_scale(name)
    if scale is None and re.search("lik|prob", name.lower()) and all(entry.value >= 0 for entry in entries):
        scale = "probability"
    scale = scale or ("linear" if exact_log is None else evident_scale(str(path), entries, exact_log))
    if scale in ("probability", "linear") and re.search(r"\b(log|ln|rel|relative|cv)\b", _words(error_name)):
        # The errors are relative, so they are brought to the scale of the estimates.
        entries = [entry._replace(error=entry.error and entry.error * entry.value) for entry in entries]

    times = [
        _number(entry.place, row.cell(columns.get("seconds")))
        for entry, row in zip(entries, body, strict=True)
    ]
    gathered = []
    for (case, method, samples), members in _groups(body, columns).items():
        seconds = [float(time) for index in members if (time := times[index]) and time > 0]
        gathered.append(
            replace(
                Replicates.of(method or path.name, [entries[index] for index in members], scale),
                samples=samples,
                case=case,
                seconds=statistics.median(seconds) if seconds else None,
            )
        )
    return gathered
