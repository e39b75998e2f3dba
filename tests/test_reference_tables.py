"""Public data sets load as described, and Gower over them equals R's daisy."""

import json

import numpy as np
import pandas as pd
import pytest

import fastbin as fb

MIXED = ["votes_mixed", "zoo_mixed", "mushroom_nominal", "iris", "animals_mixed", "flower"]
KINDS = {"symm": "symmetric", "asymm": "asymmetric", "nominal": "nominal", "interval": "numeric"}


def read_case(reference, name):
    case = json.loads((reference / "expected" / "cases.json").read_text())[name]
    header = 0 if case["input"].endswith(".csv") else None
    frame = pd.read_csv(reference / case["input"], header=header).iloc[case["rows"]]
    frame.columns = range(frame.shape[1])
    return case, frame, pd.read_csv(reference / "expected" / f"{name}.pairs.csv")


def assert_equals_daisy(bits, expected):
    """Where R has NA for 0/0, rows that share any column are at distance 0."""
    ours, answered = fb.pdist(bits, "gower"), ~np.isnan(bits.to_numpy().astype(float))
    shares = (answered @ answered.T)[np.triu_indices(len(bits), 1)]
    np.testing.assert_allclose(ours, expected.mask(expected.isna() & shares, 0), atol=1e-12)
    matrix = fb.cdist(bits, metric="gower")
    np.fill_diagonal(matrix, np.nan)
    nearest = np.sort(matrix, axis=1)[:, :3]
    found = fb.knn(bits, k=3, metric="gower").distances
    np.testing.assert_array_equal(found[~np.isnan(nearest)], nearest[~np.isnan(nearest)])


@pytest.mark.parametrize("name", MIXED)
def test_mixed_cases_equal_daisy(reference, name):
    case, frame, expected = read_case(reference, name)
    columns = {column["field"]: column for column in case["columns"]}
    options = {
        kind: [field for field, c in columns.items() if c["type"] == theirs]
        for theirs, kind in KINDS.items()
    }
    options["ordinal"] = {f: c["levels"] for f, c in columns.items() if c["type"] == "ordinal"}
    options["present"] = {f: c["positive"] for f, c in columns.items() if "positive" in c}
    frame = frame[list(columns)]
    assert_equals_daisy(fb.Encoder(**options).fit_transform(frame), expected.daisy_gower)
    if "daisy_gower_weighted" in expected:
        weights = {field: column["weight"] for field, column in columns.items()}
        bits = fb.Encoder(weights=weights, **options).fit_transform(frame)
        assert_equals_daisy(bits, expected.daisy_gower_weighted)


@pytest.mark.parametrize(("name", "present"), [("votes_na", None), ("animals_na", 2)])
def test_binary_cases_equal_daisy(reference, name, present):
    _, frame, expected = read_case(reference, name)
    asymmetric = fb.Encoder(ignore=[0], present=present).fit_transform(frame)
    assert_equals_daisy(asymmetric, expected.daisy_asymm)
    symmetric = fb.Encoder(ignore=[0], symmetric="all").fit_transform(frame)
    assert_equals_daisy(symmetric, expected.daisy_symm)


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("patients", {"ignore": "sex"}, (3, 6)),
        ("patterns4", {}, (18, 4)),
        ("votes_na", {"label": 0}, (435, 16)),
        ("zoo", {"label": "last", "ignore": [13]}, (101, 15)),
        ("BCI", {"binarize": True}, (50, 225)),
        ("animals_na", {"present": 2}, (20, 6)),
        ("groceries", {"format": "baskets"}, (9835, 169)),
        ("chebi", {}, (2000, 166)),
    ],
)
def test_files_give_the_reference_counts(reference, name, options, shape):
    case = json.loads((reference / "expected" / "cases.json").read_text())[name]
    expected = pd.read_csv(reference / "expected" / f"{name}.pairs.csv")
    bits = fb.load(reference / case["input"], **options)
    assert bits.shape == shape
    x, y = (bits[expected[side].to_numpy()].to_numpy() for side in "ij")
    for cell, (left, right) in zip("abcd", [(1, 1), (1, 0), (0, 1), (0, 0)]):
        np.testing.assert_array_equal(((x == left) & (y == right)).sum(axis=1), expected[cell])


def test_mushroom_letters_are_all_categories(reference):
    bits = fb.load(reference / "agaricus-lepiota.data", label=0)
    assert len(bits) == 8124 and len(bits.groups) == 22
    case, _, expected = read_case(reference, "mushroom_nominal")
    np.testing.assert_allclose(fb.pdist(bits[case["rows"]]), expected.daisy_gower, atol=1e-12)


def test_flower_file_equals_daisy(reference):
    kinds = {"symmetric": "V1,V2", "nominal": "V4", "ordinal": "V5-V6", "numeric": "V7-"}
    expected = read_case(reference, "flower")[2]
    assert_equals_daisy(fb.load(reference / "flower.csv", **kinds), expected.daisy_gower)


@pytest.mark.parametrize("name", ["iris.data", "bezdekIris.data"])
def test_iris_has_no_header(reference, name):
    bits = fb.load(reference / name, label="last")
    assert bits.numbers.shape == (150, 4) and bits.numbers[0].tolist() == [5.1, 3.5, 1.4, 0.2]
    assert len(set(bits.labels.tolist())) == 3


def test_ids_and_names(reference):
    assert fb.load(reference / "watermelon40.csv").columns == ("density", "sugar")
    assert fb.load(reference / "zoo.data", ignore="14,18").ids.tolist().count("frog") == 2
    chinese = fb.load(reference / "patients_zh.csv", ignore="性别")
    assert fb.pdist(chinese).tolist() == [1 / 3, 2 / 3, 3 / 4]
