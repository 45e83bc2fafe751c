"""Keyed tasks, each run once however often the job is started."""

import json
import time
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Executor, Future
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Self

from exactgt.errors import DeadlineError, WorkersLostError
from exactgt.jobs.checkpoint import Checkpoint
from exactgt.jobs.executors import Workers, is_loss, opened
from exactgt.runtime.choices import chosen_seed
from exactgt.runtime.deadline import check_deadline, current_deadline, run_before, seconds_left
from exactgt.runtime.progress import progress

Computation = Callable[[], Any]

# While no task finishes, the deadline and the workers are checked this often.
_SECONDS_BETWEEN_CHECKS = 1.0


class Job:
    """A context in which ``run`` computes tasks, as many times as the job has stages.

    ``settings`` holds, as JSON, everything but the seed that decides the results; a checkpoint with other
    settings is refused. ``seed`` is ``random_seed``, or else the checkpoint's, or else a fresh one.
    A job that draws no random numbers can leave it alone. ``plan`` says, as JSON, how the work is cut into
    tasks. A checkpoint's own plan replaces it, so that a release that cuts otherwise can still resume.

    >>> from functools import partial
    >>> with Job("powers", {"base": 2}) as job:
    ...     job.run({f"2^{power}": partial(pow, 2, power) for power in (3, 4)}, "Multiplying")
    {'2^3': 8, '2^4': 16}
    """

    def __init__(
        self,
        kind: str,
        settings: Mapping[str, Any],
        *,
        plan: Any = None,
        random_seed: int | None = None,
        checkpoint: str | Path | None = None,
        executor: Workers = None,
    ) -> None:
        self.seed, self.plan = chosen_seed(random_seed), plan
        self._results: dict[str, Any] = {}
        self._checkpoint: Checkpoint | None = None
        if checkpoint is not None:
            identity = {"kind": kind, **settings}
            self._checkpoint = kept = Checkpoint(
                checkpoint, identity, self.seed, plan, adopt_seed=random_seed is None
            )
            self.seed, self.plan, self._results = kept.seed, kept.plan, kept.results
        self._workers, self._exits = executor, ExitStack()
        self._executor: Executor | None = None

    def __enter__(self) -> Self:
        self._executor, self._check_workers = self._exits.enter_context(opened(self._workers))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._checkpoint and isinstance(error, DeadlineError | WorkersLostError | KeyboardInterrupt):
            error.add_note(self._checkpoint.way_to_resume)
        self._exits.close()

    @property
    def finished(self) -> int:
        """How many tasks have a result, from this run or from the checkpoint."""
        return len(self._results)

    def run(self, tasks: Mapping[str, Computation], label: str) -> dict[str, Any]:
        """Return each key's result, in the order of the tasks, running those that are not yet kept.

        A task takes no argument, can be pickled (as a ``functools.partial`` of a module's function can), and
        returns what JSON can hold. Results come back as JSON reads them, so that resumed and fresh ones are
        alike. Keys must be unique over the whole job. An error in a task stops the job and is raised here.
        """
        pending = {key: task for key, task in tasks.items() if key not in self._results}
        with progress(label, len(tasks)) as advance, closing(self._finished(pending)) as finished:
            advance(len(tasks) - len(pending))
            for key, result in finished:
                self._results[key] = json.loads(json.dumps(result))
                if self._checkpoint:
                    self._checkpoint.keep(key, result)
                advance(1)
        return {key: self._results[key] for key in tasks}

    def _finished(self, tasks: Mapping[str, Computation]) -> Generator[tuple[str, Any], None, None]:
        if self._executor is None:
            yield from ((key, task()) for key, task in tasks.items())
            return
        keys: dict[Future[Any], str] = {}
        done: SimpleQueue[Future[Any]] = SimpleQueue()
        end = time.time() + seconds_left(), current_deadline().limit
        try:
            for key, task in tasks.items():
                future = self._executor.submit(partial(run_before, *end, task))
                keys[future] = key
                future.add_done_callback(done.put)
            for _ in tasks:
                future = self._next_done(done)
                yield keys[future], future.result()
        except Exception as error:
            if not is_loss(error):
                raise
            raise WorkersLostError(
                f"a worker or the scheduler was lost ({type(error).__name__}). "
                "If a worker was killed, it may have run out of memory."
            ) from error
        finally:
            for future in keys:
                future.cancel()

    def _next_done(self, done: SimpleQueue[Future[Any]]) -> Future[Any]:
        while True:
            try:
                return done.get(timeout=min(max(seconds_left(), 0), _SECONDS_BETWEEN_CHECKS))
            except Empty:
                check_deadline()
                self._check_workers()
