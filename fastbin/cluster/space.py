"""Rows as points, for the methods that have centres.

A bit is a coordinate, weighted so that the squared distance between two rows counts their
differences as Gower's rule does: 1 for a yes/no or nominal column, and the share of the range for
an ordinal one. A missing value drops its coordinates. Centres are held a centre per *column*,
with the bits' lines first and then the numeric ones, which is how the kernels read them.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.rows import frozen
from fastbin.cluster import lookup
from fastbin.cluster.lookup import LANES, Block, Costs
from fastbin.engine.threads import run
from fastbin.host import require_memory

_LISTS_KEPT = 1 << 28  # Bytes. Longer lists, if larger than the rows too, are made per pass.
_BLOCK_WORK = 1.4e7  # Additions: over a millisecond, as a shorter pass is quicker on one thread.


def _shift(bound: float) -> float:
    return math.ldexp(1.5, math.frexp(bound)[1] + 1)


def on_grid(values: np.ndarray, bound: float) -> np.ndarray:
    """Round so that every sum up to `bound` is exact, and so the same in any order."""
    return (values + _shift(bound)) - _shift(bound)


def padded(n_centres: int) -> int:
    return -(-n_centres // LANES) * LANES


def zero_table(n_lines: int, n_centres: int) -> np.ndarray:
    """Zeros that begin on a cache line, with padding columns."""
    size = n_lines * padded(n_centres)
    room = np.zeros(size + 8)
    first = -room.ctypes.data // 8 % 8
    return room[first : first + size].reshape(n_lines, padded(n_centres))


def _choose_digit(words: np.ndarray, lanes: int, by_bits: bool) -> tuple[int, float]:
    """The digit that makes a pass quickest, and the items that a row then has."""
    sample = np.ascontiguousarray(words[:: max(1, len(words) // 256)]).view(np.uint8)
    counted = {
        1: np.bitwise_count(sample).sum(),
        4: np.count_nonzero(sample & 15) + np.count_nonzero(sample >> 4),
        8: np.count_nonzero(sample),
    }
    items = {digit: count / max(len(sample), 1) for digit, count in counted.items()}

    def work(digit: int) -> float:
        lines = 64 * words.shape[1] // digit * (1 if digit == 1 else 1 << digit)
        cache_misses = 1 + 0.25 * max(0.0, math.log2(1 + 8 * lines * lanes) - 19)
        return len(words) * items[digit] * cache_misses + 40 * lines + 20_000 * (digit > 1)

    digit = 1 if by_bits else min(items, key=work)
    return digit, items[digit]


class Space:
    """The rows, cut into blocks that depend on the data alone, and their sums and distances.

    `weights` has one weight per line of a centre. `row_weights` are positive or zero.
    """

    def __init__(
        self,
        bits: BitMatrix,
        weights: np.ndarray,
        n_centres: int,
        row_weights: np.ndarray | None = None,
        n_jobs: int | None = None,
        by_bits: bool = False,
    ) -> None:
        self.bits, self.weights, self.n_jobs = bits, weights, n_jobs
        n_rows, lanes = len(bits), padded(n_centres)
        self.flags_at = 64 * storage.word_count(bits.n_bits)
        self.width = self.flags_at * (1 + bits.masked)
        require_memory(
            48 * (self.width + len(weights) - bits.n_bits) * lanes,
            f"a table of {n_centres:,} centres by {len(weights):,} columns",
            "ask for fewer clusters, or keep only the columns in use with BitMatrix.from_sets",
        )
        self.numbers = frozen(np.empty((n_rows, 0))) if bits.numbers is None else bits.numbers
        self.row_weights = frozen(np.ones(n_rows) if row_weights is None else row_weights)
        if storage.is_listed(bits.rows):
            self.digit, items = 1, len(bits.rows.items) / max(n_rows, 1)
        else:
            self.digit, items = _choose_digit(bits.rows.words, lanes, by_bits)
        self.n_lines = self.width if self.digit == 1 else self.width // self.digit << self.digit
        steps = n_rows * (items + self.numbers.shape[1] + 8)
        n_blocks = max(min(steps * lanes / _BLOCK_WORK, 16, steps / (8 * self.n_lines + 1)), 1)
        n_blocks = 2 ** math.ceil(math.log2(max(n_blocks, steps * max(lanes, 32) / 2**28)))
        size = max(1, -(-n_rows // n_blocks))
        self.parts = [slice(first, first + size) for first in range(0, n_rows, size)]
        self._keep = 4 * n_rows * items <= max(_LISTS_KEPT, bits.nbytes)
        self._blocks: dict[int, Block] = {}

    def block(self, part: slice) -> Block:
        if part.start in self._blocks:
            return self._blocks[part.start]
        words, starts, items = storage.take(self.bits.rows, part)
        if not len(starts):
            room = min(int(np.bitwise_count(words).sum()), words.size * 64 // self.digit)
            starts, items = np.zeros(len(words) + 1, np.int64), np.empty(room + 1, np.int32)
            lookup.list_digits(words, self.digit, starts, items)
        block = Block(frozen(starts), frozen(items), self.numbers[part], self.row_weights[part])
        if self._keep:
            self._blocks[part.start] = block
        return block

    def map(self, function: Callable[[Block, slice], Any]) -> Iterator[Any]:
        return run(
            lambda part: function(self.block(part), part),
            self.parts,
            n_jobs=self.n_jobs,
            progress=False,
        )

    def costs(self, if_0: np.ndarray, if_1: np.ndarray, bound: float, weights: Any = ()) -> Costs:
        """The table of `lookup.tabulate`, on a grid. No row costs more than `bound`."""
        k = if_0.shape[1]
        base = np.where(np.arange(padded(k)) < k, 0, np.inf)
        costs = Costs(table := zero_table(self.width, k), base, zero_table(0, k), np.empty(0))
        given = (frozen(part, np.float64) for part in (if_0, if_1, weights))
        lookup.tabulate(*given, _shift(2 * bound), self.flags_at * self.bits.masked, costs)
        if self.digit > 1:
            bits = table.reshape(-1, self.digit, 1, padded(k))
            table = zero_table(self.n_lines, k)
            values = table.reshape(len(bits), -1, padded(k))
            for bit in range(self.digit):
                np.add(values[:, : 1 << bit], bits[:, bit], out=values[:, 1 << bit : 2 << bit])
        return costs._replace(table=table)

    def squared_distances(self, centres: np.ndarray) -> Costs:
        n_bits, k = self.bits.n_bits, centres.shape[1]
        shares, weights = centres[:n_bits], self.weights[:n_bits]
        reach = max(shares.max(initial=1), 1 - shares.min(initial=0))
        costs = self.costs(shares, shares, weights.sum() * reach**2, weights)
        points = zero_table(len(centres) - n_bits, k)
        points[:, :k] = centres[n_bits:]
        return costs._replace(points=points, scales=self.weights[n_bits:].copy())

    def nearest(self, costs: Costs) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cheapest centre, the first if several tie, and its cost."""
        labels, least = np.empty(len(self.bits), np.int64), np.empty(len(self.bits))
        list(self.map(lambda block, part: lookup.assign(block, costs, labels[part], least[part])))
        return labels, least

    def to_own_centres(self, centres: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each row's squared distance to the centre of its cluster."""
        costs, out = self.squared_distances(centres), np.empty(len(labels))
        list(self.map(lambda block, part: lookup.own_costs(block, costs, labels[part], out[part])))
        return out

    def no_counts(self, n_centres: int) -> np.ndarray:
        """A line per item, and then one for the clusters' sizes."""
        return zero_table(self.n_lines + 1, n_centres)

    def recount(self, old: np.ndarray, new: np.ndarray, counts: np.ndarray) -> int:
        """Bring `old` and its `counts` up to date. Returns how many rows moved."""
        blocks = map(self.block, self.parts) if self._blocks else self.map(lambda block, _: block)
        return sum(
            lookup.recount(block, old[part], new[part], counts)
            for block, part in zip(blocks, self.parts)
        )

    def sums(
        self, counts: np.ndarray, k: int, labels: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Per line and centre, the sum of the answers and their number."""
        n_bits, sizes, counts = self.bits.n_bits, counts[-1, :k], counts[:-1, :k]
        if self.digit > 1:
            values = counts.reshape(-1, 1 << self.digit, k)
            counts = np.empty((self.width, k))
            for bit in reversed(range(self.digit)):
                counts[bit :: self.digit] = values[:, 1 << bit :].sum(axis=1)
                values = values[:, : 1 << bit] + values[:, 1 << bit :]
        answers = np.broadcast_to(sizes, (n_bits, k))
        if self.bits.masked:
            answers = answers - counts[self.flags_at : self.flags_at + n_bits]
        if not self.numbers.shape[1]:
            return counts[:n_bits], answers
        numeric = lookup.sum_numbers(self.numbers, self.row_weights, labels, k)
        return np.vstack([counts[:n_bits], numeric[0]]), np.vstack([answers, numeric[1]])

    def count(self, labels: np.ndarray, k: int) -> np.ndarray:
        counts = self.no_counts(k)
        self.recount(np.full(len(labels), -1), labels, counts)
        return counts

    def means(self, counts: np.ndarray, k: int, labels: np.ndarray | None = None) -> np.ndarray:
        """The centres. Where a cluster never answers a column, it takes the mean of all rows."""
        sums, answers = self.sums(counts, k, labels)
        if not self.bits.masked and self.bits.numbers is None and counts[-1, :k].all():
            return sums / answers
        unknown = answers <= 1e-13 * counts[-1, :k]  # Shares of rows do not cancel exactly.
        overall = sums.sum(axis=1) / np.maximum(answers.sum(axis=1), 1e-300)
        return np.where(unknown, overall[:, None], sums / np.where(unknown, 1, answers))

    def means_of(self, labels: np.ndarray, k: int) -> np.ndarray:
        return self.means(self.count(labels, k), k, labels)

    def points(self, chosen: np.ndarray, typical: np.ndarray) -> np.ndarray:
        """Some rows as centres, with `typical` values where theirs are missing."""
        values = self.bits[chosen].to_numpy().T.astype(np.float64, order="C")
        return np.where(np.isnan(values), typical, values)
