"""k-means on packed bits, numeric columns, or both."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from fastbin.bits.numbers import pack_or_keep
from fastbin.cluster import lookup
from fastbin.cluster.centred import NearestCentre
from fastbin.cluster.lloyd import Fit, Rounds, lloyd, seed, too_many_clusters, total
from fastbin.cluster.points import collapse, line_weights
from fastbin.cluster.space import Space
from fastbin.engine.threads import Progress
from fastbin.host import require_memory


class KMeans(TransformerMixin, NearestCentre):
    """Lloyd's k-means, with real centres: a bit's coordinate is the share of rows that have it.

    A differing yes/no or nominal column adds 1 to a squared distance, and an ordinal one its share
    of the range. A missing value is left out of its row's distances and its cluster's mean.
    Beside bits, numeric columns are divided by their range; alone, they keep their units. `scale`
    overrides that. `init` is "k-means++", "random", or the starting centres.

    Fitting sets `labels_`, `cluster_centers_`, `inertia_`, `n_iter_`, `converged_`, `incomplete_`
    and `centre_indices_`, which holds the row nearest each centre.

    >>> X = [[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [0, 0, 0, 1]]
    >>> model = KMeans(2, init=[X[0], X[2]]).fit(X)
    >>> model.labels_.tolist(), model.cluster_centers_[0].tolist()
    ([0, 0, 1, 1], [1.0, 1.0, 0.5, 0.0])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        w: Any = None,
        scale: bool | str = "auto",
        min_answered: float = 0.5,
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.w = w
        self.scale = scale
        self.min_answered = min_answered
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KMeans":
        self._check(("n_clusters", "max_iter", *["n_init"] * (self.n_init != "auto")), ("tol",))
        bits, k = pack_or_keep(X), self.n_clusters
        kept, row_weights = self._rows(bits, k, sample_weight)
        weights, given = line_weights(bits, self.w, self.scale), self._init(bits)
        rows, inverse = kept.rows, slice(None)
        if bits.numbers is None:
            rows, row_weights, inverse = collapse(rows, row_weights)
        space = Space(rows, weights, k, row_weights, self.n_jobs)
        spread = given is not None or self.init == "k-means++"
        n_init = (1 if spread else 10) if self.n_init == "auto" else int(self.n_init)
        ours = bits.n_bits or np.isnan(space.numbers).any() or not weights.all()
        if ours or given is not None:
            typical = space.means_of(np.zeros(len(rows), np.int64), 1)
        if given is not None:
            given, n_init = np.where(np.isnan(given), typical, given), 1

        def start(space: Space, random: np.random.RandomState) -> Rounds:
            centres = (
                (yield from seed(space, k, typical, random, spread)) if given is None else given
            )
            least_shift = self.tol and self.tol * _mean_variance(space, typical[:, 0])
            return (yield from lloyd(space, centres, self.max_iter, least_shift))

        if ours:
            fit = self._best_start(space, start, n_init, k + self.max_iter)
        else:
            fit = self._by_scikit_learn(space, given, n_init)
        self._keep(bits, kept, fit.for_rows(inverse), weights)
        return self

    def _by_scikit_learn(self, space: Space, given: np.ndarray | None, n_init: int) -> Fit:
        """Complete numeric data is a matrix product, which scikit-learn does well."""
        from sklearn import cluster, exceptions
        from threadpoolctl import threadpool_limits

        k, units = self.n_clusters, np.sqrt(space.weights)
        model = cluster.KMeans(
            k,
            init=self.init if given is None else given.T * units,
            n_init=n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            random_state=self.random_state,
            copy_x=False,
        )
        # Its sums round differently on each number of threads, which can move a row that ties.
        with warnings.catch_warnings(), threadpool_limits(1):
            warnings.simplefilter("ignore", exceptions.ConvergenceWarning)
            model.fit(space.numbers * units, sample_weight=space.row_weights.copy())
        labels = model.labels_.astype(np.int64)
        if not np.bincount(labels, space.row_weights, k).all():
            n_distinct = len(np.unique(space.numbers[space.row_weights > 0], axis=0))
            if n_distinct < k:
                raise too_many_clusters(k, n_distinct)
        centres, converged = (model.cluster_centers_ / units).T, model.n_iter_ < self.max_iter
        # It centres the columns first, which costs small values their digits beside a far one.
        means = space.means_of(labels, k)
        if np.allclose(means, centres, rtol=0, atol=1e-12 * np.abs(centres).max()):
            centres = means
        labels, least = space.nearest(space.squared_distances(centres))
        return Fit(total(space, least), centres, labels, least, model.n_iter_, converged)

    def transform(self, X: Any) -> np.ndarray:
        """Each row's distance to each centre, over the columns that the row answers."""
        space, costs = self._space(self._new_rows(X))
        shape = len(space.bits), len(self.cluster_centers_)
        require_memory(8 * shape[0] * shape[1], "the result", "transform fewer rows at a time")
        squares = np.empty(shape)
        list(space.map(lambda block, part: lookup.fill(block, costs, squares[part])))
        return np.sqrt(squares, out=squares)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"kmeans{at}" for at in range(len(self.cluster_centers_))], object)


def _mean_variance(space: Space, means: np.ndarray) -> float:
    """What `tol` is relative to, as in scikit-learn."""
    n_bits = space.bits.n_bits
    numeric = np.nansum((space.numbers - means[n_bits:]) ** 2, axis=0) / len(space.bits)
    return float((np.append(means[:n_bits] * (1 - means[:n_bits]), numeric) * space.weights).mean())
