"""A file's content, and the choices that say how to read it."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from exactgt.errors import InputError
from exactgt.formats.text.opening import NOT_TEXT, input_error, input_name, open_bytes

MAX_BYTES = 2_000_000_000
_CHUNK = 1 << 24
_HEAD = 1 << 16
_SPREADSHEET_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")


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
            while chunk := file.read(_CHUNK):
                if content.tell() + len(chunk) > max_bytes:
                    cause = f"the file passes the limit of {max_bytes / 1e6:,g} MB"
                    raise input_error(input_name(path), cause)
                content.write(chunk)
        return cls(input_name(path), content.getvalue())

    @cached_property
    def lines(self) -> list[str]:
        """Every line, without the space around it but with its tabs. Line n is at index n − 1."""
        if re.search(b"[\0-\10\16-\31]", self.data[:_HEAD]):
            raise self.error(NOT_TEXT)
        text = io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", "replace")
        lines = [line.strip(" \n\xa0\ufeff") for line in text]
        for number, line in enumerate(lines, 1):
            if line.startswith(_SPREADSHEET_ERRORS):  # These would pass for comments.
                raise self.error(f"{excerpt(line)} starts with a spreadsheet's error value", number)
        if not any(map(str.strip, lines)):
            raise self.error("the file is empty")
        return lines

    def rows(self) -> Iterator[tuple[int, str]]:
        """The number and the stripped text of each line that is not blank."""
        return ((number, row) for number, line in enumerate(self.lines, 1) if (row := line.strip()))

    def has_mark(self, mark: str) -> bool:
        """Whether a comment line says just this."""
        return any(row[0] == "#" and row[1:].strip().lower() == mark for _, row in self.rows())

    def skip_title(self, rows: Sequence[tuple[int, str]]) -> None:
        """Pass over the rows above the data, which must hold words and not alleles."""
        rows = [(number, row) for number, row in rows if not row.startswith("#")]
        for number, row in rows:
            if not is_title(row):
                raise self.error(f"{excerpt(row)} stands above the first record, and is no title", number)
        if rows:
            self.notes.append(f"Skipped the title {excerpt(rows[0][1])}.")

    def error(self, cause: str, line: int | None = None) -> InputError:
        return input_error(self.name, cause, line)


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
