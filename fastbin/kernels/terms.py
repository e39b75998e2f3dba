"""What kernels are told to count."""

from typing import NamedTuple

import numpy as np

from fastbin.bits.rows import Rows
from fastbin.kernels.lanes import WORDS
from fastbin.kernels.scalars import address_of

FIRST, STOP, SHIFT, CHANNEL, WEIGHT, FRESH, TERM_SIZE = range(7)
CHANNELS = 5
MARGINS = 4
NO_START = (0, 0, 0, 0)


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
    left_tally: Terms
    """What gives a left row's margins, added to `left_start`."""
    left_start: tuple[int, int, int, int]
    right_tally: Terms
    left_numbers: np.ndarray
    right_numbers: np.ndarray
    constants: np.ndarray
    """The scorer's own; kernels only pass them on."""


class Block(NamedTuple):
    """Some rows of one side, and in `margins[:, r]` the sums of row `rows[r]` by itself."""

    rows: np.ndarray
    margins: np.ndarray


def empty_lines(count: int) -> np.ndarray:
    """Words for `count` cache lines, aligned to one. Their content is arbitrary."""
    spare = np.empty((count + 1) * WORDS, np.uint64)
    skip = -address_of(spare) % 64 // 8
    return spare[skip : skip + count * WORDS]
