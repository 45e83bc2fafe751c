"""Where tasks run: any ``concurrent.futures`` executor, local processes, or a dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

from exactgt.errors import InputError, WorkersLostError
from exactgt.runtime.extras import import_extra
from exactgt.runtime.threads import thread_count

Workers: TypeAlias = Executor | str | None
"""An executor, the address of a dask scheduler, or None for this process."""

# A scheduler that is silent for this long is taken to be absent.
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 20
"""Long enough for a worker that was started with its scheduler, or restarted after a crash, to arrive."""


@contextmanager
def opened(workers: Workers) -> Iterator[tuple[Executor | None, Callable[[], None]]]:
    """Yield the executor, and a check to call while its tasks are slow to finish.

    An executor that the caller gave stays open afterwards, and so does a cluster.
    """
    if workers is None or isinstance(workers, Executor):
        yield workers, lambda: None
        return
    if not isinstance(workers, str):
        raise InputError(
            "the executor must be a concurrent.futures.Executor, such as a dask client's get_executor(), "
            f"or a scheduler's address, not {type(workers).__name__}"
        )
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    try:
        client = distributed.Client(workers, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no dask scheduler answers at {workers!r}: {error}") from error
    with _without_tracebacks(), client:
        yield client.get_executor(pure=False), _ClusterWatch(client, workers).check


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """dask's client logs a traceback when it loses its scheduler, which the job reports in its own words."""

    def has_none(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logger = logging.getLogger("distributed.client")
    logger.addFilter(has_none)
    try:
        yield
    finally:
        logger.removeFilter(has_none)


class _ClusterWatch:
    """Notices that a scheduler has no workers, since its tasks would then wait for ever."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._empty_since: float | None = None

    def check(self) -> None:
        try:
            has_workers = bool(self._client.nthreads(callback_timeout=_SECONDS_TO_CONNECT))
        except Exception as error:  # dask raises many kinds, and some releases the plain one.
            raise WorkersLostError(f"the scheduler at {self._address} no longer answers") from error
        if has_workers:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            logging.getLogger("exactgt").warning(
                f"The scheduler at {self._address} has no workers; waiting {_SECONDS_FOR_A_WORKER} s for one."
            )
        elif time.monotonic() > self._empty_since + _SECONDS_FOR_A_WORKER:
            raise WorkersLostError(
                f"the scheduler at {self._address} has no workers; start some with 'dask worker'"
            )


def is_loss(error: BaseException) -> bool:
    """Whether an error from an executor means that its processes went away, and not that a task failed."""
    from_dask = type(error).__module__.partition(".")[0] == "distributed"
    return from_dask or isinstance(error, BrokenExecutor | CancelledError)


@contextmanager
def local_processes(count: int) -> Iterator[Executor]:
    """Processes that share this machine's threads, and that stop as soon as the block is left."""
    context, threads = multiprocessing.get_context("spawn"), max(thread_count() // count, 1)
    lifeline, held_end = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(count, context, _start_worker, (threads, lifeline))
    with held_end:
        try:
            yield executor
        finally:  # This comes first, since an executor whose workers die trips over its cancelled tasks.
            executor.shutdown(wait=False, cancel_futures=True)


def _start_worker(threads: int, lifeline: Connection) -> None:
    def exit_with_parent() -> None:
        lifeline.poll(None)
        os._exit(0)

    os.environ["EXACTGT_THREADS"] = str(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
