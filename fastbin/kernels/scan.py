"""The search driver: screen each strip against a bound, and score only the lanes that pass."""

from typing import Any, NamedTuple

import numpy as np

from fastbin.kernels.bounds import (
    EARLIEST,
    HIGHEST,
    LOOSE,
    LOWEST,
    MARGIN,
    SIZE,
    START,
    STRICT,
    TABLE,
    Rule,
    settle,
    sweep,
)
from fastbin.kernels.by_columns import (
    CARRIES,
    add_counts,
    any_reaches,
    at_least,
    count_by_columns,
    count_lines,
)
from fastbin.kernels.by_rows import count_by_rows
from fastbin.kernels.heaps import replace_worst
from fastbin.kernels.jit import inline, kernel, routine
from fastbin.kernels.lanes import LANES, WORDS, any_set, store
from fastbin.kernels.lists import Lists
from fastbin.kernels.panels import build_panel
from fastbin.kernels.scalars import address, at, lowest_bit, popcount, prefetch
from fastbin.kernels.strips import gather_numbers, score
from fastbin.kernels.terms import Block, Pairing, Scratch

VISIT, ROW, N_HITS, LAST_LOWEST, LAST_HIGHEST = range(5)
# The early exit looks at a row's rarest columns: as many as it may miss, and a margin more.
# The margin, in 32nds of a column, grows when a look fails and shrinks when it succeeds.
FIRST_MARGIN, _LEAST_MARGIN, _MOST_MARGIN, _SETBACK = 7 * 32, 32, 16 * 32, 32


class Shelf(NamedTuple):
    """The right rows, in the order they are searched."""

    y: Block
    summaries: np.ndarray
    panels: np.ndarray
    """A row per panel, or none if each is built when it is needed."""


class Sweep(NamedTuple):
    """One block of left rows on its way through the panels."""

    x: Block
    screen: Lists
    lists: Lists
    """The terms' own lists. Without a panel, strips are counted by rows."""
    states: np.ndarray
    tables: np.ndarray
    some: Block
    """Room for the lanes that pass."""
    cursor: np.ndarray
    diagonal: int
    """Row r meets only the right rows past place `diagonal + r` on the shelf."""


class Catch(NamedTuple):
    """Where hits go. The top of each row's heap is its limit.

    If `hit_keys` has room, every hit is appended there and the heaps never change. With groups,
    two rows of one group are no hit.
    """

    keys: np.ndarray
    found: np.ndarray
    hit_rows: np.ndarray
    hit_keys: np.ndarray
    left_groups: np.ndarray
    right_groups: np.ndarray


@routine
def _offer(catch: Catch, r: int, i: int, values: Any, rows: Any, size: int, n_hits: int) -> int:
    """Take the values that pass row r's limit. Returns the number of hits appended so far."""
    keys, found = at(catch.keys, r), at(catch.found, r)
    for start in range(0, size, 64):
        limit, passed = keys[0], np.uint64(0)
        for lane in range(64 if size - start > 64 else size - start):
            passed |= np.uint64(values[start + lane] <= limit) << np.uint64(lane)
        while passed:
            key, j = values[start + lowest_bit(passed)], rows[start + lowest_bit(passed)]
            passed &= passed - np.uint64(1)
            if (
                catch.left_groups.shape[0]
                and at(catch.left_groups, i)[0] == at(catch.right_groups, j)[0]
            ):
                continue
            if catch.hit_keys.shape[0]:
                at(catch.hit_rows, 0)[n_hits], at(catch.hit_rows, 1)[n_hits] = i, j
                at(catch.hit_keys, 0)[n_hits] = key
                n_hits += 1
            elif key < keys[0] or (key == keys[0] and j < found[0]):
                replace_worst(keys, found, catch.keys.shape[1], key, j)
    return n_hits


@inline
def _rebound(rule: Any, pairing: Any, work: Any, summary: Any, catch: Any, scratch: Any) -> None:
    """Set every row's bounds for a new range of ones. Like rows share a table."""
    tables, done = at(work.tables, 0), -1
    for r in range(work.x.rows.shape[0]):
        state = at(work.states, r)
        if state[TABLE] != done:
            done, size = state[TABLE], state[SIZE] >> rule.twins
            sweep(rule, pairing, work.x, r, size, summary, work.some, scratch, at(tables, done))
        settle(state, tables, at(catch.keys, r)[0])


@inline
def _gather(
    rule: Any, planes: Any, depth: int, y: Any, j: int, lanes: Any, some: Any, sums: Any
) -> int:
    """Copy to `some` the rows whose lanes, from `lanes[0]` to `lanes[1]`, are marked as passed."""
    count = 0
    for w in range(WORDS):
        word = planes[CARRIES + w]
        while word:
            bit = lowest_bit(word)
            word &= word - np.uint64(1)
            lane = (bit & 7) * 64 + 8 * w + (bit >> 3)
            if not lanes[0] <= lane < lanes[1]:
                continue
            at(some.rows, 0)[count] = at(y.rows, j)[lane]
            for channel in range(1 if rule.exact else 3):
                at(some.margins, channel)[count] = at(y.margins, channel)[j + lane]
            overlap = 0
            for k in range(depth if rule.exact else 0):
                overlap |= (np.int64(planes[k * WORDS + w]) >> bit & 1) << k
            sums[count] = rule.unit * overlap
            count += 1
    return count


@routine
def _next_passing(
    rule: Rule, work: Any, panel: Any, ahead: Any, earliest: int, found: Any, rows: Any
) -> tuple[int, int]:
    """The first row in `rows` with a lane that passes its screen, and its planes' depth.

    The lanes that pass are left at `planes[CARRIES]`. A depth of 0 means that the bound is 0,
    so nothing was counted. `ahead` is the address of the next stored panel, or 0.
    """
    states, offsets, planes, n_lines = work
    share = -(-n_lines // states.shape[0])
    for r in range(rows[0], rows[1]):
        state = at(states, r)
        bound, size, own = np.int64(state[LOOSE]), np.int64(state[SIZE]), at(offsets, state[START])
        if state[STRICT] != bound:  # An equal key wins only with a lower index.
            bound += (state[STRICT] - bound) * (at(found, r)[0] < earliest)
        misses = (size >> rule.twins) - bound
        head = (misses + (state[MARGIN] >> 5) + 3) & -4
        looks = state[MARGIN] < _MOST_MARGIN and (4 * head << rule.twins) < 3 * size
        if ahead and share <= 16:
            for line in range(r * share, r * share + share):
                prefetch(ahead + 64 * line)
        elif ahead and misses >= 0:
            for entry in range(head << rule.twins if looks else size if size < 64 else 64):
                prefetch(ahead + 8 * np.int64(own[entry]))
        if misses < 0:
            continue
        if not bound:
            return r, 0
        if looks:
            need = head - misses if head - misses < 16 else 16
            if not any_reaches(panel, own, head << rule.twins, need):
                state[MARGIN] -= state[MARGIN] > _LEAST_MARGIN
                continue
            state[MARGIN] += _SETBACK
        else:
            state[MARGIN] -= state[MARGIN] >= _MOST_MARGIN
        depth = count_lines(panel, own, size, planes)
        passed = at_least(planes, depth, bound)
        if any_set(passed):
            store(planes, CARRIES, passed)
            return r, depth
    return rows[1], 0


@kernel
def scan(
    rule: Rule,
    pairing: Pairing,
    shelf: Shelf,
    visits: np.ndarray,
    work: Sweep,
    catch: Catch,
    scratch: Scratch,
) -> None:
    """Go on from `work.cursor` through the panels `visits`, or until the hits fill their room."""
    cursor, x, y, some = at(work.cursor, 0), work.x, shelf.y, work.some
    planes, sums, values = at(work.lists.planes, 0), at(scratch.sums, 0), at(scratch.values, 0)
    n_lines, n_visits = work.lists.panel.shape[0] // WORDS, visits.shape[0]
    screening = (work.states, at(work.screen.offsets, 0), planes, n_lines)
    while cursor[VISIT] < n_visits:
        t = at(visits, 0)[cursor[VISIT]]
        j, summary, panel, ahead = t * LANES, at(shelf.summaries, t), at(work.lists.panel, 0), 0
        size, r = min(LANES, y.rows.shape[0] - j), cursor[ROW]
        n_rows = min(x.rows.shape[0], j + size - 1 - work.diagonal)
        if shelf.panels.shape[0]:
            panel = at(shelf.panels, t)
            ahead = address(at(shelf.panels, at(visits, 0)[min(cursor[VISIT] + 1, n_visits - 1)]))
        elif n_lines and not r:
            build_panel(pairing.right, at(y.rows, j), size, at(work.lists.slots, 0), panel, n_lines)
        known = cursor[LAST_LOWEST] == summary[LOWEST] and cursor[LAST_HIGHEST] == summary[HIGHEST]
        if rule.unit and not known:
            cursor[LAST_LOWEST], cursor[LAST_HIGHEST] = summary[LOWEST], summary[HIGHEST]
            _rebound(rule, pairing, work, summary, catch, scratch)
        numbers_held = False
        while r < n_rows:
            depth = 0
            if rule.unit:
                earliest = summary[EARLIEST]
                r, depth = _next_passing(
                    rule, screening, panel, ahead, earliest, catch.found, (r, n_rows)
                )
                if r == n_rows:
                    break
            i, start, passed = at(x.rows, 0)[r], max(0, work.diagonal + r + 1 - j), 0
            for w in range(WORDS):
                passed += popcount(planes[CARRIES + w])
            few = depth > 0 and passed <= rule.few
            rows, margins, first, stop = at(y.rows, j), y.margins, j, size
            if few:
                stop = _gather(rule, planes, depth, y, j, (start, size), some, sums)
                rows, margins, first, start = at(some.rows, 0), some.margins, 0, 0
            if few or not numbers_held:
                gather_numbers(pairing.right_numbers, rows, stop, scratch.numbers)
            numbers_held = not few
            if rule.exact and not few:
                if not depth:
                    state = at(work.states, r)
                    own = at(work.screen.offsets, state[START])
                    depth = count_lines(panel, own, np.int64(state[SIZE]), planes)
                add_counts(planes, depth, rule.unit, np.int64(1), sums)
            elif not rule.exact and (few or not n_lines):
                count_by_rows(pairing, i, rows, stop, scratch)
            elif not rule.exact:
                count_by_columns(pairing.terms, work.lists, r, panel, scratch.sums)
            against = Block(y.rows, margins)
            score(
                rule.scorer, pairing, x, r, against, first, scratch, (start, stop), address(values)
            )
            cursor[N_HITS] = _offer(
                catch, r, i, values, at(rows, start), stop - start, cursor[N_HITS]
            )
            if rule.unit and not catch.hit_keys.shape[0]:
                settle(at(work.states, r), at(work.tables, 0), at(catch.keys, r)[0])
            r += 1
            if cursor[N_HITS] and cursor[N_HITS] + LANES > catch.hit_keys.shape[0]:
                cursor[ROW] = r
                return
        cursor[VISIT], cursor[ROW] = cursor[VISIT] + 1, 0
