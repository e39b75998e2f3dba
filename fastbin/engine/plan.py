"""`Plan`: a problem in the form that kernels take, and `Task`, a piece of its work."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.rows import frozen, is_listed
from fastbin.engine.layouts import bit_layout, table_layout
from fastbin.engine.problem import Problem
from fastbin.engine.scoring import scoring_for
from fastbin.engine.weights import NO_LOOKUPS
from fastbin.kernels.by_rows import tally
from fastbin.kernels.lanes import LANES
from fastbin.kernels.scratch import MOST_TURNED, empty_room
from fastbin.kernels.terms import FIRST, MARGINS, NO_START, STOP, Block, Pairing

_NO_NUMBERS = frozen(np.empty((0, 0)))
_WIDE = 512  # Words per row. Past this a panel is far larger than the L2 cache.
_WIDEST_PANEL = 1 << 12  # Words per row. Past this a panel would take over 16 MB.


class Task(NamedTuple):
    """Left rows against right panels. Panel t is the right rows from `t * LANES` on."""

    rows: range
    panels: range

    def columns(self, n_right: int) -> range:
        return range(self.panels.start * LANES, min(self.panels.stop * LANES, n_right))


class Costs(NamedTuple):
    """Rough cycle counts, measured on AVX2. They steer the choice of kernel and the tile sizes."""

    strip: float
    """One left row against one panel, by columns."""
    panel: float
    """Building one panel."""
    lists: float
    """Listing one left row."""
    lines: float
    """Not cycles: the length of a left row's lists."""


class Plan:
    def __init__(self, problem: Problem, memory: dict[Any, Any] | None = None) -> None:
        """`memory` keeps what depends on y alone, for the next plan on the same y and weights."""
        self.problem, self.memory = problem, {} if memory is None else memory
        x, y, self.measure, weights, _ = problem
        self.shape = n, m = problem.shape
        is_table, numbers, gappy = False, [], False
        if y.groups:
            kinds = {group.kind for group in y.groups}
            two_valued = kinds <= {"asymmetric", "symmetric"}
            is_table = not two_valued or (self.measure.is_gower and "symmetric" in kinds)
        self.layout = layout = (table_layout if is_table else bit_layout)(problem, self.remember)
        self.numeric = y.numbers is not None
        if y.groups and (theirs := y.numbers) is not None and weights is not None:
            found = zip(y.groups, weights.tolist())
            numbers = sorted((g.start, w, g.span) for g, w in found if g.kind == "numeric")
            gappy = self.remember("gappy", lambda: bool(np.isnan(theirs).any()))
        weighed = tuple([column[1:] for column in numbers])
        self.scoring = scoring_for(
            self.measure, layout.name, layout.unit, layout.total, weighed, gappy
        )
        self.scorer, self.dtype = self.scoring.scorer, self.scoring.dtype
        per_pair = layout.terms.masks.size + 3 + len(numbers)
        self.is_tiny = n * (m * per_pair + 500) < 600_000  # Not worth estimating costs for.
        self.pairing = Pairing(
            layout.left,
            layout.right,
            layout.terms,
            NO_LOOKUPS if self.is_tiny or is_listed(layout.right) else layout.lookups(),
            layout.left_tally,
            layout.left_start,
            layout.right_tally,
            _NO_NUMBERS if x.numbers is None else x.numbers,
            _NO_NUMBERS if y.numbers is None else y.numbers,
            self.scoring.constants,
        )

    def remember(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.memory:
            self.memory[key] = make()
        return self.memory[key]

    def left_block(self, rows: np.ndarray) -> Block:
        layout = self.layout
        return self._block(layout.left, layout.left_tally, layout.left_start, rows)

    def right_block(self, rows: np.ndarray) -> Block:
        return self._block(self.layout.right, self.layout.right_tally, NO_START, rows)

    def _block(self, side: Any, terms: Any, start: tuple[int, ...], rows: np.ndarray) -> Block:
        rows, margins = frozen(rows, np.int64), np.empty((MARGINS, len(rows)), self.dtype)
        tally(side, terms, start, rows, margins)
        return Block(rows, margins)

    def room(self) -> np.ndarray:
        """Working memory for one thread's kernel calls."""
        return empty_room(self.pairing, self.dtype)

    @cached_property
    def _words(self) -> int:
        return sum(term[STOP] - term[FIRST] for term in self.pairing.terms.table.tolist())

    @property
    def _scoring(self) -> float:
        return 1 + (self.dtype == "int64") + self.pairing.right_numbers.shape[1] / 2

    def pair_cost(self, n: int = 0) -> float:
        """The cycles for one pair by rows: scattered, or in n left rows against a run of rows."""
        _, right, terms, lookups = self.pairing[:4]
        n_terms, (m, width) = len(terms.table), right.words.shape
        if len(lookups):
            return self._scoring + 7 * len(lookups)
        if is_listed(right):
            return self._scoring + n_terms * (5 + 2 * len(right.items) / max(m, 1))
        if width <= min(MOST_TURNED, 8 * n):
            return self._scoring + 0.1 * n_terms + 0.62 * self._words
        return self._scoring + 5 * n_terms + 0.7 * self._words

    @cached_property
    def costs(self) -> Costs:
        left, right, terms = self.pairing[:3]
        n_terms, (n, m) = len(terms.table), self.shape
        if is_listed(left):
            share = np.bitwise_count(terms.masks).sum() / max(self.problem.x.n_bits, 1)
            lines = float(share) * len(left.items) / max(n, 1)
        else:
            sample = left.words[:: max(1, n * terms.masks.size >> 13, n >> 4)]
            lines = int(np.bitwise_count(sample[:, None] & terms.masks).sum()) / max(len(sample), 1)
        items = len(right.items) / max(m, 1)
        return Costs(
            LANES * self._scoring + n_terms * (150 if self.dtype == "int32" else 400) + 3.5 * lines,
            LANES * (6 + 4.5 * right.words.shape[1] + 10 * items),
            4 * lines + 8 * self._words,
            lines,
        )

    def prefers_columns(self, n: int, m: int, sorting: bool = False) -> bool:
        """Whether n by m rows are faster by bit columns, set-up included. A search sorts first."""
        if n < 4 or self.is_tiny:
            return False
        if (by_rows := n * m * self.pair_cost(n)) < 500_000:
            return False
        strip, panel, lists, _ = self.costs
        panel += sorting * LANES * (40 + 5 * self.layout.right.words.shape[1])
        by_columns = 200_000 + math.ceil(m / LANES) * (panel + n * strip) + n * lists
        return (self.has_panels or self.is_wide) and by_columns < by_rows

    @property
    def is_wide(self) -> bool:
        """Whether a matrix is counted in bands of columns."""
        left, right, terms = self.pairing[:3]
        return right.words.shape[1] > _WIDE and not is_listed(left) and len(terms.table) > 0

    @property
    def has_panels(self) -> bool:
        return self.layout.right.words.shape[1] <= _WIDEST_PANEL


def even_ranges(count: int, most: float) -> list[range]:
    """0 to `count`, in as few equal ranges of at most `most` as possible."""
    parts = math.ceil(count / max(1, int(most)))
    return [range(k * count // parts, (k + 1) * count // parts) for k in range(parts)]
