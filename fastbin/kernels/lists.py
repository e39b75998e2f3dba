"""Left rows as lists of the panel lines that they add up."""

from typing import NamedTuple

import numpy as np

from fastbin.bits.rows import Rows, as_words, frozen, is_listed
from fastbin.kernels.jit import driver
from fastbin.kernels.lanes import WORDS
from fastbin.kernels.panels import FIRST_LINE, ZERO_LINE, line_count
from fastbin.kernels.scalars import at, keep_small, lowest_bit, popcount
from fastbin.kernels.terms import FIRST, SHIFT, STOP, Terms, empty_lines

ENTRIES = 1 << 20  # Lists are built this many entries at a time: 4 MB.
TIERS = 32
SHARERS = 4  # Dense rows share their additions in teams of four. Five gain nothing more.
CLASSES = 2**SHARERS - 1
CLASS_LINES = 25  # Room for a class's planes. Odd, so that classes fall in different cache sets.
_SHARING_COSTS = 500  # What adding up a team's classes costs, in lines.


class Lists(NamedTuple):
    """List k is `offsets[spans[k, 0]:][:spans[k, 1]]`, then the zero line up to a multiple of 8.

    An offset is a line's first word in the panel. Row r has the list r if the terms were
    joined, and otherwise a list per term, from r times their number. If `shared`, each team of
    `SHARERS` rows has a list per class instead.
    """

    spans: np.ndarray
    offsets: np.ndarray
    slots: np.ndarray
    panel: np.ndarray
    """Room for one panel."""
    planes: np.ndarray
    carries: np.ndarray
    shared: bool


@driver
def _list_lines(
    rows: Rows, terms: Terms, chosen: np.ndarray, joined: bool, spans: np.ndarray, room: np.ndarray
) -> tuple[int, int, int]:
    """Write line numbers until `room` is full. Returns rows done, entries, and the longest list."""
    lines, n_terms = at(room, 0), terms.table.shape[0]
    end = start = n_lists = longest = 0
    for r in range(chosen.shape[0]):
        row_start, i = end, at(chosen, 0)[r]
        for t in range(n_terms):
            term, mask = at(terms.table, t), at(terms.masks, t)
            base = FIRST_LINE + 64 * term[SHIFT]
            if rows.starts.shape[0]:
                span, items = at(rows.starts, i), at(rows.items, 0)
                if end + span[1] - span[0] + 8 > room.shape[0]:
                    return r, row_start, longest
                for place in range(span[0], span[1]):
                    lines[end] = base + items[place]
                    end += np.int64(mask[items[place] >> 6]) >> (items[place] & 63) & 1
            else:
                if end + 64 * (term[STOP] - term[FIRST]) + 8 > room.shape[0]:
                    return r, row_start, longest
                for k in range(term[FIRST], term[STOP]):
                    word, place = at(rows.words, i)[k] & mask[k], end
                    end += popcount(word)
                    while True:  # Four at a time, past the end if need be: fewer wrong branches.
                        for step in range(4):
                            lines[place + step] = base + 64 * k + lowest_bit(word)
                            word &= word - np.uint64(1)
                        place += 4
                        if not word:
                            break
            if not joined or t == n_terms - 1:
                at(spans, n_lists)[0], at(spans, n_lists)[1] = start, end - start
                longest = end - start if end - start > longest else longest
                for step in range(8):
                    lines[end + step] = ZERO_LINE
                start = end = (end + 7) & -8
                n_lists += 1
    return chosen.shape[0], end, longest


@driver
def _classify(
    words: np.ndarray, masks: np.ndarray, chosen: np.ndarray, classes: np.ndarray, sizes: np.ndarray
) -> int:
    """Fill each team's classes and each row's size. Returns the sum of the classes' sizes."""
    keep_small()
    width, mask, total = words.shape[1], at(masks, 0), 0
    for r in range(chosen.shape[0]):
        row, first = at(words, chosen[r]), at(classes, r // SHARERS * CLASSES)
        earlier, size = (1 << r % SHARERS) - 1, 0  # The classes that the team has so far.
        alone = at(first, earlier * width)
        for k in range(width):
            alone[k] = row[k] & mask[k]
            size += popcount(alone[k])
        for c in range(earlier):
            without, both = at(first, c * width), at(alone, (c + 1) * width)
            for k in range(width):
                both[k] = common = without[k] & alone[k]
                without[k], alone[k] = without[k] ^ common, alone[k] ^ common
        for k in range(width):
            total += popcount(alone[k])
        for k in range((2 * earlier + 1) * width, CLASSES * width if r + 1 == len(chosen) else 0):
            first[k] = 0
        sizes[r] = size
    return total


@driver
def _rarest_first(
    spans: np.ndarray, lines: np.ndarray, tiers: np.ndarray, spare: np.ndarray
) -> None:
    """Sort each list by `tiers[line]`, by counting."""
    keep_small()
    tier, places, copy = at(tiers, 0), at(spare, 0), at(spare, TIERS)
    for k in range(spans.shape[0]):
        entries, size = at(lines, at(spans, k)[0]), at(spans, k)[1]
        for level in range(TIERS):
            places[level] = 0
        for e in range(size):
            copy[e] = entries[e]
            places[tier[entries[e]]] += 1
        total = 0
        for level in range(TIERS):
            places[level], total = total, total + places[level]
        for e in range(size):
            entries[places[tier[copy[e]]]] = copy[e]
            places[tier[copy[e]]] += 1


@driver
def _compact(lines: np.ndarray, slots: np.ndarray, used: int) -> int:
    """Renumber the lines in use, new ones from `used` on. Returns the number of lines."""
    slots[ZERO_LINE] = ZERO_LINE
    for e in range(lines.shape[0]):
        if not slots[lines[e]]:
            slots[lines[e]] = used
            used += 1
        lines[e] = slots[lines[e]]
    return used


class Listing(NamedTuple):
    """Lists of line numbers, for the first `n_rows` of the rows asked for."""

    n_rows: int
    spans: np.ndarray
    lines: np.ndarray
    longest: int
    sizes: np.ndarray | None = None
    """Where the lists are those of classes: the rows' own numbers of columns."""

    def rarest_first(self, tiers: np.ndarray) -> None:
        _rarest_first(self.spans, self.lines, tiers, np.empty(TIERS + self.longest, np.uint32))

    def with_twins(self, step: int) -> "Listing":
        """Each line followed by the one that is `step` columns on."""
        twins = np.where(self.lines == ZERO_LINE, self.lines, self.lines + np.uint32(step))
        lines = np.stack([self.lines, twins], 1).ravel()
        return Listing(self.n_rows, 2 * self.spans, lines, 2 * self.longest)


def list_rows(left: Rows, chosen: np.ndarray, terms: Terms, joined: bool = False) -> Listing:
    """List as many of the chosen rows as fit in `ENTRIES`, and at least one."""
    n_terms = len(terms.table)
    chosen = chosen[: max(1, ENTRIES // (8 * (1 if joined else max(n_terms, 1))))]
    widest = 64 * left.words.shape[1]
    if is_listed(left):
        widest = int((left.starts[chosen + 1] - left.starts[chosen]).max())
    worst = n_terms * (widest + 16)
    return _list(left, chosen, terms, joined, max(worst, min(ENTRIES, worst * len(chosen))))


def _list(left: Rows, chosen: np.ndarray, terms: Terms, joined: bool, size: int) -> Listing:
    per_row, room = 1 if joined else len(terms.table), np.empty(size, np.uint32)
    spans = np.zeros((len(chosen) * per_row, 2), np.int64)
    done, entries, longest = _list_lines(left, terms, frozen(chosen), joined, spans, room)
    return Listing(done, spans[: done * per_row], room[:entries], longest)


def list_classes(left: Rows, chosen: np.ndarray, terms: Terms) -> Listing | None:
    """As `list_rows`, by teams of rows. None where that would be no faster."""
    width = left.words.shape[1]
    if len(terms.table) != 1 or len(chosen) < SHARERS or not 4 < width < 1 << 17:
        return None
    sample = left.words[chosen[:: len(chosen) // 4]]
    if int.from_bytes(sample.tobytes(), "little").bit_count() < 150 * len(sample):
        return None
    per_team = 64 * width + 8 * CLASSES
    chosen = chosen[: SHARERS * max(1, ENTRIES // per_team)]
    n_teams, sizes = -(-len(chosen) // SHARERS), np.empty(len(chosen), np.int64)
    classes = np.empty((n_teams * CLASSES, width), np.uint64)
    shared = _classify(left.words, terms.masks, frozen(chosen), classes, sizes)
    if shared + _SHARING_COSTS * n_teams > 0.9 * sizes.sum():
        return None
    room = shared + 8 * len(classes) + per_team
    listing = _list(as_words(classes), np.arange(len(classes)), terms, True, room)
    return listing._replace(n_rows=len(chosen), sizes=sizes)


def list_for_matrix(left: Rows, chosen: np.ndarray, terms: Terms) -> Listing:
    """In teams where that is faster, and otherwise by row and term."""
    return list_classes(left, chosen, terms) or list_rows(left, chosen, terms)


def to_lists(listings: list[Listing], right: Rows, right_width: int) -> list[Lists]:
    """Turn the listings, in place, into lists that share one panel."""
    slots = np.zeros(FIRST_LINE + 64 * right_width if is_listed(right) else 0, np.uint32)
    n_lines = line_count(right)
    for listing in listings:
        if is_listed(right):
            n_lines = _compact(listing.lines, slots, n_lines)
        np.multiply(listing.lines, np.uint32(WORDS), listing.lines)
    longest = max(listing.longest for listing in listings)
    panel, carries = empty_lines(n_lines), empty_lines(2 + longest // 16)
    planes = empty_lines((CLASSES + 1) * CLASS_LINES)
    return [
        Lists(one.spans, one.lines, slots, panel, planes, carries, one.sizes is not None)
        for one in listings
    ]


def no_lists() -> Lists:
    """What stands in for lists where every strip is counted by rows."""
    none, line = np.empty(0, np.uint32), empty_lines(1)
    return Lists(np.empty((0, 2), np.int64), none, none, line[:0], line, line, False)
