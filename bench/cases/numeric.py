"""Numeric and mixed columns: discretisers, distances, LVQ and CLIQUE."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import fastbin as fb
from bench.registry import Match, case

SECTION = "Numeric columns"


def measurements(n_rows, n_columns):
    """Three overlapping classes. Every value is distinct, which gives the most first intervals."""
    random = np.random.default_rng(0)
    y = random.integers(3, size=n_rows)
    return random.normal(size=(n_rows, n_columns)) + y[:, None] * np.linspace(0, 2, n_columns), y


def planted(n_rows, n_columns):
    """Uniform noise, with clusters in three, four and five of the columns."""
    random = np.random.default_rng(0)
    X, y = random.random((n_rows, n_columns)), random.integers(5, size=n_rows)
    for label, columns in enumerate([range(3), range(3, 7), range(7, 12)]):
        for column in columns:
            low = random.integers(1, 9) / 10 + 0.01
            X[y == label, column] = random.uniform(low, low + 0.08, np.count_nonzero(y == label))
    return X.round(6), np.minimum(y, 3)


def as_csv(X):
    import polars as pl

    return pl.from_numpy(X).write_csv().encode()


def reading(X):
    import pandas as pd

    text = as_csv(X)
    return {"pandas.read_csv of the table": lambda: pd.read_csv(io.BytesIO(text))}


def discretizer(name, n_rows, times, **options):
    @case(
        SECTION,
        f"{name}, {n_rows:,} × 10, three classes",
        at_least=1 / times,
        covers=(f"discretize.{name}",),
        **options,
    )
    def make():
        X, y = measurements(n_rows, 10)
        model, columns = getattr(fb.discretize, name)(), np.ascontiguousarray(X.T)
        return Match(lambda: model.fit(X, y), {"argsort of the columns": columns.argsort}, None)


discretizer("Discernibility", 1_000_000, 4)
discretizer("MDLP", 1_000_000, 4)
discretizer("ChiMerge", 1_000_000, 20)
discretizer("Chi2", 200_000, 30)
discretizer("Discernibility", 100_000, 4, quick=True)


@case(SECTION, "MDLP, 1,000,000 rows in 5,000 noisy stripes", at_least=1 / 10)
def stripes():
    random = np.random.default_rng(0)
    x = random.random(1_000_000)
    y = ((x * 5000).astype(int) + (random.random(len(x)) < 0.05)) % 3
    return Match(lambda: fb.discretize.MDLP().fit(x[:, None], y), {"argsort": x.argsort}, None)


@case(SECTION, "Discernibility matrix, 400 × 12", covers=("discretize.discernibility_matrix",))
def rough_set_matrix():
    table = np.random.default_rng(0).integers(3, size=(400, 13))
    X, y, rows = table[:, :-1], table[:, -1], table.tolist()

    def entry(u, v):
        return frozenset(at for at in range(12) if u[at] != v[at]) if u[-1] != v[-1] else set()

    def check(ours, theirs):
        assert ours.tolist() == theirs

    loops = {"Python loops": lambda: [[entry(u, v) for v in rows] for u in rows]}
    return Match(lambda: fb.discretize.discernibility_matrix(X, y), loops, check)


@case(SECTION, "fastbin discretize, 500,000 × 10", at_least=1 / 3, covers=("fastbin discretize",))
def command():
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "table.csv").write_bytes(as_csv(np.column_stack(measurements(500_000, 10))))
    script = (
        "import pandas, sklearn.preprocessing as p; "
        "p.KBinsDiscretizer().fit(pandas.read_csv('table.csv').iloc[:, :10])"
    )

    def python(*arguments):
        words = [sys.executable, *arguments]
        return lambda: subprocess.run(words, cwd=folder.name, check=True, capture_output=True)

    ours = python("-m", "fastbin", "discretize", "table.csv", "--label", "column_10")
    return Match(ours, {"a pandas script that takes only quantiles": python("-c", script)}, None)


@case(SECTION, "CLIQUE, 1,000,000 × 20", at_least=1 / 3, covers=("cluster.CLIQUE",))
def clique():
    X, _ = planted(1_000_000, 20)

    def ours():
        found = fb.cluster.CLIQUE(10, 0.015).fit(X).clusters_
        assert sorted(len(cluster.subspace) for cluster in found) == [3, 4, 5]

    return Match(ours, reading(X), None)


@case(SECTION, "LVQ, one epoch, 1,000,000 × 20", at_least=1 / 3, covers=("cluster.LVQ",))
def lvq():
    X, y = planted(1_000_000, 20)
    return Match(lambda: fb.cluster.LVQ(12, max_iter=1).fit(X, y), reading(X), None)


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)


def numeric_metric(name, n_rows=4000, **parameters):
    @case(SECTION, f"pdist, {name}, {n_rows:,} × 20", quick=name == "cityblock", covers=("pdist",))
    def make():
        from scipy.spatial.distance import pdist

        X, metric = measurements(n_rows, 20)[0], fb.measure(name, **parameters)
        peers = {"SciPy": lambda: pdist(X, name, **parameters)}
        return Match(lambda: fb.pdist(X, metric), peers, close, pairs=n_rows * (n_rows - 1) / 2)


for plain in ("euclidean", "cityblock", "chebyshev", "canberra"):
    numeric_metric(plain)
numeric_metric("minkowski", 1500, p=3)


def nearest(name, width=20):
    @case(SECTION, f"knn, {name}, 2,000 in 50,000 × {width}", covers=("knn",))
    def make():
        from sklearn.neighbors import NearestNeighbors

        X, Y = np.split(measurements(52_000, width)[0], [2000])
        peer = NearestNeighbors(n_neighbors=10, metric=name, algorithm="brute", n_jobs=-1)
        peers = {"scikit-learn": lambda: peer.fit(Y).kneighbors(X)[0]}
        return Match(lambda: fb.knn(X, Y, 10, name).distances, peers, close, pairs=1e8)


nearest("euclidean")
nearest("euclidean", 128)
nearest("cityblock")


def mixed_table(n_rows):
    import pandas as pd

    random = np.random.default_rng(0)
    words = np.array(["oak", "ash", "elm", "fir"], object)
    frame = pd.DataFrame({f"c{at}": random.choice(words, n_rows) for at in range(20)}, dtype=object)
    return frame.assign(**{f"x{at}": random.random(n_rows) for at in range(5)})


@case(SECTION, "Gower, 3,000 × (20 nominal + 5 numeric)", at_least=200, covers=("Encoder", "cdist"))
def mixed_gower():
    import gower

    frame = mixed_table(3000)
    nominal = np.arange(25) < 20

    def check(ours, theirs):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)

    return Match(
        lambda: fb.cdist(fb.Encoder().fit_transform(frame), dtype=np.float32),
        {"gower": lambda: gower.gower_matrix(frame, cat_features=nominal)},
        check,
        pairs=9e6,
    )


@case(SECTION, "VDM, fit and pdist, 3,000 × (20 nominal + 5 numeric)", covers=("VDM",))
def value_difference():
    import pandas as pd
    from scipy.spatial.distance import pdist

    frame, y = mixed_table(3000), measurements(3000, 1)[1]

    def peer():
        classes = pd.get_dummies(y, dtype=float)
        shares = [classes.groupby(frame[name]).transform("mean") for name in frame.columns[:20]]
        return pdist(np.hstack([*shares, frame.iloc[:, 20:]]))

    return Match(lambda: fb.pdist(frame, fb.VDM().fit(frame, y)), {"pandas, SciPy": peer}, close)
