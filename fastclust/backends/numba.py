"""The numba backend."""

import numpy as np

from fastclust.backends import Search
from fastclust.kernels.exact import unit_rows as unit_rows
from fastclust.kernels.farthest import farthest_pairs as farthest_pairs
from fastclust.kernels.finder import Finder
from fastclust.kernels.measure import report_rows
from fastclust.kernels.nearest import centers_of
from fastclust.kernels.pairwise import fill_block as fill_block
from fastclust.kernels.pairwise import mirror_block as mirror_block
from fastclust.kernels.panels import frame_of
from fastclust.kernels.shuffle import count_buckets as count_buckets
from fastclust.kernels.shuffle import scatter_stubs as scatter_stubs
from fastclust.kernels.shuffle import shuffle_buckets as shuffle_buckets
from fastclust.runtime.checks import Array, read_only

_CACHE_BYTES = 2**21  # of rows, which are measured while the search has left them in cache


def nearest(centers: Array, dtype: np.dtype, form: int, limit: float, n_rows: int) -> Search:
    finder = Finder(centers_of(centers, frame_of(read_only(centers), dtype)), n_rows)

    def search(X: Array, labels: Array, distances: Array) -> bool:
        step, valid = max(96, _CACHE_BYTES // X[:1].nbytes // 96 * 96) if len(X) else 1, True
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            finder.label(X[block], labels[block])
            valid &= report_rows(X[block], centers, form, limit, labels[block], distances[block])
        return valid

    return search
