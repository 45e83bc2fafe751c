import json
import math
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from exactgt.cli.job_options import JobOptions
from exactgt.errors import DeadlineError, InputError, WorkersLostError
from exactgt.jobs import Job, local_processes
from exactgt.runtime.deadline import check_deadline, deadline


def squares(count, calls, stop_at=None):
    def square(number):
        if number == stop_at:
            raise KeyboardInterrupt
        calls.append(number)
        return (number**2, -math.inf)

    return {str(number): partial(square, number) for number in range(count)}


def interrupted(path, **options):
    with pytest.raises(KeyboardInterrupt), Job("squares", {"size": 5}, checkpoint=path, **options) as job:
        job.run(squares(5, [], stop_at=3), "")
    return job


def test_resuming_runs_only_what_is_missing_with_the_same_seed(tmp_path):
    first, calls = interrupted(tmp_path / "kept"), []
    with Job("squares", {"size": 5}, checkpoint=tmp_path / "kept") as job:
        results = job.run(squares(5, calls), "")
    assert (calls, job.seed) == ([3, 4], first.seed)
    assert results == {str(number): [number**2, -math.inf] for number in range(5)}


def test_a_record_cut_short_is_computed_again(tmp_path):
    path = tmp_path / "kept"
    interrupted(path)
    path.write_bytes(path.read_bytes()[:-4])
    for expected in ([2, 3, 4], []):
        calls = []
        with Job("squares", {"size": 5}, checkpoint=path) as job:
            job.run(squares(5, calls), "")
        assert calls == expected


@pytest.mark.parametrize(
    ("kind", "size", "seed", "cause"),
    [("cubes", 6, 1, "kind"), ("squares", 6, 1, "size"), ("squares", 5, 2, "seed")],
)
def test_another_jobs_file_is_refused_and_left_alone(tmp_path, kind, size, seed, cause):
    path = tmp_path / "kept"
    interrupted(path, random_seed=1)
    before = path.read_bytes()
    with pytest.raises(InputError, match=rf"another job's checkpoint; it differs in {cause}\."):
        Job(kind, {"size": size}, random_seed=seed, checkpoint=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"2 : 1 0\n", "not a checkpoint"),
        (b"\x89PNG\xff", "not a checkpoint"),
        (json.dumps({"format": "exactgt-checkpoint", "version": 2}).encode(), "format version 1"),
    ],
)
def test_other_files_are_refused(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Job("squares", {}, checkpoint=tmp_path / "file")


@pytest.mark.parametrize("workers", [ThreadPoolExecutor, local_processes])
def test_executors_keep_the_order_and_pass_errors_on(workers):
    with workers(2) as executor, Job("powers", {}, executor=executor) as job:
        powers = job.run({str(power): partial(pow, 2, power) for power in range(20)}, "")
        assert list(powers.values()) == [2**power for power in range(20)]
        with pytest.raises(ZeroDivisionError):
            job.run({"bad": partial(divmod, 1, 0)}, "")


def test_what_is_no_executor_is_refused():
    with pytest.raises(InputError, match="not int"), Job("powers", {}, executor=4):
        pass


def test_processes_that_are_stopped_with_tasks_waiting_end_quietly():
    script = """
import contextlib, functools, time
from exactgt.jobs import Job, local_processes
tasks = {"fails": functools.partial(divmod, 1, 0)}
tasks |= dict.fromkeys("abcdefgh", functools.partial(time.sleep, 99))
with contextlib.suppress(ZeroDivisionError), local_processes(1) as pool, Job("", {}, executor=pool) as job:
    job.run(tasks, "")
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_no_checkpoint_stands_beside_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, checkpoint in ("pipe", None), ("s.csv", tmp_path / "s.csv.resume"):
        with JobOptions().keywords(tmp_path / name) as keywords:
            assert keywords["checkpoint"] == checkpoint


def test_a_killed_process_names_the_checkpoint(tmp_path):
    with (
        pytest.raises(WorkersLostError, match=r"(?s)was lost.*Finished work is in .*kept"),
        local_processes(1) as pool,
        Job("", {}, executor=pool, checkpoint=tmp_path / "kept") as job,
    ):
        job.run({"fine": int, "killed": partial(os._exit, 9)}, "")


def test_workers_stop_at_the_deadline():
    def spin():
        while True:
            time.sleep(0.001)
            check_deadline()

    with (
        ThreadPoolExecutor(1) as pool,
        pytest.raises(DeadlineError),
        deadline(0.05),
        Job("", {}, executor=pool) as job,
    ):
        job.run(dict.fromkeys("abc", spin), "")
