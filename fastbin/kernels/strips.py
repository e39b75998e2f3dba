"""Scoring a strip, and the drivers that write strips into a matrix or a list of pairs.

A scorer is a compiled function, known here only by its address. Its arguments are all int64:

    sums           address of `Scratch.sums`, at the first lane to score
    ones, known, spare
                   the left row's margins
    margins, step  address of the right rows' margins, and their row length in elements
    x, y           addresses of the left row's numbers and of `Scratch.numbers`
    constants      address of `Pairing.constants`
    out, size      where to write, and for how many lanes; further layers go `LANES` apart
"""

from typing import Any, NamedTuple

import numpy as np

from fastbin.kernels.by_columns import count_by_columns, forget_panel
from fastbin.kernels.by_rows import count_by_rows, take_panel
from fastbin.kernels.jit import driver, inline, routine
from fastbin.kernels.lanes import LANES, WORDS, fence, load, stream
from fastbin.kernels.lists import Lists
from fastbin.kernels.panels import build_panel
from fastbin.kernels.scalars import address, at, call, cast, copy, keep_small, prefetch
from fastbin.kernels.terms import Block, Pairing, Scratch

SCORER_ARGUMENTS = 11


class Target(NamedTuple):
    """Where pair (i, j) goes: `origin + i * row_step + j * step` bytes, in each layer."""

    scorer: int
    origin: int
    row_step: int
    step: int
    layer_step: int
    layers: int
    itemsize: int
    condensed: int
    """If 1, only i < j is written, and row i begins i (i + 1) / 2 steps earlier."""
    streamed: int
    """If 1, the matrix is too large for the cache, so its lines are written without reading."""


@inline
def gather_numbers(numbers: Any, chosen: Any, size: int, strip: Any) -> None:
    for column in range(numbers.shape[1]):
        for lane in range(size):
            at(strip, column)[lane] = at(numbers, chosen[lane])[column]


@inline
def score(
    scorer: int, pairing: Any, x: Any, r: int, y: Any, j: int, scratch: Any, lanes: Any, out: int
) -> None:
    """Score row r of x against y from its j-th row on, over a (start, stop) of lanes."""
    start, stop = lanes
    call(
        scorer,
        (
            address(at(at(scratch.sums, 0), start)),
            np.int64(at(x.margins, 0)[r]),
            np.int64(at(x.margins, 1)[r]),
            np.int64(at(x.margins, 2)[r]),
            address(at(at(y.margins, 0), j + start)),
            y.margins.shape[1],
            address(at(pairing.left_numbers, at(x.rows, 0)[r])),
            address(scratch.numbers) + 8 * start,
            address(pairing.constants),
            out,
            stop - start,
        ),
    )


@routine
def _deliver(target: Target, values: int, out: int, size: int) -> None:
    """Copy scored values to a matrix that is strided, layered or streamed."""
    keep_small()
    width = target.itemsize >> 2
    for layer in range(target.layers):
        source = cast(values + layer * LANES * target.itemsize, np.uint32)
        start = out + layer * target.layer_step
        if target.step != target.itemsize:
            for lane in range(size):
                cell = cast(start + lane * target.step, np.uint32)
                cell[0], cell[width - 1] = source[lane * width], source[lane * width + width - 1]
            continue
        if not target.streamed or size < 16:
            copy(cast(start, np.uint32), source, size * target.itemsize)
            continue
        cells, head = cast(start, np.uint32), (-start & 63) >> 2
        tail = head + ((size * width - head) & -16)
        copy(cells, source, 4 * head)
        for k in range(head, tail, 16):
            stream(cells, k, load(source, k))
        copy(at(cells, tail), at(source, tail), 4 * (size * width - tail))


@inline
def _write_strip(
    target: Any, pairing: Any, x: Any, r: int, y: Any, j: int, size: int, scratch: Any
) -> None:
    i, first = at(x.rows, 0)[r], at(y.rows, 0)[j]
    start = i + 1 - first if target.condensed and i >= first else 0
    column = first + start - target.condensed * (i * (i + 1) >> 1)
    out = target.origin + i * target.row_step + column * target.step
    direct = target.step == target.itemsize and target.layers == 1 and not target.streamed
    values = out if direct else address(scratch.values)
    if not direct:  # A strip's first and last lines are shared, so they must be read.
        ahead = out + 2 * target.row_step - target.condensed * (2 * i + 3) * target.step
        prefetch(ahead)
        prefetch(ahead + (size - start) * target.step - 1)
    score(target.scorer, pairing, x, r, y, j, scratch, (start, size), values)
    if not direct:
        _deliver(target, values, out, size - start)


@driver
def fill_by_rows(
    target: Target, pairing: Pairing, x: Block, columns: tuple[int, int], y: Block, scratch: Scratch
) -> None:
    """Write x's consecutive rows against a (start, stop) of right rows. y is room for a panel."""
    keep_small()
    for j in range(columns[0], columns[1], LANES):
        chosen, size = at(y.rows, 0), min(LANES, columns[1] - j)
        take_panel(pairing, j, size, y)
        gather_numbers(pairing.right_numbers, chosen, size, scratch.numbers)
        for r in range(x.rows.shape[0]):
            i = at(x.rows, 0)[r]
            if target.condensed and i >= chosen[size - 1]:
                break
            count_by_rows(pairing, i, chosen, size, scratch)
            _write_strip(target, pairing, x, r, y, np.int64(0), size, scratch)
    fence()


@driver
def fill_by_columns(
    target: Target,
    pairing: Pairing,
    x: Block,
    y: Block,
    scratch: Scratch,
    lists: Lists,
    panels: np.ndarray,
) -> None:
    """The same against all of y, from its panels or, if there are none, building each in turn."""
    keep_small()
    panel, n_lines = at(lists.panel, 0), lists.panel.shape[0] // WORDS
    for j in range(0, y.rows.shape[0], LANES):
        chosen, size = at(y.rows, j), min(LANES, y.rows.shape[0] - j)
        if panels.shape[0]:
            panel = at(panels, j // LANES)
        else:
            build_panel(pairing.right, chosen, size, at(lists.slots, 0), panel, n_lines)
        forget_panel(lists)
        gather_numbers(pairing.right_numbers, chosen, size, scratch.numbers)
        for r in range(x.rows.shape[0]):
            if target.condensed and at(x.rows, 0)[r] >= chosen[size - 1]:
                break
            count_by_columns(pairing.terms, lists, r, panel, scratch.sums)
            _write_strip(target, pairing, x, r, y, j, size, scratch)
    fence()


@driver
def fill_from_sums(
    target: Target, pairing: Pairing, x: Block, y: Block, scratch: Scratch, sums: np.ndarray
) -> None:
    """The same, where `sums[r, t]` already holds row r's first channels against panel t."""
    keep_small()
    n_rows, n_panels, n_channels, _ = sums.shape
    for t in range(n_panels):
        chosen, size = at(y.rows, t * LANES), min(LANES, y.rows.shape[0] - t * LANES)
        gather_numbers(pairing.right_numbers, chosen, size, scratch.numbers)
        for r in range(n_rows):
            if target.condensed and at(x.rows, 0)[r] >= chosen[size - 1]:
                break
            strip = at(sums, (r * n_panels + t) * n_channels * LANES)
            copy(at(scratch.sums, 0), strip, n_channels * LANES * sums.itemsize)
            _write_strip(target, pairing, x, r, y, t * LANES, size, scratch)
    fence()


@driver
def fill_pairs(
    scorer: int, pairing: Pairing, x: Block, y: Block, scratch: Scratch, out: np.ndarray
) -> None:
    """Write the value of `x.rows[k]` against `y.rows[k]` to `out[k]`."""
    keep_small()
    left, k = at(x.rows, 0), 0
    while k < out.shape[0]:
        size = 1
        while size < LANES and k + size < out.shape[0] and left[k + size] == left[k]:
            size += 1
        gather_numbers(pairing.right_numbers, at(y.rows, k), size, scratch.numbers)
        count_by_rows(pairing, left[k], at(y.rows, k), size, scratch)
        score(scorer, pairing, x, k, y, k, scratch, (np.int64(0), size), address(at(out, k)))
        k += size
