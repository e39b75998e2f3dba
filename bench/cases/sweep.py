"""Shapes that nothing was tuned on, each as a matrix and as a top-10 search. And your own file."""

import os
from functools import partial

import numpy as np

import fastbin as fb
from bench import peers
from bench.data import as_bits, as_bools, baskets, random_rows, with_missing
from bench.molecules import fingerprints
from bench.registry import Match, case


def with_product(rivals, x, y, out):
    if x.size + y.size < 1 << 23:  # Unpacked, it would take 32 times as much.
        rivals["BLAS product (a only)"] = peers.blas_product(x, y, out)
    return rivals


def same_values(ours, theirs):
    step = 1 + len(ours) // 50
    np.testing.assert_allclose(ours[::step], theirs[::step], atol=1e-6)


def matrix(x, y, width, threads=None, dtype=np.float32, prepare=as_bits):
    out, theirs = np.ones((len(x), len(y)), dtype), np.ones((len(x), len(y)), np.float32)
    rivals = {"NumKong": lambda: peers.numkong_jaccard(x, y, theirs, threads or peers.THREADS)}
    left, right = prepare(x, n_columns=width), prepare(y, n_columns=width)
    floor = partial(peers.only_writing, out)
    if out.nbytes < x.nbytes + y.nbytes:
        floor = partial(peers.only_reading, max(left.words, right.words, key=len))
    return Match(
        lambda: fb.cdist(left, right, out=out, n_jobs=threads),
        rivals if threads else with_product(rivals, x, y, theirs),
        same_values if prepare is as_bits else None,
        pairs=out.size,
        floor=None if threads or max(out.nbytes, x.nbytes, y.nbytes) < 1 << 26 else floor,
    )


def top_ten(x, y, width, threads=None):
    """Hamming, as FAISS has no other. Both sides start from packed rows, with no index."""
    k, sample = min(10, len(y)), max(64, int(3e9 / max(y.shape[1], 32) / len(y)))
    index = partial(peers.faiss_index, y, threads or peers.THREADS)
    return Match(
        lambda: fb.knn(as_bits(x, width), as_bits(y, width), k, "hamming", n_jobs=threads),
        {"FAISS": lambda: index().search(x[:sample], k)},
        lambda ours, theirs: np.testing.assert_allclose(ours.distances[:sample] * width, theirs[0]),
        len(x) / min(sample, len(x)),
        len(x) * len(y),
    )


def random(width, density=0.3):
    return lambda n: (random_rows(n, width, density), width)


def repeated(n):
    return fingerprints(300)[np.random.default_rng(0).integers(300, size=n)], 2048


def sweep(title, rows, square=None, search=None, quick=False, **options):
    """`square` and `search` are the numbers of rows on the two sides, for each kind of work."""

    def make(work, n, m):
        packed, width = rows(n + m)
        return work(packed[:n], packed[n:], width, **options)

    for work, name, shape in ((matrix, "Jaccard `cdist`", square), (top_ten, "top-10", search)):
        if shape:
            at_least = 2 if max(shape) >= 100 else 0
            heading = f"{shape[0]:,} × {shape[1]:,} rows, {title}"
            case(f"Sweep: {name}", heading, at_least=at_least, quick=quick)(
                partial(make, work, *shape)
            )


for n in (3, 100, 1000, 10_000):
    sweep("881 columns", random(881), (n, n), (n, n), quick=n == 1000)
sweep("166 columns", random(166), search=(100_000, 100_000))
sweep("166 columns", random(166), search=(10_000, 1_000_000))
for width, n in ((6, 7000), (40, 7000), (166, 7000), (1021, 5000), (4096, 3000), (18_000, 1500)):
    sweep(f"{width:,} columns", random(width), (n, n), (n // 2, 8 * n), quick=width == 166)
sweep("200,000 columns", random(200_000), (500, 500), (300, 1500))
for density in (0.001, 0.02, 0.1, 0.7, 0.99):
    sweep(f"4,096 columns, {density:.1%} ones", random(4096, density), (3000, 3000), (1000, 30_000))
skewed = random(1021, np.minimum(0.95, 8 / np.arange(1, 1022)))
sweep("1,021 skewed columns", skewed, (5000, 5000), (3000, 60_000))
sweep("300 distinct molecules", repeated, (5000, 5000), (5000, 100_000))
sweep("MACCS keys", lambda n: (fingerprints(n, "maccs"), 167), (7000, 7000), (4000, 16_000), True)
sweep(
    "RDKit path fingerprints",
    lambda n: (fingerprints(n, "path"), 2048),
    (5000, 5000),
    (3000, 17_000),
)
for shape in ((1, 999_999), (999_999, 1), (30, 300_000), (300_000, 30)):
    sweep("molecules", lambda n: (fingerprints(n), 2048), shape, shape)
for width in (64, 256, 881):
    for shape in ((400, 400), (1600, 1600), (100, 3000), (3000, 100), (16, 200_000)):
        sweep(f"{width} columns", random(width), shape, shape)
sweep("64 columns", random(64, 0.5), (1, 1_000_000), (1, 1_000_000))
sweep("881 columns, float64", random(881), (5000, 5000), dtype=np.float64)
sweep("881 columns, 1 thread", random(881), (3000, 3000), (1000, 40_000), threads=1)
sweep("166 columns, 5% missing", random(166), (5000, 5000), prepare=with_missing)


def from_bools(wrap):
    """From the user's object to distances. The peer gets its rows through `np.packbits`."""
    X = wrap(as_bools(random_rows(3000, 881, 0.3), 881))
    out, theirs = np.ones((2, 3000, 3000), np.float32)

    def rival():
        packed = np.ascontiguousarray(np.packbits(np.asarray(X) != 0, axis=1))
        return peers.numkong_jaccard(packed, packed, theirs)

    return Match(lambda: fb.cdist(X, out=out), {"NumKong": rival}, same_values, pairs=out.size)


def as_frame(X, dtype):
    import pandas as pd

    return pd.DataFrame(X.astype(dtype))


for title, wrap in {
    "bool array": np.asarray,
    "float64 array": lambda X: X.astype(float),
    "column-major array": np.asfortranarray,
    "bool frame": partial(as_frame, dtype=bool),
    "int64 frame": partial(as_frame, dtype=int),
}.items():
    case("Sweep: Jaccard `cdist`", f"3,000² rows, 881 columns, from a {title}")(
        partial(from_bools, wrap)
    )


def sparse_matrix(n_items, size, exponent):
    X = baskets(5000, n_items, size, exponent)
    out, theirs = np.ones((2, 5000, 5000), np.float32)
    sizes = X.getnnz(axis=1)

    def check(ours, a):
        same_values(ours, 1 - a / (sizes[:, None] + sizes - a))

    rivals = {"SciPy sparse product (a only)": lambda: (X @ X.T).toarray(out=theirs)}
    floor = partial(peers.only_writing, out)
    return Match(lambda: fb.cdist(X, out=out), rivals, check, pairs=out.size, floor=floor)


def sparse_top_ten(n_items, size, exponent, n=3000, m=30_000, indexed=False):
    from sparse_dot_topn import sp_matmul_topn

    Y = baskets(m, n_items, size, exponent)
    X, overlap = Y[:n], fb.measure("russellrao")

    def check(ours, theirs):
        best = theirs.max(axis=1).toarray().ravel()
        np.testing.assert_allclose(ours.similarities[:, 0] * n_items, best)

    def rival():
        return sp_matmul_topn(X, turned if indexed else Y.T.tocsr(), 10, n_threads=peers.THREADS)

    ours = partial(fb.knn, X, Y, metric=overlap)
    if indexed:
        ours, turned = partial(fb.Index(Y, overlap).knn, X), Y.T.tocsr()
    return Match(ours, {"sparse_dot_topn": rival}, check, pairs=n * m)


for title, shape in {
    "18,000 columns, 2% ones": (18_000, 360, 0.5),
    "200,000 columns, 0.1% ones, even": (200_000, 200, 0),
    "200,000 columns, 0.1% ones, Zipf": (200_000, 200, 1),
}.items():
    case("Sweep: Jaccard `cdist`", f"5,000² sparse rows, {title}")(partial(sparse_matrix, *shape))
    case("Sweep: top-10", f"3,000 × 30,000 sparse rows, {title}")(partial(sparse_top_ten, *shape))
for title, shape in {
    "3,000 × 100,000 sparse rows, 20 of 18,000 columns, even": (18_000, 20, 0, 3000, 100_000),
    "3,000 × 100,000 sparse rows, 20 of 200,000 columns, even": (200_000, 20, 0, 3000, 100_000),
    "1 × 300,000 indexed baskets, 20 of 50,000 items, Zipf": (50_000, 20, 1, 1, 300_000, True),
}.items():
    case("Sweep: top-10", title)(partial(sparse_top_ten, *shape))


def your_file(work, n, m):
    """The peers know only plain bits, so they and fastbin get the file's set bits."""
    bits = fb.load(os.environ["FASTBIN_BENCH_DATA"])
    most = max(1, (1 << 28) // max(bits.n_bits // 8, 1))
    x, y = (np.ascontiguousarray(bits[: min(size, most)].words).view(np.uint8) for size in (n, m))
    return work(x, y, bits.n_bits)


if os.environ.get("FASTBIN_BENCH_DATA"):
    case("Your file", "Jaccard `cdist`, up to 8,000² rows")(partial(your_file, matrix, 8000, 8000))
    case("Your file", "top-10, up to 4,000 in 1,000,000")(partial(your_file, top_ten, 4000, 10**6))
