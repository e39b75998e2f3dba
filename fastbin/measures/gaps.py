"""What numeric columns add to a strip: a gap per column, summed in column order."""

from functools import cache
from typing import Any

from fastbin.kernels.jit import inline, routine
from fastbin.kernels.lanes import LANES
from fastbin.kernels.scalars import at, keep_apart


def _power(total: float, u: float, v: float, scale: float, p: float) -> float:
    gap = abs(u - v)
    if p == 1 or p == 2 or p == 3:
        return total + scale * gap * (gap if p > 1 else 1.0) * (gap if p > 2 else 1.0)
    return total + scale * gap**p


# Each adds one column to a total. `scale` is the weight, over the range where that counts.
_STEPS = {
    "absolute": lambda total, u, v, scale, p: total + scale * abs(u - v),
    "square": lambda total, u, v, scale, p: total + scale * ((u - v) * (u - v)),
    "power": _power,
    "largest": lambda total, u, v, scale, p: total if total > abs(u - v) else abs(u - v),
    "relative": lambda total, u, v, scale, p: (
        total + (scale * (abs(u - v) / (abs(u) + abs(v))) if u != v else 0.0)
    ),
}


@cache
def adder(kind: str, complete: bool) -> Any:
    """A compiled function that fills `totals`, three rows of `LANES`: each lane's gaps, and the
    weight and the number of the columns that it compared. `complete` says that y has no NaN.
    """
    step = inline(_STEPS["absolute" if kind == "ranged" else kind])

    def add_gaps(
        x: Any, y: Any, weights: Any, count: int, p: float, size: int, totals: Any
    ) -> None:
        keep_apart()
        gaps, weighed, counted = totals, at(totals, LANES), at(totals, 2 * LANES)
        all_weight = all_count = 0.0
        for column in range(count if complete else 0):
            known = x[column] == x[column] and weights[column] > 0
            all_weight, all_count = all_weight + known * weights[column], all_count + known
        for lane in range(size):
            gaps[lane], weighed[lane], counted[lane] = 0.0, all_weight, all_count
        for column in range(count):
            u, v, weight = x[column], at(y, column * LANES), weights[column]
            scale = weight / weights[count + column]
            for lane in range(size if weight and u == u else 0):
                total = step(gaps[lane], u, v[lane], scale, p)
                if complete:
                    gaps[lane] = total
                else:
                    known = v[lane] == v[lane]
                    gaps[lane] = total if known else gaps[lane]
                    weighed[lane] += weight if known else 0.0
                    counted[lane] += 1.0 if known else 0.0

    return routine(add_gaps)
