"""How well clusters are set apart, from every distance but with no matrix.

Rows labelled -1, None or NaN are left out, and so are pairs with no distance. `noise=False` makes
-1 a cluster like any other, as scikit-learn does.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastbin.cluster.answers import find_incomplete
from fastbin.cluster.kinds import check_count, pose_distances, with_rows
from fastbin.cluster.labelings import UNKNOWN, read_labels
from fastbin.engine.duplicates import distinct
from fastbin.engine.graph import take
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem
from fastbin.engine.sweeps import Members, cluster_extremes, cluster_means
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError


class _Sorted(NamedTuple):
    """The distinct rows of each cluster, one cluster after another."""

    plan: Plan
    members: Members
    rows: np.ndarray
    """The rows that take part."""
    places: np.ndarray
    """Where each of them is in the plan."""


def _clusters(problem: Problem, labels: Any, noise: bool, min_answered: float) -> np.ndarray:
    """Each row's cluster, or a negative number if it takes no part."""
    clusters = read_labels(labels, len(problem.x), noise).codes
    clusters[find_incomplete(problem.x, min_answered)] = UNKNOWN
    return clusters


def _sort(problem: Problem, clusters: np.ndarray) -> _Sorted:
    rows = np.flatnonzero(clusters >= 0)
    if not len(rows) or np.ptp(clusters[rows]) == 0:
        raise FastbinError(
            f"the score compares clusters, but the labels name {min(len(rows), 1)}, "
            "-1 and incomplete rows aside"
        )
    keys = clusters[rows] * len(rows) + distinct(take(problem.x, rows)).kind
    _, first, places, copies = np.unique_all(keys)
    plan = Plan(with_rows(problem, problem.x[rows[first]]))
    return _Sorted(plan, Members(clusters[rows[first]], copies), rows, places)


def _widths(
    problem: Problem, clusters: np.ndarray, n_jobs: int | None, progress: Progress
) -> np.ndarray:
    plan, members, rows, places = _sort(problem, clusters)
    own, other = cluster_means(plan, members, n_jobs, progress)
    with np.errstate(invalid="ignore"):
        found = np.where(own == other, 0, (other - own) / np.maximum(own, other))
    found[np.bincount(*members)[members.clusters] == 1] = 0
    widths = np.full(len(clusters), np.nan)
    widths[rows] = found[places]
    return widths


def silhouette_samples(
    X: Any,
    labels: Any,
    metric: Any = None,
    *,
    noise: bool = True,
    w: Any = None,
    min_shared: int = 1,
    min_answered: float = 0.5,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """Each row's silhouette width, (b - a) / max(a, b), from -1 to 1 (Rousseeuw 1987).

    a is its mean distance to the rest of its cluster, and b the least to another cluster. A
    cluster of one has width 0. A row that is labelled -1, or answers under `min_answered` of the
    columns, takes no part and has NaN.

    >>> silhouette_samples([[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 1]], [0, 0, 1, -1]).tolist()
    [0.5, 0.5, 0.0, nan]
    """
    problem = pose_distances(X, metric, w, min_shared, n_jobs)
    return _widths(problem, _clusters(problem, labels, noise, min_answered), n_jobs, progress)


def silhouette_score(
    X: Any,
    labels: Any,
    metric: Any = None,
    *,
    sample_size: int | None = None,
    random_state: Any = None,
    noise: bool = True,
    w: Any = None,
    min_shared: int = 1,
    min_answered: float = 0.5,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> float:
    """The mean of `silhouette_samples`, over the rows that have a width. Higher is better.

    With `sample_size`, only that many random rows take part, as in scikit-learn.

    >>> silhouette_score([[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]], [0, 0, 1, 1])
    0.5
    """
    problem = pose_distances(X, metric, w, min_shared, n_jobs)
    clusters = _clusters(problem, labels, noise, min_answered)
    if sample_size is not None:
        from sklearn.utils import check_random_state

        shuffled = check_random_state(random_state).permutation(np.flatnonzero(clusters >= 0))
        clusters[shuffled[check_count("sample_size", sample_size) :]] = UNKNOWN
    widths = _widths(problem, clusters, n_jobs, progress)
    if np.isnan(widths).all():
        raise FastbinError("no row has a distance both to its own cluster and to another")
    return float(np.nanmean(widths))


def dunn(
    X: Any,
    labels: Any,
    metric: Any = None,
    *,
    noise: bool = True,
    w: Any = None,
    min_shared: int = 1,
    min_answered: float = 0.5,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> float:
    """The least distance between two clusters over the greatest inside one (Dunn 1974).

    Higher is better. It is 0 if two clusters touch, and otherwise infinite if none has any width.
    The same rows take part as in `silhouette_samples`.

    >>> dunn([[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]], [0, 0, 1, 1])
    2.0
    """
    problem = pose_distances(X, metric, w, min_shared, n_jobs)
    plan, members, *_ = _sort(problem, _clusters(problem, labels, noise, min_answered))
    apart, across = cluster_extremes(plan, members, n_jobs, progress)
    if apart == math.inf:
        raise FastbinError("no two rows of different clusters have a finite distance")
    return apart / across if across else math.inf if apart else 0.0
