"""`Inverted`: a search for rows so sparse that most pairs share no column."""

import math
from collections.abc import Iterator

import numpy as np

from fastbin.bits import rows as storage
from fastbin.engine import searches, threads
from fastbin.engine.plan import Plan, Task, even_ranges
from fastbin.engine.searches import UnsortedSearch
from fastbin.host import thread_count
from fastbin.kernels.catch import Catch
from fastbin.kernels.postings import SPARE, Postings, Visit, invert, visit_postings

_RUN = 1 << 16  # The most right rows that share postings. Their counts fit the L2 cache.
_OVERLAP, _INVERTING = 14, 24  # Cycles for each overlap, and for each set bit on the right.


def _sparsity(plan: Plan) -> tuple[float, float]:
    """From a sample of right rows: their mean ones, and the mean overlap of two."""

    def measure() -> tuple[float, float]:
        right, m = plan.layout.right, plan.shape[1]
        size = right.words.shape[1] + len(right.items) / m + 1
        sample = storage.take(right, slice(None, None, math.ceil(m / max(16, 4096 / size))))
        n, copies = len(sample.words), np.unique_counts(storage.to_cells(sample)[1]).counts
        return float(copies.sum() / n), float(copies @ (copies - 1) / max(n * (n - 1), 1))

    return plan.remember("sparsity", measure)


def _overlap_cycles(plan: Plan) -> float:
    """For one left row."""
    (ones, overlap), m = _sparsity(plan), plan.shape[1]
    return _OVERLAP * overlap * m + math.ceil(m / _RUN) * (600 + 40 * ones)


def _pays(plan: Plan) -> bool:
    """Whether postings are faster than panels, and no larger than the rows."""
    (n, m), n_bits = plan.shape, plan.problem.y.n_bits
    width, indexed = plan.layout.right.words.shape[1], "index" in plan.memory
    if plan.is_tiny or n_bits <= 128:
        return False
    if width and not indexed and (n * m < 1 << 20 or plan.costs.lines**2 > n_bits / 8):
        return False  # Too little work, or too dense, to be worth a sample.
    ones, _ = _sparsity(plan)
    if math.ceil(m / _RUN) * n_bits > ones * m + (1 << 20):
        return False
    by_postings = n * _overlap_cycles(plan)
    by_panels = n * m * (0.3 + 0.035 * ones)
    if not indexed:
        by_postings += m * (_INVERTING * ones + 4 * width) + 6 * n_bits
    if not (indexed and width):
        by_panels += m * (12 * ones + 5 * width)
    return by_postings < by_panels


def suits(plan: Plan) -> bool:
    """For plain bits, under a measure that is 0 without an overlap."""
    right = plan.layout.right
    if plan.layout.name != "plain" or plan.problem.weights is not None or 0 in plan.shape:
        return False
    if not (_pays(plan) and plan.measure.needs_overlap):
        return False
    most = 64 * right.words.shape[1]
    return bool(plan.remember("longest", lambda: np.diff(right.starts).max(initial=most)) < 1 << 16)


def _postings(plan: Plan, n_jobs: int | None) -> list[Postings]:
    right, m = plan.layout.right, plan.shape[1]

    def build(run: range) -> Postings:
        if storage.is_listed(right):
            ones = np.diff(right.starts[run.start : run.stop + 1]).astype(np.uint16)
        else:
            ones = np.bitwise_count(right.words[run.start : run.stop]).sum(1, np.uint16)
        ends = np.zeros(plan.problem.y.n_bits + 2, np.uint32)
        rows, extremes = np.empty(ones.sum() + SPARE, np.uint16), (int(ones.min()), int(ones.max()))
        odd = np.flatnonzero((ones == 0) | (ones == plan.problem.y.n_bits))
        postings = Postings(run.start, ends, rows, ones, extremes, odd)
        invert(right, postings, np.empty(extremes[1], np.int32), np.empty(extremes[1], np.uint32))
        return postings

    count = min(
        thread_count(n_jobs), 4, 1 + int(m * _sparsity(plan)[0]) // plan.problem.y.n_bits // 2
    )
    runs = even_ranges(m, min(_RUN, searches.BATCH // 2, math.ceil(m / count)))
    return list(threads.run(build, runs, n_jobs=n_jobs))


class Inverted(UnsortedSearch):
    def _arrange(self) -> float:
        self.postings = self.plan.remember("postings", lambda: _postings(self.plan, self.n_jobs))
        return _overlap_cycles(self.plan)

    def _steps(self, task: Task, catch: Catch) -> Iterator[int]:
        plan, columns = self.plan, task.columns(self.plan.shape[1])
        x, room = plan.left_block(np.arange(task.rows.start, task.rows.stop)), plan.room()
        counts = np.zeros(len(self.postings[-1].ones), np.uint16)
        overlaps = np.empty(2 * max(len(run.rows) for run in self.postings), np.uint16)
        spaces = counts, overlaps, np.empty(64 * plan.layout.left.words.shape[1], np.int32)
        visit = Visit(x, columns.start, columns.stop, self.upper, plan.measure.monotone, *spaces)
        for run in self.postings:
            turn, after = 0, max(columns.start, task.rows.start * self.upper)
            while turn < len(x.rows) and after - len(run.ones) < run.first < columns.stop:
                turn, n_hits = visit_postings(
                    self.scorer, plan.pairing, run, visit, catch, turn, room
                )
                yield n_hits
