"""The deadline that ``max_time`` sets, which stops work that has already begun.

A forecast can be wrong, so long loops call ``check_deadline()``. Calling a kernel, advancing a progress bar
and starting an item of ``thread_map`` or a task of a job all do so. An alarm ends whatever else the main
thread is doing a second later, where the system has alarms and the program is not using them itself.
"""

import functools
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, ParamSpec, TypeVar

from exactgt.errors import DeadlineError
from exactgt.runtime.limits import Limits, format_seconds

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_SECONDS_OF_GRACE = 1.0
"""Work that watches the time may use this long after the deadline to hand back what it has."""
_LONGEST_ALARM = 1e8
"""Some systems refuse a longer one."""


class Stopwatch:
    """Wall time without the time spent compiling kernels, which is paid only once on a machine."""

    def __init__(self) -> None:
        self._pauses = 0
        self._paused_at = self._seconds_paused = 0.0

    def seconds(self) -> float:
        return (self._paused_at if self._pauses else time.monotonic()) - self._seconds_paused

    def pause(self) -> None:
        if not self._pauses:
            self._paused_at = time.monotonic()
        self._pauses += 1

    def resume(self) -> None:
        if self._pauses == 1:
            self._seconds_paused += time.monotonic() - self._paused_at
        self._pauses -= 1


STOPWATCH = Stopwatch()


class Deadline(NamedTuple):
    """The reading of the stopwatch at which work must stop, and the limit that the user gave."""

    end: float
    limit: float

    def error(self) -> DeadlineError:
        return DeadlineError(
            f"stopped unfinished at the time limit of {format_seconds(self.limit)} (--max-time). "
            "Allow more time, or ask for less."
        )


_NEVER = Deadline(math.inf, math.inf)
_current = ContextVar("deadline", default=_NEVER)


def current_deadline() -> Deadline:
    return _current.get()


def seconds_left() -> float:
    """The time until the deadline, which is infinite if there is none."""
    return _current.get().end - STOPWATCH.seconds()


def check_deadline() -> None:
    """Raise DeadlineError if the time is up. This is cheap enough for any loop in Python."""
    current = _current.get()
    if current is not _NEVER and STOPWATCH.seconds() > current.end:
        raise current.error()


@contextmanager
def _until(end: Deadline) -> Iterator[None]:
    token = _current.set(min(_current.get(), end))
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def deadline(max_time: float | str | None) -> Iterator[None]:
    """Give the block this long from now, or until an earlier deadline. ``None`` sets no deadline."""
    limit = math.inf if max_time is None else Limits.of(max_time=max_time).seconds
    end = Deadline(STOPWATCH.seconds() + limit, limit)
    with _until(end), _alarm(end):
        yield


@contextmanager
def _alarm(end: Deadline) -> Iterator[None]:
    """Interrupt code that checks no deadline, such as another library's.

    Such code may catch the interruption, and go on or fail in its own words. Its outcome is then discarded.
    """
    raised: list[DeadlineError] = []

    def ring(*_: object) -> None:
        if STOPWATCH.seconds() >= end.end + _SECONDS_OF_GRACE:
            raised.append(end.error())
            raise raised[-1]

    is_free = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if end.limit > _LONGEST_ALARM or not is_free or signal.getsignal(signal.SIGALRM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGALRM, ring)
    try:
        # It rings again and again, since the stopwatch may have paused in the meantime.
        signal.setitimer(signal.ITIMER_REAL, end.limit + _SECONDS_OF_GRACE, _SECONDS_OF_GRACE)
        yield
    except Exception:
        if not raised:
            raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
    if raised:
        raise raised[-1] from None


def obeys_max_time(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Make a function's keyword ``max_time`` the deadline of each call."""

    @functools.wraps(function)
    def limited(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        with deadline(keywords.get("max_time")):  # type: ignore[arg-type]
            return function(*arguments, **keywords)

    return limited


def under_this_deadline(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """The function, bound to the present deadline so that another thread can call it."""
    end = _current.get()
    if end is _NEVER:
        return function

    def limited(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        with _until(end):
            check_deadline()
            return function(*arguments, **keywords)

    return limited


def run_before(unix_time: float, limit: float, task: Callable[[], Returned]) -> Returned:
    """Run a task under another process's deadline. Processes share no stopwatch, only the time of day."""
    with _until(Deadline(STOPWATCH.seconds() + unix_time - time.time(), limit)):
        check_deadline()
        return task()
