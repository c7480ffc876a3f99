"""The numba backend."""

import functools
from collections.abc import Callable

import numba
import numpy as np
from numba.core.errors import NumbaError

from fastclust.backends import Search
from fastclust.kernels.deciding_distance import unit_rows as unit_rows
from fastclust.kernels.distance_tile import fill_block as fill_block
from fastclust.kernels.distance_tile import mirror_block as mirror_block
from fastclust.kernels.farthest_pair import farthest_pairs as farthest_pairs
from fastclust.kernels.float32_screen import centers_of
from fastclust.kernels.frames import frame_of
from fastclust.kernels.int8_screen import label_rows, screens_for
from fastclust.kernels.shuffle import count_buckets as count_buckets
from fastclust.kernels.shuffle import scatter_stubs as scatter_stubs
from fastclust.kernels.shuffle import shuffle_buckets as shuffle_buckets
from fastclust.kernels.unscreened import assign_directly, is_small, report_rows
from fastclust.runtime.checks import Array, read_only
from fastclust.runtime.compiler import only_for

# Rows are searched in blocks of this size, so that they are still in cache when their distances are computed.
_BLOCK_BYTES = 2**21
_BLOCK_MULTIPLE = 96  # rows: a multiple of the tile's height and of every panel width


def assign_few(X: Array, centers: Array, form: int, labels: Array, distances: Array) -> bool:
    """Assign a few float rows with little overhead, leaving the checks of their types to numba.

    It returns False if the input does not suit this path. The caller then takes the general one.
    """
    try:
        if centers.dtype != X.dtype or distances.dtype != X.dtype:  # numba takes 0.4 ms to refuse
            return False
        if not is_small(len(X), *centers.shape):
            return False
        return _direct_kernel(X.dtype)(X, centers, form, labels, distances)
    except (AttributeError, TypeError, ValueError, NumbaError):
        return False


@functools.cache
def _direct_kernel(dtype: np.dtype) -> Callable[..., bool]:
    """`assign_directly`, compiled for contiguous rows of `dtype`. It raises TypeError for any others."""
    item = numba.from_dtype(dtype)
    rows = numba.types.Array(item, 2, "C", readonly=True)
    return only_for(assign_directly, (rows, rows, numba.intp, numba.int32[::1], item[::1]))


def nearest(centers: Array, dtype: np.dtype, form: int, limit: float, n_rows: int) -> Search:
    screens = screens_for(centers_of(centers, frame_of(read_only(centers), dtype)), n_rows)
    row_bytes = centers.shape[1] * dtype.itemsize
    step = _BLOCK_MULTIPLE * max(1, _BLOCK_BYTES // (_BLOCK_MULTIPLE * row_bytes))

    def search(X: Array, labels: Array, distances: Array) -> bool:
        valid = True
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            label_rows(X[block], None, *screens, labels[block], labels[:0])
            valid &= report_rows(X[block], centers, form, limit, labels[block], distances[block])
        return valid

    return search
