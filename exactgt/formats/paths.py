"""The ``count : youngest ... oldest 0`` format."""

import re

from exactgt.errors import InputError
from exactgt.genetree import Genetree
from exactgt.genetree.rooted import PathError


def parse_paths(text: str, source: str = "the tree") -> Genetree:
    """Read one type from each line; ``|`` also separates types."""
    rows = [
        (number, row)
        for number, line in enumerate(text.splitlines(), 1)
        for row in line.split("|")
        if row.strip()
    ]
    for number, row in rows:
        if not re.fullmatch(r"\s*[0-9]+\s*:[0-9\s]+", row):
            raise InputError(f"{source}, line {number}: expected 'count : mutations 0'")
    fields = [row.split(":") for _, row in rows]
    try:
        return Genetree.from_paths(
            [list(map(int, path.split())) for _, path in fields], [int(n) for n, _ in fields]
        )
    except PathError as error:
        raise InputError(f"{source}, line {rows[error.row][0]}: {error.cause}") from None
