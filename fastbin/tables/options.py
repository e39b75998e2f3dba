"""What the user declared about a table's columns, checked and resolved to names."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from fastbin.errors import FastbinError
from fastbin.spelling import flag, option, some
from fastbin.tables.words import folded, key_of, text_of

KINDS = ("asymmetric", "symmetric", "nominal", "ordinal", "numeric")


@dataclass
class Options:
    """`Encoder`'s parameters, which are documented there."""

    id: Any = None
    label: Any = None
    ignore: Any = ()
    asymmetric: Any = ()
    symmetric: Any = ()
    nominal: Any = ()
    ordinal: Any = None
    numeric: Any = ()
    present: Any = None
    missing: Any = ()
    blank: str | None = None
    binarize: Any = False
    weights: Any = None
    one_hot: Any = False
    discretizer: Any = None
    fold_case: bool = False
    decimal: str | None = None

    def __post_init__(self) -> None:
        for name, allowed in (("blank", ("absent", "missing")), ("decimal", (".", ","))):
            if getattr(self, name) not in (None, *allowed):
                raise FastbinError(f"{name} is one of {some(allowed)}, not {getattr(self, name)!r}")
        if not isinstance(self.weights, Mapping | None):
            raise TypeError("weights is a dict of {column: weight}")

    def given(self) -> dict[str, str]:
        """The options that differ from their defaults, as text to store and compare."""
        stated = {field.name: (getattr(self, field.name), field.default) for field in fields(self)}
        shown = {name: _shown(value) for name, (value, _) in stated.items()}
        return {name: text for name, text in shown.items() if text != _shown(stated[name][1])}

    def refuse_new(self, stored: dict[str, str], allowed: Collection[str], where: Any) -> None:
        """An option that cannot take effect is an error, unless it repeats a stored one."""
        for name, value in self.given().items():
            if name not in allowed and stored.get(name) != value:
                raise FastbinError(
                    f"{flag(name)} has no effect on {where}, whose columns are already settled; "
                    "leave it out, or give it when packing a table"
                )


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return " ".join(_shown(v) if k is None else f"{k}={_shown(v)}" for k, v in value.items())
    return ",".join(map(str, as_list(value)))


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def as_keys(values: Any) -> tuple[str, ...]:
    return tuple(key_of(text_of(value)) for value in as_list(values))


class Header:
    """Finds columns by name, position or range."""

    def __init__(self, names: Sequence[Any]) -> None:
        self.names = list(names)
        self.positions = {name: at for at, name in enumerate(names)}

    def select(self, chosen: Any, what: str) -> list[Any]:
        """Integers count from 0. Text is a name, or a list such as "2,5-9,last", from 1."""
        found = (at for item in as_list(chosen) for at in self._find(item, what))
        return [self.names[at] for at in dict.fromkeys(found)]

    def one(self, chosen: Any, what: str) -> Any:
        if len(found := self.select(chosen, what)) != 1:
            raise FastbinError(f"{option(what, chosen)} must name one column")
        return found[0]

    def _position(self, item: Any) -> int | None:
        if item in self.positions:
            return self.positions[item]
        if isinstance(item, Integral) and -len(self.names) <= int(item) < len(self.names):
            return int(item) % len(self.names)
        if not isinstance(item, str):
            return None
        if item != item.strip():
            return self._position(item.strip())
        if item.isdecimal() and 1 <= int(item) <= len(self.names):
            return int(item) - 1
        return len(self.names) - 1 if item == "last" and self.names else None

    def _find(self, item: Any, what: str) -> Sequence[int]:
        if isinstance(item, slice):
            return range(len(self.names))[item]
        if isinstance(item, bool):
            raise TypeError(f"{what} takes columns by name or position, not {item}")
        if (at := self._position(item)) is not None:
            return [at]
        text = str(item)
        if text == "all":
            return range(len(self.names))
        if "," in text:
            return [at for part in text.split(",") for at in self._find(part, what)]
        for cut in (at for at, mark in enumerate(text) if mark in "-:" and at):
            first, last = self._position(text[:cut]), self._position(text[cut + 1 :] or "last")
            if first is not None and last is not None and first <= last:
                return range(first, last + 1)
        spelt = {folded(str(name)): name for name in self.names}
        near = [spelt[name] for name in get_close_matches(folded(text), spelt, 3)]
        advice = f"did you mean {some(near)}?" if near else f"they are {some(self.names, 12)}"
        raise FastbinError(
            f"{option(what, item)}: none of the {len(self.names)} columns is {item!r}; {advice}"
        )


class Declared:
    """`Options` by column name. In `present` and `missing`, the name None is every column."""

    def __init__(self, options: Options, names: Sequence[Any]) -> None:
        self.header = header = Header(names)
        guess_id = options.id is None or options.id is False
        self.id = None if guess_id else header.one(options.id, "id")
        self.label = None if options.label is None else header.one(options.label, "label")
        self.ignored = set(header.select(options.ignore, "ignore"))
        self.kinds: dict[Any, str] = {}
        self.levels: dict[Any, tuple[str, ...]] = {}
        self.default_kind: str | None = None
        for kind in KINDS:
            self._declare(kind, getattr(options, kind))
        self.present = self._values(options.present, "present")
        self.missing = self._values(options.missing, "missing")
        self.counted = self._chosen(options.binarize, "binarize")
        self.one_hot = self._chosen(options.one_hot, "one_hot")
        self.weights = {}
        for chosen, weight in (options.weights or {}).items():
            if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
                raise FastbinError(f"the weight of {chosen!r} is {weight!r}; give 0 or more")
            self.weights.update(dict.fromkeys(header.select([chosen], "weights"), float(weight)))

    def _declare(self, kind: str, chosen: Any) -> None:
        stated = (
            chosen.items() if isinstance(chosen, Mapping) else ((c, ()) for c in as_list(chosen))
        )
        for item, values in stated:
            levels = as_keys(values)
            if len(set(levels)) < len(levels):
                raise FastbinError(f"the levels of {item!r} repeat: {some(levels, 12)}")
            if item == "all" and item not in self.header.positions and not levels:
                self.default_kind = kind
                continue
            for name in self.header.select([item], kind):
                if self.kinds.setdefault(name, kind) != kind:
                    raise FastbinError(f"{name!r} is declared both {self.kinds[name]} and {kind}")
                if levels:
                    self.levels[name] = levels

    def _values(self, stated: Any, what: str) -> dict[Any, tuple[str, ...]]:
        found: dict[Any, tuple[str, ...]] = {}
        for chosen, values in stated.items() if isinstance(stated, Mapping) else [(None, stated)]:
            for name in [None] if chosen is None else self.header.select([chosen], what):
                found[name] = found.get(name, ()) + as_keys(values)
        return {name: values for name, values in found.items() if values}

    def _chosen(self, stated: Any, what: str) -> set[Any]:
        return set() if isinstance(stated, bool) else set(self.header.select(stated, what))

    def codes(self, name: Any) -> tuple[str, ...]:
        """The further codes for a missing value in one column."""
        return self.missing.get(None, ()) + self.missing.get(name, ())
