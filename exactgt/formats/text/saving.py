"""The one way to save text that the readers can take back."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from exactgt.runtime.files import written_whole


@contextmanager
def saved_text(path: str | Path) -> Iterator[IO[str]]:
    """Open an output that is written whole or not at all, and is compressed if its name ends in ``.gz``."""
    compresses = Path(path).suffix.lower() == ".gz"
    with written_whole(path, binary=compresses) as file:
        if not compresses:
            yield file
            return
        # Without a name and a time in the header, the same text gives the same bytes.
        with io.TextIOWrapper(gzip.GzipFile("", "wb", fileobj=file, mtime=0), "utf-8", newline="") as text:
            yield text
