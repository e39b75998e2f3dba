"""The nearest rows where pruning would not repay its set-up: every strip is scored and ranked."""

import math

import numpy as np

from fastbin.engine import matrix, threads
from fastbin.engine.pairs import rescore_rows
from fastbin.engine.plan import Plan, Task, even_ranges
from fastbin.engine.scanning import can_screen
from fastbin.engine.shelf import memory_key
from fastbin.host import thread_count
from fastbin.kernels.heaps import NOBODY, sort_heaps
from fastbin.kernels.lanes import LANES
from fastbin.kernels.nearest import compile_keeper
from fastbin.kernels.scalars import address_of
from fastbin.kernels.strips import Target

_HEAP_PLACE = 80  # Cycles to fill one place in a heap, and to score it again.


def suits(plan: Plan, k: int, limit: float) -> bool:
    """Whether this is faster than a `Scanner`. The constants are measured cycles."""
    (n, m), layout, scoring = plan.shape, plan.layout, plan.scoring
    if not n or not m:
        return False
    if plan.is_tiny or not can_screen(plan) or not plan.has_panels:
        return True
    if layout.name == "masked" and limit == math.inf:
        saved = 0.1  # For each pair, by a screen. Missing values blunt it.
    elif limit == math.inf and scoring.stand_in:
        saved = 1
    else:
        saved = 1.5 if plan.measure.coefficient.linear else 5
    sorting, width = 130 * m, layout.right.words.shape[1]
    if memory_key(plan, "order") in plan.memory:
        sorting, saved = 0, saved + min(3 + 2 * width, (6 + 4.5 * width) / n)
    per_row = 2000 + (1400 * k**0.8 if limit == math.inf else 0)
    return n * m * saved < 500_000 + sorting + n * per_row


def merge(keys: list[np.ndarray], found: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The best k of several lists of k per row, whose padding has the index `NOBODY`."""
    all_keys, all_found = np.concatenate(keys, 1), np.concatenate(found, 1)
    best = (
        np.arange(len(all_keys))[:, None],
        np.lexsort((all_found, all_keys))[:, : keys[0].shape[1]],
    )
    return all_keys[best], all_found[best]


def _cut(plan: Plan, k: int, n_jobs: int | None) -> tuple[list[Task], int]:
    """Tasks, and the panels per kernel call. Rows go through all panels unless they are few."""
    n, n_panels = plan.shape[0], -(-plan.shape[1] // LANES)
    if plan.is_tiny:
        return [Task(range(n), range(n_panels))], n_panels
    strip, build = matrix.strip_costs(plan)
    per_row = n_panels * strip + k * _HEAP_PLACE
    work = n * per_row + n_panels * build
    if work < 2 * matrix.SHORTEST_TASK:
        return [Task(range(n), range(n_panels))], n_panels
    workers = min(thread_count(n_jobs), int(work / matrix.SHORTEST_TASK))
    most = min(1024 if plan.is_wide else max(1024, 2e7 / per_row), max(1, (1 << 19) / k))
    if n <= most and n_panels >= 2 * workers and n_panels * build > n * k * _HEAP_PLACE:
        tasks = [
            Task(range(n), part) for part in even_ranges(n_panels, math.ceil(n_panels / workers))
        ]
    else:
        count = math.ceil(n / most / workers) * workers
        tasks = [Task(rows, range(n_panels)) for rows in even_ranges(n, math.ceil(n / count))]
    strips = (
        matrix.WIDE_STRIPS if plan.is_wide else matrix.LONGEST_TASK / (strip + 20 * min(k, LANES))
    )
    return tasks, max(1, min(int(strips / len(tasks[-1].rows)), matrix.most_panels(plan)))


def nearest(
    plan: Plan,
    form: str,
    limit: float,
    k: int,
    own: np.ndarray | None,
    n_jobs: int | None,
    progress: threads.Progress,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `collect.nearest`, and the keys' other form. Left row i skips the right row `own[i]`."""
    n, m = plan.shape
    stand_in = plan.scoring.stand_in if limit == math.inf and form == "distance" else 0
    scorer = stand_in or plan.scorer(form)
    keeper = compile_keeper("float32" if stand_in else "float64").address
    own = None if own is None else np.array(own, np.int64)
    skips = 0 if own is None else address_of(own)
    tasks, stride = _cut(plan, k, n_jobs)
    by_rows = tasks[-1].panels.start == 0
    heaps = [
        (np.empty((n, k)), np.empty((n, k), np.int64)) for _ in range(1 if by_rows else len(tasks))
    ]
    other = np.empty((n, k))

    def rank(place: int) -> None:
        (rows, panels), (all_keys, all_found) = tasks[place], heaps[0 if by_rows else place]
        origin, some = address_of(all_keys), slice(rows.start, rows.stop)
        target = Target(
            scorer, origin, 8 * k, 0, address_of(all_found) - origin, 2, 8, 0, 0, keeper, skips
        )
        keys, found = all_keys[some], all_found[some]
        keys.fill(limit)
        found.fill(NOBODY)
        for first in panels[::stride]:
            columns = range(first * LANES, min(min(first + stride, panels.stop) * LANES, m))
            matrix.write(plan, target, rows, columns)
            threads.check_cancelled()
        sort_heaps(keys, found)
        if by_rows:
            rescore_rows(
                plan, form, np.arange(rows.start, rows.stop), found, keys, other[some], not stand_in
            )

    for _ in threads.run(rank, range(len(tasks)), n_jobs=n_jobs, progress=progress):
        pass
    if by_rows:
        return *heaps[0], other
    keys, found = merge(*map(list, zip(*heaps)))
    rescore_rows(plan, form, np.arange(n), found, keys, other, not stand_in)
    return keys, found, other
