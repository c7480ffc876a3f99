"""What it would gain to cut each cluster in two, estimated from a sample of its rows."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.cluster.kmeans.regroup_kernels import find_splits
from fastclust.cluster.kmeans.rows import Rows
from fastclust.cluster.kmeans.sparse_rows import SparseRows
from fastclust.kernels.sorting import order_by_key
from fastclust.runtime.checks import FLOAT64, Array, read_only
from fastclust.runtime.magnitudes import SMALLEST_DIVISOR
from fastclust.runtime.threads import map_ranges

_SKETCH_FEATURES = 64  # keeps squared distances to within about a fifth, which is enough to choose a cut


class Sample(NamedTuple):
    """Labelled rows, weighted so that they stand for all."""

    rows: Array
    labels: Array
    weights: Array


def best_splits(source: Rows, points: Array, sample: Sample) -> tuple[Array, Array]:
    """The means of the halves, which for cluster c are rows 2c and 2c + 1; and each cluster's gain."""
    if isinstance(source, SparseRows):
        return _sparse_splits(source, points, sample)
    assert isinstance(source, DenseRows)
    return _dense_splits(source.X, points, sample)


def _dense_splits(X: Array, points: Array, sample: Sample) -> tuple[Array, Array]:
    n_clusters, n_features = points.shape
    order = order_by_key(sample.labels, n_clusters)
    offsets = np.concatenate([[0], np.bincount(sample.labels, minlength=n_clusters).cumsum()])
    rows, weights = sample.rows[order], sample.weights[order]
    halves, gains = np.zeros((2 * n_clusters, n_features)), np.empty(n_clusters)
    map_ranges(
        lambda first, last: find_splits(X, rows, weights, offsets, points, first, last, halves, gains),
        n_clusters,
        item_cost=len(rows) / n_clusters * (25 + n_features),
    )
    return halves, gains


def _sparse_splits(source: SparseRows, points: Array, sample: Sample) -> tuple[Array, Array]:
    """Choose each cut in a count sketch, which is narrow and dense, and measure it in all the features."""
    from scipy.sparse import csr_array

    n_clusters, n_features = points.shape
    rows, positions = source.X.to_scipy()[sample.rows].astype(FLOAT64), np.arange(len(sample.rows))
    width = min(n_features, _SKETCH_FEATURES)
    buckets, signs = np.arange(n_features) % width, np.random.default_rng(0).choice([-1.0, 1.0], n_features)
    entries = rows.data * signs[rows.indices], buckets[rows.indices], rows.indptr
    sketched = csr_array(entries, (len(positions), width)).toarray()  # this adds the entries that collide
    sketched_points = np.array([np.bincount(buckets, signs * point) for point in points])
    ends, _ = _dense_splits(read_only(sketched), sketched_points, sample._replace(rows=positions))

    to_first, to_second = (np.square(sketched - ends[2 * sample.labels + end]).sum(axis=1) for end in (0, 1))
    sides = 2 * sample.labels + (to_second < to_first)
    masses = np.bincount(sides, sample.weights, 2 * n_clusters)
    averaging = csr_array((sample.weights / masses[sides], (sides, positions)), (len(masses), len(sides)))
    halves = averaging @ rows
    squared_gaps = (halves[::2] - halves[1::2]).power(2).sum(axis=1)
    first, second = masses[::2], masses[1::2]
    return halves.toarray(), first * second / np.maximum(first + second, SMALLEST_DIVISOR) * squared_gaps
