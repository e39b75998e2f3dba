"""`knn` and `within` as jobs: into a table, or back into memory."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from fastbin.engine.collect import Reach
from fastbin.engine.pairs import score_pairs
from fastbin.engine.plan import Plan
from fastbin.engine.problem import Problem
from fastbin.host import available_memory
from fastbin.jobs.buckets import Buckets
from fastbin.jobs.job import Job, Settings, is_path, log, start
from fastbin.jobs.mapped import release
from fastbin.jobs.work import RECORD, NearestWork, PairWork, Stage, Unit
from fastbin.measures import measure
from fastbin.search import check_room

NAMES = ("query", "match", "distance", "similarity")


class _Search:
    """The k nearest or, if k is None, every pair in reach."""

    def __init__(self, problem: Problem, reach: Reach, k: int | None, same: bool) -> None:
        self.problem, self.reach, self.k, self.m = problem, reach, k, max(len(problem.y), 1)
        head = problem[2:], same, self.m, reach
        self.work = PairWork(*head) if k is None else NearestWork(*head, k)

    @contextmanager
    def found(self, job: Job, room: int = 0) -> Iterator[Buckets]:
        """Run what is left of the search. `room` bounds a result that is to be kept in memory."""
        problem, folder, resumed = self.problem, job.folder, bool(job.state)
        n, once = len(problem.x), self.k is None and self.work.same and problem.measure.symmetric
        with ExitStack() as stack:

            def open_file() -> Any:
                if folder:
                    return folder.open("buckets")
                return stack.enter_context(tempfile.TemporaryFile())

            buckets = Buckets(open_file, n * self.m, self.m if self.k else 1, job.memory)
            sink = _Sink(buckets, bool(folder), room)
            stages = job.cut.stages(range(n), len(problem.y), once)
            job.sweep(stages, once and problem.swappable, sink)
            release(*problem[:2])
            buckets.close(resumed)
            yield buckets

    def in_order(self, records: np.ndarray) -> np.ndarray:
        if self.k is None:
            return records.take(records["place"].argsort())
        i = records["place"] // self.m
        order = i.argsort(kind="stable")
        records, i = records.take(order), i[order]
        keys = records["distance"] if self.reach.form == "distance" else -records["similarity"]
        rises = (keys[:-1] < keys[1:]) | (i[:-1] < i[1:])
        ties = (keys[:-1] == keys[1:]) & (records["place"][:-1] < records["place"][1:])
        if not (rises | ties).all():  # A row's candidates came from more than one unit.
            records = records.take(np.lexsort((records["place"], keys, i)))
        return records[ranks(i) < self.k]

    def sharing(self, records: np.ndarray) -> np.ndarray:
        """Without the pairs that have no presence in common. Two empty rows are equal, and stay."""
        suspects = np.flatnonzero(records["similarity"] <= 0)
        if len(suspects) and self.problem.measure.coefficient.range[0] < 0:
            plan = Plan(self.problem._replace(measure=measure("jaccard")))
            i, j = np.divmod(records["place"][suspects], self.m)
            suspects = suspects[score_pairs(plan, "similarity", i, j) == 0]
            release(*self.problem[:2])
        return np.delete(records, suspects) if len(suspects) else records


class _Sink:
    def __init__(self, buckets: Buckets, on_disk: bool, room: int) -> None:
        self._buckets, self._on_disk, self._room = buckets, on_disk, room

    def add(self, stage: Stage, unit: Unit, result: np.ndarray) -> None:
        self._buckets.add(result)
        if self._room:
            check_room(self._buckets.count, self._room)

    def flush(self) -> None:
        if self._on_disk:
            self._buckets.flush()


def ranks(i: np.ndarray) -> np.ndarray:
    """Each entry's place in its run of equal values."""
    starts = np.flatnonzero(np.diff(i, prepend=-1))
    return np.arange(len(i)) - np.repeat(starts, np.diff(starts, append=len(i)))


def gather(
    problem: Problem, reach: Reach, k: int | None, same: bool, settings: Settings
) -> tuple[np.ndarray, ...]:
    """The pairs' i, j, distances and similarities, or with k the three (n, k) arrays."""
    search = _Search(problem, reach, k, same)
    room = 0 if k else available_memory()
    with start(problem, search.work, settings) as job, search.found(job, room) as buckets:
        ranges = map(search.in_order, buckets.ranges(0))
        if k is None:
            records = np.concatenate([np.empty(0, RECORD), *ranges])
            values = records["distance"].copy(), records["similarity"].copy()
            return *np.divmod(records["place"], search.m), *values
        found = tuple(np.full((len(problem.x), k), fill) for fill in (-1, np.nan, np.nan))
        for records in ranges:
            i, j = np.divmod(records["place"], search.m)
            cells = i, ranks(i)
            for array, column in zip(found, (j, records["distance"], records["similarity"])):
                array[cells] = column
        return found


def write_pairs(
    problem: Problem,
    reach: Reach,
    k: int | None,
    same: bool,
    out: Any,
    settings: Settings,
    only_sharing: bool = False,
) -> int:
    """Write to a path, or as CSV to a binary stream. Returns the number of lines."""
    from fastbin.io.results import check_name
    from fastbin.jobs.tables import PIECE, Piece, named, write_pieces

    if is_path(out):
        check_name(out)
    search, x, y = _Search(problem, reach, k, same), problem.x, problem.y
    with start(problem, search.work, settings, out, only_sharing) as job:
        if job.folder and k and reach.limit == np.inf and not (x.masked or y.masked):
            job.folder.require_disk(len(x) * k * RECORD.itemsize)
        with search.found(job) as buckets:
            if buckets.count > 16 * PIECE:
                log.info("the search is done; sorting and writing")
            # The last row written, how many of its lines, and how many lines in all.
            row, of_row, n_lines = job.state.get("cursor", (0, 0, 0))

            def pieces() -> Iterator[Piece]:
                nonlocal row, of_row, n_lines
                ranges = map(search.in_order, buckets.ranges(row * search.m))
                kept = map(search.sharing, ranges) if only_sharing else ranges
                for records in _regrouped(kept, of_row, PIECE):
                    if (n_lines or "cursor" in job.state) and not len(records):
                        return
                    i, j = np.divmod(records["place"], search.m)
                    if len(i):
                        of_row = int(np.count_nonzero(i == i[-1])) + of_row * int(i[-1] == row)
                        row, n_lines = int(i[-1]), n_lines + len(i)
                    ids = named(x.ids, i, buckets.count, job), named(y.ids, j, buckets.count, job)
                    columns = [*ids, records["distance"], records["similarity"]]
                    yield Piece(columns, (row, of_row, n_lines), (row + 1) / max(len(x), 1))

            write_pieces(job, out, NAMES, pieces())
    return n_lines


def _regrouped(ranges: Iterator[np.ndarray], skip: int, size: int) -> Iterator[np.ndarray]:
    """The records after the first `skip`, `size` at a time. The last group may be empty."""
    rest = np.empty(0, RECORD)
    for records in ranges:
        records, skip = records[skip:], max(0, skip - len(records))
        while len(rest) + len(records) >= size:
            yield np.concatenate([rest, records[: size - len(rest)]])
            rest, records = rest[:0], records[size - len(rest) :]
        rest = np.concatenate([rest, records])
    yield rest
