"""Rows with too few answers to be clustered.

Such a row is close to everything and would join unrelated clusters. Every estimator therefore
takes `min_answered=0.5`, clusters the other rows, gives these the label -1, lists them in
`incomplete_` and warns once:

    kept = keep_answered(bits, self.min_answered)
    self.labels_ = kept.spread(cluster(kept.rows))
    self.incomplete_ = kept.incomplete
"""

import sys
import traceback
import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastbin.bits import rows as storage
from fastbin.bits.matrix import BitMatrix
from fastbin.errors import FastbinError
from fastbin.spelling import option

_LIBRARIES = ("fastbin.", "sklearn.")


class IncompleteRowsWarning(UserWarning):
    """Some rows have too few answers to be clustered, and were given the label -1."""


class Kept(NamedTuple):
    """The rows that have enough answers, and the way back to the user's row numbers."""

    rows: Any
    """The input less the incomplete rows; the input itself if there are none."""
    incomplete: np.ndarray
    """The ascending positions of the rows left out."""

    @property
    def positions(self) -> np.ndarray:
        """Where each kept row was in the input."""
        return np.delete(np.arange(len(self.rows) + len(self.incomplete)), self.incomplete)

    def spread(self, values: np.ndarray, fill: Any = -1) -> np.ndarray:
        """A value per kept row as a value per input row."""
        if not len(self.incomplete):
            return values
        return np.insert(values, self.incomplete - np.arange(len(self.incomplete)), fill, axis=0)


def count_unanswered(X: BitMatrix | np.ndarray) -> tuple[np.ndarray, int]:
    """Each row's number of missing answers, and the number of questions.

    A question is a column of the table, however many bits encode it. An array holds numbers.
    """
    if not isinstance(X, BitMatrix):
        return np.isnan(X).sum(axis=1), X.shape[1]
    gaps = np.zeros(len(X), np.int64) if X.numbers is None else np.isnan(X.numbers).sum(axis=1)
    if X.masked:
        first_bits = np.full(X.n_bits, X.groups is None)
        first_bits[[group.start for group in X.groups or () if group.kind != "numeric"]] = True
        if storage.is_listed(X.rows):
            row, column, missing = X.cells()
            gaps += np.bincount(row[missing & first_bits[column]], minlength=len(X))
        else:
            flags, chosen = np.asarray(X.missing), storage.pack_flags(first_bits)
            for part in storage.chunks(*flags.shape):
                gaps[part] += np.bitwise_count(flags[part] & chosen).sum(axis=1, dtype=np.int64)
    return gaps, X.shape[1] if X.groups is None else len(X.groups)


def find_incomplete(X: BitMatrix | np.ndarray, min_answered: float = 0.5) -> np.ndarray:
    """The positions of the rows that answer less than the share `min_answered` of the columns.

    >>> find_incomplete(np.array([[1, 0, 1], [1, np.nan, np.nan]])).tolist()
    [1]
    """
    if not isinstance(min_answered, Real) or not 0 <= min_answered <= 1:
        raise FastbinError(f"min_answered is a share from 0 to 1, not {min_answered!r}")
    gaps, n_questions = count_unanswered(X)
    suspects = np.flatnonzero(gaps)
    return suspects[(n_questions - gaps[suspects]) / n_questions < min_answered]


def _callers_level() -> int:
    """The `stacklevel` at which a warning points at the user's own line."""
    frames = enumerate(traceback.walk_stack(sys._getframe(1)), 1)
    homes = ((level, frame.f_globals.get("__name__", "")) for level, (frame, _) in frames)
    return next((level for level, home in homes if not home.startswith(_LIBRARIES)), 1)


def keep_answered(X: BitMatrix | np.ndarray, min_answered: float = 0.5, fit: bool = True) -> Kept:
    """Set the incomplete rows aside, with a warning. In a `fit`, some row must remain."""
    incomplete = find_incomplete(X, min_answered)
    if not len(incomplete):
        return Kept(X, incomplete)
    lacking = f"under {100 * min_answered:g}% of the columns"
    if fit and len(incomplete) == len(X):
        raise FastbinError(
            f"every row answers {lacking}; "
            f"leave out the emptiest columns, or use {option('min_answered', 0)}"
        )
    ids = getattr(X, "ids", None)
    shown = (incomplete[:5] if ids is None else ids[incomplete[:5]]).tolist()
    listed = ", ".join(map(repr, shown)) + ", ..." * (len(incomplete) > 5)
    warnings.warn(
        f"{len(incomplete):,} of {len(X):,} rows answer {lacking} and have the label -1 "
        f"({'row' if ids is None else 'id'} {listed}); "
        f"{option('min_answered', 0)} clusters them too",
        IncompleteRowsWarning,
        stacklevel=_callers_level(),
    )
    return Kept(X[np.delete(np.arange(len(X)), incomplete)], incomplete)
