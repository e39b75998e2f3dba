"""What numeric columns add to a strip: a gap per column, summed in column order."""

from functools import cache
from typing import Any

from fastbin.kernels.jit import inline, routine
from fastbin.kernels.lanes import LANES
from fastbin.kernels.scalars import at, keep_apart, larger


def _power(u: float, v: float, scale: float, p: float) -> float:
    gap = abs(u - v)
    if p == 1 or p == 2 or p == 3:
        return scale * gap * (gap if p > 1 else 1.0) * (gap if p > 2 else 1.0)
    return scale * gap**p


# One column's gap. `scale` is its weight, over its range where that counts.
_GAPS = {
    "absolute": lambda u, v, scale, p: scale * abs(u - v),
    "square": lambda u, v, scale, p: scale * ((u - v) * (u - v)),
    "power": _power,
    "largest": lambda u, v, scale, p: abs(u - v),
    "relative": lambda u, v, scale, p: scale * (abs(u - v) / (abs(u) + abs(v))) if u != v else 0.0,
}


@cache
def adder(kind: str, complete: bool) -> Any:
    """A compiled function that fills `totals`, three rows of `LANES`: each lane's gaps, and the
    weight and the number of the columns that it compared. `complete` says that y has no NaN.
    """
    gap_of, keeps_largest = (
        inline(_GAPS["absolute" if kind == "ranged" else kind]),
        kind == "largest",
    )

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
                known = complete or v[lane] == v[lane]
                gap = gap_of(u, v[lane], scale, p) if known else 0.0
                gaps[lane] = larger(gaps[lane], gap) if keeps_largest else gaps[lane] + gap
                if not complete:
                    weighed[lane] += weight if known else 0.0
                    counted[lane] += 1.0 if known else 0.0

    return routine(add_gaps)
