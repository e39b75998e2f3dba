"""Counting by words: the popcounts of eight consecutive right rows in one vector.

The rows are turned so that a cache line holds the same word of all eight. A pair then costs
about 0.6 cycles per word and nothing besides, which suits narrow rows and few queries.
"""

from typing import Any

from fastbin.kernels.jit import inline, routine
from fastbin.kernels.lanes import (
    WORDS,
    add_to,
    full_add,
    gather,
    load,
    popcounts,
    splat,
    steps,
    store,
)
from fastbin.kernels.scalars import at, keep_small
from fastbin.kernels.scratch import MOST_TURNED
from fastbin.kernels.terms import CHANNEL, FIRST, FRESH, SHIFT, STOP, WEIGHT


@routine
def turn_rows(words: Any, width: int, size: int, turned: Any) -> None:
    """Put word k of row r in line `r // 8 * width + k`. Lanes past `size` are arbitrary."""
    keep_small()
    lines, whole = at(turned, MOST_TURNED), size & -WORDS
    if width == 1:
        for first in range(0, whole, WORDS):
            store(lines, first, load(words, first))
    for first in range(0, 0 if width == 1 else whole * width, WORDS * width):
        for k in range(width):
            store(lines, first + k * WORDS, gather(at(words, first + k), steps(width)))
    for r in range(whole, size):
        for k in range(width):
            lines[whole * width + k * WORDS + r - whole] = words[r * width + k]


@inline
def _overlap(x: Any, y: Any, k: int) -> Any:
    return splat(x[k]) & load(y, k * WORDS)


@inline
def _count_seven(x: Any, y: Any) -> Any:
    """Four adders leave three popcounts to take, which are the dearer."""
    ones, p = full_add(_overlap(x, y, 0), _overlap(x, y, 1), _overlap(x, y, 2))
    ones, q = full_add(ones, _overlap(x, y, 3), _overlap(x, y, 4))
    ones, r = full_add(ones, _overlap(x, y, 5), _overlap(x, y, 6))
    twos, fours = full_add(p, q, r)
    return popcounts(ones) + (popcounts(twos) << splat(1)) + (popcounts(fours) << splat(2))


@routine
def count_turned(
    x: Any, alone: int, terms: Any, turned: Any, width: int, size: int, sums: Any
) -> None:
    """Fill `sums[channel, lane]` with the terms of the words `x` against the turned rows.

    If `alone`, x is not read, and the terms are those of each row by itself.
    """
    keep_small()
    for t in range(terms.table.shape[0]):
        term, mask = at(terms.table, t), at(terms.masks, t)
        first, n_words = term[FIRST], term[STOP] - term[FIRST]
        out, weight, keep = at(sums, term[CHANNEL]), term[WEIGHT], term[FRESH] - 1
        for k in range(n_words):
            turned[k] = mask[first + k] if alone else mask[first + k] & x[first + k]
        lines, sevens = at(turned, MOST_TURNED + (first + term[SHIFT]) * WORDS), n_words // 7 * 7
        if n_words == 1 and weight == 1 and not keep:
            word = splat(turned[0])
            for lane in range(0, size, WORDS):
                add_to(at(out, lane), popcounts(word & load(lines, lane * width)), 1, 0)
            continue
        for lane in range(0, size, WORDS):
            y, counts = at(lines, lane * width), splat(0)
            for k in range(0, sevens, 7):
                counts = counts + _count_seven(at(turned, k), at(y, k * WORDS))
            for k in range(sevens, n_words):
                counts = counts + popcounts(_overlap(turned, y, k))
            add_to(at(out, lane), counts, weight, keep)
