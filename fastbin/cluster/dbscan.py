"""DBSCAN (Ester, Kriegel, Sander and Xu 1996)."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastbin.cluster.answers import keep_answered
from fastbin.cluster.kinds import Kinds, check_count, check_distance, with_rows
from fastbin.cluster.points import row_weights
from fastbin.cluster.spaced import Spaced
from fastbin.engine import collect
from fastbin.engine.plan import Plan
from fastbin.engine.threads import Progress


class DBSCAN(Spaced):
    """Clusters of rows that have many neighbours, in linear memory however many there are.

    A core row has at least `min_samples` rows within `eps`, itself included. Core rows within
    `eps` of each other share a cluster. Any other row joins its nearest core row within `eps`,
    the first of any that tie, or else is noise.

    labels_               each row's cluster, numbered by first core row; -1 for noise
    core_sample_indices_  the core rows, ascending
    incomplete_           the rows that answer under `min_answered` of the columns, labelled -1

    >>> DBSCAN(0.4, 2).fit([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]]).labels_.tolist()
    [0, 0, -1]
    """

    def __init__(
        self,
        eps: float = 0.5,
        min_samples: int = 5,
        metric: Any = None,
        *,
        w: Any = None,
        min_shared: int = 1,
        min_answered: float = 0.5,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.eps, self.min_samples, self.metric = eps, min_samples, metric
        self.w, self.min_shared, self.min_answered = w, min_shared, min_answered
        self.n_jobs, self.progress = n_jobs, progress

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "DBSCAN":
        """A row's `sample_weight` is how much it counts toward `min_samples`."""
        eps, enough = check_distance("eps", self.eps), check_count("min_samples", self.min_samples)
        problem = self._pose(X)
        weights = row_weights(sample_weight, len(problem.x))
        kept = keep_answered(problem.x, self.min_answered)
        kinds = Kinds.of(with_rows(problem, kept.rows), eps)
        weights = np.bincount(kinds.kind, None if weights is None else weights[kept.positions])
        weights, graph = weights.astype(np.float64), self._graph(kinds, eps)

        degrees = graph.degrees_up_to(weights, enough)
        core, labels = degrees >= enough, np.full(graph.n, -1)
        roots = graph.components(core).roots()
        labels[core] = (np.cumsum(core & (roots == np.arange(graph.n))) - 1)[roots[core]]
        alone = (degrees == weights) & weights.all()
        border, nearest = graph.nearest(~core & ~alone, core)
        labels[border] = labels[nearest]

        self.labels_, self.incomplete_ = kept.spread(labels[kinds.kind]), kept.incomplete
        self.core_sample_indices_ = kept.positions[core[kinds.kind]]
        self._cores, self._core_labels = with_rows(problem, kinds.problem.x[core]), labels[core]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row's nearest core row within `eps`, or -1."""
        check_is_fitted(self)
        kept, problem = self._against(X, self._cores)
        scanner = collect.search_for(Plan(problem), "distance", self.eps, n_jobs=self.n_jobs)
        found = collect.nearest(scanner, 1, self.progress)[1][:, 0]
        return kept.spread(np.append(self._core_labels, -1)[found.clip(max=len(problem.y))])
