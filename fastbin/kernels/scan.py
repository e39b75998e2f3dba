"""The search driver: screen each strip against a bound, and score only the lanes that pass."""

from typing import Any, NamedTuple

import numpy as np

from fastbin.kernels.bounds import (
    EARLIEST,
    HIGHEST,
    LOWEST,
    SIZE,
    TABLE,
    Rule,
    settle,
    sweep,
)
from fastbin.kernels.by_columns import (
    add_counts,
    count_by_columns,
    forget_panel,
)
from fastbin.kernels.by_rows import count_by_rows, take_panel
from fastbin.kernels.catch import Catch, offer
from fastbin.kernels.jit import inline, prompt_driver
from fastbin.kernels.lanes import LANES, WORDS
from fastbin.kernels.lists import Lists
from fastbin.kernels.panels import build_panel
from fastbin.kernels.scalars import (
    address,
    at,
    keep_small,
    lowest_bit,
    popcount,
)
from fastbin.kernels.scratch import divide
from fastbin.kernels.screen import choose_live, fetch_open, next_passing, pass_cover
from fastbin.kernels.strips import gather_numbers, score
from fastbin.kernels.terms import Block, Pairing

VISIT, TURN, N_HITS, N_OPEN, LAST_COVER, LAST_LOWEST, LAST_HIGHEST = range(7)  # A sweep's cursor.


class Shelf(NamedTuple):
    """The right rows, in the order they are searched."""

    y: Block
    """Empty if the rows are taken as they come."""
    summaries: np.ndarray
    panels: np.ndarray
    """A row per panel, or none if each is built when it is needed."""
    covers: np.ndarray
    """A row per `fold` panels, whose summaries then have one range of ones; or none."""
    fold: int


class Sweep(NamedTuple):
    """One block of left rows on its way through the panels."""

    x: Block
    screen: Lists
    lists: Lists
    """The terms' own lists. Without a panel, strips are counted by rows."""
    states: np.ndarray
    tables: np.ndarray
    open: np.ndarray
    """Room for the rows that the present cover has not ruled out. Empty without covers."""
    live: np.ndarray
    """The rows that visit the present panel, ascending. Without covers, every row."""
    cursor: np.ndarray
    diagonal: int
    """Row r meets only the right rows past place `diagonal + r` on the shelf."""


@inline
def _rebound(rule: Any, pairing: Any, work: Any, summary: Any, catch: Any, scratch: Any) -> None:
    """Set every row's bounds for a new range of ones. Like rows share a table."""
    tables, done = at(work.tables, 0), -1
    for r in range(work.x.rows.shape[0]):
        state = at(work.states, r)
        if state[TABLE] != done:
            done, size = state[TABLE], state[SIZE] >> rule.twins
            sweep(rule, pairing, work.x, r, size, summary, scratch.y, scratch, at(tables, done))
        settle(state, tables, at(catch.keys, r)[0])


@inline
def _gather(
    rule: Any, marks: Any, planes: Any, depth: int, y: Any, j: int, lanes: Any, some: Any, sums: Any
) -> int:
    """Copy to `some` the rows whose lanes, from `lanes[0]` to `lanes[1]`, are marked as passed."""
    count = 0
    for w in range(WORDS):
        word = marks[w]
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


@prompt_driver
def scan(
    rule: Rule,
    pairing: Pairing,
    shelf: Shelf,
    visits: np.ndarray,
    work: Sweep,
    catch: Catch,
    room: np.ndarray,
) -> None:
    """Go on from `work.cursor` through the panels `visits`, or until the hits fill their room."""
    keep_small()
    scratch = divide(room, pairing)
    cursor, x, y, some, lists = at(work.cursor, 0), work.x, shelf.y, scratch.y, work.lists
    marks, sums, values = at(lists.carries, 0), at(scratch.sums, 0), at(scratch.values, 0)
    live, n_lines, n_visits = at(work.live, 0), lists.panel.shape[0] // WORDS, visits.shape[0]
    loose = not y.rows.shape[0]
    while cursor[VISIT] < n_visits:
        t = at(visits, 0)[cursor[VISIT]]
        j, summary, panel, ahead = t * LANES, at(shelf.summaries, t), at(lists.panel, 0), 0
        size, turn = min(LANES, pairing.right.words.shape[0] - j), cursor[TURN]
        turned = loose and take_panel(pairing, j, size, x.rows.shape[0], scratch)
        if shelf.panels.shape[0]:
            panel = at(shelf.panels, t)
            ahead = address(at(shelf.panels, at(visits, 0)[min(cursor[VISIT] + 1, n_visits - 1)]))
        elif n_lines and not turn:
            build_panel(pairing.right, at(y.rows, j), size, at(lists.slots, 0), panel, n_lines)
        forget_panel(lists)
        highest = -1 if loose or (rule.monotone and not rule.slack) else summary[HIGHEST]
        if rule.unit and (cursor[LAST_LOWEST], cursor[LAST_HIGHEST]) != (summary[LOWEST], highest):
            cursor[LAST_LOWEST], cursor[LAST_HIGHEST] = summary[LOWEST], highest
            _rebound(rule, pairing, work, summary, catch, scratch)
        n_live, numbers_held = x.rows.shape[0], False
        if work.open.shape[0]:
            fold = shelf.fold
            if cursor[LAST_COVER] != t // fold:
                coming = at(visits, 0)[min(cursor[VISIT] + fold, n_visits - 1)] // fold
                cover, coming = at(shelf.covers, t // fold), address(at(shelf.covers, coming))
                n_rows = min(n_live, j + fold * LANES - work.diagonal)
                cursor[N_OPEN] = pass_cover(rule.twins, work, cover, fold, coming, n_rows)
                cursor[LAST_COVER] = t // fold
                fetch_open(work, cursor[N_OPEN], at(shelf.panels, t - t % fold))
                forget_panel(lists)
            n_live = choose_live(work, cursor[N_OPEN], t % fold)
        while n_live and live[n_live - 1] >= j + size - 1 - work.diagonal:
            n_live -= 1
        while turn < n_live:
            planes, depth, passed = marks, 0, LANES
            if rule.unit:
                turn, planes, depth = next_passing(
                    rule, work, catch.found, panel, summary, ahead, turn, n_live
                )
                if turn == n_live:
                    break
                passed = 0
                for w in range(WORDS):
                    passed += popcount(marks[w])
            r = live[turn]
            i, start, few = at(x.rows, 0)[r], max(0, work.diagonal + r + 1 - j), passed <= rule.few
            rows, margins, first, stop = at(y.rows, j), y.margins, j, size
            if few:
                stop = _gather(rule, marks, planes, depth, y, j, (start, size), some, sums)
                start = 0
            if few or loose:
                rows, margins, first = at(some.rows, 0), some.margins, 0
            if few or not numbers_held:
                gather_numbers(pairing.right_numbers, rows, stop, scratch.numbers)
            numbers_held = not few
            if rule.exact:
                if not few:
                    add_counts(planes, depth, rule.unit, np.int64(1), sums)
            elif few or not n_lines:
                count_by_rows(pairing, i, rows, stop, turned, scratch)
            else:
                count_by_columns(pairing.terms, lists, r, panel, scratch.sums)
                forget_panel(lists)  # The screen's planes were in the same room.
            against, lanes = Block(y.rows, margins), (start, stop)
            score(rule.scorer, pairing, x, r, against, first, scratch, lanes, address(values))
            rows, earliest = at(rows, start), j if loose else summary[EARLIEST]
            cursor[N_HITS] = offer(
                catch, r, i, values, rows, stop - start, earliest, cursor[N_HITS]
            )
            if rule.unit and not catch.hit_keys.shape[0]:
                settle(at(work.states, r), at(work.tables, 0), at(catch.keys, r)[0])
            turn += 1
            if cursor[N_HITS] and cursor[N_HITS] + LANES > catch.hit_keys.shape[0]:
                cursor[TURN] = turn
                return
        cursor[VISIT], cursor[TURN] = cursor[VISIT] + 1, 0
