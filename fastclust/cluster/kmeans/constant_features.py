"""Exploring without the features that hardly vary, such as the margins of pictures."""

from typing import NamedTuple

import numpy as np

from fastclust.cluster.kmeans.dense_rows import DenseRows
from fastclust.kernels.float32_screen import centers_of
from fastclust.kernels.int8_screen import label_rows, screens_for
from fastclust.runtime.checks import FLOAT64, INT32, Array, read_only
from fastclust.runtime.threads import map_ranges

_FEWEST_ROWS, _FEWEST_FEATURES, _N_PROBES = 4000, 128, 256
_NEGLIGIBLE = 0.03  # the variance that may be left out, as a share of a typical row's loss
_MOST_KEPT = 0.7  # any more of the features, and a copy would not pay
_ROWS_AT_ONCE = 64  # so that they are still in cache when their features are picked


class Narrowed(NamedTuple):
    """A copy of some rows' `features`, and the `mean` that stands in for the others."""

    source: DenseRows
    features: Array
    mean: Array

    def widen(self, centers: Array) -> Array:
        """Centres that agree on the other features, and so divide the rows as the narrow ones do."""
        wide = np.tile(self.mean, (len(centers), 1))
        wide[:, self.features] = centers
        return wide


def narrowed(source: DenseRows, centers: Array, rows: Array) -> Narrowed | None:
    """The `rows`, which are in random order, without their dullest features; or None if few are dull."""
    if source.spherical or len(rows) < _FEWEST_ROWS or source.n_features < _FEWEST_FEATURES:
        return None
    probes, labels = source.X[rows[-_N_PROBES:]].astype(FLOAT64), np.empty(_N_PROBES, INT32)
    screens = screens_for(centers_of(centers.astype(FLOAT64), source.frame), _N_PROBES)
    label_rows(source.X, rows[-_N_PROBES:], *screens, labels, labels[:0])
    typical_loss, variances = np.median(np.square(probes - centers[labels]).sum(axis=1)), probes.var(axis=0)
    dullest_first = variances.argsort(kind="stable")
    n_dull = variances[dullest_first].cumsum().searchsorted(_NEGLIGIBLE * typical_loss)
    features = np.sort(dullest_first[n_dull:])
    if not 0 < len(features) <= _MOST_KEPT * source.n_features:
        return None
    X = np.empty((len(rows), len(features)), source.X.dtype)

    def copy(start: int, stop: int) -> None:
        for top in range(start, stop, _ROWS_AT_ONCE):
            block = slice(top, min(top + _ROWS_AT_ONCE, stop))
            source.X[rows[block]].take(features, axis=1, out=X[block], mode="wrap")

    map_ranges(copy, len(rows), source.n_features)
    weights = source.weights[rows] if len(source.weights) else None
    narrow = DenseRows(read_only(X), weights, source.dtype, spherical=False)
    return Narrowed(narrow, features, probes.mean(axis=0).astype(source.dtype))
