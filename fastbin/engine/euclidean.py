"""`Euclidean`: a search in numeric rows. A float32 product only screens; every hit is exact."""

import math
from collections.abc import Iterator

import numpy as np

from fastbin.engine import threads
from fastbin.engine.plan import Plan, Task, even_ranges
from fastbin.engine.searches import UnsortedSearch
from fastbin.kernels.catch import Catch
from fastbin.kernels.lanes import LANES
from fastbin.kernels.products import (
    FLOATS,
    TEAM,
    Points,
    place_left,
    place_right,
    visit_points,
    widen_reach,
)
from fastbin.kernels.terms import empty_lines

_CALL = 1e8  # Cycles.


def _pays(plan: Plan) -> bool:
    n, m = plan.shape
    return m >= LANES and (n >= 24 or "index" in plan.memory)


def _frame(plan: Plan) -> tuple[np.ndarray, float]:
    """What brings the right rows within ±1: each column's middle and factor, and `Points.scale`."""

    def measure() -> tuple[np.ndarray, float]:
        numbers, roots = plan.pairing.right_numbers, np.sqrt(plan.scoring.number_weights)
        sample = np.sort(numbers[:: len(numbers) // 16 + 1], axis=0)
        middle, reach = sample[len(sample) // 2], np.zeros(len(roots))
        widen_reach(numbers, middle, reach)
        with np.errstate(all="ignore"):
            widest = (reach * roots).max()
            return np.array([middle, roots / widest]), float(widest**-2) * (1 + 2.0**-20)

    return plan.remember("frame", measure)


def suits(plan: Plan) -> bool:
    """For sums of squares over complete right rows, far from the limits of float64."""
    entry, y = plan.measure.coefficient, plan.problem.y
    squares = entry.gap == "square" or (entry.gap == "power" and plan.measure.parameters == (2,))
    if not (squares and y.numbers is not None and y.numbers.size and not y.n_bits and _pays(plan)):
        return False
    if y.numbers.shape[1] >> 16 or max(plan.scoring.number_weights) > 1e60:
        return False
    return plan.shape[0] > 0 and 1e-100 < _frame(plan)[1] < 1e100


def _lines(plan: Plan, n_jobs: int | None) -> np.ndarray:
    numbers, frame = plan.pairing.right_numbers, _frame(plan)[0]
    count, width = math.ceil(len(numbers) / FLOATS), numbers.shape[1]
    lines = empty_lines(count * (width + 1)).view(np.float32).reshape(count, width + 1, FLOATS)
    lines[-1] = 0

    def place(part: range) -> None:
        place_right(numbers[part.start * FLOATS : part.stop * FLOATS], frame, lines[part.start :])

    for _ in threads.run(place, even_ranges(count, (1 << 14) / width), n_jobs=n_jobs):
        pass
    return lines


class Euclidean(UnsortedSearch):
    def _arrange(self) -> float:
        self.right = self.plan.remember("lines", lambda: _lines(self.plan, self.n_jobs))
        return self.plan.shape[1] * (0.5 + self.right.shape[1] / 14)

    def _steps(self, task: Task, catch: Catch) -> Iterator[int]:
        plan, rows, columns = self.plan, task.rows, task.columns(self.plan.shape[1])
        (frame, scale), numbers = _frame(plan), plan.pairing.left_numbers[rows.start : rows.stop]
        left = np.zeros((len(rows) + TEAM, numbers.shape[1]), np.float32)
        place_left(numbers, frame, left, norms := np.empty(len(rows)))
        points = Points(left, norms, self.right, scale, plan.measure.name == "sqeuclidean")
        x, room = plan.left_block(np.arange(rows.start, rows.stop)), plan.room()
        first = max(columns.start, self.upper * rows.start // LANES * LANES)
        cursor, bounds = np.array([first, 0]), empty_lines(TEAM * LANES // FLOATS).view(np.float32)
        n_panels = math.ceil(_CALL / (len(rows) * LANES * plan.pair_cost()))
        span = columns.stop, int(self.upper), n_panels
        while cursor[0] < columns.stop:
            yield visit_points(
                self.scorer, plan.pairing, points, x, span, catch, cursor, bounds, room
            )
