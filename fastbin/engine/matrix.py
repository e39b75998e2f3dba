"""The collectors that write every pair's value: into a matrix or a tile."""

import math

import numpy as np

from fastbin.bits.rows import frozen, is_listed
from fastbin.engine import threads, wide
from fastbin.engine.plan import Plan, Task, even_ranges
from fastbin.host import thread_count
from fastbin.kernels.lanes import LANES
from fastbin.kernels.lists import list_for_matrix, to_lists
from fastbin.kernels.panels import NO_PANELS, build_panels, empty_panels, line_count
from fastbin.kernels.scalars import address_of
from fastbin.kernels.strips import Target, fill_by_columns, fill_by_rows, fill_from_sums

SHORTEST_TASK, LONGEST_TASK = 7e5, 2e8  # Cycles: worth a thread, and quick to interrupt.
WIDE_STRIPS = 1024  # In a tile that is counted in bands. Only its memory limits it.
_STREAM_FROM = 1 << 24  # Bytes of output that no cache will hold on to.
_DTYPES = {np.dtype(name): name for name in ("float32", "float64", "int64")}


def most_panels(plan: Plan) -> int:
    """Per tile: about 8 MB of them, or a single one."""
    lines = 64 * wide.BAND if plan.is_wide else line_count(plan.layout.right)
    return max(1, min(512, (1 << 17) // lines))


def strip_costs(plan: Plan) -> tuple[float, float]:
    """The cycles for one left row against one panel, and for preparing that panel."""
    n, m = plan.shape
    if plan.prefers_columns(n, m):
        return plan.costs.strip + plan.costs.lists * LANES / max(m, LANES), plan.costs.panel
    strip = plan.pair_cost(n) * m / -(-m // LANES)
    return strip + 100, 2 * strip


def cut(plan: Plan, n_jobs: int | None, upper: bool = False) -> list[Task]:
    """Tiles that cover the matrix, or with `upper` the pairs i < j."""
    n, m = plan.shape
    n_panels = -(-m // LANES)
    if not n or not m:
        return []
    if plan.is_tiny:
        return [Task(range(n), range(n_panels))]
    strip, build = strip_costs(plan)
    strip += build / n
    work, workers = n * n_panels * strip, thread_count(n_jobs)
    if plan.is_wide and plan.prefers_columns(n, m):
        strips = min(max(work / workers, SHORTEST_TASK) / strip, WIDE_STRIPS)
    else:  # Further tasks even out the threads, but each has its own set-up.
        count = max(1, min(workers, work // SHORTEST_TASK)) * (2 if upper or work > 3e7 else 1)
        strips = min(work / count + strip * n_panels, LONGEST_TASK) / strip
    # A tile builds its own panels and lists, and a panel costs what about 100 lists do.
    panels = even_ranges(n_panels, min(max(math.sqrt(strips / 100), strips / n), most_panels(plan)))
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
        plan.scorer(form, _DTYPES[out.dtype]),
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
    room, span = plan.room(), (columns.start, columns.stop)
    if not plan.prefers_columns(len(rows), len(columns)):
        fill_by_rows(target, plan.pairing, (rows.start, rows.stop), span, room)
        return
    waiting = np.arange(rows.start, rows.stop)
    if plan.is_wide:
        x, y = plan.left_block(waiting), plan.right_block(np.arange(*span))
        fill_from_sums(target, plan.pairing, x, y, wide.count(plan, rows, columns), room)
        return
    left, right, terms = plan.pairing[:3]
    if target.streamed and not (target.condensed or plan.numeric) and left.words.shape[1] == 1:
        words = left.words[rows.start : rows.stop, 0]
        if np.count_nonzero(np.diff(np.sort(words))) < len(words) / 3:
            waiting, target = waiting[words.argsort(kind="stable")], target._replace(grouped=1)
    panels, count = NO_PANELS, -(-len(columns) // LANES)
    while len(waiting):
        listing = list_for_matrix(left, waiting, terms)
        (lists,) = to_lists([listing], right, plan.layout.right_width)
        x, waiting = plan.left_block(waiting[: listing.n_rows]), waiting[listing.n_rows :]
        if len(waiting) and not len(panels) and not is_listed(right) and count <= most_panels(plan):
            build_panels(right, frozen(np.arange(*span)), panels := empty_panels(right, count))
        fill_by_columns(target, plan.pairing, x, span, lists, frozen(panels), room)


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
    if out.size and plan.is_tiny and not progress:
        write(plan, aim(plan, form, out), range(plan.shape[0]), range(plan.shape[1]))
    elif out.size:
        m = plan.shape[1]
        for _ in threads.run(
            lambda task: write(plan, aim(plan, form, out), task.rows, task.columns(m)),
            cut(plan, n_jobs, upper=out.ndim == 1),
            n_jobs=n_jobs,
            progress=progress,
        ):
            pass
