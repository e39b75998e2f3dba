"""What a unit computes. Nothing here knows of files, threads or Dask."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.engine import collect
from fastbin.engine.duplicates import distinct
from fastbin.engine.plan import Plan, Task, even_ranges
from fastbin.engine.problem import Problem
from fastbin.engine.shelf import shelve
from fastbin.engine.threads import check_cancelled
from fastbin.kernels.lanes import LANES
from fastbin.pairwise import fill_matrix

BLOCK = 2048  # Left rows that a search takes through the panels together.
RECORD = np.dtype([("place", np.int64), ("distance", np.float64), ("similarity", np.float64)])
"""A pair (i, j) has the place i * m + j, where m is the number of right rows."""


class Stage(NamedTuple):
    """The rows of the two slabs."""

    x: range
    y: range


class Unit(NamedTuple):
    """A rectangle of a stage. A search counts in the stage's own sorted orders."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def area(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    def quarters(self) -> list["Unit"]:
        top, bottom, left, right = self
        if bottom - top >= 256 or right - left <= LANES:
            rows = even_ranges(bottom - top, (bottom - top + 3) // 4)
            return [Unit(top + r.start, top + r.stop, left, right) for r in rows]
        step = -(-(right - left) // (4 * LANES)) * LANES
        return [Unit(top, bottom, at, min(at + step, right)) for at in range(left, right, step)]


Result = np.ndarray | list[Unit]
"""A tile, or records, or the smaller units to run instead if there would be too many records."""
Compute = Callable[[Unit], Result]


def _bare(bits: BitMatrix) -> BitMatrix:
    return replace(bits, ids=None, labels=None, columns=None, encoding=None)


def _planned(problem: Problem, memory: Any, n_jobs: int | None) -> Plan:
    """Many left rows share the right slab's panels with other stages.

    The right rows' order must not depend on which stages a process ran before, so what is shared
    is always built in the same way.
    """
    plan = Plan(problem, memory if len(problem.x) > BLOCK else None)
    if len(problem.x) > BLOCK and plan.has_panels:
        shelve(plan, True, n_jobs)
    return plan


class Slab:
    """Rows without their names, and what this process has prepared from them."""

    def __init__(self, bits: BitMatrix) -> None:
        self.bits = _bare(bits)
        self.lock = threading.Lock()
        self.memory: dict[Any, Any] = {}
        self.prepared: dict[Stage, Compute] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Slab, (self.bits,)

    def __sizeof__(self) -> int:
        return self.bits.nbytes


@dataclass
class Work:
    """A problem without its rows. With `same`, both sides are one input."""

    settled: tuple[Any, ...]
    """The fields of the `Problem` after x and y."""
    same: bool
    n_right: int

    def ready(self, stage: Stage, x: Slab, y: Slab, n_jobs: int) -> Compute:
        """The stage's function, made once however many threads ask for it."""
        with y.lock:
            if stage not in y.prepared:
                y.prepared.clear()
                problem = Problem(x.bits, y.bits, *self.settled)
                y.prepared[stage] = self._prepare(problem, stage, y.memory, n_jobs)
            return y.prepared[stage]

    def _prepare(self, problem: Problem, stage: Stage, memory: Any, n_jobs: int | None) -> Compute:
        raise NotImplementedError

    def _records(self, stage: Stage, i: Any, j: Any, distances: Any, scores: Any) -> np.ndarray:
        records = np.empty(len(i), RECORD)
        records["place"] = (i + stage.x.start) * self.n_right + (j + stage.y.start)
        records["distance"], records["similarity"] = distances, scores
        return records


@dataclass
class MatrixWork(Work):
    """With `same`, only the pairs i < j are wanted."""

    form: str
    dtype: np.dtype

    def _prepare(self, problem: Problem, stage: Stage, memory: Any, n_jobs: int | None) -> Compute:
        def tile(unit: Unit) -> Result:
            part = problem.select(slice(unit.top, unit.bottom), slice(unit.left, unit.right))
            return fill_matrix(
                part, self.form, False, None, self.dtype, 1, lambda *_: check_cancelled()
            )

        return tile


@dataclass
class NearestWork(Work):
    """A unit gives each of its rows' best k among its columns, in order."""

    reach: collect.Reach
    k: int

    def _prepare(self, problem: Problem, stage: Stage, memory: Any, n_jobs: int | None) -> Compute:
        n, m = len(problem.x), len(problem.y)
        order, plan = np.arange(n), _planned(problem, memory, n_jobs)
        if n > BLOCK:  # Rows with as many ones search alike, and equal rows search only once.
            order = np.lexsort((distinct(problem.x).kind, plan.left_block(order).margins[0]))

        def nearest(unit: Unit) -> Result:
            rows, width = order[unit.top : unit.bottom], unit.right - unit.left
            part = problem.select(rows, None if width == m else slice(unit.left, unit.right))
            own = rows + (stage.x.start - stage.y.start - unit.left)
            inside = (own >= 0) & (own < width) & self.same
            skipped = np.where(inside, own, width) if inside.any() else None
            found, *values = collect.top_k(
                part, self.reach, min(self.k, width), skipped, 1, False,
                plan.memory if width == m else None,
            )  # fmt: skip
            kept = found >= 0
            i, j = np.repeat(rows, kept.sum(axis=1)), found[kept] + unit.left
            return self._records(stage, i, j, *(value[kept] for value in values))

        return nearest


@dataclass
class PairWork(Work):
    reach: collect.Reach
    most_hits: int = 0
    """A unit with more is split, since a result must fit in memory and in one checkpoint."""

    def _prepare(self, problem: Problem, stage: Stage, memory: Any, n_jobs: int | None) -> Compute:
        plan = _planned(problem, memory, n_jobs)
        scanner = collect.pair_scanner(plan, self.reach, self.same and stage.x == stage.y, n_jobs)
        block = max(len(task.rows) for task in scanner.tasks())

        def pairs(unit: Unit) -> Result:
            found, count = [], 0
            for top in range(unit.top, unit.bottom, block):
                first = max(unit.left, top if scanner.triangular else 0) // LANES
                rows = range(top, min(top + block, unit.bottom))
                task = Task(rows, range(first, -(-unit.right // LANES)))
                for hits in scanner.hits(task) if task.panels else ():
                    if (count := count + len(hits.i)) > max(self.most_hits, LANES):
                        return unit.quarters()
                    found.append(hits)
            if not count:
                return np.empty(0, RECORD)
            hits = collect.Hits(*map(np.concatenate, zip(*found)))
            del found
            return self._records(stage, hits.i, hits.j, *self.reach.both_forms(plan, hits))

        return pairs
