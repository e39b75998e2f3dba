"""Ruling out pairs of numeric rows by float32 inner products, before the rest are scored."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastbin.kernels.by_rows import number_rows
from fastbin.kernels.catch import Catch, offer
from fastbin.kernels.jit import driver, inline, prompt_driver, routine
from fastbin.kernels.lanes import LANES, load, multiply_add, store
from fastbin.kernels.nearest import likely_limit, passing_lanes
from fastbin.kernels.scalars import address, at, cast, keep_small, larger, smaller
from fastbin.kernels.scratch import divide
from fastbin.kernels.strips import gather_numbers, score
from fastbin.kernels.terms import Block, Pairing

TEAM = 4  # Left rows that share each load.
FLOATS = 16  # In a cache line.
_FEW = 128  # Up to this many lanes that pass are gathered, and more are scored as a whole strip.
_NEGLIGIBLE = 2.0**-40  # A smaller value is placed at 0, as denormals are slow.


class Points(NamedTuple):
    """Such that `left_norms[r] + right[.., -1, j] + left[r] @ right[.., :-1, j]` is never above
    `scale` times the squared distance.
    """

    left: np.ndarray
    """(rows, columns), with rows to fill the last team."""
    left_norms: np.ndarray
    right: np.ndarray
    """(lines, columns + 1, FLOATS), a line for each `FLOATS` right rows."""
    scale: float
    squared: bool
    """Whether keys are squared distances already."""


@driver
def widen_reach(numbers: np.ndarray, middle: np.ndarray, reach: np.ndarray) -> None:
    """Raise each column's `reach` to its greatest gap from the middle; for a NaN, to infinity."""
    for i in range(numbers.shape[0]):
        row, centre, most = at(numbers, i), at(middle, 0), at(reach, 0)
        for k in range(numbers.shape[1]):
            most[k] = larger(most[k], smaller(abs(row[k] - centre[k]), math.inf))


@inline
def _place(row: Any, frame: Any, factor: float, out: Any, step: int) -> float:
    """Returns the squared norm, less all that rounding could add to a distance.

    Clipping brings a left row no further from any right row. One with a gap passes everything.
    """
    width, norm = frame.shape[1], 0.0
    for k in range(width):
        value = (row[k] - at(frame, 0)[k]) * at(frame, 1)[k]
        placed = np.float32(larger(smaller(value, 1.0), -1.0) * (abs(value) > _NEGLIGIBLE))
        out[k * step] = factor * placed
        norm += np.float64(placed) ** 2 if value == value else -math.inf
    return norm * (1 - (3 * width + 24) * 2.0**-24) - width * _NEGLIGIBLE**2 * 2.0**28


@driver
def place_left(numbers: np.ndarray, frame: np.ndarray, left: np.ndarray, norms: np.ndarray) -> None:
    """Fill `Points.left` and its norms. `frame` has each column's middle, and then its factor."""
    keep_small()
    for r in range(numbers.shape[0]):
        norms[r] = _place(at(numbers, r), frame, 1.0, at(left, r), np.int64(1))


@driver
def place_right(numbers: np.ndarray, frame: np.ndarray, right: np.ndarray) -> None:
    keep_small()
    width = numbers.shape[1]
    for j in range(numbers.shape[0]):
        out = at(right, (j & -FLOATS) * (width + 1) + j % FLOATS)
        out[width * FLOATS] = _place(at(numbers, j), frame, -2.0, out, np.int64(FLOATS))


@routine
def _multiply(x: Any, y: Any, width: int, size: int, out: Any) -> None:
    keep_small()
    for lane in range(0, size, FLOATS):
        lines = at(y, lane * (width + 1))
        p = q = r = s = load(lines, width * FLOATS)
        for k in range(width):
            line = load(lines, k * FLOATS)
            p, q = multiply_add(x[k], line, p), multiply_add(x[width + k], line, q)
            r, s = multiply_add(x[2 * width + k], line, r), multiply_add(x[3 * width + k], line, s)
        store(out, lane, p)
        store(out, LANES + lane, q)
        store(out, 2 * LANES + lane, r)
        store(out, 3 * LANES + lane, s)


@prompt_driver
def visit_points(
    scorer: int,
    pairing: Pairing,
    points: Points,
    x: Block,
    columns: tuple[int, int, int],
    catch: Catch,
    cursor: np.ndarray,
    bounds: np.ndarray,
    room: np.ndarray,
) -> int:
    """Go on from the right row and left place in `cursor`, until hits might not fit. Returns them.

    `columns` has the right row to stop at, 1 if only i < j is wanted, and a number of panels
    to stop after. `bounds` has room for `TEAM` strips.
    """
    keep_small()
    scratch = divide(room, pairing)
    (stop, upper, n_panels), width, n_hits = columns, points.left.shape[1], 0
    rows, values, lanes = at(scratch.y.rows, 0), scratch.values, cast(scratch.values, np.int64)
    for j in range(cursor[0], min(stop, cursor[0] + n_panels * LANES), LANES):
        size, held = min(LANES, stop - j), False
        for r in range(cursor[1], x.rows.shape[0]):
            i, member = at(x.rows, 0)[r], r % TEAM
            if n_hits and n_hits + LANES > catch.hit_keys.shape[0]:
                cursor[1] = r
                return n_hits
            if upper and i >= j + size - 1:
                break
            if not member or r == cursor[1]:
                y = at(points.right, j * (width + 1))
                _multiply(at(points.left, r - member), y, width, size, at(bounds, 0))
            strip, bar = at(bounds, member * LANES), math.inf
            if at(catch.keys, r)[0] == math.inf and not catch.hit_keys.shape[0]:
                bar = likely_limit(strip, size, catch.keys.shape[1])  # These go first.
            once = bar == math.inf
            for _ in range(2 - once):
                limit = at(catch.keys, r)[0]
                limit *= points.scale * (1.0 if points.squared else limit)
                limit, bar = min(limit - points.left_norms[r], bar), math.inf
                count = passing_lanes(strip, size, limit, False, lanes)
                if whole := count > _FEW and once:
                    count = size
                    number_rows(np.int64(0), size, lanes)
                for place in range(count):
                    rows[place], strip[lanes[place]] = j + lanes[place], math.nan
                if count and not (whole and held):
                    gather_numbers(pairing.right_numbers, rows, count, scratch.numbers)
                    held = whole
                start = 0
                while upper and start < count and rows[start] <= i:
                    start += 1
                if start < count:
                    span = start, count
                    score(
                        scorer,
                        pairing,
                        x,
                        r,
                        scratch.y,
                        np.int64(0),
                        scratch,
                        span,
                        address(values),
                    )
                    n_hits = offer(catch, r, i, values, at(rows, start), count - start, j, n_hits)
        cursor[0], cursor[1] = j + LANES, 0
    return n_hits
