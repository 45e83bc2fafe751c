"""A table or matrix as a rectangle of cells, apart from its title and header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from exactgt.formats.sources import Source, excerpt, is_title

_ALLELES = re.compile(r"[01?.N-]+|[ACGTU?.*~NXRYSWKMBDHV-]|[ACGTU?.*~N-]+|NA", re.IGNORECASE)
_AMBIGUOUS_DNA = re.compile(r"[ACGTU?.*~NXRYSWKMBDHV-]{8,}", re.IGNORECASE)
_NUMBER = re.compile(r"[0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]+)?", re.IGNORECASE)
_ROWS_EXAMINED = 50

NAME_TITLES = re.compile(
    r"(haplotype|hap|sample|sequence|seq|individual|taxon|type|lineage|allele)?s?[ _.]?(name|id)?s?"
)
COUNT_TITLES = re.compile(
    r"n|#|counts?|freq(uency|uencies|s)?|multiplicit(y|ies)|mult|num(ber)?|copies|total"
)


def holds_alleles(cell: str) -> bool:
    letters = cell.replace(" ", "")
    return bool(_ALLELES.fullmatch(letters) or _AMBIGUOUS_DNA.fullmatch(letters))


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    """Empty if there is none. A line of positions can be shorter or longer than the rows."""
    header_line: int
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]

    @classmethod
    def of(cls, source: Source) -> "Grid":
        texts = {number: source.lines[number - 1] for number, row in source.rows() if row[0] != "#"}
        rows = _split(source, texts)
        if not rows:
            raise source.error("the file is empty apart from comments")
        lines = list(rows)
        start = _first_record(list(rows.values()))
        if start is None:
            cause = "this is no sample in a known format: no row holds bases, 0/1 alleles or a path"
            raise source.error(f"{cause}. It starts with {excerpt(texts[lines[0]])}", lines[0])
        body = [rows[line] for line in lines[start:]]
        width = Counter(map(len, body)).most_common(1)[0][0]
        for line, row in zip(lines[start:], body, strict=True):
            if len(row) != width:
                cause = f"this row has {len(row)} columns where others have {width}"
                raise source.error(f"{cause}; the file is ragged or truncated", line)
        above = lines[:start]
        header_line = above.pop() if above and _is_header(rows[above[-1]], width) else 0
        source.skip_title([(line, texts[line].strip(" \t,;")) for line in above])
        return cls(rows.get(header_line, ()), header_line, body, lines[start:])


def _split(source: Source, texts: dict[int, str]) -> dict[int, list[str]]:
    """The cells of each row that has any, without the empty columns at the sides."""
    last = [text.strip() for text in list(texts.values())[-_ROWS_EXAMINED:]]
    share = {mark: sum(mark in text for text in last) for mark in "\t;,|"}
    delimiter = max(share, key=share.__getitem__)
    spaced = 2 * share[delimiter] < len(last) or not share[delimiter]
    # Tabs that only pad a matrix, or stand between its spaced sites and the count, are plain space.
    spaced |= delimiter == "\t" and all(re.fullmatch(r"[0-9\s]+", text) and " " in text for text in last[1:])
    spaced &= delimiter != "\t" or len(last) > 1 or not share["\t"]
    rows = {}
    for line, text in texts.items():
        if spaced and '"' not in text:
            cells = text.strip(",;").split()
        else:
            try:
                reader = csv.reader([text], delimiter=" " if spaced else delimiter, skipinitialspace=True)
                cells = list(map(str.strip, next(reader)))
            except csv.Error as error:
                raise source.error(f"cannot split this row into cells ({error})", line) from None
        if any(cells):
            rows[line] = cells
    if not rows:
        return rows
    left = min(next(index for index, cell in enumerate(cells) if cell) for cells in rows.values())
    for cells in rows.values():
        del cells[:left]
        while not cells[-1]:
            cells.pop()
    # A row whose last cells are blank is as wide as the others if its separators say so.
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    for line, cells in rows.items():
        if not spaced and len(cells) > 1 and texts[line].count(delimiter) + 1 - left >= width:
            cells += [""] * (width - len(cells))
    return rows


def _first_record(rows: Sequence[Sequence[str]]) -> int | None:
    """Where the data start: at the first row with alleles in the columns where later rows have them."""
    last = rows[-_ROWS_EXAMINED:][len(rows[-_ROWS_EXAMINED:]) // 2 :]
    width = Counter(map(len, last)).most_common(1)[0][0]
    model = [row for row in last if len(row) == width]
    sites = [i for i in range(width) if 2 * sum(holds_alleles(row[i]) for row in model) > len(model)]
    for index, row in enumerate(rows):
        cells = [row[site] for site in sites if site < len(row)] if len(row) == width else row
        found = sum(map(holds_alleles, cells))
        words = [cell.lower() for cell in row if len(cell) > 1]
        titled = any(COUNT_TITLES.fullmatch(word) for word in words) and found < len(cells)
        positions = found < len(cells) and _are_positions(cells) and len(rows) > index + 1
        if 2 * found >= len(cells) > 0 and not titled and not positions:
            if len(row) == width or not is_title(" ".join(row)) or 3 * found > 2 * len(cells):
                return index
    return None


def _are_positions(cells: Sequence[str]) -> bool:
    numbers = [float(cell.replace(",", ".")) for cell in cells if _NUMBER.fullmatch(cell)]
    return len(numbers) == len(cells) and numbers == sorted(set(numbers))


def _is_header(row: Sequence[str], width: int) -> bool:
    """Whether the row above the data titles the columns or gives positions, and is not the file's title."""
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in row)
    return len(row) == width or numbers >= max(len(row) - 2, len(row) / 2) or len(row) == width - 1 > 1
