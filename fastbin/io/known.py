"""A short cut through large yes/no tables: cells that the reader has already seen.

Nearly every cell repeats one of a few spellings. Where all of a block's do, a kernel turns them
straight into codes and leaves only the varied columns to the reader. It gives up at a new
spelling, an odd line or a quoted delimiter, and the reader then takes the whole block, so the
short cut decides nothing about the format.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from fastbin.bits.rows import frozen
from fastbin.io.cells import Block, RaggedRow, parse
from fastbin.kernels.jit import inline, kernel
from fastbin.kernels.scalars import address, cast, lowest_bit

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 12
_MASKS = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_ONE, _NEWLINE = np.uint64(1), 10


class Vocabulary(NamedTuple):
    """A hash table on a spelling's first eight bytes, with linear probing."""

    heads: np.ndarray
    lengths: np.ndarray
    """-1 in an empty slot."""
    codes: np.ndarray
    starts: np.ndarray
    """Where each spelling begins in `text`."""
    text: np.ndarray


def vocabulary(codes: dict[str, int]) -> Vocabulary | None:
    """Each spelling, bare and quoted. None if there are too many for a byte each."""
    if len(codes) > 1000 or max(codes.values()) > 255:
        return None
    size = 1 << _SLOT_BITS
    heads, lengths, starts = np.zeros(size, np.uint64), *np.full((2, size), -1, np.int32)
    found, text = np.zeros(size, np.uint8), bytearray()
    for cell, code in codes.items():
        for spelling in () if '"' in cell else (cell.encode(), f'"{cell}"'.encode()):
            head = int.from_bytes(spelling[:8], "little")
            slot = head * int(_MULTIPLIER) % 2**64 >> 64 - _SLOT_BITS
            while lengths[slot] >= 0:
                slot = (slot + 1) % size
            heads[slot], lengths[slot], found[slot], starts[slot] = (
                head,
                len(spelling),
                code,
                len(text),
            )
            text += spelling
    return Vocabulary(
        *map(frozen, (heads, lengths, found, starts, np.array(text + bytes(8), np.uint8)))
    )


@inline
def _head(where: int, length: int) -> Any:
    return cast(where, np.uint64)[0] & _MASKS[np.uint64(min(length, 8))]


@inline
def _same_tails(first: int, second: int, length: int) -> bool:
    at = 8
    while at < length and _head(first + at, length - at) == _head(second + at, length - at):
        at += 8
    return at >= length


@kernel
def _code_cells(data: Any, ends: Any, known: Any, targets: Any, codes: Any, rest: Any) -> int:
    """Fill `codes`, and copy the varied cells to `rest`. Returns the bytes copied, or -1.

    `ends` has a bit for each delimiter and newline, and as many as `codes` and `rest` expect.
    `targets` gives each column its offset in `codes`, or -1. `data` has eight spare bytes.
    """
    base, text, out = address(data), cast(data, np.uint8), cast(codes, np.uint8)
    heads, lengths = cast(known.heads, np.uint64), cast(known.lengths, np.int32)
    found, target_of = cast(known.codes, np.uint8), cast(targets, np.int64)
    words, kept = cast(ends, np.uint64), cast(rest, np.uint8)
    word, at_word, start, n_kept = words[0], 0, 0, 0
    for row in range(codes.shape[1]):
        for column in range(len(targets)):
            while word == 0:
                at_word += 1
                word = words[at_word]
            stop = 64 * at_word + lowest_bit(word)
            word &= word - _ONE
            length, target = stop - start, target_of[column]
            if target < 0:
                for at in range(length + 1):
                    kept[n_kept + at] = text[start + at]
                n_kept += length + 1
            else:
                head = _head(base + start, length)
                slot = np.int64(head * _MULTIPLIER >> np.uint64(64 - _SLOT_BITS))
                while (
                    heads[slot] != head
                    or lengths[slot] != length
                    or not _same_tails(
                        base + start, address(known.text) + known.starts[slot], length
                    )
                ):
                    if lengths[slot] < 0:
                        return -1
                    slot = (slot + 1) & ((1 << _SLOT_BITS) - 1)
                out[target + row] = found[slot]
            start = stop + 1
        if text[start - 1] != _NEWLINE:
            return -1
        if n_kept:
            kept[n_kept - 1] = _NEWLINE
    return n_kept


@kernel
def _mark_ends(data: Any, size: int, delimiter: int, flags: Any) -> int:
    """Flag each delimiter and newline, and count the newlines."""
    text, out, n_lines = cast(data, np.uint8), cast(flags, np.uint8), np.uint32(0)
    mark = np.uint8(delimiter)
    for at in range(size):
        is_newline = text[at] == np.uint8(_NEWLINE)
        out[at] = is_newline | (text[at] == mark)
        n_lines = np.uint32(n_lines + np.uint32(is_newline))
    return int(n_lines)


def read_known(data: bytes, delimiter: str, varied: np.ndarray, known: Vocabulary) -> Block | None:
    text = np.frombuffer(data + bytes(8), np.uint8)
    flags = np.empty(-(-len(data) // 64) * 64, bool)
    flags[-64:] = False
    n_rows = _mark_ends(text, len(data), ord(delimiter), flags)
    ends = np.packbits(flags, bitorder="little").view(np.uint64)
    if np.bitwise_count(ends).sum() != n_rows * len(varied):
        return None
    n_varied = int(varied.sum())
    codes, rest = np.empty((len(varied) - n_varied, n_rows), np.uint8), flags.view(np.uint8)
    targets = np.where(varied, -1, (np.cumsum(~varied) - 1) * n_rows)
    if (size := _code_cells(text, ends, known, targets, codes, rest)) < 0:
        return None
    try:
        texts = parse(rest[:size], delimiter, n_varied, True) if n_varied else []
    except (RaggedRow, ValueError):
        return None
    if texts and len(texts[0]) != n_rows:
        return None
    return Block(None, codes, [pc.utf8_trim_whitespace(cells) for cells in texts], n_rows)
