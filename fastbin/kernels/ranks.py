"""The k best of each left row in a tile, for eight rows at a time and without a branch."""

from typing import Any

import numpy as np

from fastbin.kernels.heaps import NOBODY
from fastbin.kernels.jit import driver, inline
from fastbin.kernels.lanes import WORDS, any_set, below, in_order, load, splat, store
from fastbin.kernels.scalars import at, cast, keep_small

_MAGNITUDE, _INFINITY = 2**63 - 1, 0x7FF << 52


@inline
def _either(mask: Any, chosen: Any, other: Any) -> Any:
    return other ^ ((other ^ chosen) & mask)


@inline
def _ordered(floats: Any) -> Any:
    """As `in_order`, with NaN last."""
    is_nan = below(splat(_INFINITY), floats & splat(_MAGNITUDE))
    return _either(is_nan, splat(_MAGNITUDE), in_order(floats))


@driver
def rank_tile(
    tile: np.ndarray, limit: float, room: np.ndarray, keys: np.ndarray, found: np.ndarray
) -> None:
    """Fill row r of `keys` and `found` from column r of the tile, best first.

    The tile's width is a multiple of 8. `room` has 2 (k + 1) lines: for each place, and for one
    before the first that nothing beats, a line of ordered keys and a line of indices.
    """
    keep_small()
    held, k, line = cast(room, np.int64), keys.shape[1], 2 * WORDS
    for lane in range(WORDS):
        cast(room, np.float64)[lane] = limit
    past_limit = _ordered(load(held, 0)) + splat(1)
    store(held, 0, splat(-_MAGNITUDE))
    for first in range(0, keys.shape[0], WORDS):
        for place in range(1, k + 1):
            store(held, place * line, past_limit)
            store(held, place * line + WORDS, splat(NOBODY))
        for j in range(tile.shape[0]):
            key, last = _ordered(load(at(tile, j), first)), j + 1 if j < k else k
            own, name = load(held, last * line), load(held, last * line + WORDS)
            enters = below(key, own)
            for place in range(last if any_set(enters) else 0, 0, -1):
                above, its_name = load(held, place * line - line), load(held, place * line - WORDS)
                passes = below(key, above)
                store(held, place * line, _either(passes, above, _either(enters, key, own)))
                name = _either(passes, its_name, _either(enters, splat(j), name))
                store(held, place * line + WORDS, name)
                own, name, enters = above, its_name, passes
        for r in range(first, min(first + WORDS, keys.shape[0])):
            for place in range(k):
                at(found, r)[place] = j = held[(place + 1) * line + WORDS + r - first]
                at(keys, r)[place] = limit if j == NOBODY else at(tile, j)[r]
