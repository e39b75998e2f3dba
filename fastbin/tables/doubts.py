"""Columns where a guess could change the result, gathered so that the user is stopped once."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from fastbin.errors import FastbinError
from fastbin.spelling import option, some
from fastbin.tables.words import natural

# What is wrong, and the options that settle it.
_DOUBTS = {
    "two codes": (
        "answers coded as {}: which means yes?",
        "present symmetric binarize numeric",
    ),
    "few numbers": (
        "a few whole numbers ({}): counts, codes, ranks or measurements?",
        "binarize nominal ordinal numeric",
    ),
    "missing code": (
        "0, 1 and one other number ({}): a code for missing?",
        "missing nominal numeric binarize",
    ),
    "sentinel": ("{} far from the other numbers: a code for missing?", "missing numeric"),
    "total": ("looks like a sum of other columns:", "ignore numeric"),
    "not counts": ("looks like a measurement, not a count:", "ignore numeric asymmetric"),
    "marks": ("does {} mean yes?", "present symmetric"),
    "lists": (
        "several answers in one cell ({}): give each answer a column, or",
        "nominal ignore",
    ),
    "ticks": ("only ticks and blanks: is a blank a no, or no answer?", "absent unanswered"),
    "stray": (
        "{} in a column that otherwise has two values: mend the cells, or",
        "missing nominal",
    ),
    "not numbers": ("{} among numbers: mend the cells, or", "missing nominal ignore"),
    "units": ("numbers with units or signs ({}): remove those, or", "nominal ignore"),
    "decimal": ("{}: is the mark a decimal one, or for thousands?", "point comma"),
    "case": ("levels that differ only in case, spacing or a full stop ({}):", "fold_case nominal"),
    "which": ("no known word for yes ({}):", "present symmetric"),
    "id": ("looks like ids, dates or free text:", "ignore id nominal"),
    "serial": ("looks like row numbers or ids:", "ignore id nominal numeric"),
    "class": ("looks like a class, which would enter the distances:", "label ignore kind"),
    "unseen": (
        "{} not among the levels that were fitted or declared: fit on all the rows together, or",
        "missing",
    ),
}


class DoubtfulColumnsError(FastbinError):
    """A guess could change the result. `columns` names every doubtful column."""

    columns: tuple[Any, ...] = ()


class Doubts:
    def __init__(self, names: Sequence[Any], source: str) -> None:
        self.names, self.source = names, source
        self.found: dict[tuple[str, str], dict[Any, list[str]]] = {}

    def add(self, doubt: str, name: Any, values: Iterable[str] = (), kind: str = "") -> None:
        """`values` are the cells in question, and `kind` what the column would otherwise be."""
        self.found.setdefault((doubt, kind), {})[name] = sorted(values, key=natural)

    def stop(self) -> None:
        if not self.found:
            return
        columns = tuple(n for n in self.names if any(n in found for found in self.found.values()))
        told = [self._tell(*key, found) for key, found in self.found.items()]
        count = "1 column needs" if len(columns) == 1 else f"{len(columns)} columns need"
        error = DoubtfulColumnsError(f"{count} a decision in {self.source}.\n" + "\n".join(told))
        error.columns = columns
        raise error

    def _tell(self, doubt: str, kind: str, found: dict[Any, list[str]]) -> str:
        problem, ways = _DOUBTS[doubt]
        chosen = self._shortened(found)
        values = sorted({value for cells in found.values() for value in cells}, key=natural)
        by_column = dict(list(found.items())[:12])
        with_value = {
            "missing": option("missing", {name: cells[:20] for name, cells in by_column.items()})
            if len(found) <= 12
            else option("missing", {part: values[:20] for part in chosen}),
            "present": option(
                "present", {name: cells[-1] for name, cells in by_column.items() if cells}
            )
            if len({tuple(cells[-1:]) for cells in found.values()}) > 1
            else option("present", "".join(values[-1:])),
            "absent": option("blank", "absent"),
            "unanswered": option("blank", "missing"),
            "point": option("decimal", "."),
            "comma": option("decimal", ","),
            "binarize": option("binarize"),
            "fold_case": option("fold_case"),
            "id": option("id", next(iter(found))),
            "label": option("label", next(iter(found))),
            "kind": option(kind, chosen),
        }
        if any(value.startswith("-") for value in values):
            ways = ways.replace("binarize", "")  # Counts are not negative.
        offers = [with_value.get(way) or option(way, chosen) for way in ways.split()]
        named = some(found, 12 if len(found) <= 12 else 3)  # The offers name them all.
        return f"[{named}] {problem.format(some(values, 8))} use {' or '.join(offers)}"

    def _shortened(self, found: dict[Any, list[str]]) -> list[Any]:
        """The names or, for many columns, ranges of positions."""
        if len(found) <= 12 or any(isinstance(n, str) and n.isdecimal() for n in self.names):
            return list(found)
        positions = [at for at, name in enumerate(self.names, 1) if name in found]
        runs = [
            [at for _, at in run] for _, run in groupby(enumerate(positions), lambda p: p[1] - p[0])
        ]
        return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
