"""The farthest pair, of all rows or of each cluster."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.backends import Backend
from fastclust.distance.assignment import run_search
from fastclust.metrics.directions import ZERO_ROW_SQUARE, directions
from fastclust.metrics.inputs import Inputs
from fastclust.metrics.strips import farthest_pair
from fastclust.metrics.table import MetricName, find_metric
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, INT32, Array
from fastclust.runtime.magnitudes import SMALLEST_SAFE_LENGTH, SMALLEST_SQUARE
from fastclust.runtime.plans import SQUARE
from fastclust.runtime.threads import map_ranges
from fastclust.streams import is_dask

_BLOCK = 192  # rows that the tile holds at once
_MOST_VALUES_IN_A_SPAN = 2**22  # that a block is paired with in one go, so that Ctrl-C is heard
_FEWEST_ROWS_TO_PRUNE = 1000
_SWEEPS = 3
_SLACK = 1e-9  # far above the rounding of a radius


class Diameter(NamedTuple):
    """The largest distance, and the rows ``i <= j`` that are so far apart."""

    distance: float
    i: int
    j: int


def diameter(X: Any, *, metric: MetricName = "euclidean", backend: str | None = None) -> Diameter:
    """Find the farthest pair of rows, exactly, without holding a distance matrix.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Or sparse rows, sets or strings, as the metric allows.
    metric : str or compiled function
    backend : {"numba", "c", "reference"}, optional

    Returns
    -------
    distance : float
    i, j : int
        The rows, with ``i <= j``. Ties go to the lowest `i`, then the lowest `j`.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.diameter([[1, 1], [0, 0], [5, 12]])
    Diameter(distance=13.0, i=1, j=2)
    """
    inputs = Inputs(metric, backend, X=X)
    inputs.require_items("X")
    entry, kernels, X = inputs.metric, inputs.backend, inputs.X
    if not inputs.screened:
        value, i, j = farthest_pair(inputs.blocks())
        return Diameter(float(entry.report(np.array(value))), i, j)
    rows, points = np.arange(len(X)), X
    found = []
    if entry.on_directions:
        points, is_zero = directions(X, kernels)
        rows = np.flatnonzero(~is_zero)
        first_other = int(np.argmax(is_zero != is_zero[0]))
        found.append((-ZERO_ROW_SQUARE * bool(first_other), 0, first_other))
    if len(rows):
        records, pairs = farthest_in_groups(points, rows, np.array([0, len(rows)]), kernels)
        _require_valid(X, records, entry.on_directions, rows, np.array([0, len(rows)]))
        found.append((-records[0], *pairs[0].tolist()))
    record, i, j = min(found)
    return Diameter(float(entry.report(np.array(abs(record)))), i, j)


def cluster_diameters(
    X: Any, labels: ArrayLike, *, metric: MetricName = "euclidean", backend: str | None = None
) -> Array:
    """Find the largest distance within each cluster, exactly.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Or sparse rows, sets or strings, as the metric allows; or a Dask array or frame.
    labels : array-like of int, shape (n_rows,)
        Rows labelled -1 are noise, and are left out.
    metric : str or compiled function
    backend : {"numba", "c", "reference"}, optional

    Returns
    -------
    float64 array
        One diameter for each label that occurs, in sorted order.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.cluster_diameters([[0], [2], [10], [99]], [4, 4, 9, -1])
    array([2., 0.])
    """
    if is_dask(X):
        from fastclust.distance.dask_diameters import spread_diameters

        on_rows = functools.partial(cluster_diameters, metric=metric, backend=backend)
        return spread_diameters(X, labels, find_metric(metric), on_rows)
    inputs = Inputs(metric, backend, X=X)
    entry, kernels, X = inputs.metric, inputs.backend, inputs.X
    rows, offsets = group_by_label(checks.as_labels(labels, inputs.shape[0]))
    if not inputs.screened:
        groups = np.split(rows, offsets[1:-1]) if len(rows) else []
        return entry.report(
            np.array(
                [
                    farthest_pair(inputs.subset(group).blocks())[0] if len(group) > 1 else 0.0
                    for group in groups
                ]
            )
        )
    if len(rows) < len(X):  # no kernel will see the noise
        checks.require_finite(X=X)
    if not len(rows):
        return np.empty(0)
    points, least = X, np.zeros(len(offsets) - 1)
    if entry.on_directions:
        points, is_zero = directions(X, kernels)
        n_zero = np.add.reduceat(is_zero[rows], offsets[:-1], dtype=np.intp)
        least[(n_zero > 0) & (n_zero < np.diff(offsets))] = ZERO_ROW_SQUARE
        rows, offsets = rows[~is_zero[rows]], offsets - np.concatenate([[0], n_zero.cumsum()])
    records, _ = farthest_in_groups(points, rows, offsets, kernels)
    _require_valid(X, records, entry.on_directions, rows, offsets)
    return entry.report(np.maximum(records, least))


def group_by_label(labels: Array) -> tuple[Array, Array]:
    """The rows that are not noise in order of label, and where each label's rows begin and the last end."""
    if len(labels) and labels.max() < 2**15:
        labels = labels.astype(np.int16)  # which NumPy sorts by radix
    rows = labels.argsort(kind="stable")[np.count_nonzero(labels < 0) :]
    in_order = labels[rows]
    return rows, np.concatenate([[0], np.flatnonzero(in_order[1:] != in_order[:-1]) + 1, [len(rows)]])


def _require_valid(X: Array, records: Array, on_directions: bool, rows: Array, offsets: Array) -> None:
    if not np.isfinite(records).all():
        checks.explain_failure(X=X)
    if X.dtype == FLOAT64 and not on_directions:  # a record this small is right only if the rows are equal
        for group in np.flatnonzero((records < SMALLEST_SQUARE) & (np.diff(offsets) > 1)):
            members = X[rows[offsets[group] : offsets[group + 1]]]
            if (members != members[0]).any():
                checks.explain_failure(X=X)


def farthest_in_groups(X: Array, rows: Array, offsets: Array, backend: Backend) -> tuple[Array, Array]:
    """The squared diameter and the farthest pair of each group ``rows[offsets[g]:offsets[g + 1]]``."""
    rows, starts, stops = rows.copy(), offsets[:-1], offsets[1:].copy()
    records, pairs = np.zeros(len(starts)), np.full((len(starts), 2), len(X))
    reaches = {}
    for group in np.flatnonzero(stops - starts >= _FEWEST_ROWS_TO_PRUNE):
        kept, reaches[group], records[group] = _prune(X, rows[starts[group] : stops[group]], backend)
        stops[group] = starts[group] + len(kept)
        rows[starts[group] : stops[group]] = kept

    owners, tops = _cut(starts, stops, _BLOCK)
    ends = stops[owners]
    for group, reach in reaches.items():
        ends[owners.searchsorted(group) :][: len(reach)] = starts[group] + reach
    span = max(_MOST_VALUES_IN_A_SPAN // X.shape[1], _FEWEST_ROWS_TO_PRUNE)
    pieces, begins = _cut(tops, np.maximum(ends, tops), span)
    owners, tops = owners[pieces], tops[pieces]
    blocks = np.stack(
        [tops, np.minimum(tops + _BLOCK, stops[owners]), begins, np.minimum(begins + span, ends[pieces])],
        axis=1,
    )

    found, found_pairs = records[owners], pairs[owners]
    rows, blocks = checks.read_only(rows), checks.read_only(blocks)
    cost = np.sum((blocks[:, 1] - blocks[:, 0] + 50) * (blocks[:, 3] - blocks[:, 2])) * (
        0.2 + X.shape[1] / 45
    )
    map_ranges(
        lambda a, b: backend.farthest_pairs(X, rows, blocks[a:b], found[a:b], found_pairs[a:b]),
        len(blocks),
        cost / max(1, len(blocks)),
    )
    # The last of each group in this order is its best, or a NaN.
    order = np.lexsort((-found_pairs[:, 1], -found_pairs[:, 0], found))
    order = order[np.argsort(owners[order], kind="stable")]
    best = order[np.flatnonzero(np.diff(owners[order], append=-1))]
    records[owners[best]], pairs[owners[best]] = found[best], found_pairs[best]
    return records, pairs


def _cut(starts: Array, stops: Array, size: int) -> tuple[Array, Array]:
    """Cut ranges into pieces of at most `size`. Returns each piece's range, and where it starts."""
    counts = -(-(stops - starts) // size)
    owners = np.arange(len(starts)).repeat(counts)
    return owners, starts[owners] + size * (np.arange(len(owners)) - (counts.cumsum() - counts)[owners])


def _prune(X: Array, rows: Array, backend: Backend) -> tuple[Array, Array, float]:
    """Keep the rows that could be in the farthest pair.

    Two rows are no farther apart than the sum of their radii about any point, and a few sweeps to the
    farthest row show how far apart they must be.

    Returns the rows by falling radius; for each block of them, how many rows it must be paired with;
    and a lower bound on the squared diameter.
    """
    points = X if len(rows) == len(X) else checks.read_only(X[rows])
    with np.errstate(all="ignore"):
        radii = _distances_to(points[:: 1 + len(rows) // 1024].mean(axis=0, dtype=FLOAT64), points, backend)
    if not np.isfinite(radii).all():
        return rows[:0], rows[:0], math.nan
    far, bound = radii.argmax(), 0.0
    for _ in range(_SWEEPS if radii.max() > SMALLEST_SAFE_LENGTH else 0):  # else underflow spoiled the radii
        distances = _distances_to(points[far], points, backend)
        bound = max(bound, distances.max() * (1 - _SLACK))
        kept = np.flatnonzero(radii + radii.max() >= bound)
        far = kept.searchsorted(distances.argmax())
        if len(kept) < len(rows):
            points, rows, radii = checks.read_only(points[kept]), rows[kept], radii[kept]

    order = np.argsort(-radii, kind="stable")
    order = order[~_repeats(points, order, radii[order])]
    radii = radii[order]
    return rows[order], np.searchsorted(-radii, radii[::_BLOCK] - bound, "right"), bound * bound


def _distances_to(point: Array, X: Array, backend: Backend) -> Array:
    search = backend.nearest(point[None].astype(FLOAT64), X.dtype, SQUARE, math.inf, len(X))
    squared = np.empty(len(X))
    run_search(search, X, 1, np.empty(len(X), INT32), squared)
    return np.sqrt(squared, out=squared)


def _repeats(points: Array, order: Array, radii: Array) -> Array:
    """Which of ``points[order]`` equal an earlier one. Their ties would defeat the screen."""
    tied = np.zeros(len(order) + 1, bool)
    tied[1:-1] = radii[1:] == radii[:-1]
    repeats = tied[1:] | tied[:-1]
    suspects = np.flatnonzero(repeats)
    as_bytes = points[order[suspects]].view(f"V{points[0].nbytes}").ravel()
    repeats[suspects[np.unique(as_bytes, return_index=True)[1]]] = False
    return repeats
