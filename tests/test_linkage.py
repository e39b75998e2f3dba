"""Linkages and AGNES, against SciPy and a greedy oracle."""

import numpy as np
import pytest
from scenes import by_first_row, every_scene, scene, square
from scipy.cluster import hierarchy

import fastbin as fb
from fastbin.cluster import (
    AGNES,
    linkage,
)
from fastbin.cluster.hierarchy import METHODS
from fastbin.engine import spanning
from fastbin.errors import FastbinError, TooLargeError


def check_greedy(merges, distances, method):
    """Each merge must join a nearest pair, whichever way ties were broken."""
    n = len(distances)
    d = np.full((2 * n - 1, 2 * n - 1), np.inf)
    d[:n, :n] = distances + np.diag(np.full(n, np.inf))
    size = np.ones(2 * n - 1)
    for new, (i, j, height, count) in enumerate(merges, n):
        i, j = int(i), int(j)
        assert abs(height - d[i, j]) < 1e-12 and abs(height - d.min()) < 1e-12
        p, q, size[new] = size[i], size[j], count
        assert count == p + q
        ward = (p + size) * d[i] ** 2 + (q + size) * d[j] ** 2 - size * height**2
        d[new] = d[:, new] = {
            "single": np.minimum(d[i], d[j]),
            "complete": np.maximum(d[i], d[j]),
            "average": (p * d[i] + q * d[j]) / count,
            "weighted": (d[i] + d[j]) / 2,
            "ward": np.sqrt(np.abs(ward) / (count + size)),
        }[method]
        d[[i, j]] = d[:, [i, j]] = np.inf


@every_scene
@pytest.mark.parametrize("method", METHODS)
def test_each_merge_joins_the_nearest_clusters(name, method):
    X, options, _ = scene(name, 90)
    merges = linkage(X, method, **options)
    assert hierarchy.is_valid_linkage(merges)
    check_greedy(merges, square(X, **options), method)


@pytest.mark.parametrize("listed", [1, 8])
@pytest.mark.parametrize("name", ["plain", "wide", "missing", "baskets", "numbers"])
def test_spanning_tree_gives_scipys_single_linkage(name, listed, monkeypatch):
    monkeypatch.setattr(spanning, "_LISTED", listed)
    X, options, _ = scene(name, 1200)
    ours = linkage(X, "single", n_jobs=3, **options)
    theirs = hierarchy.linkage(fb.pdist(X, **options), "single")
    assert np.array_equal(hierarchy.cophenet(ours), hierarchy.cophenet(theirs))
    assert np.array_equal(ours, linkage(X, "single", n_jobs=1, **options))


@pytest.mark.parametrize("method", METHODS)
def test_agnes_equals_scipy_without_ties(method, density):
    X = np.random.default_rng(0).normal(size=(600, 2))
    X = np.vstack([X, X[:40]])
    tree = hierarchy.linkage(X, method)
    model = AGNES(7, method, "euclidean").fit(X)
    assert model.labels_.tolist() == by_first_row(hierarchy.fcluster(tree, 7, "maxclust"))
    assert np.allclose(hierarchy.cophenet(model.linkage_matrix_), hierarchy.cophenet(tree))
    for height in (0, 0.08, 0.2, 2.0):
        expected = by_first_row(hierarchy.fcluster(tree, height, "distance"))
        for whole in (False, True):
            model.set_params(n_clusters=None, distance_threshold=height, compute_full_tree=whole)
            assert model.fit_predict(X).tolist() == expected
            assert model.n_clusters_ == max(expected) + 1
            assert (model.linkage_matrix_ is not None) == whole


@every_scene
def test_single_linkage_by_threshold_is_the_cut_tree(name):
    X, options, height = scene(name)
    expected = hierarchy.fcluster(hierarchy.single(fb.pdist(X, **options)), height, "distance")
    model = AGNES(linkage="single", distance_threshold=height, **options)
    assert model.fit_predict(X).tolist() == by_first_row(expected)


def test_only_the_largest_component_must_fit(monkeypatch):
    monkeypatch.setattr("fastbin.host.available_memory", lambda: 10**8)
    X = fb.BitMatrix.from_sets([n // 3 * 2, n // 3 * 2 + 1, -1 - n] for n in range(9000))
    assert AGNES(distance_threshold=0.5).fit_predict(X).tolist() == [n // 3 for n in range(9000)]
    with pytest.raises(TooLargeError, match="9,000 rows needs 324.0 MB.*single linkage"):
        AGNES(3).fit(X)
    with pytest.raises(TooLargeError, match="9,000 connected rows.*lower distance_threshold"):
        AGNES(distance_threshold=1).fit(X)


@pytest.mark.parametrize("method", METHODS)
def test_linkage_refuses_pairs_with_no_distance(method):
    nan = np.nan
    X = [[1, 1, 0, 1], [1, 0, nan, nan], [0, 1, 1, 0], [nan, nan, 1, 0]]
    for model in (AGNES(2, method), AGNES(linkage=method, distance_threshold=0.1)):
        with pytest.raises(FastbinError, match="rows 1 and 3 have no distance"):
            model.fit(X)
    with pytest.raises(FastbinError, match="rows 0 and 1 have no distance"):
        linkage([[1, nan]] * 2, method, min_shared=2)
    with pytest.raises(FastbinError, match="rows 0 and 2 have no distance"):
        linkage([[0, 0], [1, 0], [0, 0]], method, fb.measure("jaccard", undefined=nan))
    with pytest.raises(FastbinError, match="infinite"):
        linkage([[1e300], [-1e300], [5]], method, "euclidean")
    assert linkage([[1, 0]], method).shape == (0, 4)
