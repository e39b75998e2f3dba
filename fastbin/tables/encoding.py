"""`Encoding`: what fitting learnt about a table, as plain data that saves as JSON."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fastbin.bits.groups import Group, Kind
from fastbin.errors import FileFormatError
from fastbin.tables import words
from fastbin.tables.options import KINDS

VERSION = 1
MISSING, UNSEEN = -1, -2
FOLDS: dict[str, Callable[[str], Any]] = {
    "exact": str,
    "case": words.folded,
    "sex": words.sex_folded,
}


@dataclass
class Rule:
    """How one column's cells become ranks, from 0, or numbers."""

    name: Any
    kind: Kind
    levels: tuple[str, ...] = ()
    match: str = "exact"
    """A key of `FOLDS`; "presence" for any word for yes or no; or "number"."""
    aliases: dict[str, int] = field(default_factory=dict)
    """The ranks of further values."""
    cuts: tuple[float, ...] | None = None
    """For a discretised column. A count, which is present above 0, has none."""
    missing: tuple[str, ...] = ()
    weight: float = 1.0
    span: float = 1.0
    one_hot: bool = False

    @cached_property
    def _ranks(self) -> dict[Any, int]:
        fold = FOLDS.get(self.match, str)
        return {fold(level): at for at, level in enumerate(self.levels)} | self.aliases

    def rank(self, key: str, blank: str | None) -> int:
        if key in self.missing:
            return MISSING
        if (rank := self._ranks.get(FOLDS.get(self.match, str)(key))) is not None:
            return rank
        if (
            not key
            and blank == "absent"
            and (self.kind == "asymmetric" or self.match == "presence")
        ):
            return 0
        if words.is_missing(key):
            return MISSING
        state = words.presence(key) if self.match == "presence" else None
        return UNSEEN if state is None else state

    def bit_names(self) -> list[Any]:
        if self.kind == "numeric":
            return []
        if self.one_hot or self.kind == "nominal":
            return [f"{self.name}={level}" for level in self.levels] or [self.name]
        if self.kind == "ordinal" and len(self.levels) > 1:
            return [f"{self.name}>{level}" for level in self.levels[:-1]]
        return [self.name]


@dataclass
class Encoding:
    rules: list[Rule]
    id: Any = None
    label: Any = None
    label_missing: tuple[str, ...] = ()
    ignored: tuple[Any, ...] = ()
    blank: str | None = None
    decimal: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    """What the user declared, to tell a repeated option from a contradicting one."""

    def layout(self) -> tuple[tuple[Group, ...], tuple[Any, ...]]:
        """The groups, and the names of the bit columns followed by the numeric ones."""
        groups: list[Group] = []
        bits: list[Any] = []
        numeric: list[Any] = []
        for rule in self.rules:
            names, start = rule.bit_names(), len(bits)
            if rule.kind == "numeric":
                start = len(numeric)
                numeric.append(rule.name)
            if rule.one_hot:
                for at, name in enumerate(names, start):
                    groups.append(Group(name, "asymmetric", at, at + 1, ("0", "1"), rule.weight))
            else:
                stop = start + max(len(names), 1)
                groups.append(
                    Group(rule.name, rule.kind, start, stop, rule.levels, rule.weight, rule.span)
                )
            bits += names
        return tuple(groups), (*bits, *numeric)

    def summary(self) -> list[str]:
        """A line for each kind of column."""
        kinds = {rule.kind for rule in self.rules}
        shown: dict[str, list[Any]] = {
            "id": [] if self.id is None else [str(self.id) or "the unnamed first column"],
            "label": [] if self.label is None else [str(self.label)],
            **{kind: [r for r in self.rules if r.kind == kind] for kind in KINDS if kind in kinds},
            "ignored": [str(name) for name in self.ignored],
        }
        lines = []
        for title, items in shown.items():
            told = [_tell(item) if isinstance(item, Rule) else item for item in items[:8]]
            more = f" and {len(items) - 8:,} more" if len(items) > 8 else ""
            lines += [f"{title}: {', '.join(told)}{more}"] if items else []
        return lines + ([f"blank: {self.blank}"] if self.blank else [])

    def to_json(self) -> str:
        plain = vars(Rule(None, "numeric"))
        rules = [
            {
                key: getattr(rule, key)
                for key in plain
                if key == "kind" or getattr(rule, key) != plain[key]
            }
            for rule in self.rules
        ]
        return json.dumps(
            {"fastbin_encoder": VERSION, **vars(self), "rules": rules}, ensure_ascii=False
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> "Encoding":
        def with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
            return {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}

        try:
            stored = json.loads(text)
            if (version := stored.pop("fastbin_encoder")) > VERSION:
                raise ValueError(f"it has version {version}; upgrade fastbin")
            rules = [Rule(**with_tuples(rule)) for rule in stored.pop("rules")]
            if unknown := {rule.kind for rule in rules} - set(KINDS):
                raise ValueError(f"unknown kinds {unknown}")
            return cls(rules, **with_tuples(stored))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FileFormatError(f"this is not a saved encoder ({error})") from None


def _tell(rule: Rule) -> str:
    notes = []
    if rule.kind == "asymmetric":
        notes.append(rule.levels[1])
    elif rule.kind != "numeric":
        joined = ("<" if rule.kind == "ordinal" else "/").join(rule.levels)
        notes.append(joined if 0 < len(joined) <= 24 else f"{len(rule.levels)} levels")
    notes += ["one-hot"] * rule.one_hot + [f"weight {rule.weight:g}"] * (rule.weight != 1)
    return f"{rule.name} ({', '.join(notes)})" if notes else str(rule.name)
