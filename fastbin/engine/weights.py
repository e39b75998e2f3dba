"""Column weights as whole numbers, and whole numbers as terms."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastbin.bits.rows import frozen, pack_flags, unpack_flags
from fastbin.errors import FastbinError
from fastbin.kernels.terms import CHANNEL, FIRST, FRESH, SHIFT, TERM_SIZE, WEIGHT, Terms

_LEAST_UNITS = 1 << 20  # A rounded weight keeps at least this many steps.
_MOST_LOOKUPS = 128  # Words, at 16 kB each.
NO_LOOKUPS = frozen(np.empty((0, 0), np.int64))


def scale(weights: np.ndarray, total: float, finest: bool = False) -> tuple[np.ndarray, float]:
    """Whole multiples of a power of two, and that power, such that `total` stays below 2**62.

    The unit is 1 or the largest fraction that loses nothing. If there is none, or with `finest`,
    it is as small as the total allows, and each weight moves by under 2**-62 of the total.
    """
    if not total:
        return np.zeros(len(weights), np.int64), 1.0
    if not 1e-60 < total < 1e60:
        raise FastbinError(f"the weights add up to {total:g}; scale them to be nearer 1")
    power = 62 - math.frexp(total * (1 + 1e-9))[1]
    exact = np.ldexp(weights, power)
    whole = np.rint(exact).astype(np.int64)
    coarse = np.flatnonzero((whole != exact) & (whole < _LEAST_UNITS))
    if len(coarse):
        raise FastbinError(
            f"weight {coarse[0]} is {weights[coarse[0]] / total:.0e} of the total, too small to "
            "be added exactly; set it to 0 or bring the weights closer together"
        )
    used = int(np.bitwise_or.reduce(whole))
    spare = 0 if finest else max(0, min(power, (used & -used).bit_length() - 1))
    return whole >> spare, math.ldexp(1.0, spare - power)


class Part(NamedTuple):
    """Masks over the left words from `first` on, each with a weight, that add to one channel."""

    masks: np.ndarray
    weights: np.ndarray
    channel: int = 0
    first: int = 0
    shift: int = 0

    def to(self, channel: int, first: int = 0, shift: int = 0, sign: int = 1) -> "Part":
        return Part(self.masks, sign * self.weights, channel, first, shift)


def split(values: np.ndarray) -> Part:
    """A mask per distinct weight or, where there are many, per binary digit."""
    distinct = np.unique(values[values > 0])
    used = int(np.bitwise_or.reduce(distinct))
    if len(distinct) <= min(64, 2 * used.bit_count()):
        weights, flags = distinct, (values == weight for weight in distinct)
    else:
        weights = np.array([1 << k for k in range(63) if used >> k & 1])
        flags = (values & weight != 0 for weight in weights)
    return Part(_stack(flags, len(values)), weights)


def _stack(flags: Iterable[np.ndarray], n_bits: int) -> np.ndarray:
    masks = [pack_flags(row) for row in flags]
    return np.array(masks, np.uint64).reshape(len(masks), (n_bits + 63) // 64)


def every(n_bits: int) -> Part:
    """The first `n_bits` columns, with weight 1."""
    mask = np.full((1, (n_bits + 63) // 64), ~np.uint64(0))
    if n_bits % 64:
        mask[0, -1] = (1 << n_bits % 64) - 1
    return Part(mask, np.ones(1, np.int64))


def coarsen(values: np.ndarray) -> tuple[Part, int]:
    """A few nested masks and one unit, such that each weight is at least its masks' units."""
    positive = values[values > 0]
    if not len(positive):
        return split(values), 1
    sample = positive[:: -(-len(positive) // 4096)]
    marks = np.quantile(sample, [0, 0.1, 0.25, 0.5, 0.75, 1], method="lower")
    units = np.unique(np.maximum(marks[:, None] // np.arange(1, 5), 1))
    repeats = np.minimum(sample // units[:, None], 8).mean(axis=1)
    # Each repeat is another line to add; the price is a share of the weight left out.
    unit = int(units[np.argmax(repeats * units / sample.mean() - 0.06 * repeats)])
    levels = range(1, min(8, int(positive.max()) // unit) + 1)
    masks = _stack((values >= level * unit for level in levels), len(values))
    return Part(masks, np.ones(len(masks), np.int64)), unit


def join(parts: Iterable[Part], width: int) -> Terms:
    """The terms of some parts, over left rows of `width` words."""
    parts = sorted(parts, key=lambda part: part.channel)
    masks = np.zeros((sum(len(part.weights) for part in parts), width), np.uint64)
    table = np.zeros((len(masks), TERM_SIZE), np.int64)
    at = 0
    for part in parts:
        count, size = part.masks.shape
        if count and size:
            used = part.masks != 0
            first, stop = part.first + used.argmax(1), part.first + size - used[:, ::-1].argmax(1)
            masks[at : at + count, part.first : part.first + size] = part.masks
            columns = np.broadcast_arrays(first, stop, part.shift, part.channel, part.weights)
            table[at : at + count, :FRESH] = np.transpose(columns)
        at += count
    kept = masks.any(axis=1)
    masks, table = masks[kept], table[kept]
    table[:, FRESH] = np.diff(table[:, CHANNEL], prepend=-1) != 0
    return Terms(frozen(masks), frozen(table))


def as_lookups(terms: Terms) -> np.ndarray:
    """The terms as `Pairing.lookups`, if they are so many per word that tables are faster."""
    if len(terms.table) < 8 or terms.masks.shape[1] > _MOST_LOOKUPS:
        return NO_LOOKUPS
    t, word = np.nonzero(terms.masks)
    places = np.column_stack([terms.table[t, CHANNEL], terms.table[t, SHIFT], word])
    places, place = np.unique(places, axis=0, return_inverse=True)
    if len(places) > _MOST_LOOKUPS or len(t) + 5 * len(terms.table) < 10 * len(places):
        return NO_LOOKUPS
    per_bit = np.zeros((len(places), 64), np.int64)
    flags = unpack_flags(terms.masks[t, word, None], 64)
    np.add.at(per_bit, place.ravel(), flags * terms.table[t, WEIGHT, None])
    lookups = np.zeros((len(places), TERM_SIZE + 8 * 256), np.int64)
    lookups[:, [CHANNEL, SHIFT, FIRST]] = places
    lookups[:, FRESH] = np.diff(places[:, 0], prepend=-1) != 0
    bytes_as_bits = np.arange(256) >> np.arange(8)[:, None] & 1
    lookups[:, TERM_SIZE:] = (per_bit.reshape(-1, 8) @ bytes_as_bits).reshape(len(places), -1)
    return frozen(lookups)
