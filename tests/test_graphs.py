"""DBSCAN, Butina, linkages, silhouettes and maxmin, against peers and naive oracles."""

import json
import pickle
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
import sklearn.metrics
from rdkit.ML.Cluster import Butina as rdkit_butina
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import fastbin as fb
from fastbin.cluster import (
    AGNES,
    DBSCAN,
    Butina,
    IncompleteRowsWarning,
    dunn,
    linkage,
    silhouette_samples,
    silhouette_score,
)
from fastbin.cluster.hierarchy import METHODS
from fastbin.engine import graph, spanning, sweeps
from fastbin.errors import FastbinError, TooLargeError


def answers(n, p, seed=0, missing=0.0, k=5):
    random = np.random.default_rng(seed)
    odds = random.beta(0.4, 0.5, (k, p))
    values = (random.random((n, p)) < odds[random.integers(k, size=n)]).astype(float)
    values[random.integers(n, size=n // 8)] = values[random.integers(n, size=n // 8)]
    gaps = random.random((n, p)) < missing
    gaps[:, : p // 2] = False
    return np.where(gaps, np.nan, values)


def table(n):
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "smokes": random.integers(2, size=n),
            "sex": random.choice(["f", "m"], n),
            "town": random.choice(["a", "b", "c", None], n),
            "age": random.integers(20, 30, n) + 0.5,
        }
    )


@cache
def scene(name, n=300):
    """An input, its options, and a distance at which it has some clusters."""
    random = np.random.default_rng(2)
    baskets = [
        (random.integers(8) * 90_000 + random.integers(8, size=4)).tolist() for _ in range(n)
    ]
    X, options = {
        "plain": lambda: (answers(n, 20), {}),
        "narrow": lambda: (answers(n, 7), {"metric": "hamming"}),
        "wide": lambda: (answers(n, 150), {"metric": "dice"}),
        "missing": lambda: (answers(n, 14, missing=0.2), {}),
        "weights": lambda: (answers(n, 12), {"w": np.arange(12) / 2}),
        "copies apart": lambda: (answers(n, 8), {"metric": "russellrao"}),
        "baskets": lambda: (fb.BitMatrix.from_sets(baskets), {}),
        "table": lambda: (fb.Encoder().fit_transform(table(n)), {}),
        "numbers": lambda: (
            answers(n, 3) * 4 + random.normal(size=(n, 3)),
            {"metric": "euclidean"},
        ),
    }[name]()
    return X, options, np.quantile(fb.pdist(X, **options), 0.03, method="lower")


every_scene = pytest.mark.parametrize(
    "name",
    [
        "plain",
        "narrow",
        "wide",
        "missing",
        "weights",
        "copies apart",
        "baskets",
        "table",
        "numbers",
    ],
)


def square(X, **options):
    return squareform(fb.pdist(X, **options))


def by_first_row(labels):
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[codes].tolist()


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
    monkeypatch.setattr(graph, "Scanner", None)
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


@every_scene
def test_maxmin_picks_the_farthest_row(name, monkeypatch):
    monkeypatch.setattr("fastbin.cluster.diversity._SHORTLIST", 16)
    X, options, _ = scene(name)
    distances, rows = square(X, **options), np.nan_to_num(np.asarray(X), nan=9)
    picks = [7, 2]
    while len(picks) < 30:
        used = (rows[:, None] == rows[picks]).all(axis=2).any(axis=1)
        picks.append(np.where(used, -1, distances[picks].min(axis=0)).argmax())
    assert fb.maxmin(X, 30, first=[7, 2], **options).tolist() == picks


def test_maxmin_starts():
    X = np.vstack([np.full(30, np.nan), answers(200, 30)])
    assert fb.maxmin(X, 1).tolist() == [1]
    assert 0 not in fb.maxmin(X, 100)
    starts = [fb.maxmin(X, 3, random_state=seed).tolist() for seed in (1, 1, 2)]
    assert starts[0] == starts[1] != starts[2]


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


@pytest.mark.parametrize("model", [DBSCAN(0.05), Butina(0.2), AGNES(4)])
def test_pipeline_after_encoder(model):
    labels = make_pipeline(fb.Encoder(), model).fit_predict(table(200))
    assert labels.tolist() == model.fit_predict(fb.Encoder().fit_transform(table(200))).tolist()
    assert labels.max() > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: DBSCAN(-1).fit(X), "eps is a distance"),
        (lambda X: DBSCAN(np.nan).fit(X), "eps is a distance"),
        (lambda X: DBSCAN(0.1, 0).fit(X), "min_samples is a whole number"),
        (lambda X: DBSCAN(metric="tversky:alpha=0.2").fit(X), "symmetric"),
        (lambda X: DBSCAN(metric="mozley").fit(X), "no distance form"),
        (lambda X: DBSCAN(metric="precomputed").fit(X), "rows themselves"),
        (lambda X: DBSCAN().fit(X[:0]), "0 rows"),
        (lambda X: Butina("0.3").fit(X), "max_distance is a distance"),
        (lambda X: Butina(reorder="no").fit(X), "True or False"),
        (lambda X: AGNES(3).fit(X), "distinct rows number only 2"),
        (lambda X: AGNES(2, distance_threshold=0.1).fit(X), "not both"),
        (lambda X: linkage(X, "centroid"), "one of single"),
        (lambda X: silhouette_score(X, [0, 0, -1]), "labels name 1"),
        (lambda X: dunn(X, [0, 1]), "one per row"),
        (lambda X: fb.maxmin(X, 3), "number only 2"),
        (lambda X: fb.maxmin(X, 2, first=3), "from 0 to 2"),
        (lambda X: fb.maxmin(X, 2, first=[1, 1]), "different ones"),
    ],
)
def test_impossible_requests(call, message):
    with pytest.raises(FastbinError, match=message):
        call(np.array([[1, 0], [1, 0], [0, 1]]))


@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
def test_house_votes_keep_the_parties_apart(reference, metric):
    votes = pd.read_csv(reference / "house-votes-84.data", header=None).to_numpy()
    X, democrat = np.where(votes == "?", np.nan, votes == "y")[:, 1:], votes[:, 0] == "democrat"
    for model in (DBSCAN(0.1, 5, metric), AGNES(2, "ward", metric), AGNES(2, metric=metric)):
        with pytest.warns(IncompleteRowsWarning):
            labels = model.fit_predict(X)
        assert 248 in model.incomplete_ and (labels[model.incomplete_] == -1).all()
        homes = [np.bincount(labels[side] + 1)[1:].argmax() for side in (democrat, ~democrat)]
        assert homes[0] != homes[1]
    assert silhouette_score(X, votes[:, 0], metric) > 0.3


def test_watermelon_examples(reference):
    X = pd.read_csv(reference / "watermelon40.csv").to_numpy()[:, 1:]
    book = json.loads((reference / "watermelon40.expected.json").read_text())
    model = DBSCAN(0.11, 5, "euclidean").fit(X)
    assert (model.core_sample_indices_ + 1).tolist() == book["dbscan"]["printed"]["core"]
    assert np.flatnonzero(model.labels_ < 0).tolist() == [10, 14]
    for k, clusters in book["agnes_complete_linkage"]["recomputed"]["clusters_by_k"].items():
        labels = AGNES(int(k), "complete", "euclidean").fit_predict(X)
        assert [(np.flatnonzero(labels == c) + 1).tolist() for c in range(int(k))] == clusters


def r_input(reference, case):
    """The case's rows, as `cases.json` describes them."""
    path, rows = reference / case["input"], case["rows"]
    if path.suffix == ".fps":
        return fb.load(path)[rows]
    if path.stem == "groceries":
        return fb.BitMatrix.from_sets(line.split(",") for line in path.read_text().splitlines())[
            rows
        ]
    header = 0 if path.suffix == ".csv" else None
    frame = pd.read_csv(path, header=header, na_values="?", dtype=str).iloc[rows]
    if case["kind"] == "binary":
        values = frame.iloc[:, 1:].replace({"y": "1", "n": "0"}).to_numpy(float)
        if path.stem == "zoo":
            values = np.delete(values, [12, 16], axis=1)
        return values - 1 if path.stem == "animals" else np.sign(values)
    columns, kinds = {}, {"symm": [], "asymm": [], "nominal": [], "interval": [], "ordinal": []}
    for column in case["columns"]:
        values = frame.iloc[:, column["field"]]
        if "positive" in column:
            values = (values == column["positive"]).astype(float).where(values.notna())
        columns[column["name"]] = values if column["type"] == "nominal" else values.astype(float)
        kinds[column["type"]].append(column["name"])
    levels = {c["name"]: c["levels"] for c in case["columns"] if c["type"] == "ordinal"}
    encoder = fb.Encoder(
        symmetric=kinds["symm"],
        asymmetric=kinds["asymm"],
        nominal=kinds["nominal"],
        numeric=kinds["interval"],
        ordinal=levels,
    )
    return encoder.fit_transform(pd.DataFrame(columns))


def test_heights_and_silhouettes_equal_rs(reference):
    cases = json.loads((reference / "expected/cases.json").read_text())
    paths = sorted(reference.glob("expected/*.cluster.json"))
    assert paths
    for path in paths:
        r = json.loads(path.read_text())
        X = r_input(reference, cases[r["case"]])
        metric = {"dist_binary": "jaccard", "daisy_gower": "gower"}.get(
            r["distance"], r["distance"]
        )
        for method, tree in r["agnes"].items():
            if tree["independent_of_tie_breaking"]:
                heights = linkage(X, method, metric)[:, 2]
                assert heights == pytest.approx(tree["heights"], abs=1e-12), (r["case"], method)
        for expected in r["silhouette"].values():
            widths = silhouette_samples(X, expected["labels"], metric, min_answered=0)
            assert widths == pytest.approx(expected["widths"], abs=1e-12), r["case"]
