"""Top-k and threshold search, and its hard cases."""

from functools import partial

import numpy as np

import fastbin as fb
from bench import peers
from bench.data import as_bits, as_bools, baskets, random_rows, with_missing
from bench.molecules import fingerprints
from bench.registry import Match, case

MILLION = 1_000_000
equal = np.testing.assert_array_equal


def check_by_matrix(found, x, y, same=False, **options):
    """A random sample of the rows' neighbours, against sorting their rows of the matrix."""
    rows = np.random.default_rng(1).choice(len(x), min(len(x), 40), replace=False)
    matrix = fb.cdist(x[rows], y, **options)
    if same:
        matrix[np.arange(len(rows)), rows] = np.nan
    equal(found.indices[rows], matrix.argsort(axis=1, kind="stable")[:, : found.indices.shape[1]])


def join(n, threshold, sample, expected=None):
    rows = fingerprints(n)
    peer, chosen = peers.FPSim2(rows), np.arange(0, n, n // sample)

    def check(pairs, hits):
        degrees = np.bincount(np.append(pairs.i, pairs.j), minlength=n)
        equal(degrees[chosen] + 1, [len(found) for found in hits])
        assert expected in (None, len(pairs))

    return Match(
        lambda: fb.within(as_bits(rows), min_similarity=threshold),
        {"FPSim2": lambda: peer.each(rows[chosen], threshold - 1e-6)},
        check,
        peer_scale=n / len(chosen) / 2,  # A self-join needs only half of each query's work.
        pairs=n * (n - 1) / 2,
    )


search = partial(case, "Search")
search("all pairs at Jaccard ≥ 0.7, 1,000,000 molecules", at_least=400, max_memory=1.7e9)(
    partial(join, MILLION, 0.7, 200, 1_694_657)
)
search("all pairs at Jaccard ≥ 0.7, 100,000 molecules", quick=True, covers=("within",))(
    partial(join, 100_000, 0.7, 200)
)


def indexed_top_ten(bits):
    rows = fingerprints(MILLION)[::9][:104_000] if bits is None else random_rows(104_000, bits)
    asked = np.arange(104_000) % 26 == 0
    x, y, metric = rows[asked], rows[~asked], "hamming" if bits else "jaccard"
    index, peer = fb.Index(as_bits(y), metric), peers.faiss_index(y)
    sample = 4000 if bits in (64, 256) else 400

    def check(found, theirs):
        check_by_matrix(found, as_bits(x), as_bits(y), metric=metric)
        if bits:
            equal(found.distances[:sample] * bits, theirs[0])

    rivals = {"FAISS": lambda: peer.search(x[:sample], 10)}
    return Match(lambda: index.knn(as_bits(x)), rivals, check, 4000 / sample, 4e8)


for title, bits, ratio in (
    ("molecules", None, 70),
    ("random 2,048 bits", 2048, 7),
    ("random 256 bits", 256, 3.5),
    ("random 64 bits", 64, 3.5),
):
    search(
        f"top-10 of 4,000 in 100,000 indexed, {title}",
        at_least=ratio,
        quick=True,
        covers=("Index",),
    )(partial(indexed_top_ten, bits))


@search("top-10 of one query in 1,000,000 indexed molecules, 50 in turn", at_least=15)
def one_query():
    rows = fingerprints(MILLION)
    asked = np.arange(MILLION) % 20_000 == 7
    index, peer = fb.Index(as_bits(rows[~asked])), peers.FPSim2(rows[~asked])
    queries = rows[asked]
    return Match(
        lambda: [index.knn(as_bits(query)).similarities[0] for query in queries],
        {"FPSim2": lambda: [peer.one(query, 10) for query in queries]},
        partial(np.testing.assert_allclose, atol=1e-6),
        pairs=50 * MILLION,
    )


def basket_top_ten(n, sample):
    from sparse_dot_topn import sp_matmul_topn

    X = baskets(n)
    columns, chosen = X.T.tocsr(), X[:: n // sample]
    assert fb.pack(X).nbytes < 3000 * n
    return Match(
        lambda: fb.knn(X),
        {
            "sparse_dot_topn (a only)": lambda: sp_matmul_topn(
                chosen, columns, 11, n_threads=peers.THREADS
            )
        },
        lambda found, _: check_by_matrix(found, fb.pack(X), X, same=True),
        n / chosen.shape[0],
        n * n,
    )


search("top-10 of 100,000 baskets among themselves", at_least=5, max_memory=300e6, covers=("knn",))(
    partial(basket_top_ten, 100_000, 2000)
)
hard = partial(case, "Search, hard cases")
hard("top-10 of 1,000,000 baskets among themselves", max_memory=1.8e9)(
    partial(basket_top_ten, MILLION, 200)
)


def beside_faiss(x, y, k, sample, n_columns=None, prepare=as_bits):
    """With y=None, a self-join. FAISS ranks by Hamming and knows no missing values."""
    same, y = y is None, x if y is None else y
    left = prepare(x, n_columns=n_columns)
    right = left if same else prepare(y, n_columns=n_columns)
    return Match(
        lambda: fb.knn(left, None if same else right, k),
        {"FAISS": lambda: peers.faiss_index(y).search(x[:sample], k + same)},
        lambda found, _: check_by_matrix(found, left, right, same),
        len(x) / min(sample, len(x)),
        len(x) * len(y),
    )


for title, make in {
    "top-10 of every one of 1,000,000 molecules": lambda: beside_faiss(
        fingerprints(MILLION), None, 10, 256
    ),
    "top-1,000 of every one of 100,000 molecules": lambda: beside_faiss(
        fingerprints(100_000), None, 1000, 1000
    ),
    "top-10 of 1,000,000 rows of 12 columns": lambda: beside_faiss(
        random_rows(MILLION, 12, 0.3), None, 10, 256, 12
    ),
    "top-10 of 5 molecules in 1,000,000, no index": lambda: beside_faiss(
        fingerprints(5), fingerprints(MILLION), 10, 5
    ),
    "top-3 of 1,000,000 molecules in 20": lambda: beside_faiss(
        fingerprints(MILLION), fingerprints(20), 3, MILLION
    ),
    "top-10 of 4,000 in 100,000 molecules, 5% missing": lambda: beside_faiss(
        fingerprints(100_000)[::25].copy(), fingerprints(100_000), 10, 400, prepare=with_missing
    ),
}.items():
    hard(title)(make)
hard("all pairs at Jaccard ≥ 0.3, 100,000 molecules")(partial(join, 100_000, 0.3, 200))


def streamed(work, check):
    rows = fingerprints(100_000)
    peer = peers.FPSim2(rows)
    rivals = {"FPSim2": lambda: [len(hits) - 1 for hits in peer.each(rows[::500], 0.3 - 1e-6)]}
    return Match(lambda: work(as_bits(rows)), rivals, check, 250, 5e9)


hard("`count_within` at 0.3, 100,000 molecules", max_memory=200e6, covers=("count_within",))(
    partial(streamed, partial(fb.count_within, min_similarity=0.3), lambda a, b: equal(a[::500], b))
)
hard("`iter_within` at 0.3, 100,000 molecules", max_memory=200e6, covers=("iter_within",))(
    partial(
        streamed,
        lambda bits: sum(
            np.bincount(side[side % 500 == 0] // 500, minlength=200)
            for pairs in fb.iter_within(bits, min_similarity=0.3)
            for side in (pairs.i, pairs.j)
        ),
        equal,
    )
)


@search("`histogram` of 8,000 × 8,000 molecules", covers=("histogram",))
def spread():
    x, y = fingerprints(16_000).reshape(2, 8000, -1)
    out = np.ones((8000, 8000), np.float32)
    edges = np.linspace(0, 1, 65)  # Exact in float32, so both sides cut at the same places.
    rival = lambda: np.histogram(peers.numkong_jaccard(x, y, out), 64, (0, 1))  # noqa: E731
    return Match(
        lambda: fb.histogram(as_bits(x), as_bits(y), bins=edges),
        {"NumKong and NumPy": rival},
        lambda ours, theirs: equal(ours[0], theirs[0]),
        pairs=64e6,
    )


@search("`NeighborsTransformer`, 5,000 molecules", covers=("NeighborsTransformer",))
def graph():
    from sklearn.neighbors import KNeighborsTransformer

    X = as_bools(fingerprints(5000))
    peer = KNeighborsTransformer(metric="jaccard", n_jobs=-1)
    return Match(
        lambda: fb.NeighborsTransformer().fit_transform(X),
        {"scikit-learn": lambda: peer.fit(X).transform(X[:100])},
        lambda ours, theirs: np.testing.assert_allclose(ours.data[:600], theirs.data),
        peer_scale=50,
    )
