"""A real cluster of worker processes on the loopback interface."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from test_jobs import TIGHT, assert_same, rows

import fastbin as fb
from fastbin.jobs import remote

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
X = rows(6000)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "8s"}),  # To a killed worker.
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=str(tmp_path_factory.mktemp("dask")),
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_results_equal_those_of_threads(client, tmp_path):
    few = rows(40, seed=1, missing=0.05)
    np.testing.assert_array_equal(fb.pdist(X[:900], client=client), fb.pdist(X[:900]))
    assert_same(fb.knn(X, k=3, client=client), fb.knn(X, k=3))
    assert_same(fb.knn(few, X, client=client, **TIGHT), fb.knn(few, X))
    pairs = fb.within(X, max_distance=0.3, client=client, memory="4MB", out=tmp_path / "a.parquet")
    local = fb.within(X, max_distance=0.3, out=tmp_path / "b.parquet")
    assert pairs.read_bytes() == local.read_bytes()


def test_a_users_function_travels(client):
    metric = fb.measure(lambda a, b, c, d: a / (a + 3 * b + c + 1))
    found = fb.similarity(X[:20], None, metric, client=client)
    np.testing.assert_array_equal(found, fb.similarity(X[:20], None, metric))


def test_inputs_go_once_to_each_worker_and_both_work(client):
    def fetched(dask_worker):
        return [key for entry in dask_worker.transfer_incoming_log for key in entry["keys"]]

    def executed(dask_worker):
        return dask_worker.state.executed_count

    before, earlier = client.run(executed), client.run(fetched)
    fb.cdist(X[:1500], X, client=client, memory="10MB")
    assert all(count > before[worker] + 3 for worker, count in client.run(executed).items())
    for worker, keys in client.run(fetched).items():
        assert len(keys := keys[len(earlier[worker]) :]) <= 3 and len(set(keys)) == len(keys)


def test_another_version_on_a_worker_is_refused(client, monkeypatch):
    monkeypatch.setattr(remote, "code_stamp", lambda: "0.0.1")
    with pytest.raises(fb.FastbinError, match="same version"):
        fb.cdist(X[:5], client=client)


def test_the_command(client, tmp_path):
    X.save(source := tmp_path / "x.fastbin")
    command = [sys.executable, "-m", "fastbin", "within", source, "--max-distance", "0.2"]
    command += ["--scheduler", client.scheduler.address, "-o", tmp_path / "a.csv", "-q", "--json"]
    ended = subprocess.run(command, capture_output=True, check=True)
    local = fb.within(X, max_distance=0.2, out=tmp_path / "b.csv").read_bytes()
    assert (tmp_path / "a.csv").read_bytes() == local and not ended.stderr
    assert json.loads(ended.stdout)["pairs"] == local.count(b"\n") - 1


def test_killed_workers_lose_nothing(client):
    """One after the other, so that every first copy of the input is gone too."""
    doomed = list(client.run(os.getpid).values())

    def kill(done, total):
        if doomed and done > total // 2 // len(doomed):
            os.kill(doomed.pop(), signal.SIGKILL)

    found = fb.knn(X, k=10, client=client, memory="4MB", progress=kill)
    assert not doomed
    assert_same(found, fb.knn(X, k=10))
