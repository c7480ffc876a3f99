"""The float64 distances that decide every result. See docs/exactness.md.

`deciding_distance` is the definition. `squared_distance` adds the same terms in SIMD order, which is faster
but can differ in the last bits. So a comparison that those bits could change uses the definition.
"""

import math

import numpy as np

from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.magnitudes import (
    LARGEST_FLOAT32_RESULT,
    LARGEST_MODERATE_SQUARE,
    SMALLEST_FLOAT32_RESULT,
    SMALLEST_MODERATE_SQUARE,
    SMALLEST_SQUARE,
)
from fastclust.runtime.plans import HALF, ROOT
from fastclust.simd.access import load_octet
from fastclust.simd.target import OCTET
from fastclust.simd.vector import Vector, minimum, square_root, to_float64, total

EPSILON = 2.0**-52


@subroutine
def deciding_distance(X: Array, i: int, Y: Array, j: int) -> float:
    """The squared differences of ``X[i]`` and ``Y[j]``, added in feature order."""
    squared = 0.0
    for feature in range(X.shape[1]):
        difference = np.float64(X[i, feature]) - np.float64(Y[j, feature])
        squared += difference * difference
    return squared


@helper
def squared_distance(X: Array, i: int, Y: Array, j: int) -> float:
    """The same sum in another fixed order, eight features at a time."""
    return total(partial_sums(X, i, Y, j))


@helper
def partial_sums(X: Array, i: int, Y: Array, j: int) -> Vector:
    """Eight partial sums whose `total` is the `squared_distance`."""
    tail = (X.shape[1] - 1) & -OCTET  # where the last octet starts, which may be incomplete
    count = X.shape[1] - tail
    differences = to_float64(load_octet(X, (i, tail), count)) - to_float64(load_octet(Y, (j, tail), count))
    sums = differences * differences
    feature = 0
    while feature < tail:
        differences = to_float64(load_octet(X, (i, feature))) - to_float64(load_octet(Y, (j, feature)))
        sums += differences * differences
        feature += OCTET
    return sums


@helper
def too_close_to_call(first: float, second: float, n_features: int) -> bool:
    """Whether the order of summation could change which of two squared distances is less."""
    return abs(first - second) <= (n_features + 2) * 2 * EPSILON * first


@subroutine
def is_nearer(X: Array, i: int, Y: Array, j: int, squared: float, rival: int, rival_squared: float) -> bool:
    """Whether ``Y[j]`` is nearer to ``X[i]`` than ``Y[rival]`` is, given both `squared_distance`s."""
    if too_close_to_call(squared, rival_squared, X.shape[1]):
        squared = deciding_distance(X, i, Y, j)
        rival_squared = deciding_distance(X, i, Y, rival)
        if squared == rival_squared:
            return j < rival
    return squared < rival_squared


@helper
def in_form(squared: float, form: int) -> float:
    """The distance that a metric reports for a squared Euclidean one."""
    if form == ROOT:
        return math.sqrt(squared)
    return min(squared / 2, 2.0) if form == HALF and squared < math.inf else squared


@helper
def lanes_in_form(squared: Vector, form: int) -> Vector:
    """`in_form` for a vector of finite values."""
    if form == ROOT:
        return square_root(squared)
    return minimum(squared * 0.5, 2) if form == HALF else squared


@subroutine
def is_faithful(X: Array, i: int, Y: Array, j: int, squared: float, form: int, itemsize: int) -> bool:
    """Whether a squared distance survived overflow and underflow, and fits a float of `itemsize` bytes."""
    if form == HALF:  # cosine distances are promised only to within rounding
        return squared < math.inf
    if squared < SMALLEST_SQUARE:
        n_different = 0
        for feature in range(X.shape[1]):
            n_different += X[i, feature] != Y[j, feature]
        return n_different == 0
    if itemsize == 8:
        return squared < math.inf
    return SMALLEST_FLOAT32_RESULT < in_form(squared, form) < LARGEST_FLOAT32_RESULT


@kernel
def unit_rows(X: Array, out: Array, is_zero: Array) -> None:
    """Divide each row by its length, in float64. Zero rows stay zero, and bad rows become NaN."""
    for i in range(X.shape[0]):
        is_zero[i] = normalize(X[i], out[i])


@subroutine
def normalize(row: Array, out: Array) -> bool:
    """Write one row divided by its length, and return whether the row is zero."""
    scale = 1.0
    squared = _squared_length(row, 1.0)
    if not SMALLEST_MODERATE_SQUARE < squared < LARGEST_MODERATE_SQUARE:
        scale = 2.0**600 if squared < 1 else 2.0**-600  # a power of two changes no digit
        squared = _squared_length(row, scale)
    length = math.sqrt(squared) if squared != 0 else 1.0
    for feature in range(row.shape[0]):
        out[feature] = row[feature] * scale / length
    return squared == 0


@helper
def _squared_length(row: Array, scale: float) -> float:
    squared = 0.0
    for feature in range(row.shape[0]):
        value = row[feature] * scale
        squared += value * value
    return squared
