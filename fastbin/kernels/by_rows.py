"""Counting by rows: a popcount per word and pair.

It needs no set-up, so it suits small inputs, listed pairs and a search's last candidates.
About 0.7 cycles per word, plus 5 per pair and term.
"""

from typing import Any

import numpy as np

from fastbin.bits.rows import Rows
from fastbin.kernels.jit import driver, inline, routine
from fastbin.kernels.lanes import WORDS, load, load_first, popcounts, splat, total
from fastbin.kernels.scalars import address, at, keep_apart, keep_small, popcount, prefetch
from fastbin.kernels.terms import (
    CHANNEL,
    FIRST,
    FRESH,
    SHIFT,
    STOP,
    TERM_SIZE,
    WEIGHT,
    Block,
    Pairing,
    Terms,
)


@routine
def count_term(x: Any, mask: Any, term: Any, rows: Rows, chosen: Any, size: int, sums: Any) -> None:
    """Add one term of the words `x` against `rows[chosen[lane]]` to `sums[lane]`."""
    keep_apart()
    first, stop, shift, weight = term[FIRST], term[STOP], term[SHIFT], term[WEIGHT]
    keep = term[FRESH] - 1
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


@inline
def _set_margins(rows: Any, terms: Any, chosen: Any, size: int, margins: Any) -> None:
    """Set `margins[channel, r]` to the terms of row `chosen[r]` by itself, where it has terms."""
    for t in range(terms.table.shape[0]):
        term, mask = at(terms.table, t), at(terms.masks, t)
        count_term(mask, mask, term, rows, chosen, size, at(margins, term[CHANNEL]))


@driver
def tally(rows: Rows, terms: Terms, chosen: np.ndarray, start: Any, margins: np.ndarray) -> None:
    """Fill margins, which start as zeros, and add `start[channel]` to each."""
    keep_small()
    _set_margins(rows, terms, at(chosen, 0), chosen.shape[0], margins)
    for channel in range(margins.shape[0]):
        for r in range(chosen.shape[0] if start[channel] else 0):
            at(margins, channel)[r] += start[channel]


@routine
def take_panel(pairing: Pairing, first: int, size: int, y: Block) -> None:
    """Put consecutive right rows in y, which leaves them in the cache for counting."""
    keep_apart()
    chosen = at(y.rows, 0)
    for lane in range(size):
        chosen[lane] = first + lane
    _set_margins(pairing.right, pairing.right_tally, chosen, size, y.margins)


@inline
def count_by_rows(pairing: Any, i: int, chosen: Any, size: int, scratch: Any) -> None:
    """Fill `scratch.sums` for left row i against the right rows `chosen[:size]`."""
    left, terms = pairing.left, pairing.terms
    x, items, n_items = at(left.words, i), at(left.items, 0), 0
    if left.starts.shape[0]:
        span = at(left.starts, i)
        x, items, n_items = at(scratch.expanded, 0), at(items, span[0]), span[1] - span[0]
    for place in range(n_items):
        x[items[place] >> 6] |= np.uint64(1 << (items[place] & 63))
    if pairing.lookups.shape[0]:
        _look_up(x, pairing.lookups, pairing.right.words, chosen, size, scratch.sums)
    for t in range(0 if pairing.lookups.shape[0] else terms.table.shape[0]):
        term = at(terms.table, t)
        sums = at(scratch.sums, term[CHANNEL])
        count_term(x, at(terms.masks, t), term, pairing.right, chosen, size, sums)
    for place in range(n_items):
        x[items[place] >> 6] = 0
