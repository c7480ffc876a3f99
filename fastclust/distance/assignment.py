"""The nearest centre to each row."""

import functools
import math
import os
from typing import Any, NamedTuple

import numpy as np

from fastclust import streams
from fastclust.backends import Backend, Search, load_backend
from fastclust.metrics.directions import CenterDirections, directions
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.strips import nearest_columns
from fastclust.metrics.table import ARC, METRICS, MetricName
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT32, FLOAT64, INT32, Array, Csr
from fastclust.runtime.magnitudes import LARGEST_VALUE, has_tiny_values
from fastclust.runtime.plans import HALF, SQUARE
from fastclust.runtime.settings import backend_name
from fastclust.runtime.threads import map_ranges

_MOST_ROWS_FOR_FAST_PATH = 256
# The metrics whose rows the screens take as they are.
_PLAIN_FORMS = {
    name: entry.form
    for name, entry in METRICS.items()
    if entry.is_screened and not (entry.prepare or entry.on_directions)
}
_DIRECTIONS_AT_ONCE = 2**17  # so few values are normalised at once that they are searched from cache


class Assignment(NamedTuple):
    """Each row's nearest centre, and its distance from that centre."""

    labels: Array
    distances: Array


def assign(
    X: Any,
    centers: Any,
    *,
    metric: MetricName = "euclidean",
    max_distance: float | None = None,
    out: tuple[Any, Any] | None = None,
    backend: str | None = None,
) -> Assignment:
    """Find the nearest centre to each row, exactly. Ties go to the lowest index.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
        Or a .npy file's path or a memory map, which are read a chunk at a time; or a Dask array or frame,
        which gives lazy results.
    centers : array-like of shape (n_centers, n_features)
    metric : str or compiled function
        Under some metrics `X` and `centers` are sets or strings.
    max_distance : float, optional
        Rows farther than this from every centre get the label -1. They keep their distance.
        A row whose distance is reported as `max_distance` keeps its label.
    out : (labels, distances), optional
        Contiguous arrays to fill: int32, and float32 or float64. Or paths of .npy files to write.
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
    X = streams.opened(X)
    if streams.should_stream(X) or (
        type(out) is tuple and any(isinstance(part, str | os.PathLike) for part in out)
    ):
        return _assign_streamed(X, centers, metric, max_distance, out, backend)
    inputs = Inputs(metric, backend, X=X, centers=centers)
    inputs.require_items("centers")
    entry = inputs.metric
    radius = math.inf if max_distance is None else checks.as_real(max_distance, "max_distance")
    labels, distances = _outputs(out, inputs)
    limit = entry.limit(radius, FLOAT32 if distances.dtype == FLOAT32 else inputs.dtype)
    if inputs.screened:
        _assign_screened(inputs, limit, labels, distances)
        return Assignment(labels, distances)
    if _suits_sparse_screen(inputs):
        labels[:], values = _assign_sparse(inputs, limit)
    else:
        labels[:], values = nearest_columns(inputs.blocks(), limit)
    return Assignment(labels, inputs.store(values, distances))


def _assign_screened(inputs: Inputs, limit: float, labels: Array, distances: Array) -> None:
    """Fill `labels` and `distances` for dense rows, under a metric that squared distances decide."""
    X, centers = inputs.X, inputs.Y
    is_arc = inputs.metric.form == ARC  # the kernels give squared chords, which are converted here
    checks.require_finite(centers=centers)
    if inputs.metric.on_directions:
        search = _search_by_direction(centers, limit, len(X), inputs.backend)
    else:
        form = SQUARE if is_arc else inputs.metric.form
        search = inputs.backend.nearest(centers.astype(FLOAT64), X.dtype, form, limit, len(X))
    found = np.empty(len(X)) if is_arc else distances
    valid = run_search(search, X, len(centers), labels, found)
    if is_arc:
        inputs.store(found, distances)
    if not valid:
        checks.explain_failure(**inputs.named)


def _assign_streamed(
    X: Any, centers: Any, metric: MetricName, max_distance: float | None, out: Any, backend: str | None
) -> Assignment:
    from fastclust.distance.streamed_assignment import assign_chunks, assign_lazily

    centers = checks.as_rows(centers, "centers")
    if backend is None and Inputs(metric, None, X=centers).screened:
        backend = backend_name()  # workers do not share our settings
    on_rows = functools.partial(
        assign, centers=centers, metric=metric, max_distance=max_distance, backend=backend
    )
    if not streams.is_dask(X):
        return Assignment(*assign_chunks(streams.as_stream(X), on_rows, out, search_cost(*centers.shape)))
    if out is not None:
        raise ValueError("out is for rows on this machine; on Dask, store the lazy results yourself")
    return Assignment(*assign_lazily(X, on_rows))


def _assign_few(
    X: Array, centers: Array, metric: MetricName, out: Any, backend: str | None
) -> Assignment | None:
    """The fast path for servers that assign a row at a time. It returns None where it does not apply."""
    dtype = X.dtype
    form = _PLAIN_FORMS.get(metric) if isinstance(metric, str) else None
    if form is None or not (dtype is FLOAT32 or dtype is FLOAT64):
        return None
    if X.ndim != 2 or len(X) > _MOST_ROWS_FOR_FAST_PATH:
        return None
    if out is None:
        out = np.empty(len(X), INT32), np.empty(len(X), dtype)
    if (
        type(out) is tuple
        and len(out) == 2
        and backend_name(backend) == "numba"
        and _numba_backend().assign_few(X, centers, form, *out)
    ):
        return tuple.__new__(Assignment, out)  # skips the named tuple's constructor, which is Python code
    return None


_numba_backend: Any = functools.cache(lambda: load_backend("numba"))


def search_cost(n_centers: int, n_features: int) -> float:
    """Roughly, the nanoseconds that one row takes."""
    return 8 + n_features * 0.7 + n_centers * (0.08 + n_features / 45)


def run_search(search: Search, X: Array, n_centers: int, labels: Array, distances: Array) -> bool:
    """Search all of `X` on all threads, and return whether every distance is valid."""
    cost = search_cost(n_centers, X.shape[1])

    def search_range(start: int, stop: int) -> bool:
        return search(X[start:stop], labels[start:stop], distances[start:stop])

    return all(map_ranges(search_range, len(X), cost, multiple=96))


def _outputs(out: tuple[Array, Array] | None, inputs: Inputs) -> tuple[Array, Array]:
    shape = inputs.shape[:1]
    dtype = inputs.dtype
    sides = inputs.arrays
    if out is None:
        return np.empty(shape, INT32), np.empty(shape, dtype)
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError("out must be a pair of arrays: (labels, distances)")
    labels = checks.as_output(out[0], "out[0]", shape, INT32, *sides)
    distances = checks.as_output(out[1], "out[1]", shape, checks.float_dtype(out[1], dtype), *sides, labels)
    return labels, distances


def _suits_sparse_screen(inputs: Inputs) -> bool:
    """Whether these are sparse rows and dense centres, whose squares can neither overflow nor underflow."""
    if not (isinstance(inputs.X, Csr) and isinstance(inputs.Y, np.ndarray) and inputs.metric.is_screened):
        return False
    return inputs.metric.on_directions or not any(
        has_tiny_values(values) or float(np.abs(values).max(initial=0)) > LARGEST_VALUE
        for values in inputs.arrays
    )


def _assign_sparse(inputs: Inputs, limit: float) -> tuple[Array, Array]:
    """Sparse rows against dense centres, which have a screen of their own."""
    from fastclust.distance import sparse_assignment as sparse  # imports numba

    X, centers = inputs.X, inputs.Y
    if not inputs.metric.on_directions:
        return sparse.nearest(X, centers.astype(FLOAT64), limit)
    targets = CenterDirections(centers, limit, inputs.backend)
    X, zero_rows = directions(X)
    labels, squared = sparse.nearest(X, targets.searched, limit)
    cosine_distances = squared / 2
    targets.correct_for_zeros(zero_rows, labels, cosine_distances)
    return labels, 2 * cosine_distances


def _search_by_direction(centers: Array, limit: float, n_rows: int, backend: Backend) -> Search:
    targets = CenterDirections(centers, limit, backend)
    search = backend.nearest(targets.searched, FLOAT64, HALF, limit, n_rows)

    def search_block(X: Array, labels: Array, distances: Array) -> bool:
        rows = np.empty(X.shape)
        zero_rows = np.empty(len(X), bool)
        found = np.empty(len(X))
        backend.unit_rows(X, rows, zero_rows)
        valid = search(checks.read_only(rows), labels, found)
        targets.correct_for_zeros(zero_rows, labels, found)
        distances[:] = found
        return valid

    def search_all(X: Array, labels: Array, distances: Array) -> bool:
        step = max(96, _DIRECTIONS_AT_ONCE // X.shape[1])
        blocks = (slice(start, start + step) for start in range(0, len(X), step))
        return all(search_block(X[block], labels[block], distances[block]) for block in blocks)

    return search_all
