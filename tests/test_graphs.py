"""DBSCAN and Butina, against scikit-learn and RDKit."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
import sklearn.metrics
from rdkit.ML.Cluster import Butina as rdkit_butina
from scenes import answers, every_scene, scene, square, table
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import fastbin as fb
from fastbin.cluster import (
    AGNES,
    DBSCAN,
    Butina,
)
from fastbin.engine import graph


def check_dbscan(model, distances, sample_weight=None):
    peer = sklearn.cluster.DBSCAN(model.eps + 1e-300, min_samples=model.min_samples)
    peer.set_params(metric="precomputed").fit(distances, sample_weight=sample_weight)
    core, expected = peer.core_sample_indices_, peer.labels_
    for row in np.setdiff1d(np.flatnonzero(expected >= 0), core):
        expected[row] = expected[core[distances[row, core].argmin()]]
    assert model.core_sample_indices_.tolist() == core.tolist()
    assert model.labels_.tolist() == expected.tolist()


def check_butina(model, distances):
    n = len(distances)
    clusters = rdkit_butina.ClusterData(distances, n, model.max_distance, True, None, model.reorder)
    expected = np.empty(n, int)
    for label, rows in enumerate(clusters):
        expected[list(rows)] = label
    assert model.centre_indices_.tolist() == [rows[0] for rows in clusters]
    assert model.labels_.tolist() == expected.tolist()


@every_scene
def test_dbscan_equals_scikit_learn(name, density):
    X, options, eps = scene(name)
    distances, weights = square(X, **options), np.arange(len(X)) % 4 / 2
    for min_samples in (1, 4, 15, 1000):
        check_dbscan(DBSCAN(eps, min_samples, **options).fit(X), distances)
    check_dbscan(DBSCAN(eps, 6, **options).fit(X, sample_weight=weights), distances, weights)


@every_scene
@pytest.mark.parametrize("reorder", [False, True])
def test_butina_equals_rdkit(name, reorder, density):
    X, options, near = scene(name)
    for limit in (0, near, 1.5 * near + 0.05):
        check_butina(Butina(limit, reorder=reorder, **options).fit(X), square(X, **options))


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_graphs_too_dense_to_keep(n_jobs):
    X = answers(3500, 40, k=2)
    distances = square(X)
    eps = np.quantile(distances, 0.3, method="lower")
    assert graph.Graph(fb.engine.problem.pose(X), eps).edges is None
    check_dbscan(DBSCAN(eps, 900, n_jobs=n_jobs).fit(X), distances)
    check_butina(Butina(eps, reorder=n_jobs > 1, n_jobs=n_jobs).fit(X), distances)


@pytest.mark.parametrize(
    "metric", ["simpson", "yule", "phi", "cosine:undefined=1", "tversky:alpha=0,beta=0", "faith"]
)
def test_distance_zero_is_not_always_equality(metric):
    X = np.vstack([answers(60, 5), np.zeros(5), np.ones(5)])
    check_butina(Butina(0, metric).fit(X), square(X, metric=metric))


def test_distance_zero_between_numbers():
    for X in ([[0.0], [-0.0], [5.0]], [[1e-200], [2e-200], [5.0]]):
        assert Butina(0, "euclidean").fit(X).labels_.tolist() == [0, 0, 1]


def test_removing_duplicates_searches_nothing(monkeypatch):
    monkeypatch.setattr(graph.collect, "search_for", None)
    for X in (fb.pack(answers(5000, 30)), fb.Encoder().fit_transform(table(500).dropna())):
        model, rows = Butina(0).fit(X), X.to_numpy()
        assert len(model.centre_indices_) == len(np.unique(rows, axis=0))
        assert (rows[model.centre_indices_[model.labels_]] == rows).all()


def test_pairs_with_no_distance_are_not_neighbours(density):
    X = answers(200, 8, missing=0.3)
    distances = np.nan_to_num(square(X, min_shared=7), nan=9)
    check_dbscan(DBSCAN(0.2, 3, min_shared=7).fit(X), distances)
    check_butina(Butina(0.2, min_shared=7).fit(X), distances)


@pytest.mark.parametrize("model", [DBSCAN(0.3, 2), Butina(0.3), AGNES(distance_threshold=0.3)])
def test_cutoff_is_inclusive_and_empty_rows_agree(model):
    assert model.fit_predict([[1] * 10, [1] * 7 + [0] * 3]).tolist() == [0, 0]
    for metric in ("jaccard", "dice", "sokalsneath", "cosine"):
        assert clone(model).set_params(metric=metric).fit_predict([[0, 0, 0]] * 2).tolist() == [
            0,
            0,
        ]


@pytest.mark.parametrize(
    "model", [DBSCAN(0.3), Butina(0.3), Butina(0.3, reorder=True), AGNES(1, "single")]
)
def test_many_neighbours_take_linear_memory(model):
    model.fit([[1, 0], [1, 1]])
    for X in (np.tile([1, 0, 1], (200_000, 1)), answers(200_000, 12)):
        bits = fb.pack(X)
        tracemalloc.start()
        labels = model.fit_predict(bits)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 100e6
        assert X.shape[1] > 3 or not labels.any()


@every_scene
def test_predict(name):
    X, options, near = scene(name)
    distances, some = fb.cdist(X, **options)[:40], X[:40]
    model = pickle.loads(pickle.dumps(clone(DBSCAN(near, 6, **options)).fit(X)))
    to_core = distances[:, model.core_sample_indices_]
    nearest = model.labels_[model.core_sample_indices_[to_core.argmin(axis=1)]]
    assert (model.predict(some) == np.where(to_core.min(axis=1) <= near, nearest, -1)).all()
    model = pickle.loads(pickle.dumps(clone(Butina(near, **options)).fit(X)))
    close = distances[:, model.centre_indices_] <= near
    assert (model.predict(some) == np.where(close.any(axis=1), close.argmax(axis=1), -1)).all()


def test_predict_keeps_the_fits_columns_weights_and_ranges():
    frame = pd.DataFrame([[1, 1, 0], [1, 1, 0], [0, 0, 1]], columns=["x", "y", "z"])
    new = pd.DataFrame([[0, 0, 1], [0, 1, 0]], columns=["z", "y", "x"])
    assert DBSCAN(0.2, 2, w=[9, 1, 1]).fit(frame).predict(new).tolist() == [0, -1]
    model = Butina(0.15, "gower").fit([[0.0], [10.0]])
    assert model.predict([[1.0], [3.0], [1000.0]]).tolist() == [1, -1, -1]
    assert model.predict([[1], [0]]).tolist() == [1, 1]
    assert DBSCAN(0.1, 9).fit(frame).predict(frame).tolist() == [-1] * 3
    with pytest.raises(NotFittedError):
        Butina().predict(frame)
