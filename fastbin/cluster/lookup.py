"""Kernels for models in which a row's cost is a sum over its set bits.

Squared distance to a mean, mismatches with a mode and minus a log-likelihood all have the form

    cost[row, centre] = base[centre] + sum(table[bit, centre] for bit in the row's set bits)

where a missing flag is one more bit. So the work follows the set bits, not the width, and one
vector instruction serves four centres. Dense rows are listed by digits of 4 or 8 bits, and the
table then has a line for each value of each digit.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastbin.kernels.jit import inline, kernel
from fastbin.kernels.scalars import I64, lowest_bit

LANES = 4  # Tables have a multiple of this many columns.


class Block(NamedTuple):
    """Some rows: row i has the table lines `items[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray
    items: np.ndarray
    numbers: np.ndarray
    weights: np.ndarray


class Costs(NamedTuple):
    """A column per centre. Columns that only pad the table have an infinite `base`."""

    table: np.ndarray
    base: np.ndarray
    points: np.ndarray
    """The centres' numeric columns, which add `scales * (x - point) ** 2`."""
    scales: np.ndarray


def _mover(lanes: int, gather: bool) -> Any:
    """Add `lanes` columns of the listed table lines to a vector, or the vector to the lines.

    The vector stays in registers throughout, which Numba's own loops do not achieve.
    """

    @intrinsic
    def move(_: Any, table: Any, items: Any, span: Any, vector: Any, lane: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            lines, listed, values = (
                context.make_array(signature.args[at])(context, builder, args[at])
                for at in (0, 1, 3)
            )
            kind = ir.VectorType(ir.DoubleType(), lanes).as_pointer()
            width = builder.extract_value(lines.shape, 1)
            first_line = builder.gep(lines.data, [args[4]])
            home = builder.bitcast(builder.gep(values.data, [args[4]]), kind)
            held = cgutils.alloca_once_value(builder, builder.load(home, align=8))
            start, stop = cgutils.unpack_tuple(builder, args[2])
            with cgutils.for_range(builder, stop, start=start) as loop:
                item = builder.zext(builder.load(builder.gep(listed.data, [loop.index])), I64)
                line = builder.bitcast(builder.gep(first_line, [builder.mul(item, width)]), kind)
                total = builder.fadd(builder.load(held), builder.load(line, align=8))
                builder.store(total, held if gather else line, align=8)
            if gather:
                builder.store(builder.load(held), home, align=8)

        return types.none(table, items, span, vector, types.int64), emit

    return move


def _sweeper(gather: bool) -> Any:
    by_32, by_16, by_8, by_4 = (_mover(lanes, gather) for lanes in (32, 16, 8, 4))

    def sweep(table: np.ndarray, block: Block, row: int, vector: np.ndarray) -> None:
        span, width = (block.starts[row], block.starts[row + 1]), len(vector)
        for lane in range(0, width - 31, 32):
            by_32(table, block.items, span, vector, lane)
        if width & 16:
            by_16(table, block.items, span, vector, width & -32)
        if width & 8:
            by_8(table, block.items, span, vector, width & -16)
        if width & 4:
            by_4(table, block.items, span, vector, width & -8)

    return inline(sweep)


gather, scatter = _sweeper(True), _sweeper(False)


@inline
def row_costs(block: Block, row: int, costs: Costs, out: np.ndarray) -> None:
    for centre in range(len(out)):
        out[centre] = costs.base[centre]
    gather(costs.table, block, row, out)
    for column in range(len(costs.scales)):
        value, scale = block.numbers[row, column], costs.scales[column]
        if value == value:
            for centre in range(len(out)):
                step = value - costs.points[column, centre]
                out[centre] += scale * step * step


@inline
def cheapest(values: np.ndarray) -> int:
    """The first position of the least value."""
    best, least = 0, values[0]
    for at in range(1, len(values)):
        lower = values[at] < least
        best = at if lower else best
        least = min(least, values[at])
    return best


@kernel
def list_digits(words: np.ndarray, digit: int, starts: np.ndarray, items: np.ndarray) -> None:
    """List each non-zero digit as `position * 2 ** digit + value`, or each bit as its column."""
    count, top = 0, np.uint64((1 << digit) - 1)
    for row in range(len(words)):
        for at in range(words.shape[1]):
            word, position = words[row, at], at * (64 // digit)
            if digit == 1:
                while word:
                    items[count] = position + lowest_bit(word)
                    word &= word - np.uint64(1)
                    count += 1
            while word:
                value = np.int64(word & top)
                items[count] = (position << digit) + value
                count += value != 0
                word >>= np.uint64(digit)
                position += 1
        starts[row + 1] = count


@kernel
def tabulate(
    if_0: np.ndarray, if_1: np.ndarray, weights: np.ndarray, shift: float, flags_at: int, out: Costs
) -> None:
    """Fill `out` with each bit's cost when 0 and when 1, rounded by adding and removing `shift`.

    Given `weights`, both arrays hold the centres, and the costs are weighted squares.
    """
    for bit in range(len(if_0)):
        weight = weights[bit] if len(weights) else 1.0
        for centre in range(if_0.shape[1]):
            zero, one = if_0[bit, centre], if_1[bit, centre]
            if len(weights):
                zero, one = weight * zero * zero, weight * (1 - one) * (1 - one)
            zero, one = (zero + shift) - shift, (one + shift) - shift
            out.table[bit, centre] = one - zero
            out.base[centre] += zero
            if flags_at:
                out.table[flags_at + bit, centre] = -zero


@kernel
def assign(block: Block, costs: Costs, labels: np.ndarray, least: np.ndarray) -> None:
    out = np.empty(len(costs.base))
    for row in range(len(labels)):
        row_costs(block, row, costs, out)
        best = cheapest(out)
        labels[row], least[row] = best, out[best]


@kernel
def reassign(
    block: Block,
    costs: Costs,
    drift: np.ndarray,
    doubt: float,
    labels: np.ndarray,
    lead: np.ndarray,
) -> None:
    """Assign only the rows whose nearest centre may have changed (after Hamerly 2010).

    `lead` is at most how much nearer a row's centre is than any other, and `drift`, per centre, at
    least how much of that the last update can have taken. `doubt` bounds the rounding of a cost.
    """
    out = np.empty(len(costs.base))
    for row in range(len(labels)):
        lead[row] -= drift[labels[row]]
        if lead[row] > 0:
            continue
        row_costs(block, row, costs, out)
        best, least, second = 0, out[0], np.inf
        for centre in range(1, len(out)):
            second = min(second, max(least, out[centre]))
            best = centre if out[centre] < least else best
            least = min(least, out[centre])
        labels[row] = best
        lead[row] = np.sqrt(max(second - doubt, 0.0)) * (1 - 1e-9) - np.sqrt(least + doubt)


@kernel
def fill(block: Block, costs: Costs, matrix: np.ndarray) -> None:
    out = np.empty(len(costs.base))
    for row in range(len(matrix)):
        row_costs(block, row, costs, out)
        for centre in range(matrix.shape[1]):
            matrix[row, centre] = out[centre]


@kernel
def try_seeds(block: Block, costs: Costs, least: np.ndarray, tried: np.ndarray) -> np.ndarray:
    """Each row's cost were a candidate added to the seeds, and each candidate's total."""
    totals, out = np.zeros(len(costs.base)), np.empty(len(costs.base))
    for row in range(len(least)):
        row_costs(block, row, costs, out)
        for centre in range(len(out)):
            tried[row, centre] = cost = min(out[centre], least[row])
            totals[centre] += block.weights[row] * cost
    return totals


@kernel
def own_costs(block: Block, costs: Costs, labels: np.ndarray, out: np.ndarray) -> None:
    """Each row's cost at its own centre only."""
    for row, centre in enumerate(labels):
        total = costs.base[centre]
        for at in range(block.starts[row], block.starts[row + 1]):
            total += costs.table[block.items[at], centre]
        for column, scale in enumerate(costs.scales):
            step = block.numbers[row, column] - costs.points[column, centre]
            total += scale * step * step if step == step else 0.0
        out[row] = total


@inline
def move_row(block: Block, row: int, counts: np.ndarray, old: int, new: int) -> None:
    """Move a row between two columns of `counts`, whose last line holds the clusters' sizes.

    An `old` of -1 is no cluster yet.
    """
    gain, loss = block.weights[row], block.weights[row] if old >= 0 else 0.0
    source, target = np.uint64(old if old >= 0 else new ^ 1), np.uint64(new)
    for item in block.items[block.starts[row] : block.starts[row + 1]]:
        counts[np.uint32(item), source] -= loss
        counts[np.uint32(item), target] += gain
    counts[-1, source] -= loss
    counts[-1, target] += gain


@kernel
def recount(block: Block, old: np.ndarray, new: np.ndarray, counts: np.ndarray) -> int:
    """Move the rows whose label changed. Returns their number."""
    moved = 0
    for row in range(len(new)):
        if old[row] != new[row]:
            move_row(block, row, counts, old[row], new[row])
            old[row] = new[row]
            moved += 1
    return moved


@inline
def to_shares(out: np.ndarray) -> float:
    """Turn minus log joint probabilities into posteriors. Returns the log of their sum."""
    least, total = out[cheapest(out)], 0.0
    for centre in range(len(out)):
        gap = least - out[centre]
        out[centre] = np.exp(gap) if gap > -700 else 0.0
        total += out[centre]
    scale = 1 / total
    for centre in range(len(out)):
        out[centre] *= scale
    return np.log(total) - least


@kernel
def expect(block: Block, costs: Costs, counts: np.ndarray) -> float:
    """Share the rows out among the components. Returns their log-likelihood."""
    out, likelihood = np.empty(len(costs.base)), 0.0
    for row, weight in enumerate(block.weights):
        row_costs(block, row, costs, out)
        likelihood += weight * to_shares(out)
        for centre in range(len(out)):
            out[centre] *= weight
            counts[-1, centre] += out[centre]
        scatter(counts, block, row, out)
    return likelihood


@kernel
def posteriors(block: Block, costs: Costs, shares: np.ndarray, likelihoods: np.ndarray) -> None:
    out = np.empty(len(costs.base))
    for row in range(len(likelihoods)):
        row_costs(block, row, costs, out)
        likelihoods[row] = to_shares(out)
        for centre in range(shares.shape[1]):
            shares[row, centre] = out[centre]


@kernel
def sum_numbers(
    numbers: np.ndarray, weights: np.ndarray, labels: np.ndarray, n_centres: int
) -> np.ndarray:
    """Per column and centre, the sum of the answers and their weight, in the order of the rows."""
    sums = np.zeros((n_centres, numbers.shape[1], 2))
    for row, centre in enumerate(labels):
        for column, value in enumerate(numbers[row]):
            if value == value:
                sums[centre, column, 0] += weights[row] * value
                sums[centre, column, 1] += weights[row]
    return sums.T
