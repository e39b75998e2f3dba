"""scikit-learn's Gaussian mixture, as `fastbin cluster --method gmm` fits it."""

from typing import Any, Self

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from fastbin.cluster.lloyd import too_many_clusters


class Gaussians(GaussianMixture):
    """The same on any number of threads, and right for columns in small units.

    scikit-learn adds 1e-6 to every variance, so a column with a small spread is enlarged first.
    """

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        k = self.n_components
        if len(np.unique(X[: 100 * k], axis=0)) < k and (found := len(np.unique(X, axis=0))) < k:
            raise too_many_clusters(k, found)
        self._units = np.where(np.ptp(X, axis=0) > 0, np.minimum(10 * X.std(axis=0), 1), 1)
        with threadpool_limits(1):
            self.labels_ = self.fit_predict(X / self._units)
        return self

    def bic(self, X: np.ndarray) -> float:
        """In the units of the table."""
        with threadpool_limits(1):
            return float(super().bic(X / self._units) + 2 * len(X) * np.log(self._units).sum())
