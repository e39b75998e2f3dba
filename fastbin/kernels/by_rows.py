"""Counting by rows: a popcount per word and pair.

It needs no set-up, so it suits listed pairs and a search's last candidates. About 0.7 cycles per
word, plus 5 per pair and term. Consecutive right rows go to `by_words` where that is faster.
"""

from typing import Any

import numpy as np

from fastbin.bits.rows import Rows
from fastbin.kernels.by_words import count_turned, turn_rows
from fastbin.kernels.jit import inline, prompt_driver, routine
from fastbin.kernels.lanes import WORDS, load, load_first, popcounts, splat, total
from fastbin.kernels.scalars import address, at, keep_apart, keep_small, popcount, prefetch
from fastbin.kernels.scratch import MOST_TURNED
from fastbin.kernels.terms import (
    CHANNEL,
    FIRST,
    FRESH,
    SHIFT,
    STOP,
    TERM_SIZE,
    WEIGHT,
    Terms,
)


@routine
def _count_term(
    x: Any, mask: Any, term: Any, rows: Rows, chosen: Any, size: int, keep: int, sums: Any
) -> None:
    """Add one term of the words `x` against `rows[chosen[lane]]` to `sums[lane] & keep`."""
    keep_apart()
    first, stop, shift, weight = term[FIRST], term[STOP], term[SHIFT], term[WEIGHT]
    if rows.starts.shape[0]:
        starts, items = at(rows.starts, 0), at(rows.items, 0)
        for lane in range(size):
            count = 0
            for place in range(starts[chosen[lane]], starts[chosen[lane] + 1]):
                k = (items[place] >> 6) - shift
                if first <= k < stop:
                    count += np.int64(x[k] & mask[k]) >> (items[place] & 63) & 1
            sums[lane] = (sums[lane] & keep) + weight * count
        return
    words, lines_end = rows.words, first + ((stop - first) & -WORDS)
    scattered = size if size > 6 and chosen[size - 1] - chosen[0] != size - 1 else 0
    if stop - first > 2:
        rest = stop - lines_end
        last = load_first(x, lines_end, rest) & load_first(mask, lines_end, rest)
        for lane in range(size):
            y, counts = at(at(words, chosen[lane]), shift), splat(0)
            ahead = at(at(words, chosen[lane + 6 if lane + 6 < scattered else lane]), shift)
            for k in range(first, lines_end, WORDS):
                prefetch(address(at(ahead, k)))
                counts = counts + popcounts(load(x, k) & load(mask, k) & load(y, k))
            if rest:
                prefetch(address(at(ahead, lines_end)))
                counts = counts + popcounts(last & load_first(y, lines_end, rest))
            sums[lane] = (sums[lane] & keep) + weight * total(counts)
        return
    for k in range(first, stop):
        word, keep = x[k] & mask[k], keep if k == first else -1
        for lane in range(size):
            count = popcount(word & at(words, chosen[lane])[k + shift])
            sums[lane] = (sums[lane] & keep) + weight * count


@inline
def _four_bytes(weights: Any, word: int) -> int:
    low = weights[word & 255] + weights[256 + (word >> 8 & 255)]
    return low + weights[512 + (word >> 16 & 255)] + weights[768 + (word >> 24 & 255)]


@routine
def _look_up(x: Any, lookups: Any, words: Any, chosen: Any, size: int, sums: Any) -> None:
    """Add up every term by tables: eight lookups per word, which cost what ten terms do."""
    keep_small()
    for t in range(lookups.shape[0]):
        term = at(lookups, t)
        word, k, keep = x[term[FIRST]], term[FIRST] + term[SHIFT], term[FRESH] - 1
        weights, channel = at(term, TERM_SIZE), at(sums, term[CHANNEL])
        for lane in range(size if word or not keep else 0):
            both = np.int64(word & at(words, chosen[lane])[k])
            low, high = _four_bytes(weights, both), _four_bytes(at(weights, 1024), both >> 32)
            channel[lane] = (channel[lane] & keep) + low + high


@routine
def set_margins(rows: Rows, terms: Terms, start: Any, chosen: Any, size: int, margins: Any) -> None:
    """Set `margins[channel, r]` to `start[channel]` plus the terms of row `chosen[r]` by itself."""
    keep_apart()
    for channel in range(margins.shape[0]):
        sums, value = at(margins, channel), start[channel]
        for r in range(size):
            sums[r] = value
    for t in range(terms.table.shape[0]):
        term, mask = at(terms.table, t), at(terms.masks, t)
        _count_term(mask, mask, term, rows, chosen, size, np.int64(-1), at(margins, term[CHANNEL]))


@prompt_driver
def tally(rows: Rows, terms: Terms, start: Any, chosen: np.ndarray, margins: np.ndarray) -> None:
    set_margins(rows, terms, start, at(chosen, 0), chosen.shape[0], margins)


@inline
def tally_left(pairing: Any, size: int, x: Any) -> None:
    set_margins(
        pairing.left, pairing.left_tally, pairing.left_start, at(x.rows, 0), size, x.margins
    )


@inline
def tally_right(pairing: Any, size: int, y: Any) -> None:
    start = (np.int64(0), np.int64(0), np.int64(0), np.int64(0))  # Literals would compile anew.
    set_margins(pairing.right, pairing.right_tally, start, at(y.rows, 0), size, y.margins)


@routine
def number_rows(first: int, size: int, rows: Any) -> None:
    keep_apart()
    for lane in range(size):
        rows[lane] = first + lane


@inline
def take_panel(pairing: Any, first: int, size: int, n_left: int, scratch: Any) -> bool:
    """Put consecutive right rows in `scratch.y`. Returns whether they were turned as well."""
    words, y, turned = pairing.right.words, scratch.y, scratch.turned
    width = words.shape[1]
    number_rows(first, size, at(y.rows, 0))
    if not 0 < width <= min(MOST_TURNED, 8 * n_left) or pairing.lookups.shape[0]:
        tally_right(pairing, size, y)
        return False
    turn_rows(at(words, first), width, size, turned)
    count_turned(turned, np.int64(1), pairing.right_tally, turned, width, size, y.margins)
    return True


@inline
def count_by_rows(pairing: Any, i: int, chosen: Any, size: int, turned: bool, scratch: Any) -> None:
    """Fill `scratch.sums` for left row i against the right rows `chosen[:size]`."""
    left, right, terms = pairing.left, pairing.right, pairing.terms
    x, items, n_items = at(left.words, i), at(left.items, 0), 0
    if left.starts.shape[0]:
        span = at(left.starts, i)
        x, items, n_items = scratch.expanded, at(items, span[0]), span[1] - span[0]
    for place in range(n_items):
        x[items[place] >> 6] |= np.uint64(1 << (items[place] & 63))
    if turned:
        count_turned(
            x, np.int64(0), terms, scratch.turned, right.words.shape[1], size, scratch.sums
        )
    elif pairing.lookups.shape[0]:
        _look_up(x, pairing.lookups, right.words, chosen, size, scratch.sums)
    else:
        for t in range(terms.table.shape[0]):
            term, mask = at(terms.table, t), at(terms.masks, t)
            sums = at(scratch.sums, term[CHANNEL])
            _count_term(x, mask, term, right, chosen, size, term[FRESH] - 1, sums)
    for place in range(n_items):
        x[items[place] >> 6] = 0
