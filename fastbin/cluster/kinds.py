"""The input of the methods built on distances: checked, and with equal rows taken only once."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.engine.duplicates import distinct
from fastbin.engine.graph import take
from fastbin.engine.pairs import score_pairs
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem, pose
from fastbin.errors import FastbinError
from fastbin.host import check_n_jobs


def check_count(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise FastbinError(f"{name} is a whole number from 1, not {value!r}")
    return int(value)


def check_distance(name: str, value: Any) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not float(value) >= 0:
        raise FastbinError(f"{name} is a distance from 0, not {value!r}")
    return float(value)


def pose_distances(X: Any, metric: Any, w: Any, min_shared: int, n_jobs: int | None) -> Problem:
    """X against itself, under a measure that is a symmetric distance."""
    check_n_jobs(n_jobs)
    if isinstance(metric, str) and metric == "precomputed":
        raise FastbinError("give the rows themselves and a metric, not a precomputed matrix")
    problem = pose(X, None, metric, w, min_shared)
    problem.measure.require("distance")
    if not problem.measure.symmetric:
        raise FastbinError(
            f"{problem.measure!r} depends on which row comes first; "
            "clustering needs a symmetric metric, such as jaccard"
        )
    if not all(problem.x.shape):
        raise FastbinError("the input has {} rows and {} columns".format(*problem.x.shape))
    return problem


def with_rows(problem: Problem, rows: BitMatrix) -> Problem:
    return problem._replace(x=rows, y=rows)


class Kinds(NamedTuple):
    """Rows with the same values, missing ones included, are of one kind."""

    problem: Problem
    """A row of each kind, against the same."""
    first: np.ndarray
    """The first row of each kind, ascending."""
    kind: np.ndarray
    """For each row, its place in `first`."""
    gaps: np.ndarray
    """For each kind, the distance between two of its rows, or 0 if it has only one."""

    @classmethod
    def of(cls, problem: Problem, within: float | None = None) -> "Kinds":
        """Equal rows can be apart, as under Russell-Rao. Past `within`, each is its own kind."""
        first, kind = distinct(problem.x)
        repeated, gaps = np.flatnonzero(np.bincount(kind) > 1), np.zeros(len(first))
        gaps[repeated] = score_pairs(Plan(problem), "distance", first[repeated], first[repeated])
        if within is not None and not (close := gaps <= within).all():
            twins = np.where(close[kind], first[kind], np.arange(len(kind)))
            gaps = np.where(close, gaps, 0)[kind]
            first, kind = np.unique(twins, return_inverse=True)
            gaps = gaps[first]
        return cls(with_rows(problem, take(problem.x, first)), first, kind, gaps)

    @property
    def copies(self) -> np.ndarray:
        return np.bincount(self.kind)

    @property
    def repeats(self) -> np.ndarray:
        """The rows that are not the first of their kind."""
        return np.flatnonzero(self.first[self.kind] != np.arange(len(self.kind)))
