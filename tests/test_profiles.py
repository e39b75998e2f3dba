"""Judging and describing a clustering."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fastbin as fb
from fastbin.cluster import agreement, davies_bouldin, profile


def rows(n, p, gaps=0.0):
    random = np.random.default_rng(n)
    labels = random.integers(3, size=n)
    X = (random.random((n, p)) < random.random((3, p))[labels]).astype(float)
    X[random.random((n, p)) < gaps] = np.nan
    return X, labels


@pytest.mark.parametrize("k", [1, 4, 150])
def test_agreement_equals_scikit_learn(k):
    x, y = np.random.default_rng(k).integers(k, size=(2, 200))
    names = [f"class {label}" for label in y]
    assert agreement(x, names) == pytest.approx(metrics.rand_score(y, x))
    assert agreement(x, y, "adjusted_rand") == pytest.approx(metrics.adjusted_rand_score(y, x))
    assert agreement(x, y, "Fowlkes-Mallows") == pytest.approx(metrics.fowlkes_mallows_score(y, x))
    together = [[v[i] == v[j] for i, j in itertools.combinations(range(200), 2)] for v in (x, y)]
    for measure in ("jaccard", "tversky:alpha=1,beta=0", lambda a, b, c, d: a / (a + 3 * b + c)):
        assert agreement(x, y, measure) == fb.similarity(*together, measure)[0, 0]


def test_agreement_on_noise_and_unknown_labels():
    assert agreement([0, 0, -1, -1], [0, 0, 1, 1], "jaccard") == 1 / 2
    assert agreement([0, 0, -1, -1], [0, 0, 1, 1], "jaccard", noise=False) == 1
    assert agreement([0, 0, 1, 1], [-1, -1, 1, 1]) == 1
    assert agreement([0, 0, 1, 1], ["x", "x", None, "y"]) == 1
    assert agreement([0, 0, 1, 1], pd.Series([5, 5, np.nan, 7])) == 1
    assert agreement([0, 1], [1, 0], "jaccard") == agreement([0], [0]) == 1
    with pytest.raises(fb.FastbinError, match="give one per row"):
        agreement([0, 1], [0, 1, 1])


def test_agreement_does_not_overflow():
    x = np.arange(300_000) % 2
    y = np.where(np.arange(300_000) < 1000, 1 - x, x)
    assert agreement(x, y, "ari") == pytest.approx(metrics.adjusted_rand_score(x, y))


def test_davies_bouldin_equals_scikit_learn():
    X, labels = rows(300, 70)
    for data in (X, X * 3.5 + np.arange(300)[:, None] % 7):
        for named in (labels, np.arange(300) % 140):
            expected = metrics.davies_bouldin_score(data, named)
            assert davies_bouldin(data, named) == pytest.approx(expected, rel=1e-6)
    noisy = np.where(np.arange(300) < 40, -1, labels)
    assert davies_bouldin(X, noisy) == davies_bouldin(X[40:], labels[40:])
    assert davies_bouldin([[1, 0], [0, 1]] * 2, [0, 0, 1, 1]) == np.inf
    with pytest.raises(fb.FastbinError, match="name 1"):
        davies_bouldin(X, [0] * 300)


@pytest.mark.parametrize(
    ("n", "p", "gaps", "metric"),
    [
        (90, 6, 0.4, None),
        (3600, 30, 0, "jaccard"),
        (3600, 30, 0, "hamming"),
        (3600, 30, 0.1, "tversky:alpha=0.2,beta=0.9"),
        (13_000, 7, 0, "jaccard"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_medoids_are_exact(n, p, gaps, metric):
    X, labels = rows(n, p, gaps)
    for cluster in profile(X, labels, metric, largest=1 if n > 100 else None):
        members = np.flatnonzero(labels == cluster.label)
        distances = fb.cdist(X[members], metric=metric)
        means = np.nansum(distances, axis=1) / ((distances == distances).sum(axis=1) - 1)
        assert cluster.size == len(members)
        assert cluster.medoid == members[np.argmax(means <= np.nanmin(means) + 1e-13)]


def test_traits_are_the_widest_gaps():
    X, labels = rows(500, 70)
    labels[:20] = -1
    found = profile(X, labels, medoids=False)
    assert (found.n_clusters, found.n_unclustered) == (3, 20)
    for cluster in found:
        others = (labels != cluster.label) & (labels >= 0)
        gaps = X[labels == cluster.label].mean(axis=0) - X[others].mean(axis=0)
        assert [trait.column for trait in cluster.traits] == np.argsort(-abs(gaps))[:5].tolist()
        for trait in cluster.traits:
            assert trait.inside - trait.outside == pytest.approx(abs(gaps[trait.column]))


def test_traits_speak_of_the_tables_own_columns():
    frame = pd.DataFrame(
        {
            "name": list("pqrstu"),
            "pet": ["cat", "cat", "cat", "dog", "dog", "fish"],
            "size": ["S", "M", "S", "L", "XL", "L"],
            "sex": list("FFFMMM"),
            "car": [1, 1, 1, 0, 0, 0],
            "age": [20.5, 22.5, 21.5, 60.5, 61.5, 62.5],
        }
    )
    encoder = fb.Encoder(
        id="name", nominal=["pet"], symmetric=["sex"], ordinal={"size": ["S", "M", "L", "XL"]}
    )
    found = profile(encoder.fit_transform(frame), ["young"] * 3 + ["old"] * 3)
    assert [(each.label, each.medoid_id) for each in found] == [("old", "s"), ("young", "r")]
    old, young = ({trait.text for trait in each.traits} for each in found)
    assert old == {"pet = dog", "size ≥ L", "sex = M", "no car", "high age"}
    assert young == {"pet = cat", "size ≤ M", "sex = F", "car", "low age"}
    assert "high age (61.5 vs 21.5)" in str(found)
    assert pd.DataFrame(found.records()).shape == (10, 8)


def test_profile_of_one_cluster_or_none():
    assert [t.column for t in profile([[1, 1, 0], [0, 1, 0]], [0, 0])[0].traits] == [1, 0]
    assert str(profile([[1, 0]], [-1])) == "rows in no cluster: 1"


def test_classes_of_minus_one_and_one_count_on_either_side():
    signs = [-1, -1, 1, 1]
    assert agreement(signs, signs) == agreement(signs, [0, 0, 1, 1]) == 1
    with pytest.raises(ValueError, match="4 labels but 3 in the reference"):
        agreement(signs, signs[:3])


def test_a_trait_of_a_cut_column_names_the_cut():
    kinds = np.repeat([0, 1, 2], [20, 20, 40])
    table = pd.DataFrame({"age": np.arange(80) + 0.5})
    bits = fb.Encoder(discretizer=fb.discretize.MDLP()).fit_transform(table, kinds)
    texts = [cluster.traits[0].text for cluster in profile(bits, kinds)]
    assert texts == ["age < 20", "age < 40", "age ≥ 40"]
