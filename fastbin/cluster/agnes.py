"""Agglomerative nesting (Kaufman and Rousseeuw 1990)."""

from typing import Any

import numpy as np

from fastbin.cluster.answers import keep_answered
from fastbin.cluster.hierarchy import build_tree, check_method, linkage_matrix, require_distances
from fastbin.cluster.kinds import Kinds, check_count, check_distance, with_rows
from fastbin.cluster.spaced import Spaced
from fastbin.engine.forest import Forest
from fastbin.engine.problem import Problem
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError


class AGNES(Spaced):
    """Merges the two nearest clusters until `n_clusters` remain, 2 by default.

    With `distance_threshold` instead, it makes every merge up to that height, inclusive. It then
    works on one connected component at a time and builds no tree, unless `compute_full_tree`.
    `linkage` is "single", "complete", "average", "weighted" or "ward". Single linkage needs no
    distance matrix; the others need 4n² bytes for the n rows of the largest component.

    labels_          each row's cluster, numbered by first row
    n_clusters_      how many there are
    linkage_matrix_  SciPy's linkage matrix over the rows that were clustered, or None
    incomplete_      the rows that answer under `min_answered` of the columns, labelled -1

    >>> AGNES(2).fit([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 0]]).labels_.tolist()
    [0, 1, 0]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        linkage: str = "average",
        metric: Any = None,
        *,
        distance_threshold: float | None = None,
        compute_full_tree: bool = False,
        w: Any = None,
        min_shared: int = 1,
        min_answered: float = 0.5,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.n_clusters, self.linkage, self.metric = n_clusters, linkage, metric
        self.distance_threshold, self.compute_full_tree = distance_threshold, compute_full_tree
        self.w, self.min_shared, self.min_answered = w, min_shared, min_answered
        self.n_jobs, self.progress = n_jobs, progress

    def fit(self, X: Any, y: Any = None) -> "AGNES":
        method, height, k = check_method(self.linkage), None, 1
        if self.distance_threshold is None:
            k = 2 if self.n_clusters is None else check_count("n_clusters", self.n_clusters)
        elif self.n_clusters is None:
            height = check_distance("distance_threshold", self.distance_threshold)
        else:
            raise FastbinError("give n_clusters or distance_threshold, not both")
        problem = self._pose(X)
        kept = keep_answered(problem.x, self.min_answered)
        problem = with_rows(problem, kept.rows)
        kinds, n = Kinds.of(problem), len(kept.rows)
        if k > len(kinds.first):
            raise FastbinError(
                f"{k:,} clusters were asked for, but the distinct rows number only "
                f"{len(kinds.first):,}; ask for fewer"
            )
        require_distances(kinds, kept.positions, self.n_jobs)

        # No linkage merges two clusters below the least distance between their rows.
        labels = None
        if height is not None and not self.compute_full_tree:
            labels = self._components(problem, kinds, height)
        self.linkage_matrix_ = None
        if labels is None or method != "single":
            links = build_tree(problem, kinds, method, self.n_jobs, self.progress, labels)
            if labels is None:
                self.linkage_matrix_ = linkage_matrix(links)
            made = n - k if height is None else np.searchsorted(links.heights, height, "right")
            forest = Forest(n)
            forest.join(links.i[:made], links.j[:made])
            labels = forest.labels()
        self.labels_, self.incomplete_ = kept.spread(labels), kept.incomplete
        self.n_clusters_ = int(labels.max()) + 1
        return self

    def _components(self, problem: Problem, kinds: Kinds, height: float) -> np.ndarray:
        if not (kinds.gaps <= height).all():
            kinds = Kinds.of(problem, height)
        everyone = np.ones(len(kinds.first), bool)
        return self._graph(kinds, height).components(everyone).labels()[kinds.kind]
