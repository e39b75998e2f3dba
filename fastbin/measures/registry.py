"""`Measure`, and the registry that finds one by name."""

import difflib
import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from fastbin.errors import FastbinError

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Coefficient:
    """A formula and what is known about it."""

    name: str
    function: Callable[..., Any]
    """Of (a, b, c, d, *parameters). Gives a similarity as (numerator, denominator), so that one
    division yields either form; a user's may give a number. With `gap`, it gives a distance."""
    formula: str = ""
    range: tuple[float, float] = (0, 1)
    aliases: tuple[str, ...] = ()
    scipy: str = ""
    r: str = ""
    rdkit: str = ""
    linear: bool = False
    """Both parts, or the distance, are sums of small multiples of the counts: exact in float32."""
    monotone: bool = True
    """Never falls as a or d grows, nor rises as b or c grows, 0/0 included."""
    symmetric: bool = True
    undefined: float | None = None
    """The similarity of 0/0, where SciPy fixes one."""
    gap: str | None = None
    """For a distance that takes numeric columns: how they add to b. See `gaps`."""
    built_in: bool = True

    @property
    def summary(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def defaults(self) -> dict[str, float]:
        extra = list(inspect.signature(self.function).parameters.values())[4:]
        return {p.name: p.default for p in extra} if self.built_in else {}

    @property
    def has_distance(self) -> bool:
        return self.gap is not None or (self.range[1] == 1 and self.range[0] >= -1)

    @property
    def takes_ranges(self) -> bool:
        """Whether a numeric column's gap is divided by its range."""
        return self.gap in (None, "ranged")

    @property
    def counts_absences(self) -> bool:
        """Whether d, the columns that are 0 in both rows, can change the value."""
        return not self.built_in or not _agree(self, (3, 5, 7, 11), (3, 5, 7, 23))

    @property
    def counts_matches(self) -> bool:
        """Whether only a + d and b + c matter, so that it suits symmetric and nominal columns."""
        return self.built_in and _agree(self, (3, 5, 7, 11), (14, 12, 0, 0))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (_find, (self.name,)) if self.built_in else super().__reduce_ex__(protocol)


@cache
def _agree(entry: Coefficient, first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return bool(entry.function(*first) == entry.function(*second))


@dataclass(frozen=True, repr=False)
class Measure:
    """A coefficient with its parameters. Make one with `fastbin.measure`."""

    coefficient: Coefficient
    parameters: tuple[float, ...] = ()
    undefined: float | None = None
    root: bool = False
    declared_symmetric: bool | None = None
    embed: Callable[[Any], Any] | None = field(default=None, compare=False)
    """Turns each input into the numeric columns that are compared."""

    @property
    def name(self) -> str:
        return self.coefficient.name

    @property
    def is_gower(self) -> bool:
        return self.coefficient.built_in and self.name == "gower"

    @property
    def has_distance(self) -> bool:
        return self.coefficient.has_distance

    @property
    def has_similarity(self) -> bool:
        return self.coefficient.gap is None

    @property
    def presence_only(self) -> bool:
        """Whether rows that share no set column have nothing in common, as under Jaccard."""
        entry = self.coefficient
        return self.has_similarity and not entry.counts_absences and not self.is_gower

    @property
    def needs_overlap(self) -> bool:
        """Whether the similarity is 0, or else 0/0, wherever a is 0."""
        entry = self.coefficient
        if not entry.built_in or not self.has_similarity:
            return False
        return bool(entry.function(0, 3, 5, 7, *self.parameters)[0] == 0)

    @property
    def symmetric(self) -> bool:
        """Whether (x, y) always scores as (y, x). A user's function is tried on sample counts."""
        if self.coefficient.built_in:
            return self.coefficient.symmetric or len(set(self.parameters)) == 1
        if self.declared_symmetric is not None:
            return self.declared_symmetric
        from fastbin.measures.scorer import is_symmetric

        return is_symmetric(self)

    @property
    def monotone(self) -> bool:
        entry = self.coefficient
        default = self.undefined == entry.undefined
        return entry.monotone and (default or (self.undefined == 0 and not entry.counts_absences))

    @property
    def options(self) -> dict[str, Any]:
        """The keywords that make this measure again from its name."""
        options: dict[str, Any] = dict(zip(self.coefficient.defaults, self.parameters))
        if self.undefined != self.coefficient.undefined:
            options["undefined"] = self.undefined
        return options | ({"root": True} if self.root else {})

    def without_embedding(self) -> "Measure":
        """For inputs that have been embedded already."""
        return replace(self, embed=None) if self.embed else self

    def require(self, form: str) -> None:
        """Refuse a form, "distance" or "similarity", that this measure lacks."""
        if form == "distance" and not self.has_distance:
            raise FastbinError(
                f"{self.name} has no distance form, as its values are not bounded by 1; "
                "use fastbin.similarity or min_similarity (--similarity, --min-similarity)"
            )
        if form == "similarity" and not self.has_similarity:
            raise FastbinError(f"{self.name} is a distance, and has no similarity form")

    def __repr__(self) -> str:
        options = "".join(f", {name}={value}" for name, value in self.options.items())
        return f"measure({self.name!r}{options})"


_REGISTRY: dict[str, Coefficient] = {}


def _key(name: str) -> str:
    return re.sub(r"[\s_/-]", "", name.lower())


def coefficient(formula: str, **facts: Any) -> Callable[[F], F]:
    """Register a function under its own name and its aliases."""

    def register(function: F) -> F:
        entry = Coefficient(function.__name__, function, formula, **facts)
        _REGISTRY.update({_key(name): entry for name in (entry.name, *entry.aliases)})
        return function

    return register


def catalogue() -> list[Coefficient]:
    """Every built-in coefficient."""
    return list(dict.fromkeys(_REGISTRY.values()))


def _find(name: str) -> Coefficient:
    if _key(name) in _REGISTRY:
        return _REGISTRY[_key(name)]
    if _key(name) == "sokalmichener":
        raise FastbinError(
            f"{name!r} means simple matching in R but meant Rogers-Tanimoto in SciPy; "
            "ask for 'matching' or 'rogerstanimoto'"
        )
    near = difflib.get_close_matches(_key(name), _REGISTRY, 3, 0.6)
    hint = f"did you mean {' or '.join(map(repr, near))}? " if near else ""
    raise FastbinError(f"unknown metric {name!r}; {hint}`fastbin measures` lists them all")


@cache
def _parse(text: str) -> Measure:
    name, _, listed = text.partition(":")
    entry, options = _find(name), {}
    for option in filter(str.strip, listed.split(",")):
        key, _, value = (part.strip() for part in option.partition("="))
        try:
            options[key] = float({"true": "1", "false": "0"}.get(value.lower(), value))
        except ValueError:
            raise FastbinError(
                f"cannot read {option!r} in {text!r}; write as in tversky:alpha=0.3,beta=0.7"
            ) from None
    return _with(Measure(entry, tuple(entry.defaults.values()), entry.undefined), options)


def _with(base: Measure, options: dict[str, Any]) -> Measure:
    entry = base.coefficient
    values = dict(zip(entry.defaults, base.parameters))
    known = [*values, *(() if entry.gap else ("undefined", "root"))]
    known += [] if entry.built_in else ["symmetric"]
    for name, value in options.items():
        if name not in known:
            takes = ", ".join(known) or "none"
            raise FastbinError(f"{entry.name} has no parameter {name!r}; it takes {takes}")
        if not isinstance(value, Real | np.bool_) and not (name == "undefined" and value is None):
            raise TypeError(f"{name} must be a number, not {value!r}")
        if name == "p" and value == math.inf:
            return replace(_parse("chebyshev"), embed=base.embed)
        if name in values and (not 0 <= options[name] < math.inf or (name == "p" and not value)):
            least = "above 0" if name == "p" else "finite and at least 0"
            raise FastbinError(f"{entry.name}'s {name} must be {least}, not {value}")
    undefined = options.get("undefined", base.undefined)
    return replace(
        base,
        parameters=tuple(float(options.get(name, value)) for name, value in values.items()),
        undefined=entry.undefined if undefined is None else float(undefined),
        root=bool(options.get("root", base.root)),
        declared_symmetric=bool(options["symmetric"])
        if "symmetric" in options
        else base.declared_symmetric,
    )


def measure(metric: Any, **options: Any) -> Measure:
    """A metric with parameters, or your own similarity as a function of (a, b, c, d).

    `undefined` is the similarity given to 0/0. `root=True` makes the distance sqrt(1 - s).
    Your function is compiled by Numba. Its distance is 1 - s, and if it returns (numerator,
    denominator) that is rounded only once. `symmetric` says whether b and c can be exchanged in it.

    >>> measure("tversky", alpha=0.3, beta=0.7)
    measure('tversky', alpha=0.3, beta=0.7)
    """
    if isinstance(metric, str):
        base = _parse(metric)
    elif isinstance(metric, Measure):
        base = metric
    elif hasattr(metric, "as_measure"):
        base = metric.as_measure()
    elif callable(metric):
        function = getattr(metric, "py_func", metric)
        if not inspect.isfunction(function) or len(inspect.signature(function).parameters) != 4:
            raise TypeError(
                "a metric function is a def or lambda of just the four counts (a, b, c, d)"
            )
        base = Measure(Coefficient(function.__name__, function, monotone=False, built_in=False))
    else:
        raise TypeError(f"a metric is a name, a measure or a function, not {metric!r}")
    return _with(base, options) if options else base
