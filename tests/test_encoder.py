import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer

import fastbin as fb
from fastbin.tables.doubts import DoubtfulColumnsError

equal = np.testing.assert_array_equal
NAN = np.nan


def encode(cells, name="x", **options):
    """One column, after another so that it cannot be taken for ids."""
    frame = pd.DataFrame({"first": [1] * len(cells), name: pd.Series(cells, dtype=object)})
    return fb.Encoder(ignore="first", **options).fit_transform(frame)


def values(bits):
    return bits.to_numpy()[:, 0]


@pytest.mark.parametrize(
    "pair",
    ["1/0", "1.0/0.0", "TRUE/false", " Yes /NO", "y/n", "T/F", "P/N", "Positive/negative"]
    + ["present/absent", "+/-", "是/否", "有/无", "阳性/阴性", "ja/nein"]
    + ["+ve/-ve", "Reactive/Non-reactive", "1 - Yes/2 - No", "1.000e+00/0.000e+00"],
)
def test_words_for_yes_and_no_are_asymmetric(pair):
    yes, no = pair.split("/")
    bits = encode([yes, no, no])
    assert bits.groups[0].kind == "asymmetric"
    equal(values(bits), [1, 0, 0])
    for word, state in ((yes, 1), (no, 0)) if yes != "P" else ():
        alone = encode([word] * 2)
        assert alone.groups[0].kind == "asymmetric"
        equal(values(alone), [state] * 2)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", ["男", "女", "男"], "symmetric"),
        ("Gender", [0, 1, 1], "symmetric"),
        ("sex", [1, 2, 2], "symmetric"),
        ("sex", ["M", "male", "Female", "f"], "symmetric"),
        ("sex", ["F", "F"], "symmetric"),
        ("x", ["red", "green", "blue"], "nominal"),
        ("x", ["yes", "no", "maybe"] * 3, "nominal"),
        ("x", ["n", "s", "e", "w"], "nominal"),
        ("x", ["01", "02", "10"], "nominal"),
        ("x", [25, 31, 47], "numeric"),
        ("x", ["1,5", "2", "0,25"], "numeric"),
        ("has_id", ["yes", "no", "no"], "asymmetric"),
        ("x", ["Na", "K", "Ca"], "nominal"),
        ("Sex (1 = male)", [1, 0, 1], "symmetric"),
        ("unprotected sex", [1, 0, 1], "asymmetric"),
        ("patient", ["yes", "no", "no"], "asymmetric"),
        ("covid", ["a", "b", "c"], "nominal"),
    ],
)
def test_kinds(name, cells, kind):
    assert encode(cells, name).groups[0].kind == kind


def test_missing_values():
    cells = ["yes", "no", "", "NA", "n/a", "null", "NaN", "?", None, NAN, pd.NA, "9"]
    equal(values(encode(cells, missing=[9])), [1, 0] + [NAN] * 10)
    equal(values(encode([1.5, -99, 2.5], missing={"x": -99})), [1.5, NAN, 2.5])
    narrow = pa.table({"x": np.float32([0.5, 9.9, 1.5])})
    equal(values(fb.Encoder(missing=9.9).fit_transform(narrow)), [0.5, NAN, 1.5])
    assert not encode(["NA", "EU"], nominal={"x": ["EU", "NA"]}).masked


@pytest.mark.parametrize(
    ("cells", "name", "offer", "options", "expected"),
    [
        ([1, 2, 2], "x", "present='2'", {"present": "2"}, [0, 1, 1]),
        ([0, 3, 1, 2], "x", "binarize=True", {"binarize": True}, [0, 1, 1, 1]),
        ([0, 1, 9], "x", "missing={'x': ['9']}", {"missing": {"x": ["9"]}}, [0, 1, NAN]),
        (["yes", "", "yes"], "x", "blank='absent'", {"blank": "absent"}, [1, 0, 1]),
        ([1, None, 1], "x", "blank='missing'", {"blank": "missing"}, [1, NAN, 1]),
        (["x", "", ""], "q", "blank='absent'", {"blank": "absent"}, [1, 0, 0]),
        (["yes", "no", "yse"], "x", "'yse'", {"missing": "yse"}, [1, 0, NAN]),
        (["no", "no", "yse"], "x", "'yse'", {"missing": "yse"}, [0, 0, NAN]),
        (["yes", "no", "-"], "x", "'-'", {"missing": "-"}, [1, 0, NAN]),
        (["male", "female", "femle"], "sex", "'femle'", {"missing": "femle"}, [1, 0, NAN]),
        (["1.5", "2.5", "<1"], "x", "'<1'", {"missing": "<1"}, [1.5, 2.5, NAN]),
        (
            ["low"] * 5 + list("2468"),
            "x",
            "'low'",
            {"missing": "low", "numeric": "x"},
            [NAN] * 5 + [2, 4, 6, 8],
        ),
        (["1,234", "950"], "x", "decimal='.'", {"decimal": "."}, [1234, 950]),
        (["1,234", "950"], "x", "decimal=','", {"decimal": ","}, [1.234, 950]),
        (["Red", "red", "blue"], "x", "fold_case=True", {"fold_case": True}, [1, 1, 0]),
        (["b", "a", "a"], "Class", "label='Class'", {"symmetric": "Class"}, [1, 0, 0]),
        ([11, 12, 13, 14], "x", "id='x'", {"numeric": "x"}, [11, 12, 13, 14]),
        (["x", "0", "x"], "q", "present='x'", {"present": "x"}, [1, 0, 1]),
        (["P", "A", "A"], "q", "present='P'", {"present": "P"}, [1, 0, 0]),
        ([31, 45, 999, 62], "x", "'999'", {"missing": 999}, [31, 45, NAN, 62]),
        ([31, 45, -99, 62], "x", "'-99'", {"missing": -99}, [31, 45, NAN, 62]),
        ([31, 45, 62], "Total", "ignore=['Total']", {"numeric": "Total"}, [31, 45, 62]),
        (["a", "b", "a;b"], "x", "'a;b'", {"nominal": "x"}, [1, 0, 0]),
        (["2024-01-02", "2024-01-09"], "x", "dates", {"symmetric": "x"}, [0, 1]),
        (["P2", "P1"], "patient", "id='patient'", {"nominal": "patient"}, [0, 1]),
        (
            ["ok", "late", "ok"],
            "Remarks",
            "ignore=['Remarks']",
            {"symmetric": "Remarks"},
            [1, 0, 1],
        ),
        (["a", "b"], "visit_id", "ignore=['visit_id']", {"nominal": "visit_id"}, [1, 0]),
    ],
)
def test_a_doubt_stops_and_its_option_settles_it(cells, name, offer, options, expected):
    with pytest.raises(DoubtfulColumnsError) as caught:
        encode(cells, name)
    assert offer in str(caught.value) and caught.value.columns == (name,)
    equal(values(encode(cells, name, **options)), expected)


def test_every_doubt_is_listed_at_once():
    frame = pd.DataFrame({"a": [1, 2, 3], "b": ["yes", None, None], "ok": 1, "target": [0, 1, 1]})
    with pytest.raises(DoubtfulColumnsError) as caught:
        fb.Encoder().fit(frame)
    assert set(caught.value.columns) == {"a", "b", "target"}


def test_one_present_value_settles_constant_columns_and_spares_others():
    frame = pd.DataFrame({"a": [1, 2], "b": [1, 1], "c": [2, 2], "d": [0, 1], "sex": [1, 2]})
    bits = fb.Encoder(present=2).fit_transform(frame)
    equal(bits.to_numpy(), [[0, 0, 1, 0, 0], [1, 0, 1, 1, 1]])
    assert [group.kind for group in bits.groups] == ["asymmetric"] * 4 + ["symmetric"]


CELLS = {
    "patient_id": ["007", "NA", "007", "=1+1"],
    "sex": ["m", "f", None, "f"],
    "cough": [True, False, None, True],
    "smoker": [1, 0, 1, 0],
    "town": ["a", " b", "c", "a"],
    "weight": [70.5, NAN, 80.5, 60.5],
    "class": [3, 4, 3, 4],
}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_agree(make):
    bits = fb.Encoder(label="class").fit_transform(make(CELLS))
    assert bits.ids.tolist() == CELLS["patient_id"] and bits.labels.tolist() == CELLS["class"]
    assert bits.columns == ("sex", "cough", "smoker", "town=a", "town=b", "town=c", "weight")
    expected = [[1, 1, 1, 1, 0, 0, 70.5], [0, 0, 0, 0, 1, 0, NAN], [NAN, NAN, 1, 0, 0, 1, 80.5]]
    equal(bits.to_numpy()[:3], expected)


def test_ordered_categoricals_count_ranks_over_the_range_seen():
    levels, cells = ["xs", "s", "m", "l", "xl"], ["s", "l", "m"]
    ordered = pd.DataFrame({"size": pd.Categorical(cells, levels, ordered=True)})
    enum = pl.DataFrame({"size": pl.Series(cells, dtype=pl.Enum(levels))})
    for frame in (ordered, enum, pa.table(ordered)):
        equal(fb.pdist(fb.Encoder().fit_transform(frame)), [1, 0.5, 0.5])
    codes = pd.DataFrame({"zone": pd.Categorical([1, 2, 3, 1])})
    assert fb.Encoder().fit_transform(codes).groups[0].kind == "nominal"


@pytest.mark.parametrize("seed", range(4))
def test_gower_equals_a_naive_one(seed):
    random, n = np.random.default_rng(seed), 30
    sizes = {"asymmetric": 2, "symmetric": 2, "nominal": 70, "ordinal": 6, "numeric": 1000}
    kinds = random.choice(list(sizes), 12)
    cells = np.array([random.integers(0, sizes[kind], n) for kind in kinds], float).T
    cells[random.random(cells.shape) < 0.1] = NAN
    weights = random.integers(1, 5, len(kinds)) / 2
    options = {kind: np.flatnonzero(kinds == kind).tolist() for kind in sizes}
    options["ordinal"] = dict.fromkeys(options["ordinal"], range(6))
    bits = fb.Encoder(weights=dict(enumerate(weights)), **options).fit_transform(cells)
    x, y = cells[:, None], cells[None]
    scaled = np.abs(x - y) / (np.nanmax(cells, 0) - np.nanmin(cells, 0))
    gaps = np.where(kinds == "nominal", x != y, scaled)
    used = ~np.isnan(x + y) & ~((kinds == "asymmetric") & (x + y == 0))
    expected = np.where(used, gaps, 0) @ weights / (used @ weights)
    np.testing.assert_allclose(fb.cdist(bits, metric="gower"), expected, atol=1e-12)


def test_jaccard_needs_asymmetric_columns_and_each_way_out_works():
    frame = pd.DataFrame({"fever": [1, 1], "sex": ["male", "female"]})
    with pytest.raises(ValueError, match="ignore.*present.*one_hot.*gower"):
        fb.pdist(fb.Encoder().fit_transform(frame), "jaccard")
    ways = [
        ({"ignore": "sex"}, 0),
        ({"present": {"sex": "male"}}, 1 / 2),
        ({"one_hot": True}, 2 / 3),
    ]
    for options, expected in ways:
        assert fb.pdist(fb.Encoder(**options).fit_transform(frame), "jaccard") == expected


def test_transform_matches_by_name_and_refuses_what_it_has_not_seen():
    frame = pd.DataFrame(CELLS)
    encoder = fb.Encoder(label="class").fit(frame)
    expected = encoder.transform(frame).to_numpy()
    shuffled = frame.iloc[:, 5:0:-1].assign(smoker=["Y", "no", "TRUE", "0"])
    equal(encoder.transform(shuffled).to_numpy(), expected)
    with pytest.raises(DoubtfulColumnsError, match="'town'.*'z'"):
        encoder.transform(frame.assign(town="z"))
    with pytest.raises(ValueError, match="lacks the columns 'town'"):
        encoder.transform(frame.drop(columns="town"))
    with pytest.raises(ValueError, match="ignore=..extra"):
        encoder.transform(frame.assign(extra=1))


def test_an_encoder_survives_json_pickle_and_a_packed_file(tmp_path):
    frame = pd.DataFrame(CELLS)
    encoder = fb.Encoder(label="class", weights={"town": 2}, missing="c", one_hot="sex")
    bits = encoder.fit_transform(frame)
    encoder.save(tmp_path / "e.json")
    bits.save(tmp_path / "e.fastbin")
    copies = [fb.Encoder.load(tmp_path / name) for name in ("e.json", "e.fastbin")]
    for copy in (*copies, pickle.loads(pickle.dumps(encoder)), clone(encoder).fit(frame)):
        again = copy.transform(frame)
        equal(again.to_numpy(), bits.to_numpy())
        assert again.groups == bits.groups == fb.load(tmp_path / "e.fastbin").groups
        assert copy.summary() == encoder.summary()
    assert list(encoder.get_feature_names_out()) == list(bits.columns)
    assert make_pipeline(clone(encoder)).fit_transform(frame).groups == bits.groups
    with pytest.raises(NotFittedError):
        clone(encoder).transform(frame)


class ClassMeans:
    def fit(self, X, y):
        self.cuts_ = [[(np.nanmean(x[y == 0]) + np.nanmean(x[y == 1])) / 2] for x in X.T]


def test_discretizers_make_ordinal_bits():
    frame = pd.DataFrame({"x": [0.5, 1.5, NAN, 2.5, 3.5], "kind": list("aaabb")})
    uniform = KBinsDiscretizer(3, strategy="uniform")
    bits = fb.Encoder(label="kind", discretizer=uniform).fit_transform(frame)
    equal(bits.to_numpy(), [[0, 0], [1, 0], [NAN, NAN], [1, 1], [1, 1]])
    assert bits.numbers is None and (bits.groups[0].kind, bits.groups[0].span) == ("ordinal", 2)
    by_label = fb.Encoder(label="kind", discretizer=ClassMeans()).fit_transform(frame)
    by_y = fb.Encoder(discretizer=ClassMeans()).fit(frame[["x"]], frame.kind)
    for bits in (by_label, fb.Encoder.from_json(by_y.to_json()).transform(frame[["x"]])):
        equal(values(bits), [0, 0, NAN, 1, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "twon"}, "did you mean 'town'"),
        ({"nominal": "town", "numeric": "town"}, "both nominal and numeric"),
        ({"symmetric": "town"}, "has 3 values"),
        ({"ordinal": ["town"]}, "from lowest to highest"),
        ({"ordinal": {"town": ["a", "b"]}}, "'c' not among"),
        ({"weights": {"town": -1}}, "0 or more"),
        ({"present": {"sex": "x"}}, "never holds 'x'"),
        ({"blank": "no"}, "'absent', 'missing'"),
        ({"ignore": "all"}, "no column to compare"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(fb.FastbinError, match=message):
        fb.Encoder(label="class", **options).fit(pd.DataFrame(CELLS))


def test_too_many_levels_are_refused():
    with pytest.raises(fb.errors.TooLargeError, match="65,536 levels"):
        encode([f"v{at}" for at in range(70_000)], nominal="x")


@pytest.mark.parametrize("library", [pd, pl])
def test_set_output_gives_a_frame(library):
    frame = pd.DataFrame({"fever": ["yes", "no"], "age": [30.5, 41.5]}, index=["a", "b"])
    pipeline = clone(make_pipeline(fb.Encoder()).set_output(transform=library.__name__))
    for result in (pipeline.fit_transform(frame), pipeline.transform(frame)):
        assert isinstance(result, library.DataFrame) and list(result.columns) == ["fever", "age"]
        equal(result.to_numpy(), [[1, 30.5], [0, 41.5]])
        assert library is pl or list(result.index) == ["a", "b"]


def test_a_loaded_encoder_keeps_its_encoding_in_a_pipeline():
    frame = pd.DataFrame({"fever": [1, 0], "sex": ["m", "f"]})
    loaded = fb.Encoder.from_json(fb.Encoder(ignore="sex").fit(frame).to_json())
    assert clone(make_pipeline(loaded)).fit_transform(frame).columns == ("fever",)
    assert loaded.set_params(ignore="fever").fit_transform(frame).columns == ("sex",)


def test_a_lazy_frame_with_an_enum_of_yes_and_no():
    frame = pl.LazyFrame({"fever": pl.Series(["yes", "no"], dtype=pl.Enum(["yes", "no"]))})
    bits = fb.Encoder().fit_transform(frame)
    assert bits.groups[0].kind == "asymmetric"
    equal(values(bits), [1, 0])


def test_a_parquet_index_of_two_levels_is_not_data(tmp_path):
    frame = pd.DataFrame({"site": ["a", "a"], "visit": ["x", "y"], "oak": [1, 0]})
    frame.set_index(["site", "visit"]).to_parquet(tmp_path / "t.parquet")
    bits = fb.load(tmp_path / "t.parquet")
    assert bits.columns == ("oak",) and bits.ids.tolist() == ["a x", "a y"]


def test_captions_under_question_numbers_are_ticks():
    frame = pd.DataFrame({"Q1_1": ["Milk", None], "Q1_2": [None, "Tea"]})
    with pytest.raises(DoubtfulColumnsError, match="blank='absent'"):
        fb.Encoder().fit(frame)
    equal(fb.Encoder(blank="absent").fit_transform(frame).to_numpy(), [[1, 0], [0, 1]])
