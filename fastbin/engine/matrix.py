"""The collectors that write every pair's value: into a matrix, a tile, or a list of pairs."""

import math
from functools import partial

import numpy as np

from fastbin.bits.rows import frozen, is_listed
from fastbin.engine import threads, wide
from fastbin.engine.plan import Plan, Task, even_ranges
from fastbin.host import thread_count
from fastbin.kernels.lanes import LANES
from fastbin.kernels.lists import list_for_matrix, to_lists
from fastbin.kernels.panels import NO_PANELS, build_panels, empty_panels, line_count
from fastbin.kernels.scalars import address_of
from fastbin.kernels.strips import Target, fill_by_columns, fill_by_rows, fill_from_sums, fill_pairs
from fastbin.kernels.terms import room_for_panel

_SHORTEST_TASK, _LONGEST_TASK = 1.5e6, 2e8  # Cycles: worth a thread, and quick to interrupt.
_STREAM_FROM = 1 << 24  # Bytes of output that no cache will hold on to.
_DTYPES = {"f4": "float32", "f8": "float64", "i8": "int64"}


def _most_panels(plan: Plan) -> int:
    """Per tile: about 8 MB of them, or a single one."""
    lines = 64 * wide.BAND if plan.is_wide else line_count(plan.layout.right)
    return max(1, min(512, (1 << 17) // lines))


def cut(plan: Plan, n_jobs: int | None, upper: bool = False) -> list[Task]:
    """Tiles that cover the matrix, or with `upper` the pairs i < j."""
    n, m = plan.shape
    n_panels = -(-m // LANES)
    if not n or not m:
        return []
    if plan.is_tiny:
        return [Task(range(n), range(n_panels))]
    costs = plan.costs
    if by_columns := plan.prefers_columns(n, m):
        strip = costs.strip + costs.panel / n
    else:
        strip = (costs.pair * (1 + 1 / n) + 40 / m) * min(m, LANES)
    share = n * n_panels * strip / (2 * thread_count(n_jobs))
    if by_columns and plan.is_wide:  # It can stop between bands, so only memory limits a tile.
        strips = min(max(2 * share, _SHORTEST_TASK) / strip, 1024)
    else:
        strips = min(max(share, _SHORTEST_TASK), _LONGEST_TASK) / strip
    # A tile builds its own panels and lists, and a panel costs what about 100 lists do.
    panels = even_ranges(
        n_panels, min(max(math.sqrt(strips / 100), strips / n), _most_panels(plan))
    )
    row_ranges = even_ranges(n, min(strips / len(panels[-1]), 1 << 18))
    tasks = [Task(rows, part) for rows in row_ranges for part in panels]
    if not upper:
        return tasks
    clipped = [
        Task(
            range(r.start, min(r.stop, p.stop * LANES)),
            range(max(p.start, r.start // LANES), p.stop),
        )
        for r, p in tasks
    ]
    return sorted((task for task in clipped if task.panels), key=_pairs_above, reverse=True)


def _pairs_above(task: Task) -> int:
    """Roughly, the tile's pairs with i < j."""
    below = max(0, task.rows.stop - task.panels.start * LANES)
    return len(task.rows) * len(task.panels) * LANES - min(below, len(task.rows)) * below // 2


def aim(plan: Plan, form: str, out: np.ndarray, corner: tuple[int, int] = (0, 0)) -> Target:
    """A target that puts pair `corner` first in `out`: a matrix, four of them, or condensed."""
    origin, strides = address_of(out), out.strides
    if out.ndim == 1:
        origin, strides = origin - strides[0], ((plan.shape[1] - 1) * strides[0], strides[0])
    layer_step, row_step, step = (0, *strides)[-3:]
    return Target(
        plan.scorer(form, _DTYPES[out.dtype.str[1:]]),
        origin - corner[0] * row_step - corner[1] * step,
        row_step,
        step,
        layer_step,
        len(out) if out.ndim == 3 else 1,
        out.itemsize,
        int(out.ndim == 1),
        int(out.nbytes >= _STREAM_FROM and out.shape[-1] >= 128),
    )


def write(plan: Plan, target: Target, rows: range, columns: range) -> None:
    """Write one tile to its place in the target."""
    waiting, scratch = np.arange(rows.start, rows.stop), plan.scratch()
    if not plan.prefers_columns(len(rows), len(columns)):
        x, y = plan.left_block(waiting), room_for_panel(plan.dtype)
        fill_by_rows(target, plan.pairing, x, (columns.start, columns.stop), y, scratch)
        return
    y = plan.right_block(np.arange(columns.start, columns.stop))
    if plan.is_wide:
        sums = wide.count(plan, rows, columns)
        fill_from_sums(target, plan.pairing, plan.left_block(waiting), y, scratch, sums)
        return
    left, right, terms = plan.pairing[:3]
    panels, count = NO_PANELS, -(-len(columns) // LANES)
    while len(waiting):
        listing = list_for_matrix(left, waiting, terms)
        (lists,) = to_lists([listing], right, plan.layout.right_width)
        x, waiting = plan.left_block(waiting[: listing.n_rows]), waiting[listing.n_rows :]
        if (
            len(waiting)
            and not len(panels)
            and not is_listed(right)
            and count <= _most_panels(plan)
        ):
            build_panels(right, y.rows, panels := empty_panels(right, count))
        fill_by_columns(target, plan.pairing, x, y, scratch, lists, frozen(panels))


def tile(plan: Plan, form: str, rows: range, columns: range, out: np.ndarray) -> np.ndarray:
    """Fill `out`, of shape (len(rows), len(columns)), with that part of the matrix."""
    assert out.shape[-2:] == (len(rows), len(columns))
    if out.size:
        write(plan, aim(plan, form, out, (rows.start, columns.start)), rows, columns)
    return out


def fill(
    plan: Plan, form: str, out: np.ndarray, n_jobs: int | None, progress: threads.Progress
) -> None:
    """Fill a whole matrix. Tiles write to their own parts of it, so there is nothing to merge."""
    if out.size:
        target, m = aim(plan, form, out), plan.shape[1]
        for _ in threads.run(
            lambda task: write(plan, target, task.rows, task.columns(m)),
            cut(plan, n_jobs, upper=out.ndim == 1),
            n_jobs=n_jobs,
            progress=progress,
        ):
            pass


def _score_some(
    plan: Plan, scorer: int, i: np.ndarray, j: np.ndarray, out: np.ndarray, part: range
) -> None:
    some = slice(part.start, part.stop)
    x, y = plan.left_block(i[some]), plan.right_block(j[some])
    fill_pairs(scorer, plan.pairing, x, y, plan.scratch(), out[some])


def score_pairs(
    plan: Plan,
    form: str,
    i: np.ndarray,
    j: np.ndarray,
    n_jobs: int | None = 1,
    progress: threads.Progress = False,
) -> np.ndarray:
    """The matrix's value at each (i[k], j[k]). Runs of one i are the fastest."""
    out = np.empty(len(i))
    parts = even_ranges(len(i), min(1 << 15, (1 << 19) / max(plan.layout.terms.masks.size, 1) + 64))
    score = partial(_score_some, plan, plan.scorer(form), i, j, out)
    for _ in threads.run(score, parts, n_jobs=n_jobs, progress=progress):
        pass
    return out
