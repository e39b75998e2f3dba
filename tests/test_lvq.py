import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

import fastbin as fb
from fastbin.cluster import LVQ, IncompleteRowsWarning


def naive(prototypes, labels, X, y, rates):
    prototypes = prototypes.astype(float)
    for x, label, rate in zip(X, y, rates):
        nearest = np.nansum((x - prototypes) ** 2, axis=1).argmin()
        sign = 1 if labels[nearest] == label else -1
        prototypes[nearest] += sign * rate * np.nan_to_num(x - prototypes[nearest])
    return prototypes


def two_kinds(n, p, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return rng.random((n, p)) < rng.uniform(0.1, 0.9, (2, p))[y], y


@pytest.mark.parametrize("kind", ["numbers", "bits"])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_follows_the_definition(kind, missing):
    rng = np.random.default_rng(1)
    X, y = two_kinds(2500, 70)
    X = X + rng.normal(0, 0.2, X.shape) * (kind == "numbers")
    X[rng.random(X.shape) < missing] = np.nan
    start = {"init": rng.random((4, 70)), "prototype_labels": [1, 0, 0, 1]}
    stream = LVQ(**start).partial_fit(X[:1], y[:1]).partial_fit(X[1:], y[1:])
    np.testing.assert_allclose(stream.prototypes_, naive(*start.values(), X, y, [0.1] * 2500))
    model = LVQ(**start, max_iter=2, shuffle=False).fit(X, y)
    expected = naive(*start.values(), [*X, *X], [*y, *y], 0.1 * (1 - np.arange(5000) / 5000))
    np.testing.assert_allclose(model.prototypes_, expected)
    nearest = np.nansum((X[:, None] - expected) ** 2, axis=2).argmin(axis=1)
    assert model.labels_.tolist() == model.apply(X).tolist() == nearest.tolist()
    assert model.predict(X).tolist() == np.array([1, 0, 0, 1])[nearest].tolist()


def test_moves_away_from_another_class():
    model = LVQ(init=[[1, 2], [9, 9]], prototype_labels=list("ab"), learning_rate=0.5)
    assert model.partial_fit([[3, 2]], ["b"]).prototypes_.tolist() == [[0, 2], [9, 9]]


def test_a_stream_of_numbers_may_begin_with_zeros_and_ones():
    model = LVQ(init=[[1, 2], [9, 9]], prototype_labels=list("ab"), learning_rate=0.5)
    model.partial_fit([[1, 0]], ["a"]).partial_fit([[8, 7]], ["b"])
    assert model.prototypes_.tolist() == [[1, 1], [8.5, 8]]


def test_classifies_iris_and_bits():
    X, y = load_iris(return_X_y=True)
    assert cross_val_score(LVQ(9), X, np.array(list("abc"))[y]).mean() > 0.93
    X, y = two_kinds(600, 100)
    assert cross_val_score(LVQ(), fb.pack(X), y).mean() > 0.98


def test_is_repeatable_and_survives_pickling():
    X, y = load_iris(return_X_y=True)
    model = LVQ(7, n_jobs=1).fit(X, y)
    assert model.prototype_labels_.tolist() == [0, 0, 0, 1, 1, 2, 2]
    other = pickle.loads(pickle.dumps(LVQ(7, n_jobs=3).fit(X, y)))
    assert (model.partial_fit(X, y).prototypes_ == other.partial_fit(X, y).prototypes_).all()


def test_stays_near_the_rows_when_the_classes_mean_nothing():
    rng = np.random.default_rng(0)
    model = LVQ().fit(rng.random((20_000, 3)), rng.integers(4, size=20_000))
    assert abs(model.prototypes_ - 0.5).max() <= 1.5


def test_a_large_number_does_not_drown_a_table():
    rng = np.random.default_rng(0)
    hue = rng.choice(["red", "tan", "blue"], 300)
    frame = pd.DataFrame({"hue": hue, "pay": rng.uniform(0, 1e5, 300), "class": hue})
    encoder = fb.Encoder(label="class")
    model = LVQ().fit(encoder.fit_transform(frame))
    assert model.predict(encoder.transform(frame)).tolist() == hue.tolist()


def test_columns_and_items_match_by_name():
    frame = pd.DataFrame({"u": [0, 0.5, 5, 5.5], "v": [5, 5.5, 0, 0.5]})
    assert LVQ().fit(frame, list("aabb")).predict(frame[["v", "u"]]).tolist() == list("aabb")
    model = LVQ().fit(fb.BitMatrix.from_sets([["tea"], ["jam", "bun"]]), ["drink", "food"])
    assert model.predict(fb.BitMatrix.from_sets([["ale", "tea"]])).tolist() == ["drink"]


def test_rows_without_a_class_or_answers():
    X = [[0.0, 0.0], [4.0, 4.0], [3.0, 3.0], [np.nan, np.nan]]
    with pytest.warns(IncompleteRowsWarning):
        model = LVQ().fit(X, ["a", "b", None, "a"])
    assert model.labels_.tolist() == [0, 1, 1, -1]
    assert model.prototypes_.tolist() == X[:2]


@pytest.mark.parametrize(
    "model, y, message",
    [
        (LVQ(), None, "learns from classes"),
        (LVQ(), [None] * 3, "no row has"),
        (LVQ(1), list("aab"), "from 2 to 3 prototypes"),
        (LVQ(learning_rate=2), list("aab"), "learning_rate"),
        (LVQ(max_iter=0), list("aab"), "max_iter"),
        (LVQ(init=[[0.5]]), list("aab"), "prototype_labels"),
        (LVQ(init=[[0.5]], prototype_labels=["a"]), list("aab"), "no prototype has the class 'b'"),
        (LVQ(init=[[0.5]], prototype_labels=list("ab")), list("aab"), "shape"),
        (LVQ(prototype_labels=list("abb")), list("aab"), "'b' has 1 rows"),
    ],
)
def test_bad_input(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0.5], [1.5], [2.5]], y)


def test_partial_fit_refuses_a_class_without_a_prototype():
    with pytest.raises(ValueError, match="'c'"):
        LVQ().partial_fit([[0.5], [1.5]], list("ab"), classes=list("abc"))
    with pytest.raises(ValueError, match="'c'"):
        LVQ().partial_fit([[0.5], [1.5]], list("ab")).partial_fit([[2.5]], ["c"])
