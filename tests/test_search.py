import pickle
from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pandas as pd
import pytest
from naive import rows
from numpy.testing import assert_array_equal
from searches import WAVY, both_ways, check_search
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import fastbin as fb
from fastbin.engine import (
    searches,
)
from fastbin.errors import TooLargeError
from fastbin.measures import catalogue


@pytest.mark.parametrize("metric", [entry.name for entry in catalogue()])
def test_every_coefficient(metric):
    """In the form that it ranks by; `check_search` compiles too much to run on all of them."""
    X = fb.pack(naive.sample(np.random.default_rng(0), 1600, 24))
    chosen = fb.measure(metric)
    keys = fb.cdist(X[:60], X, metric) if chosen.has_distance else -fb.similarity(X[:60], X, metric)
    for found in both_ways(lambda: fb.knn(X[:60], X, 7, metric)):
        assert_array_equal(found.indices, naive.nearest(keys, 7))


@pytest.mark.parametrize("seed", range(24))
def test_missing_values_and_weights(small_tasks, seed):
    random = np.random.default_rng(seed)
    width, density = [(7, 0.4), (64, 0.5), (300, 0.1), (700, 0.6)][seed % 4]
    X, Y = (naive.sample(random, 1100, width, density, random.choice([0, 0.03, 0.4])) for _ in "xy")
    Y[:50] = X[:50]
    w = [None, random.integers(0, 4, width) + (np.arange(width) == 0), random.random(width)][
        seed % 3
    ]
    X, Y = (X[:600], None) if seed % 5 == 0 else (X[: random.choice([1, 3, 40])], Y)
    options = {"w": w, "min_shared": int(random.choice([1, width // 3]))}
    check_search(
        fb.pack(X), Y if Y is None else fb.pack(Y), ["jaccard", "hamming"][seed // 12], **options
    )


@pytest.mark.parametrize(
    "metric", ["phi", "tversky:alpha=0.9,beta=0.1", "jaccard:undefined=0", WAVY], ids=str
)
@pytest.mark.parametrize("missing", [0, 0.1])
def test_awkward_measures(small_tasks, metric, missing):
    check_search(
        fb.pack(naive.sample(np.random.default_rng(1), 600, 20, 0.3, missing)), None, metric
    )


def test_a_key_that_two_similarities_share():
    X = rows("0000000000", "0000000000", "1000000000", "1111111111")
    found = fb.knn(X, k=1, metric=fb.measure("jaccard", undefined=1 - 0.9))
    assert found.distances.ravel().tolist() == [0.9] * 4
    assert found.similarities.ravel().tolist() == [1 - 0.9, 1 - 0.9, 0.1, 0.1]


def test_items_that_only_the_queries_know():
    random = np.random.default_rng(4)
    Y = fb.BitMatrix.from_sets(random.integers(0, 60, (700, 6)))
    X = fb.BitMatrix.from_sets(random.integers(30, 200, (40, 9)))
    for options in ({}, {"metric": "hamming"}, {"w": {31: 3, 150: 2}}, {"w": {31: 0.3, 150: 9.7}}):
        check_search(X, Y, **options)
        assert_array_equal(
            fb.Index(Y, **options).knn(X).distances, fb.knn(X, Y, **options).distances
        )


@pytest.mark.parametrize("seed", range(8))
def test_gower(small_tasks, seed):
    random = np.random.default_rng(seed)
    kinds = random.choice(
        ["asymmetric", "symmetric", "nominal", "ordinal", "numeric"][: 4 + seed % 2], 14
    )
    spans = [1 if kind.endswith("symmetric") else int(random.integers(2, 5)) for kind in kinds]
    X = np.floor(random.random((1100, 14)) ** 3 * np.add(spans, 1))
    X[random.random(X.shape) < [0, 0.1][seed // 4]] = np.nan
    table = naive.encode(X, kinds, spans)
    w = random.random(14) if seed % 4 == 2 else None
    check_search(
        table[:600] if seed % 3 else table[:40],
        None if seed % 3 else table,
        "gower",
        w=w,
        min_shared=1 + 10 * (seed == 6),
    )


def test_rows_that_are_nearly_all_ties():
    X = fb.pack(np.random.default_rng(5).random((4200, 5)) < 0.3)
    keys = fb.cdist(X)
    assert_array_equal(fb.knn(X, X, 150).indices, naive.nearest(keys, 150))
    np.fill_diagonal(keys, np.nan)
    assert_array_equal(fb.knn(X, k=150).indices, naive.nearest(keys, 150))
    assert_array_equal(fb.count_within(X, max_distance=0.5), (keys <= 0.5).sum(axis=1))
    ties = rows("1100", "1010", "1001", "1100", "1010")
    assert fb.knn(rows("1000"), ties, 2).indices.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("shared", "size", "least"), [(7, 10, 0.7), (14, 25, 0.56), (33, 60, 0.55)]
)
def test_thresholds_are_inclusive(shared, size, least):
    X = np.arange(64) < np.array([[size], [shared]])
    index = fb.Index(X)
    assert len(index.within(X, min_similarity=least)) == 4
    assert len(index.within(X, max_distance=round(1 - least, 2))) == 4
    assert len(index.within(X, min_similarity=np.nextafter(least, 1))) == 2


def test_missing_values_do_not_prune_a_match():
    assert fb.Index(rows("1111", "0000")).knn(rows("1???"), 1).similarities.item() == 1


def test_iter_within_streams_the_same_pairs(small_tasks):
    X = naive.sample(np.random.default_rng(6), 900, 12)
    batches = list(fb.iter_within(X, max_distance=0.4))
    assert len(batches) > 5 and max(map(len, batches)) <= searches.BATCH
    whole = fb.within(X, max_distance=0.4)
    seen = sorted(row for part in batches for row in zip(part.i, part.j, part.distances))
    assert seen == list(zip(whole.i, whole.j, whole.distances))


def test_too_many_pairs_stop_early():
    with pytest.raises(TooLargeError, match="iter_within.*count_within.*histogram"):
        fb.within(np.ones((400_000, 3), bool), max_distance=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: fb.knn(X, k=3), "only 2 candidate"),
        (lambda X: fb.knn(X, k=0), "whole number"),
        (lambda X: fb.knn(X, 2), "k=2"),
        (lambda X: fb.within(X), "give max_distance or min_similarity"),
        (lambda X: fb.within(X, max_distance=0.1, min_similarity=0.9), "not both"),
        (lambda X: fb.within(X, min_similarity=70), "at most 1"),
        (lambda X: fb.within(X, max_distance=np.nan), "must be a number"),
        (lambda X: fb.within(X, metric="mozley", max_distance=1), "no distance form"),
        (lambda X: fb.Index(X).knn(np.ones(4), 1), "4 and 3"),
    ],
)
def test_bad_searches_say_why(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(np.eye(3))


def test_empty_sides():
    X, nothing = np.eye(3), np.zeros((0, 3))
    assert fb.knn(nothing, X, 2).indices.shape == (0, 2)
    assert (
        len(fb.within(X, nothing, max_distance=1)) == len(fb.within(nothing, max_distance=1)) == 0
    )
    assert fb.Index(nothing).count_within(X, max_distance=1).tolist() == [0, 0, 0]


@pytest.mark.parametrize("metric", ["jaccard", "tversky:alpha=0.9,beta=0.1", "cityblock"])
def test_histogram_is_numpys(metric):
    X = naive.sample(np.random.default_rng(7), 1300, 14, missing=0.02)
    matrix = fb.cdist(X, metric=metric)
    own = (
        matrix[np.triu_indices(1300, 1)]
        if fb.measure(metric).symmetric
        else matrix[~np.eye(1300, dtype=bool)]
    )
    for Y, values, bins in ((None, own, 10), (X[:90], matrix[:, :90], [0, 0.1, 0.5, 0.6, 1])):
        counts, edges = fb.histogram(X, Y, metric, bins=bins)
        assert_array_equal(counts, np.histogram(values[~np.isnan(values)], edges)[0])
    counts, edges = fb.histogram(X, metric=metric, bins=5, sample=50_000)
    assert np.allclose(counts / 50_000, np.histogram(own, edges)[0] / len(own), atol=0.01)
    assert_array_equal(counts, fb.histogram(X, metric=metric, bins=5, sample=50_000)[0])


def test_an_index_pickles_saves_and_serves_threads(tmp_path):
    frame = pd.DataFrame(
        naive.sample(np.random.default_rng(8), 1500, 90), columns=map(str, range(90))
    )
    options = {"metric": "tversky:alpha=0.9,beta=0.1", "w": np.resize([1, 2], 90)}
    queries, index = frame.iloc[:50, ::-1], fb.Index(frame, **options)
    expected = fb.knn(frame[:50], frame, **options).indices
    index.save(tmp_path / "x.fastbin")
    loaded = fb.Index.load(tmp_path / "x.fastbin")
    assert not loaded._memory["panels-bits"].flags.writeable
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(
            lambda one: one.knn(queries), [index, loaded, pickle.loads(pickle.dumps(index))] * 4
        ):
            assert_array_equal(found.indices, expected)
    assert fb.load(tmp_path / "x.fastbin").shape == frame.shape
    assert_array_equal(loaded.knn(k=3).indices, fb.knn(frame, k=3, **options).indices)


def test_a_saved_index_holds_no_code(tmp_path):
    X = naive.sample(np.random.default_rng(9), 50, 20)
    fb.Index(X, WAVY).save(tmp_path / "x.fastbin")
    with pytest.raises(ValueError, match="pass it again"):
        fb.Index.load(tmp_path / "x.fastbin")
    assert_array_equal(
        fb.Index.load(tmp_path / "x.fastbin", WAVY).knn().indices, fb.knn(X, metric=WAVY).indices
    )


def test_frames_and_sparse_graphs():
    bits = fb.pack(rows("10", "10", "01"), ids=["007", "NA", "z"])
    pairs = fb.within(bits, max_distance=0.4)
    assert pairs.to_frame().values.tolist() == [["007", "NA", 0, 1]]
    assert pairs.to_frame("polars").columns == ["query", "match", "distance", "similarity"]
    assert pairs.to_csr().nnz == 2
    assert DBSCAN(0.4, min_samples=2, metric="precomputed").fit_predict(
        pairs.to_csr()
    ).tolist() == [0, 0, -1]
    nearest = fb.knn(bits, k=1)
    assert nearest.to_frame()["match"].tolist() == ["NA", "007", "007"]
    assert nearest.to_csr().toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert (nearest.to_csr().nnz, nearest.to_csr(symmetric=False).nnz) == (4, 3)
    assert len(fb.knn(bits, k=2, max_distance=0.5).to_frame()) == 2


@pytest.mark.filterwarnings("error")
def test_the_transformer_feeds_scikit_learn():
    random = np.random.default_rng(10)
    X = naive.sample(random, 200, 300, 0.2).astype(bool)
    ours = make_pipeline(fb.NeighborsTransformer(radius=0.3), DBSCAN(0.3, metric="precomputed"))
    assert_array_equal(ours.fit_predict(X), DBSCAN(0.3, metric="jaccard").fit_predict(X))

    classes, near = random.integers(3, size=150), fb.knn(X[150:], X[:150], 4)
    clear = near.distances[:, 2] < near.distances[:, 3]
    ours = make_pipeline(fb.NeighborsTransformer(3), KNeighborsClassifier(3, metric="precomputed"))
    theirs = KNeighborsClassifier(3, metric="jaccard").fit(X[:150], classes)
    assert_array_equal(
        ours.fit(X[:150], classes).predict(X[150:])[clear], theirs.predict(X[150:])[clear]
    )

    tsne = TSNE(
        perplexity=5, metric="precomputed", init="random", max_iter=300, random_state=0, n_jobs=1
    )
    places = make_pipeline(fb.NeighborsTransformer(16), tsne).fit_transform(X)
    closest = fb.knn(X, k=1).indices[:, 0]
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    assert np.median(apart[np.arange(200), closest]) < np.median(apart) / 5


def test_weights_mean_the_same_everywhere():
    X, baskets = rows("110", "100"), fb.BitMatrix.from_sets([["a", "b"], ["a", "c"]])
    for Y, w, expected in (
        (X, pd.Series([1, 2, 9], index=[2, 1, 0]), 2 / 11),
        (X, pd.Series([1, 2, 9]), 2 / 3),
        (baskets, pd.Series([5, 1, 1]), 2 / 7),
        (baskets, pd.Series({"a": 5}), 2 / 7),
    ):
        assert fb.pdist(Y, w=w).item() == fb.Index(Y, w=w).knn(k=1).distances[0, 0] == expected
    with pytest.raises(ValueError, match="lacks"):
        fb.pdist(baskets, w={"A": 5})
    Y = np.random.default_rng(0).random((600, 3)) < 0.5
    queries = pd.DataFrame(X, columns=[2, 1, 0])
    ours = fb.Index(Y, w={0: 9}).count_within(queries, max_distance=0.3)
    assert_array_equal(ours, (fb.cdist(X, Y, w=[9, 1, 1]) <= 0.3).sum(axis=1))


def test_a_users_function_is_taken_as_it_is():
    def gower(a, b, c, d):
        return a / (a + 0.3 * b + 0.3 * c)

    X, chosen = rows("1111000", "1110111"), fb.measure(gower)
    matrix = fb.cdist(X, metric=chosen)
    assert matrix[0, 1] < matrix[1, 0] and chosen.symmetric and not chosen.is_gower
    assert fb.count_within(X, metric=chosen, max_distance=matrix[0, 1]).tolist() == [1, 0]
    assert len(fb.within(X, metric=fb.measure(chosen, symmetric=False), max_distance=1)) == 2
    assert not fb.measure(lambda a, b, c, d: b == 0 and a >= 200 and d > 1500).symmetric
