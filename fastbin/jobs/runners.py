"""Running a stage's units on this process's threads. `remote.Workers` does so on Dask's."""

from collections.abc import Iterator, Sequence
from typing import Any

from fastbin.engine import threads
from fastbin.engine.problem import Problem
from fastbin.jobs.mapped import release
from fastbin.jobs.work import Result, Slab, Stage, Unit, Work


class Slabs:
    """The two slabs in use. One that the next stage needs too is kept, with all that it holds."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._held: dict[tuple[int, range], Any] = {}

    def of(self, stage: Stage) -> list[Slab]:
        x, y = self._problem[:2]
        keys = [(int(x is y), stage.x), (1, stage.y)]
        if set(keys) != set(self._held):
            self._held = {key: self._held[key] for key in keys if key in self._held}
            for slab in self._held.values():
                slab.prepared.clear()
            release(x, y)
        for side, rows in set(keys) - set(self._held):
            self._held[side, rows] = Slab((x, y)[side][rows.start : rows.stop])
        return [self._held[key] for key in keys]


class Threads:
    def __init__(self, problem: Problem, work: Work, n_jobs: int) -> None:
        self._slabs, self._work, self._n_jobs = Slabs(problem), work, n_jobs

    def run(self, stage: Stage, units: Sequence[Unit]) -> Iterator[tuple[int, Result]]:
        """Each unit's number and result, in any order."""
        x, y = self._slabs.of(stage)
        compute = self._work.ready(stage, x, y, self._n_jobs)

        def numbered(at: int) -> Iterator[tuple[int, Result]]:
            yield at, compute(units[at])

        return threads.stream(numbered, range(len(units)), n_jobs=self._n_jobs)

    def close(self) -> None:
        del self._slabs
