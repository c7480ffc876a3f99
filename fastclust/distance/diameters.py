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
_MOST_VALUES_IN_A_SPAN = 2**22  # the most that one kernel call reads, so that Ctrl-C is handled soon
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
    entry = inputs.metric
    kernels = inputs.backend
    X = inputs.X
    if not inputs.screened:
        value, i, j = farthest_pair(inputs.blocks())
        return Diameter(float(entry.report(np.array(value))), i, j)
    rows = np.arange(len(X))
    points = X
    found = []  # (-squared distance, i, j), so that the least is the first of the farthest pairs
    if entry.on_directions:
        points, is_zero = directions(X, kernels)
        rows = np.flatnonzero(~is_zero)
        first_other = int(np.argmax(is_zero != is_zero[0]))
        # If zero rows and others are mixed, this is the first pair with one of each.
        found.append((-ZERO_ROW_SQUARE if first_other else 0.0, 0, first_other))
    if len(rows):
        squared_diameters, pairs = farthest_in_groups(points, rows, np.array([0, len(rows)]), kernels)
        _require_valid(X, squared_diameters, entry.on_directions, rows, np.array([0, len(rows)]))
        found.append((-squared_diameters[0], *pairs[0].tolist()))
    negated, i, j = min(found)
    return Diameter(float(entry.report(np.array(abs(negated)))), i, j)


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
        from fastclust.distance.dask_diameters import dask_cluster_diameters

        on_rows = functools.partial(cluster_diameters, metric=metric, backend=backend)
        return dask_cluster_diameters(X, labels, find_metric(metric), on_rows)
    inputs = Inputs(metric, backend, X=X)
    entry = inputs.metric
    kernels = inputs.backend
    X = inputs.X
    rows, offsets = group_by_label(checks.as_labels(labels, inputs.shape[0]))
    if not inputs.screened:
        groups = np.split(rows, offsets[1:-1]) if len(rows) else []
        values = [
            farthest_pair(inputs.subset(group).blocks())[0] if len(group) > 1 else 0.0 for group in groups
        ]
        return entry.report(np.array(values))
    if len(rows) < len(X):  # no kernel will see the noise
        checks.require_finite(X=X)
    if not len(rows):
        return np.empty(0)
    points = X
    zero_row_squares = np.zeros(len(offsets) - 1)
    if entry.on_directions:
        points, is_zero = directions(X, kernels)
        n_zero = np.add.reduceat(is_zero[rows], offsets[:-1], dtype=np.intp)
        zero_row_squares[(n_zero > 0) & (n_zero < np.diff(offsets))] = ZERO_ROW_SQUARE
        rows = rows[~is_zero[rows]]
        offsets = offsets - np.concatenate([[0], n_zero.cumsum()])
    squared_diameters, _ = farthest_in_groups(points, rows, offsets, kernels)
    _require_valid(X, squared_diameters, entry.on_directions, rows, offsets)
    return entry.report(np.maximum(squared_diameters, zero_row_squares))


def group_by_label(labels: Array) -> tuple[Array, Array]:
    """The rows that are not noise, sorted by label, and the offsets of the labels' groups among them."""
    if len(labels) and labels.max() < 2**15:
        labels = labels.astype(np.int16)  # which NumPy sorts by radix
    rows = labels.argsort(kind="stable")[np.count_nonzero(labels < 0) :]
    in_order = labels[rows]
    return rows, np.concatenate([[0], np.flatnonzero(in_order[1:] != in_order[:-1]) + 1, [len(rows)]])


def _require_valid(
    X: Array, squared_diameters: Array, on_directions: bool, rows: Array, offsets: Array
) -> None:
    if not np.isfinite(squared_diameters).all():
        checks.explain_failure(X=X)
    if X.dtype == FLOAT64 and not on_directions:  # a diameter this small is right only if the rows are equal
        for group in np.flatnonzero((squared_diameters < SMALLEST_SQUARE) & (np.diff(offsets) > 1)):
            members = X[rows[offsets[group] : offsets[group + 1]]]
            if (members != members[0]).any():
                checks.explain_failure(X=X)


def farthest_in_groups(X: Array, rows: Array, offsets: Array, backend: Backend) -> tuple[Array, Array]:
    """The squared diameter and the farthest pair of each group ``rows[offsets[g]:offsets[g + 1]]``."""
    rows = rows.copy()
    starts, stops = offsets[:-1], offsets[1:].copy()
    squared_diameters = np.zeros(len(starts))
    pairs = np.full((len(starts), 2), len(X))
    n_partners = {}
    for group in np.flatnonzero(stops - starts >= _FEWEST_ROWS_TO_PRUNE):
        members = rows[starts[group] : stops[group]]
        kept, n_partners[group], squared_diameters[group] = _prune(X, members, backend)
        stops[group] = starts[group] + len(kept)
        rows[starts[group] : stops[group]] = kept

    owners, blocks = _plan_blocks(starts, stops, n_partners, X.shape[1])
    found, found_pairs = squared_diameters[owners], pairs[owners]
    rows = checks.read_only(rows)

    def search(start: int, stop: int) -> None:
        backend.farthest_pairs(X, rows, blocks[start:stop], found[start:stop], found_pairs[start:stop])

    heights, widths = blocks[:, 1] - blocks[:, 0], blocks[:, 3] - blocks[:, 2]
    cost = np.sum((heights + 50) * widths) * (0.2 + X.shape[1] / 45)  # roughly, in nanoseconds
    map_ranges(search, len(blocks), cost / max(1, len(blocks)))

    # The last of each group in this order is its best, or a NaN.
    order = np.lexsort((-found_pairs[:, 1], -found_pairs[:, 0], found))
    order = order[np.argsort(owners[order], kind="stable")]
    best = order[np.flatnonzero(np.diff(owners[order], append=-1))]
    squared_diameters[owners[best]] = found[best]
    pairs[owners[best]] = found_pairs[best]
    return squared_diameters, pairs


def _plan_blocks(
    starts: Array, stops: Array, n_partners: dict[Any, Array], n_features: int
) -> tuple[Array, Array]:
    """Cover the pairs within each group. Returns each block's group, and its (top, bottom, left, right).

    For a group that was pruned, `n_partners` says how many of its rows each block must be paired with.
    """
    owners, tops = _split_ranges(starts, stops, _BLOCK)
    ends = stops[owners]
    for group, counts in n_partners.items():
        first = owners.searchsorted(group)
        ends[first : first + len(counts)] = starts[group] + counts
    span = max(_MOST_VALUES_IN_A_SPAN // n_features, _FEWEST_ROWS_TO_PRUNE)
    pieces, lefts = _split_ranges(tops, np.maximum(ends, tops), span)
    owners, tops = owners[pieces], tops[pieces]
    bottoms = np.minimum(tops + _BLOCK, stops[owners])
    rights = np.minimum(lefts + span, ends[pieces])
    return owners, checks.read_only(np.stack([tops, bottoms, lefts, rights], axis=1))


def _split_ranges(starts: Array, stops: Array, size: int) -> tuple[Array, Array]:
    """Cut ranges into pieces of at most `size`. Returns each piece's range, and where it starts."""
    counts = -(-(stops - starts) // size)
    owners = np.arange(len(starts)).repeat(counts)
    first_pieces = counts.cumsum() - counts
    return owners, starts[owners] + size * (np.arange(len(owners)) - first_pieces[owners])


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
    far = radii.argmax()
    lower_bound = 0.0
    n_sweeps = _SWEEPS if radii.max() > SMALLEST_SAFE_LENGTH else 0  # smaller radii may have underflowed
    for _ in range(n_sweeps):
        distances = _distances_to(points[far], points, backend)
        lower_bound = max(lower_bound, distances.max() * (1 - _SLACK))
        kept = np.flatnonzero(radii + radii.max() >= lower_bound)
        far = kept.searchsorted(distances.argmax())
        if len(kept) < len(rows):
            points, rows, radii = checks.read_only(points[kept]), rows[kept], radii[kept]

    order = np.argsort(-radii, kind="stable")
    order = order[~_is_duplicate(points, order, radii[order])]
    radii = radii[order]
    return (
        rows[order],
        np.searchsorted(-radii, radii[::_BLOCK] - lower_bound, "right"),
        lower_bound * lower_bound,
    )


def _distances_to(point: Array, X: Array, backend: Backend) -> Array:
    search = backend.nearest(point[None].astype(FLOAT64), X.dtype, SQUARE, math.inf, len(X))
    squared = np.empty(len(X))
    run_search(search, X, 1, np.empty(len(X), INT32), squared)
    return np.sqrt(squared, out=squared)


def _is_duplicate(points: Array, order: Array, radii: Array) -> Array:
    """Which of ``points[order]`` equal an earlier one. The screen would have to recheck all their ties."""
    tied = np.zeros(len(order) + 1, bool)
    tied[1:-1] = radii[1:] == radii[:-1]
    is_duplicate = tied[1:] | tied[:-1]
    suspects = np.flatnonzero(is_duplicate)
    as_bytes = points[order[suspects]].view(f"V{points[0].nbytes}").ravel()
    is_duplicate[suspects[np.unique(as_bytes, return_index=True)[1]]] = False
    return is_duplicate
