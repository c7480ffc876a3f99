"""Linkage of a few dense rows in one compiled call, since preparing a search would take far longer."""

import math

import numpy as np

from fastclust.cluster.agglomerative.lance_williams import Matrix, nearest
from fastclust.cluster.agglomerative.merges import CENTROID, MEDIAN, WARD, Ledger, number_clusters
from fastclust.cluster.agglomerative.sequential import Queue, advance_queue, hold_tournament
from fastclust.kernels.deciding_distance import is_faithful, squared_distance
from fastclust.runtime.checks import Array
from fastclust.runtime.compiler import helper, kernel
from fastclust.runtime.magnitudes import LARGEST_SAFE_SQUARE, SMALLEST_SAFE_SQUARE
from fastclust.runtime.plans import SQUARE
from fastclust.simd.access import scratch

_MOST_WORK = 2**22  # about 200 rows, or fewer wide ones


def link_few(X: Array, method: int) -> Array | None:
    """The tree under the Euclidean metric. None leaves many rows, and awkward values, to the general way."""
    n_rows, n_features = X.shape
    if n_rows < 2 or n_rows * n_rows * (n_features + 100) > _MOST_WORK:
        return None
    tree = np.empty((n_rows - 1, 4))
    return tree if _link(X, method, tree) else None


@kernel
def _link(X: Array, method: int, tree: Array) -> bool:
    n, is_squared = X.shape[0], (method == WARD) | (method == CENTROID) | (method == MEDIAN)
    values, reals, whole = scratch(np.float64, n, n), scratch(np.float64, 4, n), scratch(np.intp, 4, n)
    if not _measure(X, is_squared, values):
        return False
    winners, parents, n_made = scratch(np.intp, 2 * n), scratch(np.intp, 2 * n), scratch(np.intp, 1)
    merges = scratch(np.int32, n, 2), scratch(np.float64, n, 3)
    matrix = Matrix(values, whole[0], whole[1], reals[0], whole[2], merges[0], merges[1], method)
    ledger = Ledger(scratch(np.intp, n - 1, 2), scratch(np.float64, n - 1), n_made, reals[1])
    queue, n_made[0] = Queue(whole[3], reals[2], reals[3], winners), 0
    for i in range(n):
        matrix.slots[i] = matrix.columns[i] = winners[n + i] = parents[i] = i
        matrix.sizes[i] = ledger.sizes[i] = queue.sizes[i] = 1
        matrix.n_seen[i], parents[n + i] = 0, n + i
    for i in range(n):
        queue.nearest[i], queue.values[i] = nearest(matrix, ledger, i)
    hold_tournament(queue)
    advance_queue(matrix, ledger, queue, n * n)
    number_clusters(ledger.pairs, parents, tree)
    highest, may_fall = 0.0, (method == CENTROID) | (method == MEDIAN)
    for step in range(n - 1):  # other methods' heights can fall only by rounding
        highest = ledger.values[step] if may_fall else max(highest, ledger.values[step])
        tree[step, 2] = math.sqrt(highest) if is_squared else highest
    return True


@helper
def _measure(X: Array, is_squared: bool, values: Array) -> bool:
    """Fill the matrix, and return whether every square is safely within range."""
    for i in range(X.shape[0]):
        values[i, i] = math.inf
        for j in range(i):
            squared = squared_distance(X, i, X, j)
            is_safe = SMALLEST_SAFE_SQUARE < squared < LARGEST_SAFE_SQUARE
            if not (is_safe or (squared == 0 and is_faithful(X, i, X, j, 0.0, SQUARE, 8))):
                return False
            values[i, j] = values[j, i] = squared if is_squared else math.sqrt(squared)
    return True
