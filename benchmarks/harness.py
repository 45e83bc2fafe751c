"""Timing of whole commands and of Python calls."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
EXACTGT = Path(sys.executable).with_name("exactgt")

# A process inherits its parent's peak memory, so a small parent starts each one.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, code, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - started
print("\\0", os.waitstatus_to_exitcode(code), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Measurement:
    """One row of the report. The target is a ceiling, or with ``at_least`` a floor."""

    case: str
    value: float
    unit: str = "s"
    target: float | None = None
    at_least: bool = False
    beside: str = ""

    @property
    def missed(self) -> bool:
        if self.target is None:
            return False
        return self.value < self.target if self.at_least else self.value > self.target


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    output: str


def print_table(area: str, rows: Iterable[Measurement]) -> int:
    """Print the rows in Markdown as they come, and return how many miss their targets."""
    print(f"\n### {area}\n\n| Case | Measured | Target | Beside it |\n|---|---|---|---|")
    missed = 0
    for row in rows:
        value = f"{row.value:,.0f}" if row.value >= 100 else f"{row.value:.3g}"
        target = "" if row.target is None else f"{'≥' if row.at_least else '≤'} {row.target:,g}"
        verdict = " **missed**" if row.missed else ""
        print(f"| {row.case} | {value} {row.unit} | {target}{verdict} | {row.beside} |", flush=True)
        missed += row.missed
    return missed


def tree_file(name: str) -> Path:
    example = ROOT / "examples" / f"{name}.tree"
    return example if example.exists() else ROOT / "benchmarks" / "trees" / f"{name}.tree"


def run_program(*arguments: Any, status: int = 0, **settings: Any) -> Run:
    """Time one whole process. ``settings`` go to ``subprocess.run``."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, arguments)]
    launched = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **settings
    )
    text, _, measured = launched.stdout.rpartition("\0")
    code, seconds, cpu_seconds, kilobytes = map(float, measured.split())
    if code != status:
        raise RuntimeError(f"{arguments} ended with status {code:.0f}:\n{text}")
    return Run(seconds, cpu_seconds, kilobytes * 1024 / 1e9, text)


def run_command(*arguments: Any, repeats: int = 2, status: int = 0) -> Run:
    """The faster of two runs of ``exactgt``, so that the compile cache is warm."""
    return min(run_program(EXACTGT, *arguments, status=status) for _ in range(repeats))


def time_call(function: Callable[[], Any], repeats: int = 2) -> float:
    """The least wall-clock seconds of a few calls."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)
