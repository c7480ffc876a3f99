"""Distances from sparse rows to dense centres."""

import numpy as np

from fastclust.kernels import sparse_screen as kernels
from fastclust.runtime.checks import Array, Csr
from fastclust.runtime.threads import map_ranges

_NEAR_LIMIT = 1e-9  # relative; squared distances so near the limit are measured again


def nearest(X: Csr, centers: Array, limit: float) -> tuple[Array, Array]:
    """Each row's nearest float64 centre, or -1 beyond the squared `limit`, and its squared distance."""
    prepared = kernels.sparse_centers(centers)
    n_rows = X.shape[0]
    labels, squared = np.empty(n_rows, np.int32), np.empty(n_rows)

    def search(start: int, stop: int) -> None:
        kernels.label_rows(X, prepared, start, stop, labels[start:stop])
        kernels.measure_rows(X, prepared, False, start, labels[start:stop], squared[start:stop])

    map_ranges(search, n_rows, 30 + len(X.data) / max(n_rows, 1) * (6 + len(centers) / 8))
    if limit < np.inf:
        # Near the limit, a row is kept if either way of summing puts it within, since either can be reported.
        deciding = np.empty(1)
        for i in np.flatnonzero(np.abs(squared - limit) <= _NEAR_LIMIT * limit).tolist():
            kernels.measure_rows(X, prepared, True, i, labels[i : i + 1], deciding)
            squared[i] = min(squared[i], deciding[0])
        labels[squared > limit] = -1
    return labels, squared
