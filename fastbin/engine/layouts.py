"""The terms for each layout of sums. `measures.scorer` says what each channel means."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.rows import Rows, pack_flags, word_count
from fastbin.engine.problem import Problem
from fastbin.engine.weights import Part, coarsen, every, join, scale, split
from fastbin.kernels.by_rows import tally
from fastbin.kernels.terms import NO_START, Terms

Remember = Callable[[Any, Callable[[], Any]], Any]
"""Gives what a function of y alone returns, and keeps it under a key if y is an index."""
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
    left_tally: Terms
    left_start: tuple[int, int, int, int]
    """What the left margins are before the tally is added."""
    right_tally: Terms
    unit: float
    total: int
    screen: Callable[[], Screen]


def _extreme(rows: Rows, width: int, part: Part, pick: Callable[..., Any]) -> int:
    counts = np.zeros((1, len(rows.words)), np.int64)
    tally(rows, join([part], width), NO_START, storage.frozen(np.arange(len(rows.words))), counts)
    return int(pick(counts)) if counts.size else 0


@lru_cache(maxsize=16)
def _every_term(n_bits: int, width: int) -> Terms:
    return join([every(n_bits)], width)


def bit_layout(problem: Problem, remember: Remember) -> Layout:
    """Two-valued columns, as they are stored: values, then missing flags."""
    x, y, measure, weights, min_shared = problem
    left, right = word_count(x.n_bits), word_count(y.n_bits)
    left_width, right_width = left * (1 + x.masked), right * (1 + y.masked)
    if weights is None and not x.masked and not y.masked and min_shared <= x.n_bits:
        terms, own = _every_term(y.n_bits, left), _every_term(x.n_bits, left)
        start, theirs = (0, x.n_bits, 0, 0), _every_term(y.n_bits, right)
        return Layout(
            "plain", x.rows, y.rows, right, terms, own, start, theirs, 1.0, x.n_bits,
            lambda: Screen(terms, 1),
        )  # fmt: skip

    if weights is None:
        unit, total, n_counted = 1.0, x.n_bits, x.n_bits
        own_weighed = own_counted = every(x.n_bits)
        weighed = counted = every(y.n_bits)
    else:
        if y.groups and len(y.groups) == x.n_bits:
            weights = weights[np.argsort([group.start for group in y.groups])]
        whole, unit = scale(weights, weights.sum())
        total, n_counted = int(whole.sum()), int(np.count_nonzero(whole))
        own_weighed, own_counted = split(whole), split(np.sign(whole))
        weighed, counted = own_weighed, own_counted
        if y.n_bits < x.n_bits:
            weighed, counted = split(whole[: y.n_bits]), split(np.sign(whole[: y.n_bits]))

    parts, own_parts, their_parts = [weighed], [own_weighed], [weighed]
    if y.masked:
        parts += [weighed.to(1, 0, right)]
        their_parts += [weighed.to(1, right), counted.to(2, right)]
    if x.masked:
        parts += [weighed.to(2, left, -left)]
        own_parts += [own_weighed.to(KNOWN, left, sign=-1), own_counted.to(SPARE, left, sign=-1)]
    if x.masked and y.masked:
        if measure.coefficient.counts_absences:
            parts += [weighed.to(3, left, right - left)]
        gone = _extreme(x.rows, left_width, own_counted.to(0, left), np.max)
        gone += remember(
            "gone", lambda: _extreme(y.rows, right_width, counted.to(0, right), np.max)
        )
        if n_counted - gone < min_shared:
            parts += [counted.to(4, left, right - left)]

    def screen() -> Screen:
        part, step = (weighed, 1) if weights is None else coarsen(whole[: y.n_bits])
        return Screen(join([part], left_width), step, 64 * right * y.masked)

    return Layout(
        "masked" if x.masked or y.masked or n_counted < min_shared else "plain",
        x.rows,
        y.rows,
        right_width,
        join(parts, left_width),
        join(own_parts, left_width),
        (0, total, n_counted - min_shared, 0),
        join(their_parts, right_width),
        unit,
        total,
        screen,
    )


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
    groups = [(g, weight) for g, weight in zip(y.groups, weights) if g.kind != "numeric"]
    spans = np.array([g.span if g.kind == "ordinal" and g.span else 1 for g, _ in groups], np.int64)
    sizes = np.array([g.stop - g.start if g.kind == "ordinal" else 1 for g, _ in groups])
    common = math.lcm(*spans.tolist())  # Makes every ordinal step a whole number.
    common = common if common < 1 << 16 else 1
    scaled = np.array([weight * common for _, weight in groups])
    most = float(scaled @ np.maximum(sizes / spans, 1))
    whole, unit = scale(scaled, most)
    if (whole % spans).any():
        whole, unit = scale(scaled, most, finest=True)

    width = word_count(y.n_bits)
    steps, columns = np.zeros((2, 2, 64 * width), np.int64)  # Each for x is 1, and x is 0.
    asymmetric, heads = np.zeros((2, 64 * width), bool)
    for (group, _), weight, span in zip(groups, whole, spans):
        bits = slice(group.start, group.stop)
        if group.kind == "nominal":
            steps[0, bits] = columns[0, bits] = weight
        else:
            steps[:, bits], columns[:, group.start] = weight // span, weight
        asymmetric[bits] = group.kind == "asymmetric" and measure.is_gower
        heads[group.start] = weight > 0
    leaves_out = y.masked or asymmetric.any()

    def right_rows() -> Rows:
        ones, zeros, missing = _states(y)
        more = [missing, missing | (zeros & pack_flags(asymmetric))] if leaves_out else []
        return storage.as_words(np.hstack([~zeros, ~ones, *more]))

    left, right = storage.as_words(np.hstack(_states(x)[:2])), remember("table", right_rows)
    marks, known, counted = split(steps.ravel()), split(columns.ravel()), np.sign(columns)
    parts = [marks]
    if leaves_out:
        lost = columns if y.masked else columns * [asymmetric & False, asymmetric]
        parts += [split(lost.ravel()).to(1, 0, 2 * width)]
    spare = split(counted.ravel())
    if y.masked:
        flags = split(heads.astype(np.int64)).to(0, 2 * width)
        gone = remember("gone", lambda: _extreme(right, 4 * width, flags, np.max))
        if _extreme(left, 2 * width, spare, np.min) - gone < min_shared:
            parts += [split(counted[0]).to(4, 0, 2 * width, -1)]
            parts += [split(counted[1]).to(4, width, width, -1)]
    reach = split((columns * [asymmetric | True, ~asymmetric]).ravel())

    def screen() -> Screen:
        part, step = coarsen(steps.ravel())
        return Screen(join([part], 2 * width), step)

    return Layout(
        "table",
        left,
        right,
        right.words.shape[1],
        join(parts, 2 * width),
        join([marks, known.to(KNOWN), spare.to(SPARE), reach.to(REACH)], 2 * width),
        (0, 0, -min_shared, 0),
        join([], right.words.shape[1]),
        1.0 if y.numbers is None else unit / common,
        int(most / unit) + 1,
        screen,
    )
