"""Putting one input's columns in the order of another's, by name."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastbin.bits.matrix import BitMatrix
from fastbin.errors import FastbinError
from fastbin.spelling import some


def is_plain(bits: BitMatrix) -> bool:
    """Whether every column is an asymmetric one of weight 1."""
    return not bits.groups or all(g.kind == "asymmetric" and g.weight == 1 for g in bits.groups)


def align(x: BitMatrix, y: BitMatrix) -> BitMatrix:
    """x with y's columns, in y's order, followed by any items that only x knows."""
    if x.fingerprint and y.fingerprint and x.fingerprint.split() != y.fingerprint.split():
        raise FastbinError(
            f"the fingerprints are of different types, {x.fingerprint!r} and {y.fingerprint!r}; "
            "make both with the same settings"
        )
    if x.groups != y.groups and not (is_plain(x) and is_plain(y)):
        return _align_groups(x, y)
    if x.columns is None or y.columns is None:
        if x.itemized or y.itemized:
            raise FastbinError(
                "one input has named items and the other has unnamed columns; "
                "name them with pack(X, columns=...)"
            )
        if x.shape[1] != y.shape[1]:
            raise FastbinError(f"the inputs differ in width: {x.shape[1]} and {y.shape[1]} columns")
        return x
    if x.columns is y.columns or x.columns == y.columns:
        return x
    for names, side in ((x.columns, x), (y.columns, y)):
        if len(side.positions) < len(names):
            twice = some(name for name, count in Counter(names).items() if count > 1)
            raise FastbinError(f"cannot match columns by name, as {twice} repeat; rename them")
    own = [name for name in x.columns if name not in y.positions]
    if not (x.itemized or y.itemized) and (own or x.shape[1] != y.shape[1]):
        raise _differ(x.columns, y.columns)
    extra = {name: at for at, name in enumerate(own, y.shape[1])}
    places = np.array([y.positions.get(name, extra.get(name)) for name in x.columns], np.int64)
    columns = (*y.columns, *own) if own else y.columns
    if x.numbers is not None:
        return replace(x, numbers=x.numbers[:, np.argsort(places)], columns=columns)
    return _moved(x, places, len(columns), columns=columns, itemized=x.itemized)


def _differ(left: Iterable[Any], right: Iterable[Any]) -> FastbinError:
    left, right = dict.fromkeys(left), dict.fromkeys(right)
    sides = (("first", left, right), ("second", right, left))
    only = [(side, some(name for name in own if name not in other)) for side, own, other in sides]
    listed = "; ".join(f"only the {side} has {names}" for side, names in only if names)
    return FastbinError(
        f"the inputs have different columns ({len(left)} and {len(right)}): {listed}"
    )


def _moved(x: BitMatrix, places: np.ndarray, n_bits: int, **fields: Any) -> BitMatrix:
    row, column, missing = x.cells()
    shape = (len(x), n_bits)
    return BitMatrix.from_cells(
        row, places[column], shape, missing, ids=x.ids, labels=x.labels, **fields
    )


def _align_groups(x: BitMatrix, y: BitMatrix) -> BitMatrix:
    remedy = "fit one Encoder, and transform both inputs with it"
    if x.groups is None or y.groups is None:
        raise FastbinError(f"only one input is an encoded table; {remedy}")
    theirs = {group.name: group for group in y.groups}
    if set(theirs) != {group.name for group in x.groups}:
        raise _differ((group.name for group in x.groups), theirs)
    places = np.empty(x.n_bits, np.int64)
    numbers = None if x.numbers is None else np.empty_like(x.numbers)
    for group in x.groups:
        other = theirs[group.name]
        if group._replace(start=other.start, stop=other.stop) != other:
            raise FastbinError(f"column {group.name!r} is encoded in two ways; {remedy}")
        if group.kind != "numeric":
            places[group.start : group.stop] = range(other.start, other.stop)
        elif numbers is not None and x.numbers is not None:
            numbers[:, other.start] = x.numbers[:, group.start]
    return _moved(x, places, y.n_bits, columns=y.columns, groups=y.groups, numbers=numbers)
