"""examples/watermelon.py against the worked examples of Zhou Zhihua, Machine Learning, ch. 9."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastbin as fb

example = SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "examples/watermelon.py"))


@pytest.fixture(scope="module")
def book(reference):
    return json.loads((reference / "watermelon40.expected.json").read_text())


def fitted(name, **changes):
    model = example.make_models()[name].set_params(**changes)
    return model, example.members(example.cluster(model))


@pytest.mark.parametrize("start", ["kmeans_x6_x12_x24", "kmeans_x6_x12_x27"])
def test_kmeans(book, start):
    expected = book[start]["recomputed"]
    init = example.melons(*expected["start_ids"])
    assert_allclose(
        fb.cdist(example.melons(1), init, "euclidean")[0], expected["x1_distances_to_start"]
    )
    model, _ = fitted("k-means", init=init, max_iter=1)
    assert_allclose(model.cluster_centers_, expected["round_1"]["means"])
    model, clusters = fitted("k-means", **{"init": init} if start.endswith("27") else {})
    assert clusters == expected["final"]["clusters"]
    assert_allclose(model.cluster_centers_, expected["final"]["means"])
    assert model.inertia_ == pytest.approx(expected["final"]["sum_of_squares"])


def test_dbscan(book):
    printed, recomputed = book["dbscan"]["printed"], book["dbscan"]["recomputed"]
    model, clusters = fitted("DBSCAN")
    assert example.IDS[model.core_sample_indices_].tolist() == printed["core"]
    assert example.IDS[model.labels_ < 0].tolist() == recomputed["noise"]
    contested = set(map(int, recomputed["border_points_reached_by_two_printed_clusters"]))
    ours, theirs = (
        {frozenset(ids) - contested for ids in part} for part in (clusters, printed["clusters"])
    )
    assert ours == theirs
    for border, core in {4: 3, 7: 8, 23: 28}.items():
        assert model.labels_[border - 1] == model.labels_[core - 1]


@pytest.mark.parametrize("k", [7, 6, 5, 4])
def test_agnes(book, k):
    expected = book["agnes_complete_linkage"]["recomputed"]
    model, clusters = fitted("AGNES", n_clusters=k)
    assert sorted(clusters) == expected["clusters_by_k"][str(k)]
    assert_allclose(model.linkage_matrix_[:, 2], expected["merge_heights"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gaussian_mixture_after_one_round(book):
    model, _ = fitted("Gaussian mixture", max_iter=1)
    for name in ("weights", "means", "covariances"):
        assert_allclose(getattr(model, name + "_"), book["gaussian_mixture"]["recomputed"][name])


def test_lvq_after_one_melon(book):
    expected, model = book["lvq"], example.make_models()["LVQ"]
    start = example.melons(*expected["prototype_ids"])
    assert_allclose(
        fb.cdist(example.melons(1), start, "euclidean")[0], expected["recomputed"]["distances"]
    )
    model.partial_fit(example.melons(1), example.CLASSES[:1])
    assert model.prototype_labels_.tolist() == expected["prototype_labels"]
    assert_allclose(model.prototypes_, np.vstack([start[:4], expected["recomputed"]["updated_p5"]]))


def test_runs_and_draws(tmp_path, capsys):
    example.main(tmp_path / "melons.png")
    assert (tmp_path / "melons.png").read_bytes().startswith(b"\x89PNG")
    assert "CLIQUE: [5, 7, 8, 9, 13, 14, 16, 18] [23, 24, 25, 27, 28]" in capsys.readouterr().out
