"""Passes over the columns of an array or CSR matrix, for `FeatureScaler`.

The command line's scalings share the rules on rounding, so this module must not import scikit-learn.
"""

import math
from typing import Any

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.settings import thread_count
from fastclust.runtime.threads import map_items

_NARROW = 64  # columns, below which NumPy works much faster down columns than along rows
_VALUES_IN_CACHE = 2**15
_VALUES_PER_CALL = 2**19  # enough to outweigh what a call to scikit-learn costs
# The relative differences that a few roundings can cause.
_FLOAT32_ROUNDING = 4 * 2.0**-23
_FLOAT64_ROUNDING = 1e-14


def is_narrow(X: Any) -> bool:
    """Whether `X` is dense, and best worked on in Fortran order."""
    return isinstance(X, np.ndarray) and X.shape[1] < _NARROW


def in_fortran_order(X: Array, copy: bool) -> Array:
    """`X` in Fortran order, copied by blocks of rows. NumPy would read all of `X` once for each column."""
    if X.flags.fortran:
        return X.copy(order="F") if copy else X
    out = np.empty(X.shape, X.dtype, order="F")
    step = max(_VALUES_IN_CACHE // X.shape[1], 1)
    for start in range(0, len(X), step):
        out[start : start + step] = X[start : start + step]
    return out


def row_blocks(X: Array) -> list[slice]:
    """Slices that cut the rows into a few large blocks, the same number for each thread."""
    blocks_per_thread = math.ceil(X.size / (4 * _VALUES_PER_CALL * thread_count()))
    n_blocks = thread_count() * blocks_per_thread
    fewest_rows = math.ceil(_VALUES_PER_CALL / X.shape[1])
    step = max(math.ceil(len(X) / n_blocks), fewest_rows)
    return [slice(start, start + step) for start in range(0, len(X), step)]


def refuse_infinity(X: Any) -> None:
    """Raise an error that names the first row with an infinite value. NaN is allowed."""
    infinite = np.isinf(X.data if hasattr(X, "tocsr") else X)
    if infinite.any():
        first = np.argwhere(infinite)[0, 0]
        row = X.indptr.searchsorted(first, "right") - 1 if hasattr(X, "tocsr") else first
        raise ValueError(f"X contains infinity in row {row}")


def column_bounds(X: Any) -> tuple[Array, Array]:
    """Bounds on each column's values."""
    if hasattr(X, "tocsr"):
        largest = np.zeros(X.shape[1])
        np.fmax.at(largest, X.indices, np.abs(X.data))
        return -largest, largest
    found = map_items(lambda block: (np.fmin.reduce(X[block]), np.fmax.reduce(X[block])), row_blocks(X))
    lows, highs = np.array(found, float).swapaxes(0, 1)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)


def units_for(low: Array, high: Array, method: str) -> Array:
    """What to divide each column by first: a power of two near its magnitude if that is extreme, else 1.

    scikit-learn takes a column of tiny values for a constant, and overflows when it squares huge ones.
    """
    largest = np.maximum(high, -low)
    spread = largest if method == "max" else high / 2 - low / 2
    is_extreme = (largest > 1e15) | ((largest < 1) & (spread > 0) & (spread < 1e-3))
    _, exponents = np.frexp(largest)
    return np.where(is_extreme, np.ldexp(1.0, exponents.clip(-1000, 1000)), 1.0)


def is_rounding(spreads: Array, sizes: Array, in_float32: Array | bool) -> Array:
    """Whether values of these sizes that differ by so little are equal, but for a few roundings."""
    return spreads <= np.where(in_float32, _FLOAT32_ROUNDING, _FLOAT64_ROUNDING) * np.abs(sizes)


def flat_columns(lows: Array, highs: Array, in_float32: Array | bool) -> tuple[Array, Array]:
    """Which columns vary only by rounding, and what to divide each of those by so that it stays flat."""
    is_flat = (highs > lows) & is_rounding(highs / 2 - lows / 2, highs / 2, in_float32)
    return is_flat, np.maximum(np.abs(highs[is_flat]), 1)


def multiply_columns(X: Any, factors: Array) -> Any:
    """Multiply the columns of an array or CSR matrix in place."""
    if hasattr(X, "tocsr"):
        X.data *= factors[X.indices]
    elif (factors != 1).any():
        X *= factors
    return X
