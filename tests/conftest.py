import os
from pathlib import Path

import pytest

from fastbin.engine import graph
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
