"""`Encoder`: the scikit-learn transformer from a frame to a `BitMatrix`."""

from copy import deepcopy
from importlib import import_module
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastbin.bits.matrix import BitMatrix
from fastbin.errors import FastbinError
from fastbin.tables.applying import apply
from fastbin.tables.encoding import Encoding
from fastbin.tables.fitting import fit
from fastbin.tables.frames import as_table
from fastbin.tables.options import Options


class Encoder(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn a pandas, Polars or PyArrow frame into bits that remember each column's kind.

    Kinds are guessed from the values. Where a guess could change the result, `fit` raises one
    error that lists every doubtful column and the options that settle it. Columns are given by
    name, by position from 0, or as text such as "2,5-9", which counts from 1; "all" is every
    column that has no other declaration.

    Parameters
    ----------
    id : column or False
        The row ids. By default, a first column that looks like ids, or else a pandas index.
    label : column
        A class column. It is kept out of the distances, and becomes the result's `labels`.
    ignore, asymmetric, symmetric, nominal, numeric : columns
        `nominal` also takes {column: levels}, to admit levels that `fit` does not see.
    ordinal : {column: levels from lowest to highest}, or columns of numbers
    present : value or {column: value or values}
        What means yes. One value applies to every two-valued column that is coded with it.
    missing : codes or {column: codes}
        Codes for a missing value, besides empty, NA, N/A, null, NaN and ?.
    blank : "absent" or "missing"
        What an empty cell means in a yes/no column.
    binarize : bool or columns
        Read numbers as counts, present above 0.
    weights : {column: weight}
    one_hot : bool or columns
        Make an asymmetric column of each level of symmetric, nominal and ordinal columns.
    discretizer : transformer
        Cuts numeric columns into ordinal ones: a `KBinsDiscretizer`, or anything with `cuts_`.
    fold_case : bool
        Levels that differ only in letter case are the same.
    decimal : "." or ","
        The decimal mark in text, where the cells leave it open.

    Examples
    --------
    >>> import pyarrow as pa
    >>> frame = pa.table({"id": ["a", "b"], "sex": ["m", "f"], "cough": ["yes", "no"]})
    >>> encoder = Encoder()
    >>> encoder.fit_transform(frame).to_numpy().tolist()
    [[True, True], [False, False]]
    >>> print(encoder.summary())
    id: id
    asymmetric: cough (yes)
    symmetric: sex (f/m)
    """

    _loaded = False

    def __init__(
        self,
        id: Any = None,
        label: Any = None,
        ignore: Any = (),
        asymmetric: Any = (),
        symmetric: Any = (),
        nominal: Any = (),
        ordinal: Any = None,
        numeric: Any = (),
        present: Any = None,
        missing: Any = (),
        blank: str | None = None,
        binarize: Any = False,
        weights: Any = None,
        one_hot: Any = False,
        discretizer: Any = None,
        fold_case: bool = False,
        decimal: str | None = None,
    ) -> None:
        self.id = id
        self.label = label
        self.ignore = ignore
        self.asymmetric = asymmetric
        self.symmetric = symmetric
        self.nominal = nominal
        self.ordinal = ordinal
        self.numeric = numeric
        self.present = present
        self.missing = missing
        self.blank = blank
        self.binarize = binarize
        self.weights = weights
        self.one_hot = one_hot
        self.discretizer = discretizer
        self.fold_case = fold_case
        self.decimal = decimal

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, levels and range. `y` gives a discretizer its classes."""
        if self._is_frozen():
            return self
        table, self._loaded = as_table(X), False
        self.encoding_ = fit([table], Options(**self.get_params(deep=False)), y)
        self.n_features_in_ = len(table.columns)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in table.named):
            self.feature_names_in_ = np.array(list(table.named), object)
        return self

    def transform(self, X: Any) -> Any:
        """A `BitMatrix`. Columns match by name; the id, label and ignored ones may be left out."""
        return self._output(apply(self._fitted(), as_table(X)), X)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        table = as_table(X)
        return self._output(apply(self.fit(table, y).encoding_, table), X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Give "pandas" or "polars" frames to a pipeline's next step. Frames do not keep kinds."""
        if transform not in (None, "default", "pandas", "polars"):
            raise FastbinError(f"transform is 'default', 'pandas' or 'polars', not {transform!r}")
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # `clone` copies this name.
        return self

    def _output(self, bits: BitMatrix, X: Any) -> Any:
        library = getattr(self, "_sklearn_output_config", {}).get("transform", "default")
        if library == "default":
            return bits
        frame, names = import_module(library).DataFrame, self.get_feature_names_out().tolist()
        if library == "polars":
            return frame(bits.to_numpy(), names, orient="row")
        return frame(bits.to_numpy(), X.index if hasattr(X, "iloc") else None, names)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([str(name) for name in self._fitted().layout()[1]], object)

    def summary(self) -> str:
        """What each column was taken for, in a few lines."""
        return "\n".join(self._fitted().summary())

    def to_json(self) -> str:
        return self._fitted().to_json()

    @classmethod
    def from_json(cls, text: str) -> Self:
        """A fitted encoder, from `to_json` or from a `BitMatrix`'s `encoding`.

        It keeps that encoding through `fit` and `clone`, until a parameter is set.
        """
        encoder = cls()
        encoder.encoding_, encoder._loaded = Encoding.from_json(text), True
        return encoder

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted encoding as JSON."""
        from fastbin.io.saving import save_encoding

        save_encoding(self.to_json(), path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """The fitted encoder in a JSON file, or the one inside a `.fastbin` file."""
        from fastbin.io.tables import read_encoding

        return cls.from_json(read_encoding(path).to_json())

    def _is_frozen(self) -> bool:
        """JSON holds no parameters, so fitting anew would forget every declaration."""
        return self._loaded and not Options(**self.get_params(deep=False)).given()

    def __sklearn_clone__(self) -> Self:
        return deepcopy(self) if self._is_frozen() else super().__sklearn_clone__()

    def _fitted(self) -> Encoding:
        check_is_fitted(self)
        return self.encoding_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = []
        return tags
