import os
from pathlib import Path

import pytest

from fastbin.engine import graph, inverted, matrix, scanning, searches, shelf
from fastbin.engine.plan import Plan
from fastbin.kernels import jit

jit.CHECK_TYPES = True


@pytest.fixture(scope="session")
def reference():
    """The folder of public data sets and R's values for them."""
    folder = os.environ.get("FASTBIN_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FASTBIN_REFERENCE_DATA does not name the reference data")
    return Path(folder)


@pytest.fixture(params=["sparse", "dense", "overflowing"])
def density(request, monkeypatch):
    """Runs a test with the edges kept, with no room for them, and with room that runs out."""
    if request.param != "sparse":
        monkeypatch.setattr(graph, "EDGES_PER_ROW", 0)
        monkeypatch.setattr(graph, "LEAST_ROOM", 20)
        monkeypatch.setattr(graph, "_FIRST_SAMPLE", 8)
        monkeypatch.setattr("fastbin.cluster.butina._LEAST_LISTED", 1)
    if request.param == "overflowing":
        monkeypatch.setattr(graph.Graph, "_looks_dense", lambda _: False)


@pytest.fixture
def short_ranking(monkeypatch):
    """Many tasks and kernel calls in `ranking`, even on small inputs."""
    monkeypatch.setattr(matrix, "SHORTEST_TASK", 1e3)
    monkeypatch.setattr(matrix, "LONGEST_TASK", 1e4)


@pytest.fixture
def small_tasks(monkeypatch, short_ranking):
    """Many tasks, sweeps, kernel calls and batches, even on small inputs."""
    for name, value in (
        ("_BLOCK", 100),
        ("_CALL", 1e5),
        ("_SHORTEST_TASK", 1e4),
        ("_SORT_FROM", 1),
    ):
        monkeypatch.setattr(scanning, name, value)
    monkeypatch.setattr(searches, "BATCH", 1024)
    monkeypatch.setattr(inverted, "suits", lambda _: False)
    monkeypatch.setattr(shelf, "_COVERS_FROM", 2)
    monkeypatch.setattr(Plan, "prefers_columns", lambda plan, n, *_: n > 3)
