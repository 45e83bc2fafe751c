"""Writing an output whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def written_whole(path: str | Path, *, binary: bool = False) -> Iterator[IO[Any]]:
    """Open an output that takes the place of ``path`` only once the block has ended without an error.

    Text is UTF-8, and its line ends are written as they are given. A link is followed, and a file that is
    replaced keeps its permissions. A pipe or a device cannot be replaced, so it is written directly.
    An ``OSError`` from writing names ``path``.
    """
    mode = "b" if binary else ""
    text: dict[str, Any] = {} if binary else {"encoding": "utf-8", "newline": ""}
    with _draft_of(path) as (draft, target):
        is_stream = Path(path).parent in (Path("/dev"), Path("/dev/fd"))  # /dev/stdout may lead to a file.
        if is_stream or (os.path.exists(path) and not target.is_file()):
            with open(path, f"w{mode}", **text) as file:
                yield file
            return
        try:
            with open(draft, f"x{mode}", **text) as file:
                if target.exists():
                    open(target, "ab").close()  # A read-only file is refused, although it could be replaced.
                    shutil.copymode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def folder_written_whole(path: str | Path) -> Iterator[Path]:
    """Yield a folder whose files move into the folder ``path`` once the block has ended without an error."""
    with _draft_of(path) as (draft, target):
        draft = target / draft.name
        draft.mkdir(parents=True)
        try:
            yield draft
            for file in list(draft.iterdir()):
                file.replace(target / file.name)
        finally:
            shutil.rmtree(draft)


@contextmanager
def _draft_of(path: str | Path) -> Iterator[tuple[Path, Path]]:
    """Yield a free name beside the output and the output's real path. Errors in either name the output."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".exactgt-{secrets.token_hex(6)}")
    try:
        yield draft, target
    except OSError as error:
        if (
            error.filename is not None
            and draft.name not in str(error.filename)
            and str(error.filename) != str(target)
        ):
            raise
        raise OSError(error.errno, f"cannot write here: {error.strerror or error}", str(path)) from error
