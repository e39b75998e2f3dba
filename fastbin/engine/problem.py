"""`Problem`: a call's inputs, checked and matched, with its measure and weights settled."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits.align import align, is_plain
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.numbers import all_numeric, pack_or_keep, with_groups, with_ranges
from fastbin.bits.packing import pack
from fastbin.errors import FastbinError
from fastbin.measures import Measure, measure
from fastbin.spelling import option, some


class Problem(NamedTuple):
    """x has y's columns and then any items of its own. Any rows of each make a problem too."""

    x: BitMatrix
    y: BitMatrix
    measure: Measure
    weights: np.ndarray | None
    """One per group, or per column of x where there are no groups."""
    min_shared: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.x.rows.words), len(self.y.rows.words)

    def select(self, x_rows: Any, y_rows: Any = None) -> "Problem":
        return self._replace(x=self.x[x_rows], y=self.y if y_rows is None else self.y[y_rows])

    def swapped(self) -> "Problem":
        return self._replace(x=self.y, y=self.x)

    @property
    def swappable(self) -> bool:
        """Whether exchanging the sides gives the same values, to the last bit."""
        exact = self.measure.coefficient.built_in and self.measure.symmetric
        return exact and self.x.n_bits == self.y.n_bits


def operand(X: Any, metric: Any = None) -> BitMatrix:
    """One input as the metric takes it: bits, or numbers if it has a numeric form."""
    if isinstance(X, BitMatrix):
        return X
    chosen = None if metric is None else measure(metric)
    if chosen is not None and (chosen.coefficient.gap or chosen.is_gower):
        return pack_or_keep(X)
    return pack(X)


def pose(
    X: Any,
    Y: Any = None,
    metric: Any = None,
    w: Any = None,
    min_shared: int = 1,
    counts_only: bool = False,
) -> Problem:
    """Check a call. With Y=None, `y` is `x`. `counts_only` asks for a, b, c, d and no measure."""
    if isinstance(Y, (str, Measure)) or callable(Y):
        raise TypeError(f"the second argument is the other input; write metric={Y!r}")
    if type(min_shared) is not int and not isinstance(min_shared, Integral) or min_shared < 1:
        raise FastbinError(f"min_shared is a whole number of columns from 1, not {min_shared!r}")
    chosen = None if metric is None else measure(metric)
    embed = chosen and chosen.embed
    x = embed(X) if embed else operand(X, chosen)
    y = x if Y is None or Y is X else embed(Y) if embed else operand(Y, chosen)
    given = x
    if chosen is not None and (x.numbers is not None or y.numbers is not None):
        x, y = _numeric_sides(x, y, chosen)
    if y is not x:
        x = align(x, y)
    if y.numbers is not None and y.groups is None:
        ranged = chosen is None or chosen.coefficient.takes_ranges
        x, y = (with_ranges if ranged else with_groups)(x, y)
    kinds = {group.kind for group in y.groups} if y.groups else {"asymmetric"}
    if counts_only:
        _refuse_kinds(y, ("asymmetric", "symmetric"), "a, b, c and d need two-valued columns")
        chosen = measure("hamming")
    elif chosen is None:
        chosen = _default(kinds)
    elif kinds != {"asymmetric"}:
        _check_kinds(y, chosen)
    if chosen.is_gower and "asymmetric" not in kinds and "numeric" not in kinds:
        chosen = measure("hamming", **chosen.options)
    weights = None if w is None and is_plain(y) else _weights(w, given, x, y)
    if weights is not None and chosen.coefficient.gap == "largest":
        weights = np.sign(weights)
    return Problem(x, y, chosen.without_embedding(), weights, min(int(min_shared), 2**30))


def _numeric_sides(x: BitMatrix, y: BitMatrix, chosen: Measure) -> tuple[BitMatrix, BitMatrix]:
    if not chosen.coefficient.gap and (x.groups or y.groups):
        return x, y
    for side in (x, y):
        _check_kinds(side, chosen)
    numeric = all_numeric(x, chosen.name)
    return numeric, numeric if y is x else all_numeric(y, chosen.name)


def _default(kinds: set[Any]) -> Measure:
    if kinds == {"numeric"}:
        raise FastbinError(
            "every column is numeric, so name a metric: euclidean, cityblock, minkowski, "
            "chebyshev, canberra, normalized or gower"
        )
    if kinds == {"asymmetric"}:
        return measure("jaccard")
    return measure("hamming" if kinds <= {"symmetric", "nominal"} else "gower")


def _check_kinds(bits: BitMatrix, chosen: Measure) -> None:
    entry = chosen.coefficient
    if entry.gap:
        allowed = ("asymmetric", "symmetric", "numeric")
        _refuse_kinds(bits, allowed, f"{entry.name} needs numeric or two-valued columns")
    elif chosen.is_gower:
        return
    elif entry.counts_matches:
        allowed_too = ("asymmetric", "symmetric", "nominal", "ordinal")
        _refuse_kinds(bits, allowed_too, f"{entry.name} counts matches")
    else:
        tells = "tells" if entry.built_in else "may tell"
        _refuse_kinds(bits, ("asymmetric",), f"{entry.name} {tells} presence from absence")


def _refuse_kinds(bits: BitMatrix, allowed: tuple[str, ...], reason: str) -> None:
    wrong = [group for group in bits.groups or () if group.kind not in allowed]
    if not wrong:
        return
    kinds = sorted({group.kind for group in wrong})
    names = [group.name for group in wrong]
    ways = [f"leave {'it' if len(wrong) == 1 else 'them'} out with {option('ignore', names[:20])}"]
    if coded := [group for group in wrong if group.kind != "numeric"]:
        level = {coded[0].name: coded[0].levels[-1] if coded[0].levels else "VALUE"}
        ways += [f"say what is present, as in {option('present', level)}"]
        ways += [f"give each value a column with {option('one_hot')}"]
    if "numeric" in kinds:
        ways += [f"count values above 0 as present with {option('binarize')}"]
    raise FastbinError(
        f"{reason}, but {some(names)} {'is' if len(wrong) == 1 else 'are'} {' or '.join(kinds)}; "
        f"{', '.join(ways)}, or use {option('metric', 'gower')}"
    )


def variables(bits: BitMatrix) -> tuple[Any, ...] | None:
    """The names that weights go by."""
    return tuple(group.name for group in bits.groups) if bits.groups else bits.columns


def weights_by_name(w: Any, names: tuple[Any, ...] | None) -> dict[Any, Any] | None:
    """None if w is a sequence, as is a Series that only numbers its values."""
    if not hasattr(w, "keys"):
        return None
    by_name = dict(w)
    numbered = not isinstance(w, Mapping) and list(by_name) == list(range(len(by_name)))
    return None if numbered and not by_name.keys() <= set(names or ()) else by_name


def _weights(w: Any, given: BitMatrix, x: BitMatrix, y: BitMatrix) -> np.ndarray:
    """A sequence follows the columns of the first input as it was given."""
    plain = is_plain(y)
    names = x.columns or y.columns if plain else variables(y)
    count = x.shape[1] if plain else len(y.groups or ())
    own = variables(given)
    if (by_name := weights_by_name(w, names)) is not None:
        names = names or tuple(range(count))
        unknown = by_name.keys() - set(names)
        if unknown and (len(unknown) == len(by_name) or not (x.itemized or y.itemized)):
            raise FastbinError(f"w names {some(sorted(unknown, key=str))}, which the input lacks")
        values = _numbers([by_name.get(name, 1.0) for name in names], count)
    elif w is None:
        values = np.ones(count)
    elif own is None or names is None or own == names:
        values = _numbers(w, count)
    elif len(own) == count:
        by_name = dict(zip(own, _numbers(w, count)))
        values = np.array([by_name[name] for name in names])
    else:
        raise FastbinError("the inputs know different items, so give w as {item: weight}")
    if not plain:
        values = values * _numbers([group.weight for group in y.groups or ()], count)
    if count and not values.any():
        raise FastbinError("every weight is 0, so no column is left to compare")
    return values


def _numbers(w: Any, count: int) -> np.ndarray:
    try:
        values = np.asarray(w, np.float64)
    except (TypeError, ValueError):
        raise TypeError("w is a number per column, or a {column: weight} mapping") from None
    if values.shape != (count,):
        raise FastbinError(f"w has the shape {values.shape}, but there are {count} columns")
    wrong = np.flatnonzero(~(np.isfinite(values) & (values >= 0)))
    if len(wrong):
        raise FastbinError(
            f"weight {wrong[0]} is {values[wrong[0]]}; weights must be finite and at least 0"
        )
    return values
