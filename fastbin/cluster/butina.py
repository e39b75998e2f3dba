"""Sphere exclusion (Taylor 1995; Butina 1999)."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastbin.bits.rows import frozen
from fastbin.cluster.answers import keep_answered
from fastbin.cluster.kinds import Kinds, check_distance, with_rows
from fastbin.cluster.spaced import Spaced
from fastbin.engine import collect, threads
from fastbin.engine.graph import Edges, Graph
from fastbin.engine.plan import Plan
from fastbin.engine.threads import Progress
from fastbin.errors import FastbinError
from fastbin.kernels.jit import inline, kernel
from fastbin.kernels.scalars import at

_WAITING, _N_CLUSTERS = range(2)
_STEP = 1 << 25  # Neighbours looked at in one compiled call.
# Neighbours listed at a time in a dense graph. More would be of rows that an earlier centre takes.
_LISTED_PER_ROW, _LEAST_LISTED = 4, 1 << 18


class _Lists(NamedTuple):
    """Row r's neighbours are `rows[starts[r] : stops[r]]`, if `stops[r]` is not -1."""

    starts: np.ndarray
    stops: np.ndarray
    rows: np.ndarray


class _Queue(NamedTuple):
    """Would-be centres. A key is `count * len(kind) + row`, so ties go to the higher row."""

    heap: np.ndarray
    sizes: np.ndarray
    """How many keys wait, and how many clusters there are."""
    kind: np.ndarray
    copies: np.ndarray
    labels: np.ndarray
    centres: np.ndarray


@kernel
def _append(i: np.ndarray, j: np.ndarray, lists: _Lists) -> None:
    for edge in range(i.shape[0]):
        if i[edge] != j[edge]:
            lists.rows[lists.stops[i[edge]]] = j[edge]
            lists.stops[i[edge]] += 1


def _list_neighbours(edges: Iterable[Edges], listed: np.ndarray, most: np.ndarray) -> _Lists:
    """The rows in the mask `listed` have up to `most` neighbours each."""
    sizes = most * listed
    starts = np.cumsum(sizes) - sizes
    index = np.int32 if len(listed) < 2**31 else np.int64
    lists = _Lists(starts, np.where(listed, starts, -1), np.empty(sizes.sum(), index))
    for i, j in edges:
        _append(frozen(i, np.int64), frozen(j, np.int64), lists)
    return lists


@inline
def _replace_top(heap: Any, size: int, key: int) -> None:
    place, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1] > heap[child]
        if heap[child] < key:
            break
        heap[place], place, child = heap[child], child, 2 * child + 1
    heap[place] = key


@kernel
def _pick(queue: _Queue, lists: _Lists, reorder: bool) -> bool:
    """Make clusters for a while. Returns whether the next centre's neighbours must be listed.

    Counts only fall, so a row is counted again only when it comes to the top.
    """
    heap, sizes, labels = at(queue.heap, 0), at(queue.sizes, 0), at(queue.labels, 0)
    n, work = queue.kind.shape[0], 0
    while sizes[_WAITING] and work < _STEP:
        count, row = divmod(heap[0], n)
        centre, work = queue.kind[row], work + 64
        if labels[centre] < 0:
            start, stop = lists.starts[centre], lists.stops[centre]
            if stop < 0:
                return True
            near, left, work = at(lists.rows, start), count, work + stop - start
            if reorder:
                left, size = queue.copies[centre], 0
                for k in range(stop - start):
                    if labels[near[k]] < 0:
                        near[size], size, left = near[k], size + 1, left + queue.copies[near[k]]
                lists.stops[centre] = stop = start + size
            if 1 < left < count:
                _replace_top(heap, sizes[_WAITING], left * n + row)
                continue
            if left > 1:
                labels[centre], queue.centres[sizes[_N_CLUSTERS]] = sizes[_N_CLUSTERS], row
                for k in range(stop - start):
                    if labels[near[k]] < 0:
                        labels[near[k]] = sizes[_N_CLUSTERS]
                sizes[_N_CLUSTERS] += 1
        sizes[_WAITING] -= 1
        _replace_top(heap, sizes[_WAITING], heap[sizes[_WAITING]])
    return False


def _list_next(graph: Graph, queue: _Queue) -> _Lists:
    """Drop the keys of rows that are taken, and list the neighbours of the first that remain."""
    n, keys = len(queue.kind), queue.heap[: queue.sizes[_WAITING]]
    keys = np.sort(keys[queue.labels[queue.kind[keys % n]] < 0])[::-1]
    queue.heap[: len(keys)], queue.sizes[_WAITING] = keys, len(keys)
    counts, free = np.minimum(keys // n, graph.n), np.flatnonzero(queue.labels < 0)
    first = 1 + np.searchsorted(np.cumsum(counts), max(_LISTED_PER_ROW * len(free), _LEAST_LISTED))
    most = np.zeros(graph.n, np.int64)
    most[queue.kind[keys[:first] % n]] = counts[:first]
    return _list_neighbours(graph.pairs(np.flatnonzero(most), free, quiet=True), most > 0, most)


def _cluster(graph: Graph, kinds: Kinds, reorder: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each kind's cluster, and each cluster's centre as a row."""
    n, copies, last = len(kinds.kind), kinds.copies, np.zeros(graph.n, np.int64)
    np.maximum.at(last, kinds.kind, np.arange(n))
    counts = graph.degrees(copies)
    heap = np.sort((counts * n + last)[counts > 1])[::-1].copy()
    labels, centres = np.full(graph.n, -1), np.empty(graph.n, np.int64)
    queue = _Queue(heap, np.array([len(heap), 0]), kinds.kind, copies, labels, centres)
    both_ways = (way for i, j in graph.edges or () for way in ((i, j), (j, i)))
    listed = np.full(graph.n, graph.edges is not None)
    most = graph.degrees(np.ones(graph.n, np.int64)) if listed.any() else counts
    lists = _list_neighbours(both_ways, listed, most)

    def hundredths() -> Iterable[None]:
        nonlocal lists
        for hundredth in reversed(range(100)):
            while queue.sizes[_WAITING] > hundredth * len(heap) // 100:
                if _pick(queue, lists, reorder):
                    lists = _list_next(graph, queue)
            yield

    for _ in threads.reporting(hundredths(), 100, graph.edges is None and graph.progress):
        pass
    alone, made = np.sort(last[labels < 0])[::-1], queue.sizes[_N_CLUSTERS]
    labels[kinds.kind[alone]] = made + np.arange(len(alone))
    return labels, np.append(centres[:made], alone)


class Butina(Spaced):
    """Clusters of the rows within `max_distance` of a centre, in linear memory.

    The row with the most neighbours, the last of any that tie, becomes a centre and takes those
    that are still free; then the next free row does. With `reorder`, only free neighbours count.
    `Butina(0)` groups duplicates.

    labels_          each row's cluster, in the order they were made
    centre_indices_  each cluster's centre, as a row number
    incomplete_      the rows that answer under `min_answered` of the columns, labelled -1

    >>> model = Butina(0.4).fit([[1, 1, 0, 0], [1, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]])
    >>> model.labels_.tolist(), model.centre_indices_.tolist()
    ([0, 0, 0, 1], [1, 3])
    """

    def __init__(
        self,
        max_distance: float = 0.35,
        metric: Any = None,
        reorder: bool = False,
        *,
        w: Any = None,
        min_shared: int = 1,
        min_answered: float = 0.5,
        n_jobs: int | None = None,
        progress: Progress = None,
    ) -> None:
        self.max_distance, self.metric, self.reorder = max_distance, metric, reorder
        self.w, self.min_shared, self.min_answered = w, min_shared, min_answered
        self.n_jobs, self.progress = n_jobs, progress

    def fit(self, X: Any, y: Any = None) -> "Butina":
        limit = check_distance("max_distance", self.max_distance)
        if not isinstance(self.reorder, bool | np.bool_):
            raise FastbinError(f"reorder is True or False, not {self.reorder!r}")
        problem = self._pose(X)
        kept = keep_answered(problem.x, self.min_answered)
        kinds = Kinds.of(with_rows(problem, kept.rows), limit)
        labels, centres = _cluster(self._graph(kinds, limit), kinds, bool(self.reorder))
        self.labels_, self.incomplete_ = kept.spread(labels[kinds.kind]), kept.incomplete
        self.centre_indices_ = kept.positions[centres]
        self._centres = with_rows(problem, kept.rows[centres])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The first cluster whose centre is within `max_distance` of each row, or -1."""
        check_is_fitted(self)
        kept, problem = self._against(X, self._centres)
        scanner = collect.search_for(
            Plan(problem), "distance", self.max_distance, n_jobs=self.n_jobs
        )
        first = np.full(len(problem.x), len(problem.y))
        for hits in threads.stream(
            scanner.hits, scanner.tasks(), n_jobs=self.n_jobs, progress=self.progress
        ):
            np.minimum.at(first, hits.i, hits.j)
        return kept.spread(np.where(first < len(problem.y), first, -1))
