import naive
import numpy as np
import pytest
import scipy.sparse
from naive import rows
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance

import fastbin as fb
from fastbin.engine import matrix, plan, wide
from fastbin.engine.plan import Plan
from fastbin.errors import TooLargeError
from fastbin.kernels import lists

PATIENTS = rows("101000", "101010", "110000")
KINDS = ["asymmetric", "symmetric", "nominal", "ordinal", "numeric"]


@pytest.fixture(params=["rows", "columns"])
def kernel(request, monkeypatch):
    """Force one kernel, with lists so short that tiles are split."""
    monkeypatch.setattr(Plan, "prefers_columns", lambda *_: request.param == "columns")
    monkeypatch.setattr(lists, "ENTRIES", 1 << 12)


def upper(square):
    return square[np.triu_indices(len(square), 1)]


def test_textbook_values():
    assert fb.pdist(PATIENTS).tolist() == [1 / 3, 2 / 3, 3 / 4]
    x, y = rows("1000000000", "0000001001")
    assert [cells.item() for cells in fb.contingency(x, y)] == [0, 1, 2, 7]
    assert fb.similarity(x, y, "matching").item() == 0.7
    assert fb.cdist(x, y, "matching").item() == 0.3
    assert fb.similarity(x, y).item() == 0


@pytest.mark.parametrize(
    ("x", "y", "options", "expected"),
    [
        *[
            ("000", "000", {"metric": name}, 0)
            for name in ("jaccard", "dice", "sokalsneath", "cosine")
        ],
        ("11", "11", {"metric": "yule"}, 0),
        ("000", "110", {"metric": "yule"}, 0),
        ("000", "110", {"metric": "tversky:alpha=1,beta=0"}, 1),
        ("10", "01", {"metric": "phi"}, 2),
        ("1?0", "100", {}, 0),
        ("1?10", "110?", {}, 0.5),
        ("1?0", "101", {"metric": "matching"}, 0.5),
        ("110", "101", {"w": [1, 2, 3]}, 5 / 6),
        ("110", "101", {"w": [1, 2, 3], "metric": "dice"}, 5 / 7),
        ("11", "10", {}, 0.5),
        ("000", "000", {"metric": fb.measure("jaccard", undefined=0.0)}, 1),
        ("1?", "?1", {}, np.nan),
        ("11?", "1?1", {"min_shared": 2}, np.nan),
        ("11", "10", {"min_shared": 3}, np.nan),
        ("1?", "11", {"w": [0, 1]}, np.nan),
    ],
)
def test_pitfalls(x, y, options, expected):
    assert_array_equal(fb.cdist(rows(x), rows(y), **options), [[expected]])
    assert_array_equal(fb.paired(rows(x), rows(y), **options), [expected])


def test_padding_is_not_counted():
    cells = fb.contingency(np.zeros(65), np.arange(65) == 64)
    assert [part.item() for part in cells] == [0, 0, 1, 64]
    assert cells[0].dtype == np.int64


@pytest.mark.parametrize(
    "width", [1, 63, 64, 65, 129, 255, 256, 257, 511, 512, 513, 65535, 65536, 65537]
)
def test_counts_at_every_width(kernel, width):
    random = np.random.default_rng(width)
    for missing in (0, 0.1):
        X, Y = naive.sample(random, 9, width, 0.5, missing), naive.sample(random, 14, width, 0.5)
        assert_array_equal(fb.contingency(X, Y), naive.contingency(X, Y))
        assert_array_equal(fb.contingency(Y, X), naive.contingency(Y, X))


@pytest.mark.parametrize("seed", range(8))
def test_bands_and_lookups_equal_plain_counting(kernel, monkeypatch, seed):
    random = np.random.default_rng(seed)
    X = naive.sample(random, 530, 700 if seed % 4 == 0 else 150, 0.5, 0.1 * (seed % 2))
    w = random.random(X.shape[1]) if seed % 4 > 1 else None
    if seed > 4:
        X = naive.encode(X, np.resize(KINDS, 150), [1] * 150)
    expected = np.vstack([fb.cdist(X[at : at + 1], X, w=w) for at in range(0, 530, 23)])
    monkeypatch.setattr(plan, "_WIDE", 0)
    monkeypatch.setattr(wide, "BAND", 6 if seed % 4 == 0 else 2)
    square = fb.cdist(X, w=w)
    assert_array_equal(square[::23], expected)
    assert_array_equal(fb.pdist(X, w=w), upper(square))


def test_a_band_whose_columns_all_weigh_nothing(kernel, monkeypatch):
    monkeypatch.setattr(plan, "_WIDE", 0)
    monkeypatch.setattr(wide, "BAND", 1)
    X, w = naive.sample(np.random.default_rng(0), 9, 192, 0.5), np.repeat([1, 0, 1], 64)
    assert_array_equal(fb.cdist(X, w=w), naive.matrix(X, X, "jaccard", w=w))


@pytest.mark.parametrize("n_rows", [1, 2, 511, 512, 513, 1025])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_tile_edges(kernel, monkeypatch, n_rows, n_jobs):
    monkeypatch.setattr(matrix, "SHORTEST_TASK", 1e4)
    monkeypatch.setattr(matrix, "_STREAM_FROM", 0)
    X = naive.sample(np.random.default_rng(n_rows), n_rows, 70).astype(bool)
    expected = distance.cdist(X, X, "jaccard")
    assert_array_equal(fb.cdist(X, n_jobs=n_jobs), expected)
    assert_array_equal(fb.pdist(X, n_jobs=n_jobs), upper(expected))
    assert_array_equal(fb.pdist(X, dtype="f4", n_jobs=n_jobs), upper(expected).astype("f4"))
    assert_array_equal(fb.cdist(X, X[:3], n_jobs=n_jobs), expected[:, :3])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rows_that_repeat_are_scored_once(kernel, monkeypatch, dtype):
    monkeypatch.setattr(matrix, "_STREAM_FROM", 0)
    X = np.random.default_rng(0).random((2100, 6)) < 0.3
    expected = distance.cdist(X[:700], X, "jaccard").astype(dtype)
    assert_array_equal(fb.cdist(X[:700], X, dtype=dtype), expected)
    assert_array_equal(fb.cdist(X[:700], X, out=np.empty((2100, 700), dtype).T), expected)
    assert_array_equal(fb.contingency(X[:300], X[:200]), naive.contingency(X[:300], X[:200]))


@pytest.mark.parametrize("seed", range(24))
def test_missing_values_and_weights(kernel, seed):
    random = np.random.default_rng(seed)
    width = int(random.choice([3, 40, 130]))
    X, Y = (naive.sample(random, n, width, 0.3, random.choice([0, 0.05, 0.6])) for n in (12, 30))
    w = [None, random.integers(0, 4, width) + (np.arange(width) == 0), random.random(width)][
        seed % 3
    ]
    options = {"w": w, "min_shared": int(random.choice([1, 2, width // 3]))}
    for name in ("jaccard", "hamming"):
        ours, expected = fb.cdist(X, Y, name, **options), naive.matrix(X, Y, name, **options)
        assert_allclose(ours, expected, rtol=0, atol=1e-14 if seed % 3 == 2 else 0)
        assert_array_equal(fb.paired(X, Y[:12], name, **options), np.diag(ours))
        assert_array_equal(fb.cdist(Y, X, name, **options), ours.T)
    assert_array_equal(fb.cdist(X, Y, "hamming", dtype="f4", **options), ours.astype("f4"))
    assert_allclose(fb.contingency(X, Y, w=w), naive.contingency(X, Y, w), atol=1e-12)


@pytest.mark.parametrize("missing", [0, 0.001])
def test_wide_sparse_rows_in_every_storage(kernel, missing):
    random = np.random.default_rng(0)
    X = naive.sample(random, 300, 9000, 0.002, missing)
    X[np.nansum(X, axis=1) > 1000] = 0
    listed, dense = fb.pack(scipy.sparse.csr_array(X)), naive.sample(random, 5, 9000)
    assert len(listed.rows.starts) and not len(fb.pack(dense).rows.starts)
    w = random.integers(1, 4, 9000)
    for left, right in ((listed[:20], listed), (dense, listed), (listed[:20], dense)):
        assert_array_equal(fb.contingency(left, right, w=w), naive.contingency(left, right, w))


@pytest.mark.parametrize("seed", range(12))
def test_gower_on_mixed_columns(kernel, seed):
    random = np.random.default_rng(seed)
    kinds = random.choice(KINDS[: 4 + seed % 2], int(random.choice([4, 40])))
    spans = [1 if kind.endswith("symmetric") else int(random.integers(2, 8)) for kind in kinds]
    X = random.integers(0, np.add(spans, 1), (50, len(kinds))) + random.random() * (
        kinds == "numeric"
    )
    X[random.random(X.shape) < random.choice([0, 0.3])] = np.nan
    w = [
        np.ones(len(kinds)),
        random.integers(0, 3, len(kinds)) + (np.arange(len(kinds)) == 0),
        random.random(len(kinds)),
    ][seed % 3]
    table, least = naive.encode(X, kinds, spans), int(random.choice([1, 3]))
    ours = fb.cdist(table[:20], table, "gower", w=w, min_shared=least)
    expected = naive.gower(X[:20], X, kinds, spans, w, least)
    assert_allclose(ours, expected, rtol=0, atol=1e-14)
    assert_array_equal(fb.cdist(table, table[:20], "gower", w=w, min_shared=least), ours.T)


def test_the_columns_choose_the_metric():
    X = np.array([[0, 0, 0], [0, 1, 1.0]])
    for kinds, expected in (("aaa", 1), ("sns", 2 / 3), ("ass", 1), ("sas", 2 / 3)):
        names = [next(kind for kind in KINDS if kind[0] == letter) for letter in kinds]
        assert fb.pdist(naive.encode(X, names, [1, 1, 1])).item() == expected
    with pytest.raises(ValueError, match="symmetric.*ignore.*present.*one_hot.*gower"):
        fb.pdist(naive.encode(X, KINDS[:3], [1, 1, 1]), "jaccard")
    with pytest.raises(ValueError, match="name a metric"):
        fb.pdist(naive.encode(X, ["numeric"] * 3, [1, 1, 1]))


def test_out_of_any_layout_is_filled_in_place(kernel, tmp_path):
    X = naive.sample(np.random.default_rng(0), 70, 20)
    expected, room = fb.cdist(X, X[:60]), np.full((140, 180), -1.0)
    mapped = np.lib.format.open_memmap(tmp_path / "d.npy", "w+", "f4", (70, 60))
    for out in (np.empty((60, 70)).T, np.empty((70, 60))[::-1, ::-1], room[::2, ::3], mapped):
        assert fb.cdist(X, X[:60], out=out) is out
        assert_array_equal(out, expected.astype(out.dtype))
    assert np.count_nonzero(room != -1) == 70 * 60
    assert_array_equal(fb.pdist(X, out=np.empty(70 * 69)[::2]), fb.pdist(X))


def test_a_wrong_out_is_refused_untouched():
    read_only = np.zeros((3, 3))
    read_only.flags.writeable = False
    overlapping = np.lib.stride_tricks.as_strided(np.zeros(9), (3, 3), (8, 8))
    misaligned = np.zeros(73, np.uint8)[1:].view("f8").reshape(3, 3)
    for out, message in (
        (np.zeros((3, 2)), "shape"),
        (np.zeros((3, 3), int), "float32 or float64"),
        (np.zeros((3, 3), ">f8"), "float32 or float64"),
        (read_only, "read-only"),
        (overlapping, "overlap"),
        (misaligned, "misaligned"),
    ):
        with pytest.raises(ValueError, match=message):
            fb.cdist(PATIENTS, out=out)
        assert not out.any()
    numbers = np.arange(9.0).reshape(3, 3)
    with pytest.raises(ValueError, match="shares memory"):
        fb.cdist(fb.BitMatrix.from_packed(numbers.view("u1"), bitorder="little"), out=numbers)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fb.cdist(np.zeros((1, 166)), np.zeros((1, 168))), "166 and 168"),
        (lambda: fb.cdist(PATIENTS, "dice"), "metric='dice'"),
        (lambda: fb.pdist(PATIENTS, w=[1, 2]), "6 columns"),
        (lambda: fb.pdist(PATIENTS, w=[1, 1, -1, 1, 1, 1]), "weight 2 is -1"),
        (lambda: fb.pdist(PATIENTS, w=[0] * 6), "every weight is 0"),
        (lambda: fb.pdist(PATIENTS, w=[1e-30, 1, 1, 1, 1, 1]), "too small"),
        (lambda: fb.pdist(PATIENTS, w={"fever": 2}), "fever"),
        (lambda: fb.pdist(PATIENTS, min_shared=0), "min_shared"),
        (lambda: fb.pdist(PATIENTS, n_jobs=0), "n_jobs"),
        (lambda: fb.pdist(PATIENTS, dtype=int), "float32 or float64"),
        (lambda: fb.paired(PATIENTS, PATIENTS[:2]), "3 and 2"),
        (lambda: fb.pdist([[np.inf, 2]], "euclidean"), "infinite"),
    ],
)
def test_bad_calls_say_why(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_too_large_fails_before_the_work():
    with pytest.raises(TooLargeError, match=r"16\.0 TB.*knn"):
        fb.pdist(np.zeros((2_000_001, 1), bool))


def test_empty_inputs():
    nothing = np.zeros((0, 6), bool)
    assert (
        fb.pdist(nothing).shape
        == fb.pdist(PATIENTS[:1]).shape
        == fb.paired(nothing, nothing).shape
        == (0,)
    )
    assert fb.cdist(nothing, PATIENTS).shape == (0, 3)
    assert np.isnan(fb.pdist(np.zeros((2, 0)))).all()


def test_condensed_places_past_32_bits():
    n, random = 70_000, np.random.default_rng(0)
    X = random.random((n, 8)) < 0.5
    plan, out = Plan(fb.engine.problem.pose(X)), np.empty(45)
    target = matrix.aim(plan, "distance", out)
    skipped = n * (n - 1) // 2 - len(out)  # Only the last ten rows are written.
    last = range(n - 10, n)
    matrix.write(plan, target._replace(origin=target.origin - 8 * skipped), last, last)
    assert_array_equal(out, distance.pdist(X[-10:], "jaccard"))


def test_pdist_of_46342_rows_writes_every_value():
    if fb.host.available_memory() < 6e9:
        pytest.skip("needs 6 GB of free memory")
    out = fb.pdist(np.arange(46_342)[:, None] >> np.arange(16) & 1, "hamming", dtype="f4")
    assert len(out) == 1_073_767_311
    assert out.min() == 1 / 16  # The rows are distinct, and a page never written would read 0.


def test_progress_is_reported():
    seen = []
    fb.pdist(np.eye(3000, 64, dtype=bool), progress=lambda done, total: seen.append((done, total)))
    assert seen == [(done, len(seen)) for done in range(1, len(seen) + 1)] != []
