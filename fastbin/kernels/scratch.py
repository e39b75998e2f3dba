"""One thread's working memory. Python allocates it as one array, which a kernel divides."""

from typing import Any, NamedTuple

import numpy as np

from fastbin.kernels.jit import inline, routine
from fastbin.kernels.lanes import LANES, WORDS, splat, store
from fastbin.kernels.scalars import address, at, cast, keep_small, view
from fastbin.kernels.terms import CHANNELS, MARGINS, Block, Pairing

MOST_TURNED = 64  # Words per row. Wider rows gain nothing from being turned.
# Where each part begins, in words. The odd lines keep the parts in different cache sets.
_X_MARGINS = CHANNELS * LANES + 3 * WORDS
_Y_MARGINS = _X_MARGINS + MARGINS * LANES + 5 * WORDS
_X_ROWS = _Y_MARGINS + MARGINS * LANES + 5 * WORDS
_Y_ROWS = _X_ROWS + LANES
_VALUES = _Y_ROWS + LANES + 5 * WORDS
_TURNED = _VALUES + 4 * LANES + 3 * WORDS


class Scratch(NamedTuple):
    """Room for a strip: one left row against up to `LANES` right rows."""

    sums: np.ndarray
    """(CHANNELS, LANES) integers. A channel with no term stays zero."""
    x: Block
    """Room for `LANES` left rows."""
    y: Block
    values: Any
    """The scorer's output, with room for four values per lane. A search works in the last three."""
    turned: Any
    """`MOST_TURNED` words for a left row, and then right rows as `by_words` holds them."""
    numbers: np.ndarray
    """The right rows' numeric columns, one per row of this array, then three for the scorer."""
    expanded: Any
    """A listed left row as words. All zero between rows."""


def _later_parts(pairing: Any) -> tuple[int, int]:
    """Where `numbers` and `expanded` begin."""
    width = pairing.right.words.shape[1]
    numbers = _TURNED + MOST_TURNED + (width * LANES if width <= MOST_TURNED else 0)
    return numbers, numbers + (pairing.right_numbers.shape[1] + 3) * LANES


_compiled_parts = inline(_later_parts)


def empty_room(pairing: Pairing, dtype: str) -> np.ndarray:
    """What `divide` takes. `dtype` is that of the sums."""
    words, per_word = _later_parts(pairing)[1] + WORDS, 1 + (dtype == "int32")
    if len(pairing.left.starts):
        return np.zeros((words + pairing.terms.masks.shape[1]) * per_word, dtype)
    return np.empty(words * per_word, dtype)


@routine
def _clear(words: Any, n_bytes: int) -> None:
    keep_small()
    for word in range(0, n_bytes >> 3, WORDS):
        store(words, word, splat(0))


@inline
def divide(room: Any, pairing: Any) -> Any:
    # Aligned, since a vector store that straddles two cache lines costs double.
    words = cast((address(room) + 63) & -64, np.int64)
    sums, unit = at(room, (address(words) - address(room)) // room.itemsize), 8 // room.itemsize
    numbers, expanded = _compiled_parts(pairing)
    _clear(words, CHANNELS * LANES * room.itemsize)
    _clear(at(words, _Y_MARGINS), MARGINS * LANES * room.itemsize)
    shape = MARGINS, LANES
    return Scratch(
        view(sums, (CHANNELS, LANES)),
        Block(view(at(words, _X_ROWS), (LANES,)), view(at(sums, unit * _X_MARGINS), shape)),
        Block(view(at(words, _Y_ROWS), (LANES,)), view(at(sums, unit * _Y_MARGINS), shape)),
        cast(at(words, _VALUES), np.float64),
        cast(at(words, _TURNED), np.uint64),
        view(cast(at(words, numbers), np.float64), ((expanded - numbers) // LANES, LANES)),
        cast(at(words, expanded), np.uint64),
    )
