"""Silhouettes and Dunn's index."""

import numpy as np
import pytest
import sklearn.cluster
import sklearn.metrics
from scenes import answers, every_scene, scene, square

from fastbin.cluster import (
    AGNES,
    dunn,
    silhouette_samples,
    silhouette_score,
)
from fastbin.engine import sweeps


@every_scene
def test_silhouettes_and_dunn(name):
    X, options, _ = scene(name)
    distances = square(X, **options)
    labels = AGNES(5, "complete", **options).fit_predict(X)
    labels[0] = 77
    expected = sklearn.metrics.silhouette_samples(distances, labels, metric="precomputed")
    assert silhouette_samples(X, labels, **options) == pytest.approx(expected, abs=1e-12)
    assert silhouette_score(X, labels.astype(str), **options) == pytest.approx(expected.mean())
    same = labels == labels[:, None]
    assert dunn(X, labels, **options) == distances[~same].min() / distances[same].max()


def test_sums_do_not_depend_on_tiles_or_threads(monkeypatch):
    X, labels = answers(2500, 40, missing=0.1), np.arange(2500) % 7
    widths, index = silhouette_samples(X, labels, n_jobs=1), dunn(X, labels, n_jobs=1)
    expected = sklearn.metrics.silhouette_samples(square(X), labels, metric="precomputed")
    assert widths == pytest.approx(expected, abs=1e-12)
    monkeypatch.setattr(sweeps, "_TILE_ROWS", 37)
    assert np.array_equal(widths, silhouette_samples(X, labels, n_jobs=3))
    assert index == dunn(X, labels, n_jobs=3)


def test_scores_leave_out_noise_and_undefined_pairs():
    X, labels = answers(80, 10), np.arange(80) % 4 - 1
    kept = labels >= 0
    assert np.isnan(silhouette_samples(X, labels)).tolist() == (~kept).tolist()
    assert silhouette_score(X, labels) == pytest.approx(silhouette_score(X[kept], labels[kept]))
    assert silhouette_score(X, labels, noise=False) == silhouette_score(X, labels + 1)
    peer = sklearn.metrics.silhouette_score(
        X.astype(bool), labels, metric="jaccard", sample_size=30, random_state=3
    )
    assert silhouette_score(X, labels + 1, sample_size=30, random_state=3) == pytest.approx(peer)
    X = [[1, np.nan], [np.nan, 1], [1, 1], [0, 0], [0, 0]]
    assert silhouette_samples(X, [0, 0, 0, 1, 1]).tolist() == [1] * 5
    assert dunn(X, [0, 0, 0, 1, 1]) == np.inf
    assert dunn([[1, 0]] * 4, [0, 0, 1, 1]) == silhouette_score([[1, 0]] * 4, [0, 0, 1, 1]) == 0
