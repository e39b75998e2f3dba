"""`Plan`: a problem in the form that kernels take, and `Task`, a piece of its work."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.rows import frozen, is_listed
from fastbin.engine.layouts import NO_START, bit_layout, table_layout
from fastbin.engine.problem import Problem
from fastbin.engine.weights import NO_LOOKUPS, as_lookups
from fastbin.kernels.by_rows import tally
from fastbin.kernels.lanes import LANES
from fastbin.kernels.terms import FIRST, MARGINS, STOP, Block, Pairing, Scratch, scratch_for
from fastbin.measures.scorer import EXACT_IN_FLOAT32, Recipe, compile_scorer, constants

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

    pair: float
    """One pair, by rows."""
    strip: float
    """One left row against one panel, by columns."""
    panel: float
    """Building one panel."""
    lists: float
    """Listing one left row."""


class Plan:
    def __init__(self, problem: Problem, memory: dict[Any, Any] | None = None) -> None:
        """`memory` keeps what depends on y alone, for the next plan on the same y and weights."""
        self.problem, self.memory = problem, {} if memory is None else memory
        x, y, self.measure, weights, _ = problem
        self.shape = len(x), len(y)
        kinds = {group.kind for group in y.groups or ()}
        two_valued = kinds <= {"asymmetric", "symmetric"}
        is_table = not two_valued or (self.measure.is_gower and "symmetric" in kinds)
        self.layout = layout = (table_layout if is_table else bit_layout)(problem, self.remember)
        self.dtype = "int32" if layout.total < 2**30 else "int64"
        self.whole = layout.unit == 1 and layout.total < EXACT_IN_FLOAT32
        self.numeric = y.numbers is not None
        numbers = []
        if y.groups and weights is not None:
            found = zip(y.groups, weights)
            numbers = sorted((g.start, w, g.span) for g, w in found if g.kind == "numeric")
        ranged = self.measure.coefficient.gap in (None, "ranged")
        spans = [span if span and ranged else 1.0 for *_, span in numbers]
        per_pair = layout.terms.masks.size + 4 + len(numbers)
        self.is_tiny = len(x) * len(y) * per_pair < 400_000  # Not worth estimating costs for.
        self.pairing = Pairing(
            layout.left,
            layout.right,
            layout.terms,
            NO_LOOKUPS if self.is_tiny or is_listed(layout.right) else as_lookups(layout.terms),
            layout.right_tally,
            _NO_NUMBERS if x.numbers is None else x.numbers,
            _NO_NUMBERS if y.numbers is None else y.numbers,
            constants(self.measure, layout.unit, [w for _, w, _ in numbers], spans),
        )

    def remember(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.memory:
            self.memory[key] = make()
        return self.memory[key]

    def scorer(self, form: str, dtype: str = "float64") -> int:
        """The address of the scorer for "distance", "similarity", "negated" or "cells"."""
        form = "root" if form == "distance" and self.measure.root else form
        numbers = "none"
        if self.numeric:
            gappy = self.remember("gappy", lambda: np.isnan(self.pairing.right_numbers).any())
            numbers = "gappy" if gappy else "complete"
        recipe = Recipe(self.layout.name, form, self.dtype, dtype, numbers, self.whole)
        return compile_scorer(self.measure.coefficient, recipe).address

    def left_block(self, rows: np.ndarray) -> Block:
        layout = self.layout
        return self._block(layout.left, layout.left_tally, layout.left_start, rows)

    def right_block(self, rows: np.ndarray) -> Block:
        return self._block(self.layout.right, self.layout.right_tally, NO_START, rows)

    def _block(self, side: Any, terms: Any, start: tuple[int, ...], rows: np.ndarray) -> Block:
        rows, margins = frozen(rows, np.int64), np.zeros((MARGINS, len(rows)), self.dtype)
        tally(side, terms, rows, start, margins)
        return Block(rows, margins)

    def scratch(self) -> Scratch:
        return scratch_for(self.pairing, self.dtype)

    @cached_property
    def costs(self) -> Costs:
        left, right, terms = self.pairing[:3]
        n_terms, (n, m) = len(terms.table), self.shape
        words = int((terms.table[:, STOP] - terms.table[:, FIRST]).sum())
        scoring = 1 + (self.dtype == "int64") + self.pairing.right_numbers.shape[1] / 2
        if is_listed(left):
            share = np.bitwise_count(terms.masks).sum() / max(self.problem.x.n_bits, 1)
            lines = float(share) * len(left.items) / max(n, 1)
        else:
            sample = left.words[:: max(1, n * terms.masks.size >> 13, n >> 4)]
            lines = int(np.bitwise_count(sample[:, None] & terms.masks).sum()) / max(len(sample), 1)
        items = len(right.items) / max(m, 1)
        by_terms = n_terms * (5 + 2 * items) + (0 if items else 0.7 * words)
        return Costs(
            scoring + (7 * len(self.pairing.lookups) or by_terms),
            LANES * scoring + n_terms * (150 if self.dtype == "int32" else 400) + 3 * lines,
            LANES * (4 * right.words.shape[1] + 10 * items) + 2000,
            4 * lines + 8 * words,
        )

    def prefers_columns(self, n: int, m: int, sorting: bool = False) -> bool:
        """Whether n by m rows are faster by bit columns, set-up included. A search sorts first."""
        if n < 4 or self.is_tiny:
            return False
        pair, strip, panel, lists = self.costs
        panel += sorting * LANES * (180 + 7 * self.layout.right.words.shape[1])
        by_columns = 100_000 + math.ceil(m / LANES) * (panel + n * strip) + n * lists
        return (self.has_panels or self.is_wide) and by_columns < n * m * pair

    @property
    def is_one_division(self) -> bool:
        """Whether each value is the quotient of two whole numbers of at most 24 bits."""
        return self.whole and self.measure.coefficient.linear and not self.numeric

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
