"""Ruling out strips, and whole runs of them, without scoring a pair.

Up to three tests ask whether any lane can reach a row's bound:

1. The whole count against a cover, which stands for 8 or 16 panels (see `covers`).
2. The left row's rarest columns in one panel: as many as it may miss, and a margin more.
3. The whole count against that panel, compared as bit planes.
"""

from typing import Any

import numpy as np

from fastbin.kernels.bounds import EARLIEST, HIGHEST, LOOSE, MARGIN, SIZE, START, STRICT
from fastbin.kernels.by_columns import any_reaches, at_least, count_list
from fastbin.kernels.jit import inline
from fastbin.kernels.lanes import WORDS, any_set, store
from fastbin.kernels.scalars import address, at, lowest_bit, prefetch

# A row's margin, in 32nds of a column, grows when test 2 fails and shrinks when it succeeds.
FIRST_MARGIN, _LEAST_MARGIN, _MOST_MARGIN, _SETBACK = 7 * 32, 32, 16 * 32, 32


@inline
def _fetch(ahead: int, n_lines: int, share: int, turn: int, own: Any, n_own: int) -> None:
    """Prefetch from the panel at `ahead`: each of many rows a share, or each of few its own."""
    if ahead and share <= n_own:
        for line in range(turn * share, min(turn * share + share, n_lines)):
            prefetch(ahead + 64 * line)
    elif ahead:
        for entry in range(min(n_own, 64)):
            prefetch(ahead + 8 * np.int64(own[entry]))


@inline
def pass_cover(twins: int, work: Any, cover: Any, fold: int, ahead: int, n_rows: int) -> int:
    """List in `work.open` those of the first `n_rows` rows that pass test 1. Returns how many.

    An entry is a row times 2 ** 16, plus a bit for each panel beneath that it has to visit.
    """
    screen, entries, count = work.screen, at(work.open, 0), 0
    n_lines, marks = screen.panel.shape[0] // WORDS, at(screen.carries, 0)
    share = -(-n_lines // work.states.shape[0])
    for r in range(n_rows):
        state = at(work.states, r)
        bound, size = np.int64(state[LOOSE]), np.int64(state[SIZE])
        if bound > size >> twins:
            continue
        _fetch(ahead, n_lines, share, r, at(screen.offsets, state[START]), size)
        planes, depth = count_list(screen, r, cover)
        store(marks, 0, at_least(planes, depth, bound))
        word = np.int64(0)
        for w in range(WORDS):
            word |= np.int64(marks[w])
        word |= word >> 32 & 0xFFFFFFFF
        word = (word | word >> 16) & 0xFFFF
        entries[count] = r << 16 | (word if fold == 16 else (word | word >> 8) & 0xFF)
        count += word != 0
    return count


@inline
def fetch_open(work: Any, n_open: int, first_panel: Any) -> None:
    """Prefetch all that a few open rows will read beneath a cover, so that the waits overlap."""
    entries, stride = at(work.open, 0), work.screen.panel.shape[0]
    for k in range(0 if work.screen.shared or n_open > 8 else n_open):
        state, beneath = at(work.states, entries[k] >> 16), np.uint64(entries[k] & 0xFFFF)
        own = at(work.screen.offsets, state[START])
        while beneath:
            panel = address(at(first_panel, stride * lowest_bit(beneath)))
            _fetch(panel, stride, stride, k, own, np.int64(state[SIZE]))
            beneath &= beneath - np.uint64(1)


@inline
def choose_live(work: Any, n_open: int, beneath: int) -> int:
    """List in `work.live` the open rows that visit one panel of the cover. Returns how many."""
    entries, live, count = at(work.open, 0), at(work.live, 0), 0
    for k in range(n_open):
        live[count] = entries[k] >> 16
        count += entries[k] >> beneath & 1
    return count


@inline
def next_passing(
    rule: Any, work: Any, found: Any, panel: Any, summary: Any, ahead: int, first: int, n_live: int
) -> tuple[int, Any, int]:
    """The next place in `work.live` whose row passes tests 2 and 3, its planes and their depth.

    The lanes that pass are left in `carries`. `ahead` is the next stored panel's address, or 0.
    """
    screen, twins = work.screen, rule.twins
    n_lines, earliest, most = screen.panel.shape[0] // WORDS, summary[EARLIEST], summary[HIGHEST]
    share = -(-n_lines // n_live)
    # The next panel's rows are these same ones, unless a cover picks them.
    ahead = 0 if share > 16 and (work.open.shape[0] or screen.shared and share > 256) else ahead
    for turn in range(first, n_live):
        r = at(work.live, 0)[turn]
        state = at(work.states, r)
        bound, size = np.int64(state[LOOSE]), np.int64(state[SIZE])
        # An equal key wins only with a lower index.
        bound += (state[STRICT] - bound) * (at(found, r)[0] < earliest)
        misses, own = (size >> twins) - bound, at(screen.offsets, state[START])
        if misses < 0 or (rule.exact and bound * rule.unit > most):
            continue
        head = (misses + (state[MARGIN] >> 5) + 3) & -4
        looks = (
            (4 * head << twins) < 3 * size and state[MARGIN] < _MOST_MARGIN and not screen.shared
        )
        _fetch(ahead, n_lines, share, turn, own, head << twins if looks else size)
        if looks:
            if not any_reaches(panel, own, head << twins, min(head - misses, 16)):
                state[MARGIN] -= state[MARGIN] > _LEAST_MARGIN
                continue
            state[MARGIN] += _SETBACK
        else:
            state[MARGIN] -= state[MARGIN] >= _MOST_MARGIN
        planes, depth = count_list(screen, r, panel)
        passed = at_least(planes, depth, bound)
        if any_set(passed):
            store(at(screen.carries, 0), 0, passed)
            return turn, planes, depth
    return n_live, at(screen.planes, 0), 0
