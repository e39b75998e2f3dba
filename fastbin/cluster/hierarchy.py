"""Agglomerative trees. A merge is kept as a link between a row of each side."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastbin.bits.rows import frozen
from fastbin.cluster.answers import count_unanswered
from fastbin.cluster.kinds import Kinds, pose_distances, with_rows
from fastbin.engine import matrix, threads
from fastbin.engine.forest import root
from fastbin.engine.graph import take
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem
from fastbin.engine.spanning import Links, spanning_tree
from fastbin.engine.sweeps import find_undefined
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError
from fastbin.host import require_memory
from fastbin.kernels.jit import kernel
from fastbin.kernels.scalars import at
from fastbin.spelling import flag

METHODS = ("single", "complete", "average", "weighted", "ward")
_BLIND_TO_COPIES = ("single", "complete", "weighted")
_BATCH = 128  # Smaller components share a matrix, since setting one up costs more than filling it.


def check_method(method: Any) -> str:
    if not isinstance(method, str) or method not in METHODS:
        raise FastbinError(f"the linkage is one of {', '.join(METHODS)}, not {method!r}")
    return method


def require_distances(kinds: Kinds, positions: np.ndarray, n_jobs: int | None) -> None:
    """Refuse a pair with no distance. Only rows with many gaps need to be tried."""
    problem, first = kinds.problem, kinds.first
    gaps, n_columns = count_unanswered(problem.x)
    spare = n_columns if problem.weights is None else np.count_nonzero(problem.weights)
    spare -= problem.min_shared
    if math.isnan(problem.measure.undefined or 0):
        spare = -1
    left, right = np.flatnonzero(2 * gaps > spare), np.flatnonzero(gaps + gaps.max() > spare)
    pair = None
    if len(left):
        pair = find_undefined(Plan(problem.select(left, right)), first[left], first[right], n_jobs)
    if pair is None and np.isnan(kinds.gaps).any():
        pair = tuple(np.flatnonzero(kinds.kind == np.isnan(kinds.gaps).argmax())[:2])
    if pair is not None:
        i, j = sorted(positions[list(pair)].tolist())
        lower = f", or lower {flag('min_shared')}" if problem.min_shared > 1 else ""
        raise FastbinError(
            f"rows {i} and {j} have no distance (NaN), and a linkage needs every one; leave out "
            f"rows with few answers, as a higher {flag('min_answered')} does in AGNES{lower}"
        )


def _too_far() -> FastbinError:
    return FastbinError("some distances are infinite; scale the columns down or change the metric")


def _single(kinds: Kinds, n_jobs: int | None, progress: Progress) -> Links:
    """A copy hangs from the first row of its kind, or from that row's neighbour if it is nearer."""
    tree, n = spanning_tree(kinds.problem, n_jobs, progress), len(kinds.first)
    if len(tree.i) < n - 1:
        raise _too_far()
    anchors, heights = np.arange(n), kinds.gaps.copy()
    if heights.any():
        ends = np.column_stack([tree.i, tree.j]).ravel()
        rows, places = np.unique(ends, return_index=True)
        nearer = tree.heights[places // 2] < heights[rows]
        rows, places = rows[nearer], places[nearer]
        anchors[rows], heights[rows] = ends[places ^ 1], tree.heights[places // 2]
    repeats, first = kinds.repeats, kinds.first
    kind = kinds.kind[repeats]
    copies = Links(first[anchors[kind]], repeats, heights[kind])
    return Links.gather([copies, Links(first[tree.i], first[tree.j], tree.heights)])


@kernel
def _leaves(merges: np.ndarray, leaves: np.ndarray) -> None:
    """Give each cluster of a linkage matrix, after the rows themselves, one of its rows."""
    for step in range(merges.shape[0]):
        leaves[merges.shape[0] + 1 + step] = leaves[np.int64(merges[step, 0])]


def _by_matrix(
    problem: Problem, rows: np.ndarray, method: str, n_jobs: int | None, progress: Progress
) -> Links:
    import fastcluster

    distances = np.empty(math.comb(len(rows), 2))
    plan = Plan(with_rows(problem, take(problem.x, rows)))
    matrix.fill(plan, "distance", distances, n_jobs, progress)
    may_overflow = problem.x.numbers is not None or not problem.measure.coefficient.built_in
    if may_overflow and not max(distances.max(), -distances.min()) < 1e150:
        raise _too_far()
    merges = fastcluster.linkage(distances, method, preserve_input=False)
    leaves = np.append(rows, rows[1:])
    _leaves(frozen(merges), leaves)
    i, j = leaves[merges[:, :2].T.astype(np.int64)]
    return Links(i, j, merges[:, 2])


def _batches(components: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of each component that has several, or of a few small components together."""
    sizes = np.bincount(components)
    order = np.argsort(components, kind="stable")
    order, sizes = order[sizes[components[order]] > 1], sizes[sizes > 1]
    start = stop = 0
    for size in sizes.tolist():
        if stop > start and stop + size - start > _BATCH:
            yield np.sort(order[start:stop])
            start = stop
        stop += size
    if stop > start:
        yield np.sort(order[start:stop])


def build_tree(
    problem: Problem,
    kinds: Kinds,
    method: str,
    n_jobs: int | None,
    progress: Progress,
    components: np.ndarray | None = None,
) -> Links:
    """The merges, lowest first. With a component per row, only those inside one are sure."""
    if method == "single":
        return _single(kinds, n_jobs, progress)
    rows, parts = np.arange(len(problem.x)), []
    if method in _BLIND_TO_COPIES and not kinds.gaps.any():
        rows, repeats = kinds.first, kinds.repeats
        parts = [Links(rows[kinds.kind[repeats]], repeats, np.zeros(len(repeats)))]
    batches = [
        rows[part]
        for part in _batches(np.zeros_like(rows) if components is None else components[rows])
    ]
    largest = max(map(len, batches), default=0)
    cut = f"{'give AGNES a' if components is None else 'lower'} {flag('distance_threshold')}"
    require_memory(
        8 * math.comb(largest, 2),
        f"{method} linkage of {largest:,} {'rows' if components is None else 'connected rows'}",
        f"{cut}, or use single linkage, DBSCAN or Butina, which need no matrix",
    )
    alone = len(batches) == 1
    trees = (_by_matrix(problem, part, method, n_jobs, alone and progress) for part in batches)
    return Links.gather([*parts, *threads.reporting(trees, len(batches), not alone and progress)])


@kernel
def _number(links: Links, parents: np.ndarray, merges: np.ndarray) -> None:
    parent, n = at(parents, 0), merges.shape[0] + 1
    for step in range(n - 1):
        one, other = root(parent, links.i[step]), root(parent, links.j[step])
        parent[one] = parent[other] = n + step
        size = (1 if one < n else merges[one - n, 3]) + (1 if other < n else merges[other - n, 3])
        merges[step, 0], merges[step, 1] = min(one, other), max(one, other)
        merges[step, 2], merges[step, 3] = links.heights[step], size


def linkage_matrix(links: Links) -> np.ndarray:
    """A whole tree in SciPy's form."""
    merges = np.empty((len(links.i), 4))
    _number(links, np.arange(2 * len(merges) + 1), merges)
    return merges


def linkage(
    X: Any,
    method: str = "average",
    metric: Any = None,
    *,
    w: Any = None,
    min_shared: int = 1,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """SciPy's linkage matrix over every row of X: two clusters, a height and a size per merge.

    `method` is "single", "complete", "average", "weighted" or "ward". Single linkage needs no
    distance matrix; the others need 4n² bytes.

    >>> linkage([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 0, 0]]).tolist()
    [[0.0, 2.0, 0.5, 2.0], [1.0, 3.0, 1.0, 3.0]]
    """
    check_method(method)
    problem = pose_distances(X, metric, w, min_shared, n_jobs)
    kinds = Kinds.of(problem)
    require_distances(kinds, np.arange(len(problem.x)), n_jobs)
    return linkage_matrix(build_tree(problem, kinds, method, n_jobs, progress))
