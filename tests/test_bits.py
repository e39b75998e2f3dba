import pickle
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import fastbin as fb
from fastbin import BitMatrix
from fastbin.errors import FileFormatError, NotBitsError

random = np.random.default_rng(0)
FULL, GAPPY = naive.sample(random, 30, 70), naive.sample(random, 30, 70, missing=0.1)


def named(X):
    return {f"c{at}": [None if v != v else bool(v) for v in X[:, at]] for at in range(X.shape[1])}


@pytest.mark.parametrize("X", [FULL, GAPPY], ids=["full", "missing"])
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
        lambda X: X.astype(">f4"),
        lambda X: np.ma.masked_equal(np.nan_to_num(X, nan=9).astype(int), 9),
        lambda X: np.ma.array(X == 1, mask=np.isnan(X)),
        lambda X: [[None if v != v else v for v in row] for row in X],
        lambda X: (row for row in X),
        scipy.sparse.csc_matrix,
        scipy.sparse.coo_array,
        pd.DataFrame,
        lambda X: pd.DataFrame(named(X)),
        lambda X: pd.DataFrame(named(X), dtype="boolean"),
        lambda X: pd.DataFrame(X).astype("Int8"),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        lambda X: pl.DataFrame(named(X)),
        lambda X: pl.DataFrame(X),
        lambda X: pa.table(named(X)),
    ],
)
def test_every_kind_of_input_gives_the_same_bits(X, convert):
    assert_array_equal(fb.pack(convert(X)).to_numpy(), X)


@pytest.mark.parametrize("width", [70, 20_000])
def test_rdkit_bit_vectors(width):
    from rdkit import DataStructs

    for kind in (DataStructs.ExplicitBitVect, DataStructs.SparseBitVect):
        vector = kind(width)
        vector.SetBitsFromList([0, 9, width - 1])
        assert np.flatnonzero(fb.pack([vector]).to_numpy()).tolist() == [0, 9, width - 1]
    with pytest.raises(TypeError, match="row 1 is None"):
        fb.pack([vector, None])
    with pytest.raises(TypeError, match="not a set"):
        BitMatrix.from_sets([vector])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([2, 3, 0], "0 holds 2"),
        ([1, 1, 2], "2 holds 2"),
        ([1, -1, -1], "1 holds -1"),
        ([5.1, 3.5], "0 holds 5.1"),
    ],
)
@pytest.mark.parametrize("convert", [np.array, scipy.sparse.csr_array, pd.DataFrame])
def test_only_0_and_1_are_bits(row, message, convert):
    with pytest.raises(NotBitsError, match=f"row 1, column {message}.*X > 0"):
        fb.pack(convert([[0] * len(row), row]))


def test_other_things_are_not_bits():
    with pytest.raises(NotBitsError, match="from_packed"):
        fb.pack(np.array([[7]], np.uint8))
    with pytest.raises(NotBitsError, match="column 'fever' holds 'yes'.*Encoder"):
        fb.pack(pd.DataFrame({"fever": ["yes"]}))
    with pytest.raises(NotBitsError, match="holds 2"):
        fb.pack(scipy.sparse.coo_array(([1, 1], ([0, 0], [3, 3]))))
    for wrong, message in (
        ([{1}], "from_sets"),
        ([[1], [1, 0]], "length"),
        ("x.csv", "load"),
        (np.zeros((2, 2, 2)), "3 dim"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            fb.pack(wrong)


def test_packed_bytes():
    assert fb.pack(np.array([1, 0, 1], np.uint8)).shape == (1, 3)
    for order, data in (("little", [1, 2]), ("big", [0x80, 0x40])):
        bits = BitMatrix.from_packed(np.array([data], np.uint8), bitorder=order, n_columns=12)
        assert bits.shape == (1, 12) and np.flatnonzero(bits.to_numpy()).tolist() == [0, 9]
    with pytest.raises(ValueError, match="beyond its 12 columns"):
        BitMatrix.from_packed(np.array([[0x80, 0x40]], np.uint8), bitorder="little", n_columns=12)
    with pytest.raises(TypeError, match="bitorder"):
        BitMatrix.from_packed(np.zeros((1, 1), np.uint8))


def test_sets_have_a_fixed_order():
    bits = BitMatrix.from_sets({"one": {"tea", 10, 9}, "two": ["tea", "tea", "jam"], "three": []})
    assert bits.columns == (9, 10, "jam", "tea") and bits.ids.tolist() == ["one", "two", "three"]
    assert bits.to_numpy().tolist() == [[1, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 0]]
    for wrong, message in ((FULL, "not a set"), (["tea"], "list of items"), ([[None]], "missing")):
        with pytest.raises((TypeError, ValueError), match=message):
            BitMatrix.from_sets(wrong)


def test_columns_match_by_name():
    frame = pd.DataFrame(named(GAPPY))
    w = np.arange(1, 71)
    assert_array_equal(fb.cdist(frame, frame.iloc[:, ::-1], w=w), fb.cdist(GAPPY, w=w))
    with pytest.raises(ValueError, match="only the first has 'c69'"):
        fb.cdist(frame, frame.iloc[:, :-1])
    left, right = BitMatrix.from_sets([["a", "b", "c"]]), BitMatrix.from_sets([["c", "d"], ["e"]])
    assert [cells[0, 0] for cells in fb.contingency(left, right)] == [1, 2, 1, 1]
    assert fb.cdist(left, right, w={"a": 5})[0, 0] == 7 / 8
    with pytest.raises(ValueError, match="different types"):
        fb.cdist(replace(left, fingerprint="MACCS/1"), replace(left, fingerprint="Morgan/1"))


def peak(function):
    tracemalloc.start()
    result = function()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, size


def test_large_inputs_are_never_expanded(tmp_path):
    wide = scipy.sparse.eye_array(20_000, 10_000_000, format="csr", dtype=bool)
    bits, size = peak(lambda: fb.pack(wide))
    assert size < 5e6 and fb.pdist(bits[:2], "hamming").item() == 2e-7
    mapped = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (100_000, 640))
    mapped[-1, -1] = 1
    bits, size = peak(lambda: fb.pack(mapped))
    assert size < 16e6 and bits[-1].to_numpy()[0, -1]


def examples():
    wide = np.zeros((40, 5000))
    wide[np.arange(40), np.arange(40) * 99], wide[3, 7] = 1, np.nan
    table = naive.encode(np.array([[0, 1.5], [2, np.nan]]), ["nominal", "numeric"], [2, 3])
    return [
        fb.pack(GAPPY, ids=[f"00{at}\n是" for at in range(30)], columns=[*range(69), ("a", 1)]),
        fb.pack(wide, ids=range(40)),
        replace(table, labels=["x", None], ids=["1", 1]),
        BitMatrix.from_sets([["a"], []]),
        fb.pack(np.zeros((0, 5))),
    ]


def assert_same(one, other):
    assert_array_equal(one.to_numpy(), other.to_numpy())
    for name in ("columns", "itemized", "groups", "encoding", "fingerprint"):
        assert getattr(one, name) == getattr(other, name)
    for name in ("ids", "labels"):
        assert np.array(getattr(one, name)).tolist() == np.array(getattr(other, name)).tolist()


@pytest.mark.parametrize("bits", examples()[:2])
def test_rows_and_transpose(bits):
    X = bits.to_numpy()
    for chosen in (
        slice(3, 20),
        slice(None, None, -3),
        [5, 1, 1, -1],
        np.arange(len(X)) % 2 == 0,
        [],
        slice(9, 2),
    ):
        assert_array_equal(bits[chosen].to_numpy(), X[chosen])
        assert_array_equal(bits[chosen].ids, bits.ids[chosen])
    assert_array_equal(bits.T.to_numpy(), X.T)
    assert_array_equal(bits.T.T.ids, bits.ids)


@pytest.mark.parametrize("bits", examples())
def test_saving_and_pickling_keep_everything(bits, tmp_path):
    bits.save(tmp_path / "x.fastbin")
    loaded = fb.load(tmp_path / "x.fastbin")
    assert_same(loaded, bits)
    assert not loaded.rows.words.flags.owndata and [path.name for path in tmp_path.iterdir()] == [
        "x.fastbin"
    ]
    assert_same(pickle.loads(pickle.dumps(loaded)), bits)


def test_files_of_format_version_1_open():
    """The stored files are never regenerated: every later release must read them."""
    stored = Path(__file__).parent / "stored"
    bits = fb.load(stored / "version1-rows.fastbin")
    assert_array_equal(bits.to_numpy(), naive.rows("10?", "011"))
    assert bits.ids.tolist() == ["007", "是"] and bits.columns == ("a", "b", "c")
    index = fb.Index.load(stored / "version1-index.fastbin")
    found = index.knn(BitMatrix.from_sets([["jam", "tea"]]), k=2)
    assert found.indices.tolist() == [[1, 0]] and found.similarities.tolist() == [[4 / 5, 2 / 5]]


def test_damage_is_never_read_as_data(tmp_path):
    bits, path = fb.pack(GAPPY[:3], ids=["a", "b", "c"]), tmp_path / "x.fastbin"
    bits.save(path)
    whole = path.read_bytes()
    flipped = (
        whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :] for at in range(len(whole))
    )
    for damaged in (*flipped, whole[:-1], whole[:100], b""):
        path.unlink()
        path.write_bytes(damaged)
        try:
            loaded = fb.load(path)
        except FileFormatError:
            continue
        assert_same(loaded, bits)  # The bit was in padding or a time stamp.


def test_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.fastbin", "w") as archive:
        archive.writestr("fastbin.json", '{"version": 99}')
    with pytest.raises(FileFormatError, match="version 99.*upgrade"):
        fb.load(tmp_path / "x.fastbin")


def test_a_failed_save_keeps_the_old_file(tmp_path):
    fb.pack(FULL).save(tmp_path / "x.fastbin")
    with pytest.raises(ValueError, match="cannot save"):
        fb.pack([[1]], ids=[object()]).save(tmp_path / "x.fastbin")
    assert (
        fb.load(tmp_path / "x.fastbin").shape == FULL.shape and len(list(tmp_path.iterdir())) == 1
    )


def test_a_sparse_index_out_of_range_is_refused():
    for index, width in ((64, 64), (2_000_000_000, 10_000), (-1, 64)):
        for kind, shape in (
            (scipy.sparse.csr_matrix, (2, width)),
            (scipy.sparse.csc_matrix, (width, 2)),
        ):
            with pytest.raises(ValueError, match="count from 0"):
                fb.pack(kind(([1, 1], [index, 1], [0, 1, 2]), shape=shape))


def test_no_missing_value_is_lost():
    coded = pa.table({"c": pa.array([1, 0, None]).dictionary_encode()})
    assert_array_equal(fb.pack(coded).to_numpy(), naive.rows(*"10?"))
    later = [np.array([1, 0]), np.ma.masked_array([1, 1], [0, 1])]
    assert_array_equal(fb.pack(later).to_numpy(), naive.rows("10", "1?"))


def test_a_series_keeps_its_names():
    frame = pd.DataFrame([[1, 0, 1, 0]], columns=list("abcd"))
    row = frame.iloc[0][::-1]
    assert fb.cdist(row, frame).item() == 0 and not fb.cdist([row, frame.iloc[0]], frame).any()
    assert fb.cdist(row * 2.5, frame * 2.5, "euclidean").item() == 0
    column = pd.Series([[1, 0], [0, 1]], index=["x", "y"])
    assert fb.pack(column).shape == (2, 2) and fb.pack(column).ids.tolist() == ["x", "y"]
    assert BitMatrix.from_sets(pd.Series([["tea"]], index=["x"])).ids.tolist() == ["x"]


def test_large_ids_stay_distinct():
    for ids in ([2**63 + 1, 2**63 + 2, 5], [2**63 + 1, 2**63 + 2, -5], [2**70, 2**70 + 1, 5]):
        assert fb.pack(np.eye(3), ids=ids).ids.tolist() == ids


def test_an_amount_of_zero_is_no_item():
    assert BitMatrix.from_sets([{"a": 0, "b": 2}, {"a": 1}]).to_numpy().tolist() == [[0, 1], [1, 0]]
    with pytest.raises(ValueError, match="not a set"):
        BitMatrix.from_sets(np.eye(2, dtype=int))
