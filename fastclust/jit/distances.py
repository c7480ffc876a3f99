"""Distance functions that a user's compiled code can call. Each checks its input, and runs on one thread."""

import math

import numpy as np

from fastclust.kernels.deciding_distance import is_faithful
from fastclust.kernels.distance_tile import fill_block
from fastclust.kernels.farthest_pair import farthest_pairs
from fastclust.kernels.float32_screen import Centers, shift_centers
from fastclust.kernels.frames import find_frame
from fastclust.kernels.int8_screen import label_rows
from fastclust.kernels.sorting import counting_sort
from fastclust.kernels.unscreened import assign_directly, is_small, report_rows
from fastclust.runtime import magnitudes, plans
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel, subroutine
from fastclust.runtime.magnitudes import SMALLEST_SQUARE
from fastclust.runtime.plans import ROOT, SQUARE, MatrixPlan
from fastclust.simd.access import is_contiguous, scratch
from fastclust.simd.panels import Frame, padded
from fastclust.simd.target import ROWS

_BAD_VALUE = "a value is NaN or infinite, or a distance overflows or underflows"
_BLOCK_ROWS = 384

cancellation = helper(plans.cancellation)
trusted_range = helper(magnitudes.trusted_range)


@kernel
def assign(X: Array, centers: Array, labels: Array, distances: Array, squared: bool = False) -> None:
    """Fill int32 `labels` with each row's nearest centre, and `distances` with how far that is."""
    _require_rows(X, centers)
    n_centers, n_features = centers.shape
    form = SQUARE if squared else ROOT
    if (
        n_centers == 0
        or labels.shape != X.shape[:1]
        or distances.shape != X.shape[:1]
        or labels.itemsize != 4
    ):
        raise ValueError("there must be a centre, and for each row an int32 label and a distance")
    if not (is_contiguous(labels) and is_contiguous(distances)):
        raise ValueError("outputs must be C-contiguous")
    if is_small(X.shape[0], n_centers, n_features) and assign_directly(X, centers, form, labels, distances):
        return
    exact = scratch(np.float64, n_centers, n_features)
    origin = scratch(X, 1, padded(n_features))
    all_indices = scratch(np.int32, n_centers + ROWS)
    for center in range(n_centers + ROWS):
        all_indices[center] = min(center, n_centers)
    for center in range(n_centers):
        for feature in range(n_features):
            exact[center, feature] = centers[center, feature]
            if not abs(exact[center, feature]) < math.inf:
                raise ValueError(_BAD_VALUE)
    shifted = scratch(np.float32, n_centers + 1, padded(n_features))
    half_norms = scratch(np.float32, n_centers + 1)
    frame = Frame(origin, find_frame(exact, origin))
    prepared = Centers(exact, shifted, half_norms, all_indices, frame)
    shift_centers(prepared, 0, n_centers + 1)
    label_rows(X, None, prepared, None, 0.0, labels, labels[:0])
    if not report_rows(X, exact, form, math.inf, labels, distances):
        raise ValueError(_BAD_VALUE)


@kernel
def pairwise_distances(X: Array, Y: Array, out: Array, squared: bool = False) -> None:
    """Fill ``out[i, j]`` with the distance from ``X[i]`` to ``Y[j]``. All three have one dtype."""
    _require_rows(X, Y)
    n_rows, n_features = X.shape
    form = SQUARE if squared else ROOT
    if (
        out.shape != (n_rows, Y.shape[0])
        or not is_contiguous(out)
        or not X.itemsize == Y.itemsize == out.itemsize
    ):
        raise ValueError("out must be C-contiguous, of shape (len(X), len(Y)), and of the dtype of both")
    if out.size == 0:
        return
    origin = scratch(X, 1, padded(n_features))
    by_products = n_features > plans.MOST_FEATURES_BY_DIFFERENCES
    for feature in range(origin.shape[1]):
        origin[0, feature] = 0
    if by_products:
        find_frame(Y, origin)
    floor, ceiling = trusted_range(out.itemsize)
    cancelling = cancellation(n_features, X.itemsize, form)
    plan = MatrixPlan(form, False, by_products, origin, cancelling, floor, ceiling)
    for top in range(0, n_rows, _BLOCK_ROWS):
        if not fill_block(X, Y, plan, top, min(top + _BLOCK_ROWS, n_rows), 0, Y.shape[0], out.ravel()):
            raise ValueError(_BAD_VALUE)


@kernel
def diameter(X: Array) -> tuple[float, int, int]:
    """The largest distance, and the first rows ``i <= j`` that are so far apart. Every pair is screened."""
    _require_rows(X, X)
    if X.shape[0] == 0:
        raise ValueError("X is empty")
    return _farthest(X, np.arange(X.shape[0]))


@kernel
def cluster_diameters(X: Array, labels: Array, out: Array) -> None:
    """Fill ``out[c]`` with the diameter of the rows labelled c, or 0 if there are none. Label -1 is noise."""
    _require_rows(X, X)
    if labels.shape != X.shape[:1]:
        raise ValueError("there must be a label for each row")
    for label in labels:
        if not -1 <= label < out.shape[0]:
            raise ValueError("labels must be from -1 to len(out) - 1")
    ends = np.zeros(out.shape[0] + 1, np.intp)
    rows = scratch(np.intp, X.shape[0])
    counting_sort(labels, -1, ends, rows)
    for cluster in range(out.shape[0]):
        out[cluster] = _farthest(X, rows[ends[cluster] : ends[cluster + 1]])[0]


@kernel
def _farthest(X: Array, rows: Array) -> tuple[float, int, int]:
    block = scratch(np.intp, 1, 4)
    record = scratch(np.float64, 1)
    pair = scratch(np.intp, 1, 2)
    record[0] = 0
    pair[0, 0], pair[0, 1] = X.shape[0], X.shape[0]
    for top in range(0, rows.shape[0], _BLOCK_ROWS // 2):
        block[0, 0], block[0, 1] = top, min(top + _BLOCK_ROWS // 2, rows.shape[0])
        block[0, 2], block[0, 3] = top, rows.shape[0]
        farthest_pairs(X, rows, block, record, pair)
        if not SMALLEST_SQUARE < record[0] < math.inf:  # such a record is valid only if all rows are equal
            for i in rows:
                if not is_faithful(X, rows[0], X, i, record[0], SQUARE, 8):
                    raise ValueError(_BAD_VALUE)
            break
    return math.sqrt(record[0]), pair[0, 0], pair[0, 1]


@subroutine
def _require_rows(X: Array, other: Array) -> None:
    if X.shape[1] != other.shape[1] or X.shape[1] == 0:
        raise ValueError("inputs must have the same number of features, and at least one")
    if not (is_contiguous(X) and is_contiguous(other)):
        raise ValueError("inputs must be C-contiguous")
