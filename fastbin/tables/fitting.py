"""Fitting one `Encoding` to one or more tables."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np

from fastbin.errors import FastbinError
from fastbin.spelling import option
from fastbin.tables.applying import check_columns, labels_of
from fastbin.tables.columns import Table
from fastbin.tables.doubts import Doubts
from fastbin.tables.encoding import Encoding, Rule
from fastbin.tables.evidence import Evidence, holds_ids
from fastbin.tables.guessing import Guesser
from fastbin.tables.options import Declared, Options
from fastbin.tables.words import is_id_header, text_of


def fit(tables: list[Table], options: Options, y: Any = None) -> Encoding:
    """Levels and ranges come from all the tables. Positions refer to the first."""
    for table in tables:
        if not table.n_rows:
            raise FastbinError(f"{table.source} has no rows")
    names = list(dict.fromkeys(name for table in tables for name in table.named))
    declared = Declared(options, names)
    largest = max(tables, key=lambda table: table.n_rows)
    id = declared.id if options.id is not None else _guess_id(largest, declared)
    aside = {id, declared.label} | declared.ignored
    kept = [name for name in names if name not in aside and name in largest.named]
    if not kept:
        raise FastbinError(
            f"{largest.source} has no column to compare besides its id, label and ignored ones; "
            f"check the delimiter, or use {option('id', False)} if the first column is data"
        )
    ignored = tuple(name for name in names if name in declared.ignored)
    encoding = Encoding(
        [],
        id,
        declared.label,
        declared.missing.get(declared.label, ()) if declared.label is not None else (),
        ignored,
    )
    encoding.blank, encoding.decimal, encoding.options = (
        options.blank,
        options.decimal,
        options.given(),
    )
    for table in tables:
        check_columns(table, encoding, kept)
    columns = [Evidence(name, tables, declared.codes(name), options.decimal) for name in kept]
    doubts = Doubts(names, " and ".join(table.source for table in tables))
    guesser = Guesser(columns, options, declared, doubts)
    encoding.rules = [guesser.rule(column) for column in columns]
    doubts.stop()
    if options.discretizer is not None:
        _discretize(encoding, columns, options.discretizer, _classes(tables, encoding, y))
    for rule in encoding.rules:
        rule.missing, rule.weight = declared.codes(rule.name), declared.weights.get(rule.name, 1.0)
        wanted = options.one_hot is True or rule.name in declared.one_hot
        rule.one_hot = wanted and rule.kind not in ("asymmetric", "numeric")
    return encoding


def _guess_id(table: Table, declared: Declared) -> Any:
    if not table.columns:
        return None
    first = table.columns[0]
    spoken_for = (
        declared.kinds,
        declared.present,
        declared.weights,
        declared.counted,
        declared.one_hot,
    )
    if first.name == declared.label or any(
        first.name in names for names in (declared.ignored, *spoken_for)
    ):
        return None
    index_names_rows = table.index is not None and not isinstance(table.index[0], int)
    if index_names_rows and not is_id_header(first.name):
        return None
    return first.name if holds_ids(first) else None


def _classes(tables: list[Table], encoding: Encoding, y: Any) -> np.ndarray | None:
    """A class number for each row, from `y` or the label column; -1 where there is none."""
    if y is None and encoding.label is None:
        return None
    if y is not None:
        labels = np.asarray(y, object).ravel().tolist()
        if len(labels) != tables[0].n_rows:
            raise FastbinError(f"there are {tables[0].n_rows} rows but {len(labels)} classes in y")
    else:
        found = [(labels_of(table, encoding), table.n_rows) for table in tables]
        labels = [v for part, n in found for v in ([None] * n if part is None else part.tolist())]
    texts = {label: text_of(label) for label in set(labels)}
    numbers = {text: at for at, text in enumerate(sorted(set(texts.values()) - {""}))}
    codes = {label: numbers.get(text, -1) for label, text in texts.items()}
    return np.fromiter(map(codes.__getitem__, labels), np.int64, len(labels))


def _discretize(
    encoding: Encoding, columns: list[Evidence], discretizer: Any, classes: np.ndarray | None
) -> None:
    numeric = [at for at, rule in enumerate(encoding.rules) if rule.kind == "numeric"]
    if not numeric:
        return
    numbers = np.stack([columns[at].numbers.values for at in numeric]).T
    for at, cuts in zip(numeric, _cuts(discretizer, numbers, classes), strict=True):
        cuts = np.unique(np.asarray(cuts, np.float64))
        values = columns[at].numbers.values
        ends = [f.reduce(values, initial=np.nan) for f in (np.fmin, np.fmax)]
        span = float(np.ptp(np.searchsorted(cuts, ends, "right"))) or 1.0
        edges = [f"{edge:.12g}" for edge in (-np.inf, *cuts, np.inf)]
        levels = tuple(f"[{low}, {high})" for low, high in zip(edges, edges[1:]))
        name = columns[at].name
        encoding.rules[at] = Rule(
            name, "ordinal", levels, "number", cuts=tuple(cuts.tolist()), span=span
        )


def _cuts(discretizer: Any, numbers: np.ndarray, classes: np.ndarray | None) -> list[Any]:
    if hasattr(discretizer, "strategy") and hasattr(discretizer, "n_bins"):
        # KBinsDiscretizer refuses NaN, and its columns are independent, so each is fitted alone.
        cuts: list[Any] = []
        for values, n_bins in zip(numbers.T, np.broadcast_to(discretizer.n_bins, len(numbers.T))):
            values = values[~np.isnan(values), None]
            if len(values) == 0 or np.ptp(values) == 0:
                cuts.append([])
                continue
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of merged bins
                fitted = deepcopy(discretizer).set_params(n_bins=int(n_bins)).fit(values)
            cuts.append(fitted.bin_edges_[0][1:-1])
        return cuts
    if classes is None and _needs_classes(discretizer):
        raise FastbinError(
            f"{type(discretizer).__name__} cuts by class; name the class column with "
            + option("label", "COLUMN")
        )
    if classes is not None:
        numbers, classes = numbers[classes >= 0], classes[classes >= 0]
    fitted = deepcopy(discretizer)
    fitted.fit(numbers, classes)
    if not hasattr(fitted, "cuts_"):
        raise TypeError("a discretizer is a KBinsDiscretizer, or has `cuts_` for each column")
    return list(fitted.cuts_)


def _needs_classes(discretizer: Any) -> bool:
    tags = getattr(discretizer, "__sklearn_tags__", None)
    return tags is not None and tags().target_tags.required
