"""The rule for each column: as declared, as its values show, or a doubt."""

from collections import Counter
from typing import Any

import numpy as np

from fastbin.errors import FastbinError
from fastbin.spelling import option, some
from fastbin.tables import words
from fastbin.tables.doubts import Doubts
from fastbin.tables.encoding import FOLDS, UNSEEN, Rule
from fastbin.tables.evidence import Evidence, is_distinct_text, looks_numeric
from fastbin.tables.options import Declared, Options

_FEW_NUMBERS = 10
_MIN_ROWS_FOR_IDS = 10
"""In fewer rows, a category too may differ in every one."""


class Guesser:
    """Some guesses look across columns: a code means the same in all of them."""

    def __init__(
        self, columns: list[Evidence], options: Options, declared: Declared, doubts: Doubts
    ) -> None:
        self.options, self.declared, self.doubts = options, declared, doubts
        few = [column.levels for column in columns if not column.is_varied]
        codes = (levels for levels in few if len(levels) > 2 and max(map(len, levels)) == 1)
        self.letter_codes = {letter for levels in codes for letter in levels}
        self.marked = {
            column
            for column in columns
            if not column.is_varied
            and len(set(map(words.folded, column.levels))) == 1
            and column.has_blanks
        }
        self.present = set(declared.present.get(None, ()))
        self.absent: set[str] = set()
        matched = False
        for levels in few:
            others = {key for key in levels if not _among(key, self.present)}
            matched |= len(others) < len(levels)
            if len(others) == 1 < len(levels):
                self.absent |= others
        if self.present and not matched:
            raise FastbinError(f"no column holds {some(self.present)}, given as the present value")

    def rule(self, column: Evidence) -> Rule:
        name, declared = column.name, self.declared
        kind = declared.kinds.get(name)
        if kind in (None, "asymmetric", "symmetric") and name in declared.present:
            return self._with_present(column, kind or "asymmetric", set(declared.present[name]))
        if name in declared.counted:
            return self._count(column, kind or "asymmetric")
        if kind := kind or declared.default_kind:
            return self._declared(column, kind)
        if self._names_rows(column):
            self.doubts.add("serial" if column.is_mostly_numbers else "id", name)
            return Rule(name, "nominal")
        rule = self._guessed(column)
        if words.is_class_header(name):
            self.doubts.add("class", name, kind=rule.kind)
        return rule

    def _names_rows(self, column: Evidence) -> bool:
        if words.is_id_header(column.name) or words.is_remark_header(column.name):
            return column.is_varied or not self._is_yes_no(column)
        if not words.is_unit_header(column.name) or column.largest.categorical:
            return False
        if (
            column.is_varied
            or len(column.levels) > _FEW_NUMBERS
            or is_distinct_text(column.largest)
        ):
            return True
        return column.is_mostly_numbers and not self._two_valued(column, "symmetric")

    def _declared(self, column: Evidence, kind: Any) -> Rule:
        name = column.name
        if kind == "numeric":
            return self._numeric(column)
        levels = self.declared.levels.get(name)
        if kind == "ordinal":
            return self._ordinal(column, levels or column.largest.order)
        if levels:
            if kind != "nominal" and len(levels) != 2:
                raise FastbinError(
                    f"{name!r} is {kind}, so it takes two levels, not {some(levels)}"
                )
            return Rule(name, kind, levels, self._match(column))
        if kind == "nominal":
            return self._categories(column, kind)
        if rule := self._two_valued(column, kind):
            return rule
        if self.options.binarize is True and column.is_mostly_numbers:
            return self._count(column, kind)
        rule = self._categories(column, kind)
        if len(rule.levels) > 2:
            raise FastbinError(
                f"column {name!r} is declared {kind} but has {len(rule.levels)} values, "
                f"{some(rule.levels)}; use {option('nominal', [name])}, or name a value with "
                f"{option('missing', {name: rule.levels[-1]})} or "
                f"{option('present', {name: rule.levels[-1]})}"
            )
        if kind == "asymmetric":
            self.doubts.add("which", name, rule.levels)
        return rule

    def _guessed(self, column: Evidence) -> Rule:
        name = column.name
        if column.largest.order:
            return self._ordinal(column, column.largest.order)
        if words.is_sex_header(name) and not column.is_varied:
            named = {
                key
                for key in column.levels
                if words.presence(key) is None and not looks_numeric(key)
            }
            if any(_among(key, self.present) for key in named):
                return self._with_present(column, "asymmetric", self.present)
            rule = self._two_valued(column, "symmetric") or self._categories(column)
            if rule.kind == "nominal" and not named:
                self.doubts.add("few numbers", name, rule.levels)
            elif rule.kind == "nominal" and (strays := list(filter(words.is_sex_typo, named))):
                self.doubts.add("stray", name, strays)
            return rule
        if two_valued := self._two_valued(column, "asymmetric"):
            return two_valued
        if not column.is_varied and (strays := column.strays):
            self.doubts.add("stray", name, strays)
            return Rule(name, "nominal")
        if column.is_mostly_numbers and not column.largest.categorical:
            return self._from_numbers(column)
        return self._from_text(column)

    def _is_yes_no(self, column: Evidence) -> bool:
        if len(column.states) < len(column.levels):
            return False
        # In a table of letter codes that uses t and f for other things, they are codes here too.
        letters = "".join(column.levels)
        for pair in words.LETTER_PAIRS:
            if letters and set(letters.lower()) <= pair:
                cased = {letter.upper() for letter in pair} if letters.isupper() else pair
                return not cased <= self.letter_codes
        return True

    def _two_valued(self, column: Evidence, kind: Any) -> Rule | None:
        """The rule for a column whose value for yes is a known word, or was given for all."""
        if column.is_varied:
            return None
        if self.present and column.levels:
            others = {key for key in column.levels if not _among(key, self.present)}
            applies = len(others) <= 1 and (
                len(others) < len(column.levels) or others <= self.absent
            )
            if applies and not all(_agrees(key, self.present) for key in column.levels):
                return self._with_present(column, kind, self.present)
        if not self._is_yes_no(column):
            return None
        if kind == "asymmetric" and (set(column.states.values()) == {1} or column.has_only_ticks):
            self._ask_about_blanks(column)
        spelling = {state: key for key, state in reversed(column.states.items())}
        unseen = words.opposite(next(iter(spelling.values()), "1"))
        levels = spelling.get(0, unseen), spelling.get(1, unseen if spelling else "1")
        return Rule(column.name, kind, levels, "presence")

    def _ask_about_blanks(self, column: Evidence) -> None:
        if self.options.blank is None and column.has_blanks:
            self.doubts.add("ticks", column.name)

    def _with_present(self, column: Evidence, kind: Any, present: set[str]) -> Rule:
        aliases = {key: int(_among(key, present)) for key in column.levels}
        absent = [key for key, state in aliases.items() if not state]
        if len(absent) == len(aliases) > 1:
            raise FastbinError(
                f"column {column.name!r} never holds {some(present)}, given as its present value; "
                f"it has {some(aliases)}"
            )
        if not absent and aliases:
            self._ask_about_blanks(column)
        if present is self.present and not absent and len(self.absent) == 1:
            absent = list(self.absent)
        levels = (absent[0] if absent else "absent", min(present, key=words.natural))
        return Rule(column.name, kind, levels, aliases=dict.fromkeys(present, 1) | aliases)

    def _numeric(self, column: Evidence) -> Rule:
        numbers = column.numbers
        if numbers.n_strays:
            self.doubts.add("not numbers", column.name, numbers.strays)
        elif numbers.ambiguous:
            self.doubts.add("decimal", column.name, [numbers.ambiguous])
        low, high = (f.reduce(numbers.values, initial=np.nan) for f in (np.fmin, np.fmax))
        if np.isinf(span := float(high) - float(low)):
            raise FastbinError(f"the range of column {column.name!r} is too large; rescale it")
        return Rule(column.name, "numeric", match="number", span=span if span > 0 else 1.0)

    def _count(self, column: Evidence, kind: Any) -> Rule:
        if column.numbers.n_strays:
            self.doubts.add("not numbers", column.name, column.numbers.strays)
        elif not (column.numbers.values == 0).any():
            self._ask_about_blanks(column)
        return Rule(column.name, kind, ("0", "above 0"), "number")

    def _from_numbers(self, column: Evidence) -> Rule:
        name = column.name
        if column.is_serial:
            self.doubts.add("serial", name)
            return Rule(name, "numeric")
        if words.is_total(str(name)) and words.folded(str(name)) not in ("mean", "average"):
            self.doubts.add("total", name)
            return Rule(name, "numeric")
        if self.options.binarize is True:
            if words.is_measurement_header(name):
                self.doubts.add("not counts", name)
            return self._count(column, "asymmetric")
        rule, values = self._numeric(column), column.numbers.values
        if len(column.sample) > 3 and (sentinels := column.sentinels):
            self.doubts.add("sentinel", name, sentinels)
        if column.is_varied or column.numbers.n_strays:
            return rule
        distinct = np.unique(values := values[~np.isnan(values)])
        # Three ages in three rows are not codes: codes are small, or they repeat.
        are_codes = np.abs(distinct).max() <= _FEW_NUMBERS or 2 * len(distinct) <= len(values)
        if len(distinct) <= _FEW_NUMBERS + 1 and are_codes and not (distinct % 1).any():
            others = [key for key in column.levels if key not in ("0", "1")]
            if len(distinct) == 3 and len(others) == 1 and not 2 <= distinct[-1] < 7:
                self.doubts.add("missing code", name, others)
            else:
                self.doubts.add(
                    "two codes" if len(distinct) <= 2 else "few numbers", name, column.levels
                )
        return rule

    def _from_text(self, column: Evidence) -> Rule:
        name = column.name
        if column.has_units:
            self.doubts.add("units", name, column.sample[:3])
        elif column.has_dates or (
            len(column.largest) >= _MIN_ROWS_FOR_IDS and is_distinct_text(column.largest)
        ):
            self.doubts.add("id", name)
        else:
            rule = self._categories(column)
            spelt = Counter(map(words.folded, rule.levels))
            if len(spelt) < len(rule.levels):
                self.doubts.add(
                    "case", name, [k for k in rule.levels if spelt[words.folded(k)] > 1]
                )
            elif self._is_tick_box(column):
                self._ask_about_blanks(column)
                return Rule(name, "asymmetric", ("absent", rule.levels[0]), "case")
            elif mark := words.likely_yes(rule.levels):
                self.doubts.add("marks", name, [mark])
            elif lists := column.lists:
                self.doubts.add("lists", name, lists[:3])
            return rule
        return Rule(name, "nominal")

    def _is_tick_box(self, column: Evidence) -> bool:
        """A form's tick box is saved as a mark or as its own caption, and seldom comes alone."""
        if column not in self.marked:  # Everyone may have ticked it.
            return bool(self.marked) and set(map(words.folded, column.levels)) <= words.TICKS
        mark = words.folded(next(iter(column.levels)))
        is_caption = len(mark) > 1 and mark in words.folded(str(column.name))
        return mark in words.TICKS or is_caption or len(self.marked) > 1

    def _match(self, column: Evidence) -> str:
        if words.is_sex_header(column.name):
            return "sex"
        return "case" if self.options.fold_case else "exact"

    def _categories(self, column: Evidence, kind: Any = None) -> Rule:
        match = self._match(column)
        levels = tuple({FOLDS[match](key): key for key in reversed(column.levels)}.values())[::-1]
        return Rule(
            column.name, kind or ("symmetric" if len(levels) <= 2 else "nominal"), levels, match
        )

    def _ordinal(self, column: Evidence, levels: tuple[str, ...] | None) -> Rule:
        if not levels and not all(map(looks_numeric, column.levels)):
            raise FastbinError(
                f"give the levels of {column.name!r} from lowest to highest, as in "
                + option("ordinal", {column.name: list(column.levels)[:20]})
            )
        levels = levels or tuple(column.levels)
        distinct = len(set(map(words.folded, levels))) == len(levels)
        rule = Rule(
            column.name, "ordinal", levels, "case" if distinct else "exact", missing=column.codes
        )
        ranks = {key: rule.rank(key, None) for part in column.parts for key in part.tally}
        if unseen := [key for key, rank in ranks.items() if rank == UNSEEN]:
            self.doubts.add("unseen", column.name, unseen)
        seen = [rank for rank in ranks.values() if rank >= 0]
        rule.span = float(max(seen, default=0) - min(seen, default=0)) or 1.0
        return rule


def _among(key: str, values: set[str]) -> bool:
    return any(words.folded(key) == words.folded(value) for value in values)


def _agrees(key: str, present: set[str]) -> bool:
    """Whether the stated present value says of `key` what the word itself does."""
    return _among(key, present) == words.presence(key)
