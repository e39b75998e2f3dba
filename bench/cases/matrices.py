"""Pairwise matrices: the kernels, the coefficients, missing values, weights and start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import fastbin as fb
from bench import peers
from bench.data import as_bits, as_bools, random_rows, with_missing
from bench.molecules import fingerprints
from bench.registry import Match, case
from fastbin.measures import catalogue

N = 8000
close = partial(np.testing.assert_allclose, atol=1e-6)
exact = partial(np.testing.assert_allclose, atol=1e-12, rtol=0)


def same_sample(ours, theirs):
    close(ours[::37], theirs[::37])


def two_sides(bits):
    rows = fingerprints(2 * N) if bits is None else random_rows(2 * N, bits)
    return rows[:N], rows[N:]


def headline(bits):
    x, y = two_sides(bits)
    out, theirs = np.ones((2, N, N), np.float32)
    rivals = {"NumKong": lambda: peers.numkong_jaccard(x, y, theirs)}
    if bits == 64:
        rivals["BLAS product"] = peers.blas_product(x, y, theirs)
    return Match(
        lambda: fb.cdist(as_bits(x), as_bits(y), out=out),
        rivals,
        same_sample,
        pairs=N * N,
        floor=partial(peers.only_writing, out),
    )


for title, bits, ratio in (
    ("molecules", None, 12),
    ("random 2,048 bits", 2048, 3),
    ("random 256 bits", 256, 2.5),
    ("random 64 bits", 64, 2),
):
    case(
        "Matrices",
        f"float32 Jaccard `cdist`, 8,000², {title}",
        at_least=ratio,
        quick=True,
        max_memory=64e6 + 4 * N * (bits or 2048) / 8,
        covers=("cdist", "BitMatrix"),
    )(partial(headline, bits))


def against_scipy(X, sample=None, **options):
    from scipy.spatial import distance

    n = len(X)
    part = X[: sample or n]
    scale = n * (n - 1) / (len(part) * (len(part) - 1))
    return Match(
        lambda: fb.pdist(X, **options),
        {"SciPy": lambda: distance.pdist(part, "jaccard", **options)},
        lambda ours, theirs: exact(ours[: len(part) - 1], theirs[: len(part) - 1]),
        peer_scale=scale,
        pairs=n * (n - 1) / 2,
    )


case(
    "Matrices",
    "`pdist`, 4,000 molecules as bools",
    at_least=1000,
    quick=True,
    covers=("pdist", "pack"),
)(lambda: against_scipy(as_bools(fingerprints(4000)), 500))
case("Matrices", "`pdist`, 100 × 64 bools", quick=True)(
    lambda: against_scipy(as_bools(random_rows(100, 64)))
)
case("Matrices", "`pdist`, 3 × 6 bools", at_least=0, quick=True)(
    lambda: against_scipy(as_bools(random_rows(3, 6), 6))
)


def all_weights(rows):
    X = as_bools(rows())
    return against_scipy(X, 400, w=np.random.default_rng(0).random(X.shape[1]))


for title, rows in (
    ("molecules", lambda: fingerprints(3000)),
    ("random 2,048 bits", lambda: random_rows(3000, 2048)),
    ("random 64 bits", lambda: random_rows(3000, 64)),
):
    case("Matrices", f"`pdist`, all-different weights, 3,000 rows, {title}", at_least=20)(
        partial(all_weights, rows)
    )


@case("Matrices", "`contingency`, 3,000 molecules", covers=("contingency",))
def counts():
    x = fingerprints(3000)
    product = peers.blas_product(x, x.copy(), np.ones((3000, 3000), np.float32))
    check = lambda ours, theirs: np.testing.assert_array_equal(ours[0], theirs)  # noqa: E731
    return Match(lambda: fb.contingency(as_bits(x)), {"BLAS product (a only)": product}, check)


@case("Matrices", "`paired`, 500,000 pairs of molecules", covers=("paired",))
def listed_pairs():
    x, y = fingerprints(1_000_000).reshape(2, -1, 256)

    def by_numpy():
        u, v = x.view(np.uint64), y.view(np.uint64)
        return np.bitwise_count(u ^ v).sum(axis=1) / np.bitwise_count(u | v).sum(axis=1)

    return Match(lambda: fb.paired(as_bits(x), as_bits(y)), {"NumPy popcounts": by_numpy}, exact)


def beside_jaccard(work):
    x, y = two_sides(None)
    out, left, right = np.ones((N, N), np.float32), as_bits(x), as_bits(y)
    return Match(work(x, y, out), {"our Jaccard": lambda: fb.cdist(left, right, out=out)}, None)


def variant(title, slower, work, **options):
    section = "Matrices beside our own Jaccard `cdist` (8,000² molecules, float32)"
    case(section, title, at_least=1 / slower, **options)(partial(beside_jaccard, work))


def call(function, prepare=as_bits, **options):
    return lambda x, y, out: partial(function, prepare(x), prepare(y), out=out, **options)


variant(
    "`pdist`",
    0.65,
    lambda x, y, out: partial(fb.pdist, as_bits(x), out=out.reshape(-1)[: N * (N - 1) // 2]),
    quick=True,
)
variant("5% missing", 4, call(fb.cdist, with_missing), quick=True)
variant("5% missing, matching", 4, call(fb.cdist, with_missing, metric="matching"))
variant("weights 1, 2, 3", 4, call(fb.cdist, w=np.resize([1, 2, 3], 2048)), quick=True)
variant("weights 0.3, 1.1, 2.7", 4, call(fb.cdist, w=np.resize([0.3, 1.1, 2.7], 2048)))
variant(
    "a user's function",
    2,
    lambda *data: call(fb.similarity, metric=fb.measure(lambda a, b, c, d: a / (a + 3 * (b + c))))(
        *data
    ),
    covers=("measure", "similarity"),
)
for entry in catalogue():
    if entry.gap is None and entry.name not in ("jaccard", "gower"):
        slower = 10 if "ln" in entry.formula else 4 if "√" in entry.formula else 2
        variant(entry.name, slower, call(fb.similarity, metric=entry.name))


def first_result(rows, limit, cold):
    script = f"import fastbin, numpy; fastbin.pdist(numpy.eye({rows}, 256, dtype=bool))"

    def start():
        with tempfile.TemporaryDirectory() as folder:
            settings = {"FASTBIN_CACHE_DIR": folder} if cold else {}
            subprocess.run([sys.executable, "-c", script], env=os.environ | settings, check=True)

    return Match(start, {"the time allowed": limit}, None)


for title, limit_seconds in (("warm", 1.5), ("cold", 10.0)):
    case("Start-up", f"first `pdist` of 4,000 rows in a new process, {title} cache", at_least=1)(
        partial(first_result, 4000, limit_seconds, title == "cold")
    )
