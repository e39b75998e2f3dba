"""The metrics on numeric and mixed columns, through every function that takes a metric."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial import distance
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import fastbin as fb
from fastbin.cluster import AGNES, DBSCAN

METRICS = {
    "euclidean": {},
    "cityblock": {},
    "minkowski": {"p": 3},
    "chebyshev": {},
    "canberra": {},
    "normalized": {},
}
each_metric = pytest.mark.parametrize("name", METRICS)


def chosen(name):
    return fb.measure(name, **METRICS[name])


def points(n, p=5, seed=0, missing=0.0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p)) + 3 * rng.integers(3, size=(n, 1))) * 2.0 ** np.arange(p)
    X[rng.random(X.shape) < missing] = np.nan
    return X


def naive(X, Y, name, w):
    both = np.vstack([X, Y])
    gaps = abs(X[:, None] - Y)
    if name == "canberra":
        gaps /= np.maximum(abs(X[:, None]) + abs(Y), 1e-300)
    if name == "normalized":
        gaps /= np.nanmax(both, axis=0) - np.nanmin(both, axis=0)
    p = {"euclidean": 2, "minkowski": 3}.get(name, 1)
    known = np.nan_to_num(gaps)
    total = (known * (w > 0)).max(2) if name == "chebyshev" else (w * known**p).sum(2) ** (1 / p)
    return np.where(np.isnan(gaps[..., w > 0]).all(axis=2), np.nan, total)


@pytest.mark.parametrize("name", list(METRICS)[:-1])
@pytest.mark.parametrize("w", [None, np.array([1, 0.3, 0, 2.5, 7])])
def test_equals_scipy(name, w):
    X, Y = points(70), points(133, seed=1)
    X[:9, 1] = Y[:9, 1] = 0
    options = METRICS[name] | ({} if w is None else {"w": w})
    assert_allclose(fb.pdist(X, chosen(name), w=w), distance.pdist(X, name, **options), 1e-12)
    assert_allclose(fb.cdist(X, Y, chosen(name), w=w), distance.cdist(X, Y, name, **options), 1e-12)


@each_metric
def test_a_missing_value_drops_its_column(name):
    X, Y, w = points(60, 3, 0, 0.3), points(45, 3, 1, 0.3), np.array([0.5, 1, 3])
    assert_allclose(fb.cdist(X, Y, chosen(name), w=w), naive(X, Y, name, w), 1e-12)


@each_metric
@pytest.mark.parametrize("missing", [0, 0.3])
def test_search_equals_the_matrix(name, missing):
    X, Y = points(50, 3, 0, missing).round(), points(400, 3, 1, missing).round()
    X, options = X[~np.isnan(X).all(axis=1)], {"metric": chosen(name), "w": [2, 1, 0.25]}
    matrix = fb.cdist(X, Y, **options)
    found, order = fb.knn(X, Y, 7, **options), np.argsort(matrix, axis=1, kind="stable")[:, :7]
    assert_array_equal(found.indices, order)
    assert_array_equal(found.distances, np.take_along_axis(matrix, order, axis=1))
    limit = np.nanquantile(matrix, 0.2, method="lower")
    pairs = fb.within(X, Y, max_distance=limit, **options)
    assert_array_equal([pairs.i, pairs.j], np.nonzero(matrix <= limit))
    assert_array_equal(pairs.distances, matrix[matrix <= limit])


def assert_clusters_as_the_matrix(X, metric, matrix, **options):
    condensed = distance.squareform(matrix, checks=False)
    eps = np.quantile(condensed, 0.031234)
    ours = DBSCAN(eps, min_samples=5, metric=metric, **options).fit(X)
    theirs = sklearn.cluster.DBSCAN(eps, min_samples=5, metric="precomputed").fit(matrix)
    core = theirs.core_sample_indices_
    assert_array_equal(ours.core_sample_indices_, core)
    assert_array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    assert adjusted_rand_score(ours.labels_[core], theirs.labels_[core]) == 1
    for linkage in ("single", "complete", "average"):
        tree = clone(AGNES(3, linkage, metric, **options)).fit(X).linkage_matrix_
        assert_allclose(tree[:, 2], hierarchy.linkage(condensed, linkage)[:, 2], 1e-9)


@each_metric
def test_dbscan_and_agnes(name):
    X, w = points(150), np.array([4, 2, 1, 0.5, 0.1])
    X[::7, 1] = X[::5, 3] = np.nan
    assert_clusters_as_the_matrix(X, chosen(name), naive(X, X, name, w), w=w)


def test_ward_equals_scipy():
    X = points(120)
    tree = AGNES(3, "ward", "euclidean").fit(X).linkage_matrix_
    assert_allclose(tree[:, 2], hierarchy.linkage(X, "ward")[:, 2], 1e-9)


def test_close_points_far_from_the_origin_stay_exact():
    X = np.array([[1e9, 1e9], [1e9 + 3, 1e9 + 4], [1e9 + 6, 1e9 + 8]])
    assert fb.pdist(X, "euclidean").tolist() == [5, 10, 5]
    assert fb.knn(X, k=1, metric="euclidean").distances.ravel().tolist() == [5, 5, 5]


def test_numbers_must_name_their_metric():
    with pytest.raises(ValueError, match="name a metric"):
        fb.pdist(fb.Encoder().fit_transform(pd.DataFrame(points(9))))


SIZES = ["small", "medium", "large"]


def table(n, missing=0.0):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n)
    frame = pd.DataFrame(
        {
            "hue": np.array(["red", "tan", "blue", "pink"])[(y + rng.integers(2, size=n))],
            "weight": rng.normal(y),
            "ripe": np.where(rng.random(n) < (y + 1) / 4, "yes", "no"),
            "size": pd.Categorical(rng.choice(SIZES, n), SIZES, ordered=True),
        }
    )
    return frame.mask(rng.random(frame.shape) < missing), y


def minkovdm(frame, y, p, weights):
    shares = {name: pd.crosstab(frame[name], y, normalize="index") for name in ("hue", "ripe")}
    shares = {name: dict(zip(part.index, part.to_numpy())) for name, part in shares.items()}

    def term(name, u, v):
        if name in shares:
            return (abs(shares[name][u] - shares[name][v]) ** p).sum()
        return abs(SIZES.index(u) - SIZES.index(v) if name == "size" else u - v) ** p

    rows = [row.dropna().to_dict() for _, row in frame.iterrows()]
    return [
        sum(weights.get(name, 1) * term(name, u[name], v[name]) for name in u if name in v)
        ** (1 / p)
        for u, v in combinations(rows, 2)
    ]


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("missing", [0, 0.05])
def test_vdm_follows_its_definition(p, missing):
    frame, y = table(60, missing)
    vdm, weights = fb.VDM(p).fit(frame, y), {"hue": 3, "weight": 0.5}
    assert_allclose(fb.pdist(frame, vdm), minkovdm(frame, y, p, {}), 1e-12)
    weighted = minkovdm(frame, y, p, weights)
    assert_allclose(fb.pdist(frame, vdm, w=weights), weighted, 1e-12)
    bits = fb.Encoder(label="y", weights=weights).fit_transform(frame.assign(y=y))
    assert_allclose(fb.pdist(bits, fb.VDM(p).fit(bits)), weighted, 1e-12)


def test_vdm_in_search_and_clustering():
    frame, y = table(120)
    vdm = pickle.loads(pickle.dumps(fb.VDM().fit(frame, y)))
    matrix = fb.cdist(frame, metric=vdm)
    queries = frame[frame.columns[::-1]][:9]
    for found in (fb.knn(queries, frame, 4, vdm), fb.Index(frame, vdm).knn(queries, 4)):
        assert_array_equal(found.distances, np.sort(matrix[:9])[:, :4])
    assert len(fb.within(queries, frame, vdm, max_distance=1).i) == (matrix[:9] <= 1).sum()
    assert_clusters_as_the_matrix(frame, vdm, matrix)


def test_vdm_on_plain_bits_and_on_codes():
    X, y = np.array([[1, 0], [1, 1], [0, 1], [0, 0]]), list("aaab")
    expected = [1, 2, 1, 1, 2, 1]
    for rows in (X, X > 0, fb.pack(X)):
        assert fb.pdist(rows, fb.VDM(1).fit(rows, y)).tolist() == expected
    assert fb.pdist(X + 5, fb.VDM(1, nominal="all").fit(X + 5, y)).tolist() == expected


def test_vdm_gives_a_level_without_a_class_the_overall_shares():
    vdm = fb.VDM(id=False).fit(pd.DataFrame({"hue": list("uuuvw")}), ["a", "a", "a", "b", None])
    assert vdm.probabilities_["hue"].tolist() == [[1, 0], [0, 1], [0.75, 0.25]]


def test_vdm_bad_input():
    frame, y = table(30)
    with pytest.raises(ValueError, match="fit"):
        fb.pdist(frame, fb.VDM())
    with pytest.raises(ValueError, match="learns from classes"):
        fb.VDM().fit(frame)
    with pytest.raises(ValueError, match="two classes"):
        fb.VDM().fit(frame, [1] * 30)
    with pytest.raises(ValueError, match="above 0"):
        fb.VDM(0).fit(frame, y)
    with pytest.raises(ValueError, match="mauve"):
        fb.pdist(frame.assign(hue="mauve"), fb.VDM().fit(frame, y))
