"""The one splitter of cells, for every table that people type or save from a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

NumberedCells = tuple[int, list[str]]
"""A line's number and its cells."""

ROWS_EXAMINED = 50
"""A table's layout is judged by its last rows, since titles and comments stand at the top."""

# Where several of these occur in most rows, the earlier one separates and the later ones are part of cells.
_SEPARATORS = "\t;,|"
_DECIMAL = re.compile(
    r"[-+]?(?:[0-9]++(?:[.,][0-9]++|\.)?|\.[0-9]++)(?:e[-+]?[0-9]++|/[0-9]++)?", re.IGNORECASE
)
_IN_QUOTES = r'"(?:[^"]|"")*+"'
_WORD = re.compile(rf"({_IN_QUOTES})(?!\S)|('(?:[^']|'')*+'(?!\S)|\S+)")
_OPENS_A_CELL = re.compile(r'(?<![^\s;,|])"(?:[^"]|"")*+$')
_CLOSES_A_CELL = re.compile(r'(?:[^"]|"")*+"(?![^\s;,|])')


def find_separator(lines: Sequence[str], *, maybe_one_column: bool = False) -> str:
    """The separator that most of the last lines have, or else a space, which stands for any run of blanks.

    With ``maybe_one_column``, a line such as ``14,25`` is one number with a decimal comma.

    >>> [find_separator([line]) for line in ("a;0,5", '"a;b",1', "0,25 0,75", "gi|12 human")]
    [';', ',', ' ', ' ']
    """
    last = [re.sub(_IN_QUOTES, "x", line) for line in lines[-ROWS_EXAMINED:]]
    offered = [_possible_separators(line, maybe_one_column) for line in last]
    votes = {separator: sum(separator in own for own in offered) for separator in _SEPARATORS}
    separator = max(votes, key=votes.__getitem__)
    if 2 * votes[separator] < max(len(last), 1):
        return " "
    if separator == "\t":
        # Among numbers alone, a mixture of tabs and spaces is plain space. The first line may be a header.
        body = [line.strip() for line in last[1:]]
        if any(" " in line for line in body) and all(
            _DECIMAL.fullmatch(w) for line in body for w in line.split()
        ):
            return " "
    return separator


def _possible_separators(line: str, maybe_one_column: bool) -> set[str]:
    content = line.strip().rstrip(",;")
    found = {separator for separator in _SEPARATORS if separator in content}
    if not found and " " not in content:
        # A separator at the end is mere padding, unless nothing else could part the cells.
        return {separator for separator in _SEPARATORS if separator in line}
    if "," in found:
        words = re.split(r"[\s;|]+", content)
        if (len(words) > 1 or maybe_one_column) and all(map(_DECIMAL.fullmatch, words)):
            found.remove(",")
    if " " in content and " | " not in content:  # These bars are within names, as in gi|12|human.
        found.discard("|")
    return found


def split_cells(line: str, separator: str) -> list[str]:
    """A line's cells, without the blanks and double quotes around them.

    Between spaces, single quotes also hold a cell together. They are kept, as they may be part of a name.

    >>> split_cells('a, "b, c",,', ","), split_cells('a  "b c"\\t1', " ")
    (['a', 'b, c', '', ''], ['a', 'b c', '1'])
    """
    if separator == " ":
        line = line.strip("\t,; ")
        if '"' not in line and "'" not in line:
            return line.split()
        return [word or quoted[1:-1].replace('""', '"').strip() for quoted, word in _WORD.findall(line)]
    if line.count('"') < 2:  # A lone quote is a stray one, and must not swallow the later cells.
        return list(map(str.strip, line.split(separator)))
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))  # A sequence or a fraction can be very long.
    reader = csv.reader(io.StringIO(line), delimiter=separator, skipinitialspace=True)
    return [cell.strip() for row in reader for cell in row]


def table_lines(lines: Iterable[str], first: int = 1) -> Iterator[tuple[int, str]]:
    """Number the lines that hold a cell. A cell in quotes may go on over several lines, which are joined.

    >>> list(table_lines(['"a', 'b",1', ",,", "c,2"]))
    [(1, '"a\\nb",1'), (4, 'c,2')]
    """
    waiting: list[tuple[int, str]] = []  # These are the lines since a quote was opened.
    for number, line in enumerate(lines, first):
        if waiting and '"' not in line.replace('""', ""):
            waiting.append((number, line))
            continue
        if waiting and _CLOSES_A_CELL.match(line):
            number, line = waiting[0][0], "\n".join([*(text for _, text in waiting), line])
        elif waiting:  # The quote was a stray one.
            yield from (row for row in waiting if _holds_a_cell(row[1]))
        waiting = []
        if line.count('"') % 2 and not line.startswith("#") and _OPENS_A_CELL.search(line):
            waiting = [(number, line)]
        elif _holds_a_cell(line):
            yield number, line
    yield from (row for row in waiting if _holds_a_cell(row[1]))


def _holds_a_cell(line: str) -> bool:
    """A table that was pasted from Markdown may stand between lines of backticks."""
    return bool(line.strip(' \n"' + _SEPARATORS)) and not line.startswith("```")
