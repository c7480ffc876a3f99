"""The nearest centre to each row."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.backends import Backend, Search, backend_for, load_backend
from fastclust.distance.metrics import Metric, directions, find_metric
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT32, FLOAT64, INT32, Array, Csr
from fastclust.runtime.plans import HALF, ROOT, SQUARE
from fastclust.runtime.settings import backend_name
from fastclust.runtime.threads import map_ranges

_MOST_FEW_ROWS = 256
_DIRECTIONS_AT_ONCE = 2**17  # values, so that they are still in cache when searched


class Assignment(NamedTuple):
    """Each row's nearest centre, and its distance from that centre."""

    labels: Array
    distances: Array


def assign(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    metric: str = "euclidean",
    max_distance: float | None = None,
    out: tuple[Array, Array] | None = None,
    backend: str | None = None,
) -> Assignment:
    """Find the nearest centre to each row, exactly. Ties go to the lowest index.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
    centers : array-like of shape (n_centers, n_features)
    metric : {"euclidean", "sqeuclidean", "cosine"}
    max_distance : float, optional
        Rows farther than this from every centre get the label -1. They keep their distance.
    out : (labels, distances), optional
        Contiguous arrays to fill: int32, and float32 or float64.
    backend : {"numba", "c", "reference"}, optional

    Returns
    -------
    labels : int32 array of shape (n_rows,)
    distances : array of shape (n_rows,)
        float32 if both inputs compute as float32, else float64.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.assign([[0, 0], [9, 9]], [[5, 12], [9, 8]])
    Assignment(labels=array([1, 1], dtype=int32), distances=array([12.04159458,  1.        ]))
    """
    if type(X) is np.ndarray and type(centers) is np.ndarray and max_distance is None:
        quick = _assign_few(X, centers, metric, out, backend)
        if quick is not None:
            return quick
    entry, rows = find_metric(metric), checks.as_matrix(X, "X", allow_empty=True)
    kernels, centers = load_backend(backend_for(rows, backend)), checks.as_rows(centers, "centers")
    checks.require_same_features(rows, centers, "centers")
    checks.require_finite(centers=centers)
    limit = (
        math.inf
        if max_distance is None
        else entry.squared_limit(checks.as_real(max_distance, "max_distance"))
    )
    labels, distances = _outputs(out, rows, centers)

    if isinstance(rows, Csr):
        valid = _assign_sparse(rows, centers, entry, limit, labels, distances, kernels)
    elif entry.on_directions:
        valid = run_search(
            _search_by_direction(centers, limit, len(rows), kernels), rows, len(centers), labels, distances
        )
    else:
        search = kernels.nearest(centers.astype(FLOAT64), rows.dtype, entry.form, limit, len(rows))
        valid = run_search(search, rows, len(centers), labels, distances)
    if not valid:
        checks.explain_failure(X=rows, centers=centers)
    return Assignment(labels, distances)


def _assign_few(X: Array, centers: Array, metric: str, out: Any, backend: str | None) -> Assignment | None:
    """The short way for servers that assign a row at a time. None sends the call the general way."""
    dtype, form = X.dtype, ROOT if metric == "euclidean" else SQUARE if metric == "sqeuclidean" else None
    if form is None or not (dtype is FLOAT32 or dtype is FLOAT64) or X.ndim != 2 or len(X) > _MOST_FEW_ROWS:
        return None
    if out is None:
        out = np.empty(len(X), INT32), np.empty(len(X), dtype)
    if (
        type(out) is tuple
        and len(out) == 2
        and backend_name(backend) == "numba"
        and _numba_backend().assign_few(X, centers, form, *out)
    ):
        return tuple.__new__(Assignment, out)
    return None


_numba_backend: Any = functools.cache(lambda: load_backend("numba"))


def search_cost(n_centers: int, n_features: int) -> float:
    """Roughly, the nanoseconds that one row takes."""
    return 8 + n_features * 0.7 + n_centers * (0.08 + n_features / 45)


def run_search(search: Search, X: Array, n_centers: int, labels: Array, distances: Array) -> bool:
    """Search all of `X` on all threads, and return whether every distance is valid."""
    cost = search_cost(n_centers, X.shape[1])
    return all(
        map_ranges(lambda a, b: search(X[a:b], labels[a:b], distances[a:b]), len(X), cost, multiple=96)
    )


def _outputs(out: tuple[Array, Array] | None, X: Array | Csr, centers: Array) -> tuple[Array, Array]:
    shape, dtype = X.shape[:1], np.promote_types(X.dtype, centers.dtype)
    if out is None:
        return np.empty(shape, INT32), np.empty(shape, dtype)
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError("out must be a pair of arrays: (labels, distances)")
    labels = checks.as_output(out[0], "out[0]", shape, INT32, X, centers)
    return labels, checks.as_output(
        out[1], "out[1]", shape, checks.float_dtype(out[1], dtype), X, centers, labels
    )


class _CenterDirections:
    """The centres that have a direction are searched. Zero centres and zero rows are let in afterwards."""

    def __init__(self, centers: Array, limit: float, backend: Backend) -> None:
        units, is_zero = directions(centers, backend)
        self.nonzero, self.first_zero, self.any_zero = (
            np.flatnonzero(~is_zero),
            int(is_zero.argmax()),
            is_zero.any(),
        )
        self.searched, self.reaches_zero = units[self.nonzero if len(self.nonzero) else [0]], limit >= 2

    def admit_zeros(self, zero_rows: Array, labels: Array, distances: Array) -> None:
        if self.any_zero:
            if len(self.nonzero):
                labels[:] = np.where(labels < 0, -1, self.nonzero[labels])
            beaten = (
                (distances > 1) | ((distances == 1) & (self.first_zero < labels)) | (not len(self.nonzero))
            )
            labels[beaten], distances[beaten] = self.first_zero if self.reaches_zero else -1, 1
        labels[zero_rows] = self.first_zero if self.any_zero or self.reaches_zero else -1
        distances[zero_rows] = not self.any_zero


def _assign_sparse(
    X: Csr, centers: Array, metric: Metric, limit: float, labels: Array, distances: Array, backend: Backend
) -> bool:
    from fastclust.distance import sparse  # imports numba

    if metric.on_directions:
        targets, (X, zero_rows) = _CenterDirections(centers, limit, backend), sparse.directions(X)
        centers = targets.searched
    labels[:], squared = sparse.nearest(X, centers.astype(FLOAT64), limit)
    found = metric.report(squared)
    if metric.on_directions:
        targets.admit_zeros(zero_rows, labels, found)
    return bool(np.isfinite(squared).all()) and sparse.store_faithfully(
        found, distances, X.data, centers, metric.on_directions
    )


def _search_by_direction(centers: Array, limit: float, n_rows: int, backend: Backend) -> Search:
    targets = _CenterDirections(centers, limit, backend)
    search = backend.nearest(targets.searched, FLOAT64, HALF, limit, n_rows)

    def search_block(X: Array, labels: Array, distances: Array) -> bool:
        rows, zero_rows, found = np.empty(X.shape), np.empty(len(X), bool), np.empty(len(X))
        backend.unit_rows(X, rows, zero_rows)
        valid = search(checks.read_only(rows), labels, found)
        targets.admit_zeros(zero_rows, labels, found)
        distances[:] = found
        return valid

    def search_all(X: Array, labels: Array, distances: Array) -> bool:
        step = max(96, _DIRECTIONS_AT_ONCE // X.shape[1])
        blocks = (slice(start, start + step) for start in range(0, len(X), step))
        return all(search_block(X[block], labels[block], distances[block]) for block in blocks)

    return search_all
