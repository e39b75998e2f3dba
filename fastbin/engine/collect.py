"""The collectors of a search: nearest rows, pairs, and neighbour counts.

They work on keys, where lower is nearer. Each merge gives the same result in any order.
"""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastbin.engine import euclidean, inverted, ranking, shortlist, threads
from fastbin.engine.duplicates import distinct
from fastbin.engine.pairs import rescore, score_pairs
from fastbin.engine.plan import Plan, Task
from fastbin.engine.problem import Problem
from fastbin.engine.scanning import Scanner
from fastbin.engine.searches import Hits, Search
from fastbin.errors import FastbinError
from fastbin.kernels.heaps import NOBODY
from fastbin.kernels.jit import kernel
from fastbin.measures import Measure

Memory = dict[Any, Any] | None


class Reach(NamedTuple):
    """What a search ranks by, "distance" or "negated" similarity, and the last key it accepts."""

    form: str
    limit: float

    @classmethod
    def of(cls, measure: Measure, max_distance: Any, min_similarity: Any) -> "Reach":
        if max_distance is not None and min_similarity is not None:
            raise FastbinError("give max_distance or min_similarity, not both")
        if max_distance is None and min_similarity is None:
            return cls("distance" if measure.has_distance else "negated", math.inf)
        name = "min_similarity" if max_distance is None else "max_distance"
        value = min_similarity if max_distance is None else max_distance
        if not isinstance(value, Real) or value != value:
            raise FastbinError(f"{name} must be a number, not {value!r}")
        measure.require(name[4:])
        if measure.coefficient.built_in:
            top = measure.coefficient.range[1]
            if name == "max_distance" and float(value) < 0:
                raise FastbinError(f"no distance is below 0, so max_distance={value} finds nothing")
            if name == "min_similarity" and float(value) > top:
                raise FastbinError(
                    f"min_similarity is {value}, but {measure.name} is at most {top}"
                )
        return (
            cls("negated", -float(value)) if max_distance is None else cls("distance", float(value))
        )

    def both_forms(
        self, plan: Plan, hits: Hits, n_jobs: int | None = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The hits' distances and similarities. A form that the measure lacks is NaN."""
        other = rescore(plan, self.form, hits.i, hits.j[:, None], hits.keys[:, None], n_jobs)
        return self.in_order(hits.keys, other[:, 0])

    def in_order(self, keys: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Keys and their other form as distances and similarities."""
        return (other, -keys) if self.form == "negated" else (keys, other)


def _specialist(plan: Plan) -> type[Search] | None:
    if inverted.suits(plan):
        return inverted.Inverted
    return euclidean.Euclidean if euclidean.suits(plan) else None


def search_for(plan: Plan, form: str, limits: float | np.ndarray, **options: Any) -> Search:
    """The fastest kind of search for this plan."""
    return (_specialist(plan) or Scanner)(plan, form, limits, **options)


def nearest(
    scanner: Search, k: int, progress: threads.Progress = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each left row's k best keys and indices, padded with the row's limit and `NOBODY`."""
    n, tasks = scanner.plan.shape[0], scanner.tasks(k)
    keys, found = np.empty((n, k)), np.empty((n, k), np.int64)
    if not tasks:
        keys[:], found[:] = scanner.limits[:, None], NOBODY
    results = threads.run(
        lambda task: scanner.nearest(task, k), tasks, n_jobs=scanner.n_jobs, progress=progress
    )
    for (rows, new_keys, new_found), task in zip(results, tasks):
        if task.panels.start:
            new_keys, new_found = ranking.merge([keys[rows], new_keys], [found[rows], new_found])
        keys[rows], found[rows] = new_keys, new_found
    return keys, found


def top_k(
    problem: Problem,
    reach: Reach,
    k: int,
    own: np.ndarray | None,
    n_jobs: int | None,
    progress: threads.Progress,
    memory: Memory = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Indices, distances and similarities. `own[i]` is the right row that left row i must skip."""
    (n, m), kind = problem.shape, None
    if n * m > 1 << 24 and n > 64 and m > 128:
        kinds = distinct(problem.x)
        if len(kinds.first) < 0.9 * n:
            problem, kind = problem.select(kinds.first), kinds.kind
    # Duplicates differ in the row they skip, so they share one search for a row more.
    plan, skipped = Plan(problem, memory), own if kind is None else None
    width = k + (own is not None and skipped is None)
    if shortlist.suits(plan):
        keys, found, other = shortlist.nearest(plan, *reach, width, skipped, n_jobs, progress)
    elif ranking.suits(plan, width, reach.limit) and (plan.is_tiny or not _specialist(plan)):
        keys, found, other = ranking.nearest(plan, *reach, width, skipped, n_jobs, progress)
    else:
        groups = None if skipped is None else (skipped, np.arange(m))
        keys, found = nearest(
            search_for(plan, *reach, groups=groups, n_jobs=n_jobs), width, progress
        )
        other = rescore(plan, reach.form, np.arange(len(found)), found, keys, n_jobs)
    distances, similarities = reach.in_order(keys, other)
    if len(found) and found[found[:, -1].argmax(), -1] == NOBODY:
        padding = found == NOBODY
        found[padding], distances[padding], similarities[padding] = -1, np.nan, np.nan
    if kind is None:
        return found, distances, similarities
    places = kind[:, None] * width + np.arange(k)
    if own is not None:
        places += np.logical_or.accumulate(found.take(places) == own[:, None], axis=1)
    return found.take(places), distances.take(places), similarities.take(places)


def pair_scanner(
    plan: Plan, reach: Reach, same: bool, n_jobs: int | None, both_ways: bool = False
) -> Search:
    """With `same`, both sides are one input: pairs come once, or both ways if order matters."""
    if same and (both_ways or not plan.measure.symmetric):
        rows = np.arange(plan.shape[0])
        return search_for(plan, *reach, groups=(rows, rows), n_jobs=n_jobs)
    return search_for(plan, *reach, upper=same, n_jobs=n_jobs)


def scored_pairs(scanner: Search, reach: Reach, task: Task) -> Iterator[tuple[np.ndarray, ...]]:
    """A task's pairs as batches of (i, j, distances, similarities)."""
    for hits in scanner.hits(task):
        yield hits.i, hits.j, *reach.both_forms(scanner.plan, hits)


@kernel
def _count_hits(i: np.ndarray, j: np.ndarray, copies: np.ndarray, counts: np.ndarray) -> None:
    for hit in range(i.shape[0]):
        counts[i[hit]] += copies[j[hit]]


def count_pairs(
    problem: Problem,
    reach: Reach,
    same: bool,
    n_jobs: int | None,
    progress: threads.Progress,
    memory: Memory = None,
) -> np.ndarray:
    """Each left row's number of hits. With `same` a row does not count itself."""
    left = distinct(problem.x)
    x = problem.x[left.first] if len(left.first) < len(problem.x) else problem.x
    y, copies = problem.y, np.ones(len(problem.y), np.int64)
    if same:
        y, copies = x, left.copies
    elif memory is None and len(x) > 64:
        right = distinct(y)
        y, copies = y[right.first] if len(right.first) < len(y) else y, right.copies
    plan, counts = Plan(problem._replace(x=x, y=y), memory), np.zeros(len(x), np.int64)
    # A user's function may round (i, j) and (j, i) differently.
    scanner = pair_scanner(plan, reach, same, n_jobs, both_ways=not plan.problem.swappable)
    for i, j, _ in threads.stream(scanner.hits, scanner.tasks(), n_jobs=n_jobs, progress=progress):
        _count_hits(i, j, copies, counts)
        if scanner.upper:
            _count_hits(j, i, copies, counts)
    if same:
        rows = np.flatnonzero(copies > 1)
        counts[rows] += (copies[rows] - 1) * (
            score_pairs(plan, reach.form, rows, rows) <= reach.limit
        )
    return counts[left.kind]
