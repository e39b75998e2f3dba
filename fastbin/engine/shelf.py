"""The right side of a search: rows sorted by their ones, and panels where they will be reused."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastbin.bits import rows as storage
from fastbin.engine import threads
from fastbin.engine.plan import Plan, even_ranges
from fastbin.kernels.lanes import LANES, WORDS
from fastbin.kernels.lists import TIERS
from fastbin.kernels.panels import FIRST_LINE, build_panels, line_count
from fastbin.kernels.scan import Shelf
from fastbin.kernels.terms import Block, empty_lines

_NO_PANELS = storage.frozen(np.empty((0, 0), np.uint64))
_NO_SLOTS = np.empty(0, np.uint32)


def memory_key(plan: Plan, what: str) -> str:
    """The name under which a plan remembers its shelf's "order", "panels" or "tiers"."""
    return f"{what}-{'numbers' if plan.numeric else 'bits'}"


def sort_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort. NumPy sorts 16-bit keys by radix, several times faster."""
    small = keys.dtype.itemsize < 8 and len(keys) > 256 and keys.max() < 1 << 16
    return np.argsort(keys.astype(np.uint16) if small else keys, kind="stable")


def _each(function: Any, parts: list[range], n_jobs: int | None) -> Iterable[Any]:
    return list(threads.run(function, parts, n_jobs=n_jobs))


def _right_margins(plan: Plan, n_jobs: int | None) -> np.ndarray:
    def margins(part: range) -> np.ndarray:
        return plan.right_block(np.arange(part.start, part.stop)).margins

    parts = even_ranges(plan.shape[1], max(1024, (1 << 21) / (plan.layout.right_width + 8)))
    return np.hstack([*_each(margins, parts or [range(0)], n_jobs)])


def _panels(plan: Plan, order: np.ndarray, n_jobs: int | None) -> np.ndarray:
    right, count = plan.layout.right, -(-len(order) // LANES)
    panels = empty_lines(count * line_count(right)).reshape(count, line_count(right) * WORDS)
    panels[:, :WORDS] = 0  # Never read, but saved with an index.

    def build(part: range) -> None:
        rows = order[part.start * LANES : part.stop * LANES]
        build_panels(right, rows, _NO_SLOTS, panels[part.start : part.stop])

    _each(build, even_ranges(count, (1 << 17) / line_count(right)), n_jobs)
    return panels


def shelve(plan: Plan, keep_panels: bool, n_jobs: int | None, in_order: bool = False) -> Shelf:
    """`in_order` leaves the rows unsorted, for a search so short that sorting would not pay."""

    def arrange() -> tuple[Block, np.ndarray]:
        margins = _right_margins(plan, n_jobs)
        order = np.arange(plan.shape[1])
        if not in_order:
            order = plan.remember(memory_key(plan, "order"), lambda: sort_order(margins[0]))
            margins = margins.take(order, axis=1)
        starts = np.arange(0, len(order), LANES)
        extremes = ((np.minimum, margins[0]), (np.maximum, margins[0]), (np.minimum, order))
        summaries = [pick.reduceat(values, starts) for pick, values in extremes]
        return Block(storage.frozen(order), margins), np.array(summaries, np.int64).T.copy()

    key = ("shelf", in_order, plan.numeric, plan.layout.unit, plan.dtype)
    y, summaries = plan.remember(key, arrange)
    name = memory_key(plan, "panels")
    can_keep = plan.has_panels and not storage.is_listed(plan.layout.right) and not in_order
    if not can_keep or not (keep_panels or name in plan.memory):
        return Shelf(y, summaries, _NO_PANELS)
    panels = plan.remember(name, lambda: _panels(plan, y.rows, n_jobs))
    return Shelf(y, summaries, storage.frozen(panels))


def column_tiers(plan: Plan) -> np.ndarray:
    """For each line of a panel, a rank that grows with how often its column is set."""

    def rank() -> np.ndarray:
        right, width = plan.layout.right, plan.layout.right_width
        per_row = max(1, len(right.items) / max(len(right.words), 1) + right.words.shape[1])
        wanted = min(len(right.words) // 16 + 256, (1 << 18) / per_row, 1 << 14)
        sample = storage.take(right, slice(None, None, int(len(right.words) / wanted) + 1))
        if storage.is_listed(sample):
            columns, counts = np.unique(sample.items, return_counts=True)
        else:
            counts = storage.unpack_flags(sample.words, 64 * width).sum(axis=0, dtype=np.uint16)
            columns = np.arange(64 * width)
        tiers = np.zeros(FIRST_LINE + 64 * width, np.uint8)
        share = np.maximum(counts, 0.1) / max(len(sample.words), 1)
        tiers[FIRST_LINE + columns] = np.clip(TIERS - 1 + 3 * np.log2(share), 0, TIERS - 1)
        return tiers

    return plan.remember(memory_key(plan, "tiers"), rank)
