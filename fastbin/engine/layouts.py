"""The terms for each layout of sums. `measures.scorer` says what each channel means.

Terms follow from the columns alone and take up to a millisecond to work out, so the last few
are kept, each as a function that lays out the rows of a call.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.groups import Group
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.rows import Rows, pack_flags, word_count
from fastbin.engine.problem import Problem
from fastbin.engine.weights import Part, as_lookups, coarsen, every, join, scale, split
from fastbin.kernels.by_rows import tally
from fastbin.kernels.terms import NO_START, Terms

Remember = Callable[[Any, Callable[[], Any]], Any]
"""Gives what a function of y alone returns, and keeps it under a key if y is an index."""
_MOST_KEPT = 1 << 16  # Weighted columns. The terms of this many take a few megabytes.
ONES, KNOWN, SPARE, REACH = range(4)


class Screen(NamedTuple):
    """One cheap count h per pair: b is at least `unit` for each listed line that h lacks."""

    terms: Terms
    unit: int
    twin: int = 0
    """If not 0, a column that is missing in y counts too. Its flag is this many columns on."""


class Layout(NamedTuple):
    """A left row's margins are the weight of its marks (ONES) and of its known columns (KNOWN),
    how many of those it can lose (SPARE), and in a table the weight it can match (REACH).
    A right row's are the weight of its marks, and the weight and number of its missing columns.
    """

    name: str
    left: Rows
    right: Rows
    right_width: int
    terms: Terms
    lookups: Callable[[], np.ndarray]
    left_tally: Terms
    left_start: tuple[int, int, int, int]
    """What the left margins are before the tally is added."""
    right_tally: Terms
    unit: float
    total: int
    screen: Callable[[], Screen]


LayOut = Callable[[BitMatrix, BitMatrix, Remember], Layout]


def _extreme(rows: Rows, terms: Terms, pick: Callable[..., Any]) -> int:
    counts = np.zeros((1, len(rows.words)), np.int64)
    tally(rows, terms, NO_START, storage.frozen(np.arange(len(rows.words))), counts)
    return int(pick(counts)) if counts.size else 0


def _with_lookups(parts: list[Part], width: int) -> tuple[Terms, Callable[[], np.ndarray]]:
    terms = join(parts, width)
    return terms, cache(partial(as_lookups, terms))


def bit_layout(problem: Problem, remember: Remember) -> Layout:
    """Two-valued columns, as they are stored: values, then missing flags."""
    x, y, measure, weights, min_shared = problem
    if weights is not None and y.groups and len(y.groups) == x.n_bits:
        weights = weights[np.argsort([group.start for group in y.groups])]
    absences = x.masked and y.masked and measure.coefficient.counts_absences
    key = None if weights is None else weights.tobytes()
    small = x.n_bits < (1 << 23 if key is None else _MOST_KEPT)
    lay_out = (_bit_terms if small else _bit_terms.__wrapped__)(
        x.n_bits, y.n_bits, x.masked, y.masked, key, min_shared, absences
    )
    return lay_out(x, y, remember)


@lru_cache(maxsize=8)
def _bit_terms(
    x_bits: int,
    y_bits: int,
    x_masked: bool,
    y_masked: bool,
    weights: bytes | None,
    min_shared: int,
    absences: bool,
) -> LayOut:
    left, right = word_count(x_bits), word_count(y_bits)
    left_width, right_width = left * (1 + x_masked), right * (1 + y_masked)
    if weights is None:
        unit, total, n_counted = 1.0, x_bits, x_bits
        own_weighed = own_counted = every(x_bits)
        weighed = counted = every(y_bits)
    else:
        whole, unit = scale(np.frombuffer(weights), np.frombuffer(weights).sum())
        total, n_counted = int(whole.sum()), int(np.count_nonzero(whole))
        own_weighed, own_counted = split(whole), split(np.sign(whole))
        weighed, counted = own_weighed, own_counted
        if y_bits < x_bits:
            weighed, counted = split(whole[:y_bits]), split(np.sign(whole[:y_bits]))

    parts, own_parts, their_parts = [weighed], [own_weighed], [weighed]
    if y_masked:
        parts += [weighed.to(1, 0, right)]
        their_parts += [weighed.to(1, right), counted.to(2, right)]
    if x_masked:
        parts += [weighed.to(2, left, -left)]
        own_parts += [own_weighed.to(KNOWN, left, sign=-1), own_counted.to(SPARE, left, sign=-1)]
    if absences:
        parts += [weighed.to(3, left, right - left)]
    name = "masked" if x_masked or y_masked or n_counted < min_shared else "plain"
    start = 0, total, n_counted - min_shared, 0
    own, theirs = join(own_parts, left_width), join(their_parts, right_width)
    usual = _with_lookups(parts, left_width)
    if both_masked := x_masked and y_masked:
        careful = _with_lookups([*parts, counted.to(4, left, right - left)], left_width)
        own_gaps = join([own_counted.to(0, left)], left_width)
        their_gaps = join([counted.to(0, right)], right_width)

    @cache
    def screen() -> Screen:
        part, step = (weighed, 1) if weights is None else coarsen(whole[:y_bits])
        return Screen(join([part], left_width), step, 64 * right * y_masked)

    def lay_out(x: BitMatrix, y: BitMatrix, remember: Remember) -> Layout:
        terms = usual
        if both_masked:  # Shared columns are counted only if some pair might have too few.
            gone = remember("gone", lambda: _extreme(y.rows, their_gaps, np.max))
            if n_counted - gone - _extreme(x.rows, own_gaps, np.max) < min_shared:
                terms = careful
        return Layout(
            name, x.rows, y.rows, right_width, *terms, own, start, theirs, unit, total, screen
        )

    return lay_out


def _states(bits: BitMatrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which bits are 1, which are 0 and which are missing."""
    ones, missing = bits.words, bits.missing
    missing = np.zeros_like(ones) if missing is None else missing
    return ones, ~(ones | missing), missing


def table_layout(problem: Problem, remember: Remember) -> Layout:
    """Columns of mixed kinds. Each state of x picks out the states of y that bear on it.

    left    x is 1          x is 0
    right   y is not 0      y is not 1      y is missing      y is missing, or 0 and asymmetric
    """
    x, y, measure, weights, min_shared = problem
    assert y.groups is not None and weights is not None
    columns = tuple(
        [
            (g.kind, g.start, g.stop, g.span, w)
            for g, w in zip(y.groups, weights.tolist())
            if g.kind != "numeric"
        ]
    )
    lay_out = (_table_terms if y.n_bits < _MOST_KEPT else _table_terms.__wrapped__)(
        columns, y.n_bits, y.masked, y.numbers is not None, measure.is_gower, min_shared
    )
    return lay_out(x, y, remember)


@lru_cache(maxsize=8)
def _table_terms(
    coded: tuple[Any, ...], n_bits: int, masked: bool, numeric: bool, gower: bool, min_shared: int
) -> LayOut:
    groups = [(Group("", kind, start, stop, span=span), w) for kind, start, stop, span, w in coded]
    spans = np.array([g.span if g.kind == "ordinal" and g.span else 1 for g, _ in groups], np.int64)
    sizes = np.array([g.stop - g.start if g.kind == "ordinal" else 1 for g, _ in groups])
    common = math.lcm(*spans.tolist())  # Makes every ordinal step a whole number.
    common = common if common < 1 << 16 else 1
    scaled = np.array([weight * common for _, weight in groups])
    most = float(scaled @ np.maximum(sizes / spans, 1))
    whole, unit = scale(scaled, most)
    if (whole % spans).any():
        whole, unit = scale(scaled, most, finest=True)

    width = word_count(n_bits)
    steps, columns = np.zeros((2, 2, 64 * width), np.int64)  # Each for x is 1, and x is 0.
    asymmetric, heads = np.zeros((2, 64 * width), bool)
    for (group, _), weight, span in zip(groups, whole, spans):
        bits = slice(group.start, group.stop)
        if group.kind == "nominal":
            steps[0, bits] = columns[0, bits] = weight
        else:
            steps[:, bits], columns[:, group.start] = weight // span, weight
        asymmetric[bits] = group.kind == "asymmetric" and gower
        heads[group.start] = weight > 0
    leaves_out = masked or asymmetric.any()

    def right_rows(y: BitMatrix) -> Rows:
        ones, zeros, missing = _states(y)
        more = [missing, missing | (zeros & pack_flags(asymmetric))] if leaves_out else []
        return storage.as_words(np.hstack([~zeros, ~ones, *more]))

    marks, known, counted = split(steps.ravel()), split(columns.ravel()), np.sign(columns)
    parts = [marks]
    if leaves_out:
        lost = columns if masked else columns * [asymmetric & False, asymmetric]
        parts += [split(lost.ravel()).to(1, 0, 2 * width)]
    spare = split(counted.ravel())
    usual, right_width = _with_lookups(parts, 2 * width), (4 if leaves_out else 2) * width
    if masked:
        parts += [
            split(counted[0]).to(4, 0, 2 * width, -1),
            split(counted[1]).to(4, width, width, -1),
        ]
        careful, own_known = _with_lookups(parts, 2 * width), join([spare], 2 * width)
        their_gaps = join([split(heads.astype(np.int64)).to(0, 2 * width)], 4 * width)
    reach = split((columns * [asymmetric | True, ~asymmetric]).ravel())

    own = join([marks, known.to(KNOWN), spare.to(SPARE), reach.to(REACH)], 2 * width)
    start, theirs = (0, 0, -min_shared, 0), join([], right_width)
    sizing = unit / common if numeric else 1.0, int(most / unit) + 1

    @cache
    def screen() -> Screen:
        part, step = coarsen(steps.ravel())
        return Screen(join([part], 2 * width), step)

    def lay_out(x: BitMatrix, y: BitMatrix, remember: Remember) -> Layout:
        left = storage.as_words(np.hstack(_states(x)[:2]))
        right, terms = remember("table", lambda: right_rows(y)), usual
        if masked:
            gone = remember("gone", lambda: _extreme(right, their_gaps, np.max))
            if _extreme(left, own_known, np.min) - gone < min_shared:
                terms = careful
        return Layout(
            "table", left, right, right_width, *terms, own, start, theirs, *sizing, screen
        )

    return lay_out
