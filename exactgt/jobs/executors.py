"""Where tasks run: any ``concurrent.futures`` executor, local processes, or a dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import TypeAlias

from exactgt.errors import InputError
from exactgt.runtime.extras import import_extra
from exactgt.runtime.threads import thread_count

Workers: TypeAlias = Executor | str | None
"""An executor, the address of a dask scheduler, or None for this process."""

_SECONDS_TO_CONNECT = 10


@contextmanager
def opened(workers: Workers) -> Iterator[Executor | None]:
    """An executor that the caller gave stays open afterwards, and so does a cluster."""
    if workers is None or isinstance(workers, Executor):
        yield workers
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
    with client:
        yield client.get_executor(pure=False)


@contextmanager
def local_processes(count: int) -> Iterator[Executor]:
    """Processes that share this machine's threads, and that stop as soon as the block is left."""
    context, threads = multiprocessing.get_context("spawn"), max(thread_count() // count, 1)
    lifeline, held_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, context, _start_worker, (threads, lifeline))
    with held_end:
        try:
            yield pool
        finally:  # First, since a pool whose workers die trips over the cancelled tasks that it still holds.
            pool.shutdown(wait=False, cancel_futures=True)


def _start_worker(threads: int, lifeline: Connection) -> None:
    def exit_with_parent() -> None:
        lifeline.poll(None)
        os._exit(0)

    os.environ["EXACTGT_THREADS"] = str(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
