"""`Evidence`: what one column holds, over every table that is being fitted."""

import re
from collections import Counter
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fastbin.errors import TooLargeError
from fastbin.spelling import option
from fastbin.tables import words
from fastbin.tables.columns import Coded, Column, Table
from fastbin.tables.numbers import Numbers, has_leading_zeros, numbers_of

MAX_LEVELS = 65_536
_YES_NO = ("yes", "no", "true", "false", "positive", "negative", "present", "absent")
_NUMBER = re.compile(r"[-+−]?[\d.,' \u00a0\u202f]*\d\.?([eE][-+]?\d+)?")
_SIGNED = re.compile(r"[$€£¥]\s*-?[\d.,]+|-?[\d.,]+\s*[%$€£¥]")
_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ T]\d.*)?")
_WITH_UNIT = re.compile(r"-?[\d.,]+\s*[^\W\d]{1,6}")


def looks_numeric(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def count_distinct(column: Column) -> int:
    if isinstance(column.cells, Coded):
        return len(column.counts)
    if isinstance(column.cells, np.ndarray):
        return len(np.unique(column.cells))
    return pc.count_distinct(column.cells).as_py()


def is_distinct_text(column: Column) -> bool:
    """Whether nearly every row has a word of its own."""
    cells = [cell for cell in column.sample if not words.is_missing(cell)]
    if column.order or all(words.presence(cell) is not None for cell in cells):
        return False
    if 2 * sum(map(looks_numeric, cells)) > len(cells) and not has_leading_zeros(column):
        return False
    return len(cells) >= min(2, len(column)) and count_distinct(column) >= 0.9 * len(column)


def holds_ids(column: Column) -> bool:
    """Whether a table's first column names its rows."""
    is_unit = words.is_unit_header(column.name)
    if is_unit and all(map(str.isdecimal, column.sample)) and set(column.sample) - {"0", "1"}:
        return count_distinct(column) >= 0.9 * len(column)
    if not words.is_id_header(column.name):
        return not words.is_sex_header(column.name) and is_distinct_text(column)
    if column.name.lower() in ("", "id") or column.is_varied:
        return True
    answers = [cell for cell in column.sample if not words.is_missing(cell)]  # as in "has_id"
    return len(answers) == len(column) or any(words.presence(cell) is None for cell in answers)


class Evidence:
    def __init__(
        self, name: Any, tables: list[Table], codes: tuple[str, ...], decimal: str | None
    ) -> None:
        self.name, self.tables, self.codes, self.decimal = name, tables, codes, decimal
        self.parts = [table.named[name] for table in tables]
        self.largest = max(self.parts, key=len) if len(tables) > 1 else self.parts[0]
        self.is_varied = any(part.is_varied for part in self.parts)

    @cached_property
    def levels(self) -> dict[str, int]:
        """The values that are not missing, in order, with their counts."""
        if self.is_varied and max(map(count_distinct, self.parts)) > MAX_LEVELS:
            raise TooLargeError(
                f"column {self.name!r} is past the limit of {MAX_LEVELS:,} levels; "
                f"use {option('ignore', [self.name])} or {option('id', self.name)}"
            )
        tally = sum((part.tally for part in self.parts[1:]), self.parts[0].tally)
        kept = (key for key in tally if not words.is_missing(key) and key not in self.codes)
        return {key: tally[key] for key in sorted(kept, key=words.natural)}

    @property
    def sample(self) -> list[str]:
        cells = (cell for part in self.parts for cell in part.sample)
        return [cell for cell in cells if not words.is_missing(cell) and cell not in self.codes]

    @property
    def has_blanks(self) -> bool:
        return any("" in (part.sample if part.is_varied else part.tally) for part in self.parts)

    @cached_property
    def numbers(self) -> Numbers:
        pairs = zip(self.parts, self.tables)
        found = [numbers_of(part, table, self.decimal, self.codes) for part, table in pairs]
        if len(found) == 1:
            return found[0]
        return Numbers(
            np.concatenate([part.values for part in found]),
            dict(sum((Counter(part.strays) for part in found), Counter())),
            sum(part.n_strays for part in found),
            next((part.ambiguous for part in found if part.ambiguous), None),
        )

    @cached_property
    def is_mostly_numbers(self) -> bool:
        if not any(map(looks_numeric, self.sample)) or any(map(has_leading_zeros, self.parts)):
            return False
        # By rows or, as "below limit" may fill most rows, by distinct values.
        numbers = self.numbers
        by_rows = int(np.count_nonzero(~np.isnan(numbers.values))) > numbers.n_strays
        return by_rows or len(self.sample) > 4 * len(numbers.strays)

    @property
    def is_serial(self) -> bool:
        """Whether the column counts its rows, or leads the table with distinct whole numbers."""
        table = max(self.tables, key=lambda table: table.n_rows)
        values = numbers_of(self.largest, table, self.decimal, self.codes).values
        if len(values) < 4 or (values[:100] % 1 != 0).any() or (values % 1 != 0).any():
            return False
        first = self.largest is table.columns[0] and len(values) >= 20
        return bool((np.diff(values) == 1).all()) or (
            first and len(np.unique(values)) == len(values)
        )

    @property
    def has_units(self) -> bool:
        cells = self.sample
        shape = _WITH_UNIT if len(cells) > 10 else _SIGNED
        return 2 * sum(bool(shape.fullmatch(c) or _SIGNED.fullmatch(c)) for c in cells) > len(cells)

    @property
    def has_only_ticks(self) -> bool:
        """Whether any one table has yeses and blanks here, but no noes."""
        said = (
            {words.presence(key) for key in part.tally} for part in self.parts if "" in part.tally
        )
        return any(1 in states and 0 not in states for states in said)

    @property
    def has_dates(self) -> bool:
        return all(map(_DATE.fullmatch, cells := self.sample)) and bool(cells)

    @property
    def lists(self) -> list[str]:
        """The levels that join other levels, as a question with several answers is saved."""
        split = {key: re.split(r" ?[;|,] ?", key) for key in self.levels}
        return [k for k, parts in split.items() if parts[1:] and set(parts) <= split.keys()]

    @property
    def sentinels(self) -> list[str]:
        """A customary code for missing, such as 999 or -99, far from every other number."""
        values = self.numbers.values
        low, high = (f.reduce(values, initial=np.nan) for f in (np.fmin, np.fmax))
        found = [low] * bool(low in (-9, -99, -999, -9999) and not (values[values > low] < 0).any())
        if high in (999, 9999, 99999) and not (values[values < high] > high / 3).any():
            found.append(high)
        return list(map(words.text_of, found))

    @cached_property
    def states(self) -> dict[str, int]:
        """The levels that say yes (1) or no (0)."""
        states = {key: s for key in self.levels if (s := words.presence(key)) is not None}
        spelt = {words.folded(key) for key in self.levels}
        if not (spelt <= {"t", "f", "true", "false"} or spelt == {"p", "n"}):
            loose = spelt & {"t", "f", "p"} if max(map(len, spelt)) == 1 else set()
            states = {key: s for key, s in states.items() if words.folded(key) not in loose}
        # Beside another word for no, a dash more likely means no answer.
        if (
            "+" not in spelt
            and {words.folded(k) for k, s in states.items() if not s} - words.DASHES
        ):
            states = {key: s for key, s in states.items() if key not in words.DASHES}
        return states

    @property
    def strays(self) -> list[str]:
        """The values that spoil what would be a yes/no column."""
        others = {key: count for key, count in self.levels.items() if key not in self.states}
        if not self.states or all(map(looks_numeric, self.levels)):
            return []
        spelt = [words.folded(key) for key in others]
        typos = (get_close_matches(key, _YES_NO, 1, 0.65) and len(key) > 1 for key in spelt)
        if all(typo or key in words.UNKNOWNS for typo, key in zip(typos, spelt)):
            return list(others)
        if len(set(self.states.values())) < 2 and max(map(len, self.states)) == 1:
            return []  # One letter among others, such as n for north.
        n_others, n_answers = sum(others.values()), sum(self.levels[key] for key in self.states)
        is_rare = 9 * n_others <= n_answers or (n_others == 1 and n_answers > 2)
        return list(others) if is_rare else []
