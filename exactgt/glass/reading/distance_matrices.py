"""PHYLIP distance matrices, one for each locus: square or triangular, with rows that may be wrapped."""

import math
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from exactgt.formats.text.cells import find_separator, split_cells
from exactgt.formats.text.sources import Source, excerpt
from exactgt.glass.loci.heights import require_few_species
from exactgt.glass.loci.matrices import AlleleMatrix, checked_matrix
from exactgt.glass.names import unquoted
from exactgt.glass.trees.clustering import NEAR_ZERO

MATRIX_HEADER = re.compile(r"[ \t]*([1-9][0-9]{0,8})[ \t,;]*")

# Each layout gives the columns that row i of n holds.
_LAYOUTS: list[Callable[[int, int], range]] = [
    lambda i, n: range(n),
    lambda i, n: range(i),
    lambda i, n: range(i + 1),
    lambda i, n: range(i + 1, n),
    lambda i, n: range(i, n),
]
_STRICT_NAME_WIDTH = 10
_UNKNOWN = ("na", "n/a", "?", "-", "*")
_SATURATED = -1.0  # This is what dnadist writes for a distance that is not finite.

NumberedLines = Sequence[tuple[int, str]]


class _MisfitError(ValueError):
    """The rows do not fit a layout. It takes the number of whole rows, a line number and a cause."""


def read_distance_matrices(source: Source) -> Iterator[AlleleMatrix]:
    rows = [(number, row) for number, row in source.rows() if row[0] != "#" and row.strip(",; \t")]
    start = next((index for index, (_, row) in enumerate(rows) if MATRIX_HEADER.fullmatch(row)), None)
    if start is None:
        raise source.error("a PHYLIP distance matrix starts with its number of rows, and this does not")
    source.skip_title(rows[:start])
    separator = find_separator([row for _, row in rows[start + 1 :]]).replace("\t", " ")
    while start < len(rows):
        line, text = rows[start]
        if not (header := MATRIX_HEADER.fullmatch(text)):
            raise source.error(f"expected the size of another matrix, but found {excerpt(text)}", line)
        require_few_species(size := int(header[1]))
        names, distances, start = _in_any_layout(source, rows, start + 1, size, separator)
        distances[distances == _SATURATED] = np.nan
        distances[(distances < 0) & (distances >= -NEAR_ZERO)] = 0  # Optimisers can overshoot zero.
        if not np.isfinite(distances).all():
            source.notes.append("Left out the distances that are unknown or saturated.")
        yield checked_matrix(f"{source.name}, line {line}", names, distances / 2)


def _in_any_layout(
    source: Source, rows: NumberedLines, start: int, size: int, separator: str
) -> tuple[tuple[str, ...], np.ndarray, int]:
    """The names, the distances and the next row. If no layout fits, the one that got furthest is blamed."""
    misfits = []
    for strict in (False, True):
        for layout in _LAYOUTS:
            try:
                return _read(rows, start, [layout(row, size) for row in range(size)], separator, strict)
            except _MisfitError as misfit:
                whole_rows, line, cause = misfit.args
                misfits.append((whole_rows - strict, line, cause))  # A strict name can swallow a short row.
    _, line, cause = max(misfits, key=lambda misfit: misfit[0])
    raise source.error(cause, line)


def _read(
    rows: NumberedLines, place: int, layout: list[range], separator: str, strict: bool
) -> tuple[tuple[str, ...], np.ndarray, int]:
    names, values = list[str](), []
    for row, columns in enumerate(layout):
        if place == len(rows):
            raise _MisfitError(row, rows[-1][0], f"the file ends after {row} of {len(layout)} rows")
        line, text = rows[place]
        name, cells = _name_and_cells(text, separator, strict)
        place += 1
        while len(cells) < len(columns) and place < len(rows):
            more = _cells(rows[place][1], separator)
            if not _is_distance(more[0]) or len(cells) + len(more) > len(columns):
                break
            cells, place = cells + more, place + 1
        if len(cells) != len(columns):
            found = f"the row of {excerpt(text.split()[0])} has {len(cells)} distances"
            raise _MisfitError(row, line, f"{found}, where {len(columns)} are due")
        try:
            values.append(np.array(cells, float))
        except ValueError:
            if faulty := [cell for cell in cells if not _is_distance(cell)]:
                raise _MisfitError(row, line, f"{excerpt(faulty[0])} is no distance") from None
            values.append(np.array(list(map(_distance, cells))))
        if row in columns and values[-1][columns.index(row)] > 0:
            raise _MisfitError(row, line, f"{excerpt(name)} is not at distance 0 from itself")
        names.append(name)
    distances = np.zeros((len(layout), len(layout)))
    for row, (columns, numbers) in enumerate(zip(layout, values, strict=True)):
        distances[row, columns.start : columns.stop] = numbers
    is_square = len(layout[0]) == len(layout[-1])
    return tuple(names), distances if is_square else distances + distances.T, place


def _name_and_cells(text: str, separator: str, strict: bool) -> tuple[str, list[str]]:
    """A name is ten characters wide if ``strict``, and otherwise runs up to the first number after it."""
    if strict:
        return text[:_STRICT_NAME_WIDTH].strip(), _cells(text[_STRICT_NAME_WIDTH:], separator)
    cells = _cells(text, separator)
    words = next((place for place in range(1, len(cells)) if _is_distance(cells[place])), len(cells))
    return unquoted(" ".join(cells[:words])), cells[words:]


def _cells(text: str, separator: str) -> list[str]:
    return split_cells(text.rstrip(",; \t"), separator)


def _distance(cell: str) -> float:
    return math.nan if cell.lower() in _UNKNOWN else float(cell.replace(",", "."))


def _is_distance(cell: str) -> bool:
    try:
        _distance(cell)
    except ValueError:
        return False
    return True
