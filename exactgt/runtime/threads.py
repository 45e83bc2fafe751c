"""Threads for kernels. Kernels release the GIL, so plain threads use every core."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from exactgt.errors import InputError
from exactgt.runtime.deadline import under_this_deadline
from exactgt.runtime.machine import available_cores

Item = TypeVar("Item")
Returned = TypeVar("Returned")

_THREAD_NAME = "exactgt-worker"


def thread_count() -> int:
    """``EXACTGT_THREADS``, else ``NUMBA_NUM_THREADS``, else the cores that this process may use."""
    for variable in ("EXACTGT_THREADS", "NUMBA_NUM_THREADS"):
        if setting := os.environ.get(variable):
            if not setting.isdecimal() or int(setting) < 1:
                raise InputError(f"{variable} must be a positive whole number, not {setting!r}")
            return int(setting)
    return available_cores()


@cache
def _executor(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has an executor of its own."""
    return ThreadPoolExecutor(threads, _THREAD_NAME)


def thread_map(function: Callable[[Item], Returned], items: Iterable[Item]) -> Iterator[Returned]:
    """Yield ``function(item)`` in order, computed on all threads. Nested calls run serially.

    Ctrl-C and the deadline cancel the items not yet started, so keep each item under about a second.
    """
    function, work, threads = under_this_deadline(function), list(items), thread_count()
    if threads == 1 or len(work) < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        return map(function, work)
    return _executor(threads, os.getpid()).map(function, work)
