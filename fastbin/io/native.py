"""A `BitMatrix` to and from a `.fastbin` file."""

from os import PathLike
from typing import Any

import numpy as np

from fastbin.bits.groups import Group
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.rows import Rows, frozen
from fastbin.io import container

_FACTS = ("n_bits", "masked", "columns", "itemized", "fingerprint", "groups", "encoding")
_PER_ROW = ("ids", "labels", "numbers")


def to_members(bits: BitMatrix) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays = {**bits.rows._asdict(), **{name: getattr(bits, name) for name in _PER_ROW}}
    facts = {name: getattr(bits, name) for name in _FACTS}
    return facts, {name: array for name, array in arrays.items() if array is not None}


def from_members(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> BitMatrix:
    fields = {name: container.as_hashable(facts[name]) for name in _FACTS}
    if fields["groups"] is not None:
        fields["groups"] = tuple(Group(*group) for group in fields["groups"])
    fields |= {name: arrays.get(name) for name in _PER_ROW}
    return BitMatrix(Rows(*(frozen(arrays[name]) for name in Rows._fields)), **fields)


def write(bits: BitMatrix, path: str | PathLike[str]) -> None:
    container.write(path, *to_members(bits))


def read(path: str | PathLike[str]) -> BitMatrix:
    return from_members(*container.read(path))
