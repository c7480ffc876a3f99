"""The nearest centre to each row."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.backends import Backend, Search, load_backend
from fastclust.distance.metrics import directions, find_metric
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, INT32, Array
from fastclust.runtime.plans import HALF
from fastclust.runtime.threads import map_ranges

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
    X : array-like of shape (n_rows, n_features)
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
    entry, kernels = find_metric(metric), load_backend(backend)
    X, centers = checks.as_rows(X, "X", allow_empty=True), checks.as_rows(centers, "centers")
    checks.require_same_features(X, centers, "centers")
    checks.require_finite(centers=centers)
    limit = (
        math.inf
        if max_distance is None
        else entry.squared_limit(checks.as_real(max_distance, "max_distance"))
    )
    labels, distances = _outputs(out, X, centers)

    if entry.on_directions:
        search = _search_by_direction(centers, limit, len(X), kernels)
    else:
        search = kernels.nearest(centers.astype(FLOAT64), X.dtype, entry.form, limit, len(X))
    if not run_search(search, X, len(centers), labels, distances):
        checks.explain_failure(X=X, centers=centers)
    return Assignment(labels, distances)


def search_cost(n_centers: int, n_features: int) -> float:
    """Roughly, the nanoseconds that one row takes."""
    return 8 + n_features * 0.7 + n_centers * (0.08 + n_features / 45)


def run_search(search: Search, X: Array, n_centers: int, labels: Array, distances: Array) -> bool:
    """Search all of `X` on all threads, and return whether every distance is valid."""
    cost = search_cost(n_centers, X.shape[1])
    return all(
        map_ranges(lambda a, b: search(X[a:b], labels[a:b], distances[a:b]), len(X), cost, multiple=96)
    )


def _outputs(out: tuple[Array, Array] | None, X: Array, centers: Array) -> tuple[Array, Array]:
    dtype = np.promote_types(X.dtype, centers.dtype)
    if out is None:
        return np.empty(len(X), INT32), np.empty(len(X), dtype)
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError("out must be a pair of arrays: (labels, distances)")
    labels = checks.as_output(out[0], "out[0]", (len(X),), INT32, X, centers)
    return labels, checks.as_output(
        out[1], "out[1]", (len(X),), checks.float_dtype(out[1], dtype), X, centers, labels
    )


def _search_by_direction(centers: Array, limit: float, n_rows: int, backend: Backend) -> Search:
    """Search among directions, then let in the zero rows and centres, which have none."""
    units, is_zero = directions(centers, backend)
    nonzero, first_zero = np.flatnonzero(~is_zero), int(is_zero.argmax())
    any_zero = len(nonzero) < len(centers)
    search = backend.nearest(units[nonzero if len(nonzero) else [0]], FLOAT64, HALF, limit, n_rows)

    def search_block(X: Array, labels: Array, distances: Array) -> bool:
        rows, zero_rows = np.empty(X.shape), np.empty(len(X), bool)
        backend.unit_rows(X, rows, zero_rows)
        found = np.empty(len(X))
        valid = search(checks.read_only(rows), labels, found)
        if any_zero:
            if len(nonzero):
                labels[:] = np.where(labels < 0, -1, nonzero[labels])
            beaten = (found > 1) | ((found == 1) & (first_zero < labels)) | (not len(nonzero))
            labels[beaten], found[beaten] = first_zero if limit >= 2 else -1, 1
        labels[zero_rows], found[zero_rows] = first_zero if any_zero or limit >= 2 else -1, not any_zero
        distances[:] = found
        return valid

    def search_all(X: Array, labels: Array, distances: Array) -> bool:
        step = max(96, _DIRECTIONS_AT_ONCE // X.shape[1])
        blocks = (slice(start, start + step) for start in range(0, len(X), step))
        return all(search_block(X[block], labels[block], distances[block]) for block in blocks)

    return search_all
