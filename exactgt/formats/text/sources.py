"""The whole content of one input, as text and as lines, with the notes that its reader makes."""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TextIO

from exactgt.errors import InputError
from exactgt.runtime.opening import NOT_TEXT, input_error, input_name, open_bytes

MAX_BYTES = 2_000_000_000
_CHUNK_BYTES = 1 << 18
_BYTES_EXAMINED = 1 << 16
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])
_PADDING = " \xa0\ufeff"  # Files that were joined can have a byte-order mark on any line.
_SPREADSHEET_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)")

NumberedLine = tuple[int, str]


@dataclass
class Source:
    """One input. Readers add a note for anything that they pass over or assume."""

    name: str
    data: bytes
    notes: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, path: str | Path, max_bytes: int = MAX_BYTES) -> "Source":
        """Read a file, or standard input for ``-``, and undo gzip."""
        content = io.BytesIO()
        with open_bytes(path) as file:
            while content.write(file.read(_CHUNK_BYTES)):
                if content.tell() > max_bytes:
                    cause = f"the file passes the limit of {max_bytes / 1e6:,g} MB"
                    raise input_error(input_name(path), cause)
        return cls(input_name(path), content.getvalue())

    def stream(self) -> TextIO:
        """The content as text. A byte that is not UTF-8, as in a name saved in Latin-1, is replaced."""
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", "replace")

    @cached_property
    def text(self) -> str:
        head = self.data[:_BYTES_EXAMINED]
        if len(head.translate(None, _CONTROL_BYTES)) < len(head):
            raise self.error(NOT_TEXT)
        text = self.stream().read()
        # A spreadsheet's error values would pass for comments.
        for found in _SPREADSHEET_ERROR.finditer(text) if "#" in text else ():
            if starts_line(text, found.start()):
                cause = f"this row starts with a spreadsheet's error value, {found[0]}"
                raise self.error(cause, text.count("\n", 0, found.start()) + 1)
        if not re.search(r"[^\s\ufeff]", text):
            raise self.error("the file is empty")
        return text

    @cached_property
    def lines(self) -> list[str]:
        """Every line, without the space around it but with its tabs. Line n is at index n − 1."""
        lines = [line.strip(_PADDING) for line in self.text.split("\n")]
        return lines[:-1] if self.text.endswith("\n") else lines

    def rows(self) -> Iterator[NumberedLine]:
        """The number and the stripped text of each line that is not blank."""
        return ((number, row) for number, line in enumerate(self.lines, 1) if (row := line.strip()))

    def first_rows(self, count: int) -> list[str]:
        """The text of the first few ``rows``, found without splitting a large file into lines."""
        rows = (found[0].strip(_PADDING).strip() for found in re.finditer(".+", self.text))
        return list(itertools.islice(filter(None, rows), count))

    def has_mark(self, mark: str) -> bool:
        """Whether a comment line says just this."""
        return any(row[0] == "#" and row[1:].strip().lower() == mark for _, row in self.rows())

    def skip_title(self, rows: Sequence[NumberedLine]) -> None:
        """Pass over the rows above the data, which must hold words and not alleles."""
        rows = [(number, row) for number, row in rows if not row.startswith("#")]
        for number, row in rows:
            if not is_title(row):
                raise self.error(f"{excerpt(row)} stands above the first record, and is no title", number)
        if rows:
            self.notes.append(f"Skipped the title {excerpt(rows[0][1])}.")

    def error(self, cause: str, line: int | None = None) -> InputError:
        return input_error(self.name, cause, line)


def cut_at(rows: Sequence[NumberedLine], starts: Sequence[int]) -> list[Sequence[NumberedLine]]:
    """The rows from each of these indices up to the next."""
    return [rows[start:end] for start, end in itertools.pairwise([*starts, len(rows)])]


def starts_line(text: str, place: int) -> bool:
    """Whether only blanks stand before this place on its line."""
    while place and text[place - 1] in _PADDING + "\t":
        place -= 1
    return not place or text[place - 1] == "\n"


def is_title(row: str) -> bool:
    """Whether a row is a rule, or has a word that is no DNA and no run of bases."""
    if re.fullmatch(r"[-=*_~\s]+", row):
        return True
    words = re.findall(r"[^\W\d_]{2,}", row[:1000].upper())
    return any(word.strip("ACGTN") for word in words) and not re.search("(?i)[acgt]{12}", row[:1000])


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")


def blank_out(match: re.Match[str]) -> str:
    """What replaces a comment, so that the lines after it keep their numbers."""
    return "\n" * match[0].count("\n")
