"""Column groups: which bits stand for which column of an encoded table."""

from typing import Any, Literal, NamedTuple

Kind = Literal["asymmetric", "symmetric", "nominal", "ordinal", "numeric"]


class Group(NamedTuple):
    """One column of a table, held in bit columns `start` to `stop`.

    asymmetric, symmetric
        One bit, set for `levels[1]`.
    nominal
        A bit per level, exactly one of them set.
    ordinal
        A bit per step between levels: rank r has its first r bits set. `span` is the range of
        ranks seen in fitting, and a step counts 1 / span.
    numeric
        No bits: `start` is its column in `BitMatrix.numbers`, and `span` its range in fitting.

    Every group but a numeric one has at least one bit. A missing value marks all the group's bits
    as missing. A span of 0 counts as 1. `name` and `levels` hold JSON scalars.
    """

    name: Any
    kind: Kind
    start: int
    stop: int
    levels: tuple[Any, ...] = ()
    weight: float = 1.0
    span: float = 1.0
