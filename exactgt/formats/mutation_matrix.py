"""A mutation matrix as a table: one row for each parent allele, with or without allele names."""

import itertools
import re
from pathlib import Path

from exactgt.coalescent.allele_mutations import MAX_ALLELES, MutationMatrix, RowError
from exactgt.errors import InputError
from exactgt.formats.text.cells import NumberedCells, find_separator, split_cells, table_lines
from exactgt.formats.text.sources import Source

_MAX_BYTES = 100 * MAX_ALLELES**2
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+|/\d+)?", re.IGNORECASE)


def read_mutation_matrix(path: str | Path) -> MutationMatrix:
    """Read decimals or fractions between commas, semicolons, tabs or spaces.

    A title, ``#`` comments, and allele names above or to the left of the numbers are passed over.
    """
    lines = Source.open(path, _MAX_BYTES).lines
    rows: list[NumberedCells] = []
    try:
        rows = _without_names(_split(lines))
        return MutationMatrix.of([cells for _, cells in rows])
    except RowError as error:
        raise InputError(f"{path}, line {rows[error.row][0]}: the row {error.cause}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _split(all_lines: list[str]) -> list[NumberedCells]:
    """The cells of each line that has any, with decimal points for decimal commas."""
    lines = list(table_lines(re.split(r"(?:^|\s)#", line)[0].rstrip() for line in all_lines))
    separator = find_separator([line for _, line in lines if re.search("[0-9]", line)])
    rows = []
    for number, line in lines:
        cells = [re.sub(r"^(\d*),(?=\d)", r"\1.", cell) for cell in split_cells(line, separator)]
        while cells and not cells[-1]:
            cells.pop()
        rows += [(number, cells)] if cells else []
    numeric = [found for _, found in rows if any(map(_is_number, found))]
    filled = {column for found in numeric for column, cell in enumerate(found) if cell}
    return [
        (number, [cell for i, cell in enumerate(found) if i in filled] or found) for number, found in rows
    ]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _without_names(rows: list[NumberedCells]) -> list[NumberedCells]:
    numbers = [sum(map(_is_number, cells)) for _, cells in rows]
    width = len(rows[numbers.index(max(numbers))][1]) if rows else 0
    places = [
        place
        for place, ((_, cells), count) in enumerate(zip(rows, numbers, strict=True))
        if count and (len(cells) == width or 2 * count > len(cells) > 1)
    ]
    if not places:
        raise InputError("found no rows of numbers, such as 0,3/4,0.25")
    body = rows[places[0] : places[-1] + 1]
    header = rows[places[0] - 1][1] if places[0] else []
    top, first_cells = body[0][1], [cells[0] for _, cells in body]
    with_corner = not top[0] or (not _is_number(top[0]) and sorted(top[1:]) == sorted(first_cells[1:]))
    if len(body) > 2 and (with_corner or (len(top) == len(body) - 1 and _numbered(top))):
        header, body = top, body[1:]
    names = [cells[0] for _, cells in body]
    if not any(map(_is_number, names)) or (header and all(len(cells) == len(body) + 1 for _, cells in body)):
        columns = header[-len(body) :]
        above, beside = ([name.casefold() for name in side] for side in (columns, names))
        if above != beside and sorted(above) == sorted(beside):
            raise InputError(
                f"the rows are {', '.join(names)} but the columns {', '.join(columns)}; use one order"
            )
        return [(number, cells[1:]) for number, cells in body]
    return body


def _numbered(cells: list[str]) -> bool:
    """Whether the cells are rising whole numbers, such as repeat lengths."""
    return all(map(str.isdecimal, cells)) and all(float(a) < float(b) for a, b in itertools.pairwise(cells))
