"""`Graph`: the rows of one input, joined where they lie within a distance, in linear memory.

A sparse graph is found by one join and kept. A dense one is never held: each question is
answered by joins of its own, which leave out the rows that can no longer change the answer.
"""

import math
from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.bits.rows import frozen
from fastbin.engine import collect, threads
from fastbin.engine.forest import Forest
from fastbin.engine.matrix import tile
from fastbin.engine.pairs import score_pairs
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem, pose
from fastbin.engine.searches import Search
from fastbin.kernels.heaps import NOBODY
from fastbin.kernels.jit import kernel
from fastbin.measures import Measure

Edges = tuple[np.ndarray, np.ndarray]
EDGES_PER_ROW, LEAST_ROOM = 48, 1 << 20  # What may be kept, at 8 bytes an edge.
_FIRST_SAMPLE = 1024
_LINKS = 4  # With this many random edges each, the rows of a dense region hang together.


@kernel
def _add_weights(i: np.ndarray, j: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    for edge in range(i.shape[0]):
        totals[i[edge]] += weights[j[edge]]


def add_weights(i: np.ndarray, j: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    _add_weights(frozen(i, np.int64), frozen(j, np.int64), frozen(weights), totals)


def take(bits: BitMatrix, rows: np.ndarray) -> BitMatrix:
    """`bits[rows]` for ascending rows, with no copy if they are all of them."""
    return bits if len(rows) == len(bits) else bits[rows]


@cache
def _separates(measure: Measure) -> bool:
    """Whether unequal rows are never at distance 0. Four bits give every mix of a, b, c and d."""
    patterns = np.unpackbits(np.arange(16, dtype=np.uint8)[:, None], axis=1)[:, 4:]
    plan, rows = Plan(pose(patterns, None, measure)), range(16)
    distances = tile(plan, "distance", rows, rows, np.empty((16, 16)))
    return bool((distances + np.eye(16) > 0).all())


def _zero_means_equal(problem: Problem) -> bool:
    """For complete rows. A weight or a numeric gap that rounding could lose rules it out."""
    numbers, measure, weights = problem.x.numbers, problem.measure, problem.weights
    tuned = any(not 1e-3 < parameter < 10 for parameter in measure.parameters)
    if tuned or not measure.coefficient.built_in or not _separates(measure):
        return False
    if weights is not None and weights.min(initial=np.inf) < max(1e-6 * weights.sum(), 1e-20):
        return False
    for column in () if numbers is None else numbers.T:
        values = np.unique(column[~np.isnan(column)])
        if len(values) > 1 and np.diff(values).min() < max(1e-8 * np.ptp(values), 1e-20):
            return False
    return numbers is None or not np.signbit(numbers[numbers == 0]).any()


class Graph:
    """The problem's two sides are the same rows, and its measure is symmetric.

    `distinct` promises that no two equal rows are joined, which spares a search at distance 0.
    """

    def __init__(
        self,
        problem: Problem,
        limit: float,
        n_jobs: int | None = None,
        progress: threads.Progress = False,
        distinct: bool = False,
    ) -> None:
        self.problem, self.limit, self.n = problem, limit, len(problem.x)
        self.n_jobs, self.progress = n_jobs, progress
        self.room = max(EDGES_PER_ROW * self.n, LEAST_ROOM)
        self._only_gaps = distinct and limit == 0 and _zero_means_equal(problem)

    def _scanner(self, rows: np.ndarray, others: np.ndarray | None) -> Search:
        x = take(self.problem.x, rows)
        y = x if others is None else take(self.problem.x, others)
        plan = Plan(self.problem._replace(x=x, y=y))
        return collect.search_for(
            plan, "distance", self.limit, upper=others is None, n_jobs=self.n_jobs
        )

    def pairs(
        self, rows: np.ndarray, others: np.ndarray | None = None, quiet: bool = False
    ) -> Iterator[Edges]:
        """Batches of the edges among `rows`, or from them to `others`. Both lists ascend."""
        right = rows if others is None else others
        if not len(rows) or not len(right):
            return
        scanner, whole = self._scanner(rows, others), len(rows) == len(right) == self.n

        def edges(task: collect.Task) -> Iterator[Edges]:
            for i, j, _ in scanner.hits(task):
                yield (i, j) if whole else (rows[i], right[j])

        progress = False if quiet else self.progress
        yield from threads.stream(edges, scanner.tasks(), n_jobs=self.n_jobs, progress=progress)

    def _all_pairs(self) -> Iterator[Edges]:
        if not self._only_gaps:
            yield from self.pairs(np.arange(self.n))
            return
        bits, gaps = self.problem.x, np.zeros(self.n, bool)
        if bits.masked:
            row, _, missing = bits.cells()
            gaps[row[missing]] = True
        if bits.numbers is not None:
            gaps |= np.isnan(bits.numbers).any(axis=1)
        yield from self.pairs(np.flatnonzero(gaps))
        yield from self.pairs(np.flatnonzero(gaps), np.flatnonzero(~gaps))

    def _looks_dense(self) -> bool:
        """Whether random pairs, of which 30 would be edges if the room were just full, say so."""
        n_pairs = math.comb(self.n, 2)
        if n_pairs <= self.room or self._only_gaps:
            return False
        i, j = np.random.default_rng(0).integers(self.n, size=(2, 30 * n_pairs // self.room))
        distances = score_pairs(Plan(self.problem), "distance", i, j, self.n_jobs)
        return bool(np.count_nonzero((distances <= self.limit) & (i != j)) > 30)

    @cached_property
    def edges(self) -> list[Edges] | None:
        """Every edge once, in batches, or None if there is no room for them."""
        if self._looks_dense():
            return None
        kept, count, index = [], 0, np.int32 if self.n < 2**31 else np.int64
        for i, j in self._all_pairs():
            if (count := count + len(i)) > self.room:
                return None
            if len(i):
                kept.append((i.astype(index), j.astype(index)))
        return kept

    def degrees(self, weights: np.ndarray) -> np.ndarray:
        """For each row, its own weight and its neighbours'."""
        totals = weights.copy()
        for i, j in self._all_pairs() if self.edges is None else self.edges:
            add_weights(i, j, weights, totals)
            add_weights(j, i, weights, totals)
        return totals

    def _until_enough(
        self, rows: np.ndarray, weights: np.ndarray, totals: np.ndarray, enough: float, share: float
    ) -> Iterator[Edges]:
        """Add up neighbours from ever larger random samples, of up to `share` of the rows.

        A row drops out once its total is enough, so few of its edges are ever found.
        """
        shuffled = np.random.default_rng(0).permutation(rows)[: math.ceil(share * len(rows))]
        start, stop = 0, _FIRST_SAMPLE
        while start < len(shuffled) and len(rows := rows[totals[rows] < enough]):
            for i, j in self.pairs(rows, np.sort(shuffled[start:stop])):
                i, j = i[i != j], j[i != j]
                add_weights(i, j, weights, totals)
                yield i, j
            start, stop = stop, 3 * stop

    def degrees_up_to(self, weights: np.ndarray, enough: float) -> np.ndarray:
        """As `degrees`, but a count may stop anywhere from `enough` on."""
        if self.edges is not None:
            return self.degrees(weights)
        totals = weights.copy()
        for _ in self._until_enough(np.arange(self.n), weights, totals, enough, 1):
            pass
        return totals

    def components(self, chosen: np.ndarray) -> Forest:
        """The sets that the edges between the rows of the mask `chosen` make."""
        forest, rows = Forest(self.n), np.flatnonzero(chosen)
        if self.edges is not None:
            for i, j in self.edges:
                both = chosen[i] & chosen[j]
                forest.join(i[both], j[both])
            return forest
        for edges in self._until_enough(rows, np.ones(self.n), np.zeros(self.n), _LINKS, 1 / 8):
            forest.join(*edges)
        while len(rows):
            # Nearly all edges now lie inside the large sets, where they can change nothing.
            roots = forest.roots()[rows]
            inside = roots == np.bincount(roots).argmax()
            if np.count_nonzero(inside) < max(_FIRST_SAMPLE, len(rows) / 64):
                break
            for edges in self.pairs(rows[~inside], rows[inside]):
                forest.join(*edges)
            rows = rows[~inside]
        for edges in self.pairs(rows):
            forest.join(*edges)
        return forest

    def nearest(self, asking: np.ndarray, chosen: np.ndarray) -> Edges:
        """The rows of one mask that have a neighbour in another, and the nearest such neighbour."""
        if self.edges is None:
            rows, others = np.flatnonzero(asking), np.flatnonzero(chosen)
            found = collect.nearest(self._scanner(rows, others), 1, self.progress)[1][:, 0]
            return rows[found != NOBODY], others[found[found != NOBODY]]
        parts = [np.empty((2, 0), np.int64)]
        for one, other in self.edges:
            for i, j in ((one, other), (other, one)):
                wanted = asking[i] & chosen[j]
                parts.append(np.stack([i[wanted], j[wanted]]))
        i, j = np.hstack(parts)
        distances = score_pairs(Plan(self.problem), "distance", i, j, self.n_jobs)
        order = np.lexsort((j, distances, i))
        best = order[np.diff(i[order], prepend=-1) > 0]
        return i[best], j[best]
