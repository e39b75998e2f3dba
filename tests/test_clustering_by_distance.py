"""The methods on distances together: pipelines, refusals and reference data."""

import json

import numpy as np
import pandas as pd
import pytest
from scenes import table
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
from fastbin.errors import FastbinError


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
