"""Keyed tasks, each run once however often the job is started."""

import json
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self

from exactgt.jobs.checkpoint import Checkpoint
from exactgt.jobs.executors import Workers, opened
from exactgt.runtime.choices import chosen_seed
from exactgt.runtime.progress import progress

Task = Callable[[], Any]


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
        self._executor = self._exits.enter_context(opened(self._workers))
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    def run(self, tasks: Mapping[str, Task], label: str) -> dict[str, Any]:
        """Return each key's result, in the order of the tasks, running those that are not yet kept.

        A task takes no argument, can be pickled (as a ``functools.partial`` of a module's function can), and
        returns what JSON can hold. Results come back as JSON reads them, so that resumed and fresh ones are
        alike. Keys must be unique over the whole job. An error in a task stops the job and is raised here.
        """
        pending = {key: task for key, task in tasks.items() if key not in self._results}
        with progress(label, len(tasks)) as advance, closing(_finished(pending, self._executor)) as finished:
            advance(len(tasks) - len(pending))
            for key, result in finished:
                self._results[key] = json.loads(json.dumps(result))
                if self._checkpoint:
                    self._checkpoint.keep(key, result)
                advance(1)
        return {key: self._results[key] for key in tasks}


def _finished(tasks: Mapping[str, Task], executor: Executor | None) -> Generator[tuple[str, Any], None, None]:
    if executor is None:
        yield from ((key, task()) for key, task in tasks.items())
        return
    keys = {}
    try:
        for key, task in tasks.items():
            keys[executor.submit(task)] = key
        for future in as_completed(keys):
            yield keys[future], future.result()
    finally:
        for future in keys:
            future.cancel()
