"""The numba backend."""

import numpy as np

from fastclust.backends import Search
from fastclust.kernels.exact import unit_rows as unit_rows
from fastclust.kernels.farthest import farthest_pairs as farthest_pairs
from fastclust.kernels.measure import report_rows
from fastclust.kernels.nearest import centers_of, label_rows
from fastclust.kernels.pairwise import fill_block as fill_block
from fastclust.kernels.pairwise import mirror_block as mirror_block
from fastclust.kernels.panels import frame_of
from fastclust.kernels.shuffle import count_buckets as count_buckets
from fastclust.kernels.shuffle import scatter_stubs as scatter_stubs
from fastclust.kernels.shuffle import shuffle_buckets as shuffle_buckets
from fastclust.runtime.checks import Array, read_only


def nearest(centers: Array, dtype: np.dtype, form: int, limit: float) -> Search:
    prepared = centers_of(centers, frame_of(read_only(centers), dtype))

    def search(X: Array, labels: Array, distances: Array) -> bool:
        label_rows(X, prepared, labels)
        return report_rows(X, centers, form, limit, labels, distances)

    return search
