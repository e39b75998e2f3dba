"""Neighbour graphs for scikit-learn's estimators that take `metric="precomputed"`."""

from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastbin.errors import FastbinError
from fastbin.index import Index


class NeighborsTransformer(TransformerMixin, BaseEstimator):
    """Turns rows into their sparse distances to the fitted rows.

    As in scikit-learn's `KNeighborsTransformer`, each row gets `n_neighbors + 1` entries, since a
    fitted row finds itself. With `radius`, it gets every fitted row within that distance instead.

    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.pipeline import make_pipeline
    >>> steps = NeighborsTransformer(radius=0.4), DBSCAN(0.4, min_samples=2, metric="precomputed")
    >>> make_pipeline(*steps).fit_predict([[1, 0], [1, 0], [0, 1]]).tolist()
    [0, 0, -1]
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        radius: float | None = None,
        metric: Any = None,
        w: Any = None,
        min_shared: int = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.metric = metric
        self.w = w
        self.min_shared = min_shared
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> "NeighborsTransformer":
        index = Index(X, self.metric, w=self.w, min_shared=self.min_shared, n_jobs=self.n_jobs)
        index.measure.require("distance")
        if self.radius is None and self.n_neighbors >= len(index):
            raise FastbinError(f"n_neighbors must be below the {len(index)} rows that are fitted")
        self.index_, self.n_samples_fit_, self.n_features_in_ = index, *index.bits.shape
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        if self.radius is not None:
            return self.index_.within(X, max_distance=self.radius, n_jobs=self.n_jobs).to_csr()
        return self.index_.knn(X, self.n_neighbors + 1, n_jobs=self.n_jobs).to_csr()
