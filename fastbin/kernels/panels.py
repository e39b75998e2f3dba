"""Panels: 512 right rows turned so that each column is one cache line.

Line `FIRST_LINE + c` holds column c. Row r of the panel is bit `8 * (r % 64) + r // 64` of a
line, the order from which `turn_eight` hands counts back as consecutive bytes.

A panel of listed rows has lines only for the columns that the left rows at hand use:
`slots[FIRST_LINE + c]` is the line of column c, and 0, a line that is never read, for the rest.
"""

from typing import Any

import numpy as np

from fastbin.bits.rows import Rows, frozen
from fastbin.kernels.jit import driver, inline, routine
from fastbin.kernels.lanes import LANES, WORDS, below, gather, load, splat, steps, store
from fastbin.kernels.scalars import address, at, cast, keep_small, prefetch
from fastbin.kernels.terms import empty_lines

ZERO_LINE = 1
FIRST_LINE = 2
NO_PANELS = frozen(np.empty((0, 0), np.uint64))


def line_count(rows: Rows) -> int:
    """The lines in a panel of rows that are held as words."""
    return FIRST_LINE + 64 * rows.words.shape[1]


@inline
def _exchange(x: Any, y: Any, shift: int, mask: int) -> tuple[Any, Any]:
    moved = ((x >> splat(shift)) ^ y) & splat(mask)
    return x ^ (moved << splat(shift)), y ^ moved


@inline
def turn_eight(lines: Any, unit: int) -> None:
    """Transpose in place the 8 × 8 blocks that eight lines form, `unit` (1 or 8) lines apart.

    A block's cells are `unit` bits wide. Both units in turn transpose 64 × 64 bits.
    """
    step = unit * WORDS
    low = 0x5555555555555555 if unit == 1 else 0x00FF00FF00FF00FF
    mid = 0x3333333333333333 if unit == 1 else 0x0000FFFF0000FFFF
    top = 0x0F0F0F0F0F0F0F0F if unit == 1 else 0x00000000FFFFFFFF
    for first in range(2):
        half = at(lines, 4 * step * first)
        p, q = _exchange(load(half, 0), load(half, step), unit, low)
        r, s = _exchange(load(half, 2 * step), load(half, 3 * step), unit, low)
        p, r = _exchange(p, r, 2 * unit, mid)
        q, s = _exchange(q, s, 2 * unit, mid)
        store(half, 0, p)
        store(half, step, q)
        store(half, 2 * step, r)
        store(half, 3 * step, s)
    for k in range(4):
        p, q = _exchange(load(lines, k * step), load(lines, (k + 4) * step), 4 * unit, top)
        store(lines, k * step, p)
        store(lines, (k + 4) * step, q)


@routine
def build_panel(rows: Rows, chosen: Any, size: int, slots: Any, panel: Any, n_lines: int) -> None:
    """Turn `rows[chosen[:size]]` into a panel of `n_lines`. Lanes past `size` are arbitrary."""
    keep_small()
    if rows.starts.shape[0]:
        starts, items = at(rows.starts, 0), at(rows.items, 0)
        for line in range(n_lines):
            store(panel, line * WORDS, splat(0))
        for r in range(size):
            prefetch(address(at(items, starts[chosen[r + 8 if r + 8 < size else r]])))
            word, flag = at(panel, r >> 3 & 7), np.uint64(1 << (8 * (r & 7) + (r >> 6)))
            for place in range(starts[chosen[r]], starts[chosen[r] + 1]):
                word[slots[FIRST_LINE + items[place]] * WORDS] |= flag
        return
    width = rows.words.shape[1]
    store(panel, ZERO_LINE * WORDS, splat(0))
    columns = at(panel, FIRST_LINE * WORDS)
    words = at(rows.words, 0)
    fetching = width > 4 or chosen[size - 1] - chosen[0] != size - 1
    for turn in range(64):
        first, bit = (turn & 56) * 8 + (turn & 7), (turn & 7) * 8 + (turn >> 3)
        places = splat(first) + steps(8)
        starts = gather(chosen, places & below(places, splat(size))) * splat(width)
        for start in range(0, width, WORDS):
            for coming in range(8 * turn + 64, min(8 * turn + 72, size) if fetching else 0):
                prefetch(address(at(words, chosen[coming] * width + start)))
            for k in range(start, min(start + WORDS, width)):
                store(columns, (64 * k + bit) * WORDS, gather(at(words, k), starts))
    for k in range(width):
        for line in range(8):
            turn_eight(at(columns, (64 * k + 8 * line) * WORDS), np.int64(1))
        for line in range(8):
            turn_eight(at(columns, (64 * k + line) * WORDS), np.int64(8))


@driver
def build_panels(rows: Rows, chosen: np.ndarray, panels: np.ndarray) -> None:
    """Fill `panels[t]` from the rows `chosen[t * LANES:]`, which are held as words."""
    no_slots = cast(panels, np.uint32)
    for t in range(panels.shape[0]):
        size = min(LANES, chosen.shape[0] - t * LANES)
        lines = panels.shape[1] // WORDS
        build_panel(rows, at(chosen, t * LANES), size, no_slots, at(panels, t), lines)


def empty_panels(rows: Rows, count: int) -> np.ndarray:
    panels = empty_lines(count * line_count(rows)).reshape(count, line_count(rows) * WORDS)
    panels[:, :WORDS] = 0  # Never read, but saved with an index.
    return panels
