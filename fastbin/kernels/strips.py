"""Scoring a strip, and the drivers that write strips into a matrix or into heaps.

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
from fastbin.kernels.by_rows import count_by_rows, number_rows, take_panel, tally_left
from fastbin.kernels.jit import driver, inline, prompt_driver, routine
from fastbin.kernels.lanes import LANES, WORDS, fence, load, stream
from fastbin.kernels.lists import Lists
from fastbin.kernels.panels import build_panel
from fastbin.kernels.scalars import address, at, call, cast, copy, keep_small, prefetch
from fastbin.kernels.scratch import divide
from fastbin.kernels.terms import Block, Pairing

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
    keeper: int = 0
    """If not 0, each row is a heap, of keys and then of indices, which this function fills."""
    skips: int = 0
    """If not 0, the address of a right row for each left row, which its heap never takes."""
    grouped: int = 0
    """If 1, left rows are one word each and equal ones come together, so a strip is scored once."""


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
    if not (direct or target.keeper):
        # A strip's first and last lines are shared, so they must be read.
        ahead = out + 2 * target.row_step - target.condensed * (2 * i + 3) * target.step
        prefetch(ahead)
        prefetch(ahead + (size - start) * target.step - 1)
    score(target.scorer, pairing, x, r, y, j, scratch, (start, size), values)
    if target.keeper:
        own = cast(target.skips, np.int64)[i] if target.skips else -1
        heap = out, out + target.layer_step, target.row_step >> 3
        call(target.keeper, (*heap, values, address(at(y.rows, j)), size, own))
    elif not direct:
        _deliver(target, values, out, size - start)


@inline
def _repeat_strip(target: Any, x: Any, r: int, j: int, size: int, scratch: Any) -> None:
    """Write the values that were streamed last to row r as well."""
    left, first = at(x.rows, 0), target.origin + j * target.step
    ahead = first + left[min(r + 4, x.rows.shape[0] - 1)] * target.row_step
    prefetch(ahead)
    prefetch(ahead + size * target.step - 1)
    _deliver(target, address(scratch.values), first + left[r] * target.row_step, size)


@prompt_driver
def fill_by_rows(
    target: Target,
    pairing: Pairing,
    rows: tuple[int, int],
    columns: tuple[int, int],
    room: np.ndarray,
) -> None:
    """Write a (start, stop) of left rows against one of right rows."""
    keep_small()
    scratch = divide(room, pairing)
    x, y, chosen = scratch.x, scratch.y, at(scratch.y.rows, 0)
    for top in range(rows[0], rows[1], LANES):
        n_rows = min(LANES, rows[1] - top)
        number_rows(top, n_rows, at(x.rows, 0))
        tally_left(pairing, n_rows, x)
        for j in range(max(columns[0], target.condensed * top), columns[1], LANES):
            size = min(LANES, columns[1] - j)
            turned = take_panel(pairing, j, size, n_rows, scratch)
            gather_numbers(pairing.right_numbers, chosen, size, scratch.numbers)
            for r in range(min(n_rows, j + size - 1 - top) if target.condensed else n_rows):
                count_by_rows(pairing, top + r, chosen, size, turned, scratch)
                _write_strip(target, pairing, x, r, y, np.int64(0), size, scratch)
    fence()


@prompt_driver
def fill_by_columns(
    target: Target,
    pairing: Pairing,
    x: Block,
    columns: tuple[int, int],
    lists: Lists,
    panels: np.ndarray,
    room: np.ndarray,
) -> None:
    """The same for x's listed rows. If there are no panels, each is built in turn."""
    keep_small()
    scratch = divide(room, pairing)
    panel, n_lines = at(lists.panel, 0), lists.panel.shape[0] // WORDS
    y, chosen = scratch.y, at(scratch.y.rows, 0)
    left, words = at(x.rows, 0), at(pairing.left.words, 0)
    for j in range(columns[0], columns[1], LANES):
        size = min(LANES, columns[1] - j)
        take_panel(pairing, j, size, np.int64(1), scratch)
        if panels.shape[0]:
            panel = at(panels, (j - columns[0]) // LANES)
        else:
            build_panel(pairing.right, chosen, size, at(lists.slots, 0), panel, n_lines)
        forget_panel(lists)
        gather_numbers(pairing.right_numbers, chosen, size, scratch.numbers)
        for r in range(x.rows.shape[0]):
            if target.condensed and left[r] >= chosen[size - 1]:
                break
            if target.grouped and r and words[left[r]] == words[left[r - 1]]:
                _repeat_strip(target, x, r, j, size, scratch)
            else:
                count_by_columns(pairing.terms, lists, r, panel, scratch.sums)
                _write_strip(target, pairing, x, r, y, np.int64(0), size, scratch)
    fence()


@driver
def fill_from_sums(
    target: Target, pairing: Pairing, x: Block, y: Block, sums: np.ndarray, room: np.ndarray
) -> None:
    """The same, where `sums[r, t]` already holds row r's first channels against panel t."""
    keep_small()
    scratch = divide(room, pairing)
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
