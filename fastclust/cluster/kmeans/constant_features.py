"""Dropping nearly constant features, such as the borders of images, for the mini-batch passes."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.kernels.float32_screen import centers_of
from fastclust.kernels.int8_screen import label_rows, screens_for
from fastclust.runtime.checks import FLOAT64, INT32, Array, read_only
from fastclust.runtime.threads import map_ranges

_FEWEST_ROWS = 4000
_FEWEST_FEATURES = 128
_N_PROBES = 256
_NEGLIGIBLE = 0.03  # the variance that may be left out, as a share of a typical row's loss
_MOST_KEPT = 0.7  # if a larger share of the features is kept, the copy does not pay
_ROWS_AT_ONCE = 64  # so that they are still in cache when their features are picked


class ReducedRows(NamedTuple):
    """A copy of some rows' `features`, and the `mean` that stands in for the others."""

    data: DenseRows
    features: Array
    mean: Array

    def restore_features(self, centers: Array) -> Array:
        """Restore the dropped features. They are equal in all centres, so no label changes."""
        restored = np.tile(self.mean, (len(centers), 1))
        restored[:, self.features] = centers
        return restored


def drop_constant_features(data: DenseRows, centers: Array, rows: Array) -> ReducedRows | None:
    """A copy of `rows` without their nearly constant features, or None if too few are.

    The rows are in random order, so the last few serve as a sample for the variances.
    """
    if data.spherical or len(rows) < _FEWEST_ROWS or data.n_features < _FEWEST_FEATURES:
        return None
    probes = data.X[rows[-_N_PROBES:]].astype(FLOAT64)
    labels = np.empty(_N_PROBES, INT32)
    screens = screens_for(centers_of(centers.astype(FLOAT64), data.frame), _N_PROBES)
    label_rows(data.X, rows[-_N_PROBES:], *screens, labels, labels[:0])
    typical_loss = np.median(np.square(probes - centers[labels]).sum(axis=1))
    variances = probes.var(axis=0)
    by_variance = variances.argsort(kind="stable")
    n_dropped = variances[by_variance].cumsum().searchsorted(_NEGLIGIBLE * typical_loss)
    features = np.sort(by_variance[n_dropped:])
    if not 0 < len(features) <= _MOST_KEPT * data.n_features:
        return None
    X = np.empty((len(rows), len(features)), data.X.dtype)

    def copy(start: int, stop: int) -> None:
        for top in range(start, stop, _ROWS_AT_ONCE):
            block = slice(top, min(top + _ROWS_AT_ONCE, stop))
            data.X[rows[block]].take(features, axis=1, out=X[block], mode="wrap")

    map_ranges(copy, len(rows), data.n_features)
    weights = data.weights[rows] if len(data.weights) else None
    reduced = DenseRows(read_only(X), weights, data.dtype, spherical=False)
    return ReducedRows(reduced, features, probes.mean(axis=0).astype(data.dtype))
