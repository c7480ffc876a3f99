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
    """Labelled rows, weighted so that their sums estimate those of all the rows."""

    rows: Array
    labels: Array
    weights: Array


def best_splits(data: Rows, exact_centers: Array, sample: Sample) -> tuple[Array, Array]:
    """The means of the halves, which for cluster c are rows 2c and 2c + 1; and each cluster's gain."""
    if isinstance(data, SparseRows):
        return _sparse_splits(data, exact_centers, sample)
    assert isinstance(data, DenseRows)
    return _dense_splits(data.X, exact_centers, sample)


def _dense_splits(X: Array, exact_centers: Array, sample: Sample) -> tuple[Array, Array]:
    n_clusters, n_features = exact_centers.shape
    order = order_by_key(sample.labels, n_clusters)
    offsets = np.concatenate([[0], np.bincount(sample.labels, minlength=n_clusters).cumsum()])
    rows = sample.rows[order]
    weights = sample.weights[order]
    halves = np.zeros((2 * n_clusters, n_features))
    gains = np.empty(n_clusters)
    map_ranges(
        lambda first, last: find_splits(X, rows, weights, offsets, exact_centers, first, last, halves, gains),
        n_clusters,
        item_cost=len(rows) / n_clusters * (25 + n_features),
    )
    return halves, gains


def _sparse_splits(data: SparseRows, exact_centers: Array, sample: Sample) -> tuple[Array, Array]:
    """Choose each cut in a count sketch, which is narrow and dense, and measure it in all the features."""
    from scipy.sparse import csr_array

    n_clusters, n_features = exact_centers.shape
    rows = data.X.to_scipy()[sample.rows].astype(FLOAT64)
    positions = np.arange(len(sample.rows))
    width = min(n_features, _SKETCH_FEATURES)
    buckets = np.arange(n_features) % width
    signs = np.random.default_rng(0).choice([-1.0, 1.0], n_features)
    entries = rows.data * signs[rows.indices], buckets[rows.indices], rows.indptr
    sketched = csr_array(entries, (len(positions), width)).toarray()  # this adds the entries that collide
    sketched_centers = np.array([np.bincount(buckets, signs * point) for point in exact_centers])
    sketched_halves, _ = _dense_splits(read_only(sketched), sketched_centers, sample._replace(rows=positions))

    to_first = np.square(sketched - sketched_halves[2 * sample.labels]).sum(axis=1)
    to_second = np.square(sketched - sketched_halves[2 * sample.labels + 1]).sum(axis=1)
    sides = 2 * sample.labels + (to_second < to_first)
    masses = np.bincount(sides, sample.weights, 2 * n_clusters)
    averaging = csr_array((sample.weights / masses[sides], (sides, positions)), (len(masses), len(sides)))
    halves = averaging @ rows
    squared_gaps = (halves[::2] - halves[1::2]).power(2).sum(axis=1)
    first, second = masses[::2], masses[1::2]
    ward_factors = first * second / np.maximum(first + second, SMALLEST_DIVISOR)
    return halves.toarray(), ward_factors * squared_gaps
