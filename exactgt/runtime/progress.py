"""Progress of long computations. Silent unless the caller is inside ``show_progress()``."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from exactgt.runtime.deadline import check_deadline

# A job that ends sooner than this gets no bar, and does not import the library that draws one.
_QUIET_SECONDS = 0.7
_wanted = ContextVar("progress_wanted", default=False)


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw a bar on standard error for long computations, if it is a terminal or a notebook."""
    token = _wanted.set(sys.stderr.isatty() or "ipykernel" in sys.modules)
    try:
        yield
    finally:
        _wanted.reset(token)


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each amount of work done. Only the outermost job gets a bar.

    The function also checks the deadline, for as long as work remains.
    """
    done = 0.0
    bars: list[Any] = []

    def start() -> None:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        bar.add_task(escape(label), total=total)
        bar.update(bar.task_ids[0], completed=done)
        bar.start()
        bars.append(bar)

    def advance(amount: float) -> None:
        nonlocal done
        done += amount
        for bar in bars:
            bar.update(bar.task_ids[0], completed=done)
        if done < total:
            check_deadline()

    if not _wanted.get():
        yield advance
        return
    token = _wanted.set(False)
    timer = threading.Timer(_QUIET_SECONDS, start)
    timer.start()
    try:
        yield advance
    finally:
        _wanted.reset(token)
        timer.cancel()
        timer.join()
        for bar in bars:
            bar.stop()
