"""Several cores and a real Dask cluster give what one process gives."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import coloured
from threadpoolctl import threadpool_info

import koopcore
from koopcore import ResourceError, SettingsError, System
from koopcore._runtime import _parallel
from koopcore._runtime._resources import one_blas_thread
from koopui.cli import main

SYSTEMS = [coloured(seed, 60) for seed in range(74)]
QUICK = {"method": "dsa", "rank": 2, "delays": 2}  # whose blocks are small


@pytest.mark.parametrize(
    ("settings", "count"),
    [({"method": "koopstd-weighted", "rank": 2}, 74), (QUICK, 14), ({"method": "procrustes"}, 34)],
)
def test_two_jobs_equal_one(settings, count):
    systems = [*SYSTEMS[:count], System(np.ones((60, 3)), name="flat")]
    serial, parallel = (
        koopcore.compare(systems, on_error="skip", jobs=jobs, **settings) for jobs in (1, 2)
    )
    assert_allclose(parallel.distances, serial.distances, rtol=0, atol=1e-13)
    assert parallel.warnings == serial.warnings


def test_results_of_workers_reach_the_cache(cache_folder, fits):
    koopcore.compare(SYSTEMS[:5], jobs=2, **QUICK)
    koopcore.compare(SYSTEMS[:5], **QUICK)
    assert fits == []


def test_workers_are_other_processes_with_one_blas_thread_whose_death_is_explained(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    with _parallel.runner(2, None) as run:
        results = dict(run([("pid", os.getpid), ("pools", threadpool_info)]))
        with pytest.raises(ResourceError, match="worker process was ended"):
            dict(run([("exit", partial(os._exit, 1))]))
    assert results["pid"] != os.getpid()
    assert {pool["num_threads"] for pool in results["pools"] if pool["user_api"] == "blas"} == {1}


def test_a_dead_worker_ends_a_command_and_is_never_taken_for_an_impossible_cell(
    monkeypatch, tmp_path, capsys
):
    def broken(self, tasks):
        raise BrokenProcessPool

    monkeypatch.setattr("joblib.Parallel.__call__", broken)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    for tune in (koopcore.sweep, koopcore.ablation, partial(koopcore.compare_methods, budget=1)):
        with pytest.raises(ResourceError, match="worker process was ended"):
            tune(SYSTEMS[:3], jobs=2)
    np.savez(tmp_path / "set.npz", X=SYSTEMS[:3])
    for command in ("compare", "sweep"):
        assert (
            main([command, str(tmp_path / "set.npz"), "--out", str(tmp_path), "--jobs", "2"]) == 2
        )
        assert "fewer jobs" in capsys.readouterr().err


def test_the_callers_blas_threads_are_restored():
    before = threadpool_info()
    koopcore.compare(SYSTEMS[:2])
    assert all(pool in threadpool_info() for pool in before)


def test_the_blas_limit_works_from_any_thread():
    def limited():
        with one_blas_thread():
            return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with ThreadPoolExecutor(1) as other:
        assert limited() == other.submit(limited).result() == limited() == {1}


@pytest.mark.parametrize("jobs", [0, -2, 1.5, "2"])
def test_nonsense_jobs(jobs):
    with pytest.raises(SettingsError, match="jobs"):
        koopcore.compare(SYSTEMS[:2], jobs=jobs)


def test_a_worker_with_other_code_is_refused():
    with pytest.raises(ResourceError, match="another version"):
        _parallel._in_worker("an older hash", None, os.getpid)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, each a process of its own, on loopback."""
    distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    processes = []

    def start(*words):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *words, *local]
        processes.append(
            subprocess.Popen(command, env=environment, cwd=tmp_path, stderr=subprocess.DEVNULL)
        )

    try:
        contact = tmp_path / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", str(contact))
        deadline = time.monotonic() + 60
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, processes[1:], client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_equals_one_process_also_when_a_worker_is_killed(cluster, tmp_path, fits):
    address, workers, client = cluster
    compare = partial(koopcore.compare, SYSTEMS[:14], **QUICK)
    remote = compare(scheduler=address)
    assert fits == []
    executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(executed.values()) > 0
    assert sum(executed.values()) >= 14 + 3  # the fits and the blocks of pairs

    def kill_one(stage, done, total):
        if (stage, done) == ("fit", 1):
            workers[0].kill()

    survived = compare(scheduler=address, progress=kill_one)
    assert workers[0].poll() is not None
    serial = compare()
    for result in (remote, survived):
        assert_allclose(result.distances, serial.distances, rtol=0, atol=1e-13)

    np.savez(tmp_path / "set.npz", X=SYSTEMS[:3])
    fits.clear()
    words = ["compare", str(tmp_path / "set.npz"), "--out", str(tmp_path), "--scheduler", address]
    assert main(words) == 0
    assert fits == []


def test_a_scheduler_that_does_not_answer_is_explained(monkeypatch):
    pytest.importorskip("distributed", reason="the cluster extra is not installed")
    monkeypatch.setattr(_parallel, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ResourceError, match="No Dask scheduler answers"):
            koopcore.compare(SYSTEMS[:2], scheduler=address)
