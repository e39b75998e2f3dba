"""The right side of a search: rows sorted by their ones, and panels where they will be reused."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fastbin.bits import rows as storage
from fastbin.engine import threads
from fastbin.engine.plan import Plan, even_ranges
from fastbin.kernels.bounds import EARLIEST, HIGHEST, LOWEST
from fastbin.kernels.covers import fold_rows, sign_rows
from fastbin.kernels.lanes import LANES
from fastbin.kernels.lists import TIERS
from fastbin.kernels.panels import FIRST_LINE, NO_PANELS, build_panels, empty_panels, line_count
from fastbin.kernels.scan import Shelf
from fastbin.kernels.terms import Block

_COVERS_FROM = 64  # Panels.


def memory_key(plan: Plan, what: str) -> str:
    """The name under which a plan remembers its shelf's "order", "panels", "covers" or "tiers"."""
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
    panels = empty_panels(right, count)

    def build(part: range) -> None:
        rows = order[part.start * LANES : part.stop * LANES]
        build_panels(right, rows, panels[part.start : part.stop])

    _each(build, even_ranges(count, (1 << 17) / line_count(right)), n_jobs)
    return panels


def _fold(plan: Plan) -> int:
    """Panels per cover; 0 for few panels, or rows so dense that covers would be all ones."""
    words = plan.layout.right.words
    count = -(-len(words) // LANES)
    if count < _COVERS_FROM or not words.size or np.bitwise_count(words[::count]).mean() > 64 / 16:
        return 0
    return 16 if count >= 12 * _COVERS_FROM else 8


def _covers(plan: Plan, order: np.ndarray, fold: int, n_jobs: int | None) -> np.ndarray:
    right = plan.layout.right
    covers, lanes = (
        empty_panels(right, -(-len(order) // (fold * LANES))),
        storage.frozen(np.arange(LANES)),
    )

    def build(part: range) -> None:
        folded = np.empty((LANES, right.words.shape[1]), np.uint64)
        for at in part:
            fold_rows(right.words, order[at * fold * LANES : (at + 1) * fold * LANES], fold, folded)
            build_panels(storage.as_words(folded), lanes, covers[at : at + 1])

    _each(build, even_ranges(len(covers), 8), n_jobs)
    return covers


def _alike_together(plan: Plan, n_jobs: int | None) -> np.ndarray:
    """The rows, ordered by their values in the 32 columns that split them most evenly."""
    words = plan.layout.right.words
    columns, shares = _column_shares(plan)
    chosen = columns[np.argsort(np.abs(shares - 0.5), kind="stable")[:32]]
    signatures = np.empty(len(words), np.uint32)

    def sign(part: range) -> None:
        sign_rows(words[part.start : part.stop], chosen, signatures[part.start : part.stop])

    _each(sign, even_ranges(len(words), 1 << 16), n_jobs)
    order = sort_order(signatures & 0xFFFF)
    return order[sort_order(signatures[order] >> 16)]


def loose_shelf(plan: Plan) -> Shelf:
    """The right rows as they come, for a search so short that sorting would not pay."""
    nothing = Block(storage.frozen(np.empty(0, np.int64)), np.empty((0, 0), plan.dtype))
    return Shelf(nothing, np.empty((0, 0), int), NO_PANELS, NO_PANELS, 0)


def shelve(plan: Plan, keep_panels: bool, n_jobs: int | None) -> Shelf:
    """The right rows in order, with their panels if `keep_panels` or if the plan has them."""
    can_keep = plan.has_panels and not storage.is_listed(plan.layout.right)
    keep_panels = can_keep and (keep_panels or memory_key(plan, "panels") in plan.memory)

    def kept(what: str, make: Callable[[], np.ndarray]) -> np.ndarray:
        return storage.frozen(plan.remember(memory_key(plan, what), make))

    def arrange() -> Shelf:
        margins, fold = _right_margins(plan, n_jobs), _fold(plan) if keep_panels else 0

        def by_ones() -> np.ndarray:
            if not fold:
                return sort_order(margins[0])
            alike = _alike_together(plan, n_jobs)
            return alike[sort_order(margins[0][alike])]

        order = kept("order", by_ones)
        ordered = margins.take(order, axis=1)
        starts, span = np.arange(0, len(order), LANES), max(fold, 1)
        summaries = np.empty((len(starts), 3), np.int64)
        for column, pick in ((LOWEST, np.minimum), (HIGHEST, np.maximum)):
            summaries[:, column] = pick.reduceat(ordered[0], starts[::span]).repeat(span)[
                : len(starts)
            ]
        summaries[:, EARLIEST] = np.minimum.reduceat(order, starts)
        panels = kept("panels", lambda: _panels(plan, order, n_jobs)) if keep_panels else NO_PANELS
        covers = kept("covers", lambda: _covers(plan, order, fold, n_jobs)) if fold else NO_PANELS
        return Shelf(Block(order, ordered), summaries, panels, covers, fold)

    key = ("shelf", keep_panels, plan.numeric, plan.layout.unit, plan.dtype)
    return plan.remember(key, arrange)


def _column_shares(plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Right columns, and the share of a sample of rows that has each. Any left out have none."""

    def count() -> tuple[np.ndarray, np.ndarray]:
        right = plan.layout.right
        per_row = max(1, len(right.items) / max(len(right.words), 1) + right.words.shape[1])
        wanted = min(len(right.words) // 16 + 256, (1 << 18) / per_row, 1 << 14)
        sample = storage.take(right, slice(None, None, int(len(right.words) / wanted) + 1))
        if storage.is_listed(sample):
            columns, counts = np.unique(sample.items, return_counts=True)
        else:
            columns = np.arange(64 * sample.words.shape[1])
            counts = storage.unpack_flags(sample.words, len(columns)).sum(axis=0, dtype=np.uint16)
        return columns, np.maximum(counts, 0.1) / max(len(sample.words), 1)

    return plan.remember(memory_key(plan, "shares"), count)


def column_tiers(plan: Plan) -> np.ndarray:
    """For each line of a panel, a rank that grows with how often its column is set."""

    def rank() -> np.ndarray:
        columns, shares = _column_shares(plan)
        tiers = np.zeros(FIRST_LINE + 64 * plan.layout.right_width, np.uint8)
        tiers[FIRST_LINE + columns] = np.clip(TIERS - 1 + 3 * np.log2(shares), 0, TIERS - 1)
        return tiers

    return plan.remember(memory_key(plan, "tiers"), rank)
