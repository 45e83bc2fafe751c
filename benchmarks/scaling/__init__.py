"""Every command and its Python function on fresh inputs, at the usual size and at ten times that.

Each module here makes the inputs for one area, and yields its ``jobs(folder, scale, seed)`` and its
``forecasts(seed)``. ``python -m benchmarks.scaling AREA --seed 2`` runs one area on other inputs.
"""

import importlib
import pkgutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from unittest import mock

import exactgt
from benchmarks.harness import Measurement, Run, run_command, run_program, time_call
from exactgt.runtime.limits import Limits

AREAS = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "__main__"]


class Job(NamedTuple):
    """One piece of work, as the arguments of a command and as Python that follows ``import exactgt``."""

    case: str
    command: Sequence[Any]
    python: str


class Forecast(NamedTuple):
    """The seconds that the product tells a user, or refuses a job by, and a call that does the work."""

    case: str
    seconds: float
    call: Callable[[], Any]


def simulated_file(folder: Path, n: int, model: str, theta: float, seed: int, **options: Any) -> Path:
    """A ``.tree`` file with one fresh sample. ``options`` go to ``simulate.genetrees``."""
    path = folder / f"{len(list(folder.iterdir()))}.tree"
    exactgt.write(exactgt.simulate.genetrees(n, model, theta=theta, random_seed=seed, **options)[0], path)
    return path


def longest_forecast(call: Callable[[], Any]) -> float:
    """Run a job to learn its forecast. It would be refused if any forecast on the way passed the limit."""
    with mock.patch.object(Limits, "excess", return_value=None) as excess:
        call()
    return max(each.args[0].seconds for each in excess.call_args_list)


def cases(peers: dict[str, Path], areas: Sequence[str] = AREAS, seed: int = 1) -> Iterator[Measurement]:
    for area in areas:
        module = importlib.import_module(f"{__name__}.{area}")
        yield from _growth(module, seed)
        yield from _misses(module, seed)


def _growth(area: ModuleType, seed: int) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
        pairs = zip(area.jobs(Path(usual), 1, seed), area.jobs(Path(large), 10, seed), strict=True)
        for small, big in pairs:
            before, after = run_command(*small.command), run_command(*big.command, repeats=1)
            python = " and ".join(_spent(_run_python(job)) for job in (small, big))
            beside = f"usual size {_spent(before)}; {after.gigabytes:.2f} GB; in Python {python}"
            yield Measurement(big.case, after.seconds, beside=beside)


def _misses(area: ModuleType, seed: int) -> Iterator[Measurement]:
    for case, forecast, call in area.forecasts(seed):
        taken = time_call(call, repeats=2 if forecast < 5 else 1)
        factor = max(taken / forecast, forecast / taken)
        yield Measurement(f"Forecast: {case}", factor, "×", 3, beside=f"{forecast:.2g} s, took {taken:.2g} s")


def _run_python(job: Job) -> Run:
    return run_program(sys.executable, "-c", f"import exactgt\n{job.python}")


def _spent(run: Run) -> str:
    return f"{run.seconds:.2g} s, {run.gigabytes:.2f} GB"
