"""Deadlines, whole outputs, the machine's limits, and the cache of kernels."""

import importlib
import os
import signal
import subprocess
import sys
import time

import pytest

import exactgt as gt
from exactgt.runtime.deadline import STOPWATCH, check_deadline, deadline, seconds_left
from exactgt.runtime.files import folder_written_whole, written_whole
from exactgt.runtime.machine import cgroup_cores, cgroup_memory
from exactgt.runtime.threads import thread_map


def test_the_deadline_reaches_threads_and_an_inner_one_cannot_extend_it(monkeypatch):
    def spin(_):
        while True:
            time.sleep(0.001)
            check_deadline()

    monkeypatch.setenv("EXACTGT_THREADS", "2")
    with pytest.raises(gt.TooLargeError, match=r"0\.02 s \(--max-time\)"), deadline(0.02), deadline("1h"):
        list(thread_map(spin, range(4)))
    assert seconds_left() == float("inf")


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="the system has no alarms")
def test_code_that_checks_no_deadline_is_stopped_too():
    with pytest.raises(gt.TooLargeError, match="max-time"), deadline(0.01):
        try:
            time.sleep(60)
        except Exception:
            raise gt.InputError("a reader that blames the file") from None
    assert signal.getsignal(signal.SIGALRM) == signal.SIG_DFL


def test_compiling_does_not_count():
    with deadline(100):
        STOPWATCH.pause()
        before = seconds_left()
        time.sleep(0.01)
        assert seconds_left() == before
        STOPWATCH.resume()


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    (old := tmp_path / "old").write_text("kept")
    with pytest.raises(OSError, match=r"No space left.*old"), written_whole(old) as file:
        file.write("half")
        raise OSError(28, "No space left on device")
    with pytest.raises(KeyboardInterrupt), folder_written_whole(tmp_path) as draft:
        (draft / "first").touch()
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("old", "kept")]


def test_a_write_follows_a_link_and_keeps_permissions(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    with written_whole(link) as file:
        file.write("θ\r\n")
    assert link.is_symlink() and target.read_bytes() == "θ\r\n".encode()
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/slurm/job/step\n",
            "sys/fs/cgroup/slurm/job/step/memory.max": "max\n",
            "sys/fs/cgroup/slurm/job/step/cpu.max": "max 100000\n",
            "sys/fs/cgroup/slurm/job/memory.max": "5000\n",
            "sys/fs/cgroup/slurm/job/memory.stat": "anon 1000\nfile 3000\n",
            "sys/fs/cgroup/slurm/cpu.max": "150000 100000\n",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/abc\n1:cpu,cpuacct:/docker/abc\n0::/\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "5000\n",
            "sys/fs/cgroup/memory/memory.stat": "total_cache 3000\ntotal_rss 1000\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            "sys/fs/cgroup/cpu,cpuacct/docker/abc/cpu.cfs_quota_us": "150000\n",
            "sys/fs/cgroup/cpu,cpuacct/docker/abc/cpu.cfs_period_us": "100000\n",
        },
    ],
)
def test_limits_of_control_groups(tmp_path, files):
    assert cgroup_memory(tmp_path) == cgroup_cores(tmp_path) == float("inf")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (cgroup_memory(tmp_path), cgroup_cores(tmp_path)) == (4000, 1.5)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_lowers_the_default_limit():
    command = f"ulimit -v 1500000; {sys.executable} -m exactgt simulate --size 5000000 --theta 9"
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    ended = subprocess.run(command, shell=True, capture_output=True, text=True, env=environment)
    assert ended.returncode == 3 and "--max-memory" in ended.stderr


@pytest.fixture
def scaled(tmp_path, monkeypatch):
    """Load afresh a kernel that takes a constant from another file. Return its value and its compilations."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(factor, comment=""):
        (tmp_path / "toy_constants.py").write_text(f"FACTOR = {factor}")
        (tmp_path / "toy_kernels.py").write_text(
            f"{comment}\nimport toy_constants\nfrom exactgt.runtime.jit import kernel\n"
            "@kernel()\ndef inner(x):\n    return toy_constants.FACTOR * x\n"
            "@kernel()\ndef outer(x):\n    return inner(x) + 1\n"
        )
        for name in ("toy_constants", "toy_kernels"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        outer = importlib.import_module("toy_kernels").outer
        return outer(10), outer.compiled.stats.cache_misses.total()

    return load


def test_a_kernel_is_compiled_again_exactly_when_it_changes(scaled, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    assert [scaled(2), scaled(2, "# A comment.\n"), scaled(3)] == [(21, 1), (21, 0), (31, 1)]
    for file in (tmp_path / "cache").glob("*/*"):
        file.write_bytes(file.read_bytes()[:100])
    assert scaled(3) == (31, 1)


def test_a_cache_that_cannot_be_written_only_costs_time(scaled, tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert scaled(4) == (41, 1) and "cannot be kept" in caplog.text


def test_a_cached_kernel_runs_without_numbas_compiler(scaled, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    assert scaled(5) == (51, 1)
    program = (
        f"import sys; sys.path.append({str(tmp_path)!r}); from toy_kernels import outer\n"
        "print(outer(10), 'numba.np.linalg' in sys.modules, outer(0.5), 'numba.np.linalg' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "51 False 3.5 True\n"
