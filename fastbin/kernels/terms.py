"""What kernels are told to count, and the memory they count in."""

from typing import NamedTuple

import numpy as np

from fastbin.bits.rows import Rows
from fastbin.kernels.lanes import LANES, WORDS
from fastbin.kernels.scalars import address_of

FIRST, STOP, SHIFT, CHANNEL, WEIGHT, FRESH, TERM_SIZE = range(7)
CHANNELS = 5
MARGINS = 4
_NO_WORDS = np.empty(0, np.uint64)


class Terms(NamedTuple):
    """Weighted overlaps that add up to a few sums per pair, one per channel.

    With `first, stop, shift, channel, weight, fresh = table[t]`, term t adds to its channel
    `weight` times the bits set in `left[k] & masks[t, k] & right[k + shift]`, over the words
    `first <= k < stop`. Terms are sorted by channel, and `fresh` marks each channel's first.
    """

    masks: np.ndarray
    table: np.ndarray


class Pairing(NamedTuple):
    """All that a kernel knows of a call, apart from the scorer's address."""

    left: Rows
    right: Rows
    terms: Terms
    lookups: np.ndarray
    """If it has rows, they replace the terms in counting by rows. Each is laid out as a term over
    the one word `FIRST`; then come 256 weights for each byte of that word's overlap."""
    right_tally: Terms
    """What gives a right row's margins."""
    left_numbers: np.ndarray
    right_numbers: np.ndarray
    constants: np.ndarray
    """The scorer's own; kernels only pass them on."""


class Block(NamedTuple):
    """Some rows of one side, and in `margins[:, r]` the sums of row `rows[r]` by itself."""

    rows: np.ndarray
    margins: np.ndarray


class Scratch(NamedTuple):
    """One thread's room for a strip: one left row against up to `LANES` right rows."""

    sums: np.ndarray
    """(CHANNELS, LANES) integers. A channel with no term stays zero."""
    values: np.ndarray
    """The scorer's output, with room for four values per lane."""
    numbers: np.ndarray
    """The right rows' numeric columns, one per row of this array, then three for the scorer."""
    expanded: np.ndarray
    """A listed left row as words. All zero between rows."""


def room_for_panel(dtype: str) -> Block:
    return Block(np.empty(LANES, np.int64), np.zeros((MARGINS, LANES), dtype))


def scratch_for(pairing: Pairing, dtype: str) -> Scratch:
    width = pairing.terms.masks.shape[1] if len(pairing.left.starts) else 0
    n_numbers = pairing.right_numbers.shape[1]
    # One aligned room, since a vector store that straddles two cache lines costs double.
    sums_end = CHANNELS * LANES * (1 + (dtype == "int64")) // 2
    values_end = sums_end + 4 * LANES + WORDS
    numbers_end = values_end + (n_numbers + 3 if n_numbers else 0) * LANES
    room = empty_lines(numbers_end // WORDS).view(np.float64)
    room[:sums_end] = 0
    return Scratch(
        room[:sums_end].view(dtype).reshape(CHANNELS, LANES),
        room[sums_end:values_end],
        room[values_end:].reshape(-1, LANES),
        np.zeros(width, np.uint64) if width else _NO_WORDS,
    )


def empty_lines(count: int) -> np.ndarray:
    """Words for `count` cache lines, aligned to one. Their content is arbitrary."""
    spare = np.empty((count + 1) * WORDS, np.uint64)
    skip = -address_of(spare) % 64 // 8
    return spare[skip : skip + count * WORDS]
