"""Each way in which the engine can search, forced on small inputs."""

import naive
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from searches import WAVY, both_ways, check_search

import fastbin as fb
from fastbin.engine import (
    euclidean,
    inverted,
    matrix,
    scanning,
    searches,
    shelf,
    shortlist,
)
from fastbin.engine.plan import Plan
from fastbin.measures import catalogue


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_covers_and_early_exit_on_fingerprints(small_tasks, monkeypatch, n_jobs):
    X = fb.pack(naive.sample(np.random.default_rng(2), 13_000, 640, 0.04, 0.002 * (n_jobs - 1)))
    assert fb.Index(X)._memory["covers-bits"].shape[0] == 2
    check_search(X[:150], X, n_jobs=n_jobs)
    check_search(X[:120], X[:9000], "phi", w=np.resize([2], 640), n_jobs=n_jobs)
    whole = fb.within(X, min_similarity=0.8)
    monkeypatch.setattr(shelf, "_COVERS_FROM", 1000)
    assert_array_equal(whole.j, fb.within(X, min_similarity=0.8).j)


@pytest.mark.parametrize("missing", [0, 0.0005])
def test_wide_sparse_rows(small_tasks, missing):
    X = naive.sample(np.random.default_rng(3), 700, 6000, 0.003, missing)
    bits = fb.pack(scipy.sparse.csr_array(X))
    assert len(bits.rows.starts)
    check_search(bits, None)
    check_search(bits[:30], bits, w=np.resize([1, 2, 5], 6000))


@pytest.mark.parametrize("density", [0.5, 0.97])
def test_dense_rows_that_share_their_additions(small_tasks, density):
    X = np.random.default_rng(11).random((1101, 1500)) < density
    assert_array_equal(fb.contingency(X[:203], X), naive.contingency(X[:203], X))
    check_search(fb.pack(X[:203]), fb.pack(X))
    check_search(fb.pack(X[:602]), None, "hamming")


@pytest.mark.parametrize("missing", [0, 0.1])
def test_counting_by_rows_alone(small_tasks, monkeypatch, missing):
    monkeypatch.setattr(Plan, "prefers_columns", lambda *_: False)
    random = np.random.default_rng(12)
    X = fb.pack(naive.sample(random, 1100, 70, 0.3, missing))
    check_search(X, None)
    check_search(X[:50], X, w=random.random(70))


@pytest.mark.parametrize("metric", ["jaccard", "kulczynski1", "tversky:alpha=0.9", WAVY], ids=str)
@pytest.mark.parametrize("k", [1, 7, 40])
def test_many_rows_against_a_few(short_ranking, monkeypatch, metric, k):
    monkeypatch.setattr(shortlist, "_TILE", 1)
    monkeypatch.setattr(shortlist, "_MANY", 50)
    X = fb.pack(naive.sample(np.random.default_rng(k), 1203, 9, 0.3, 0.3))
    check_search(X, X[:41], metric, k)
    check_search(X[:61], None, metric, k)
    check_search(X[:101], None, metric, k)
    check_search(X[:3], X, metric, k)


def test_infinite_keys_are_hits_and_the_two_zeros_tie():
    odd = fb.measure(lambda a, b, c, d: -np.inf if a == 0 else (2 - a) * 0.0 if a > 1 else -0.0)
    X = fb.pack(naive.sample(np.random.default_rng(0), 700, 8))
    for Y in (X[:20], X):
        assert_array_equal(fb.knn(X, Y, 20, odd).indices, naive.nearest(fb.cdist(X, Y, odd), 20))


@pytest.mark.parametrize("k", [1, 2, 31, 32, 33, 100, 300, 900])
@pytest.mark.parametrize("order", ["a few near", "ever nearer", "all tied", "mostly missing"])
def test_orders_that_mislead_the_guess_at_a_limit(small_tasks, order, k):
    Y = np.random.default_rng(k).random((1700, 1))
    if order == "a few near":
        Y[::211] = -1e6
    elif order == "mostly missing":
        Y[Y > 0.1] = np.nan
    else:
        Y = np.sort(Y, 0)[::-1] * (order == "ever nearer") + 0.5
    X = np.full((5, 1), -1e6)
    expected = naive.nearest(fb.cdist(X, Y, "cityblock"), k)
    for found in both_ways(lambda: fb.knn(X, Y, k, "cityblock")):
        assert_array_equal(found.indices, expected)


@pytest.mark.parametrize("width", [1448, 1449, 2896, 2897, 9000])
@pytest.mark.parametrize("metric", ["jaccard", "dice", "sokalsneath2", "jaccard:root=true"])
def test_quotients_that_float32_can_barely_tell_apart(width, metric):
    """Distances of about 1 - 1 / width, in an order that a false tie would keep."""
    Y = np.arange(width) < np.arange(width, width - 600, -1)[:, None]
    X = np.arange(width) < np.arange(1, 6)[:, None]
    expected = naive.nearest(fb.cdist(X, Y, metric), 40)
    for found in both_ways(lambda: fb.knn(X, Y, 40, metric)):
        assert_array_equal(found.indices, expected)


@pytest.fixture
def by_postings(monkeypatch):
    monkeypatch.setattr(inverted, "_pays", lambda _: True)
    monkeypatch.setattr(matrix, "SHORTEST_TASK", 1)
    monkeypatch.setattr(searches, "BATCH", 1024)
    monkeypatch.setattr(scanning.Scanner, "_prepare", None)


@pytest.mark.parametrize(
    "metric", ["jaccard", "cosine", "tversky:alpha=0,beta=1", "jaccard:undefined=0.5"]
)
@pytest.mark.parametrize(("width", "density"), [(6000, 0.0004), (6000, 0.01), (12, 0.5)])
def test_search_by_postings(by_postings, metric, width, density):
    X = np.random.default_rng(width).random((1300, width)) < density
    X[::97], X[5] = False, True
    check_search(fb.pack(X), None, metric)
    check_search(fb.pack(X[:40]), fb.pack(X[20:]), metric, k=40)


@pytest.mark.parametrize("name", [e.name for e in catalogue() if fb.measure(e.name).needs_overlap])
def test_every_measure_that_needs_an_overlap(by_postings, name):
    X, chosen = (
        np.random.default_rng(0).random((600, 9)) < np.linspace(0, 1, 600)[:, None],
        fb.measure(name),
    )
    X[1::2] = ~X[::2]
    keys = fb.cdist(X, X, name) if chosen.has_distance else -fb.similarity(X, X, name)
    assert_array_equal(fb.knn(X, X, 590, name).indices, naive.nearest(keys, 590))


def test_postings_serve_new_items_indexes_and_jobs(by_postings):
    random = np.random.default_rng(4)
    Y = fb.BitMatrix.from_sets(random.integers(0, 9000, (3000, 6)))
    X = fb.BitMatrix.from_sets(random.integers(3000, 20_000, (400, 9)))
    check_search(X, Y)
    assert_array_equal(fb.Index(Y).knn(X).indices, fb.knn(X, Y).indices)
    assert_array_equal(fb.knn(Y, memory="1MB").indices, fb.knn(Y).indices)
    whole, cut = (fb.within(Y, min_similarity=0.05, memory=bound) for bound in (None, "1MB"))
    assert_array_equal([cut.i, cut.j, cut.distances], [whole.i, whole.j, whole.distances])


@pytest.mark.parametrize(
    ("scene", "metric"),
    [
        ("normal", "minkowski"),
        *[(scene, "euclidean") for scene in ("grid", "far apart", "outlier", "tiny", "one column")],
        *[(scene, "sqeuclidean") for scene in ("grid", "tiny")],
    ],
)
def test_float32_products_lose_no_pair(monkeypatch, metric, scene):
    monkeypatch.setattr(euclidean, "_pays", lambda _: True)
    monkeypatch.setattr(euclidean, "_CALL", 1)
    monkeypatch.setattr(searches, "BATCH", 1024)
    monkeypatch.setattr(scanning.Scanner, "_prepare", None)
    random = np.random.default_rng(len(scene))
    Y = random.normal(size=(1301, 1 if scene == "one column" else 19))
    if scene == "grid":
        Y = Y.round() * 0.1 + 1000
    elif scene == "far apart":
        Y += random.choice([0, 300, 1e4], (len(Y), 1))
    elif scene == "outlier":
        Y[7], Y[600:] = 1e12, Y[600:] * 1e-3
    elif scene == "tiny":
        Y *= 1e-30
    X = Y[:43] * random.choice([1, 1 + 1e-7, 50], (43, 1))
    X[3, 0] = np.nan
    check_search(Y, None, metric)
    check_search(X, Y, metric, w=random.choice([0.01, 1, 30], Y.shape[1]))


def test_gaps_that_underflow_before_a_huge_weight_applies():
    Y = np.random.default_rng(0).normal(size=(3000, 3)) * 1e-170
    check_search(Y[:100], Y, "euclidean", w=[1e300] * 3)
