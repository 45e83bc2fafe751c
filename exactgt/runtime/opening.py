"""The one place where an input is opened. Every input may be gzipped, and ``-`` is standard input."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from exactgt.errors import InputError

NOT_TEXT = "this is not UTF-8 text, but perhaps UTF-16 or a binary spreadsheet; save it as text in UTF-8"


def input_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def input_error(name: str, cause: str, line: int | None = None) -> InputError:
    return InputError(f"{name}{f', line {line}' if line else ''}: {cause}")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put an input's name before the errors of code that does not know it."""
    try:
        yield
    except InputError as error:
        raise input_error(name, str(error)) from None


@contextmanager
def open_bytes(path: str | Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Open an input, and unpack it while it is read if its content is gzipped."""
    piped = str(path) == "-"
    with open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped) as file:
        # A pipe may offer only one byte at first. No text starts with gzip's first byte.
        if not file.peek(1).startswith(b"\x1f"):
            yield file
            return
        try:
            yield gzip.GzipFile(fileobj=file)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise input_error(input_name(path), f"the gzip file is truncated or damaged ({error})") from None


@contextmanager
def open_text(path: str | Path) -> Iterator[TextIO]:
    """Open an input as text that is read in pieces, so that its size is no limit."""
    with open_bytes(path) as file:
        try:
            yield io.TextIOWrapper(file, "utf-8-sig")
        except UnicodeDecodeError:
            raise input_error(input_name(path), NOT_TEXT) from None
