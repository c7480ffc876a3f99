"""Dense rows in memory."""

import math
import queue

import numpy as np

from fastclust.kernels.exact import unit_rows
from fastclust.kernels.measure import deciding_distances, report_rows
from fastclust.kernels.panels import frame_of, padded
from fastclust.kernels.sums import move_rows, rounders_for, survey_rows, take_means
from fastclust.runtime import checks
from fastclust.runtime.checks import FLOAT64, Array, read_only
from fastclust.runtime.plans import SQUARE
from fastclust.runtime.settings import thread_count
from fastclust.runtime.threads import map_blocks, map_ranges

_SUM_COPIES_BYTES = 2**25


class DenseRows:
    """Weighted rows, and what all trials on them share.

    `X` is the space searched: unit rows if `spherical`. Centres are kept there as float64 *points*, but
    are first rounded to `dtype`, so that the centres returned are the very ones that gave the labels.
    """

    def __init__(self, X: Array, weights: Array | None, dtype: np.dtype, spherical: bool) -> None:
        self.X, self.dtype, self.spherical = X, dtype, spherical
        self.n_rows, self.n_features = X.shape
        self.measuring_cost = 4 + self.n_features / 4
        # Scaling weights by a power of two changes no result, and keeps their products in range.
        self.weight_unit = 1.0 if weights is None else math.ldexp(1, math.frexp(weights.max())[1] - 1)
        self.weights = read_only(np.empty(0) if weights is None else weights / self.weight_unit)
        self.frame = frame_of(X, X.dtype)
        self.variance, largest, smallest = self._survey()
        self.spare_bytes = max(X.nbytes, 2**28) - _SUM_COPIES_BYTES

        finest = min(smallest, 1) * float(np.finfo(X.dtype).eps) / 2
        if weights is not None:
            largest, finest = 2 * largest, finest * self.weights[self.weights > 0].min() * 2.0**-53
        self.rounders = read_only(rounders_for(max(largest, 2), finest, 2 * self.n_rows))

    def _survey(self) -> tuple[float, float, float]:
        """The features' mean variance, and the largest and the smallest non-zero magnitude."""

        def survey(start: int, stop: int) -> Array:
            sums = np.zeros(padded(self.n_features))
            return np.concatenate([survey_rows(self.X[start:stop], self.frame, sums), sums])

        blocks = np.array(map_blocks(survey, self.n_rows, 3 + self.n_features / 3))
        squares, largest = float(blocks[:, 0].sum()), blocks[:, 1].max()
        if not (squares < 1e290 and largest < 1e200) or (squares < 1e-270 and self._varies()):
            checks.explain_failure(X=self.X)
        mean = blocks[:, 3:].sum(axis=0) / self.n_rows
        return max(squares / self.n_rows - np.sum(mean**2), 0) / self.n_features, largest, blocks[:, 2].min()

    def _varies(self) -> bool:
        return bool((self.X[0] != self.X).any())

    def take(self, rows: Array) -> Array:
        """These rows, as new centres."""
        return self.project(self.X[rows])

    def project(self, centers: Array) -> Array:
        """Centres as they are returned: of length 1 if spherical, and in `dtype`."""
        return (self._unit(centers) if self.spherical else centers).astype(self.dtype, copy=False)

    def points(self, centers: Array) -> Array:
        """Where returned centres are in the space searched."""
        return self._unit(centers) if self.spherical else centers.astype(FLOAT64)

    @staticmethod
    def _unit(centers: Array) -> Array:
        units = np.empty(centers.shape)
        unit_rows(read_only(centers), units, np.empty(len(centers), bool))
        return units

    def squared_distances(self, points: Array, labels: Array, start: int, stop: int) -> Array:
        """From rows `start` to `stop` to the points that they are labelled with."""
        squared = np.empty(stop - start)
        report_rows(self.X[start:stop], points, SQUARE, math.inf, labels[start:stop], squared)
        return squared

    def farthest_rows(self, points: Array, labels: Array, count: int) -> Array:
        """Up to `count` rows of positive weight that are farthest from their points, and not at them."""
        resolution = (
            (4 * float(np.finfo(self.dtype).eps)) ** 2 if self.spherical else 0
        )  # one direction, rounded

        def farthest(start: int, stop: int) -> tuple[Array, Array]:
            squared = np.empty(stop - start)
            deciding_distances(self.X[start:stop], points, labels[start:stop], squared)
            if len(self.weights):
                squared[self.weights[start:stop] == 0] = 0
            floor = np.partition(squared, -min(count, len(squared)))[-min(count, len(squared))]
            rows = np.flatnonzero((squared >= floor) & (squared > resolution))
            return start + rows, squared[rows]

        rows, squared = map(
            np.concatenate, zip(*map_ranges(farthest, self.n_rows, 10 + self.n_features), strict=True)
        )
        return rows[np.argsort(-squared, kind="stable")[:count]]


class ExactSums:
    """Each cluster's weighted sum of rows. Threads borrow separate copies, which are added only when read."""

    def __init__(self, source: DenseRows, n_clusters: int) -> None:
        self.source = source
        shape = n_clusters, len(source.rounders), padded(source.n_features + 1)
        n_copies = max(1, min(thread_count(), _SUM_COPIES_BYTES // (8 * math.prod(shape))))
        self.copies = np.zeros((n_copies, *shape))
        self.idle: queue.SimpleQueue[Array] = queue.SimpleQueue()
        for limbs in self.copies:
            self.idle.put(limbs)

    def move(self, moves: Array, n_moves: int) -> None:
        """Apply moves, each a row, its old cluster (or -1) and its new one."""
        limbs = self.idle.get()
        try:
            move_rows(self.source.X, self.source.weights, moves, n_moves, self.source.rounders, limbs)
        finally:
            self.idle.put(limbs)

    def read(self, means: Array, masses: Array) -> None:
        """Write each cluster's mean and weight. An empty cluster keeps what `means` held."""
        cost = 20 + self.copies[:, 0].size / 3
        map_ranges(lambda start, stop: take_means(self.copies, start, stop, means, masses), len(means), cost)
