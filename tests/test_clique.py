from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from sklearn.metrics import adjusted_rand_score

import fastbin as fb
from fastbin.cluster import CLIQUE
from fastbin.errors import TooLargeError

SUBSPACES = [(0, 3), (1, 4, 7), (2, 5, 8, 9)]


def naive(X, edges, threshold):
    """Every subspace's histogram, and the connected pieces of its dense part."""
    found = set()
    for size in range(1, X.shape[1] + 1):
        for subspace in combinations(range(X.shape[1]), size):
            values = X[:, subspace]
            values = values[~np.isnan(values).any(axis=1)]
            counts = np.histogramdd(values, edges[list(subspace)])[0]
            pieces, n_pieces = ndimage.label(counts > threshold)
            for piece in range(1, n_pieces + 1):
                cells = tuple(map(tuple, np.argwhere(pieces == piece).tolist()))
                found.add((subspace, cells, counts[pieces == piece].sum()))
    return found


def planted(n, seed, shape):
    rng = np.random.default_rng(seed)
    X, truth = rng.random((n, 15)), rng.integers(-1, 3, n)
    for label, subspace in enumerate(SUBSPACES):
        size = np.count_nonzero(truth == label), len(subspace)
        spread = rng.normal(0, 0.02, size) if shape == "bell" else rng.uniform(-0.04, 0.04, size)
        X[np.ix_(truth == label, subspace)] = rng.uniform(0.2, 0.8, size[1]) + spread
    return X, truth


@pytest.mark.parametrize("seed", range(15))
def test_follows_the_definition(seed):
    rng = np.random.default_rng(seed)
    X = rng.beta(0.6, 0.9, (rng.choice([40, 300, 20_000]), 4)).round(rng.choice([1, 5]))
    X[rng.random(X.shape) < 0.03] = np.nan
    density = rng.choice([0.005, 0.02, 0.05])
    model = CLIQUE(rng.integers(2, 7), density, prune=False, min_answered=0).fit(X)
    found = [(c.subspace, tuple(map(tuple, c.cells.tolist())), c.size) for c in model.clusters_]
    assert sorted(found) == sorted(naive(X, model.edges_, round(density * len(X), 6)))
    labels = np.full(len(X), -1)
    for label, cluster in reversed(list(enumerate(model.clusters_))):
        assert len(cluster.rows) == cluster.size
        labels[cluster.rows] = label
    assert model.labels_.tolist() == model.predict(X).tolist() == labels.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_a_description_selects_its_cluster(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).integers(0, 8, (400, 3)), columns=list("uvw"))
    for cluster in CLIQUE(5, 0.012, prune=False).fit(frame).clusters_:
        assert frame.query(cluster.description).index.tolist() == cluster.rows.tolist()


@pytest.mark.parametrize("shape", ["box", "bell"])
@pytest.mark.parametrize("n, seed", [(1000, 0), (2000, 1), (5000, 2), (5000, 3), (50_000, 4)])
def test_finds_planted_clusters_among_noise_columns(n, seed, shape):
    X, truth = planted(n, seed, shape)
    model = CLIQUE().fit(X)
    assert sorted(cluster.subspace for cluster in model.clusters_) == SUBSPACES
    assert adjusted_rand_score(truth, model.labels_) > 0.7


def test_clusters_in_different_columns_may_share_rows():
    rng = np.random.default_rng(0)
    X = rng.random((5000, 8))
    X[rng.random(5000) < 0.4, :2] = 0.25
    X[rng.random(5000) < 0.3, 2:5] = 0.65
    assert sorted(c.subspace for c in CLIQUE().fit(X).clusters_) == [(0, 1), (2, 3, 4)]


@pytest.mark.parametrize("shape", [(50, 3), (300, 20), (5000, 20), (5000, 1)])
def test_noise_alone_has_no_cluster(shape):
    model = CLIQUE().fit(np.random.default_rng(0).random(shape))
    assert model.clusters_ == [] and set(model.labels_) == {-1}
    if shape[0] == 5000:
        assert not CLIQUE(10, 0.02).fit(np.random.default_rng(0).random(shape)).clusters_


def test_constant_and_empty_columns_are_left_out():
    X, _ = planted(2000, 1, "box")
    padded = np.column_stack([X, np.ones(2000), np.full(2000, np.nan)])
    assert (CLIQUE(10, 0.02).fit(padded).labels_ == CLIQUE(10, 0.02).fit(X).labels_).all()


def test_new_rows_match_by_name_and_may_lie_outside():
    frame = pd.DataFrame({"u": [0.0] * 9 + [5.0] * 8, "v": [9.0] * 9 + [2.0] * 8})
    model = CLIQUE().fit(fb.Encoder(numeric="all").fit_transform(frame).to_numpy())
    assert model.predict([[0.1, 8.9], [-1, 9], [5, 2]]).tolist() == [0, -1, 1]
    assert CLIQUE().fit(frame).predict(frame[["v", "u"]]).tolist() == [0] * 9 + [1] * 8


def test_refuses_when_candidates_explode():
    X = np.repeat(np.random.default_rng(0).random((500, 1)), 40, axis=1)
    with pytest.raises(TooLargeError, match="raise density"):
        CLIQUE(max_candidates=200_000).fit(X)
    with pytest.raises(TooLargeError, match="candidates"):
        CLIQUE().fit(np.random.default_rng(0).random((500, 2000)))


@pytest.mark.parametrize(
    "model, X, message",
    [
        (CLIQUE(1), [[0.5]], "intervals"),
        (CLIQUE(5, 20), [[0.5]], "share"),
        (CLIQUE(), [[0.5], [np.inf]], "infinite"),
        (CLIQUE(), np.empty((0, 2)), "needs rows"),
    ],
)
def test_bad_input(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)


def test_refuses_categories():
    table = fb.Encoder().fit_transform(pd.DataFrame({"x": [0.5, 1.5], "sex": ["m", "f"]}))
    with pytest.raises(ValueError, match="'sex'"):
        CLIQUE().fit(table)


@pytest.mark.parametrize("n_values, step", [(2, 1), (3, 10), (5, 1), (7, 0.1), (11, 1), (13, 1)])
def test_ratings_spread_evenly_over_their_steps_are_no_cluster(n_values, step):
    X = np.random.default_rng(n_values).integers(n_values, size=(3000, 5)) * float(step)
    assert CLIQUE().fit(X).clusters_ == []
    X[:1500, [1, 2, 4]] = 0, step, 0
    assert [cluster.subspace for cluster in CLIQUE().fit(X).clusters_] == [(1, 2, 4)]
