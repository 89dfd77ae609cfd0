"""A real Dask scheduler with two workers, on loopback."""

import json
import os
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from affectscope.engine.simulation.layouts import write_layout


@pytest.fixture
def cluster(tmp_path):
    """The workers have a folder and settings of their own, as they would on other machines."""
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    quiet = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=0, protocol="tcp://", **quiet) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=2", "--no-nanny", "--no-dashboard"]
        variables = {**os.environ, "AFFECTSCOPE_HOME": str(elsewhere)}
        workers = {
            name: subprocess.Popen([*command, f"--name={name}"], cwd=elsewhere, env=variables)
            for name in ("first", "second")
        }
        try:
            with Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield scheduler, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def kill_a_busy_worker(scheduler, workers):
    def watch():
        deadline = time.monotonic() + 200
        while time.monotonic() < deadline:
            for worker in list(scheduler.scheduler.workers.values()):
                if worker.processing:
                    time.sleep(0.2)
                    workers[worker.name].kill()
                    return
            time.sleep(0.01)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    return watcher


@pytest.fixture
def people(tmp_path, monkeypatch):
    write_layout("session", tmp_path / "people", people=4, trials=8, trial_s=10)
    monkeypatch.chdir(tmp_path)
    return "people"


def test_features_equal_a_local_run_although_a_worker_is_killed(cli, cluster, people, monkeypatch):
    scheduler, workers = cluster
    watcher = kill_a_busy_worker(scheduler, workers)
    remote = cli(
        "features", people, "--out", "remote.csv", "--cluster", scheduler.scheduler_address
    )
    assert remote.returncode == 0, remote.stderr
    watcher.join(1)
    assert [worker.poll() is None for worker in workers.values()].count(True) == 1
    monkeypatch.setenv("AFFECTSCOPE_HOME", "without a cache")
    assert cli("features", people, "--out", "local.csv").returncode == 0
    pd.testing.assert_frame_equal(pd.read_csv("remote.csv"), pd.read_csv("local.csv"))


def test_evaluate_equals_a_local_run_although_a_worker_is_killed(cli, cluster, people):
    scheduler, workers = cluster
    words = ("evaluate", people, "--folds", 4, "--epochs", 3, "--json")
    local = json.loads(cli(*words).stdout)
    kill_a_busy_worker(scheduler, workers)
    remote = json.loads(cli(*words, "--cluster", scheduler.scheduler_address).stdout)
    assert [worker.poll() is None for worker in workers.values()].count(True) == 1
    for key in ("confusion", "mse", "baselines", "balanced_accuracy_interval"):
        assert remote[key] == local[key]
