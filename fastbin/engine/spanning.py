"""The collector of a minimum spanning tree: Borůvka's rounds over lists of nearest rows.

In a round, each set of rows takes its shortest edge to another set. One self-join gives every
row a list, which answers for it until all that it names have joined the row's own set. Even then
the list's last distance bounds the row's other edges, so few rows are ever searched again.
"""

import math
from typing import NamedTuple

import numpy as np

from fastbin.engine import collect, threads
from fastbin.engine.forest import Forest
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem
from fastbin.kernels.heaps import NOBODY
from fastbin.kernels.jit import kernel
from fastbin.kernels.scalars import at

_LISTED = 8


class Links(NamedTuple):
    """Edges between rows, with their lengths."""

    i: np.ndarray
    j: np.ndarray
    heights: np.ndarray

    @classmethod
    def gather(cls, parts: list["Links"]) -> "Links":
        """All the parts, shortest edge first. Equal edges keep their order."""
        nothing = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        i, j, heights = map(np.concatenate, zip(nothing, *parts))
        order = np.argsort(heights, kind="stable")
        return cls(i[order], j[order], heights[order])


class _Lists(NamedTuple):
    keys: np.ndarray
    found: np.ndarray
    spent: np.ndarray
    """How many entries of each list are known to lie in the row's own set."""
    floors: np.ndarray
    """No row that is unlisted, and in another set, is nearer than this."""


@kernel
def _shortest(lists: _Lists, sets: np.ndarray, best: Links, doubts: np.ndarray) -> None:
    """Each set's shortest listed edge, and the floor of each row whose list is used up."""
    width = lists.keys.shape[1]
    for row in range(sets.shape[0]):
        own, found, place = sets[row], at(lists.found, row), lists.spent[row]
        while place < width and (found[place] == NOBODY or sets[found[place]] == own):
            place += 1
        lists.spent[row] = place
        doubts[row] = lists.floors[row] if place == width else math.inf
        if place < width and lists.keys[row, place] < best.heights[own]:
            best.i[own], best.j[own] = row, found[place]
            best.heights[own] = lists.keys[row, place]


def spanning_tree(problem: Problem, n_jobs: int | None, progress: threads.Progress) -> Links:
    """The edges, shortest first: fewer than n - 1 if finite distances do not join all rows."""
    if problem.x.numbers is None:
        return _grow(problem, n_jobs, progress)
    # In a table sorted by a number, each row searched would displace the one before from the list.
    order = np.random.default_rng(0).permutation(len(problem.x))
    shuffled = problem.x[order]
    i, j, heights = _grow(problem._replace(x=shuffled, y=shuffled), n_jobs, progress)
    return Links(order[i], order[j], heights)


def _grow(problem: Problem, n_jobs: int | None, progress: threads.Progress) -> Links:
    n = len(problem.x)
    memory: collect.Memory = {}
    forest, sets, parts, doubts = Forest(n), np.arange(n), [], np.empty(n)
    shape = (n, _LISTED)
    lists = _Lists(np.empty(shape), np.empty(shape, np.int64), np.zeros(n, np.int64), np.empty(n))

    def search(rows: np.ndarray, below: np.ndarray) -> None:
        plan = Plan(problem if len(rows) == n else problem.select(rows), memory)
        limits, groups = np.nextafter(below, -np.inf), (sets[rows], sets)
        scanner = collect.search_for(plan, "distance", limits, groups=groups, n_jobs=n_jobs)
        keys, found = collect.nearest(scanner, _LISTED, progress)
        lists.keys[rows], lists.found[rows], lists.spent[rows] = keys, found, 0
        lists.floors[rows] = np.where(found[:, -1] == NOBODY, below, keys[:, -1])

    search(sets, np.full(n, np.inf))
    while (n_sets := sets.max(initial=0) + 1) > 1:
        best = Links(
            np.zeros(n_sets, np.int64), np.zeros(n_sets, np.int64), np.full(n_sets, np.inf)
        )
        _shortest(lists, sets, best, doubts)
        doubtful = np.flatnonzero(doubts < best.heights[sets])
        sure = np.isfinite(best.heights)
        sure[sets[doubtful]] = False
        if sure.any():
            # Edges that close a ring are equally long, so it does not matter which is dropped.
            sure[sure] = forest.join(best.i[sure], best.j[sure])
            parts.append(Links(*(part[sure] for part in best)))
            sets = forest.labels()
            continue
        # The others will come to the costliest set, so that one need not look for them.
        owners = sets[doubtful]
        doubtful = doubtful[owners != np.bincount(owners, minlength=1).argmax()]
        if not len(doubtful):
            break
        search(doubtful, best.heights[sets[doubtful]])
    return Links.gather(parts)
