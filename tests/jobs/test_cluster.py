"""A real dask cluster on this machine's loopback interface."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import support

distributed = pytest.importorskip("distributed")

NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": NO_DASHBOARD}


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

    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        ThreadPoolExecutor(1) as watcher,
    ):
        at_kill = watcher.submit(kill_midway, cluster.workers[0].pid)
        shared = run(*arguments, "--scheduler", cluster.scheduler_address, "--checkpoint", checkpoint)
    assert 0 < at_kill.result() < finished()
    assert (shared.status, shared.out) == (0, alone)


def test_a_scheduler_with_no_workers_says_so_and_its_loss_names_the_checkpoint(run, tmp_path, caplog):
    def close_once_noticed(cluster):
        deadline = time.monotonic() + 15
        while "has no workers" not in caplog.text and time.monotonic() < deadline:
            time.sleep(0.01)
        cluster.close()

    arguments = ["surface", support.tree_file("eight_alleles"), "--alpha", "1:2:3", "--rate", "1:2:3"]
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster, ThreadPoolExecutor(1) as watcher:
        watcher.submit(close_once_noticed, cluster)
        outcome = run(*arguments, "--scheduler", cluster.scheduler_address, "--checkpoint", tmp_path / "kept")
    assert "has no workers" in caplog.text
    assert outcome.status == 4 and str(tmp_path / "kept") in outcome.err
