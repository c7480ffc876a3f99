"""Linkage of a few dense rows in one compiled call, since preparing a search would take far longer."""

import math

import numpy as np

from fastclust.cluster.agglomerative.lance_williams import DistanceMatrix, nearest
from fastclust.cluster.agglomerative.merges import CENTROID, MEDIAN, WARD, Merges, number_clusters
from fastclust.cluster.agglomerative.sequential import Queue, advance_queue, build_queue
from fastclust.kernels.deciding_distance import is_faithful, squared_distance
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.magnitudes import LARGEST_SAFE_SQUARE, SMALLEST_SAFE_SQUARE
from fastclust.runtime.plans import SQUARE
from fastclust.simd.access import scratch

_FLOAT64_BYTES = 8
_PAIR_OVERHEAD = 100  # the fixed cost of a pair of rows, counted in features
_MOST_WORK = 2**22  # about 200 rows, or fewer wide ones


def link_few(X: Array, method: int) -> Array | None:
    """The Euclidean linkage matrix, or None if there are too many rows or their squares are unsafe."""
    n_rows, n_features = X.shape
    if n_rows < 2 or n_rows * n_rows * (n_features + _PAIR_OVERHEAD) > _MOST_WORK:
        return None
    Z = np.empty((n_rows - 1, 4))
    return Z if _link(X, method, Z) else None


@kernel
def _link(X: Array, method: int, Z: Array) -> bool:
    """Fill the linkage matrix `Z` by the priority queue, and return whether the squares were safe."""
    n_rows = X.shape[0]
    is_squared = (method == WARD) | (method == CENTROID) | (method == MEDIAN)
    values = scratch(np.float64, n_rows, n_rows)
    if not _fill_matrix(X, is_squared, values):
        return False
    floats = scratch(np.float64, 4, n_rows)  # one allocation for four arrays
    integers = scratch(np.intp, 4, n_rows)
    winners = scratch(np.intp, 2 * n_rows)
    parents = scratch(np.intp, 2 * n_rows)
    matrix = DistanceMatrix(
        values=values,
        n_applied=integers[0],
        slots=integers[1],
        sizes=floats[0],
        columns=integers[2],
        merged_columns=scratch(np.int32, n_rows, 2),
        coefficients=scratch(np.float64, n_rows, 3),
        method=method,
    )
    merges = Merges(
        pairs=scratch(np.intp, n_rows - 1, 2),
        values=scratch(np.float64, n_rows - 1),
        n_made=scratch(np.intp, 1),
        sizes=floats[1],
    )
    queue = Queue(nearest=integers[3], values=floats[2], nearest_sizes=floats[3], winners=winners)
    merges.n_made[0] = 0
    for i in range(n_rows):
        matrix.slots[i] = matrix.columns[i] = winners[n_rows + i] = parents[i] = i
        matrix.sizes[i] = merges.sizes[i] = queue.nearest_sizes[i] = 1
        matrix.n_applied[i] = 0
        parents[n_rows + i] = n_rows + i
    for i in range(n_rows):
        queue.nearest[i], queue.values[i] = nearest(matrix, merges, i)
    build_queue(queue)
    advance_queue(matrix, merges, queue, n_rows * n_rows)
    number_clusters(merges.pairs, parents, Z)
    highest = 0.0
    may_fall = (method == CENTROID) | (method == MEDIAN)
    for step in range(n_rows - 1):  # other methods' heights can fall only by rounding
        highest = merges.values[step] if may_fall else max(highest, merges.values[step])
        Z[step, 2] = math.sqrt(highest) if is_squared else highest
    return True


@helper
def _fill_matrix(X: Array, is_squared: bool, values: Array) -> bool:
    """Fill the matrix, and return whether every square is safely within range."""
    for i in range(X.shape[0]):
        values[i, i] = math.inf
        for j in range(i):
            squared = squared_distance(X, i, X, j)
            is_safe = SMALLEST_SAFE_SQUARE < squared < LARGEST_SAFE_SQUARE
            if not (is_safe or (squared == 0 and is_faithful(X, i, X, j, 0.0, SQUARE, _FLOAT64_BYTES))):
                return False
            values[i, j] = values[j, i] = squared if is_squared else math.sqrt(squared)
    return True
