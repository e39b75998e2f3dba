"""Counting by bit columns: one left row against a whole panel, with carry-save adders.

Adding the lines of a row's set columns gives its overlap with 512 right rows at once, as bit
planes: line k of `planes` holds bit k of every count. The cost follows the row's set bits and
not the width: 10 AVX2 operations per line.
"""

from typing import Any

import numpy as np

from fastbin.kernels.jit import driver, inline, routine
from fastbin.kernels.lanes import LANES, WORDS, any_set, full_add, load, splat, store
from fastbin.kernels.lists import CLASS_LINES, CLASSES, SHARERS, Lists
from fastbin.kernels.panels import turn_eight
from fastbin.kernels.scalars import address, at, cast, keep_apart, keep_small, prefetch
from fastbin.kernels.terms import CHANNEL, FRESH, WEIGHT


@inline
def _add_four(panel: Any, offsets: Any, ones: Any, twos: Any) -> tuple[Any, Any, Any]:
    ones, p = full_add(ones, load(panel, offsets[0]), load(panel, offsets[1]))
    ones, q = full_add(ones, load(panel, offsets[2]), load(panel, offsets[3]))
    twos, carry = full_add(twos, p, q)
    return ones, twos, carry


@inline
def _add_eight(panel: Any, offsets: Any, ones: Any, twos: Any, fours: Any) -> tuple[Any, ...]:
    ones, twos, p = _add_four(panel, offsets, ones, twos)
    ones, twos, q = _add_four(panel, at(offsets, 4), ones, twos)
    fours, carry = full_add(fours, p, q)
    return ones, twos, fours, carry


@routine
def count_lines(panel: Any, offsets: Any, size: int, planes: Any, carries: Any) -> int:
    """Add up a list's lines into `planes`. Returns how many planes the counts take."""
    keep_small()
    ones = twos = fours = eights = splat(0)
    waiting = (size + 7) >> 4
    fetching = waiting - 3 if size > 1024 else 0  # Such a list's panel is past the L2 cache.
    for k in range(waiting):
        if k < fetching:
            for entry in range(16 * k + 48, 16 * k + 64):
                prefetch(address(at(panel, offsets[entry])))
        ones, twos, fours, p = _add_eight(panel, at(offsets, 16 * k), ones, twos, fours)
        ones, twos, fours, q = _add_eight(panel, at(offsets, 16 * k + 8), ones, twos, fours)
        eights, carry = full_add(eights, p, q)
        store(carries, k * WORDS, carry)
    sixteens = splat(0)
    if 16 * waiting < size:
        ones, twos, fours, p = _add_eight(panel, at(offsets, 16 * waiting), ones, twos, fours)
        eights, sixteens = eights ^ p, eights & p
    store(planes, 0, ones)
    store(planes, WORDS, twos)
    store(planes, 2 * WORDS, fours)
    store(planes, 3 * WORDS, eights)
    depth, plane = 4, sixteens
    while size >> depth:  # Each pass makes a plane, and halves the carries.
        store(carries, waiting * WORDS, splat(0))
        waiting = (waiting + 1) >> 1
        for k in range(waiting):
            pair = at(carries, 2 * k * WORDS)
            plane, carry = full_add(plane, load(pair, 0), load(pair, WORDS))
            store(carries, k * WORDS, carry)
        store(planes, depth * WORDS, plane)
        depth, plane = depth + 1, splat(0)
    return depth


@routine
def _add_planes(total: Any, more: Any, depth: int) -> None:
    keep_small()
    carry = splat(0)
    for k in range(depth):
        plane, carry = full_add(carry, load(total, k * WORDS), load(more, k * WORDS))
        store(total, k * WORDS, plane)


@routine
def _count_shared(panel: Any, offsets: Any, spans: Any, classes: Any, carries: Any) -> int:
    """Count for `SHARERS` rows at once, leaving row q's planes in class 2 ** q.

    Class c has the columns that are set in just the rows whose bits c has. So a column is added
    once, however many of the rows have it, and a row's count is the sum of its classes.
    """
    keep_small()
    stride, depth, total = CLASS_LINES * WORDS, 4, 0
    for c in range(CLASSES):
        total += spans[2 * c + 1]
    while total >> depth:
        depth += 1
    for c in range(CLASSES):
        planes, own = at(classes, (c + 1) * stride), at(offsets, spans[2 * c])
        for k in range(count_lines(panel, own, spans[2 * c + 1], planes, carries), depth):
            store(planes, k * WORDS, splat(0))
    for q in range(SHARERS - 1, 0, -1):
        row = at(classes, stride << q)
        for rest in range(1, 1 << q):
            _add_planes(at(classes, rest * stride), at(row, rest * stride), depth)
            _add_planes(row, at(row, rest * stride), depth)
    return depth


@inline
def count_list(lists: Any, k: int, panel: Any) -> tuple[Any, int]:
    """The planes of list k's counts, and their depth. See `forget_panel`."""
    planes, carries = at(lists.planes, 0), at(lists.carries, 0)
    if not lists.shared:
        span = at(lists.spans, k)
        return planes, count_lines(panel, at(lists.offsets, span[0]), span[1], planes, carries)
    held, team = cast(planes, np.int64), k // SHARERS
    if held[0] != team:
        spans = at(lists.spans, team * CLASSES)
        held[0], held[1] = team, _count_shared(panel, at(lists.offsets, 0), spans, planes, carries)
    return at(planes, CLASS_LINES * WORDS << k % SHARERS), held[1]


@inline
def forget_panel(lists: Any) -> None:
    """Call before each panel, since shared counts are kept from one row to the next."""
    cast(lists.planes, np.int64)[0] = -1


@routine
def add_counts(planes: Any, depth: int, weight: int, fresh: int, sums: Any) -> None:
    """Add `weight` times each lane's count to `sums`, or replace it if `fresh`. Spoils `planes`."""
    keep_apart()
    for k in range(depth, (depth + 7) & -8):
        store(planes, k * WORDS, splat(0))
    for byte in range((depth + 7) >> 3):
        lines = at(planes, 8 * byte * WORDS)
        turn_eight(lines, np.int64(1))
        counts = cast(lines, np.uint8)
        if fresh and not byte:
            for lane in range(LANES):
                sums[lane] = weight * np.int64(counts[lane])
        else:
            for lane in range(LANES):
                sums[lane] += (weight << 8 * byte) * np.int64(counts[lane])


@inline
def count_by_columns(terms: Any, lists: Any, r: int, panel: Any, sums: Any) -> None:
    """Fill `sums` for the r-th listed row against a panel."""
    n_terms = terms.table.shape[0]
    for t in range(n_terms):
        term = at(terms.table, t)
        planes, depth = count_list(lists, r * n_terms + t, panel)
        add_counts(planes, depth, term[WEIGHT], term[FRESH], at(sums, term[CHANNEL]))


@driver
def add_overlaps(
    lists: Lists, panels: np.ndarray, channel: int, weight: int, sums: np.ndarray
) -> None:
    """Add `weight` times listed row r's counts against panel t to `sums[r, t, channel]`."""
    keep_small()
    n_rows, n_panels, n_channels, _ = sums.shape
    for t in range(n_panels):
        forget_panel(lists)
        for r in range(n_rows):
            planes, depth = count_list(lists, r, at(panels, t))
            strip = at(sums, ((r * n_panels + t) * n_channels + channel) * LANES)
            add_counts(planes, depth, weight, np.int64(0), strip)


@inline
def at_least(planes: Any, depth: int, bound: int) -> Any:
    """The lanes whose count is at least `bound`, which is below 2 ** depth."""
    passed = splat(-1)
    for k in range(depth):
        plane = load(planes, k * WORDS)
        passed = (plane & passed) | (splat((bound >> k & 1) - 1) & (plane | passed))
    return passed


@inline
def any_reaches(panel: Any, offsets: Any, size: int, need: int) -> bool:
    """Whether any lane counts `need` (1 to 16) in a list's first `size` lines, a multiple of 4.

    The counters start at 16 - need, so a lane that gets there carries out of four planes.
    """
    start = 16 - need
    ones, twos = splat(-(start & 1)), splat(-(start >> 1 & 1))
    fours, eights, reached = splat(-(start >> 2 & 1)), splat(-(start >> 3)), splat(0)
    for k in range(size >> 3):
        ones, twos, fours, carry = _add_eight(panel, at(offsets, 8 * k), ones, twos, fours)
        eights, reached = eights | carry, reached | (eights & carry)
    if size & 4:
        ones, twos, carry = _add_four(panel, at(offsets, size - 4), ones, twos)
        reached = reached | (carry & fours & eights)
    return any_set(reached)
