"""Reading rows, and weighing their columns, for the methods that have centres."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastbin.bits.align import align
from fastbin.bits.matrix import BitMatrix
from fastbin.bits.numbers import all_numeric, pack_or_keep
from fastbin.bits.packing import pack
from fastbin.cluster.space import on_grid
from fastbin.engine.duplicates import distinct
from fastbin.engine.problem import pose
from fastbin.errors import FastbinError


def check_weights(values: Any, count: int, name: str, each: str) -> np.ndarray:
    weights = np.array(values, np.float64)
    if weights.shape != (count,):
        raise FastbinError(f"{name} needs {count:,} weights, one per {each}, not {weights.shape}")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise FastbinError(f"{name} must be finite and not negative, with some weight above 0")
    return weights


def row_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Weights whose sums are exact, so that rows can leave a cluster without a trace."""
    if sample_weight is None:
        return None
    weights = check_weights(sample_weight, n_rows, "sample_weight", "row")
    return on_grid(weights, weights.sum())


def collapse(bits: BitMatrix, weights: np.ndarray | None) -> tuple[BitMatrix, Any, Any]:
    """Where rows often repeat, the distinct ones, their weights and each row's place among them."""
    if len(bits) > 4096:
        sample = bits[np.random.default_rng(0).integers(len(bits), size=4096)]
        expected = len(bits) * -np.expm1(-4096 / len(bits))  # If no row repeated.
        if len(distinct(sample).first) < 0.8 * expected:
            first, kind = distinct(bits)
            return bits[first], np.bincount(kind, weights).astype(np.float64), kind
    return bits, weights, slice(None)


def line_weights(bits: BitMatrix, w: Any = None, scale: bool | str = "auto") -> np.ndarray:
    """The weight of each bit and numeric column in a squared distance."""
    if not isinstance(scale, bool | np.bool_) and scale != "auto":
        raise FastbinError(f'scale is True, False or "auto", not {scale!r}')
    problem = pose(bits, metric="gower", w=w)
    groups, given = problem.y.groups, problem.weights
    if given is None or groups is None:
        return np.ones(bits.shape[1]) if given is None else given
    scaled = bits.n_bits > 0 if scale == "auto" else scale
    weights = np.zeros(bits.shape[1])
    for group, weight in zip(groups, given):
        span = group.span or 1
        if group.kind == "numeric":
            weights[bits.n_bits + group.start] = weight / span**2 if scaled else weight
        else:
            share = {"nominal": 0.5, "ordinal": 1 / span}.get(group.kind, 1)
            weights[group.start : group.stop] = weight * share
    return weights


def in_layout(X: Any, layout: BitMatrix) -> BitMatrix:
    """New rows with the columns of the fitted ones, matched by name.

    An item that the fit never saw is as far from one centre as from another, and is dropped.
    """
    bits = pack(X) if layout.numbers is None else pack_or_keep(X)
    if layout.numbers is not None and layout.groups is None and bits.groups is None:
        bits = all_numeric(bits, "KMeans")
    elif bits.numbers is not None and layout.numbers is None and layout.groups is None:
        raise FastbinError("the model was fitted on bits, but these rows have numeric columns")
    bits = align(bits, layout)
    if bits.n_bits > layout.n_bits:
        row, column, missing = bits.cells()
        known, shape = column < layout.n_bits, (len(bits), layout.n_bits)
        bits = BitMatrix.from_cells(row[known], column[known], shape, missing[known], ids=bits.ids)
    return replace(bits, groups=layout.groups)
