"""Counting by postings: each column's list of the right rows that have it.

The work follows the overlaps that exist, and not the number of pairs. Rows are listed by a
branch, not by arithmetic: a store whose address waits for a slow load holds up the later loads.
"""

from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.rows import Rows
from fastbin.kernels.catch import Catch, offer
from fastbin.kernels.heaps import is_worse
from fastbin.kernels.jit import driver, inline, prompt_driver, routine
from fastbin.kernels.lanes import LANES, load, store
from fastbin.kernels.scalars import address, at, cast, keep_small, lowest_bit, prefetch, smaller
from fastbin.kernels.scratch import divide
from fastbin.kernels.strips import score
from fastbin.kernels.terms import Block, Pairing

SPARE = 32  # Postings are copied a cache line at a time.
_GRADES = 8  # Overlaps up to this are tested against a row's limit before they are scored.


class Postings(NamedTuple):
    """Of a run of right rows. Column c is in the rows `first + rows[ends[c]:ends[c + 1]]`."""

    first: int
    ends: np.ndarray
    rows: np.ndarray
    """uint16, and then `SPARE` more."""
    ones: np.ndarray
    """Each row's number of set columns."""
    extremes: tuple[int, int]
    """The least and the most of `ones`."""
    odd: np.ndarray
    """The rows that are empty or full, and so may give 0/0."""


class Visit(NamedTuple):
    """Some left rows, against the right rows from `start` to `stop`."""

    x: Block
    start: int
    stop: int
    upper: bool
    monotone: bool
    counts: np.ndarray
    """One per right row of the run. All zero between left rows."""
    overlaps: np.ndarray
    """Room for twice the run's postings."""
    columns: np.ndarray
    """Room for a left row's set columns, if it is held as words."""


@routine
def _set_columns(rows: Rows, i: int, room: Any) -> tuple[Any, int]:
    if rows.starts.shape[0]:
        span = at(rows.starts, i)
        return at(rows.items, span[0]), span[1] - span[0]
    count = 0
    for k in range(rows.words.shape[1]):
        word = at(rows.words, i)[k]
        while word:
            room[count] = 64 * k + lowest_bit(word)
            word &= word - np.uint64(1)
            count += 1
    return room, count


@driver
def invert(right: Rows, postings: Postings, room: np.ndarray, places: np.ndarray) -> None:
    """Fill `postings.rows` and `postings.ends`, which start as zeros and have a place to spare.

    `room` and `places` can each hold the longest row.
    """
    keep_small()
    ends, rows, n_rows = at(postings.ends, 0), at(postings.rows, 0), postings.ones.shape[0]
    for r in range(n_rows):
        columns, count = _set_columns(right, postings.first + r, at(room, 0))
        for k in range(count):
            ends[columns[k] + 2] += 1
    for column in range(1, postings.ends.shape[0]):
        ends[column] += ends[column - 1]
    for r in range(n_rows):
        columns, count = _set_columns(right, postings.first + r, at(room, 0))
        for k in range(count):
            at(places, 0)[k] = ends[columns[k] + 1]
            ends[columns[k] + 1] += 1
            prefetch(address(at(rows, at(places, 0)[k])))
        for k in range(count):
            rows[at(places, 0)[k]] = r


@routine
def _list_overlaps(postings: Postings, columns: Any, count: int, overlaps: Any) -> Any:
    """Join the columns' postings. Returns their length."""
    keep_small()
    ends, rows, size = at(postings.ends, 0), at(postings.rows, 0), np.int64(0)
    while count and columns[count - 1] >= postings.ends.shape[0] - 2:  # Items that y lacks.
        count -= 1
    for k in range(count):
        prefetch(address(at(rows, ends[columns[k]])))
        prefetch(address(at(rows, ends[columns[k]] + SPARE)))
    for k in range(count):
        start, stop = np.int64(ends[columns[k]]), np.int64(ends[columns[k] + 1])
        for place in range(start, stop + 1, SPARE):
            store(overlaps, size + place - start, load(rows, place))
        size += stop - start
    return size


@routine
def _count(overlaps: Any, size: int, notable: int, counts: Any) -> int:
    """Count the overlaps, and after them list the rows that reach `notable`. Returns the end."""
    keep_small()
    end = size
    for place in range(size):
        row = overlaps[place]
        counts[row] = count = counts[row] + 1
        if count == notable:
            overlaps[end] = row
            end += 1
    return end


@routine
def _set(overlaps: Any, size: int, value: int, counts: Any) -> None:
    keep_small()
    for place in range(size):
        counts[overlaps[place]] = value


@inline
def _score(scorer: int, pairing: Any, x: Any, r: int, size: int, scratch: Any) -> None:
    lanes, zero = (np.int64(0), size), np.int64(0)
    score(scorer, pairing, x, r, scratch.y, zero, scratch, lanes, address(scratch.values))


@prompt_driver
def visit_postings(
    scorer: int,
    pairing: Pairing,
    postings: Postings,
    visit: Visit,
    catch: Catch,
    turn: int,
    room: np.ndarray,
) -> tuple[int, int]:
    """Go on from left row `turn` until hits might not fit. Returns the next turn, and the hits.

    Rows with no overlap must all have one key, but for the odd ones.
    """
    keep_small()
    scratch = divide(room, pairing)
    x, first, ones, n_hits = visit.x, postings.first, at(postings.ones, 0), 0
    sums, margins, rows = at(scratch.sums, 0), at(scratch.y.margins, 0), at(scratch.y.rows, 0)
    counts, overlaps, values = at(visit.counts, 0), at(visit.overlaps, 0), scratch.values
    stop, (lowest, highest) = min(visit.stop - first, postings.ones.shape[0]), postings.extremes
    hopes, n_bits = cast(scratch.turned, np.float64), postings.ends.shape[0] - 2
    for r in range(turn, x.rows.shape[0]):
        if n_hits and n_hits + stop > catch.hit_keys.shape[0]:
            return r, n_hits
        i, keys, found = at(x.rows, 0)[r], at(catch.keys, r), at(catch.found, r)
        start = max(visit.start, i + 1 if visit.upper else 0, first) - first
        columns, count = _set_columns(pairing.left, i, at(visit.columns, 0))
        n_overlaps = _list_overlaps(postings, columns, count if start < stop else 0, overlaps)
        notable = 2 if 4 * n_overlaps < postings.ones.shape[0] else 0  # Only if such rows are few.
        n_listed = _count(overlaps, n_overlaps, np.int64(notable), counts)

        # The best key for each small overlap; then those without one, of usual and of odd rows.
        for lane in range(_GRADES):
            sums[lane], margins[lane] = lane, max(lane, lowest)
        sums[_GRADES] = sums[_GRADES + 1] = 0
        margins[_GRADES], margins[_GRADES + 1] = 1, highest
        _score(scorer, pairing, x, r, np.int64(_GRADES + 2), scratch)
        for lane in range(_GRADES):
            hopes[lane] = values[lane] - 1e-9 * (1 + abs(values[lane]))
        apart = values[_GRADES], smaller(values[0], values[_GRADES + 1])

        need = 1
        # The likeliest first.
        for place, end in ((n_overlaps, n_listed), (np.int64(0), n_overlaps)):
            while place < end:
                while visit.monotone and need < _GRADES and hopes[need] > keys[0]:
                    need += 1
                if notable and need > 1 and place < n_overlaps:
                    _set(at(overlaps, place), end - place, np.int64(0), counts)
                    break
                size = 0
                while place < end and size < LANES:
                    row = overlaps[place]
                    overlap, counts[row] = counts[row], 0
                    place += 1
                    if overlap >= need and start <= row < stop:
                        sums[size], margins[size], rows[size] = overlap, ones[row], first + row
                        size += 1
                _score(scorer, pairing, x, r, size, scratch)
                n_hits = offer(catch, r, i, values, rows, size, first, n_hits)

        added = False
        for odd in range(2):
            place, end = (0, postings.odd.shape[0]) if odd else (start, stop)
            while place < end:
                lowest_index = first + (at(postings.odd, place)[0] if odd else place)
                if not is_worse(keys[0], found[0], apart[odd], lowest_index):
                    break
                _set(overlaps, 0 if added else n_overlaps, np.int64(1), counts)
                size, added = 0, True
                for k in range(place, min(place + 32, end)):
                    other = at(postings.odd, k)[0] if odd else k
                    wanted = start <= other < stop if odd else 0 < ones[other] < n_bits
                    if wanted and not counts[other]:
                        sums[size], margins[size], rows[size] = 0, ones[other], first + other
                        size += 1
                _score(scorer, pairing, x, r, size, scratch)
                n_hits = offer(catch, r, i, values, rows, size, lowest_index, n_hits)
                place += 32
        _set(overlaps, n_overlaps if added else 0, np.int64(0), counts)
    return x.rows.shape[0], n_hits
