"""Baskets of items as a `BitMatrix`."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.bits.packing import index_labels, is_frame, is_sparse
from fastbin.errors import FastbinError

_LOOKS_LIKE_BITS = "a bit vector is not a set of items; use fastbin.pack for rows of 0 and 1"


def pack_sets(baskets: Iterable[Iterable[Hashable]], ids: Any = None) -> BitMatrix:
    if isinstance(baskets, BitMatrix) or is_frame(baskets) or is_sparse(baskets):
        raise TypeError(_LOOKS_LIKE_BITS)
    if isinstance(baskets, Mapping):
        ids, baskets = list(baskets) if ids is None else ids, baskets.values()
    ids = index_labels(baskets) if ids is None else ids
    codes: dict[Hashable, int] = defaultdict(count().__next__)
    coded, ends = array("i"), array("q", [0])
    for basket in baskets:
        if isinstance(basket, np.ndarray):
            basket = basket.tolist()
        elif hasattr(basket, "GetOnBits"):
            raise TypeError(_LOOKS_LIKE_BITS)
        elif isinstance(basket, Mapping) and not all(basket.values()):
            basket = [item for item, amount in basket.items() if amount]
        elif isinstance(basket, str | bytes) or not hasattr(basket, "__iter__"):
            raise TypeError(f"row {len(ends) - 1} is {basket!r}; give each row as a list of items")
        coded.extend(map(codes.__getitem__, basket))
        ends.append(len(coded))
    sizes = np.diff(ends)
    is_table = isinstance(baskets, np.ndarray) and baskets.ndim == 2
    repeats = len(sizes) and sizes.min() == sizes.max() > len(codes)
    if codes and set(codes) <= {0, 1} and (is_table or repeats):
        raise FastbinError(_LOOKS_LIKE_BITS)
    row = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    return from_item_codes(row, np.frombuffer(coded, np.int32), list(codes), len(sizes), ids)


def from_item_codes(
    row: np.ndarray, code: np.ndarray, items: Sequence[Any], n_rows: int, ids: Any = None
) -> BitMatrix:
    """Row `row[k]` holds `items[code[k]]`. Columns are sorted, whatever order the items came in."""
    if set(map(type, items)) == {str}:
        ranks = items
    else:
        items = [item.item() if isinstance(item, np.generic) else item for item in items]
        for at, item in enumerate(items):
            if item is None or type(item).__name__ == "NAType" or item != item:
                first = row[code == at][0]
                raise FastbinError(f"row {first} holds {item!r}; drop missing items first")
        ranks = list(map(_rank, items))
    order = sorted(range(len(items)), key=ranks.__getitem__)
    column = np.argsort(order).astype(np.int32)[code]
    names = tuple(items[at] for at in order)
    return BitMatrix.from_cells(
        row, column, (n_rows, len(items)), ids=ids, columns=names, itemized=True
    )


def _rank(item: Any) -> tuple[int, Any]:
    """Numbers, then text, then anything else by its repr."""
    if isinstance(item, str):
        return 1, item
    return (0, item) if isinstance(item, int | Real) else (2, repr(item))
