"""The clustering methods and scores that are built on distances."""

from functools import partial

import numpy as np

import fastbin as fb
from bench.cases.centroids import molecules, survey
from bench.registry import Match, case

MILLION = 1_000_000
clustering = partial(case, "Clustering by distance")
equal, close = np.testing.assert_array_equal, np.testing.assert_allclose


def as_rdkit(bits):
    from rdkit import DataStructs

    return [DataStructs.CreateFromBinaryText(row.tobytes()) for row in bits.words]


def dbscan(bits, eps):
    from sklearn.cluster import DBSCAN

    def check(ours, theirs):
        core = theirs.core_sample_indices_
        equal(ours.core_sample_indices_, core)
        equal(ours.labels_[core], theirs.labels_[core])
        equal(ours.labels_ < 0, theirs.labels_ < 0)

    flags, peer = bits.to_numpy(), DBSCAN(eps, metric="jaccard", n_jobs=-1)
    return Match(
        lambda: fb.cluster.DBSCAN(eps).fit(bits), {"scikit-learn": lambda: peer.fit(flags)}, check
    )


def silhouette(bits):
    from sklearn.metrics import silhouette_samples

    flags, labels = bits.to_numpy(), np.arange(len(bits)) % 20
    return Match(
        lambda: fb.cluster.silhouette_samples(bits, labels),
        {"scikit-learn": lambda: silhouette_samples(flags, labels, metric="jaccard", n_jobs=-1)},
        partial(close, atol=1e-12),
    )


def butina(bits, reorder=False):
    from rdkit.DataStructs import BulkTanimotoSimilarity
    from rdkit.ML.Cluster.Butina import ClusterData

    rows = as_rdkit(bits)

    def peer():
        triangle = (BulkTanimotoSimilarity(row, rows[:i], True) for i, row in enumerate(rows))
        distances = np.concatenate(list(triangle))
        # Its distances are 1 - similarity, which can land just past the cutoff.
        return ClusterData(distances, len(rows), 0.3 + 1e-12, True, reordering=reorder)

    def check(ours, theirs):
        equal(ours.centre_indices_, [cluster[0] for cluster in theirs])
        equal(ours.labels_[np.concatenate(theirs)], np.sort(ours.labels_))
        equal(np.bincount(ours.labels_), list(map(len, theirs)))

    return Match(lambda: fb.cluster.Butina(0.3, reorder=reorder).fit(bits), {"RDKit": peer}, check)


clustering("DBSCAN, 5,000 molecules", at_least=500)(lambda: dbscan(molecules(5000), 0.3))
clustering("DBSCAN, 2,000 MACCS keys", quick=True, covers=("cluster.DBSCAN",))(
    lambda: dbscan(molecules(2000, "maccs"), 0.2)
)
clustering("silhouettes, 5,000 molecules", at_least=500)(lambda: silhouette(molecules(5000)))
clustering("silhouettes, 1,500 MACCS keys", quick=True, covers=("cluster.silhouette_samples",))(
    lambda: silhouette(molecules(1500, "maccs"))
)
clustering("Butina, 10,000 molecules", at_least=200)(lambda: butina(molecules(10_000)))
clustering("Butina with reorder, 2,000 molecules", quick=True, covers=("cluster.Butina",))(
    lambda: butina(molecules(2000), reorder=True)
)


@clustering("silhouette score, 5,000 survey rows", covers=("cluster.silhouette_score",))
def silhouette_survey():
    from sklearn.metrics import silhouette_score

    bits, labels = survey(5000, 40), np.arange(5000) % 8
    flags = bits.to_numpy()
    return Match(
        lambda: fb.cluster.silhouette_score(bits, labels, "hamming"),
        {"scikit-learn": lambda: silhouette_score(flags, labels, metric="hamming", n_jobs=-1)},
        close,
    )


@clustering("Dunn's index, 2,000 MACCS keys", covers=("cluster.dunn",))
def dunn():
    from scipy.spatial.distance import pdist

    bits = molecules(2000, "maccs")
    flags, labels = bits.to_numpy(), fb.cluster.Butina(0.4).fit_predict(bits)

    def peer():
        distances, apart = pdist(flags, "jaccard"), pdist(labels[:, None]) > 0
        return distances[apart].min() / distances[~apart].max()

    return Match(lambda: fb.cluster.dunn(bits, labels), {"SciPy": peer}, close)


@clustering("maxmin, 1,000 of 100,000 molecules", covers=("maxmin",))
def maxmin():
    from rdkit.SimDivFilters import MaxMinPicker

    bits = molecules(100_000)
    rows = as_rdkit(bits)
    return Match(
        lambda: fb.maxmin(bits, 1000),
        {"RDKit": lambda: MaxMinPicker().LazyBitVectorPick(rows, len(rows), 1000, [0])},
        lambda ours, theirs: equal(ours, list(theirs)),
    )


@clustering("Butina(0), 1,000,000 molecules")
def duplicates():
    bits = molecules(MILLION)
    rows = np.ascontiguousarray(bits.words).view("V256")
    return Match(
        lambda: fb.cluster.Butina(0).fit(bits).labels_.max() + 1,
        {"np.unique": lambda: len(np.unique(rows, return_inverse=True)[0])},
        equal,
    )


def tree(bits, method):
    import fastcluster
    from scipy.spatial.distance import pdist

    flags = bits.to_numpy()
    return Match(
        lambda: fb.cluster.linkage(bits, method),
        {"SciPy and fastcluster": lambda: fastcluster.linkage(pdist(flags, "jaccard"), method)},
        lambda ours, theirs: close(ours[:, 2], theirs[:, 2]),
    )


clustering("single linkage, 3,000 MACCS keys", quick=True, covers=("cluster.linkage",))(
    lambda: tree(molecules(3000, "maccs"), "single")
)
clustering("average linkage, 3,000 molecules")(lambda: tree(molecules(3000), "average"))


@clustering("AGNES, average linkage up to 0.3, 3,000 molecules", covers=("cluster.AGNES",))
def agnes():
    from sklearn.cluster import AgglomerativeClustering

    def check(ours, theirs):
        assert fb.cluster.agreement(ours, theirs, "jaccard") > 0.9  # Ties break either way.

    bits, options = molecules(3000), {"linkage": "average", "distance_threshold": 0.3 + 1e-9}
    flags, peer = bits.to_numpy(), AgglomerativeClustering(None, metric="jaccard", **options)
    return Match(
        lambda: fb.cluster.AGNES(**options).fit_predict(bits),
        {"scikit-learn": lambda: peer.fit_predict(flags)},
        check,
    )


def beside_search(make, name, options, baseline):
    """No peer can do these, so they are timed beside the search that they rest on."""
    bits = make()
    search = {
        "our within": lambda: fb.within(bits, max_distance=0.3),
        "our count_within": lambda: fb.count_within(bits, max_distance=options[0]),
        "our top-10": lambda: fb.knn(bits, k=10),
    }[baseline]
    return Match(lambda: getattr(fb.cluster, name)(*options).fit(bits), {baseline: search}, None)


for title, make, eps, join in [
    ("molecules", partial(molecules, MILLION), 0.3, "our within"),
    ("survey rows of 12 columns", partial(survey, MILLION, 12), 0.2, "our count_within"),
    ("survey rows of 40 columns", partial(survey, MILLION, 40), 0.25, "our count_within"),
]:
    for method, name, options, baseline, slack in [
        (f"DBSCAN at {eps}", "DBSCAN", (eps,), join, 2.5),
        (f"Butina at {eps}", "Butina", (eps,), join, 1.5 if title == "molecules" else 2.5),
        ("single linkage", "AGNES", (8, "single"), "our top-10", 3),
    ]:
        clustering(f"{method}, 1,000,000 {title}", at_least=1 / slack, max_memory=1.7e9)(
            partial(beside_search, make, name, options, baseline)
        )
