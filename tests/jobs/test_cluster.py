"""A real dask cluster on this machine's loopback interface."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import support

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(run, tmp_path):
    arguments = ["surface", support.tree_file("eight_alleles"), support.tree_file("beta_n20"), "--seed", 3]
    arguments += ["--alpha", "1:2:6", "--rate", "1:2:3", "--method", "monte-carlo"]
    alone, checkpoint = run(*arguments).out, tmp_path / "kept"

    def finished():
        return checkpoint.read_text().count("\n") if checkpoint.exists() else 0

    def kill_midway(process):
        deadline = time.monotonic() + 120
        while not finished() and time.monotonic() < deadline:
            time.sleep(0.002)
        os.kill(process, signal.SIGKILL)
        return finished()

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    settings = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        ThreadPoolExecutor(1) as watcher,
    ):
        at_kill = watcher.submit(kill_midway, cluster.workers[0].pid)
        shared = run(*arguments, "--scheduler", cluster.scheduler_address, "--checkpoint", checkpoint)
    assert 0 < at_kill.result() < finished()
    assert (shared.status, shared.out) == (0, alone)
