"""Tables for a person to read in a terminal."""

import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import click


def printable(text: str) -> str:
    """Control characters as escapes, so that a cell cannot move the cursor or break a line."""
    if text.isprintable():
        return text
    unsafe = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in unsafe else c for c in text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


def _shown(cell: Any, digits: int) -> str:
    if isinstance(cell, Real) and not isinstance(cell, Integral):
        return f"{cell:.{digits}f}"
    return "" if cell is None else printable(str(cell))


def format_table(
    names: Sequence[Any] | None, rows: Iterable[Sequence[Any]], digits: int = 3
) -> str:
    """Aligned columns under their `names`: numbers to the right, text to the left.

    >>> print(format_table(["id", "distance"], [("007", 1 / 3), ("Mary", 0.75)]))
    id    distance
    007      0.333
    Mary     0.750
    """
    rows = list(rows)
    lines = [[_shown(cell, digits) for cell in row] for row in rows]
    if names is not None:
        lines.insert(0, [printable(str(name)) for name in names])
    widths = [max(map(_width, column)) for column in zip(*lines)]
    right = [any(isinstance(row[at], Real) for row in rows) for at in range(len(widths))]

    def padded(cell: str, width: int, to_right: bool) -> str:
        padding = " " * (width - _width(cell))
        return padding + cell if to_right else cell + padding

    return "\n".join("  ".join(map(padded, line, widths, right)).rstrip() for line in lines)


def print_table(
    names: Sequence[Any] | None, rows: Iterable[Sequence[Any]], digits: int = 3
) -> None:
    click.echo(format_table(names, rows, digits))
