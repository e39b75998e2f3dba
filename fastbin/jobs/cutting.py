"""`Cut`: the sizes of a job's slabs and units, from its memory bound and its cost.

The threads' own buffers come off the bound first. Of what is left, half goes to the two slabs and
what is built from them, a quarter to the results on their way, and the rest to the writers' buffers
and to the allocator's slack.
"""

import math
from typing import NamedTuple

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.engine.plan import Plan, even_ranges
from fastbin.engine.problem import Problem
from fastbin.jobs.work import BLOCK, MatrixWork, NearestWork, Stage, Unit, Work
from fastbin.kernels.lanes import LANES

# In cycles, if nothing were pruned. A unit outlasts its dispatch, and is little to lose.
_SHORTEST_UNIT, _LONGEST_UNIT = 3e7, 6e9
_LARGEST_RESULT = 1 << 25
_THREAD_BYTES = 1 << 22  # A thread's panel, lists and batch of hits.
_ROW_BYTES = 100  # A slab row's margins, its place in the sorted order, and their temporaries.
HIT_BYTES = 128  # A record, and the arrays that it is made from.
_TILE_ROWS = 512  # Enough to pay for building the panels of a tile.


class Cut(NamedTuple):
    x_rows: int
    y_rows: int
    rows: int
    columns: int
    """The most rows of a left and of a right slab, and of a unit's two sides."""
    slab_bytes: int
    result_bytes: int

    def seats(self, memory: int) -> int:
        """How many threads the bound has room for. Two more results wait to be written."""
        room = 0.75 * memory - self.slab_bytes - 2 * self.result_bytes
        return int(room // (self.result_bytes + _THREAD_BYTES))

    def stages(self, rows: range, m: int, upper: bool) -> list[Stage]:
        """Right slabs change the least often, as they take the longest to prepare."""
        lefts = [rows[part.start : part.stop] for part in even_ranges(len(rows), self.x_rows)]
        stages = (Stage(x, y) for y in even_ranges(m, self.y_rows) for x in lefts)
        return [stage for stage in stages if not upper or stage.x.start < stage.y.stop - 1]

    def units(self, stage: Stage, upper: bool) -> list[Unit]:
        """With `upper`, only what lies on or above the diagonal, in whole panels."""
        n, m, units = len(stage.x), len(stage.y), []
        for top in range(0, n, self.rows):
            first = max(0, stage.x.start + top - stage.y.start) // LANES * LANES if upper else 0
            for left in range(first, m, self.columns):
                units.append(Unit(top, min(top + self.rows, n), left, min(left + self.columns, m)))
        return units


def _row_bytes(bits: BitMatrix) -> float:
    return bits.nbytes / max(len(bits), 1)


def _sample(bits: BitMatrix) -> np.ndarray:
    """A few runs of rows. Touching one row of a file can map megabytes around it."""
    runs = even_ranges(len(bits), -(-len(bits) // 6))
    return np.array([row for run in runs for row in run[:24]], np.int64)


def cut_for(problem: Problem, work: Work, memory: int, workers: int, threads: int) -> Cut:
    """For `workers` threads in all, of which `threads` share one process's memory."""
    n, m = max(len(problem.x), 1), max(len(problem.y), 1)
    # With their share of the slack. Threads get at most half, so a tight bound seats fewer.
    memory -= (per_thread := 3 * _THREAD_BYTES // 2) * min(threads, memory // 2 // per_thread)
    sample = Plan(problem.select(_sample(problem.x), _sample(problem.y)))
    # A table's rows are recoded; a search also keeps the right ones as panels.
    recoded, searches = sample.layout.name == "table", not isinstance(work, MatrixWork)
    left, right = (8 * side.words.shape[1] for side in (sample.layout.left, sample.layout.right))
    x_bytes = _row_bytes(problem.x) + 3 * left * recoded + _ROW_BYTES
    y_bytes = _row_bytes(problem.y) + right * (3 * recoded + searches) + _ROW_BYTES
    if work.same:  # Equal slabs, so that the diagonal runs through whole stages.
        x_rows = y_rows = _within(memory / 2 / (x_bytes + y_bytes), m)
    else:
        x_rows = _within(max(memory / 4, memory / 2 - m * y_bytes) / x_bytes, n)
        y_rows = _within((memory / 2 - x_rows * x_bytes) / y_bytes, m)
    result_bytes = int(min(max(memory / 4 / (threads + 2), 1 << 18), _LARGEST_RESULT))

    costs = sample.costs
    by_columns = n >= 4 and (sample.has_panels or (sample.is_wide and not searches))
    cycles = costs.strip / LANES if by_columns else sample.pair_cost(n)
    cycles += costs.panel / LANES / n
    share = x_rows * y_rows * cycles / (8 * workers * (1 + work.same))
    area = min(max(share, _SHORTEST_UNIT), _LONGEST_UNIT) / cycles
    if isinstance(work, MatrixWork):
        area = min(area, result_bytes / work.dtype.itemsize)
        # Whole rows are written the fastest, and are worth a few more panels.
        columns = y_rows if area >= y_rows * min(_TILE_ROWS // 4, n) else area / min(_TILE_ROWS, n)
        rows = area / max(columns, min(LANES, y_rows))
    elif isinstance(work, NearestWork):
        most = result_bytes / (HIT_BYTES * work.k)
        # A row's limit tightens as it goes, so it should meet as much of a slab as it can.
        longer = min(8 * area, _LONGEST_UNIT / cycles)
        columns = y_rows if x_rows > BLOCK else max(longer / min(most, x_rows), 64 * work.k)
        rows = min(most, x_rows if x_rows <= BLOCK else max(area / y_rows, 16))
    else:
        block = BLOCK * _within(x_rows // (4 * workers * BLOCK), 4)
        if x_rows >= 4 * workers * block:  # Rows alone keep the threads busy.
            area = max(area, min(block * y_rows, _LONGEST_UNIT / cycles))
        columns = min(y_rows, area / min(block, x_rows))
        rows = block * max(1, area // (block * y_rows))
    columns = LANES * math.ceil(y_rows / math.ceil(y_rows / columns) / LANES)
    slab_bytes = int(x_rows * x_bytes + y_rows * y_bytes)
    return Cut(x_rows, y_rows, _within(rows, x_rows), columns, slab_bytes, result_bytes)


def _within(count: float, most: int) -> int:
    return max(1, int(min(count, most)))
