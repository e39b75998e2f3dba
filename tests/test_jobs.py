"""A job gives what the plain call does, however it is cut and wherever it writes."""

import gzip
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import fastbin as fb
from fastbin.engine.problem import pose
from fastbin.host import parse_size
from fastbin.jobs import tables
from fastbin.jobs.buckets import Buckets
from fastbin.jobs.cutting import cut_for
from fastbin.jobs.mapped import release
from fastbin.jobs.work import RECORD, MatrixWork

TIGHT = {"memory": "1MB"}  # Slabs of about 2,000 rows, and units of 2,048 pairs at the most.


def rows(n, width=40, seed=0, missing=0.0):
    random = np.random.default_rng(seed)
    values = random.random((n, width)) < random.uniform(0.05, 0.4, (n, 1))
    values[::50] = False
    values[1::7] = values[-1:]
    return fb.pack(np.where(random.random(values.shape) < missing, np.nan, values))


def assert_same(ours, theirs):
    for name in ("i", "j", "indices", "distances", "similarities"):
        assert_array_equal(getattr(ours, name, None), getattr(theirs, name, None))


@pytest.mark.parametrize("how", [{}, TIGHT, {"memory": "40MB", "n_jobs": 3}])
def test_matrices_on_disk_equal_those_in_memory(tmp_path, how):
    x, y, out = rows(2300), rows(700, seed=1), tmp_path / "d.npy"
    assert_array_equal(fb.pdist(x, out=out, dtype="f4", **how), fb.pdist(x, dtype="f4"))
    assert_array_equal(fb.cdist(y, x, out=str(out), **how), fb.cdist(y, x))
    assert_array_equal(fb.similarity(x, y[:3], out=out, **how), fb.similarity(x, y[:3]))
    assert [path.name for path in tmp_path.iterdir()] == ["d.npy"]


def test_a_bound_without_a_path_fills_an_array():
    x = rows(2300)
    assert_array_equal(fb.pdist(x, **TIGHT), fb.pdist(x))
    out = np.empty((300, 2300), order="F")
    assert fb.cdist(x[:300], x, out=out, **TIGHT) is out
    assert_array_equal(out, fb.cdist(x[:300], x))


@pytest.mark.parametrize("how", [TIGHT, {"memory": "60MB", "n_jobs": 3}])
@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "tversky:alpha=0.2,beta=0.9"}, {"w": np.arange(40) % 3}, {"missing": 0.05}],
)
def test_searches_equal_those_in_memory(how, options):
    options = dict(options)
    x, few = rows(4500, missing=options.pop("missing", 0)), rows(30, seed=1)
    for sides in ((x,), (few, x), (x, few)):
        for search, more in ((fb.knn, {"k": 4}), (fb.within, {"min_similarity": 0.55})):
            expected = search(*sides, **more, **options)
            assert_same(search(*sides, **more, **options, **how), expected)


def test_wide_sparse_rows_that_the_engine_reorders():
    random = np.random.default_rng(0)
    words = np.bitwise_and.reduce(random.integers(0, 2**63, (5, 36_000, 4), np.uint64))
    x = fb.BitMatrix.from_words(words, 256)
    expected = fb.within(x, min_similarity=0.45)
    assert len(expected) > 100
    assert_same(fb.within(x, min_similarity=0.45, memory="1GB"), expected)
    assert_same(fb.knn(x[:2500], x, 2, memory="1GB"), fb.knn(x[:2500], x, 2))


def test_k_above_a_slab_and_thresholds():
    x, few = rows(9000), rows(3, seed=1)
    assert_same(fb.knn(few, x, 8000, **TIGHT), fb.knn(few, x, 8000))
    assert_same(fb.knn(x, max_distance=0.4, **TIGHT), fb.knn(x, max_distance=0.4))


def test_baskets_and_mixed_tables():
    random = np.random.default_rng(0)
    baskets = fb.BitMatrix.from_sets(random.zipf(1.2, (3000, 12)).tolist())
    frame = pd.DataFrame(
        {"colour": random.choice(list("rgb"), 2500), "size": random.random(2500) * 7}
    )
    for x in (baskets, fb.Encoder().fit_transform(frame)):
        assert_same(fb.knn(x, k=3, **TIGHT), fb.knn(x, k=3))
        assert_array_equal(fb.cdist(x[:50], x, **TIGHT), fb.cdist(x[:50], x))


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.csv.gz", "p.parquet"])
def test_tables_hold_the_frame_and_do_not_depend_on_the_cut(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tables, "PIECE", 5000)
    x, out = rows(2500), tmp_path / name
    x.ids = np.array([f"row, {at}" for at in range(len(x))], "T")
    for search, options in ((fb.knn, {"k": 5}), (fb.within, {"max_distance": 0.4})):
        assert search(x, out=out, **options) == out
        first = out.read_bytes()
        if name.endswith("parquet"):
            found = pd.read_parquet(out)
            assert pl.read_parquet(out).to_dict(as_series=False) == found.to_dict("list")
        else:
            found = pd.read_csv(out, sep=",\t"["tsv" in name])
        pd.testing.assert_frame_equal(found, search(x, **options).to_frame(), check_dtype=False)
        assert search(x, out=out, n_jobs=1, **options, **TIGHT).read_bytes() == first


def test_matrix_as_a_table(tmp_path):
    x = rows(600)
    square = fb.cdist(x, out=tmp_path / "d.csv.gz", **TIGHT)
    found = pd.read_csv(square, index_col="id")
    np.testing.assert_allclose(found, fb.cdist(x), rtol=1e-14)
    assert square.read_bytes() == fb.cdist(x, out=tmp_path / "e.csv.gz").read_bytes()
    long = pd.read_parquet(fb.pdist(x, out=tmp_path / "d.parquet"))
    assert_array_equal(long[["query", "match"]].T, np.triu_indices(600, 1))
    assert_array_equal(long["distance"], fb.pdist(x))


@pytest.mark.parametrize("n", [0, 1, 2])
def test_next_to_no_rows(tmp_path, n):
    x = fb.pack(np.eye(n, 5, dtype=bool))
    assert_array_equal(fb.pdist(x, out=tmp_path / "d.npy"), fb.pdist(x))
    assert_array_equal(fb.cdist(x, out=tmp_path / "d.npy"), fb.cdist(x))
    assert len(pd.read_parquet(fb.pdist(x, out=tmp_path / "d.parquet"))) == n // 2
    assert len(fb.cdist(x, out=tmp_path / "d.csv").read_text().splitlines()) == n + 1
    empty = pd.read_parquet(fb.within(x, max_distance=0.1, out=tmp_path / "p.parquet"))
    assert list(empty.dtypes) == ["int64", "int64", "float64", "float64"] and not len(empty)
    text = gzip.decompress(fb.within(x, max_distance=0, out=tmp_path / "p.csv.gz").read_bytes())
    assert text == b"query,match,distance,similarity\n"


def test_one_crowded_bucket_comes_out_in_bounded_ranges(tmp_path):
    places = np.random.default_rng(0).permutation(50_000)
    with open(tmp_path / "buckets", "w+b") as file:
        buckets = Buckets(lambda: file, 10**9, 1, 10**6)
        for part in np.split(places, 25):
            records = np.zeros(len(part), RECORD)
            records["place"] = part
            buckets.add(records)
        buckets.close(False)
        ranges = [np.sort(records["place"]) for records in buckets.ranges(123)]
    assert max(map(len, ranges)) <= 4096
    assert_array_equal(np.concatenate(ranges), np.arange(123, 50_000))


def test_an_input_is_never_the_output(tmp_path):
    np.save(path := tmp_path / "x.npy", np.eye(8, dtype=bool))
    (link := tmp_path / "link.npy").symlink_to(path)
    with pytest.raises(ValueError, match="also an input"):
        fb.cdist(np.load(path, mmap_mode="r")[2:], out=link)
    assert_array_equal(np.load(path), np.eye(8))


@pytest.mark.parametrize("name", ["x.npy", "x.csv", "x.fastbin"])
@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_loaded_file_is_never_the_output(tmp_path, monkeypatch, name, link):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.eye(2, dtype=bool))
    fb.load("x.npy").save("x.fastbin")
    (tmp_path / "x.csv").write_text("id,a,b\np,1,0\nq,0,1\n")
    x, before = fb.load(name), (tmp_path / name).read_bytes()
    monkeypatch.chdir(tmp_path.parent)
    getattr(tmp_path / "link.csv", link)(tmp_path / name)
    for out in (tmp_path / name, tmp_path / "link.csv"):
        for call in (partial(fb.cdist, x.T), partial(fb.knn, x[:1], x[1:], k=1)):
            with pytest.raises(ValueError, match="also an input"):
                call(out=out)
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(("megabytes", "threads"), [(32, 2), (100, 1), (100, 4), (400, 16)])
def test_full_slabs_leave_room_for_the_threads(megabytes, threads):
    problem = pose(fb.BitMatrix.from_words(np.zeros((4_000_000, 1), np.uint64), 40))
    work = MatrixWork(problem[2:], True, len(problem.y), "distance", np.dtype("f8"))
    cut = cut_for(problem, work, megabytes * 10**6, threads, threads)
    assert cut.y_rows < len(problem.y) and cut.seats(megabytes * 10**6) >= threads


def test_releasing_keeps_a_private_maps_changes(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(5000))
    private = np.load(tmp_path / "x.npy", mmap_mode="c")
    private += 1
    release(private)
    assert private.sum() == 5000


def test_a_result_too_large_for_the_disk_is_refused_at_once(tmp_path):
    x = fb.BitMatrix.from_words(np.zeros((20_000_000, 1), np.uint64), 1)
    with pytest.raises(fb.errors.TooLargeError, match="needs at least 3.2 PB"):
        fb.cdist(x, out=tmp_path / "d.npy")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "d.txt"}, "end its name in"),
        ({"out": "nowhere/d.csv"}, "does not exist"),
        ({"memory": "lots"}, "write as in 2GB"),
        ({"memory": 2}, "under 1 MB"),
        ({"client": "localhost"}, "distributed.Client"),
    ],
)
def test_bad_options(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    for call in (fb.cdist, fb.knn):
        with pytest.raises((ValueError, TypeError, OSError), match=message):
            call(rows(20), **options)
    assert not list(tmp_path.iterdir())


def test_sizes():
    sizes = ["2GB", "2g", "1.5 GiB", "500MB", 3e9, 10**7]
    assert [*map(parse_size, sizes)] == [2e9, 2e9, 1.5 * 2**30, 5e8, 3e9, 1e7]
