"""The clustering methods that have centres, and the scores and summaries of a clustering."""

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
