"""`Search`: what the collectors ask of any way of finding near pairs."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastbin.bits.rows import frozen
from fastbin.engine import matrix, threads
from fastbin.engine.plan import Plan, Task, even_ranges
from fastbin.host import thread_count
from fastbin.kernels.catch import Catch
from fastbin.kernels.heaps import NOBODY, sort_heaps
from fastbin.kernels.lanes import LANES

BATCH = 1 << 18  # The most hits in a batch.
NO_ROOM = np.empty((2, 0), np.int64), np.empty(0)
_NO_GROUPS = (frozen(np.empty(0, np.int64)),) * 2


class Hits(NamedTuple):
    """Pairs in the user's own row numbers, with their keys."""

    i: np.ndarray
    j: np.ndarray
    keys: np.ndarray


def room_for_hits(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the keys of one batch."""
    size = min(BATCH, (len(task.rows) * len(task.panels) + 1) * LANES)
    return np.empty((2, size), np.int64), np.empty(size)


class Search(ABC):
    """Finds the pairs whose key, a "distance" or a "negated" similarity, is at most a limit.

    `limits` is one number or one per left row. With `upper`, both sides are the same rows, and
    each pair is found once, as i < j. With `groups`, a number per left row and one per right
    row, two rows of one group are never a pair. A task's rows and panels are places in orders
    that depend only on the plan.
    """

    triangular: bool
    """Whether a left row meets only the right rows that come after it in those orders."""

    def __init__(
        self,
        plan: Plan,
        form: str,
        limits: float | np.ndarray = math.inf,
        *,
        upper: bool = False,
        groups: tuple[np.ndarray, np.ndarray] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.plan, self.upper, self.n_jobs = plan, upper, n_jobs
        self.limits = np.full(plan.shape[0], limits, np.float64)
        self.unlimited = isinstance(limits, float) and limits == math.inf
        self.groups = [frozen(side, np.int64) for side in groups] if groups else _NO_GROUPS
        self._prepare(form)

    @abstractmethod
    def _prepare(self, form: str) -> None:
        """Arrange the rows."""

    @abstractmethod
    def tasks(self, k: int = 0) -> list[Task]:
        """For `hits` or, given k, for `nearest`."""

    @abstractmethod
    def hits(self, task: Task) -> Iterator[Hits]:
        """The task's hits, in batches of at most `BATCH`. A batch may be empty."""

    @abstractmethod
    def nearest(self, task: Task, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The task's rows, and each one's k best keys and indices, padded with `NOBODY`."""

    def _catch(self, rows: np.ndarray, k: int, room: tuple[np.ndarray, ...]) -> Catch:
        keys, found = self.limits[rows, None].repeat(k, 1), np.empty((len(rows), k), np.int64)
        found.fill(NOBODY)
        return Catch(keys, found, room[0], room[1], *self.groups)


class UnsortedSearch(Search):
    """One that takes the rows of both sides in the user's own order."""

    @abstractmethod
    def _arrange(self) -> float:
        """Prepare the right rows. Returns the cycles that one left row will take."""

    @abstractmethod
    def _steps(self, task: Task, catch: Catch) -> Iterator[int]:
        """Run a task, and yield the number of hits of each kernel call."""

    def _prepare(self, form: str) -> None:
        self.scorer, self.triangular = self.plan.scorer(form), self.upper
        self._per_row = self._arrange()

    def tasks(self, k: int = 0) -> list[Task]:
        n, m = self.plan.shape
        share = max(
            n / thread_count(self.n_jobs) / (4 if self.upper else 1),
            matrix.SHORTEST_TASK / self._per_row,
        )
        rows = min(
            share, max(64, matrix.LONGEST_TASK / self._per_row), 1 << 14, (1 << 20) / max(k, 1)
        )
        return [Task(some, range(-(-m // LANES))) for some in even_ranges(n, math.ceil(rows))]

    def hits(self, task: Task) -> Iterator[Hits]:
        pairs, keys = room_for_hits(task)
        rows = np.arange(task.rows.start, task.rows.stop)
        for count in self._steps(task, self._catch(rows, 1, (pairs, keys))):
            threads.check_cancelled()
            yield Hits(pairs[0, :count].copy(), pairs[1, :count].copy(), keys[:count].copy())

    def nearest(self, task: Task, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = np.arange(task.rows.start, task.rows.stop)
        catch = self._catch(rows, k, NO_ROOM)
        for _ in self._steps(task, catch):
            threads.check_cancelled()
        sort_heaps(catch.keys, catch.found)
        return rows, catch.keys, catch.found
