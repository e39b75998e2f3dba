import csv
import itertools
import json
import math
import pickle
from fractions import Fraction
from pathlib import Path

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance

import fastbin as fb
from fastbin.measures import catalogue, table

SIMILARITIES = [entry for entry in catalogue() if entry.gap is None]
EVERY_TABLE = np.array(list(itertools.product((0, 1), repeat=6)), bool)


def by_name(entry):
    return entry.name


@pytest.mark.parametrize("entry", SIMILARITIES, ids=by_name)
def test_equals_the_published_formula(entry):
    wide = naive.sample(np.random.default_rng(0), 20, 3000, 0.4)
    rational = "√" not in entry.formula and "ln" not in entry.formula
    for X in (EVERY_TABLE, wide):
        ours, expected = (
            fb.similarity(X, metric=entry.name),
            naive.matrix(X, X, entry.name, "similarity"),
        )
        assert_allclose(ours, expected, rtol=0, atol=0 if rational else 1e-13)
        if entry.symmetric:
            assert_array_equal(ours, ours.T)


@pytest.mark.parametrize("entry", SIMILARITIES, ids=by_name)
def test_declared_facts_hold(entry):
    """Search and the float32 path rely on these."""
    grid = list(itertools.product(range(7), repeat=4))
    scores = np.reshape([float(naive.score(entry.name, *cells)) for cells in grid], (7,) * 4)
    scores[0, 0, 0, 0] = np.nan
    assert (
        entry.range[0] - 1e-12 <= np.nanmin(scores) and np.nanmax(scores) <= entry.range[1] + 1e-12
    )
    zeroed = [float(naive.score(entry.name, *cells, undefined=0)) for cells in grid]
    for options, values in (({}, scores), ({"undefined": 0}, np.reshape(zeroed, scores.shape))):
        for axis, sign in (
            enumerate((1, -1, -1, 1)) if fb.measure(entry.name, **options).monotone else ()
        ):
            assert not (sign * np.diff(values, axis=axis) < -1e-12).any()
    if entry.name != "tversky":
        assert entry.symmetric == np.allclose(scores, scores.swapaxes(1, 2), equal_nan=True)
    assert entry.counts_absences == (np.diff(scores[1:, 1:, 1:]) != 0).any()
    if entry.linear:
        for cells in grid:
            parts = entry.function(*cells)
            assert all(type(part) is int and abs(part) <= 2 * sum(cells) for part in parts)


@pytest.mark.parametrize("entry", [entry for entry in catalogue() if entry.scipy], ids=by_name)
def test_scipy_names_give_scipy_values(entry):
    random = np.random.default_rng(1)
    X = naive.sample(random, 40, 70).astype(bool)
    for w in (None, random.random(70)):
        with np.errstate(all="ignore"):
            given = (
                X if entry.gap is None and entry.scipy not in ("cosine", "correlation") else X * 1.0
            )
            expected = distance.pdist(given, entry.scipy, w=w)
        sound = np.isfinite(expected)
        if (
            entry.scipy == "correlation"
        ):  # With weights, SciPy correlates a constant row's rounding errors.
            varies = X.any(axis=1) & ~X.all(axis=1)
            sound &= np.outer(varies, varies)[np.triu_indices(40, 1)]
        assert_allclose(fb.pdist(X, entry.scipy, w=w)[sound], expected[sound], rtol=0, atol=1e-12)


def test_rdkit_names_give_rdkit_values():
    from rdkit import DataStructs

    X = EVERY_TABLE[1:]
    vectors = [DataStructs.CreateFromBitString("".join(map(str, row * 1))) for row in X]
    names = [name for entry in catalogue() for name in entry.rdkit.split(", ") if name]
    assert len(names) == 13
    for name in names:
        options = {"alpha": 0.3, "beta": 0.7} if name == "Tversky" else {}
        bulk = getattr(DataStructs, f"Bulk{name}Similarity")
        expected = [bulk(vector, vectors, *options.values()) for vector in vectors]
        assert_allclose(
            fb.similarity(vectors, metric=fb.measure(name, **options)), expected, atol=1e-12
        )


def reference_rows(reference, name, case):
    """A binary case's rows, read without fastbin."""
    lines = (reference / case["input"]).read_text().splitlines()
    if name == "chebi":
        packed = [list(bytes.fromhex(line.split()[0])) for line in lines if line[0] != "#"]
        return np.unpackbits(np.array(packed, np.uint8), axis=1, count=166, bitorder="little")
    cells = list(csv.reader(lines[case["coding"].startswith("header") :]))
    if name == "groceries":
        return fb.BitMatrix.from_sets(cells)
    fields = {"patients": range(2, 8), "patterns4": range(4), "zoo": [*range(1, 13), 14, 15, 16]}
    absent = {"1"} if name == "animals_na" else {"0", "n", "negative"}
    chosen = np.array(cells)[:, fields.get(name, slice(1, None))]
    return np.where(np.isin(chosen, ["?", "NA"]), np.nan, ~np.isin(chosen, list(absent)))


def r_metrics():
    metrics = {"dist_binary": "jaccard", "daisy_asymm": "gower", "daisy_symm": "matching"}
    metrics |= {"vegan_jaccard": "jaccard", "vegan_bray": "dice"}
    for entry in catalogue():
        for name in entry.r.split("; "):
            if name.startswith("ade4"):
                metrics[name.replace(" ", "_")] = fb.measure(entry.name, root=True)
            metrics["proxy_" + name.replace(" ", "_").replace("-", "_")] = entry.name
    return metrics


def test_every_binary_case_of_r(reference):
    cases, metrics = json.loads((reference / "expected/cases.json").read_text()), r_metrics()
    for name, case in cases.items():
        if case["kind"] != "binary":
            continue
        X = fb.pack(reference_rows(reference, name, case))[case["rows"]]
        upper = np.triu_indices(len(X), 1)
        with open(reference / f"expected/{name}.pairs.csv") as file:
            lines = list(csv.DictReader(file))
        theirs = {
            key: np.array([float(line[key].replace("NA", "nan")) for line in lines])
            for key in case["values"]
        }
        a, b, c, d = (theirs.pop(key) for key in "abcd")
        assert_array_equal([cells[upper] for cells in fb.contingency(X)], [a, b, c, d])
        for key, expected in theirs.items():
            is_similarity = key.startswith("proxy")
            ours = (
                fb.similarity(X, metric=metrics[key])[upper]
                if is_similarity
                else fb.pdist(X, metrics[key])
            )
            undefined = ((b + c == 0) | (key == "proxy_Yule")) == is_similarity
            ruled = np.where(np.isnan(expected) & (a + b + c + d > 0), undefined, expected)
            if (
                key == "proxy_Stiles"
            ):  # proxy takes the logarithm before squaring, and so has more NaN.
                squared = [naive.score("stiles", *cells) for cells in zip(a, b, c, d)]
                ruled = np.where(np.isnan(expected), squared, expected)
            power = 2 if key.startswith("ade4") else 1  # A root magnifies R's rounding near 0.
            assert_allclose(
                ours**power, ruled**power, rtol=1e-12, atol=1e-12, err_msg=f"{name} {key}"
            )


def test_float32_is_the_float64_value_rounded():
    X = naive.sample(np.random.default_rng(2), 60, 5000, 0.5)
    for name in ("dice", "simpson", "hamann", "cosine"):
        assert_array_equal(
            fb.cdist(X, metric=name, dtype="f4"), fb.cdist(X, metric=name).astype("f4")
        )


def test_tversky_is_one_sided():
    ours = fb.cdist(EVERY_TABLE, metric="tversky:alpha=0.25,beta=2")
    assert_array_equal(
        ours, naive.matrix(EVERY_TABLE, EVERY_TABLE, "tversky", alpha=Fraction(1, 4), beta=2)
    )


def test_a_users_function():
    expected = naive.matrix(EVERY_TABLE, EVERY_TABLE, "tversky", alpha=3, beta=3)
    as_number = fb.measure(lambda a, b, c, d: a / (a + 3 * (b + c)))
    assert_allclose(fb.cdist(EVERY_TABLE, metric=as_number), expected, atol=1e-15)
    assert_array_equal(
        fb.cdist(EVERY_TABLE, metric=lambda a, b, c, d: (a, a + 3 * (b + c))), expected
    )
    assert as_number.symmetric and not fb.measure(lambda a, b, c, d: a / (a + b)).symmetric


def test_a_function_that_raises_gives_nan():
    def fussy(a, b, c, d):
        if a == 0:
            raise ValueError("nothing shared")
        return math.log(a)

    assert_array_equal(
        fb.similarity([1, 0], [[1, 1], [0, 1]], fb.measure(fussy, undefined=-1)), [[0, -1]]
    )


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("jacard", "did you mean 'jaccard'"),
        ("sokalmichener", "'matching' or 'rogerstanimoto'"),
        ("kulczynski1", "no distance form"),
        ("tversky:gamma=1", "alpha, beta"),
        ("tversky:alpha", "cannot read"),
        ("tversky:alpha=-1", "at least 0"),
        (lambda x, y: 0, "four counts"),
        (lambda a, b, c, d: Path("f"), "cannot compile"),
        (lambda a, b, c, d: "near", "must return a number"),
        (3, "a metric is"),
    ],
)
def test_bad_metrics_say_why(metric, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fb.pdist(EVERY_TABLE, metric)


def test_names_ignore_case_and_punctuation_and_measures_pickle():
    assert fb.measure("Sokal-Sneath 2") == fb.measure("sokalsneath")
    chosen = fb.measure("tversky", alpha=0.3, undefined=0)
    assert pickle.loads(pickle.dumps(chosen)) == chosen


def test_the_docs_table_is_the_registrys():
    page = (Path(__file__).parent.parent / "docs/measures.md").read_text(encoding="utf-8")
    assert table.markdown() in page, "paste the output of python -m fastbin.measures.table"
