"""What the discretisers share: their input, `cuts_` and `transform`."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fastbin.bits.packing import is_frame
from fastbin.cluster.labelings import read_labels
from fastbin.discretize.counts import Counts, count_classes
from fastbin.engine.threads import run
from fastbin.errors import FastbinError, TooLargeError

MAX_CLASSES = 1000


class Labelled(NamedTuple):
    """The rows that have a class."""

    numbers: np.ndarray
    codes: np.ndarray
    n_classes: int

    def counts(self, column: int) -> Counts:
        return count_classes(self.numbers[:, column], self.codes, self.n_classes)


def check_count(name: str, value: Any) -> None:
    """None, or a whole number from 1."""
    if value is not None and (not isinstance(value, Integral) or int(value) < 1):
        raise FastbinError(f"{name} is a whole number from 1, not {value!r}")


class Discretizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Base class. A subclass finds the cuts."""

    n_jobs: int | None

    def _find_cuts(self, rows: Labelled) -> list[np.ndarray]:
        raise NotImplementedError

    def _each_column(self, rows: Labelled, function: Callable[[Counts], Any]) -> list[Any]:
        columns = range(rows.numbers.shape[1])
        n_jobs = self.n_jobs if len(rows.codes) > 2000 else 1
        return list(run(lambda column: function(rows.counts(column)), columns, n_jobs=n_jobs))

    def _numbers(self, X: Any, reset: bool) -> np.ndarray:
        names = list(getattr(self, "feature_names_in_", ()))
        if not reset and names and is_frame(X):
            frame = nw.from_native(X, eager_only=True)
            X = frame[names].to_native() if set(frame.columns) == set(names) else X
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find `cuts_`, an ascending array per column. Missing values and classes are skipped."""
        if y is None:
            raise FastbinError(
                f"{type(self).__name__} requires y to be passed, but the target y is None; "
                "without classes, use scikit-learn's KBinsDiscretizer"
            )
        numbers = self._numbers(X, reset=True)
        if not hasattr(y, "__len__") or getattr(y, "shape", ())[1:] == (1,):
            y = np.asarray(y).ravel()
        codes, names = read_labels(y, len(numbers), noise=False)
        if not names:
            raise FastbinError("no row has a class to cut by")
        if len(names) > MAX_CLASSES:
            raise TooLargeError(
                f"the labels take {len(names):,} values, past the limit of {MAX_CLASSES:,}; "
                "give classes, not measurements or ids"
            )
        if not (known := codes >= 0).all():
            numbers, codes = numbers[known], codes[known]
        self.cuts_ = self._find_cuts(Labelled(numbers, codes.astype(np.int16), len(names)))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Each value's interval, from 0, or NaN. A value equal to a cut is in the upper one."""
        check_is_fitted(self, "cuts_")
        numbers = self._numbers(X, reset=False)
        intervals = np.empty(numbers.shape, order="F")
        for at, cuts in enumerate(self.cuts_):
            intervals[:, at] = np.searchsorted(cuts, numbers[:, at], "right")
        intervals[np.isnan(numbers)] = np.nan
        return intervals

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags
