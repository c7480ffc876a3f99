"""Exact sums by cluster, updated as rows change clusters."""

import math
import queue

import numpy as np

from fastclust.cluster.kmeans.rows import Rows
from fastclust.cluster.kmeans.sums_kernels import take_means
from fastclust.runtime.checks import Array
from fastclust.runtime.settings import thread_count
from fastclust.runtime.threads import map_ranges
from fastclust.simd.panels import padded

COPIES_BYTES = 2**25  # the memory allowed for all threads' copies of the sums


class Sums:
    """Each cluster's weighted sum of rows. Threads borrow separate copies, which are added only when read."""

    def __init__(self, data: Rows, n_clusters: int) -> None:
        self.data = data
        shape = n_clusters, len(data.rounders), padded(data.n_features + 1)
        n_copies = max(1, min(thread_count(), COPIES_BYTES // (8 * math.prod(shape))))
        self.copies = np.zeros((n_copies, *shape))
        self.changed = np.ones(n_clusters, bool)
        self.idle: queue.SimpleQueue[Array] = queue.SimpleQueue()
        for limbs in self.copies:
            self.idle.put(limbs)

    def move(self, moves: Array, n_moves: int) -> None:
        """Apply moves, each a row, its old cluster (or -1) and its new one."""
        limbs = self.idle.get()
        try:
            self.data.move_rows(moves, n_moves, limbs, self.changed)
        finally:
            self.idle.put(limbs)

    def read(self, means: Array, masses: Array) -> None:
        """Update the mean and the weight of each cluster that changed. An empty one's mean is left alone."""
        cost_if_changed = 20 + self.copies[:, 0].size / 6
        map_ranges(
            lambda start, stop: take_means(self.copies, self.changed, start, stop, means, masses),
            len(means),
            item_cost=cost_if_changed * np.count_nonzero(self.changed) / len(means),
        )
