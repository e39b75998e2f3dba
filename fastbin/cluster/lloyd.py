"""Seeding by k-means++, and Lloyd's rounds."""

from collections.abc import Generator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fastbin.cluster import lookup
from fastbin.cluster.lookup import LANES, Block, Costs
from fastbin.cluster.space import Space, padded
from fastbin.errors import FastbinError

_SEEDING_ROWS = 100_000  # Seeding makes a pass per centre, which would outweigh the rounds.


class Fit(NamedTuple):
    """Where one start ended. The lowest `cost` wins."""

    cost: float
    centres: np.ndarray
    labels: np.ndarray
    row_costs: np.ndarray
    n_rounds: int
    converged: bool
    shares: np.ndarray | None = None

    def for_rows(self, rows: Any) -> "Fit":
        return self._replace(labels=self.labels[rows], row_costs=self.row_costs[rows])


Rounds = Generator[None, None, Fit]
"""One start. It yields after each short step, so that it can be shown, shared out or stopped."""


def too_many_clusters(k: int, n_distinct: int) -> FastbinError:
    return FastbinError(
        f"{k:,} clusters were asked for, but there {'is' if n_distinct == 1 else 'are'} only "
        f"{n_distinct:,} distinct row{'s' * (n_distinct != 1)}; ask for fewer"
    )


def total(space: Space, row_costs: np.ndarray) -> float:
    return float((space.row_weights * row_costs).sum())


def seed(
    space: Space, k: int, typical: np.ndarray, random: np.random.RandomState, spread: bool = True
) -> Generator[None, None, np.ndarray]:
    """Distinct rows as centres: by greedy k-means++ if `spread`, otherwise at random."""
    size = max(_SEEDING_ROWS, 500 * k)
    if len(space.bits) > 2 * size and np.ptp(space.row_weights) == 0:
        some = space.bits[np.sort(random.randint(len(space.bits), size=size))]
        with suppress(FastbinError):  # The sample may lack rare rows that are needed.
            sample = Space(some, space.weights, LANES, n_jobs=space.n_jobs)
            return (yield from seed(sample, k, typical, random, spread))
    n_trials = 2 + int(np.log(k)) if spread else 1
    least, tried = np.full(len(space.bits), np.inf), np.empty((len(space.bits), padded(n_trials)))
    centres, odds = np.empty((len(typical), k)), space.row_weights
    for found in range(k):
        ends = np.cumsum(odds)
        if not ends[-1] > 0:
            raise too_many_clusters(k, found)
        draws = random.uniform(size=n_trials if found else 1) * np.nextafter(ends[-1], 0)
        candidates = space.points(np.searchsorted(ends, draws, side="right"), typical)
        costs = space.squared_distances(candidates[:, np.arange(n_trials) % len(draws)])
        totals = space.map(
            lambda block, part, costs=costs, least=least: lookup.try_seeds(  # type: ignore[misc]
                block, costs, least[part], tried[part]
            )
        )
        best = np.argmin(np.sum(list(totals), axis=0)[: len(draws)])
        centres[:, found], least = candidates[:, best], tried[:, best].copy()
        odds = space.row_weights * (least if spread else least > 0)
        yield
    return centres


def fill_empty(space: Space, k: int, labels: np.ndarray, least: np.ndarray) -> bool:
    """Give each empty cluster the row that fits its own worst. Returns whether any was empty."""
    counted = space.row_weights > 0
    sizes = np.bincount(labels[counted], minlength=k)
    empty = np.flatnonzero(sizes == 0).tolist()
    if not empty:
        return False
    # The mean of equal numbers can be a rounding away from them.
    noise = 1e-24 * np.nansum(space.numbers**2 * space.weights[space.bits.n_bits :], axis=1)
    misfits = np.flatnonzero(counted & (least > noise))
    if not len(misfits):
        raise too_many_clusters(k, k - len(empty))
    for row in misfits[np.argsort(-least[misfits], kind="stable")]:
        if sizes[labels[row]] > 1:
            sizes[labels[row]] -= 1
            labels[row] = empty.pop(0)
            if not empty:
                break
    return True


def lloyd(space: Space, centres: np.ndarray, max_iter: int, least_shift: float) -> Rounds:
    """Stop once no row moves, or the centres' squared shifts add up to `least_shift` at most."""
    k, n_rows, n_rounds, converged = centres.shape[1], len(space.bits), 0, False
    counted, counts = np.full(n_rows, -1), space.no_counts(k)
    labels, lead, shifts = np.zeros(n_rows, np.int64), np.zeros(n_rows), np.zeros(k)
    doubt = 2.0**-48 * space.bits.n_bits * space.weights[: space.bits.n_bits].sum()
    while True:
        costs, steps = space.squared_distances(centres), np.sqrt(shifts)
        drift = steps + steps.max()

        def reassign(block: Block, part: slice, costs: Costs = costs, drift: Any = drift) -> None:
            lookup.reassign(block, costs, drift, doubt, labels[part], lead[part])

        list(space.map(reassign))
        moved = space.recount(counted, labels, counts)
        all_used = counts[-1, :k].all()
        converged = bool(n_rounds and all_used and shifts.sum() <= least_shift)
        if converged or n_rounds == max_iter:
            break
        n_rounds += 1
        if not all_used and fill_empty(space, k, labels, space.to_own_centres(centres, labels)):
            moved += space.recount(counted, labels, counts)
            lead[:] = 0
        if converged := not moved:
            break
        before, centres = centres, space.means(counts, k, labels)
        shifts = np.einsum("jk,jk,j->k", *[centres - before] * 2, space.weights)
        if n_rounds == 1:  # Given centres can lie anywhere, and round more coarsely.
            lead[:] = 0
        yield
    least = space.to_own_centres(centres, labels)
    return Fit(total(space, least), centres, labels, least, n_rounds, converged)
