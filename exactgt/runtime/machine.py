"""The memory and the cores that this process may use, under ``ulimit``, a container or a batch scheduler."""

import math
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_NUMBA_ADDRESS_SPACE = 4e8
"""The address space that loading numba and starting its threads takes, although little of it is touched."""


def available_memory() -> float:
    """The bytes that this process can still take."""
    import psutil

    return max(min(psutil.virtual_memory().available, cgroup_memory(), _room_under_ulimit()), 0.0)


@cache
def available_cores() -> int:
    """The cores that the process may run on, but no more than its CPU quota can keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cgroup_cores()))


def cgroup_memory(root: Path = Path("/")) -> float:
    """The least room in any of the process's control groups. Cached files count as room."""
    room = math.inf
    for group in _cgroups("memory", root):
        for limit, usage in ("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss"):
            if (words := _words(group / limit)) and words[0].isdecimal():
                statistics = iter(_words(group / "memory.stat"))
                used = dict(zip(statistics, statistics, strict=False)).get(usage, 0)
                room = min(room, float(words[0]) - float(used))
    return room


def cgroup_cores(root: Path = Path("/")) -> float:
    """The least CPU quota, in cores, of any of the process's control groups."""
    cores = math.inf
    for group in _cgroups("cpu", root):
        words = _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdecimal():
            cores = min(cores, int(words[0]) / int(words[1]))
    return cores


def _cgroups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of the process's own group and of the groups above it, in both versions of cgroups."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / group for group in (own, *own.parents))


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _words(*paths: Path) -> list[str]:
    return [word for path in paths for word in _text(path).split()]


def _room_under_ulimit() -> float:
    """What ``ulimit -v`` and ``ulimit -d`` leave. Only Linux enforces them."""
    if sys.platform != "linux":
        return math.inf
    import resource

    import psutil

    used, room = psutil.Process().memory_info(), math.inf
    reserved = 0 if "numba" in sys.modules else _NUMBA_ADDRESS_SPACE
    for kind, taken in (resource.RLIMIT_AS, used.vms + reserved), (resource.RLIMIT_DATA, used.data):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            room = min(room, limit - taken)
    return room
