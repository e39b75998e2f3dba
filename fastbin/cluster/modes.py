"""Huang's (1998) k-modes: rows move one at a time, and the modes follow at once.

Ties go as in the `kmodes` package. A mode gives way to a strictly commoner level, or to the
first of the commonest when a row that had the mode's level has just left.
"""

from typing import NamedTuple

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.cluster.lloyd import Fit, Rounds, fill_empty, total
from fastbin.cluster.lookup import Block, Costs, cheapest, move_row, row_costs
from fastbin.cluster.space import Space, on_grid
from fastbin.kernels.jit import kernel, routine


class Modes(NamedTuple):
    """What the kernel keeps up to date, beside the table of costs."""

    values: np.ndarray
    """A line per *cluster* and a 0 or 1 per bit."""
    counts: np.ndarray
    """A line per cluster: the rows with each item, and last the cluster's size."""
    slack: np.ndarray
    """The weight of rows that can come or go before a cluster's mode could change."""
    weights: np.ndarray
    levels: np.ndarray
    """The number of levels at a nominal column's first bit, -1 at its others, and otherwise 0."""
    flags_at: int
    """Where the missing flags begin, or 0 if there are none."""
    leaving: np.ndarray
    """Marks the items of the row that is leaving."""


def nominal_levels(bits: BitMatrix) -> np.ndarray:
    levels = np.zeros(bits.n_bits, np.int64)
    for group in bits.groups or ():
        if group.kind == "nominal":
            levels[group.start : group.stop] = -1
            levels[group.start] = group.stop - group.start
    return levels


def commonest(means: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Modes from means. An ordinal column, taken bit by bit, gets its median."""
    modes = (means > 0.5).astype(np.float64)
    for start in np.flatnonzero(levels > 0):
        bits = slice(start, start + levels[start])
        modes[bits] = np.arange(levels[start])[:, None] == means[bits].argmax(axis=0)
    return modes


@routine
def _flip(modes: Modes, costs: Costs, cluster: int, bit: int) -> None:
    step = -modes.weights[bit] if modes.values[cluster, bit] else modes.weights[bit]
    modes.values[cluster, bit] ^= 1
    costs.base[cluster] += step
    costs.table[bit, cluster] -= 2 * step
    if modes.flags_at:
        costs.table[modes.flags_at + bit, cluster] -= step


@routine
def _review(modes: Modes, costs: Costs, cluster: int, left: bool) -> None:
    """Bring one cluster's mode in line with its counts."""
    counts, values, slack = modes.counts[cluster], modes.values[cluster], np.inf
    for bit in range(len(values)):
        if modes.levels[bit] == 0:
            answers = counts[-1] - (counts[modes.flags_at + bit] if modes.flags_at else 0.0)
            lead = 2 * counts[bit] - answers
            if values[bit]:
                if lead < 0 or (lead == 0 and left and modes.leaving[bit]):
                    _flip(modes, costs, cluster, bit)
            elif lead > 0:
                _flip(modes, costs, cluster, bit)
            slack = min(slack, abs(lead))
        elif modes.levels[bit] > 0:
            held, best, second = bit, bit, -np.inf
            for level in range(bit + 1, bit + modes.levels[bit]):
                held = level if values[level] else held
                second = max(second, min(counts[level], counts[best]))
                best = level if counts[level] > counts[best] else best
            if best != held and (counts[best] > counts[held] or (left and modes.leaving[held])):
                _flip(modes, costs, cluster, held)
                _flip(modes, costs, cluster, best)
            slack = min(slack, counts[best] - second)
    modes.slack[cluster] = slack


@kernel
def _move_rows(block: Block, costs: Costs, modes: Modes, labels: np.ndarray) -> int:
    out, moved = np.empty(len(costs.base)), 0
    for row, weight in enumerate(block.weights):
        row_costs(block, row, costs, out)
        old, new = labels[row], cheapest(out)
        if new == old or weight == 0 or modes.counts[old, -1] == weight:
            continue
        labels[row] = new
        moved += 1
        items = block.items[block.starts[row] : block.starts[row + 1]]
        move_row(block, row, modes.counts.T, old, new)
        for cluster in (new, old):
            modes.slack[cluster] -= weight
            if modes.slack[cluster] <= 0:
                for item in items:
                    modes.leaving[item] = True
                _review(modes, costs, cluster, cluster == old)
                for item in items:
                    modes.leaving[item] = False
    return moved


def huang(space: Space, centres: np.ndarray, max_iter: int) -> Rounds:
    """Stop once a round moves no row, or no longer lowers the cost. `space` lists single bits."""
    k, levels, n_rounds = centres.shape[1], nominal_levels(space.bits), 0
    weights = on_grid(space.weights, 2 * space.weights.sum())
    labels, least = space.nearest(space.squared_distances(centres))
    fill_empty(space, k, labels, least)
    while True:
        counts = space.count(labels, k)
        centres = commonest(space.means(counts, k), levels)
        costs = space.squared_distances(centres)
        modes = Modes(
            centres.T.astype(np.uint8, order="C"),
            np.ascontiguousarray(counts[:, :k].T),
            np.zeros(k),
            weights,
            levels,
            space.flags_at * space.bits.masked,
            np.zeros(space.width, bool),
        )
        nearest, least = space.nearest(costs)
        cost, converged = total(space, least), False
        while n_rounds < max_iter and not converged:
            n_rounds, moved = n_rounds + 1, 0
            for part in space.parts:
                moved += _move_rows(space.block(part), costs, modes, labels[part])
            before = cost
            if moved:
                nearest, least = space.nearest(costs)
                cost = total(space, least)
            converged = cost >= before
            yield
        labels = nearest.copy()
        # Two modes can end up equal, which leaves the later one without rows.
        if not fill_empty(space, k, labels, least) or n_rounds >= max_iter:
            return Fit(cost, modes.values.T.astype(np.float64), nearest, least, n_rounds, converged)
