"""Pruning bounds for a search, found by evaluating the scorer.

A search minimises a key: a distance, or minus a similarity. For a left row and a panel,
`best[h]` is the least key that any pair with a screen count of at most h can have. A lane
whose count is below the first h that passes the row's limit cannot be a hit.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastbin.kernels.jit import inline
from fastbin.kernels.lanes import LANES
from fastbin.kernels.scalars import address, at
from fastbin.kernels.strips import score

# A left row's state: its screen list, its table in `best`, its bounds, and its early exit.
START, SIZE, TABLE, LOOSE, STRICT, MARGIN = range(6)
# A panel's summary: the range of its rows' ones, and its first row in the user's order.
LOWEST, HIGHEST, EARLIEST = range(3)


class Rule(NamedTuple):
    """How a screen count h relates to a pair's sums."""

    scorer: int
    unit: int
    """The least weight of a listed line; 0 if there is no screen."""
    exact: int
    """If 1, a is `unit * h`, and nothing else needs counting."""
    monotone: int
    """If 1, the most hopeful counts bound a measure; if 0, every popcount is tried."""
    table: int
    total: int
    """The weight of all columns."""
    twins: int
    """If 1, each of the row's columns is listed twice, and at most one of the two is set."""
    few: int
    """Up to this many lanes that pass are scored one by one, and more as a whole strip."""
    slack: float
    """Covers rounding, where the bound comes from other counts than a pair's own."""


@inline
def sweep(
    rule: Any,
    pairing: Any,
    x: Any,
    r: int,
    size: int,
    ones: Any,
    some: Any,
    scratch: Any,
    best: Any,
) -> None:
    """Fill `best[: size + 2]` for row r of x, against rows with the summary `ones`."""
    own, known, reach = at(x.margins, 0)[r], at(x.margins, 1)[r], at(x.margins, 3)[r]
    lowest, highest, holes = ones[LOWEST], ones[HIGHEST], rule.total - known
    sums, margins, values = at(scratch.sums, 0), at(some.margins, 0), at(scratch.values, 0)
    floor = 0 if rule.exact else own - rule.unit * size
    tried = 1 if rule.monotone else (highest - lowest) // rule.unit + 1
    hopeless = tried > 64  # Trying each would cost more than scoring the panel.
    slack = 0.0 if rule.exact and (lowest == highest or not rule.monotone) else rule.slack
    for h in range(size + 1):
        best[h] = -math.inf if hopeless else math.inf
    for first in range(0, 0 if hopeless else size + 1, LANES):
        count = LANES if size + 1 - first > LANES else size + 1 - first
        for column in range(pairing.right_numbers.shape[1]):
            value = at(pairing.left_numbers, at(x.rows, 0)[r])[column]
            for lane in range(count):
                at(scratch.numbers, column)[lane] = value
        for step in range(tried):
            theirs = lowest + step * rule.unit
            for lane in range(count):
                kept = floor + rule.unit * (first + lane)
                left_out = known - reach - (own - kept)
                sums[lane] = kept
                sums[LANES + lane] = left_out if rule.table and left_out > 0 else 0
                sums[2 * LANES + lane] = sums[3 * LANES + lane] = sums[4 * LANES + lane] = 0
                margins[lane] = theirs - holes if theirs - holes > kept else kept
                margins[LANES + lane] = margins[2 * LANES + lane] = 0
            score(
                rule.scorer, pairing, x, r, some, 0, scratch, (np.int64(0), count), address(values)
            )
            for lane in range(count):
                a, c = sums[lane], margins[lane] - sums[lane]
                if rule.exact and (
                    c > known - own or (a > theirs and not rule.monotone)
                ):  # No such pair exists.
                    continue
                key = values[lane] - (slack * (1 + abs(values[lane])) if slack else 0.0)
                best[first + lane] = key if key < best[first + lane] else best[first + lane]
    for h in range(size):
        best[h + 1] = best[h] if best[h] < best[h + 1] else best[h + 1]
    best[size + 1] = math.nan  # Ends every walk up the table.
    for lane in range(LANES if size >= LANES else size + 1):
        sums[LANES + lane] = 0


@inline
def settle(state: Any, tables: Any, limit: float) -> None:
    """Move a row's bounds to the first counts that reach its limit, and that beat it."""
    best, h = at(tables, state[TABLE]), np.int64(state[LOOSE])
    h -= (h > 0) & (best[h - (h > 0)] <= limit)  # Most moves are of one step: spare a branch.
    h += best[h] > limit
    while h and best[h - 1] <= limit:
        h -= 1
    while best[h] > limit:
        h += 1
    state[LOOSE] = h
    h += best[h] >= limit
    while best[h] >= limit:
        h += 1
    state[STRICT] = h
