"""The clustering methods that have centres, and the scores and summaries of a clustering."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import fastbin as fb
from bench.molecules import fingerprints
from bench.registry import Match, case

SECTION = "Clustering"


def molecules(n, kind="morgan"):
    return fb.BitMatrix.from_packed(fingerprints(n, kind), bitorder="little")


def survey(n, n_columns, k=8):
    """Answers from `k` kinds of respondent."""
    random = np.random.default_rng(0)
    odds = random.beta(0.7, 0.7, (k, n_columns)).astype(np.float32)
    return fb.pack(random.random((n, n_columns), np.float32) < odds[random.integers(k, size=n)])


def as_sparse(bits):
    from scipy.sparse import csr_array

    row, column, _ = bits.cells()
    cells = row.astype(np.int32), column.astype(np.int32)
    return csr_array((np.ones(len(row), np.float32), cells), bits.shape)


def starting_means(bits, k):
    """Rows, blurred so that no two centres tie for a row."""
    blur = np.random.default_rng(0).uniform(0.05, 0.15, (k, bits.shape[1]))
    rows = bits[:: len(bits) // k][:k].to_numpy()
    return np.where(rows, 1 - blur, blur * rows.mean()).astype(np.float32).astype(np.float64)


def kmeans(bits, k, peer_input):
    from sklearn.cluster import KMeans

    options = {"init": starting_means(bits, k), "n_init": 1, "max_iter": 20, "tol": 0}

    def check(ours, theirs):
        # The peer works in float32, so a few rows on a border go the other way.
        assert (ours.labels_ == theirs.labels_).mean() > 0.95
        assert abs(ours.inertia_ / theirs.inertia_ - 1) < 5e-3

    return Match(
        lambda: fb.cluster.KMeans(k, **options).fit(bits),
        {"scikit-learn": lambda: KMeans(k, **options).fit(peer_input)},
        check,
    )


@case(
    SECTION, "KMeans, 100,000 molecules, k = 64, 20 rounds", at_least=4, covers=("cluster.KMeans",)
)
def kmeans_molecules():
    bits = molecules(100_000)
    return kmeans(bits, 64, as_sparse(bits))


@case(SECTION, "KMeans, 10,000 molecules, k = 16, 20 rounds", quick=True)
def kmeans_few_molecules():
    bits = molecules(10_000)
    return kmeans(bits, 16, as_sparse(bits))


@case(SECTION, "KMeans, 20,000 dense path fingerprints, k = 16, 20 rounds")
def kmeans_dense():
    bits = molecules(20_000, "path")
    return kmeans(bits, 16, bits.to_numpy().astype(np.float32))


@case(SECTION, "KMeans, 1,000,000 survey rows of 12 columns, k = 8, 20 rounds")
def kmeans_12_columns():
    bits = survey(1_000_000, 12)
    return kmeans(bits, 8, bits.to_numpy().astype(np.float32))


@case(SECTION, "KMeans, 1,000,000 survey rows of 40 columns, k = 8, 20 rounds")
def kmeans_40_columns():
    bits = survey(1_000_000, 40)
    return kmeans(bits, 8, bits.to_numpy().astype(np.float32))


@case(SECTION, "KModes, 2,000 molecules, k = 8", at_least=500, covers=("cluster.KModes",))
def kmodes():
    from kmodes.kmodes import KModes

    bits = molecules(2000)
    rows = bits.to_numpy().astype(np.uint8)
    init = rows[::250]

    def check(ours, theirs):
        assert np.array_equal(ours.labels_, theirs.labels_) and ours.cost_ == theirs.cost_

    return Match(
        lambda: fb.cluster.KModes(8, init=init).fit(bits),
        {"kmodes": lambda: KModes(8, init=init, n_init=1).fit(rows)},
        check,
    )


def mixture(bits, k):
    from stepmix.stepmix import StepMix

    means, rows = starting_means(bits, k), bits.to_numpy().astype(np.float64)

    class Started(StepMix):
        """StepMix has no parameter for a starting point."""

        def _initialize_parameters(self, X, random_state):
            super()._initialize_parameters(X[:100], random_state)
            self.weights_, self._mm.parameters["pis"] = np.full(k, 1 / k), means

    def check(ours, theirs):
        np.testing.assert_allclose(ours.means_, theirs._mm.parameters["pis"], atol=1e-6)

    options = {"max_iter": 10, "abs_tol": 0, "verbose": 0, "progress_bar": 0}
    return Match(
        lambda: fb.cluster.BernoulliMixture(k, means_init=means, max_iter=10, tol=0).fit(bits),
        {"StepMix": lambda: Started(k, measurement="binary", **options).fit(rows)},
        check,
    )


@case(
    SECTION,
    "BernoulliMixture, 20,000 molecules, k = 16, 10 rounds",
    at_least=15,
    covers=("cluster.BernoulliMixture",),
)
def mixture_molecules():
    return mixture(molecules(20_000), 16)


@case(SECTION, "BernoulliMixture, 50,000 survey rows of 40 columns, k = 8, 10 rounds", quick=True)
def mixture_survey():
    return mixture(survey(50_000, 40), 8)


def labelled(n, k=16):
    bits = molecules(n)
    return bits, fb.cluster.KMeans(k, max_iter=3, random_state=0).fit_predict(bits)


def close(ours, theirs):
    assert abs(ours - theirs) < 1e-4 * abs(theirs)


@case(SECTION, "Davies-Bouldin, 20,000 molecules", quick=True, covers=("cluster.davies_bouldin",))
def davies_bouldin():
    from sklearn.metrics import davies_bouldin_score

    bits, labels = labelled(20_000)
    rows = bits.to_numpy().astype(np.float32)
    return Match(
        lambda: fb.cluster.davies_bouldin(bits, labels),
        {"scikit-learn": lambda: davies_bouldin_score(rows, labels)},
        close,
    )


@case(SECTION, "Rand index, 1,000,000 labels", quick=True, covers=("cluster.agreement",))
def agreement():
    from sklearn.metrics import rand_score

    x, y = np.random.default_rng(0).integers(50, size=(2, 1_000_000))
    return Match(
        lambda: fb.cluster.agreement(x, y), {"scikit-learn": lambda: rand_score(x, y)}, close
    )


@case(SECTION, "profile with medoids, 20,000 molecules, 16 clusters", covers=("cluster.profile",))
def profile():
    bits, labels = labelled(20_000)
    rows = bits.to_numpy().astype(np.float32)

    def by_products():
        medoids = []
        for members in (np.flatnonzero(labels == label) for label in range(16)):
            own = rows[members]
            shared, ones = own @ own.T, own.sum(axis=1)
            alike = (shared / (ones[:, None] + ones - shared)).sum(axis=1, dtype=np.float64)
            medoids.append(members[alike.argmax()])
        return medoids

    def check(ours, theirs):
        assert [each.medoid for each in ours] == theirs

    return Match(
        lambda: fb.cluster.profile(bits, labels), {"BLAS, medoids only": by_products}, check
    )


@case(SECTION, "Newick text, 100,000 leaves", covers=("cluster.to_newick",))
def newick():
    from scipy.cluster.hierarchy import to_tree

    n = 100_000
    merges = np.column_stack([np.arange(2 * n - 2).reshape(-1, 2), np.zeros((n - 1, 2))])
    sizes = np.ones(2 * n - 1)
    for at in range(n - 1):
        sizes[n + at] = sizes[2 * at] + sizes[2 * at + 1]
    merges[:, 2], merges[:, 3] = np.linspace(0.1, 0.9, n - 1), sizes[n:]

    def text(node):
        if node.is_leaf():
            return str(node.id)
        sides = (f"{text(side)}:{node.dist - side.dist:.15g}" for side in (node.left, node.right))
        return f"({','.join(sides)})"

    def check(ours, theirs):
        assert ours == theirs

    return Match(
        lambda: fb.cluster.to_newick(merges),
        {"SciPy's to_tree": lambda: text(to_tree(merges)) + ";"},
        check,
    )


PLOTS = ("heatmap", "column_map", "distance_histogram", "k_distance", "silhouettes", "profiles")


@case(
    SECTION,
    "Every plot of 1,000,000 survey rows, beside the same of 1,000",
    at_least=1 / 4,
    covers=tuple(f"plot.{name}" for name in (*PLOTS, "dendrogram")),
)
def plots():
    from matplotlib.figure import Figure

    bits = survey(1_000_000, 40)
    labels = fb.cluster.KMeans(8, random_state=0).fit_predict(bits)

    def draw(n):
        steps = np.arange(n - 1)
        chain = np.column_stack([steps + 1, (steps + n - 1) * (steps > 0), steps / n, steps + 2])
        for name in (*PLOTS, "dendrogram"):
            given = (bits[:n],) if "distance" in name else (bits[:n], labels[:n])
            ax = Figure().add_subplot()
            getattr(fb.plot, name)(*[chain] if name == "dendrogram" else given, ax=ax)
            ax.figure.savefig(io.BytesIO())

    return Match(lambda: draw(1_000_000), {"1,000 rows": lambda: draw(1000)}, None)


SCRIPT = """
import sys, pandas, sklearn.cluster
table = pandas.read_csv(sys.argv[1])
labels = sklearn.cluster.KMeans(8, n_init=10, random_state=0).fit_predict(table.to_numpy("float32"))
pandas.DataFrame({"cluster": labels}).to_csv(sys.argv[2], index_label="id")
"""


@case(SECTION, "fastbin cluster, k-means, CSV of 1,000,000 × 40", covers=("fastbin cluster",))
def command():
    folder = tempfile.TemporaryDirectory()
    table, ours, theirs = (Path(folder.name, f"{name}.csv") for name in ("in", "ours", "theirs"))
    cells = np.full((1_000_000, 80), ord(","), np.uint8)
    cells[:, ::2], cells[:, -1] = survey(1_000_000, 40).to_numpy() + ord("0"), ord("\n")
    table.write_bytes(",".join(f"q{at}" for at in range(40)).encode() + b"\n" + cells.tobytes())

    def run(*arguments, folder=folder):  # The default keeps the folder until the case ends.
        subprocess.run([sys.executable, *arguments], check=True)

    def check(*_):
        labels = [np.loadtxt(path, int, delimiter=",", skiprows=1)[:, 1] for path in (ours, theirs)]
        assert fb.cluster.agreement(*labels, "adjusted_rand") > 0.99

    return Match(
        lambda: run("-m", "fastbin", "cluster", table, "--method=kmeans", "-k8", "-qo", ours),
        {"pandas and scikit-learn": lambda: run("-c", SCRIPT, table, theirs)},
        check,
    )
